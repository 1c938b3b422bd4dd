/* The repartition that starts each list interval. */
#ifndef TES_ENGINE_REPARTITION_H
#define TES_ENGINE_REPARTITION_H

#include "engine/simulation.h"

/** Migrates the atoms, and renews the ghosts, the terms and the neighbour lists. The ranks also
 * agree on their step graphs. Collective. */
TES_NODISCARD tes_status tes_repartition(tes_simulation *sim, tes_error *err);

/** A faster tes_repartition(), just after tes_route_atoms(), where no atom of any rank has moved
 * further than this since the last one. Collective. */
TES_NODISCARD tes_status tes_repartition_routed(tes_simulation *sim, double farthest_move,
                                                tes_error *err);

#endif
