/* Giving the atoms positions or velocities from outside. */
#ifndef TES_PASS_ASSIGN_H
#define TES_PASS_ASSIGN_H

#include "pass/pass.h"

typedef struct {
    const tes_dvec *value;
    int64_t first_id, count;
    bool is_velocity;
} tes_assign_args;

/** For each owned atom. What has no mass stays at rest. */
TES_PASS(assign)
{
    const int64_t place = view->atom[item].id - args->first_id;
    if (place < 0 || place >= args->count) return;
    const tes_pattern *pattern = tes_pattern_of(view, item);
    if (!args->is_velocity) {
        view->position[item] = args->value[place];
        for (int axis = 0; axis < 3; axis++) view->atom[item].image[axis] = 0;
    } else if (view->topology.shape[pattern->shape].mass[pattern->member] > 0) {
        view->velocity[item] = args->value[place];
    }
}

#endif
