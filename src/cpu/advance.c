#include "cpu/ops.h"

void tes_advance_cpu(TES_UNUSED tes_backend *backend, const tes_view *view,
                     const tes_step_rule *rule, tes_item_count groups,
                     TES_UNUSED tes_item_count atoms)
{
    const tes_group *end = view->group + tes_items_in(groups);
    for (const tes_group *group = view->group; group < end; group++) {
        const tes_group_type *group_type = &view->topology.group_type[group->group_type];
        const int first = group->first_atom;
        tes_vec force[TES_GROUP_ATOMS] = {{0}}, noise[TES_GROUP_ATOMS] = {{0}};
        for (int a = 0; a < group_type->size; a++) force[a] = tes_force_on(view, first + a);
        for (int a = 0; a < group_type->size && tes_rule_is_noisy(rule); a++)
            noise[a] = tes_noise_on(view, rule, *group, a);
        tes_advance_group(view, rule, *group, group_type->constraint_kind, force, noise,
                          view->position + first, view->velocity + first,
                          view->step_state->momentum);
        for (int i = first; i < first + group_type->size; i++)
            tes_renew_slot(view, view->slot[i], view->position[i],
                           ((const double *)view->charge)[i]);
    }
}
