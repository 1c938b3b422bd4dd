/* Making the atoms of a piece of the input. Atoms are numbered by migration group here, so that a
 * piece can hold those whole. A molecule's numbers are its ids, in another order. All local. */
#ifndef TES_DECOMP_TRANSFER_INPUT_PIECES_H
#define TES_DECOMP_TRANSFER_INPUT_PIECES_H

#include "decomp/transfer/scatter.h"

typedef struct {
    tes_host_atoms atoms; /**< With all columns of the extras, by place. */
    int count, capacity;
} tes_atom_batch;

/** Gives a batch `count` atoms with any values. Start with only the extras' width set. */
void tes_batch_resize(tes_atom_batch *batch, int count);

void tes_batch_free(tes_atom_batch *batch);

/** Copies an atom between batches of one width. */
static inline void tes_batch_copy(tes_atom_batch *to, int place, const tes_atom_batch *from, int k)
{
    to->atoms.records[place] = from->atoms.records[k];
    for (int column = 0; column < to->atoms.extras.width; column++)
        tes_extras_at(to->atoms.extras, place)[column] =
            tes_extras_at(from->atoms.extras, k)[column];
}

/** Makes the atoms with numbers from about `first` to `end`: both are moved back to where a
 *  migration group starts, or with repeats a molecule. */
void tes_make_input_piece(const tes_model *model, const tes_atom_source *source,
                          tes_host_atoms particles, tes_id_range numbers, tes_atom_batch *piece);

/** Gives those atoms what the source reads for them. `scratch` is a batch of the same width. */
TES_NODISCARD tes_status tes_read_input_piece(const tes_model *model, const tes_atom_source *source,
                                              tes_atom_batch *piece, tes_atom_batch *scratch,
                                              tes_error *err);

#endif
