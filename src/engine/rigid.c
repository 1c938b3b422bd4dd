/* The motion of rigid ellipsoids. */
#include "pass/rigid.h"

#include "engine/state.h"

static tes_rigid_args rigid_args(const tes_simulation *sim, double kick)
{
    return (tes_rigid_args){sim->ellipsoids, sim->local.baggage.at, kick};
}

tes_status tes_stagger(tes_simulation *sim, tes_error *err)
{
    tes_energies unused;
    TES_TRY(tes_simulation_measure(sim, &unused, err));
    const tes_rigid_args args = rigid_args(sim, -tes_velocity_lag(sim));
    tes_each(&sim->local, TES_PASS_kick, &args, sim->local.owned);
    return tes_repartition(sim, err);
}

void tes_queue_tumble(tes_simulation *sim)
{
    TES_EACH(&sim->local, tumble, sim->local.owned, rigid_args(sim, sim->integrator.dt),
             sim->model.step, sim->integrator.seed);
}

double tes_rotational_energy(tes_simulation *sim)
{
    const tes_rigid_args args = rigid_args(sim, tes_velocity_lag(sim));
    double tally[TES_TALLIES];
    tes_tally_all(&sim->local, TES_PASS_rotation, &args, sim->local.owned, tally);
    return tally[0];
}

tes_dvec *tes_portray(tes_simulation *sim, tes_field field)
{
    TES_RESERVE(sim->backend, sim->portrait, sim->local.owned);
    TES_EACH(&sim->local, portray, sim->local.owned, rigid_args(sim, tes_velocity_lag(sim)), field,
             sim->portrait);
    return sim->portrait;
}
