/* Giving the atoms positions or velocities from outside. */
#ifndef TES_KERNELS_PASS_ASSIGN_H
#define TES_KERNELS_PASS_ASSIGN_H

#include "kernels/advance.h"
#include "kernels/pass/pass.h"

typedef struct {
    const tes_dvec *value;
    int64_t first_id, count;
    bool is_velocity;
    bool keeps_lists; /**< Whether a position keeps its image count, and goes to its slot. */
} tes_assign_args;

/** For each owned atom: takes its position or velocity. An atom without mass stays at rest. */
TES_PASS(assign)
{
    const int64_t index = view->atom[item].id - args->first_id;
    if (index < 0 || index >= args->count) return;
    const tes_pattern *pattern = tes_pattern_of(view, item);
    if (args->keeps_lists) {
        TES_AS_REAL(tes_move_atom)(view, item,
                                   tes_subtract(args->value[index], tes_image_offset(view, item)));
    } else if (!args->is_velocity) {
        view->position[item] = args->value[index];
        for (int axis = 0; axis < 3; axis++) view->atom[item].image[axis] = 0;
    } else if (view->topology.group_type[pattern->group_type].mass[pattern->member] > 0) {
        view->velocity[item] = args->value[index];
    }
}

#endif
