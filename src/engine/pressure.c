/* The pressure, as a move of the box would feel it that kept every constraint. */
#include "engine/state.h"

tes_body_table tes_bodies_of(const tes_simulation *sim, tes_division division)
{
    const tes_bodies *bodies = &sim->model.bodies[division];
    const tes_topology *topology = &sim->local.view.topology;
    return (tes_body_table){.run_start = topology->run_start + bodies->first_run,
                            .run_body = topology->run_body + bodies->first_run,
                            .runs = bodies->runs,
                            .numbered = bodies->numbered,
                            .atoms_per_copy = tes_model_atoms_per_copy(&sim->model)};
}

tes_body_table tes_find_centres(tes_simulation *sim, tes_division division, double lag)
{
    tes_body_table table = tes_bodies_of(sim, division);
    table.lag = lag;
    if (table.numbered == 0) return table;
    const int count = table.numbered * (int)tes_model_copy_count(&sim->model);
    table.centre = TES_RESERVE(sim->backend, sim->centre, count);
    TES_ZERO(sim->backend, table.centre, count);
    tes_each(&sim->local, TES_PASS_centre, &table, sim->local.groups);
    tes_local_sum(&sim->local, (double *)table.centre,
                  count * (int)(sizeof(tes_centre) / sizeof(double)));
    return table;
}

double tes_velocity_lag(const tes_simulation *sim)
{
    if (sim->model.ellipsoids.is_rigid) return sim->pace.dt / 2;
    return sim->integrator.kind == TES_VERLET ? sim->integrator.dt / 2 : 0;
}

tes_pressure tes_pressure_of(tes_simulation *sim, const double *sums)
{
    const tes_model *model = &sim->model;
    const tes_body_table clusters = tes_find_centres(sim, TES_CLUSTERS, tes_velocity_lag(sim));
    double tally[TES_TALLIES];
    tes_tally_all(&sim->local, TES_PASS_stress, &clusters, sim->local.groups, tally);

    const double volume = tes_box_volume(&model->box);
    const double moving =
        (double)(model->bodies[TES_CLUSTERS].count - tes_model_frozen_atoms(model));
    /* A CMMotionRemover takes away one body's share, which a barostat does feel. */
    const double whole = model->controls.recentre_every && moving > 1 ? moving / (moving - 1) : 1;
    tes_pressure pressure;
    for (int k = 0; k < TES_TENSOR; k++) {
        pressure.virial[k] = (sums[TES_VIRIAL + k] + tally[k]) / volume;
        pressure.impulse[k] = sums[TES_IMPULSE + k] / volume;
        pressure.kinetic[k] = whole * tally[TES_TENSOR + k] / volume;
        if (sim->integrator.kind == TES_BROWNIAN) /* Its velocities are not thermal. */
            pressure.kinetic[k] =
                k < 3 ? moving * TES_BOLTZMANN * fmax(sim->integrator.temperature, 0) / volume : 0;
    }
    return pressure;
}
