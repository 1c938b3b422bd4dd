/* Creating and destroying a simulation. */
#include <stdlib.h>

#include "decomp/rehearsal/job.h"
#include "engine/balance.h"
#include "engine/checkpoint.h"
#include "engine/minimize.h"
#include "engine/parameters.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "engine/scheme/variables.h"
#include "engine/space.h"
#include "engine/start/constraints.h"
#include "engine/transport.h"
#include "forces/forces.h"
#include "plan/device.h"
#include "plan/rehearsal.h"
#include "setup/notices.h"
#include "setup/plugins.h"
#include "setup/reading.h"
#include "setup/settings.h"

/* Rank 0 chooses the plan, because hosts of different kinds may round differently. */
static tes_status choose_plan(tes_simulation *sim, MPI_Comm comm, const tes_options *options,
                              const tes_checkpoint_reader *saved, tes_error *err)
{
    tes_machine machine;
    MPI_Comm by_node;
    TES_TRY(tes_find_machine(comm, options, &machine, &by_node, err));
    const size_t asked = machine.real_bytes;
    for (int k = 0; saved && k < sim->model.nb_sets; k++)
        if (saved->head.cutoff[k] > TES_LONGEST_MIXED_CUTOFF) machine.real_bytes = sizeof(double);
    const double dt = options->dynamics ? sim->integrator.dt : 0;
    tes_status status =
        options->rehearses ? tes_check_rehearsal(&sim->model, options, err) : TES_OK;
    if (status == TES_OK)
        status = TES_ON_ROOT(
            comm, tes_choose_run_plan(&sim->model, options, &machine, dt, &sim->plan, err), err);
    if (status == TES_OK) {
        tes_broadcast(comm, &sim->plan, sizeof sim->plan);
        sim->comm = tes_order_by_brick(by_node, &sim->plan.grid);
        if (options->rehearses) tes_start_rehearsal(sim->comm, &sim->plan.grid, machine.link);
        if (sim->plan.machine.real_bytes != asked && tes_rank(comm) == 0)
            tes_note(options->notices, "using double precision, since the pairs or the terms reach "
                                       "further than mixed precision can");
    }
    MPI_Comm_free(&by_node);
    return status;
}

/* Rigid ellipsoids come first among the per-atom extras, since the input gives their values. */
static void make_parts(tes_simulation *sim, const tes_options *options, bool resumes)
{
    const tes_model *model = &sim->model;
    const tes_run_plan *plan = &sim->plan;
    tes_registry *registry = &sim->registry;
    registry->backend = sim->backend;
    if (model->ellipsoids.is_rigid)
        tes_declare_per_atom(registry, TES_RIGID_KEY, TES_RIGID_COLUMNS, TES_SAVED);

    tes_domain domain = tes_domain_make(&model->box, plan->grid.bricks, plan->loopback);
    domain = tes_domain_of(&domain, tes_rank(sim->comm));
    domain.is_rehearsed = plan->machine.is_rehearsed;
    tes_partition_init(&sim->partition, sim->comm, model, &domain, registry);
    sim->partition.local.splits_small_tables = options->splits_small_tables;
    sim->partition.neighbours.layout = plan->list_layout;
    for (int k = 0; k < model->nb_sets; k++)
        sim->partition.neighbours.coulomb_gap[k] =
            sqrt(plan->rule[k].cutoff_squared.wide) - sqrt(plan->rule[k].split.cutoff_squared.wide);
    const bool has_barostat = options->dynamics && model->controls.barostat.kind != TES_NO_BAROSTAT;
    const tes_force_setup setup = {options, sim->integrator.dt, has_barostat, resumes, registry};
    tes_forces_init(&sim->forces, &sim->model, &sim->plan, &sim->partition, &setup);
    tes_stepper_init(&sim->stepper, &sim->integrator, &sim->forces, has_barostat, registry);
    tes_schemes_init(sim);

    sim->list_tuning = plan->list_tuning;
    tes_weigh_custom_pairs(sim);
    tes_declare(registry, "span", TES_VALUE(sim->list_tuning.list_interval), TES_SAVED);
    tes_declare(registry, "prune_every", TES_VALUE(sim->list_tuning.prune_every), TES_SAVED);
    tes_declare(registry, "convoy_radius", TES_VALUE(sim->model.migration_radius), TES_SAVED);
    if (options->minimizes) sim->minimizer_column = tes_declare_minimizer(registry);
    sim->partition.local.extras.width = registry->columns;

    sim->by_force = tes_allocate((size_t)model->force_count, sizeof *sim->by_force);
    sim->by_cv = tes_allocate((size_t)model->inner_forces, sizeof *sim->by_cv);
    sim->by_state = tes_allocate((size_t)model->live_parameters.states, sizeof *sim->by_state);
}

static void open_backend(tes_simulation *sim, const tes_options *options)
{
    sim->watchdog = sim->plan.machine.is_gpu ? options->watchdog : NULL;
    tes_watchdog_expect(sim->watchdog, true); /* A firewall can stall NCCL's start. */
    sim->backend = tes_open_backend(sim->comm, options, &sim->plan);
    tes_watchdog_expect(sim->watchdog, false);
}

/* Brings the atoms that have been placed to where a step or a measurement can start. */
static tes_status prepare(tes_simulation *sim, const tes_options *options, bool is_new,
                          tes_error *err)
{
    const tes_model *model = &sim->model;
    if (tes_plugin_count(options->plugins) > 0) {
        sim->plugins = options->plugins;
        TES_TRY(
            tes_plugins_start(sim->plugins, model, &sim->integrator, sim->backend->device, err));
    }
    const bool moves = is_new && (options->dynamics || options->minimizes);
    sim->is_unconstrained = moves && options->takes_state_as_given;
    if (moves && !sim->is_unconstrained)
        TES_TRY(tes_start_dynamics(sim, options->dynamics && !model->has_velocities, err));
    TES_TRY(tes_repartition(sim, err));
    if (!is_new) TES_TRY(tes_resume_schemes(sim, err));
    if (is_new && options->takes_state_as_given) tes_follow_velocities(sim);
    TES_TRY(tes_balance(sim, err));
    TES_TRY(tes_choose_transport(sim, options, err));
    return is_new && options->dynamics && model->ellipsoids.is_rigid ? tes_start_rigid(sim, err)
                                                                     : TES_OK;
}

static tes_status build(tes_simulation *sim, const tes_options *options,
                        const tes_checkpoint_reader *saved, const tes_input_atoms *atoms,
                        tes_error *err)
{
    tes_activity_begin(sim->activity, "preparing the device and the forces");
    open_backend(sim, options);
    make_parts(sim, options, saved != NULL);
    TES_TRY(saved ? tes_restore(sim, saved, atoms, err) : tes_place_input_atoms(sim, atoms, err));
    if (!saved) tes_start_variables(sim);
    tes_activity_begin(sim->activity, "making the neighbour lists and balancing the ranks");
    tes_share_list_tuning(sim);
    /* Else the first count to rise on any rank would move an array, and cost all their graphs. */
    sim->backend->expects_growth = sim->plan.exchanges;
    tes_watchdog_expect(sim->watchdog, true);
    const tes_status status = prepare(sim, options, !saved, err);
    tes_watchdog_expect(sim->watchdog, false);
    tes_profile_restart(&sim->partition.profile, false);
    /* A sample would time the others' kernels too, and its plain launches would hold them up. */
    if (options->simulations_per_gpu > 1) sim->partition.profile.next_sample = INT64_MAX;
    return status;
}

tes_status tes_simulation_create(MPI_Comm comm, tes_input *input, const tes_options *options,
                                 tes_simulation **out, tes_error *err)
{
    return tes_simulation_resume(comm, input, options, NULL, out, err);
}

tes_status tes_simulation_resume(MPI_Comm comm, tes_input *input, const tes_options *options,
                                 const tes_checkpoint_reader *saved, tes_simulation **out,
                                 tes_error *err)
{
    tes_simulation *sim = tes_allocate(1, sizeof *sim);
    sim->comm = MPI_COMM_NULL;
    sim->activity = options->activity;
    sim->stop = options->stop;
    tes_input_atoms atoms;
    tes_keep_input_atoms(comm, input, &atoms);
    tes_activity_begin(sim->activity, "building the model");
    const uint64_t seed = saved ? saved->head.seed : 0;
    tes_status status = TES_ON_ROOT(
        comm,
        tes_take_input(input, options, seed, &sim->model, &sim->integrator, &atoms.records, err),
        err);
    if (status == TES_OK) {
        tes_broadcast_model(comm, &sim->model);
        tes_broadcast(comm, &sim->integrator, sizeof sim->integrator);
        tes_activity_begin(sim->activity, "planning the run");
        status = choose_plan(sim, comm, options, saved, err);
    }
    if (status == TES_OK) status = build(sim, options, saved, &atoms, err);
    tes_input_atoms_free(&atoms);
    tes_activity_end(sim->activity);
    if (status != TES_OK) tes_simulation_destroy(sim);
    *out = status == TES_OK ? sim : NULL;
    return status;
}

tes_status tes_simulation_load(MPI_Comm comm, const tes_file *files, int file_count,
                               const tes_options *options, tes_simulation **out, tes_error *err)
{
    *out = NULL;
    tes_input input = tes_input_empty();
    tes_status status = tes_load_input(comm, files, file_count, options, &input, err);
    if (status == TES_OK) status = tes_simulation_create(comm, &input, options, out, err);
    tes_input_free(&input);
    return status;
}

void tes_simulation_destroy(tes_simulation *sim)
{
    if (!sim) return;
    tes_schemes_free(sim);
    tes_stepper_free(&sim->stepper);
    tes_forces_free(&sim->forces);
    tes_watchdog_expect(sim->watchdog, true);
    tes_backend_destroy(sim->backend);
    tes_watchdog_expect(sim->watchdog, false);
    tes_partition_free(&sim->partition);
    tes_registry_free(&sim->registry);
    tes_model_free(&sim->model);
    if (sim->comm != MPI_COMM_NULL) MPI_Comm_free(&sim->comm);
    free(sim->queued.at);
    free(sim->by_force);
    free(sim->by_cv);
    free(sim->by_state);
    free(sim);
}
