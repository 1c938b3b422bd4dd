#include "forces/module.h"

void *tes_module_data(const tes_forces *forces, const tes_force_module *module)
{
    for (int64_t k = 0; k < forces->active.count; k++)
        if (forces->active.at[k].module == module) return forces->active.at[k].self;
    return NULL;
}

bool tes_evaluates_force(const tes_forces *forces, int force)
{
    const tes_model *model = forces->model;
    return forces->inner_force
               ? force == forces->inner_force
               : !tes_is_evaluated_apart(&model->formulae.atm, &model->forces[force]);
}

bool tes_evaluates_nb_set(const tes_forces *forces, int nb_set)
{
    return nb_set < forces->model->nb_sets &&
           tes_evaluates_force(forces, forces->model->nb_set[nb_set].settings.force);
}

void tes_forces_changed(tes_forces *forces, tes_force_change what)
{
    for (int64_t k = 0; k < forces->active.count; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (active->module->changed) active->module->changed(forces, active->self, what);
    }
}

void tes_select_groups(tes_forces *forces, uint32_t groups)
{
    const tes_model *model = forces->model;
    forces->local->view.skipped_groups = (model->groups | model->separate_groups) & ~groups;
}

bool tes_group_counts(const tes_forces *forces, int group)
{
    return !(forces->local->view.skipped_groups >> group & 1);
}

bool tes_force_counts(const tes_forces *forces, int force)
{
    return tes_group_counts(forces, forces->model->forces[force].group);
}
