/* Changing the box, with the scaling groups that move rigidly with it (see tes_scaling_unit), and
 * what that adds to the pressure. */
#ifndef TES_KERNELS_PASS_SCALING_GROUPS_H
#define TES_KERNELS_PASS_SCALING_GROUPS_H

#include "kernels/advance.h"
#include "kernels/pair_tally.h"
#include "kernels/pass/summed_table.h"

/** Sums over a scaling group's atoms. A frozen atom weighs 1 here. */
typedef struct {
    tes_dvec moment, momentum;
    double weight, unused;
} tes_centre;

/** The scaling groups of one scaling unit. Those of several update groups have their sums in
 *  the rows of `centre`, whose keys go by copy and number. */
typedef struct {
    const int32_t *run_start, *run_scaling_group;
    int runs, numbered;
    int64_t atoms_per_copy;
    tes_held_rows held;
    tes_centre *centre;
    double lag; /**< How far the velocities trail the positions. */
} tes_scaling_table;

/** The key of an atom's scaling group in the table, or -1 if its update group is that scaling
 *  group. */
TES_INLINE int64_t tes_scaling_group_of(const tes_scaling_table *table, int64_t id)
{
    if (table->numbered == 0) return -1;
    const int index = table->run_scaling_group[tes_last_at_most(table->run_start, table->runs,
                                                                id % table->atoms_per_copy)];
    return index < 0 ? -1 : id / table->atoms_per_copy * table->numbered + index;
}

/** The sums of a scaling group that this rank has atoms of. */
TES_INLINE tes_centre *tes_centre_at(const tes_scaling_table *table, int64_t key)
{
    return table->centre + tes_held_row(&table->held, key);
}

TES_GENERIC tes_centre tes_group_centre(const tes_view *view, const tes_scaling_table *table,
                                        tes_group group)
{
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    const tes_dvec offset = tes_image_offset(view, group.first_atom);
    tes_centre sums = {{0, 0, 0}, {0, 0, 0}, 0, 0};
    for (int a = 0; a < group_type->size; a++) {
        const int i = group.first_atom + a;
        const double mass = group_type->mass[a], weight = mass > 0 ? mass : 1;
        sums.weight += weight;
        sums.moment = tes_add_scaled(sums.moment, weight, tes_add(view->position[i], offset));
        sums.momentum = tes_add_scaled(sums.momentum, mass, view->velocity[i]);
        if (table->lag > 0 && mass > 0)
            sums.momentum = tes_add_scaled(sums.momentum, table->lag,
                                           tes_widen(TES_AS_REAL(tes_force_on)(view, i)));
    }
    return sums;
}

/** The sums of an update group's scaling group. Stores its centre, in the update group's image. */
TES_GENERIC tes_centre tes_scaling_group_centre(const tes_view *view,
                                                const tes_scaling_table *table, tes_group group,
                                                tes_dvec *centre)
{
    const int64_t index = tes_scaling_group_of(table, group.anchor_id);
    const tes_centre sums = index < 0 ? TES_AS_REAL(tes_group_centre)(view, table, group)
                                      : *tes_centre_at(table, index);
    *centre = tes_subtract(tes_scale(1 / sums.weight, sums.moment),
                           tes_image_offset(view, group.first_atom));
    return sums;
}

/** The update group that leads an atom's migration group. */
TES_INLINE tes_group tes_leading_group(const tes_view *view, int atom)
{
    const int leader = atom - tes_pattern_of(view, atom)->migration_index;
    const tes_group group = {leader, tes_pattern_of(view, leader)->group_type,
                             view->atom[leader].id};
    return group;
}

typedef struct {
    tes_scaling_table scaling_groups;
    int no_row;
    uint64_t *key;
} tes_centre_key_args;

/** For each owned atom: notes its scaling group's key. */
TES_PASS(centre_key)
{
    const int64_t key = tes_scaling_group_of(&args->scaling_groups, view->atom[item].id);
    args->key[item] = (uint64_t)(key < 0 ? args->no_row : key);
}

typedef tes_scaling_table tes_centre_args;

/** For each update group: adds it to its scaling group's sums in the table. */
TES_PASS(centre)
{
    const tes_group group = view->group[item];
    const int64_t index = view->topology.group_type[group.group_type].is_site
                              ? -1
                              : tes_scaling_group_of(args, group.anchor_id);
    if (index < 0) return;
    const tes_centre sums = TES_AS_REAL(tes_group_centre)(view, args, group);
    const tes_quantum quantum = {0x1p-20F, 0x1p20F}; /* Exact up to 8e9 amu nm. */
    tes_centre *total = tes_centre_at(args, index);
    tes_accumulate_vector(view, quantum, &total->moment, sums.moment);
    tes_accumulate_vector(view, quantum, &total->momentum, sums.momentum);
    tes_accumulate(view, quantum, &total->weight, sums.weight);
}

typedef tes_scaling_table tes_stress_args;

/** For each update group, with the forces in place. Tallies two tensors: the constraints' virial,
 *  which is what holding each atom to its scaling group's centre takes back, and twice the centres'
 *  kinetic energy. */
TES_PASS(stress)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    if (group_type->constraint_kind == TES_GROUP_MASSLESS) return;
    tes_dvec centre;
    const tes_centre sums = TES_AS_REAL(tes_scaling_group_centre)(view, args, group, &centre);
    const tes_dvec velocity = tes_scale(1 / sums.weight, sums.momentum);
    for (int a = 0; a < group_type->size; a++) {
        const int i = group.first_atom + a;
        tes_add_outer(tally, tes_widen(TES_AS_REAL(tes_force_on)(view, i)),
                      tes_subtract(centre, view->position[i]));
        tes_add_outer(tally + TES_TENSOR, tes_scale(group_type->mass[a], velocity), velocity);
    }
}

typedef struct {
    tes_scaling_table scaling_groups;
    double thermal_energy;
} tes_frozen_stress_args;

/** For each update group: what a frozen atom adds to the two tensors of the `stress` pass, when a
 *  barostat shifts it with its scaling group. No motion averages its force out, and it has no
 *  velocity to stand for its part of the scaling group's kT. */
TES_PASS(frozen_stress)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    if (group_type->constraint_kind != TES_GROUP_MASSLESS || group_type->is_site) return;
    tes_dvec centre;
    const tes_centre sums =
        TES_AS_REAL(tes_scaling_group_centre)(view, &args->scaling_groups, group, &centre);
    tes_add_outer(tally, tes_widen(TES_AS_REAL(tes_force_on)(view, group.first_atom)),
                  tes_subtract(centre, view->position[group.first_atom]));
    for (int axis = 0; axis < 3; axis++)
        tally[TES_TENSOR + axis] += args->thermal_energy / sums.weight;
}

typedef struct {
    tes_scaling_table scaling_groups;
    tes_scaling_unit scaling_unit;
    void *lever_arm;
} tes_lever_arm_args;

/** Whether all of a migration group's particles, its sites aside, are in one constrained group with
 *  the leading update group. */
TES_INLINE bool tes_is_one_constrained_group(const tes_view *view, const tes_scaling_table *table,
                                             tes_group leading)
{
    const tes_group_type *group_type = view->topology.group_type;
    if (group_type[leading.group_type].is_site) return false;
    const int64_t index = tes_scaling_group_of(table, leading.anchor_id);
    const int end = leading.first_atom + tes_pattern_of(view, leading.first_atom)->migration_size;
    for (int i = leading.first_atom + group_type[leading.group_type].size; i < end; i++)
        if (!group_type[tes_pattern_of(view, i)->group_type].is_site &&
            (index < 0 || tes_scaling_group_of(table, view->atom[i].id) != index))
            return false;
    return true;
}

/** For each owned atom: stores its lever arm. A virtual site between scaling groups is strained
 *  with the box, and has none. */
TES_PASS(lever_arm)
{
    const tes_pattern *pattern = tes_pattern_of(view, item);
    const int anchor = item - pattern->member;
    tes_group group = {anchor, pattern->group_type, view->atom[anchor].id};
    bool is_in_scaling_group = true;
    if (view->topology.group_type[pattern->group_type].is_site) {
        group = tes_leading_group(view, item);
        is_in_scaling_group = args->scaling_unit == TES_MOLECULES ||
                              tes_is_one_constrained_group(view, &args->scaling_groups, group);
    }
    tes_dvec centre = view->position[item];
    if (is_in_scaling_group)
        TES_AS_REAL(tes_scaling_group_centre)(view, &args->scaling_groups, group, &centre);
    const tes_dvec arm = tes_subtract(view->position[item], centre);
    const tes_lever_arm stored = {{(tes_real)arm.x, (tes_real)arm.y, (tes_real)arm.z}, 0};
    ((tes_lever_arm *)args->lever_arm)[view->slot[item]] = stored;
}

typedef tes_box tes_set_box_args;

/** Once: sets the box. Unlike a copy from the host, this never waits for the work before it. */
TES_PASS(set_box)
{
    *view->box = *args;
}

typedef struct {
    char none;
} tes_unwrap_args;

/** For each owned atom: frees its position from the box, which may then be any other. */
TES_PASS(unwrap)
{
    view->position[item] = tes_true_position(view, item);
    for (int axis = 0; axis < 3; axis++) view->atom[item].image[axis] = 0;
}

#endif
