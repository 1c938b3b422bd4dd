/* Rank 0's boxes and odds hold, because hosts of different kinds may round differently. */
#include "integrate/barostat_step.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"
#include "decomp/scaling_groups.h"
#include "forces/evaluate.h"
#include "forces/forces.h"
#include "forces/sites.h"
#include "forces/sums.h"
#include "integrate/pressure.h"
#include "integrate/work.h"
#include "model/schedules.h"

/* A move that takes no more than this fraction of the inner buffer does not age its list. */
static const double NEGLIGIBLE_FRACTION = 0.1;

/* The momentum's communicator has one channel, which sums so many centres within a step. */
enum { MOST_CENTRES_ASIDE = (1 << 20) / sizeof(tes_centre) };

static const tes_held_rows *held_centres(const tes_stepper *stepper)
{
    return &stepper->partition->shared_centres[stepper->barostat.scaling_unit].table.held;
}

bool tes_moves_can_be_recorded(const tes_stepper *stepper)
{
    return !held_centres(stepper)->key;
}

void tes_prepare_moves(tes_stepper *stepper)
{
    if (!stepper->barostat.every) return;
    tes_move_state *move = &stepper->move;
    TES_RESERVE(stepper->backend, move->stored, 1);
    if (stepper->model->controls.barostat.rescales) return;
    const int64_t owned = stepper->local->owned;
    TES_RESERVE(stepper->backend, move->kept.position, owned);
    move->kept.force =
        tes_reserve_reals(stepper->backend, move->kept.force, owned * TES_FORCE_REALS);

    const bool could_be_recorded = tes_moves_can_be_recorded(stepper);
    tes_plan_centres(stepper->partition, stepper->barostat.scaling_unit);
    if (tes_moves_can_be_recorded(stepper) != could_be_recorded)
        tes_invalidate_graphs(stepper->backend);
}

static void note_strain(tes_stepper *stepper, const tes_box *box)
{
    stepper->interval_strain =
        fmax(stepper->interval_strain, tes_strain_between(&stepper->partition->start_box, box));
}

static bool ages_list(const tes_stepper *stepper, const tes_box *from, const tes_box *to)
{
    const double squeeze = tes_strain_between(from, to) * stepper->barostat.reach;
    return squeeze > (stepper->plan->list_tuning.strict
                          ? 1e-9
                          : NEGLIGIBLE_FRACTION * stepper->plan->list_tuning.inner.width);
}

static void set_host_box(tes_stepper *stepper, const tes_box *box)
{
    stepper->model->box = stepper->local->domain.box = *box;
}

static double *zeroed_sums(const tes_stepper *stepper)
{
    return tes_allocate((size_t)tes_sum_count(stepper->model), sizeof(double));
}

static double constant_energy(tes_stepper *stepper)
{
    double *sums = zeroed_sums(stepper);
    tes_add_constant_terms(stepper->forces, sums);
    const double energy = tes_total_energy(stepper->model, sums);
    free(sums);
    return energy;
}

/* The work so far is summed first, since part of it depends on the box that is about to change. */
static void follow_schedules(tes_stepper *stepper, int64_t step)
{
    tes_model *model = stepper->model;
    const tes_integrator *integrator = stepper->integrator;
    tes_sum_host_work(stepper, step - model->step);
    tes_follow_schedules(model, step - model->step);
    if (model->live_parameters.schedules.count > 0)
        tes_barostat_follow_settings(&stepper->barostat, &model->controls.barostat);
    const double time = model->time + (double)(step - model->step) * integrator->dt;
    if (integrator->annealing.points)
        stepper->barostat.thermal_energy =
            TES_BOLTZMANN * tes_annealed_temperature(&integrator->annealing, time);
}

/* The host is mostly well ahead of the device here, so the broadcast costs no time. */
bool tes_propose_move(tes_stepper *stepper, int64_t step)
{
    tes_take_verdict(stepper);
    tes_model *model = stepper->model;
    tes_move *move = &stepper->move.proposed;
    follow_schedules(stepper, step);
    const int64_t draw = step + stepper->extra_updates;
    move->before = model->box;
    move->trial = tes_barostat_propose(&stepper->barostat, model, draw, &stepper->move.mode);
    tes_broadcast(stepper->local->comm, &move->trial, sizeof move->trial);

    double excess =
        -constant_energy(stepper) -
        tes_barostat_allowance(&stepper->barostat, model, draw, stepper->move.mode, &move->trial);
    set_host_box(stepper, &move->trial);
    excess += constant_energy(stepper);
    set_host_box(stepper, &move->before);
    move->excess = stepper->local->domain.rank == 0 ? tes_root_weight(stepper->local) * excess : 0;
    tes_store(stepper->local, stepper->move.stored, move, sizeof *move);
    note_strain(stepper, &move->trial);
    return ages_list(stepper, &move->before, &move->trial);
}

/* Has the mesh's stream suit all that depends on the box to one, beside what is queued next. */
static void follow_box_aside(tes_stepper *stepper, tes_box *box)
{
    tes_backend *backend = stepper->backend;
    tes_box *const own = stepper->local->view.box;
    if (stepper->plan->overlaps) {
        backend->ops->order(backend, TES_STREAM_MESH, TES_STREAM_MAIN);
        backend->stream_id = TES_STREAM_MESH;
    }
    stepper->local->view.box = box;
    tes_follow_box(stepper->forces);
    stepper->local->view.box = own;
    backend->stream_id = TES_STREAM_MAIN;
}

static void await_box(tes_stepper *stepper)
{
    if (stepper->plan->overlaps)
        stepper->backend->ops->order(stepper->backend, TES_STREAM_MAIN, TES_STREAM_MESH);
}

typedef struct {
    tes_stepper *stepper;
    tes_force_request plain;
    tes_scaling_table centres;
} move_start;

static void find_centres(move_start *start)
{
    start->centres =
        tes_find_centres(start->stepper->partition, start->stepper->barostat.scaling_unit, 0);
}

static void begin_step_and_find_centres(void *context)
{
    move_start *start = context;
    start->plain.begin_step(start->plain.context);
    find_centres(start);
}

/* The centres' sum over the ranks runs beside the forces, if it can. */
static void queue_forces_and_centres(move_start *start)
{
    const tes_held_rows *held = held_centres(start->stepper);
    const bool is_aside =
        start->plain.begin_step && !held->key && held->count <= MOST_CENTRES_ASIDE;
    tes_force_request request = start->plain;
    if (is_aside) {
        request.begin_step = begin_step_and_find_centres;
        request.context = start;
    }
    tes_queue_forces(start->stepper->forces, request);
    if (!is_aside) find_centres(start);
}

/* Plug-ins that are called at each step take the box from the host. */
static void queue_trial(tes_stepper *stepper, const move_start *start)
{
    tes_local *local = stepper->local;
    const tes_move_state *move = &stepper->move;
    const int bins = tes_sum_count(stepper->model) * TES_BINS;
    follow_box_aside(stepper, &move->stored->trial);
    TES_EACH_COUNTED(local, strain, tes_group_count(local), start->centres, &move->stored->trial,
                     move->kept);
    TES_EACH(local, choose_box, 1, move->stored, false);
    tes_place_all_sites(stepper->partition);
    await_box(stepper);

    set_host_box(stepper, &move->proposed.trial);
    local->view.accumulator += bins;
    tes_queue_forces(stepper->forces, (tes_force_request){.step_has_begun = true,
                                                          .outputs = TES_ENERGIES,
                                                          .mesh_part = start->plain.mesh_part});
    local->view.accumulator -= bins;
    set_host_box(stepper, &move->proposed.before);
}

/* The step takes the forces of whichever box stays, so a move costs one more evaluation. Both use
 * one pair list, and nothing migrates between them. */
void tes_queue_move(tes_stepper *stepper, int64_t step, bool prune, void *known_force)
{
    tes_local *local = stepper->local;
    const tes_move_state *move = &stepper->move;
    move_start start = {.stepper = stepper,
                        .plain = tes_step_request(stepper, step, prune, TES_ENERGIES)};
    tes_clear_sums(stepper->forces);
    queue_forces_and_centres(&start);
    queue_trial(stepper, &start);

    const int energies = tes_first_derivative_index(stepper->model) - TES_FIRST_ENERGY;
    stepper->backend->ops->each(stepper->backend, TES_PASS_energy_change, &local->view,
                                &(tes_energy_change_args){tes_sum_count(stepper->model)},
                                energies * TES_LIMBS, &move->stored->excess);
    tes_local_sum(local, &move->stored->excess, 1);
    TES_EACH(local, choose_box, 1, move->stored, true);
    follow_box_aside(stepper, local->view.box);
    TES_EACH_COUNTED(local, undo_move, tes_owned_count(local), move->stored,
                     {move->kept.position, known_force ? known_force : move->kept.force});
    tes_queue_update(stepper);
    await_box(stepper);
}

/* On another stream, the copy does not hold up the next step. */
void tes_request_verdict(tes_stepper *stepper)
{
    tes_backend *backend = stepper->backend;
    backend->ops->order(backend, TES_STREAM_BOUNDARY, TES_STREAM_MAIN);
    backend->stream_id = TES_STREAM_BOUNDARY;
    TES_START_DOWNLOAD(backend, stepper->move.verdict, &stepper->move.stored->excess, 1);
    backend->stream_id = TES_STREAM_MAIN;
    stepper->move.awaits_verdict = true;
}

void tes_take_verdict(tes_stepper *stepper)
{
    tes_move_state *move = &stepper->move;
    if (!move->awaits_verdict) return;
    move->awaits_verdict = false;
    const bool is_accepted =
        tes_move_is_accepted(*TES_FINISH_DOWNLOAD(stepper->backend, move->verdict, double));
    tes_barostat_count(&stepper->barostat, move->mode, is_accepted);
    if (is_accepted) set_host_box(stepper, &move->proposed.trial);
}

bool tes_take_rescaling_step(tes_stepper *stepper, int64_t step, bool prune)
{
    tes_local *local = stepper->local;
    double *sums = zeroed_sums(stepper);
    tes_clear_sums(stepper->forces);
    follow_schedules(stepper, step);
    tes_queue_forces(stepper->forces, tes_step_request(stepper, step, prune, TES_VIRIALS));
    tes_add_constant_terms(stepper->forces, sums);
    tes_read_sums(stepper->forces, sums);
    tes_pressure pressure = tes_pressure_of(stepper, step, sums);
    free(sums);
    for (int k = 0; k < TES_TENSOR; k++) pressure.virial[k] += pressure.impulse[k];
    tes_queue_update(stepper);
    const tes_scaling_table centres =
        tes_find_centres(stepper->partition, stepper->barostat.scaling_unit, 0);

    const tes_box before = stepper->model->box;
    tes_box box =
        tes_barostat_rescale(&stepper->barostat, stepper->model, step + stepper->extra_updates,
                             stepper->integrator->dt, pressure.virial);
    tes_broadcast(local->comm, &box, sizeof box);
    tes_store(local, &stepper->move.stored->trial, &box, sizeof box);
    TES_EACH(local, strain, local->groups, centres, &stepper->move.stored->trial, {0});
    tes_set_box(stepper->forces, &box);
    tes_place_all_sites(stepper->partition);
    note_strain(stepper, &box);
    return ages_list(stepper, &before, &box);
}
