/* Evaluations outside the steps. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/state.h"
#include "pass/update.h"

static void queue_afresh(tes_simulation *sim, unsigned yields, int layer)
{
    if (tes_claim_terms(sim->terms, &sim->local, true) != 0)
        tes_abort("bug: an update group lies on two ranks");
    const int grain_of_steps = sim->grain;
    do {
        tes_clear_forces(sim);
        tes_clear_ledger(sim);
        if (yields & TES_SHARES) tes_clear_shares(sim);
        tes_queue_forces(
            sim, (tes_extras){.prune = true, .rigid = true, .yields = yields, .layer = layer});
        sim->forces_present = true;
    } while (!tes_review_grain(sim, tes_take_exactness(sim).burden));
    /* The steps must not depend on when they are looked at. */
    if (sim->layout.deterministic && sim->pace.dt > 0) tes_set_grain(sim, grain_of_steps);
}

double *tes_evaluate(tes_simulation *sim, unsigned yields)
{
    double *sums = tes_allocate((size_t)tes_account_count(&sim->model), sizeof *sums);
    queue_afresh(sim, yields, 0);
    tes_add_constant_terms(sim, sums);
    tes_read_ledger(sim, 1, sums);
    return sums;
}

void tes_simulation_find_potentials(tes_simulation *sim, int layer)
{
    queue_afresh(sim, TES_POTENTIALS, layer);
}

void tes_simulation_find_shares(tes_simulation *sim)
{
    queue_afresh(sim, TES_ENERGIES | TES_SHARES, 0);
}

static double kinetic_energy(tes_simulation *sim)
{
    tes_kinetic_args args = {.lag = tes_velocity_lag(sim)};
    if (args.lag > 0) {
        tes_network_aim(&sim->network, &sim->local);
        args.linked = tes_network_project(&sim->network, &sim->local, args.lag);
    }
    double tally[TES_TALLIES];
    tes_tally_all(&sim->local, TES_PASS_kinetic, &args, sim->local.groups, tally);
    return tally[0];
}

static double temperature_of(double kinetic, int64_t freedom)
{
    return freedom > 0 ? 2 * kinetic / (TES_BOLTZMANN * (double)freedom) : 0;
}

static void measure_motion(tes_simulation *sim, tes_energies *energies)
{
    const int64_t freedom = tes_model_degrees_of_freedom(&sim->model),
                  of_rotation = 3 * sim->model.ellipsoids.turning;
    const double translational = kinetic_energy(sim);
    if (sim->model.ellipsoids.is_rigid) energies->rotational = tes_rotational_energy(sim);
    energies->kinetic = translational + energies->rotational;
    energies->temperature = temperature_of(energies->kinetic, freedom);
    energies->translation_temperature = temperature_of(translational, freedom - of_rotation);
    energies->rotation_temperature = temperature_of(energies->rotational, of_rotation);
}

static tes_status check_finite(const tes_simulation *sim, const tes_energies *energies,
                               tes_error *err)
{
    const tes_model *model = &sim->model;
    const int64_t step = tes_simulation_step(sim);
    for (int k = 0; k < model->force_count; k++)
        if (!isfinite(energies->by_force[k]))
            return TES_FAIL(err, TES_EUNSTABLE,
                            "the energy of force %d (%s) is not finite at step %" PRId64, k,
                            model->forces[k].type, step);
    if (!isfinite(energies->kinetic))
        return TES_FAIL(err, TES_EUNSTABLE, "the kinetic energy is not finite at step %" PRId64,
                        step);
    const tes_units units = tes_units_of(model->units);
    if (!isfinite(tes_pressure_in(&units, energies->total_pressure)))
        return TES_FAIL(err, TES_EUNSTABLE, "the forces are not finite at step %" PRId64, step);
    return TES_OK;
}

static void measure_states(tes_simulation *sim)
{
    const tes_model *model = &sim->model;
    if (model->variation.states == 0) return;
    double *own = tes_duplicate(model->formulae.numbers.at, model->parameter_count, sizeof *own);
    for (int k = 0; k < model->variation.states; k++) {
        tes_set_parameters(sim, model->variation.values.at + (int64_t)k * model->parameter_count);
        double *sums = tes_evaluate(sim, TES_ENERGIES | TES_UNFITTED);
        sim->by_state[k] = tes_total_energy(model, sums);
        free(sums);
    }
    tes_set_parameters(sim, own);
    free(own);
}

static void share_out(tes_simulation *sim, const double *sums, tes_energies *energies)
{
    const tes_model *model = &sim->model;
    for (int k = 0; k < model->force_count; k++) {
        energies->by_group[model->forces[k].group] += sums[tes_account_of(k, false)];
        sim->by_force[k] = sums[tes_account_of(k, false)] + sums[tes_account_of(k, true)];
    }
    for (int k = 0; k < model->nonbonded_forces; k++) {
        const tes_nonbonded *settings = &model->layer[k].settings;
        energies->reciprocal += sums[tes_account_of(settings->force, true)];
        energies->by_group[settings->reciprocal_group] +=
            sums[tes_account_of(settings->force, true)];
    }
}

tes_status tes_simulation_measure(tes_simulation *sim, tes_energies *energies, tes_error *err)
{
    const tes_model *model = &sim->model;
    TES_TRY(tes_check_partition(sim, err));
    tes_watchdog_expect(sim->watchdog, true);
    measure_states(sim);
    double *sums =
        tes_evaluate(sim, TES_ENERGIES | TES_UNFITTED | (model->is_open ? 0 : TES_VIRIALS));
    *energies = (tes_energies){.potential = tes_total_energy(model, sums),
                               .by_force = sim->by_force,
                               .by_state = sim->by_state};
    measure_motion(sim, energies);
    if (!model->is_open) energies->pressure = tes_pressure_of(sim, sums);
    tes_watchdog_expect(sim->watchdog, false);

    const tes_pressure *parts = &energies->pressure;
    for (int k = 0; k < TES_TENSOR; k++)
        energies->total_pressure[k] = parts->virial[k] + parts->impulse[k] + parts->kinetic[k];
    share_out(sim, sums, energies);
    for (int k = 0; k < model->formulae.derivatives.count; k++)
        energies->derivative[k] = sums[tes_derivative_account(model) + k];
    free(sums);

    const bool overflowed = tes_take_exactness(sim).overflowed;
    TES_TRY(tes_check_plugins(sim, err));
    if (check_finite(sim, energies, err) == TES_OK)
        return overflowed ? tes_fail_inexact(sim, err) : TES_OK;
    tes_diagnose(sim, -1, err);
    return TES_EUNSTABLE;
}

void tes_simulation_collect(tes_simulation *sim, tes_field field, tes_sink *sink, void *context)
{
    tes_sample_args wanted = {.field = field};
    if (field == TES_WRAPPED_POSITIONS) wanted.molecules = tes_find_centres(sim, TES_MOLECULES, 0);
    if (field >= TES_TORQUES) wanted.given = tes_portray(sim, field);
    tes_collect(&sim->local, &wanted, sink, context);
}

static void keep(void *all, int64_t first, int count, const tes_dvec *values)
{
    memcpy((tes_dvec *)all + first, values, (size_t)count * sizeof *values);
}

tes_dvec *tes_simulation_gather(tes_simulation *sim, tes_field field)
{
    tes_dvec *all =
        sim->local.domain.rank == 0 ? tes_allocate((size_t)sim->model.atoms, sizeof *all) : NULL;
    tes_simulation_collect(sim, field, keep, all);
    return all;
}
