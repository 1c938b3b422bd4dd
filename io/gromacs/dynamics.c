/* What an .mdp file says of the integrator, the velocities, the run's length and its output. */
#include <stdlib.h>

#include "io/gromacs/parts.h"

enum { LEAPFROG, VELOCITY_VERLET, AVERAGED_VELOCITY_VERLET, STOCHASTIC, STEEPEST_DESCENT };

static const int64_t MOST_STEPS = INT64_C(1) << 53;

static int integrator_of(tes_mdp *mdp)
{
    return tes_mdp_choice(mdp, "integrator", "md|md-vv|md-vv-avek|sd|steep|cg|l-bfgs");
}

bool tes_mdp_minimizes(tes_mdp *mdp)
{
    return integrator_of(mdp) >= STEEPEST_DESCENT;
}

/* The engine's seed of 0 asks for a random one, as GROMACS's -1 does. */
static uint64_t read_seed(tes_mdp *mdp, const char *key)
{
    const int64_t seed = tes_mdp_integer(mdp, key, -1, -MOST_STEPS, MOST_STEPS);
    if (seed == -1) return 0;
    return (uint64_t)(seed > 0 ? seed : MOST_STEPS - seed);
}

static void take_velocities(tes_gromacs *g)
{
    tes_mdp *mdp = &g->mdp;
    tes_integrator *integrator = &g->input->integrator;
    tes_state *state = &g->input->state;
    if (tes_mdp_flag(mdp, "gen-vel")) {
        const double temperature = tes_mdp_number(mdp, "gen-temp", 300, 0, 1e9);
        const uint64_t seed = read_seed(mdp, "gen-seed");
        if (integrator->temperature < 0) integrator->temperature = temperature;
        integrator->drawn = (tes_drawn_velocities){true, temperature, seed};
        if (g->options->dynamics) state->velocities.count = state->velocities_line = 0;
    } else if (g->options->dynamics && state->velocities.count == 0) {
        for (int64_t i = 0; i < state->positions.count; i++)
            TES_APPEND(state->velocities, ((tes_dvec){0, 0, 0}));
        state->velocities_line = state->positions_line;
    }
}

static void take_drift_removal(tes_gromacs *g)
{
    tes_mdp *mdp = &g->mdp;
    if (tes_mdp_choice(mdp, "comm-mode", "Linear|None") != 0) return;
    const int every = (int)tes_mdp_integer(mdp, "nstcomm", 100, 0, INT32_MAX);
    g->input->system.controls.com_removal_every = every;
    if (every == 0) return;
    tes_id_ranges atoms = {0};
    int64_t size;
    const int64_t groups = tes_gather_groups(g, "comm-grps", &atoms, &size);
    if (groups > 1 || (groups == 1 && size != g->top.atoms))
        tes_mdp_note(mdp, "comm-grps",
                     "is taken as System: the drift of the whole is removed, and the groups may "
                     "slide past each other");
    free(atoms.at);
}

static void take_output(tes_gromacs *g)
{
    tes_mdp *mdp = &g->mdp;
    tes_mdp_output *output = &g->input->mdp_output;
    output->report_every = tes_mdp_integer(mdp, "nstenergy", 1000, 0, MOST_STEPS);
    output->positions_every = tes_mdp_integer(mdp, "nstxout", 0, 0, MOST_STEPS);
    output->velocities_every = tes_mdp_integer(mdp, "nstvout", 0, 0, MOST_STEPS);
    output->forces_every = tes_mdp_integer(mdp, "nstfout", 0, 0, MOST_STEPS);
    output->compressed_every = tes_mdp_integer(mdp, "nstxout-compressed", 0, 0, MOST_STEPS);
    if (output->compressed_every == 0) return;
    output->precision = tes_mdp_number(mdp, "compressed-x-precision", 1000, 1e-3, 1e7);
    int64_t size;
    if (tes_gather_groups(g, "compressed-x-grps", &output->compressed_atoms, &size) > 0 &&
        size == 0)
        tes_mdp_fail(mdp, "compressed-x-grps", "has no atoms");
}

void tes_take_dynamics(tes_gromacs *g)
{
    tes_mdp *mdp = &g->mdp;
    tes_gromacs_notes *notes = &g->input->gromacs;
    const int kind = integrator_of(mdp);
    notes->steps = tes_mdp_integer(mdp, "nsteps", 0, -1, MOST_STEPS);
    notes->minimizes = kind >= STEEPEST_DESCENT;
    if (notes->minimizes) {
        notes->largest_force = tes_mdp_number(mdp, "emtol", 10, 0, 1e15);
        tes_mdp_note(mdp, "integrator", "runs as L-BFGS, until no force is over emtol");
        return;
    }
    tes_integrator *integrator = &g->input->integrator;
    tes_state *state = &g->input->state;
    integrator->kind = TES_VERLET;
    integrator->dt = tes_mdp_number(mdp, "dt", 0.001, 1e-9, 1000);
    if (kind == VELOCITY_VERLET || kind == AVERAGED_VELOCITY_VERLET)
        tes_mdp_note(mdp, "integrator", "runs as md, whose velocities lie half a step behind");
    if (kind == STOCHASTIC) tes_mdp_note(mdp, "integrator", "runs as LangevinMiddle");
    state->step = tes_mdp_integer(mdp, "init-step", 0, 0, MOST_STEPS);
    state->time =
        tes_mdp_number(mdp, "tinit", 0, -1e15, 1e15) + (double)state->step * integrator->dt;
    integrator->seed = read_seed(mdp, "ld-seed");
    tes_mdp_flag(mdp, "continuation"); /* Meeting the constraints again only mends the rounding. */
    tes_take_thermostat(g, kind == STOCHASTIC);
    take_velocities(g);
    tes_take_barostat(g);
    take_drift_removal(g);
    take_output(g);
}
