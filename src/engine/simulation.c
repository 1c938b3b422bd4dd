/* Making and unmaking a simulation. */
#include <stdlib.h>

#include "engine/device.h"
#include "engine/reading.h"
#include "engine/settings.h"
#include "engine/state.h"

/* Rank 0 decides, because hosts of different kinds may round differently. */
static tes_status lay_out(tes_simulation *sim, MPI_Comm comm, const tes_options *options,
                          tes_error *err)
{
    tes_machine machine;
    MPI_Comm by_node;
    TES_TRY(tes_find_machine(comm, options, &machine, &by_node, err));
    const double dt = options->dynamics ? sim->integrator.dt : 0;
    const tes_status status = TES_ON_ROOT(
        comm, tes_choose_layout(&sim->model, options, &machine, dt, &sim->layout, err), err);
    if (status == TES_OK) {
        tes_broadcast(comm, &sim->layout, sizeof sim->layout);
        sim->comm = tes_order_by_brick(by_node, &sim->layout.grid);
    }
    MPI_Comm_free(&by_node);
    return status;
}

static void equip(tes_simulation *sim, const tes_options *options)
{
    const tes_model *model = &sim->model;
    const tes_layout *layout = &sim->layout;
    sim->backend = tes_open_backend(sim->comm, options, layout);
    sim->watchdog = layout->machine.is_gpu ? options->watchdog : NULL;
    sim->profile.backend = sim->backend;
    sim->pace = layout->pace;
    sim->network = tes_network_make(model, sim->integrator.tolerance, layout->deterministic);
    if (options->dynamics) sim->piston = tes_piston_make(model, sim->pace.inner.width);
    sim->planned_box = sim->start.box = model->box;
    sim->by_force = tes_allocate((size_t)model->force_count, sizeof *sim->by_force);
    sim->by_state = tes_allocate((size_t)model->variation.states, sizeof *sim->by_state);

    tes_domain domain = tes_domain_make(&model->box, layout->grid.bricks, layout->loopback);
    domain = tes_domain_of(&domain, tes_rank(sim->comm));
    sim->local = tes_local_make(sim->comm, sim->backend, model, &domain);
    tes_clear_ledger(sim);
    tes_prepare_customs(sim);
    if (layout->deterministic) tes_start_grain(sim);
}

static tes_status deal_out(tes_simulation *sim, const tes_options *options,
                           const tes_checkpoint_reader *saved, tes_parcel *parcels, tes_error *err)
{
    const tes_model *model = &sim->model;
    equip(sim, options);
    if (saved) {
        tes_restore(sim, saved, parcels);
    } else {
        tes_plan_space(sim);
        tes_scatter(&sim->local, parcels, NULL, NULL);
    }

    tes_watchdog_expect(sim->watchdog, true);
    tes_status status = tes_start_lending(sim, options->plugins, err);
    if (status == TES_OK && !saved && (options->dynamics || options->minimizes))
        status = tes_launch(sim, options->dynamics && !model->has_velocities, err);
    if (status == TES_OK) status = tes_repartition(sim, err);
    if (status == TES_OK) status = tes_balance(sim, err);
    if (status == TES_OK && !saved && options->dynamics && model->ellipsoids.is_rigid)
        status = tes_stagger(sim, err);
    tes_watchdog_expect(sim->watchdog, false);
    tes_profile_restart(&sim->profile, false);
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
    tes_parcel *parcels = NULL;
    const uint64_t seed = saved ? saved->head.seed : 0;
    tes_status status = TES_ON_ROOT(
        comm, tes_take_input(input, options, seed, &sim->model, &sim->integrator, &parcels, err),
        err);
    if (status == TES_OK) {
        tes_share_model(comm, &sim->model);
        tes_broadcast(comm, &sim->integrator, sizeof sim->integrator);
        status = lay_out(sim, comm, options, err);
    }
    if (status == TES_OK) status = deal_out(sim, options, saved, parcels, err);
    free(parcels);
    if (status != TES_OK) tes_simulation_destroy(sim);
    *out = status == TES_OK ? sim : NULL;
    return status;
}

tes_status tes_simulation_load(MPI_Comm comm, const tes_file *files, int file_count,
                               const tes_options *options, tes_simulation **out, tes_error *err)
{
    *out = NULL;
    tes_input input = tes_input_empty();
    tes_status status =
        TES_ON_ROOT(comm, tes_read_input(files, file_count, options, &input, err), err);
    if (status == TES_OK) status = tes_simulation_create(comm, &input, options, out, err);
    tes_input_free(&input);
    return status;
}

void tes_simulation_destroy(tes_simulation *sim)
{
    if (!sim) return;
    for (int k = 0; k < TES_MESHES; k++) tes_mesh_free(&sim->mesh[k], sim->backend);
    tes_halo_free(&sim->network.halo);
    tes_halo_free(&sim->halo);
    tes_backend_destroy(sim->backend);
    tes_model_free(&sim->model);
    tes_local_free(&sim->local);
    tes_profile_free(&sim->profile);
    if (sim->comm != MPI_COMM_NULL) MPI_Comm_free(&sim->comm);
    tes_forget_tails(&sim->tails);
    free(sim->by_force);
    free(sim->by_state);
    free(sim);
}

void tes_simulation_attach(tes_simulation *sim)
{
    sim->backend->ops->attach(sim->backend);
}

void tes_simulation_finish(tes_simulation *sim)
{
    sim->backend->ops->finish(sim->backend);
    MPI_Barrier(sim->comm);
}

const tes_model *tes_simulation_model(const tes_simulation *sim)
{
    return &sim->model;
}

const tes_integrator *tes_simulation_integrator(const tes_simulation *sim)
{
    return &sim->integrator;
}

const tes_backend *tes_simulation_backend(const tes_simulation *sim)
{
    return sim->backend;
}

const tes_layout *tes_simulation_layout(const tes_simulation *sim)
{
    return &sim->layout;
}

tes_profile *tes_simulation_profile(tes_simulation *sim)
{
    return &sim->profile;
}

MPI_Comm tes_simulation_comm(const tes_simulation *sim)
{
    return sim->comm;
}

int64_t tes_simulation_steps(const tes_simulation *sim)
{
    return sim->steps;
}

int64_t tes_simulation_step(const tes_simulation *sim)
{
    return sim->model.step + sim->steps;
}

double tes_simulation_time(const tes_simulation *sim)
{
    return sim->model.time + (double)sim->steps * sim->integrator.dt;
}

int tes_simulation_span(const tes_simulation *sim)
{
    return sim->pace.span;
}
