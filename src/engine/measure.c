/* Energies, temperatures and pressures, from evaluations outside the steps. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/parts.h"
#include "engine/report/diagnosis.h"
#include "forces/evaluate.h"
#include "forces/exact_sums.h"
#include "forces/forces.h"
#include "forces/modules/cvs.h"
#include "forces/states.h"
#include "forces/sums.h"
#include "forces/switching.h"
#include "integrate/baths/baths.h"
#include "integrate/rigid.h"
#include "integrate/scheme/commands.h"
#include "integrate/work.h"
#include "kernels/pass/update.h"

static void evaluate_watched(tes_simulation *sim, unsigned outputs, int nb_set)
{
    tes_watchdog_expect(sim->watchdog, true);
    tes_queue_forces_afresh(&sim->forces, outputs, nb_set);
    sim->backend->ops->finish(sim->backend);
    tes_watchdog_expect(sim->watchdog, false);
}

void tes_simulation_find_potentials(tes_simulation *sim, int nb_set)
{
    evaluate_watched(sim, TES_POTENTIALS, nb_set);
}

void tes_simulation_find_per_atom(tes_simulation *sim)
{
    evaluate_watched(sim, TES_ENERGIES | TES_PER_ATOM, 0);
}

/* The kernel of a CustomIntegrator's own kinetic energy, or NULL. */
static const tes_scheme_kernel *kinetic_kernel(const tes_simulation *sim)
{
    const int kernel = sim->integrator.kind == TES_CUSTOM_INTEGRATOR
                           ? tes_current_scheme(&sim->scheme.run)->kinetic_kernel
                           : -1;
    return kernel < 0 ? NULL : &sim->model.schemes.kernel.at[kernel];
}

static double kinetic_energy(tes_simulation *sim)
{
    if (kinetic_kernel(sim)) return tes_scheme_kinetic_energy(&sim->scheme.run);
    tes_kinetic_args args = {.lag = tes_velocity_lag(&sim->stepper)};
    if (args.lag > 0)
        args.coupled = tes_coupled_project(&sim->stepper.coupled, &sim->partition.local, args.lag);
    double tally[TES_TALLIES];
    tes_tally_all(&sim->partition.local, TES_PASS_kinetic, &args, sim->partition.local.groups,
                  tally);
    return tally[0];
}

static double temperature_of(double kinetic, int64_t freedom)
{
    return freedom > 0 ? 2 * kinetic / (TES_BOLTZMANN * (double)freedom) : 0;
}

/* As in OpenMM, the temperature leaves out the pairs' relative motion, and the kinetic energy of
 * Nose-Hoover chains is that which their first baths hold. */
static void measure_baths(tes_simulation *sim, tes_energies *energies)
{
    const tes_bath_energies found = tes_measure_baths(&sim->stepper);
    const int64_t relative = 3 * sim->model.baths.pairs;
    energies->temperature = temperature_of(found.in_thermostats + found.outside,
                                           tes_model_degrees_of_freedom(&sim->model) - relative);
    energies->relative_temperature = temperature_of(found.relative, relative);
    if (tes_integrator_has(sim->integrator.kind, TES_HAS_BATH_CHAINS))
        energies->kinetic = found.in_thermostats;
}

static void measure_motion(tes_simulation *sim, tes_energies *energies)
{
    const int64_t freedom = tes_model_degrees_of_freedom(&sim->model),
                  of_rotation = 3 * sim->model.ellipsoids.turning;
    const double translational = kinetic_energy(sim);
    if (sim->model.ellipsoids.is_rigid) energies->rotational = tes_rotational_energy(&sim->stepper);
    energies->kinetic = translational + energies->rotational;
    energies->temperature = temperature_of(energies->kinetic, freedom);
    energies->translation_temperature = temperature_of(translational, freedom - of_rotation);
    energies->rotation_temperature = temperature_of(energies->rotational, of_rotation);
    if (sim->integrator.baths.thermostats > 0) measure_baths(sim, energies);
}

static tes_status check_finite(const tes_simulation *sim, const tes_energies *energies,
                               tes_error *err)
{
    const tes_model *model = &sim->model;
    const int64_t step = tes_simulation_step(sim);
    for (int k = 0; k < tes_listed_force_count(model); k++)
        if (!isfinite(energies->by_force[k]))
            return TES_FAIL(err, TES_EUNSTABLE,
                            "the energy of force %d (%s) is not finite at step %" PRId64, k,
                            model->forces[tes_listed_force(model, k)].type, step);
    if (!isfinite(energies->kinetic))
        return TES_FAIL(err, TES_EUNSTABLE, "the kinetic energy is not finite at step %" PRId64,
                        step);
    const tes_units units = tes_units_of(model->units);
    if (!isfinite(tes_pressure_in(&units, energies->total_pressure)))
        return TES_FAIL(err, TES_EUNSTABLE, "the forces are not finite at step %" PRId64, step);
    return TES_OK;
}

/* The measurement that follows has the forces that a state shares with the present one. */
static tes_state_energies evaluate_states(tes_simulation *sim)
{
    const tes_live_parameters *live = &sim->model.live_parameters;
    if (live->states == 0) return (tes_state_energies){0};
    const tes_state_energies found = tes_evaluate_states(
        &sim->forces, live->values.at, live->states, TES_ENERGIES_BEYOND_PRESENT, !sim->plugins);
    tes_take_exactness(&sim->forces); /* Other states' forces must not set the range of sums. */
    return found;
}

/* The parameters have changed for the next step already, and the work includes that. Returns NaN
 * if no force's has. */
static double energy_before_switch(tes_simulation *sim)
{
    tes_forces *forces = &sim->forces;
    if (!forces->switching.sums_work || !tes_step_switches(forces, tes_simulation_step(sim)))
        return NAN;
    double *sums = tes_evaluate_before_switch(forces, TES_ENERGIES | TES_UNFITTED);
    const double energy = tes_total_energy(&sim->model, sums);
    free(sums);
    return energy;
}

static void split_energy(tes_simulation *sim, const double *sums, tes_energies *energies)
{
    const tes_model *model = &sim->model;
    for (int listed = 0; listed < tes_listed_force_count(model); listed++) {
        const int k = tes_listed_force(model, listed);
        const bool is_atm = k == model->formulae.atm.force && !isnan(energies->atm.u0);
        const double direct = is_atm ? energies->atm.energy : sums[tes_energy_index(k, false)];
        energies->by_group[model->forces[k].group] += direct;
        sim->by_force[listed] = direct + sums[tes_energy_index(k, true)];
    }
    for (int k = 0; k < model->nonbonded_forces; k++) {
        const tes_nonbonded *settings = &model->nb_set[k].settings;
        if (model->forces[settings->force].atm) continue;
        energies->reciprocal += sums[tes_energy_index(settings->force, true)];
        energies->by_group[settings->reciprocal_group] +=
            sums[tes_energy_index(settings->force, true)];
    }
}

static tes_energies energies_of(tes_simulation *sim, const double *sums)
{
    const tes_model *model = &sim->model;
    tes_energies energies = {.potential = tes_total_energy(model, sums),
                             .by_force = sim->by_force,
                             .by_cv = sim->by_cv,
                             .atm = tes_read_atm_energies(&sim->forces, sums),
                             .by_state = sim->by_state};
    split_energy(sim, sums, &energies);
    tes_read_cvs(&sim->forces, sim->by_cv);
    for (int k = 0; k < model->formulae.derivatives.count; k++)
        energies.derivative[k] = sums[tes_first_derivative_index(model) + k];
    return energies;
}

/* The outer list of an interval that has paused serves for as long as no pair can have entered. */
static tes_status complete_lists(tes_simulation *sim, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    return sim->interval.closing <= sim->list_tuning.outer.width
               ? TES_OK
               : tes_simulation_end_interval(sim, err);
}

tes_status tes_simulation_evaluate(tes_simulation *sim, tes_energies *energies, tes_error *err)
{
    TES_TRY(complete_lists(sim, err));
    tes_watchdog_expect(sim->watchdog, true);
    double *sums = tes_evaluate(&sim->forces, TES_ENERGIES | TES_UNFITTED);
    tes_watchdog_expect(sim->watchdog, false);
    *energies = energies_of(sim, sums);
    free(sums);
    const bool overflowed = tes_take_exactness(&sim->forces).overflowed;
    TES_TRY(tes_forces_check(&sim->forces, err));
    return overflowed && isfinite(energies->potential) ? tes_fail_inexact(&sim->forces, err)
                                                       : TES_OK;
}

bool tes_simulation_velocities_lag(const tes_simulation *sim)
{
    const tes_scheme_kernel *kernel = kinetic_kernel(sim);
    return kernel ? kernel->forces > 0 : tes_velocity_lag(&sim->stepper) > 0;
}

double tes_simulation_kinetic_energy(tes_simulation *sim)
{
    tes_energies energies = {0};
    measure_motion(sim, &energies);
    return energies.kinetic;
}

tes_status tes_simulation_measure(tes_simulation *sim, tes_energies *energies, tes_error *err)
{
    const tes_model *model = &sim->model;
    TES_TRY(complete_lists(sim, err));
    tes_watchdog_expect(sim->watchdog, true);
    tes_state_energies states = evaluate_states(sim);
    const double before_switch = energy_before_switch(sim);
    double *sums = tes_evaluate(&sim->forces,
                                TES_ENERGIES | TES_UNFITTED | (model->is_open ? 0 : TES_VIRIALS));
    for (int k = 0; k < states.states; k++)
        sim->by_state[k] = tes_energy_of_state(&states, k, sums);
    tes_state_energies_free(&states);
    *energies = energies_of(sim, sums);
    energies->work = tes_work_so_far(
        &sim->stepper, isnan(before_switch) ? 0 : energies->potential - before_switch);
    measure_motion(sim, energies);
    if (!model->is_open)
        energies->pressure = tes_pressure_of(&sim->stepper, tes_simulation_step(sim), sums);
    tes_watchdog_expect(sim->watchdog, false);

    const tes_pressure *parts = &energies->pressure;
    for (int k = 0; k < TES_TENSOR; k++)
        energies->total_pressure[k] = parts->virial[k] + parts->impulse[k] + parts->kinetic[k];
    free(sums);

    const bool overflowed = tes_take_exactness(&sim->forces).overflowed;
    TES_TRY(tes_forces_check(&sim->forces, err));
    if (check_finite(sim, energies, err) == TES_OK)
        return overflowed ? tes_fail_inexact(&sim->forces, err) : TES_OK;
    tes_diagnose(sim, -1, err);
    return TES_EUNSTABLE;
}
