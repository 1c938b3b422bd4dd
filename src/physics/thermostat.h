/* Thermostats that scale all velocities by one factor, which their step functions return. */
#ifndef TES_PHYSICS_THERMOSTAT_H
#define TES_PHYSICS_THERMOSTAT_H

#include "physics/random.h"

enum { TES_LONGEST_CHAIN = 16, TES_MOST_CHAIN_WEIGHTS = 7 };

typedef struct {
    double thermal_energy; /**< kT */
    double freedom;
    double rate, dt;
    int beads, substeps, weights;
    double weight[TES_MOST_CHAIN_WEIGHTS]; /**< Yoshida and Suzuki's weights. */
    uint64_t seed;
} tes_thermostat;

typedef struct {
    double position[TES_LONGEST_CHAIN], velocity[TES_LONGEST_CHAIN];
} tes_chain;

enum { TES_MOST_ANNEALING_POINTS = 256 };

/** A temperature that is linear in time between points, and constant or periodic after the last. */
typedef struct {
    int points; /**< 0 for no annealing. */
    bool is_periodic;
    double time[TES_MOST_ANNEALING_POINTS], temperature[TES_MOST_ANNEALING_POINTS];
} tes_annealing;

TES_INLINE double tes_annealed_temperature(const tes_annealing *annealing, double time)
{
    const double *at = annealing->time, *temperature = annealing->temperature;
    const int last = annealing->points - 1;
    if (annealing->is_periodic) time -= at[last] * floor(time / at[last]);
    int next = 0;
    while (next <= last && at[next] <= time) next++;
    if (next == 0 || next > last) return temperature[next ? last : 0];
    const double fraction = (time - at[next - 1]) / (at[next] - at[next - 1]);
    return temperature[next - 1] + fraction * (temperature[next] - temperature[next - 1]);
}

/* One GPU thread runs the chain while the step waits, and its exponents are nearly always tiny. */
TES_INLINE double tes_chain_exp(double x)
{
    return fabs(x) < 2e-3 ? 1 + x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24)))) : exp(x);
}

/* Half of a substep for one bead's velocity. `kinetic_ratio` is the kinetic energy over its mean.
 * The first bead is `freedom` times as heavy as the rest. */
TES_INLINE void tes_chain_kick(const tes_thermostat *thermostat, double *v, int bead,
                               double kinetic_ratio, double dt)
{
    const double rate2 = thermostat->rate * thermostat->rate;
    const double acceleration =
        bead == 0 ? rate2 * (kinetic_ratio - 1)
                  : (bead == 1 ? thermostat->freedom : 1) * v[bead - 1] * v[bead - 1] - rate2;
    const double drag = bead + 1 < thermostat->beads ? tes_chain_exp(-dt / 4 * v[bead + 1]) : 1;
    v[bead] = drag * (drag * v[bead] + dt / 2 * acceleration);
}

/** One step of a Nose-Hoover chain (Martyna et al., Mol. Phys. 87, 1117). */
TES_INLINE double tes_chain_advance(const tes_thermostat *thermostat, tes_chain *chain,
                                    double kinetic)
{
    const double kinetic_ratio = 2 * kinetic / (thermostat->freedom * thermostat->thermal_energy),
                 substep = thermostat->dt / thermostat->substeps;
    double scale = 1, *v = chain->velocity;
    for (int k = 0; k < thermostat->substeps; k++)
        for (int w = 0; w < thermostat->weights; w++) {
            const double dt = thermostat->weight[w] * substep;
            for (int bead = thermostat->beads - 1; bead >= 0; bead--)
                tes_chain_kick(thermostat, v, bead, scale * scale * kinetic_ratio, dt);
            scale *= tes_chain_exp(-dt * v[0]);
            for (int bead = 0; bead < thermostat->beads; bead++) {
                chain->position[bead] += dt * v[bead];
                tes_chain_kick(thermostat, v, bead, scale * scale * kinetic_ratio, dt);
            }
        }
    return scale;
}

/* The sum of `count` squared normal numbers (Marsaglia and Tsang, ACM TOMS 26, 363). */
TES_GENERIC double tes_chi_squared(const tes_thermostat *thermostat, int64_t step, double count)
{
    const double d = count / 2 - 1.0 / 3;
    for (int64_t attempt = 1; count > 0; attempt++) {
        const double x =
            TES_AS_REAL(tes_random_normal)(thermostat->seed, step, attempt, 0, TES_RANDOM_RESCALING)
                .x;
        if (count < 2) return x * x;
        const double root = 1 + x / sqrt(9 * d), v = root * root * root;
        const double u =
            tes_random_uniform(thermostat->seed, step, attempt, 1, TES_RANDOM_RESCALING);
        if (v > 0 && log(u) < x * x / 2 + d * (1 - v + log(v))) return 2 * d * v;
    }
    return 0;
}

/** Stochastic velocity rescaling (Bussi et al., JCP 126, 014101). */
TES_GENERIC double tes_rescaling(const tes_thermostat *thermostat, int64_t step, double kinetic)
{
    if (kinetic == 0) return 1;
    const double decay = exp(-thermostat->rate * thermostat->dt);
    const double fraction = (1 - decay) * thermostat->thermal_energy / (2 * kinetic);
    const double along =
        sqrt(decay) +
        sqrt(fraction) *
            TES_AS_REAL(tes_random_normal)(thermostat->seed, step, 0, 0, TES_RANDOM_RESCALING).x;
    return copysign(sqrt(along * along + fraction * TES_AS_REAL(tes_chi_squared)(
                                                        thermostat, step, thermostat->freedom - 1)),
                    along);
}

#endif
