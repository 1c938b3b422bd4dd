/* The passes around a CustomIntegrator's kernels (see kernels/scheme.h). */
#ifndef TES_KERNELS_PASS_SCHEME_PASSES_H
#define TES_KERNELS_PASS_SCHEME_PASSES_H

#include "kernels/pass/constraints/coupled.h"
#include "kernels/scheme.h"

typedef struct {
    char none;
} tes_momentum_args, tes_remove_com_args, tes_renew_point_args;

/** For each update group: tallies the momentum. */
TES_PASS(momentum)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    for (int a = 0; a < group_type->size; a++)
        tes_add_momentum(group_type->mass[a], view->velocity[group.first_atom + a], tally);
}

/** For each update group: takes away the step state's centre-of-mass velocity. */
TES_PASS(remove_com)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    if (group_type->constraint_kind == TES_GROUP_MASSLESS) return;
    for (int i = group.first_atom; i < group.first_atom + group_type->size; i++)
        view->velocity[i] = tes_subtract(view->velocity[i], view->step_state->com_velocity);
}

/** For each owned atom: gives its slot its position, and leaves the force. */
TES_PASS(renew_point)
{
    ((tes_point *)view->point)[view->slot[item]] =
        tes_point_make(view->position[item], ((const tes_real *)view->charge)[item]);
}

typedef struct {
    void *kept; /**< By atom, or NULL to keep nothing. */
} tes_take_force_args;

/** For each owned atom: takes the force out of its slot. */
TES_PASS(take_force)
{
    tes_force_sum *own = (tes_force_sum *)view->force + view->slot[item];
    if (args->kept) ((tes_force_sum *)args->kept)[item] = *own;
    tes_force_clear(own);
}

typedef struct {
    int first_sum;
    const double *constant; /**< A term, and one to be divided by the volume. */
    double weight;          /**< This rank's share of those. */
} tes_total_args;

/** For each limb of some of the accumulator's sums: tallies it. Where the bins are limbs, like ones
 *  add up exactly. */
TES_PASS(total)
{
    const double *bins = view->accumulator + (args->first_sum + item / TES_LIMBS) * TES_BINS;
    for (int bin = item % TES_LIMBS; bin < TES_BINS; bin += TES_LIMBS) tally[0] += bins[bin];
    if (item == 0)
        tally[0] +=
            args->weight * (args->constant[0] + args->constant[1] / tes_box_volume(view->box));
}

typedef struct {
    tes_atom_extras kept;
    tes_dvec *start;
    bool restores;
} tes_keep_start_args;

/** For each owned atom with coupled constraints: keeps the position that gives those their
 *  directions, or restores it. */
TES_PASS(keep_start)
{
    if (!tes_is_coupled(view, item)) return;
    if (args->restores)
        args->start[item] = *tes_extras_at(args->kept, item);
    else
        *tes_extras_at(args->kept, item) = args->start[item];
}

typedef struct {
    tes_atom_extras column;
    const tes_dvec *value;
    int64_t first_id, count, period; /**< Ids count from 0 again after each period. */
} tes_fill_column_args;

/** For each owned atom: takes its value of a per-DOF variable. */
TES_PASS(fill_column)
{
    const int64_t index = view->atom[item].id % args->period - args->first_id;
    if (index >= 0 && index < args->count) *tes_extras_at(args->column, item) = args->value[index];
}

/** A backup has an atom's true position, its velocity, and then its other extras. */
enum { TES_BACKUP_POSITION, TES_BACKUP_VELOCITY, TES_BACKUP_EXTRAS };

typedef struct {
    tes_atom_extras backup;
    tes_dvec *position, *velocity; /**< What a rollback returns to, with the next two. */
    tes_atom_extras extras;
    tes_box box;
    int columns;
} tes_back_up_args, tes_restore_backup_args;

TES_INLINE tes_dvec tes_offset_in(const tes_view *view, const tes_box *box, int atom)
{
    const int32_t *image = view->atom[atom].image;
    return tes_box_point(box, image[0], image[1], image[2]);
}

/** For each owned atom: puts what a rollback returns to among the extras, which migrate. */
TES_PASS(back_up)
{
    tes_dvec *own = tes_extras_at(args->backup, item);
    own[TES_BACKUP_POSITION] = tes_add(args->position[item], tes_offset_in(view, &args->box, item));
    own[TES_BACKUP_VELOCITY] = args->velocity[item];
    for (int k = 0; k < args->columns; k++)
        own[TES_BACKUP_EXTRAS + k] = tes_extras_at(args->extras, item)[k];
}

/** For each owned atom: the reverse of that. */
TES_PASS(restore_backup)
{
    const tes_dvec *own = tes_extras_at(args->backup, item);
    args->position[item] =
        tes_subtract(own[TES_BACKUP_POSITION], tes_offset_in(view, &args->box, item));
    args->velocity[item] = own[TES_BACKUP_VELOCITY];
    for (int k = 0; k < args->columns; k++)
        tes_extras_at(args->extras, item)[k] = own[TES_BACKUP_EXTRAS + k];
}

typedef struct {
    tes_atom_extras from, to;
} tes_widen_extras_args;

/** For each owned atom: copies its extras into wider ones. */
TES_PASS(widen_extras)
{
    for (int k = 0; k < args->from.width; k++)
        tes_extras_at(args->to, item)[k] = tes_extras_at(args->from, item)[k];
}

#endif
