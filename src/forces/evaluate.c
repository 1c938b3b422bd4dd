#include "forces/evaluate.h"

#include "decomp/scaling_groups.h"
#include "forces/exact_sums.h"
#include "forces/modules/bonded.h"
#include "forces/nonperiodic.h"
#include "forces/sites.h"
#include "forces/sums.h"
#include "forces/switching.h"

/* The modules that serve nonbonded sets leave out those sets' parts themselves. */
static bool is_left_out(const tes_force_module *module, const tes_force_request *request)
{
    if (module->serves_nb_sets) return request->only_custom_terms;
    if (module != &TES_BONDED_MODULE) return request->skipped_parts & TES_OTHER_PARTS;
    return request->only_custom_terms || request->skipped_parts & TES_BONDED_PART;
}

static void queue_stage(tes_forces *forces, tes_force_stage stage, const tes_force_request *request)
{
    for (int64_t k = 0; k < forces->active.count; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (is_left_out(active->module, request)) continue;
        if (active->module->enqueue) active->module->enqueue(forces, active->self, stage, request);
    }
}

static void begin_step(const tes_force_request *request)
{
    if (request->begin_step) request->begin_step(request->context);
}

static bool reads_step_state(const tes_forces *forces)
{
    for (int64_t k = 0; k < forces->active.count; k++)
        if (forces->active.at[k].module->reads_step_state) return true;
    return false;
}

/* A mesh that leads starts late if the pairs fill the GPU first. On a lone rank, the beginning of
 * the step ahead of the pairs holds them back just long enough. A module that reads the step state
 * needs it written on its own stream instead. */
static bool begins_step_first(const tes_forces *forces)
{
    return forces->plan->mesh_leads && !forces->plan->exchanges && !reads_step_state(forces);
}

static bool overlaps(const tes_forces *forces)
{
    return forces->plan->overlaps && !forces->profile->isolates;
}

static void use_stream(tes_forces *forces, tes_stream_id stream_id)
{
    forces->backend->stream_id = overlaps(forces) ? stream_id : TES_STREAM_MAIN;
}

/* A multilevel mesh forks and joins the top grid's stream itself. */
static int last_stream(const tes_forces *forces)
{
    return forces->plan->exchanges ? TES_STREAM_MOMENTUM : TES_STREAM_MESH;
}

static void fork_stream(tes_forces *forces, tes_stream_id stream_id)
{
    use_stream(forces, stream_id);
    forces->backend->ops->order(forces->backend, stream_id, TES_STREAM_MAIN);
    tes_profile_mark(forces->profile, TES_NO_PHASE);
}

static void fork_streams(tes_forces *forces)
{
    if (!overlaps(forces)) return;
    if (forces->plan->cvs_run_aside) fork_stream(forces, TES_STREAM_CVS);
    for (int stream_id = last_stream(forces); stream_id > TES_STREAM_MAIN; stream_id--)
        fork_stream(forces, (tes_stream_id)stream_id);
}

static void join_streams(tes_forces *forces)
{
    if (!overlaps(forces)) return;
    use_stream(forces, TES_STREAM_MAIN);
    for (int stream_id = last_stream(forces); stream_id > TES_STREAM_MAIN; stream_id--)
        forces->backend->ops->order(forces->backend, TES_STREAM_MAIN, (tes_stream_id)stream_id);
    if (forces->plan->cvs_run_aside)
        forces->backend->ops->order(forces->backend, TES_STREAM_MAIN, TES_STREAM_CVS);
    tes_profile_mark(forces->profile, TES_NO_PHASE);
}

/* Cell rescaling strains molecules, but takes the Monte Carlo barostat's impulse, so that both hold
 * one pressure. */
static void queue_lever_arms(tes_forces *forces)
{
    if (tes_model_cutoff(forces->model) == 0) return;
    tes_local *local = forces->local;
    tes_halo *halo = &forces->partition->halo;
    const tes_scaling_unit unit =
        forces->model->controls.barostat.by_atom ? TES_CONSTRAINED_GROUPS : TES_MOLECULES;
    const int64_t slots = tes_slot_count(local);
    forces->lever_arm =
        tes_reserve_reals(forces->backend, forces->lever_arm, slots * TES_LEVER_ARM_REALS);
    TES_EACH(local, lever_arm, local->owned, tes_find_centres(forces->partition, unit, 0), unit,
             forces->lever_arm);
    tes_halo_reserve_fields(halo, local, 3);
    tes_halo_send_field(
        halo, local,
        (tes_halo_field){.at = forces->lever_arm, .width = TES_LEVER_ARM_REALS, .count = 3});
}

static void queue_local(tes_forces *forces, const tes_force_request *request)
{
    use_stream(forces, TES_STREAM_MAIN);
    if (begins_step_first(forces)) begin_step(request);
    queue_stage(forces, TES_STAGE_LOCAL, request);
}

/* Only the update needs the momentum's sum, which in a large job takes most of a step. */
static void queue_momentum(tes_forces *forces, const tes_force_request *request)
{
    if (!forces->plan->exchanges) return;
    use_stream(forces, TES_STREAM_MOMENTUM);
    begin_step(request);
    tes_profile_mark(forces->profile, TES_PHASE_HALO);
}

/* Between the halo's two messages, the terms run beside the ghosts' pairs and not ahead of them. */
static bool terms_run_aside(const tes_forces *forces)
{
    return overlaps(forces) && forces->plan->exchanges;
}

static void queue_terms(tes_forces *forces, const tes_force_request *request)
{
    if (terms_run_aside(forces)) {
        forces->backend->ops->order(forces->backend, TES_STREAM_TERMS, TES_STREAM_BOUNDARY);
        use_stream(forces, TES_STREAM_TERMS);
        tes_profile_mark(forces->profile, TES_NO_PHASE);
    }
    queue_stage(forces, TES_STAGE_TERMS, request);
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
    use_stream(forces, TES_STREAM_BOUNDARY);
}

/* Fetches other ranks' positions, and queues the work that needs them. */
static void queue_boundary(tes_forces *forces, const tes_force_request *request)
{
    use_stream(forces, TES_STREAM_BOUNDARY);
    queue_stage(forces, TES_STAGE_BEFORE_HALO, request);
    tes_halo_send_points(&forces->partition->halo, forces->local);
    tes_sum_global_positions(forces->partition);
    if (forces->plan->exchanges)
        tes_profile_mark(forces->profile, TES_PHASE_HALO);
    else if (!begins_step_first(forces))
        begin_step(request);
    queue_terms(forces, request);
    tes_queue_nonperiodic_positions(forces, request->outputs);
    queue_stage(forces, TES_STAGE_WITH_GHOSTS, request);
    tes_queue_nonperiodic_forces(forces);
}

/* No message starts before those queued ahead of it, on any stream. So the ghosts' forces are
 * queued late, where they cannot hold up the meshes, the longest chain. */
static void queue_return(tes_forces *forces, const tes_force_request *request)
{
    use_stream(forces, TES_STREAM_BOUNDARY);
    if (terms_run_aside(forces))
        forces->backend->ops->order(forces->backend, TES_STREAM_BOUNDARY, TES_STREAM_TERMS);
    tes_halo_return_forces(&forces->partition->halo, forces->local);
    if (forces->plan->exchanges) {
        if (overlaps(forces) && reads_step_state(forces))
            forces->backend->ops->order(forces->backend, TES_STREAM_BOUNDARY, TES_STREAM_MOMENTUM);
        tes_profile_mark(forces->profile, TES_PHASE_HALO);
    }
    queue_stage(forces, TES_STAGE_AFTER_RETURN, request);
}

static void queue_evaluation(tes_forces *forces, tes_force_request request)
{
    const bool local_follows_mesh = forces->plan->mesh_leads && !begins_step_first(forces);
    if (!request.step_has_begun) tes_queue_schedules(forces, &request);
    if (request.outputs & TES_VIRIALS) queue_lever_arms(forces);
    tes_profile_mark(forces->profile, TES_NO_PHASE);
    queue_stage(forces, TES_STAGE_BEFORE_FORK, &request);

    fork_streams(forces);
    if (!local_follows_mesh) queue_local(forces, &request);
    queue_momentum(forces, &request);
    queue_boundary(forces, &request);
    use_stream(forces, forces->plan->cvs_run_aside ? TES_STREAM_CVS : TES_STREAM_BOUNDARY);
    queue_stage(forces, TES_STAGE_CVS, &request);
    use_stream(forces, forces->plan->exchanges ? TES_STREAM_BOUNDARY : TES_STREAM_MESH);
    queue_stage(forces, TES_STAGE_MULTIPASS, &request);
    use_stream(forces, TES_STREAM_MESH);
    queue_stage(forces, TES_STAGE_LONG_RANGE, &request);
    if (local_follows_mesh) queue_local(forces, &request);
    queue_return(forces, &request);
    join_streams(forces);

    if (request.is_for_energies) return;
    if (!(request.outputs & TES_POTENTIALS))
        tes_spread_all_sites(forces->partition, request.outputs);
    tes_queue_abs_sum(forces);
}

void tes_clear_forces(tes_forces *forces)
{
    if (!forces->are_in_place) return;
    tes_backend *backend = forces->backend;
    const size_t bytes = (size_t)forces->local->owned_slots * TES_FORCE_REALS * backend->real_bytes;
    backend->ops->zero(backend, forces->local->view.force, bytes);
    if (forces->torque) backend->ops->zero(backend, forces->torque, bytes);
    forces->are_in_place = false;
}

static void queue_energies(tes_forces *forces, tes_force_request request)
{
    queue_evaluation(forces, request);
    forces->are_in_place = true;
    tes_clear_forces(forces);
}

/* The work is the change in energy, at the step's positions and on one pair list. The step's own
 * evaluation gives the second energy, unless it has other outputs or far more forces. */
static void queue_with_work(tes_forces *forces, tes_force_request request)
{
    tes_view *view = &forces->local->view;
    double *const accumulator = view->accumulator;
    tes_force_request energies = {.outputs = TES_ENERGIES,
                                  .prune = request.prune,
                                  .mesh_part = TES_NO_MESH_FORCES,
                                  .applies_offsets = true,
                                  .is_before_switch = true,
                                  .only_custom_terms =
                                      forces->switching.reach == TES_REACHES_TERMS};
    const bool is_fused = !request.outputs && !energies.only_custom_terms;
    view->accumulator = tes_clear_switching_sums(forces);
    queue_energies(forces, energies);

    view->accumulator += tes_sum_count(forces->model) * TES_BINS;
    energies.prune = energies.is_before_switch = false;
    request.prune &= energies.only_custom_terms;
    request.applies_offsets = is_fused;
    request.outputs |= is_fused ? TES_ENERGIES : 0;
    if (is_fused)
        queue_evaluation(forces, request);
    else
        queue_energies(forces, energies);
    tes_queue_work(forces);
    view->accumulator = accumulator;
    if (!is_fused) queue_evaluation(forces, request);
}

void tes_queue_forces(tes_forces *forces, tes_force_request request)
{
    const bool switches = forces->switching.is_on && request.begin_step;
    request.applies_offsets |= switches;
    if (switches && forces->switching.sums_work)
        queue_with_work(forces, request);
    else
        queue_evaluation(forces, request);
}

void tes_claim_constrained_terms(tes_forces *forces)
{
    if (forces->model->set_size[TES_SET_CONSTRAINED] == 0 || forces->has_constrained_terms) return;
    forces->has_constrained_terms = true;
    tes_claim_terms(forces->partition->terms, forces->local, true);
    double claimed = tes_count_claimed_terms(forces->local);
    tes_host_sum(forces->local->comm, &claimed, 1);
    if (tes_missing_terms(forces->model, true, claimed) != 0)
        tes_abort("bug: an update group lies on two ranks");
}

static void queue_afresh(tes_forces *forces, tes_force_request request)
{
    tes_claim_constrained_terms(forces);
    request.prune = request.constrained_terms = request.applies_offsets = true;
    const int range_of_steps = forces->force_range;
    do {
        tes_clear_forces(forces);
        tes_clear_sums(forces);
        tes_queue_forces(forces, request);
        forces->are_in_place = true;
    } while (!tes_review_force_range(forces, tes_take_exactness(forces).abs_sum));
    /* The steps must not depend on when they are looked at. */
    if (forces->plan->list_tuning.dt > 0) tes_set_force_range(forces, range_of_steps);
}

void tes_queue_forces_afresh(tes_forces *forces, unsigned outputs, int nb_set)
{
    queue_afresh(forces, (tes_force_request){.outputs = outputs, .nb_set = nb_set});
}

static double *evaluate(tes_forces *forces, tes_force_request request)
{
    double *sums = tes_allocate((size_t)tes_sum_count(forces->model), sizeof *sums);
    queue_afresh(forces, request);
    tes_add_constant_terms(forces, sums);
    tes_read_sums(forces, sums);
    return sums;
}

double *tes_evaluate(tes_forces *forces, unsigned outputs)
{
    return evaluate(forces, (tes_force_request){.outputs = outputs});
}

double *tes_evaluate_before_switch(tes_forces *forces, unsigned outputs)
{
    return evaluate(forces, (tes_force_request){.outputs = outputs, .is_before_switch = true});
}
