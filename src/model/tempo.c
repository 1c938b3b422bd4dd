#include "model/tempo.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "base/units.h"
#include "model/typing.h"

/* Verlet diverges at pi steps a period, and is far off well before. */
enum { FEWEST_STEPS_PER_PERIOD = 5 };

/* In nm: hydrogen's thermal speed at 300 K, times 6 fs. Rigid water holds up to about there. */
static const double LONGEST_THERMAL_MOVE = 0.0165, ROOM_TEMPERATURE = 300;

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
    if (term->type.kind == TES_TERM_BOND) return parameter[1];
    if (term->type.kind != TES_TERM_CUSTOM + 1 ||
        formulae->terms.at[(int)parameter[0]].form.is_absolute)
        return 0;

    const double length = tes_term_span(state, term, (int32_t[2]){0}), stretch = 1e-4 * length;
    double variables[TES_FIRST_COORDINATE + 6] = {0}, out[2][TES_TERM_OUTPUTS];
    memcpy(variables, state->box.edge, sizeof state->box.edge);
    for (int side = 0; side < 2; side++) {
        variables[TES_FIRST_COORDINATE + 3] = length + (side ? stretch : -stretch);
        tes_run_term(formulae, formulae->numbers.at, (int)parameter[0], (int)parameter[1],
                     variables, work, out[side]);
    }
    const double slope = (out[1][TES_TERM_FORCES] - out[0][TES_TERM_FORCES]) / (2 * stretch);
    return isfinite(slope) ? slope : 0;
}

tes_tempo tes_tempo_of(const tes_input *input, const tes_formulae *formulae)
{
    const tes_system *system = &input->system;
    const tes_input_particle *particle = system->particles.at;
    tes_tempo tempo = {0};
    for (int64_t i = 0; i < system->particles.count; i++)
        tempo.inv_mass = fmax(tempo.inv_mass, tes_ratio_or_zero(1, particle[i].mass));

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
        if (square <= tempo.squared_frequency || number_of(&pairs, term->atom) < constrained)
            continue;
        tempo.squared_frequency = square;
        tempo.atom[0] = term->atom[0];
        tempo.atom[1] = term->atom[1];
    }
    free(work);
    free(tes_interner_finish(&pairs));
    return tempo;
}

bool tes_step_is_too_long(const tes_tempo *tempo, const tes_integrator *integrator, char *why,
                          size_t room)
{
    const bool creeps = integrator->kind == TES_BROWNIAN;
    const double dt = integrator->dt;
    const double longest =
        creeps ? integrator->friction / tempo->squared_frequency
               : 2 * TES_PI / sqrt(tempo->squared_frequency) / (double)FEWEST_STEPS_PER_PERIOD;
    const double temperature =
        integrator->temperature < 0 ? ROOM_TEMPERATURE : integrator->temperature;
    const double speed = sqrt(3 * TES_BOLTZMANN * temperature * tempo->inv_mass);
    if (dt > longest)
        snprintf(why, room,
                 "the time step of %g fs is too long for the bond of particles %d and %d; take at "
                 "most %.2g fs, or constrain such bonds",
                 1000 * dt, tempo->atom[0], tempo->atom[1], 1000 * longest);
    else if (!creeps && dt * speed > LONGEST_THERMAL_MOVE)
        snprintf(why, room,
                 "the time step of %g fs is long for particles of %.3g amu; take at most %.2g fs",
                 1000 * dt, 1 / tempo->inv_mass, 1000 * LONGEST_THERMAL_MOVE / speed);
    else
        return false;
    return true;
}
