/* Moving atoms between rank 0's files and their owners, in chunks of bounded size. */
#ifndef TES_DECOMP_TRANSFER_H
#define TES_DECOMP_TRANSFER_H

#include "decomp/local.h"
#include "kernels/pass/observe.h"

/** The atoms of one copy of the system, on rank 0's host. */
typedef struct {
    tes_atom_record *records; /**< From tes_model_build(). */
    tes_atom_extras extras;   /**< The first columns, by id. The other columns start at zero. */
} tes_host_atoms;

/** Gives the host's atoms the positions, velocities and extras of the copy that starts at an id. */
typedef void tes_refill(const void *context, int64_t first_id, int count, tes_host_atoms atoms);

/** Deals out the atoms. With `refill` NULL, each rank builds its part of every copy. Collective. */
void tes_scatter(tes_local *local, tes_host_atoms host, tes_refill *refill, const void *context);

/** Gives all atoms rank 0's TES_POSITIONS or TES_VELOCITIES, by id. A repartition must follow.
 * Collective. */
void tes_assign(tes_local *local, tes_field field, const tes_dvec *values);

#endif
