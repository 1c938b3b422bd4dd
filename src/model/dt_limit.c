#include "model/dt_limit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "base/units.h"
#include "model/topology/typing.h"

/* Verlet diverges at pi steps a period, and is far off well before. */
enum { FEWEST_STEPS_PER_PERIOD = 5 };

/* In nm: hydrogen's thermal speed at 300 K, times 6 fs. Rigid water holds up to about there. */
static const double LONGEST_THERMAL_MOVE = 0.0165, ROOM_TEMPERATURE = 300;

/* The move in one step, in nm, at which an atom has run away. A model of larger lengths may move by
 * a multiple of its usual move. */
static const double ATOMIC_RUNAWAY = 1, RUNAWAY_FACTOR = 15;

/* Impulses excite a vibration already at a third of its period (Ma, Izaguirre and Skeel, SIAM J.
 * Sci. Comput. 24, 1951), and that of the bond alone is longer than in its molecule. Other motions
 * bear impulses at this fraction of the longest step. */
static const double IMPULSES_PER_PERIOD = 3.5, IMPULSE_FRACTION = 0.85;

enum { SAMPLED_PARTICLES = 9 };

static int32_t number_of(tes_interner *pairs, const int32_t *atom)
{
    const uint64_t pair = tes_pair_key(atom);
    return tes_intern(pairs, &pair, sizeof pair);
}

/* The energy's second derivative by a bond's length, as it starts. 0 for other terms. */
static double stiffness_of(const tes_input_term *term, const tes_state *state,
                           const tes_formulae *formulae, double *work)
{
    const double *parameter = term->type.parameter;
    if (term->type.kind == TES_TERM_BOND) return term->atom[0] == term->atom[1] ? 0 : parameter[1];
    if (term->type.kind != TES_TERM_CUSTOM + 1 ||
        formulae->terms.at[(int)parameter[0]].descriptor.is_absolute)
        return 0;

    const double length = tes_term_span(state, term), stretch = 1e-4 * length;
    double variables[TES_FIRST_COORDINATE + 6] = {0}, out[2][TES_TERM_OUTPUTS];
    memcpy(variables, state->box.edge, sizeof state->box.edge);
    for (int side = 0; side < 2; side++) {
        variables[TES_FIRST_COORDINATE + 3] = length + (side ? stretch : -stretch);
        tes_run_term(formulae, formulae->params.at, (int)parameter[0], (int)parameter[1], variables,
                     work, out[side]);
    }
    const double slope = (out[1][TES_TERM_FORCES] - out[0][TES_TERM_FORCES]) / (2 * stretch);
    return isfinite(slope) ? slope : 0;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(double *sample)
{
    qsort(sample, SAMPLED_PARTICLES, sizeof *sample, compare_doubles);
    return sample[SAMPLED_PARTICLES / 2];
}

static double nearest_distance(const tes_state *state, int64_t particle)
{
    double least = INFINITY;
    for (int64_t i = 0; i < state->positions.count; i++) {
        const tes_dvec d = tes_subtract(state->positions.at[i], state->positions.at[particle]);
        if (tes_dot(d, d) > 0 && tes_dot(d, d) < least) least = tes_dot(d, d);
    }
    return isfinite(least) ? sqrt(least) : 0;
}

/* Takes medians, so that one particle in trouble does not pass for the model's scale. */
static void sample_state(const tes_state *state, tes_dt_limit *dt_limit)
{
    double speed[SAMPLED_PARTICLES] = {0}, spacing[SAMPLED_PARTICLES];
    for (int k = 0; k < SAMPLED_PARTICLES; k++) {
        const int64_t i = state->positions.count * (2 * k + 1) / (2 * (int64_t)SAMPLED_PARTICLES);
        if (i < state->velocities.count) speed[k] = tes_length(state->velocities.at[i]);
        spacing[k] = nearest_distance(state, i);
    }
    dt_limit->speed = median_of(speed);
    dt_limit->spacing = median_of(spacing);
}

/* The State of a System with repeats has too few atoms to show their spacing. */
static void sample_survey(const tes_state *state, tes_dt_limit *dt_limit)
{
    tes_state balls = {0};
    for (int64_t k = 0; k < state->survey.atoms.count; k++) {
        const tes_surveyed_atom *atom = &state->survey.atoms.at[k];
        if (atom->is_in_ball) TES_APPEND(balls.positions, atom->position);
        if (atom->is_in_ball && state->velocities.count)
            TES_APPEND(balls.velocities, atom->velocity);
    }
    sample_state(balls.positions.count ? &balls : state, dt_limit);
    free(balls.positions.at);
    free(balls.velocities.at);
}

tes_dt_limit tes_dt_limit_of(const tes_input *input, const tes_formulae *formulae)
{
    const tes_system *system = &input->system;
    const tes_input_particle *particle = system->particles.at;
    tes_dt_limit dt_limit = {0};
    (system->repeats.blocks.count ? sample_survey : sample_state)(&input->state, &dt_limit);
    for (int64_t i = 0; i < system->particles.count; i++)
        dt_limit.inv_mass = fmax(dt_limit.inv_mass, tes_ratio_or_zero(1, particle[i].mass));

    tes_interner pairs = {0};
    for (int64_t k = 0; k < system->constraints.count; k++)
        number_of(&pairs, system->constraints.at[k].atom);
    const int64_t constrained = pairs.ends.count;
    double *work = tes_allocate((size_t)formulae->longest, sizeof *work);
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        const double stiffness = stiffness_of(term, &input->state, formulae, work);
        if (stiffness <= 0) continue;
        const double square = stiffness * (tes_ratio_or_zero(1, particle[term->atom[0]].mass) +
                                           tes_ratio_or_zero(1, particle[term->atom[1]].mass));
        if (square <= dt_limit.squared_frequency || number_of(&pairs, term->atom) < constrained)
            continue;
        dt_limit.squared_frequency = square;
        dt_limit.atom[0] = tes_first_id_of(&system->repeats, term->atom[0]);
        dt_limit.atom[1] = tes_first_id_of(&system->repeats, term->atom[1]);
    }
    free(work);
    free(tes_interner_finish(&pairs));
    return dt_limit;
}

static double thermal_speed(const tes_dt_limit *dt_limit, const tes_integrator *integrator)
{
    const double temperature =
        integrator->temperature < 0 ? ROOM_TEMPERATURE : integrator->temperature;
    return sqrt(3 * TES_BOLTZMANN * temperature * dt_limit->inv_mass);
}

/* Particles further apart than atoms may move by the same fraction of their spacing as water's. */
static double longest_thermal_move(const tes_dt_limit *dt_limit)
{
    return dt_limit->spacing > ATOMIC_RUNAWAY ? dt_limit->spacing / 6 : LONGEST_THERMAL_MOVE;
}

bool tes_step_is_too_long(const tes_dt_limit *dt_limit, const tes_integrator *integrator, char *why,
                          size_t room)
{
    if (integrator->kind == TES_CUSTOM_INTEGRATOR) return false; /* It may take shorter steps. */
    const bool is_overdamped = tes_integrator_has(integrator->kind, TES_IS_OVERDAMPED);
    const double dt = integrator->dt;
    const double longest = is_overdamped ? integrator->friction / dt_limit->squared_frequency
                                         : 2 * TES_PI / sqrt(dt_limit->squared_frequency) /
                                               (double)FEWEST_STEPS_PER_PERIOD;
    const double speed = thermal_speed(dt_limit, integrator), move = longest_thermal_move(dt_limit);
    if (dt > longest)
        snprintf(why, room,
                 "the time step of %g fs is too long for the bond of particles %d and %d; take at "
                 "most %.2g fs, or constrain such bonds",
                 1000 * dt, dt_limit->atom[0], dt_limit->atom[1], 1000 * longest);
    else if (!is_overdamped && dt * speed > move)
        snprintf(why, room,
                 "the time step of %g fs is long for particles of %.3g amu; take at most %.2g fs",
                 1000 * dt, 1 / dt_limit->inv_mass, 1000 * move / speed);
    else
        return false;
    return true;
}

tes_status tes_check_impulse_interval(const tes_dt_limit *dt_limit,
                                      const tes_integrator *integrator, int steps, tes_error *err)
{
    if (tes_integrator_has(integrator->kind, TES_IS_OVERDAMPED))
        return TES_FAIL(err, TES_EINPUT, "--mesh-every does not go with Brownian dynamics");
    const double interval = steps * integrator->dt;
    const double for_bond = 2 * TES_PI / sqrt(dt_limit->squared_frequency) / IMPULSES_PER_PERIOD;
    if (interval > for_bond)
        return TES_FAIL(
            err, TES_EINPUT,
            "--mesh-every %d gives an impulse every %g fs, which would resonate with the "
            "bond of particles %d and %d; keep it within %.2g fs, or constrain such bonds",
            steps, 1000 * interval, dt_limit->atom[0], dt_limit->atom[1], 1000 * for_bond);
    /* Cold molecules swing and bend as often as warm ones. */
    tes_integrator warm = *integrator;
    warm.temperature = fmax(warm.temperature, ROOM_TEMPERATURE);
    const double for_mass =
        IMPULSE_FRACTION * longest_thermal_move(dt_limit) / thermal_speed(dt_limit, &warm);
    if (interval > for_mass)
        return TES_FAIL(err, TES_EINPUT,
                        "--mesh-every %d gives an impulse every %g fs, which would resonate with "
                        "particles of %.3g amu; keep it within %.2g fs",
                        steps, 1000 * interval, 1 / dt_limit->inv_mass, 1000 * for_mass);
    return TES_OK;
}

double tes_runaway_move(const tes_model *model, const tes_integrator *integrator)
{
    const tes_dt_limit *dt_limit = &model->dt_limit;
    const double dt = fabs(integrator->dt), cutoff = tes_model_cutoff(model);
    const double squared_speed =
        3 * TES_BOLTZMANN * fmax(integrator->temperature, ROOM_TEMPERATURE) * dt_limit->inv_mass;
    const double usual = tes_integrator_has(integrator->kind, TES_IS_OVERDAMPED)
                             ? sqrt(2 * squared_speed * dt / integrator->friction)
                             : fmax(sqrt(squared_speed), dt_limit->speed) * dt;
    /* In a thin gas, the forces' range is the model's length. */
    const double length = fmin(2 * dt_limit->spacing, cutoff > 0 ? cutoff : INFINITY);
    return fmax(fmax(ATOMIC_RUNAWAY, length), RUNAWAY_FACTOR * usual);
}
