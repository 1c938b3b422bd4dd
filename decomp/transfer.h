/* Moving atoms between rank 0's files and their owners, in chunks of bounded size. */
#ifndef TES_DECOMP_TRANSFER_H
#define TES_DECOMP_TRANSFER_H

#include "decomp/local.h"
#include "pass/observe.h"

/** Gives the parcels the positions, velocities and baggage of one copy. */
typedef void tes_refill(const void *context, int64_t first_id, int count, tes_parcel *parcels);

/** Deals out the atoms. With `refill` NULL, each rank builds its part of every copy. `parcels`,
 * from tes_model_build(), counts on rank 0 only. Collective. */
void tes_scatter(tes_local *local, tes_parcel *parcels, tes_refill *refill, const void *context);

/** Gives all atoms rank 0's TES_POSITIONS or TES_VELOCITIES, by id. A repartition must follow.
 * Collective. */
void tes_assign(tes_local *local, tes_field field, const tes_dvec *values);

enum { TES_COLLECTED_CHUNK = 1 << 16 };

/** Takes the values of up to so many atoms, with ids from `first`. */
typedef void tes_sink(void *context, int64_t first, int count, const tes_dvec *values);

/** Feeds a field to `sink` on rank 0, in the order of the ids. Ends the job if an atom is missing
 *  or doubled. `wanted` needs no `sample` and no `first_atom`. Collective. */
void tes_collect(tes_local *local, const tes_sample_args *wanted, tes_sink *sink, void *context);

#endif
