/* Making and unmaking a simulation. */
#include <stdlib.h>

#include "engine/device.h"
#include "engine/settings.h"
#include "engine/state.h"
#include "io/openmm.h"
#include "model/validate.h"

static tes_status build_model(tes_simulation *sim, tes_input *input, const tes_options *options,
                              tes_parcel **parcels, tes_error *err)
{
    int copies[3];
    for (int axis = 0; axis < 3; axis++) copies[axis] = tes_max(1, options->copies[axis]);
    TES_TRY(tes_model_build(input, copies, &sim->model, parcels, err));
    TES_TRY(tes_apply_options(options, input, err));
    sim->integrator = input->integrator;
    return options->dynamics ? tes_validate_dynamics(input, err) : TES_OK;
}

static tes_status choose_domain(const tes_simulation *sim, const tes_options *options,
                                tes_domain *domain, tes_error *err)
{
    const int ranks = tes_rank_count(sim->comm);
    int bricks[3] = {options->bricks[0], options->bricks[1], options->bricks[2]};
    if (bricks[0] == 0) tes_choose_bricks(&sim->model.box, ranks, sim->halo_distance, bricks);
    if ((double)bricks[0] * bricks[1] * bricks[2] != ranks)
        return TES_FAIL(err, TES_EINPUT,
                        "--rank-grid %dx%dx%d does not fit the %d ranks of this job", bricks[0],
                        bricks[1], bricks[2], ranks);
    if (sim->model.atoms / ranks > TES_MOST_ATOMS_PER_RANK)
        return TES_FAIL(err, TES_EINPUT, "a rank holds at most %d atoms; use more ranks",
                        TES_MOST_ATOMS_PER_RANK);
    *domain = tes_domain_make(&sim->model.box, bricks, tes_rank(sim->comm));
    return TES_OK;
}

/* Rank 0 decides, because hosts of different kinds may round differently. */
static tes_status choose_scheme(tes_simulation *sim, const tes_options *options, tes_error *err)
{
    const bool single = sim->backend->real_bytes == sizeof(float);
    tes_status status = TES_OK;
    sim->scheme = (tes_scheme){.size = {1, 1, 1}, .window.order = 1};
    if (sim->model.nonbonded.force >= 0 && tes_rank(sim->comm) == 0)
        status = tes_choose_scheme(&sim->model, options->mesh, single, &sim->scheme, err);
    tes_broadcast(sim->comm, &sim->scheme, sizeof sim->scheme);
    return tes_agree(sim->comm, status, err);
}

static tes_status set_up(tes_simulation *sim, const tes_options *options, const tes_parcel *parcels,
                         tes_error *err)
{
    const tes_model *model = &sim->model;
    TES_TRY(tes_open_backend(sim->comm, options, &sim->backend, err));
    TES_TRY(choose_scheme(sim, options, err));
    sim->pace = tes_pace_make(model, &sim->scheme.split, options->dynamics ? sim->integrator.dt : 0,
                              sim->backend->real_bytes == sizeof(double));
    sim->halo_distance = model->nonbonded.cutoff + sim->pace.outer.width;
    sim->force_energy = tes_allocate((size_t)model->force_count + 2, sizeof *sim->force_energy);

    tes_domain domain;
    TES_TRY(choose_domain(sim, options, &domain, err));

    TES_TRY(tes_mesh_check(&sim->scheme, &domain, err));

    sim->local = tes_local_make(sim->comm, sim->backend, model, &domain);
    sim->mesh = tes_mesh_make(&sim->local, &sim->scheme, tes_pace_travel(&sim->pace));
    tes_halo_plan(&sim->halo, &sim->local, sim->halo_distance);
    tes_scatter(&sim->local, parcels);
    if (options->dynamics) TES_TRY(tes_prepare_dynamics(sim, err));
    return tes_repartition(sim, err);
}

tes_status tes_simulation_create(MPI_Comm comm, tes_input *input, const tes_options *options,
                                 tes_simulation **out, tes_error *err)
{
    tes_simulation *sim = tes_allocate(1, sizeof *sim);
    MPI_Comm_dup(comm, &sim->comm);
    tes_parcel *parcels = NULL;
    tes_status status = TES_OK;
    if (tes_rank(comm) == 0) {
        status = build_model(sim, input, options, &parcels, err);
        tes_input_free(input);
    }
    status = tes_agree(comm, status, err);
    if (status == TES_OK) {
        tes_share_model(sim->comm, &sim->model);
        tes_broadcast(sim->comm, &sim->integrator, sizeof sim->integrator);
        status = set_up(sim, options, parcels, err);
    }
    free(parcels);
    if (status != TES_OK) tes_simulation_destroy(sim);
    *out = status == TES_OK ? sim : NULL;
    return status;
}

tes_status tes_simulation_load(MPI_Comm comm, char *const *paths, int path_count,
                               const tes_options *options, tes_simulation **out, tes_error *err)
{
    *out = NULL;
    tes_input input = tes_input_empty();
    tes_status status = TES_OK;
    for (int k = 0; k < path_count && status == TES_OK && tes_rank(comm) == 0; k++)
        status = tes_read_openmm(paths[k], &input, err);
    status = tes_agree(comm, status, err);
    if (status == TES_OK) status = tes_simulation_create(comm, &input, options, out, err);
    tes_input_free(&input);
    return status;
}

void tes_simulation_destroy(tes_simulation *sim)
{
    if (!sim) return;
    tes_mesh_free(&sim->mesh, sim->backend);
    tes_halo_free(&sim->halo);
    tes_backend_destroy(sim->backend);
    tes_model_free(&sim->model);
    MPI_Comm_free(&sim->comm);
    free(sim->force_energy);
    free(sim);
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

MPI_Comm tes_simulation_comm(const tes_simulation *sim)
{
    return sim->comm;
}

int64_t tes_simulation_steps(const tes_simulation *sim)
{
    return sim->steps;
}
