/* Moving atoms between rank 0's files and their owners, in chunks of bounded size. */
#ifndef TES_DECOMP_TRANSFER_H
#define TES_DECOMP_TRANSFER_H

#include "decomp/local.h"
#include "pass/observe.h"

/** Deals out the atoms; each rank builds its part of every copy. `parcels`, from tes_model_build(),
 *  counts on rank 0 only. Collective. */
void tes_scatter(tes_local *local, const tes_parcel *parcels);

/** Takes the values of the atoms with ids from `first`. */
typedef void tes_sink(void *context, int64_t first, int count, const tes_dvec *values);

/** Feeds a field to `sink` on rank 0, in the order of the ids. Ends the job if an atom is missing
 *  or doubled. Collective. */
void tes_collect(tes_local *local, tes_field field, tes_sink *sink, void *context);

#endif
