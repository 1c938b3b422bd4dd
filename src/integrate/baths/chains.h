/* Nose-Hoover dynamics with a chain for each bath. All local. */
#ifndef TES_INTEGRATE_BATHS_CHAINS_H
#define TES_INTEGRATE_BATHS_CHAINS_H

#include "integrate/stepper.h"

/** The present chains. There are none for another kind of integrator. */
tes_bath_chains tes_get_bath_chains(const tes_stepper *stepper);

/** Takes a chain for each bath. */
void tes_set_bath_chains(tes_stepper *stepper, const tes_chain *given);

#endif
