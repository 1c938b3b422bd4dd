/* The arrays that plug-ins read and add to, in the input's units. */
#ifndef TES_PASS_PLUGINS_H
#define TES_PASS_PLUGINS_H

#include "base/units.h"
#include "pass/figures.h"
#include "tessera/plugin.h"

/** What turns the engine's step and box into a tes_instant. */
typedef struct {
    int64_t first_step;
    double first_time, dt;
    double box_scale; /**< 0 without a periodic box. */
} tes_calendar;

TES_INLINE tes_instant tes_instant_of(const tes_calendar *calendar, int64_t step,
                                      const tes_box *box)
{
    tes_instant now;
    now.step = step;
    now.time = calendar->first_time + (double)(step - calendar->first_step) * calendar->dt;
    for (int edge = 0; edge < 3; edge++)
        for (int axis = 0; axis < 3; axis++)
            now.box[edge][axis] = calendar->box_scale * tes_component(box->edge[edge], axis);
    return now;
}

typedef struct {
    unsigned fields; /**< Those to fill. */
    int owned;
    int ticks; /**< How far the clock is ahead of the positions. */
    tes_instant *instant;
    int64_t *id;
    tes_dvec *position, *velocity;
    double *charge, *mass;
    tes_quaternion *orientation;

    const tes_dvec *baggage;
    tes_calendar calendar;
    tes_dvec origin;
    double length_scale, mass_scale;
} tes_lend_args;

/** For each owned atom, and at least once. */
TES_PASS(lend)
{
    const unsigned fields = args->fields;
    if (item == 0 && fields & TES_FIELD_INSTANT)
        *args->instant =
            tes_instant_of(&args->calendar, view->clock->step - args->ticks, view->box);
    if (item >= args->owned) return;
    if (fields & TES_FIELD_POSITIONS)
        args->position[item] =
            tes_add_scaled(args->origin, args->length_scale, tes_true_position(view, item));
    if (fields & TES_FIELD_VELOCITIES)
        args->velocity[item] = tes_scale(args->length_scale, view->velocity[item]);
    if (fields & TES_FIELD_ORIENTATIONS)
        args->orientation[item] = tes_orientation_of(args->baggage, item);
    if (fields & TES_FIELD_IDS) args->id[item] = view->atom[item].id;
    if (fields & TES_FIELD_CHARGES)
        args->charge[item] = view->atom[item].nature.charge / sqrt(TES_COULOMB);
    if (fields & TES_FIELD_MASSES) {
        const tes_pattern *pattern = tes_pattern_of(view, item);
        args->mass[item] =
            args->mass_scale * view->topology.shape[pattern->shape].mass[pattern->member];
    }
}

/** Arrays that a plug-in has not added to are NULL. */
typedef struct {
    tes_dvec *force, *torque;
    double *energy, *virial;
    void *torque_sum; /**< By slot. */
    int account;
    double force_scale;
} tes_repay_args;

/** For each owned atom: takes what a plug-in has added. */
TES_PASS(repay)
{
    const tes_dvec none = {0, 0, 0}, force = args->force ? args->force[item] : none;
    if (force.x != 0 || force.y != 0 || force.z != 0)
        tes_push_slot(view, view->slot[item],
                      TES_AS_REAL(tes_narrow)(tes_scale(args->force_scale, force)));
    if (args->torque)
        tes_force_add(view->grain, (tes_force_sum *)args->torque_sum + view->slot[item],
                      TES_AS_REAL(tes_narrow)(args->torque[item]));
    if (args->energy) tes_book(view, args->account, item, args->energy[item]);
    if (args->virial)
        tes_book_tensor(view, TES_VIRIAL, item, args->virial + (int64_t)item * TES_TENSOR);
}

#endif
