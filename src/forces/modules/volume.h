/* CustomVolumeForce: an energy of the box, which has a virial but moves no atom. */
#ifndef TES_FORCES_MODULES_VOLUME_H
#define TES_FORCES_MODULES_VOLUME_H

#include "forces/module.h"

extern const tes_force_module TES_VOLUME_MODULE;

#endif
