#include "run/replicas/states.h"

#include <stdlib.h>
#include <string.h>

#include "engine/live/states.h"

static int parameter_count(const tes_replica_states *states)
{
    return tes_simulation_model(states->sim)->parameter_count;
}

static const double *values_of(const tes_replica_states *states, int state)
{
    return states->values + (int64_t)state * parameter_count(states);
}

/* A CustomIntegrator's temperature is among its own variables, so only --temperature can tell it.
 */
static double sampled_temperature(const tes_replica_table *table, const tes_simulation *sim)
{
    const tes_integrator *integrator = tes_simulation_integrator(sim);
    const double held = tes_simulation_held_temperature(sim);
    const bool is_told =
        integrator->kind == TES_CUSTOM_INTEGRATOR && table->special[TES_TEMPERATURE_COLUMN] < 0;
    return held == 0 && is_told ? fmax(integrator->temperature, 0) : held;
}

tes_replica_states tes_replica_states_make(const tes_replica_table *table, tes_simulation *sim,
                                           int present)
{
    const tes_model *model = tes_simulation_model(sim);
    const int parameters = model->parameter_count;
    double *values = tes_allocate((size_t)table->rows * (size_t)parameters, sizeof *values);
    for (int k = 0; k < parameters; k++) {
        const char *name = model->parameters[k].name;
        const int column = tes_find_parameter(&table->cells.names, name);
        for (int row = 0; row < table->rows; row++)
            values[(int64_t)row * parameters + k] =
                column < 0 ? NAN : tes_replica_cell(table, row, column);
    }
    return (tes_replica_states){table, sim, present, sampled_temperature(table, sim), values};
}

void tes_replica_states_free(tes_replica_states *states)
{
    free(states->values);
    states->values = NULL;
}

double tes_state_temperature(const tes_replica_states *states, int state)
{
    if (states->temperature == 0) return 0;
    return tes_replica_value(states->table, state, TES_TEMPERATURE_COLUMN, states->temperature);
}

static bool changes_with_time(const tes_simulation *sim)
{
    return tes_simulation_model(sim)->live_parameters.schedules.count > 0 ||
           tes_simulation_integrator(sim)->annealing.points > 0;
}

bool tes_states_are_sampled(const tes_replica_states *states)
{
    return tes_table_has_states(states->table) && states->temperature > 0 &&
           !changes_with_time(states->sim);
}

bool tes_table_sets(const tes_replica_states *states, int parameter)
{
    const tes_controls *controls = &tes_simulation_model(states->sim)->controls;
    const int *special = states->table->special;
    bool is_pressure = false;
    for (int axis = 0; axis < 3; axis++)
        is_pressure |= controls->barostat.pressure[axis].parameter == parameter + 1;
    const bool is_temperature = controls->barostat.temperature.parameter == parameter + 1 ||
                                controls->collisions.temperature.parameter == parameter + 1;
    return !isnan(states->values[parameter]) ||
           (is_pressure && special[TES_PRESSURE_COLUMN] >= 0) ||
           (is_temperature && special[TES_TEMPERATURE_COLUMN] >= 0);
}

static bool temperatures_differ(const tes_replica_states *states)
{
    for (int state = 1; state < states->table->rows; state++)
        if (tes_state_temperature(states, state) != tes_state_temperature(states, 0)) return true;
    return false;
}

static const char *find_obstacle(const tes_replica_states *states)
{
    const tes_model *model = tes_simulation_model(states->sim);
    const tes_integrator *integrator = tes_simulation_integrator(states->sim);
    const tes_barostat *barostat = &model->controls.barostat;
    if (states->table->rows < 2 || !tes_table_has_states(states->table))
        return "needs a table of two or more states, with a temperature, a pressure or a global "
               "parameter";
    if (changes_with_time(states->sim)) return "does not go with --schedule or an annealing";
    if (states->temperature == 0 && integrator->kind == TES_CUSTOM_INTEGRATOR)
        return "cannot change a CustomIntegrator's temperature; give the one that it holds as "
               "--temperature, and none in the table";
    if (states->temperature == 0) return "needs a thermostat, above 0 K";
    if (barostat->kind != TES_NO_BAROSTAT && barostat->temperature.value != states->temperature)
        return "needs the barostat at the thermostat's temperature; --temperature sets both";
    if (temperatures_differ(states) &&
        (integrator->baths.thermostats > 0 || model->schemes.member.count > 0))
        return "cannot change the temperature of Drude's integrators, of thermostats for "
               "subsystems, or of a CustomIntegrator or a CompoundIntegrator";
    for (int k = 0; k < model->parameter_count; k++)
        if (!isnan(states->values[k]) && tes_schemes_set(&model->schemes, k))
            return "cannot exchange a global parameter that the CustomIntegrator sets";
    return NULL;
}

static tes_status change_to(tes_replica_states *states, int state, bool scales, tes_error *err)
{
    const tes_replica_table *table = states->table;
    const double from = tes_state_temperature(states, states->present),
                 to = tes_state_temperature(states, state);
    if (from != to) tes_change_temperature(states->sim, to, scales ? sqrt(to / from) : 1);
    if (table->special[TES_PRESSURE_COLUMN] >= 0)
        tes_change_pressure(states->sim, tes_replica_value(table, state, TES_PRESSURE_COLUMN, 0));
    states->present = state;
    if (table->parameters.count == 0) return TES_OK;
    return tes_simulation_set_parameters(states->sim, values_of(states, state), err);
}

tes_status tes_start_exchanging(tes_replica_states *states, int state, tes_error *err)
{
    const char *obstacle = find_obstacle(states);
    if (obstacle) return TES_FAIL(err, TES_EINPUT, "--exchange-every %s", obstacle);
    tes_expect_states(states->sim, (tes_state_values){states->values, states->table->rows},
                      temperatures_differ(states));
    return change_to(states, state, false, err);
}

tes_status tes_enter_state(tes_replica_states *states, int state, tes_error *err)
{
    return state == states->present ? TES_OK : change_to(states, state, true, err);
}

static double reduce(const tes_replica_states *states, int state, double energy)
{
    const double pressure = tes_replica_value(states->table, state, TES_PRESSURE_COLUMN, NAN);
    return (energy + tes_enthalpy_at(states->sim, pressure)) /
           (TES_BOLTZMANN * tes_state_temperature(states, state));
}

/* At one temperature, the forces that the states share add the same to each. */
tes_status tes_weigh_states(tes_replica_states *states, const int *chosen, int count,
                            double *reduced, tes_error *err)
{
    const size_t width = (size_t)parameter_count(states);
    double *values = tes_allocate((size_t)count * width, sizeof *values);
    bool is_whole = false;
    for (int k = 0; k < count; k++) {
        memcpy(values + (size_t)k * width, values_of(states, chosen[k]), width * sizeof *values);
        is_whole |=
            tes_state_temperature(states, chosen[k]) != tes_state_temperature(states, chosen[0]);
    }
    const tes_status status = tes_find_state_energies(
        states->sim, (tes_state_values){values, count}, is_whole, reduced, err);
    free(values);
    for (int k = 0; k < count; k++) reduced[k] = reduce(states, chosen[k], reduced[k]);
    return status;
}

tes_status tes_find_reduced_potentials(tes_replica_states *states, double potential,
                                       double *reduced, tes_error *err)
{
    const int count = states->table->rows;
    TES_TRY(tes_find_state_energies(states->sim, (tes_state_values){states->values, count}, false,
                                    reduced, err));
    const double own = reduced[states->present];
    for (int k = 0; k < count; k++) reduced[k] = reduce(states, k, potential + (reduced[k] - own));
    return TES_OK;
}
