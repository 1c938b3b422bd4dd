/* The arrays that plug-ins read and add to, in the input's units. */
#ifndef TES_KERNELS_PASS_PLUGINS_FIELDS_H
#define TES_KERNELS_PASS_PLUGINS_FIELDS_H

#include "base/units.h"
#include "kernels/pass/ellipsoids.h"
#include "tessera/plugin.h"

/** What turns the engine's step and box into a tes_instant. */
typedef struct {
    int64_t first_step;
    double first_time, dt;
    double box_scale; /**< 0 without a periodic box. */
} tes_time_origin;

TES_INLINE tes_instant tes_instant_of(const tes_time_origin *time_origin, int64_t step,
                                      const tes_box *box)
{
    tes_instant now;
    now.step = step;
    now.time = time_origin->first_time + (double)(step - time_origin->first_step) * time_origin->dt;
    for (int edge = 0; edge < 3; edge++)
        for (int axis = 0; axis < 3; axis++)
            now.box[edge][axis] = time_origin->box_scale * tes_component(box->edge[edge], axis);
    return now;
}

/** What turns the engine's quantities into the input's. */
typedef struct {
    tes_dvec origin;
    double length, mass, charge;
} tes_plugin_units;

TES_INLINE tes_dvec tes_plugin_position(const tes_view *view, const tes_plugin_units *units,
                                        int atom)
{
    return tes_add_scaled(units->origin, units->length, tes_true_position(view, atom));
}

TES_INLINE double tes_plugin_charge(const tes_view *view, const tes_plugin_units *units, int atom)
{
    return units->charge * view->atom[atom].nb_params.charge / sqrt(TES_COULOMB);
}

TES_INLINE double tes_plugin_mass(const tes_view *view, const tes_plugin_units *units, int atom)
{
    const tes_pattern *pattern = tes_pattern_of(view, atom);
    return units->mass * view->topology.group_type[pattern->group_type].mass[pattern->member];
}

typedef struct {
    unsigned fields; /**< The fields to fill. */
    int owned;
    int steps_begun_now; /**< How far the step state is ahead of the positions. */
    tes_instant *instant;
    int64_t *id;
    tes_dvec *position, *velocity;
    double *charge, *mass;
    tes_quaternion *orientation;

    tes_atom_extras extras;
    tes_time_origin time_origin;
    tes_plugin_units units;
} tes_plugin_pack_args;

/** For each owned atom, and at least once. */
TES_PASS(plugin_pack)
{
    const unsigned fields = args->fields;
    if (item == 0 && fields & TES_FIELD_INSTANT)
        *args->instant = tes_instant_of(&args->time_origin,
                                        view->step_state->step - args->steps_begun_now, view->box);
    if (item >= args->owned) return;
    if (fields & TES_FIELD_POSITIONS)
        args->position[item] = tes_plugin_position(view, &args->units, item);
    if (fields & TES_FIELD_VELOCITIES)
        args->velocity[item] = tes_scale(args->units.length, view->velocity[item]);
    if (fields & TES_FIELD_ORIENTATIONS)
        args->orientation[item] = tes_orientation_of(args->extras, item);
    if (fields & TES_FIELD_IDS) args->id[item] = view->atom[item].id;
    if (fields & TES_FIELD_CHARGES)
        args->charge[item] = tes_plugin_charge(view, &args->units, item);
    if (fields & TES_FIELD_MASSES) args->mass[item] = tes_plugin_mass(view, &args->units, item);
}

/** Arrays that a plug-in has not added to are NULL. */
typedef struct {
    tes_dvec *force, *torque;
    double *energy, *virial;
    void *torque_sum; /**< By slot. */
    int sum_index;
    double force_scale;
} tes_plugin_unpack_args;

/** For each owned atom: takes what a plug-in has added. */
TES_PASS(plugin_unpack)
{
    const tes_dvec none = {0, 0, 0}, force = args->force ? args->force[item] : none;
    if (force.x != 0 || force.y != 0 || force.z != 0)
        tes_push_slot(view, view->slot[item],
                      TES_AS_REAL(tes_narrow)(tes_scale(args->force_scale, force)));
    if (args->torque)
        tes_force_add(view->quantum, (tes_force_sum *)args->torque_sum + view->slot[item],
                      TES_AS_REAL(tes_narrow)(args->torque[item]));
    if (args->energy) tes_add_to_sum(view, args->sum_index, item, args->energy[item]);
    if (args->virial)
        tes_add_tensor_to_sums(view, TES_VIRIAL, item, args->virial + (int64_t)item * TES_TENSOR);
}

#endif
