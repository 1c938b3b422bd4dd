/* Bringing a field of the atoms from their owners to the ranks that write it, in the order of the
 * ids and in pieces of bounded size. All collective. */
#ifndef TES_DECOMP_TRANSFER_COLLECT_H
#define TES_DECOMP_TRANSFER_COLLECT_H

#include "base/selection.h"
#include "base/shares.h"
#include "decomp/local.h"

typedef struct {
    tes_local *local;
    tes_shares shares;
    tes_sample_lists by_piece; /**< This rank's atoms, with their places as ids. */
    int64_t round;
    tes_file_piece piece; /**< This rank's in the last round. */
    tes_dvec *values;
    tes_sample *inbox;
    bool *seen;
} tes_collection;

/** Takes a field of this rank's selected atoms, which are the items of the shares. `wanted` needs
 * no `sample` and no `first_atom`, and `selection` may be NULL for all atoms. */
tes_collection tes_collection_start(tes_local *local, const tes_sample_args *wanted,
                                    const tes_selection *selection, const tes_shares *shares);

/** Does the next round, which fills `piece` and `values`. After the last it releases the
 * collection, and returns false. Ends the job if an atom is missing or doubled. */
bool tes_collection_next(tes_collection *collection);

#endif
