/* What the layers above the engine may know of a simulation. */
#include "decomp/rehearsal/job.h"
#include "engine/parts.h"
#include "forces/modules/plugins.h"

void tes_simulation_attach(tes_simulation *sim)
{
    sim->backend->ops->attach(sim->backend);
}

void tes_simulation_finish(tes_simulation *sim)
{
    sim->backend->ops->finish(sim->backend);
    MPI_Barrier(sim->comm);
}

void tes_simulation_set_links(tes_simulation *sim, const tes_link link[TES_LINK_KINDS])
{
    for (int kind = 0; kind < TES_LINK_KINDS; kind++)
        sim->backend->rehearsal->link[kind] = link[kind];
    tes_invalidate_graphs(sim->backend);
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

const tes_run_plan *tes_simulation_plan(const tes_simulation *sim)
{
    return &sim->plan;
}

tes_profile *tes_simulation_profile(tes_simulation *sim)
{
    return &sim->partition.profile;
}

MPI_Comm tes_simulation_comm(const tes_simulation *sim)
{
    return sim->comm;
}

int64_t tes_simulation_steps(const tes_simulation *sim)
{
    return sim->partition.steps + sim->queued_steps;
}

bool tes_simulation_has_queued_steps(const tes_simulation *sim)
{
    return sim->queued_steps > 0;
}

int64_t tes_simulation_step(const tes_simulation *sim)
{
    return sim->model.step + tes_simulation_steps(sim);
}

bool tes_simulation_was_interrupted(const tes_simulation *sim)
{
    return sim->scheme.was_interrupted;
}

double tes_simulation_time(const tes_simulation *sim)
{
    return sim->model.time + (double)tes_simulation_steps(sim) * sim->integrator.dt;
}

bool tes_simulation_needs_double(const tes_simulation *sim)
{
    return sim->needs_double;
}

int tes_simulation_list_interval(const tes_simulation *sim)
{
    return sim->list_tuning.list_interval;
}

tes_instant tes_simulation_instant(const tes_simulation *sim)
{
    const tes_time_origin origin = tes_time_origin_of(&sim->model, sim->integrator.dt);
    const tes_box reduced = tes_box_reduced(sim->model.box);
    return tes_instant_of(&origin, tes_simulation_step(sim), &reduced);
}

tes_activity *tes_simulation_activity(const tes_simulation *sim)
{
    return sim->activity;
}

bool tes_simulation_sums_work(const tes_simulation *sim)
{
    return sim->forces.switching.sums_work;
}

double tes_simulation_held_temperature(const tes_simulation *sim)
{
    const tes_integrator *integrator = &sim->integrator;
    const tes_collisions *collisions = &sim->model.controls.collisions;
    if (integrator->annealing.points)
        return tes_annealed_temperature(&integrator->annealing, tes_simulation_time(sim));
    if (tes_integrator_has(integrator->kind, TES_HAS_THERMOSTAT)) return integrator->temperature;
    return collisions->exists ? collisions->temperature.value : 0;
}
