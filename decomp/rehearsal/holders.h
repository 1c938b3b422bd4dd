/* Which of a rehearsed rank's images hold the rows of a summed table that it shares. */
#ifndef TES_DECOMP_REHEARSAL_HOLDERS_H
#define TES_DECOMP_REHEARSAL_HOLDERS_H

#include "decomp/local.h"
#include "decomp/mpi/router.h"
#include "kernels/pass/summed_table.h"

/** Adds a record for each holder of each split row, this rank too, and sorts them. A record has the
 * row's `key` and the holder as its `value`. Its `to` is the key of this rank's row that stands in
 * for the holder's part. Takes as long as the ranks would to find each other. Local. */
void tes_find_holders_among_images(const tes_local *local, const tes_split_row *split, int splits,
                                   int rows_per_copy, tes_routed_records *holders);

#endif
