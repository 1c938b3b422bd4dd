/* A rehearsed rank's exchanges and sums with its images, in a back end's memory (see
 * decomp/rehearsal/job.h). Local unless marked. */
#ifndef TES_DECOMP_REHEARSAL_IMAGES_H
#define TES_DECOMP_REHEARSAL_IMAGES_H

#include "decomp/local.h"
#include "decomp/rehearsal/job.h"
#include "kernels/pass/rehearsal.h"

/** Serves a back end's exchanges and sums from the images. A sum then takes every rank to give the
 *  same numbers, so one of values that depend on the place needs a function of its own. */
void tes_connect_to_images(tes_backend *backend, tes_rehearsal *rehearsal);

/** tes_sum() for a whole periodic grid, last axis fastest. In a rehearsal
 *  it is right only if the rank grid divides `size`. Collective. */
void tes_sum_grid(tes_local *local, const void *from, void *to, const int size[3],
                  size_t real_bytes);

/** tes_exchange(), where all sends have the same data and every rank's are the like. A rehearsal
 *  serves each receive with the start of those. Collective over the peers. */
void tes_all_gather(tes_backend *backend, const tes_messages *sends, const tes_messages *receives);

/** In a rehearsal: the sum over the ranks of a table that has `per_copy` centres for each copy. */
void tes_sum_centres_over_images(tes_local *local, tes_centre *centre, int per_copy);

/** The weight of an output that rank 0 alone adds for all ranks: 1, but for a rehearsal, whose sums
 *  count rank 0 once for each rank. */
double tes_root_weight(const tes_local *local);

/** The shifts that take one rank to another. */
tes_symmetry tes_symmetry_of(const tes_local *local);

#endif
