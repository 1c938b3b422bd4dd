/* Coupled constraints act on a field of vectors: true positions, or velocities. These passes put it
 * into a table with a row for each patch, which kernels/patch_solver.h then works on. */
#ifndef TES_KERNELS_PASS_CONSTRAINTS_COUPLED_H
#define TES_KERNELS_PASS_CONSTRAINTS_COUPLED_H

#include "kernels/advance.h"
#include "kernels/pass/rehearsal.h"
#include "kernels/patch.h"

/** The patches of one class that a rank holds. A row's key goes by copy, and then by patch. */
typedef struct {
    tes_patch_tables tables;
    tes_patch_class patches;
    tes_held_rows held;
    int32_t *atom_at; /**< By row and place: one more than the owned atom, or 0. */
} tes_patch_rows;

TES_INLINE tes_patch tes_patch_of_row(const tes_patch_rows *rows, int row)
{
    const int key = rows->held.key ? rows->held.key[row] : row;
    return rows->tables.patch[rows->patches.first + key % rows->patches.count];
}

TES_INLINE bool tes_is_coupled(const tes_view *view, int atom)
{
    return view->topology.group_type[tes_pattern_of(view, atom)->group_type].is_coupled;
}

/** A membership is an owned atom's place in one patch. Returns the key of that row, or -1 if the
 *  atom has fewer patches or the patch is of another class. */
TES_INLINE int64_t tes_key_of_membership(const tes_view *view, const tes_patch_rows *rows,
                                         int membership)
{
    const tes_patch_tables *tables = &rows->tables;
    const int atom = membership / tables->most_per_atom;
    if (!tes_is_coupled(view, atom)) return -1;
    const int64_t id = view->atom[atom].id;
    const int run = tes_last_at_most(tables->run_start, tables->runs, id % tables->atoms_per_copy),
              listed = tables->run_first_patch[run] + membership % tables->most_per_atom;
    if (listed >= tables->run_first_patch[run + 1]) return -1;
    const int patch = tables->run_patch[listed] - rows->patches.first;
    if (patch < 0 || patch >= rows->patches.count) return -1;
    return id / tables->atoms_per_copy * rows->patches.count + patch;
}

typedef struct {
    tes_patch_rows rows;
    int no_row;
    uint64_t *key;
} tes_patch_key_args;

/** For each membership: notes its row's key. */
TES_PASS(patch_key)
{
    const int64_t key = tes_key_of_membership(view, &args->rows, item);
    args->key[item] = (uint64_t)(key < 0 ? args->no_row : key);
}

typedef tes_patch_rows tes_enter_in_patch_args;

/** For each membership, with `atom_at` zeroed: enters its atom there. */
TES_PASS(enter_in_patch)
{
    const int64_t key = tes_key_of_membership(view, args, item);
    if (key < 0) return;
    const int row = (int)tes_held_row(&args->held, key), atom = item / args->tables.most_per_atom;
    const tes_patch patch = tes_patch_of_row(args, row);
    const int64_t offset = view->atom[atom].id % args->tables.atoms_per_copy - patch.first_id;
    int low = 0, high = patch.atoms;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (args->tables.atom[patch.first_atom + middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    args->atom_at[row * args->patches.atoms + low] = atom + 1;
}

typedef struct {
    bool of_positions;
    double kick;           /**< Velocities are those after the force has acted for this long. */
    tes_symmetry symmetry; /**< Zeroed, but for a rehearsal. */
    /* By owned atom. */
    tes_dvec *start;          /**< The positions that give the impulses their directions. */
    tes_dvec *value, *change; /**< After a round of iterations, and in the last of them. */
} tes_coupled_field;

/** A rehearsed rank gets entries from its images, so all copies must have the same. */
TES_INLINE tes_dvec tes_coupled_position(const tes_view *view, const tes_coupled_field *field,
                                         int atom)
{
    const tes_dvec position = tes_true_position(view, atom);
    if (field->symmetry.atoms_per_copy == 0) return position;
    return tes_subtract(position,
                        tes_copy_offset(view->box, &field->symmetry, view->atom[atom].id));
}

/** An atom's entry in the field before any correction. */
TES_GENERIC tes_dvec tes_uncorrected_value(const tes_view *view, const tes_coupled_field *field,
                                           int atom)
{
    if (field->of_positions) return tes_coupled_position(view, field, atom);
    if (field->kick == 0) return view->velocity[atom];
    const double inv_mass =
        view->topology.group_type[tes_pattern_of(view, atom)->group_type].inv_mass[0];
    return tes_add_scaled(view->velocity[atom], field->kick * inv_mass,
                          tes_widen(TES_AS_REAL(tes_force_on)(view, atom)));
}

typedef tes_coupled_field tes_coupled_start_args;

/** For each owned atom: notes its position as the start. */
TES_PASS(coupled_start)
{
    if (tes_is_coupled(view, item)) args->start[item] = tes_coupled_position(view, args, item);
}

/** A row has each of these columns for all its places. The first round has no changes yet. */
enum { TES_PATCH_START, TES_PATCH_VALUE, TES_PATCH_CHANGE, TES_PATCH_COLUMNS };

typedef struct {
    tes_patch_rows rows;
    tes_coupled_field field;
    int columns;
    tes_dvec *table;
} tes_load_patch_args;

TES_INLINE tes_dvec *tes_patch_cell(const tes_load_patch_args *args, int row, int column, int place)
{
    return args->table + ((int64_t)row * args->columns + column) * args->rows.patches.atoms + place;
}

/** For each place of each row: loads its atom, or zeros, so that the sum over the ranks has all.
 *  Velocities are corrected at the present positions, which become the start. */
TES_PASS(load_patch)
{
    const tes_coupled_field *field = &args->field;
    const int atom = args->rows.atom_at[item] - 1, places = args->rows.patches.atoms;
    const bool is_first_round = args->columns == TES_PATCH_CHANGE;
    tes_dvec start = {0, 0, 0}, value = start, change = start;
    if (atom >= 0 && is_first_round) {
        start = field->of_positions ? field->start[atom] : tes_coupled_position(view, field, atom);
        if (!field->of_positions) field->start[atom] = start;
        value = TES_AS_REAL(tes_uncorrected_value)(view, field, atom);
    } else if (atom >= 0) {
        start = field->start[atom];
        value = field->value[atom];
        change = field->change[atom];
    }
    *tes_patch_cell(args, item / places, TES_PATCH_START, item % places) = start;
    *tes_patch_cell(args, item / places, TES_PATCH_VALUE, item % places) = value;
    if (!is_first_round)
        *tes_patch_cell(args, item / places, TES_PATCH_CHANGE, item % places) = change;
}

#endif
