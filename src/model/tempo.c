#include "model/tempo.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/intern.h"
#include "base/units.h"

/* Verlet diverges at pi steps a period, and is far off well before. */
enum { FEWEST_STEPS_PER_PERIOD = 5 };

/* In nm: hydrogen's thermal speed at 300 K, times 6 fs. Rigid water holds up to about there. */
static const double LONGEST_THERMAL_MOVE = 0.0165, ROOM_TEMPERATURE = 300;

static int32_t number_of(tes_interner *pairs, const int32_t *atom)
{
    const int32_t pair[] = {tes_min(atom[0], atom[1]), tes_max(atom[0], atom[1])};
    return tes_intern(pairs, pair, sizeof pair);
}

tes_tempo tes_tempo_of(const tes_system *system)
{
    const tes_input_particle *particle = system->particles.at;
    tes_tempo tempo = {0};
    for (int64_t i = 0; i < system->particles.count; i++)
        tempo.inv_mass = fmax(tempo.inv_mass, tes_ratio_or_zero(1, particle[i].mass));

    tes_interner pairs = {0};
    for (int64_t k = 0; k < system->constraints.count; k++)
        number_of(&pairs, system->constraints.at[k].atom);
    const int64_t constrained = pairs.ends.count;
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind != TES_TERM_BOND) continue;
        const double square =
            term->type.parameter[1] * (tes_ratio_or_zero(1, particle[term->atom[0]].mass) +
                                       tes_ratio_or_zero(1, particle[term->atom[1]].mass));
        if (square <= tempo.squared_frequency || number_of(&pairs, term->atom) < constrained)
            continue;
        tempo.squared_frequency = square;
        tempo.atom[0] = term->atom[0];
        tempo.atom[1] = term->atom[1];
    }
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
