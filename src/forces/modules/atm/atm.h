/* The module of the ATMForce (see kernels/atm.h). */
#ifndef TES_FORCES_MODULES_ATM_ATM_H
#define TES_FORCES_MODULES_ATM_ATM_H

#include "forces/module.h"

extern const tes_force_module TES_ATM_MODULE;

typedef struct {
    double u0, u1;
    double perturbation; /**< u1 - u0, without the rounding of those two. */
    double energy;       /**< The ATMForce's. */
} tes_atm_energies;

/** The energies of the last evaluation, whose sums these are. NaN if it had no ATMForce. Local. */
tes_atm_energies tes_read_atm_energies(const tes_forces *forces, const double *sums);

#endif
