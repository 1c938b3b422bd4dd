/* The module of plug-ins with TES_CALL_ONCE, such as PLUMED. It gathers the atoms that each has
 * chosen on rank 0's host, and takes the answers back to their owners. */
#ifndef TES_FORCES_MODULES_GATHERED_H
#define TES_FORCES_MODULES_GATHERED_H

#include "forces/module.h"

extern const tes_force_module TES_GATHERED_MODULE;

#endif
