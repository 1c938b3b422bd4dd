#include "integrate/pressure.h"

#include "decomp/scaling_groups.h"
#include "integrate/stepper.h"

/* An annealing takes the place of both the thermostat's temperature and the barostat's. */
static double thermal_energy_at(const tes_stepper *stepper, int64_t step, double stated)
{
    const tes_integrator *integrator = stepper->integrator;
    if (!integrator->annealing.points) return TES_BOLTZMANN * fmax(stated, 0);
    const tes_model *model = stepper->model;
    const double time = model->time + (double)(step - model->step) * integrator->dt;
    return TES_BOLTZMANN * tes_annealed_temperature(&integrator->annealing, time);
}

static void add_frozen_atoms(tes_stepper *stepper, int64_t step, double volume,
                             tes_pressure *pressure)
{
    const tes_frozen_stress_args args = {
        tes_find_centres(stepper->partition, stepper->barostat.scaling_unit, 0),
        thermal_energy_at(stepper, step, stepper->model->controls.barostat.temperature.value)};
    double tally[TES_TALLIES];
    tes_tally_all(stepper->local, TES_PASS_frozen_stress, &args, stepper->local->groups, tally);
    for (int k = 0; k < TES_TENSOR; k++) pressure->virial[k] += tally[k] / volume;
    for (int k = 0; k < 3; k++) pressure->kinetic[k] += tally[TES_TENSOR + k] / volume;
}

tes_pressure tes_pressure_of(tes_stepper *stepper, int64_t step, const double *sums)
{
    const tes_model *model = stepper->model;
    const tes_scaling_table groups =
        tes_find_centres(stepper->partition, TES_CONSTRAINED_GROUPS, tes_velocity_lag(stepper));
    double tally[TES_TALLIES];
    tes_tally_all(stepper->local, TES_PASS_stress, &groups, stepper->local->groups, tally);

    const double volume = tes_box_volume(&model->box);
    const double moving = (double)(model->scaling_groups[TES_CONSTRAINED_GROUPS].count -
                                   tes_model_frozen_atoms(model));
    /* A CMMotionRemover takes away one group's kinetic energy, which a barostat does feel. */
    const double whole =
        model->controls.com_removal_every && moving > 1 ? moving / (moving - 1) : 1;
    const double thermal_energy =
        thermal_energy_at(stepper, step, stepper->integrator->temperature);
    tes_pressure pressure;
    for (int k = 0; k < TES_TENSOR; k++) {
        pressure.virial[k] = (sums[TES_VIRIAL + k] + tally[k]) / volume;
        pressure.impulse[k] = sums[TES_IMPULSE + k] / volume;
        pressure.kinetic[k] = whole * tally[TES_TENSOR + k] / volume;
        if (tes_integrator_has(stepper->integrator->kind, TES_IS_OVERDAMPED))
            pressure.kinetic[k] = k < 3 ? moving * thermal_energy / volume : 0;
    }
    if (stepper->barostat.every && tes_model_frozen_atoms(model) > 0)
        add_frozen_atoms(stepper, step, volume, &pressure);
    return pressure;
}
