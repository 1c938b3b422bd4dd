/* The table of positions and forces of the many-body forces that the halo cannot serve (see
 * kernels/many_body.h). */
#ifndef TES_KERNELS_PASS_MANY_BODY_TABLE_H
#define TES_KERNELS_PASS_MANY_BODY_TABLE_H

#include "kernels/many_body.h"
#include "kernels/pair_tally.h"
#include "kernels/pass/pass.h"

/** An atom's index in the table, or -1. */
TES_INLINE int tes_index_in_table(const tes_body_table *table, int64_t copy, int64_t atom)
{
    const int at = tes_last_at_most(table->id, table->atoms, atom);
    return table->id[at] == atom ? (int)copy * table->atoms + at : -1;
}

typedef tes_body_table tes_hold_table_atom_args, tes_take_table_force_args;

/** For each owned atom: enters it in `holder`, which starts as zeros, if it is in the table. */
TES_PASS(hold_table_atom)
{
    const int64_t id = view->atom[item].id;
    const int at = tes_index_in_table(args, id / args->atoms_per_copy, id % args->atoms_per_copy);
    if (at >= 0) args->holder[at] = item + 1;
}

typedef struct {
    tes_body_table table;
    const void *lever_arm; /**< By slot, or NULL. */
} tes_fill_table_atom_args;

/** For each atom of the table: stores its position, or zero if another rank owns it, and clears its
 *  force. */
TES_PASS(fill_table_atom)
{
    const tes_body_table *table = &args->table;
    const int atom = table->holder[item] - 1;
    const tes_dvec zero = {0, 0, 0};
    table->position[item] = atom < 0 ? zero : tes_true_position(view, atom);
    if (table->force) tes_force_clear((tes_force_sum *)table->force + item);
    if (!args->lever_arm) return;
    table->position[table->size + item] =
        atom < 0 ? zero
                 : tes_widen(TES_AS_REAL(tes_lever_arm_at)(args->lever_arm, view->slot[atom]));
}

/** For each atom of the table: adds its force to the atom itself, if this rank owns that. */
TES_PASS(take_table_force)
{
    const int atom = args->holder[item] - 1;
    if (atom >= 0)
        tes_force_merge((tes_force_sum *)view->force + view->slot[atom],
                        ((const tes_force_sum *)args->force)[item]);
}

#endif
