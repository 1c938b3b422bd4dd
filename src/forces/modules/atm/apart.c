/* What the usual modules evaluate for an ATMForce into forces of its own, since it has to be
 * weighted: the common part of some expressions, and implicit solvents. */
#include "forces/modules/atm/parts.h"
#include "forces/modules/gb.h"
#include "forces/modules/pair_cvs.h"
#include "forces/nonperiodic.h"
#include "kernels/pass/atm/places.h"

void tes_reserve_apart(tes_forces *forces, tes_atm_data *data)
{
    tes_backend *backend = forces->backend;
    const bool has_solvent = forces->model->formulae.atm.has_solvent;
    const int64_t slots = tes_slot_count(forces->local);
    for (int row = has_solvent ? 0 : TES_ATM_COMMON; row < TES_ATM_ROWS; row++) {
        data->force[row] = tes_reserve_reals(backend, data->force[row], slots * TES_FORCE_REALS);
        backend->ops->zero(backend, data->force[row],
                           (size_t)slots * TES_FORCE_REALS * backend->real_bytes);
    }
    if (!has_solvent) return;
    data->point = tes_reserve_reals(backend, data->point, slots * TES_POINT_REALS);
    backend->ops->zero(backend, data->point, (size_t)slots * TES_POINT_REALS * backend->real_bytes);
    TES_RESERVE(backend, data->position, forces->local->owned);
}

void tes_renew_atm_constants(tes_forces *forces, const tes_atm_data *data)
{
    const tes_model *model = forces->model;
    if (!data->constant) return;
    tes_constant_term total = {0, 0};
    for (int k = 0; k < model->nb_sets; k++) {
        if (!tes_is_atm_set(model, k)) continue;
        tes_constant_term term[TES_CV_DERIVATIVES + TES_MOST_DERIVATIVES];
        tes_find_inner_constants(forces, model->nb_set[k].settings.force, term);
        total.constant += term[TES_CV_VALUE].constant;
        total.uniform += term[TES_CV_VALUE].uniform;
    }
    tes_store(forces->local, data->constant, &total, sizeof total);
}

void tes_queue_common_part(tes_forces *forces, const tes_atm_data *data,
                           const tes_force_request *request)
{
    const tes_model *model = forces->model;
    tes_view *view = &forces->local->view;
    const tes_view usual = *view;
    view->force = data->force[TES_ATM_COMMON];
    view->accumulator = tes_atm_accumulator(forces, data, TES_ATM_COMMON);
    for (int k = 0; k < model->nb_sets; k++) {
        if (!tes_is_atm_set(model, k) || model->nb_set[k].gb.exists) continue;
        forces->inner_force = model->nb_set[k].settings.force;
        tes_queue_inner_pairs(forces, request);
    }
    forces->inner_force = 0;
    *view = usual;
}

static void queue_solvent(tes_forces *forces, tes_force_stage stage,
                          const tes_force_request *request)
{
    TES_GB_MODULE.enqueue(forces, tes_module_data(forces, &TES_GB_MODULE), stage, request);
}

static void queue_solvent_in_open_system(tes_forces *forces, const tes_atm_data *data, int state,
                                         const tes_force_request *request)
{
    tes_local *local = forces->local;
    TES_EACH_COUNTED(local, displace_point, tes_held_count(local), data->tables, state,
                     tes_owned_count(local), data->point, data->position);
    local->view.point = data->point;
    local->view.position = data->position;
    queue_solvent(forces, TES_STAGE_MULTIPASS, request);
}

/* The copy of forces/nonperiodic.h is renewed for each use, so it can be displaced where it is. */
static void queue_solvent_on_copy(tes_forces *forces, const tes_atm_data *data, int state,
                                  const tes_force_request *request)
{
    tes_local *copy = &forces->nonperiodic.local;
    tes_queue_nonperiodic_positions(forces, request->outputs);
    TES_EACH(copy, displace_point, copy->owned, data->tables, state, {copy->owned, NULL},
             copy->view.point, copy->view.position);
    queue_solvent(forces, TES_STAGE_WITH_GHOSTS, request);
    tes_queue_nonperiodic_forces(forces);
}

void tes_queue_atm_solvents(tes_forces *forces, const tes_atm_data *data,
                            const tes_force_request *request)
{
    const tes_model *model = forces->model;
    tes_view *view = &forces->local->view;
    const tes_view usual = *view;
    for (int k = 0; k < model->nb_sets; k++) {
        if (!tes_is_atm_set(model, k) || !model->nb_set[k].gb.exists) continue;
        forces->inner_force = model->nb_set[k].settings.force;
        for (int state = 0; state < TES_ATM_STATES; state++) {
            view->force = data->force[state];
            view->accumulator = tes_atm_accumulator(forces, data, state);
            (model->is_open ? queue_solvent_in_open_system : queue_solvent_on_copy)(forces, data,
                                                                                    state, request);
            *view = usual;
        }
    }
    forces->inner_force = 0;
}

/* These forces must stay within the range of exact sums too. */
void tes_push_apart(tes_forces *forces, const tes_atm_data *data)
{
    tes_local *local = forces->local;
    const tes_weigh_atm_force_args args = {data->tables,
                                           {data->force[0], data->force[1], data->force[2]}};
    forces->backend->ops->each_counted(forces->backend, TES_PASS_weigh_atm_force, &local->view,
                                       &args, tes_held_count(local),
                                       &local->view.step_state->abs_sum);
}
