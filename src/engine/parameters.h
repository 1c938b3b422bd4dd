/* Changing a simulation's global parameters, and suiting its neighbour lists to them. */
#ifndef TES_ENGINE_PARAMETERS_H
#define TES_ENGINE_PARAMETERS_H

#include "engine/simulation.h"

/** Suits the lists' lifetimes to the custom pair forces, at their present parameters. Local. */
void tes_weigh_custom_pairs(tes_simulation *sim);

/** Suits them once and for all to the most that any of some states needs. `values` are by state,
 * then parameter, and NaN keeps the present one. Collective. */
void tes_weigh_custom_pairs_in_states(tes_simulation *sim, const double *values, int states);

/** Gives all ranks rank 0's list tuning, once it has been weighed. Hosts of different kinds may
 * round that differently, and ranks that took different list intervals would hang. Collective. */
void tes_share_list_tuning(tes_simulation *sim);

#endif
