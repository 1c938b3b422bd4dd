#include "forces/modules/pair_cvs.h"

#include <stdlib.h>

#include "forces/modules/plugins.h"
#include "forces/nonperiodic.h"
#include "forces/sums.h"

static const tes_cv *node_of(const tes_pair_cvs *cvs, const tes_forces *forces, int k)
{
    return &forces->model->formulae.cvs.nodes.at[cvs->at[k].node];
}

static int sums_of_a_cv(const tes_model *model)
{
    return TES_CV_DERIVATIVES + (int)model->formulae.derivatives.count;
}

void tes_pair_cvs_init(tes_pair_cvs *cvs, tes_forces *forces)
{
    const tes_model *model = forces->model;
    cvs->at = tes_allocate((size_t)model->formulae.cvs.nodes.count, sizeof *cvs->at);
    for (int node = 0; node < model->formulae.cvs.nodes.count; node++) {
        if (model->formulae.cvs.nodes.at[node].kind != TES_CV_OF_PAIRS) continue;
        TES_RESERVE(forces->backend, cvs->at[cvs->count].constant, sums_of_a_cv(model));
        cvs->at[cvs->count++].node = node;
    }
    if (cvs->count == 0) return;
    TES_RESERVE(forces->backend, cvs->accumulator, tes_sum_count(model) * TES_BINS);
    TES_ZERO(forces->backend, cvs->accumulator, tes_sum_count(model) * TES_BINS);
}

/* In a box of unit volume, the virial is the part of the energy that goes with one over the volume.
 * Only such parts have derivatives. */
void tes_find_inner_constants(tes_forces *forces, int force, tes_constant_term *term)
{
    tes_model *model = forces->model;
    double *sums = tes_allocate((size_t)tes_sum_count(model), sizeof *sums);
    const tes_box box = model->box;
    model->box = tes_box_of((tes_dvec){1, 0, 0}, (tes_dvec){0, 1, 0}, (tes_dvec){0, 0, 1});
    const uint32_t skipped_groups = forces->local->view.skipped_groups;
    forces->local->view.skipped_groups = 0;
    forces->inner_force = force;
    tes_add_constant_terms(forces, sums);
    forces->inner_force = 0;
    forces->local->view.skipped_groups = skipped_groups;
    model->box = box;
    for (int k = 0; k < TES_CV_VALUE; k++) term[k] = (tes_constant_term){0, sums[k]};
    term[TES_CV_VALUE] =
        (tes_constant_term){tes_total_energy(model, sums) - sums[TES_VIRIAL], sums[TES_VIRIAL]};
    for (int k = 0; k < model->formulae.derivatives.count; k++)
        term[TES_CV_DERIVATIVES + k] =
            (tes_constant_term){0, sums[tes_first_derivative_index(model) + k]};
    free(sums);
}

void tes_pair_cvs_renew_constants(const tes_pair_cvs *cvs, tes_forces *forces)
{
    for (int k = 0; k < cvs->count && forces->local->domain.rank == 0; k++) {
        tes_constant_term term[TES_CV_DERIVATIVES + TES_MOST_DERIVATIVES];
        tes_find_inner_constants(forces, node_of(cvs, forces, k)->force, term);
        tes_store(forces->local, cvs->at[k].constant, term,
                  (size_t)sums_of_a_cv(forces->model) * sizeof *term);
    }
}

void tes_pair_cvs_repartition(tes_pair_cvs *cvs, tes_forces *forces)
{
    tes_backend *backend = forces->backend;
    const int64_t reals = tes_slot_count(forces->local) * TES_FORCE_REALS;
    for (int k = 0; k < cvs->count; k++) {
        cvs->at[k].force = tes_reserve_reals(backend, cvs->at[k].force, reals);
        backend->ops->zero(backend, cvs->at[k].force, (size_t)reals * backend->real_bytes);
    }
    tes_pair_cvs_renew_constants(cvs, forces);
}

static bool ignores_box(const tes_model *model, int force)
{
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].settings.force == force) return tes_nb_set_ignores_box(model, k);
    return false;
}

void tes_queue_inner_pairs(tes_forces *forces, const tes_force_request *request)
{
    static const tes_force_stage STAGES[] = {TES_STAGE_LOCAL, TES_STAGE_WITH_GHOSTS,
                                             TES_STAGE_MULTIPASS, TES_STAGE_LONG_RANGE};
    const bool is_on_copy = ignores_box(forces->model, forces->inner_force);
    if (is_on_copy) tes_queue_nonperiodic_positions(forces, request->outputs);
    for (int s = 0; s < TES_COUNT_OF(STAGES); s++)
        for (int64_t k = 0; k < forces->active.count; k++) {
            const tes_active_module *active = &forces->active.at[k];
            if (active->module->serves_nb_sets)
                active->module->enqueue(forces, active->self, STAGES[s], request);
        }
    if (is_on_copy) tes_queue_nonperiodic_forces(forces);
}

void tes_queue_pair_cvs(const tes_pair_cvs *cvs, tes_forces *forces,
                        const tes_force_request *request, const tes_cv_tables *tables)
{
    tes_local *local = forces->local;
    const tes_model *model = forces->model;
    void *const force = local->view.force;
    double *const accumulator = local->view.accumulator;
    tes_force_request own = *request;
    own.outputs |= TES_ENERGIES;
    own.mesh_part = TES_MESH_FORCES;
    for (int k = 0; k < cvs->count; k++) {
        const tes_cv *cv = node_of(cvs, forces, k);
        local->view.force = cvs->at[k].force;
        local->view.accumulator = cvs->accumulator;
        forces->inner_force = cv->force;
        if (model->forces[cv->force].plugin)
            TES_PLUGIN_MODULE.enqueue(forces, tes_module_data(forces, &TES_PLUGIN_MODULE),
                                      TES_STAGE_AFTER_RETURN, &own);
        else
            tes_queue_inner_pairs(forces, &own);
        TES_EACH(local, fold_pair_cv, sums_of_a_cv(model) * TES_BINS, tables->shared, cv->first_sum,
                 tes_energy_index(cv->force, false), tes_first_derivative_index(model),
                 local->domain.rank == 0 ? cvs->at[k].constant : NULL);
    }
    forces->inner_force = 0;
    local->view.force = force;
    local->view.accumulator = accumulator;
}

/* A CV's own forces must stay within the range of exact sums too. */
void tes_push_pair_cvs(const tes_pair_cvs *cvs, tes_forces *forces, const tes_cv_tables *tables)
{
    tes_local *local = forces->local;
    for (int k = 0; k < cvs->count; k++)
        forces->backend->ops->each(
            forces->backend, TES_PASS_push_pair_cv, &local->view,
            &(tes_push_pair_cv_args){cvs->at[k].force, tables->result + cvs->at[k].node},
            (int)tes_slot_count(local), &local->view.step_state->abs_sum);
}
