/* CustomManyParticleForce and CustomHbondForce (see kernels/many_body.h). */
#ifndef TES_FORCES_MODULES_MANY_BODY_H
#define TES_FORCES_MODULES_MANY_BODY_H

#include "forces/module.h"

extern const tes_force_module TES_MANY_BODY_MODULE;

#endif
