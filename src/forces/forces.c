#include "forces/forces.h"

#include <stdlib.h>

#include "forces/exact_sums.h"
#include "forces/modules/atm/atm.h"
#include "forces/modules/bonded.h"
#include "forces/modules/custom.h"
#include "forces/modules/cvs.h"
#include "forces/modules/ellipsoids.h"
#include "forces/modules/gathered.h"
#include "forces/modules/gb.h"
#include "forces/modules/many_body.h"
#include "forces/modules/mesh.h"
#include "forces/modules/pairs.h"
#include "forces/modules/plugins.h"
#include "forces/modules/volume.h"
#include "forces/nonperiodic.h"
#include "forces/parameters.h"
#include "forces/states.h"
#include "forces/sums.h"
#include "forces/switching.h"

/* Within a stage the modules queue their work in this order. */
static const tes_force_module *const MODULES[] = {
    &TES_BONDED_MODULE,    &TES_CUSTOM_MODULE, &TES_VOLUME_MODULE,    &TES_PAIR_MODULE,
    &TES_MANY_BODY_MODULE, &TES_GB_MODULE,     &TES_ELLIPSOID_MODULE, &TES_MESH_MODULE,
    &TES_ATM_MODULE,       &TES_CV_MODULE,     &TES_GATHERED_MODULE,  &TES_PLUGIN_MODULE,
};

static void activate(tes_forces *forces, const tes_force_module *module,
                     const tes_force_setup *setup)
{
    const tes_active_module active = {module, module->create(forces, setup)};
    if (active.self) TES_APPEND(forces->active, active);
}

static void upload_groups(tes_forces *forces)
{
    const tes_model *model = forces->model;
    if (!model->separate_groups) return;
    TES_ARRAY(uint8_t) group = {0};
    for (int k = 0; k < model->force_count; k++) TES_APPEND(group, (uint8_t)model->forces[k].group);
    forces->local->view.force_group = TES_UPLOAD(forces->backend, group);
    free(group.at);
    tes_select_groups(forces, model->groups);
}

void tes_forces_init(tes_forces *forces, tes_model *model, tes_run_plan *plan,
                     tes_partition *partition, const tes_force_setup *setup)
{
    *forces = (tes_forces){.model = model,
                           .plan = plan,
                           .partition = partition,
                           .local = &partition->local,
                           .backend = partition->local.backend,
                           .profile = &partition->profile};
    tes_clear_sums(forces);
    tes_renew_params(forces);
    tes_start_switching(forces, setup);
    if (model->live_parameters.states > 0 || setup->options->varying.count > 0)
        tes_start_states(forces);
    upload_groups(forces);
    tes_start_exact_sums(forces, setup->registry);
    for (int k = 0; k < TES_COUNT_OF(MODULES); k++) activate(forces, MODULES[k], setup);
    if (setup->options->test_module) activate(forces, setup->options->test_module, setup);
}

void tes_forces_free(tes_forces *forces)
{
    for (int64_t k = 0; k < forces->active.count; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (active->module->destroy) active->module->destroy(forces, active->self);
        free(active->self);
    }
    free(forces->active.at);
}

tes_status tes_forces_repartition(tes_forces *forces, tes_error *err)
{
    forces->are_in_place = forces->has_constrained_terms = false;
    forces->switching.has_offsets = false;
    TES_TRY(tes_nonperiodic_repartition(forces, err));
    for (int64_t k = 0; k < forces->active.count; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (active->module->repartition) active->module->repartition(forces, active->self);
        if (forces->plan->exchanges && !active->module->stores_counts)
            tes_invalidate_graphs(forces->backend);
    }
    return TES_OK;
}

void tes_follow_box(tes_forces *forces)
{
    tes_neighbours_follow_box(&forces->partition->neighbours, forces->local);
    tes_forces_changed(forces, TES_CHANGED_BOX);
}

void tes_set_box(tes_forces *forces, const tes_box *box)
{
    forces->model->box = forces->local->domain.box = *box;
    tes_each(forces->local, TES_PASS_set_box, box, 1);
    tes_follow_box(forces);
}

bool tes_forces_before_step(tes_forces *forces, int64_t step)
{
    bool are_graphs_stale = tes_prepare_switch(forces, step);
    for (int64_t k = 0; k < forces->active.count && forces->needs_host; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (active->module->before_step)
            are_graphs_stale |= active->module->before_step(forces, active->self, step);
    }
    return are_graphs_stale;
}

tes_status tes_forces_check(tes_forces *forces, tes_error *err)
{
    for (int64_t k = 0; k < forces->active.count; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (active->module->check) TES_TRY(active->module->check(forces, active->self, err));
    }
    return TES_OK;
}
