/* A Monte Carlo barostat's move, from the trial box to the verdict, without the host. */
#ifndef TES_KERNELS_PASS_BAROSTAT_H
#define TES_KERNELS_PASS_BAROSTAT_H

#include "kernels/pass/scaling_groups.h"

typedef struct {
    tes_box before, trial;
    /** The change in energy, less the most that is accepted. The host gives all but the atoms'
     *  part. */
    double excess;
} tes_move;

TES_INLINE bool tes_move_is_accepted(double excess)
{
    return isfinite(excess) && excess < 0;
}

/** What a refused move returns to, by owned atom. The update renews the points. */
typedef struct {
    tes_dvec *position;
    void *force;
} tes_kept_atoms;

typedef struct {
    tes_scaling_table scaling_groups;
    const tes_box *to;
    tes_kept_atoms kept; /**< Zeroed to keep nothing. */
} tes_strain_args;

/** For each update group, while the old box is in place: moves it with its scaling group's
 *  centre. */
TES_PASS(strain)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    const int end = group.first_atom + group_type->size;
    for (int i = group.first_atom; args->kept.position && i < end; i++) {
        args->kept.position[i] = view->position[i];
        ((tes_force_sum *)args->kept.force)[i] =
            ((const tes_force_sum *)view->force)[view->slot[i]];
    }
    if (group_type->is_site) return;
    tes_dvec centre;
    TES_AS_REAL(tes_scaling_group_centre)(view, &args->scaling_groups, group, &centre);
    const tes_dvec shift = tes_subtract(tes_box_deform(view->box, args->to, centre), centre);
    for (int i = group.first_atom; i < end; i++)
        TES_AS_REAL(tes_move_atom)(view, i, tes_add(view->position[i], shift));
}

typedef struct {
    const tes_move *move;
    bool is_judged;
} tes_choose_box_args;

/** Once: puts the trial box in place, or after a refusal the one before. */
TES_PASS(choose_box)
{
    const bool is_refused = args->is_judged && !tes_move_is_accepted(args->move->excess);
    *view->box = is_refused ? args->move->before : args->move->trial;
}

typedef struct {
    int sums; /**< In each of the accumulator's two buffers: the one before, and the trial's. */
} tes_energy_change_args;

/** For each limb of each energy: tallies its change. Where the bins are limbs, like ones add up
 *  exactly. */
TES_PASS(energy_change)
{
    const double *before = view->accumulator + (TES_FIRST_ENERGY + item / TES_LIMBS) * TES_BINS,
                 *after = before + args->sums * TES_BINS;
    for (int bin = item % TES_LIMBS; bin < TES_BINS; bin += TES_LIMBS)
        tally[0] += after[bin] - before[bin];
}

typedef struct {
    const tes_move *move;
    tes_kept_atoms kept;
} tes_undo_move_args;

/** For each owned atom: takes back a move that is refused. */
TES_PASS(undo_move)
{
    if (tes_move_is_accepted(args->move->excess)) return;
    view->position[item] = args->kept.position[item];
    ((tes_force_sum *)view->force)[view->slot[item]] =
        ((const tes_force_sum *)args->kept.force)[item];
}

#endif
