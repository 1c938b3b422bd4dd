/* The velocities of a DrudeLangevinIntegrator's step. */
#ifndef TES_KERNELS_PASS_THERMOSTATS_LANGEVIN_H
#define TES_KERNELS_PASS_THERMOSTATS_LANGEVIN_H

#include "kernels/pass/thermostats/baths.h"

typedef struct {
    double decay; /**< The factor on a velocity. */
    double kick;  /**< The time for which the force acts. */
    double noise; /**< sqrt(kT (1 - decay^2)) */
} tes_langevin_bath;

typedef struct {
    tes_langevin_bath bath[2];
    uint64_t seed;
    bool is_scaled; /**< Whether the step state's scale multiplies the first bath's noise. */
} tes_langevin_in_baths_args;

/** For each owned atom, with the forces in place: applies those, the friction and the noise. The
 *  update then takes the centre-of-mass velocity away, which is therefore left in. */
TES_PASS(langevin_in_baths)
{
    const tes_bath_member own = tes_bath_member_at(view, item);
    if (own.count == 0) return;
    const tes_pair_masses *masses = &own.masses;
    const tes_dvec com = view->step_state->com_velocity;
    tes_dvec v[2], f[2];
    TES_UNROLL
    for (int a = 0; a < 2; a++) {
        v[a] = tes_subtract(view->velocity[own.atom[a]],
                            tes_scale(masses->mass[a] > 0 ? 1.0 : 0.0, com));
        f[a] = tes_widen(TES_AS_REAL(tes_force_on)(view, own.atom[a]));
    }
    double inv_mass[2] = {1 / masses->reduced, 1 / masses->reduced};
    if (own.count == 2) {
        const tes_dvec total = tes_add(f[0], f[1]);
        f[1] = tes_add_scaled(f[0], -masses->share[0], total);
        f[0] = total;
        inv_mass[0] = masses->inv_total;
        tes_split_pair(masses, v);
    }
    TES_UNROLL
    for (int k = 0; k < 2; k++) {
        if (k >= own.count) continue;
        const tes_langevin_bath *bath = &args->bath[k];
        const double noise =
            bath->noise * (k == 0 && args->is_scaled ? view->step_state->scale : 1);
        v[k] = tes_add_scaled(
            tes_add_scaled(tes_scale(bath->decay, v[k]), bath->kick * inv_mass[k], f[k]),
            noise * sqrt(inv_mass[k]),
            TES_AS_REAL(tes_normal_for)(view, args->seed, own.atom[k], TES_RANDOM_THERMOSTAT));
    }
    if (own.count == 2) tes_join_pair(masses, v);
    TES_UNROLL
    for (int a = 0; a < 2; a++)
        if (masses->mass[a] > 0) view->velocity[own.atom[a]] = tes_add(v[a], com);
}

#endif
