/* The Engine's part in a CustomIntegrator and a CompoundIntegrator. */
#include <openmm/CustomIntegrator.h>
#include <openmm/OpenMMException.h>
#include <openmm/internal/ContextImpl.h>

#include "engine.hpp"

using namespace OpenMM;

namespace tessera
{

size_t Engine::add_member(std::function<void(Settings &)> read, const CustomIntegrator *program)
{
    Member added{std::move(read), program != nullptr};
    added.read(added.given);
    if (!members.empty()) added.first_variable = members.back().end_variable;
    added.first_per_dof = added.first_variable + (program ? program->getNumGlobalVariables() : 0);
    added.end_variable = added.first_per_dof + (program ? program->getNumPerDofVariables() : 0);
    if (program && added.given[TES_SETTING_STEP_SIZE] == 0)
        added.given[TES_SETTING_STEP_SIZE] = STAND_IN_STEP_SIZE;
    members.push_back(std::move(added));
    if (members.size() - 1 == input.current_member) {
        member = given_member = input.current_member;
        take_settings_of(member);
        given_settings[TES_SETTING_BAROSTAT_FREQUENCY] = settings[TES_SETTING_BAROSTAT_FREQUENCY];
    }
    return members.size() - 1;
}

/* The barostat's frequency is the same for all members. */
void Engine::take_settings_of(size_t index)
{
    for (size_t k = 0; k < settings.size(); k++)
        if (k != TES_SETTING_BAROSTAT_FREQUENCY)
            settings[k] = given_settings[k] = members[index].given[k];
}

void Engine::give_member()
{
    finish_steps();
    run(call_of(TES_RELAY_SELECT_INTEGRATOR, static_cast<int64_t>(member)));
    members[given_member].given = given_settings;
    take_settings_of(given_member = member);
}

void Engine::give_variables()
{
    for (const auto &[index, value] : new_globals)
        if (summary().variable[index].value != value)
            run(call_of(TES_RELAY_SET_GLOBAL_VARIABLE, index, value));
    new_globals.clear();
    for (const auto &[index, values] : new_per_dof) {
        tes_relay_call call = call_of(TES_RELAY_SET_PER_DOF_VARIABLE, index);
        call.data = const_cast<Vec3 *>(values.data());
        run(call);
    }
    new_per_dof.clear();
}

std::vector<double> Engine::global_variables(size_t of)
{
    finish_steps();
    std::vector<double> values;
    for (int k = members[of].first_variable; k < members[of].first_per_dof; k++) {
        const auto found = new_globals.find(k);
        values.push_back(found != new_globals.end() ? found->second : summary().variable[k].value);
    }
    return values;
}

void Engine::set_global_variables(size_t of, const std::vector<double> &values)
{
    refuse_in_callback();
    finish_steps();
    int index = members[of].first_variable;
    for (const double value : values) new_globals[index++] = value;
}

Vectors Engine::per_dof_variable(size_t of, int variable)
{
    finish_steps();
    const int index = members[of].first_per_dof + variable;
    if (const auto found = new_per_dof.find(index); found != new_per_dof.end())
        return found->second;
    Vectors values(held_positions.values.size());
    run(call_of(TES_RELAY_GET_PER_DOF_VARIABLE, index), values.data());
    return values;
}

void Engine::set_per_dof_variable(size_t of, int variable, const Vectors &values)
{
    refuse_in_callback();
    if (values.size() != held_positions.values.size())
        throw OpenMMException("A per-DOF variable needs one value, or one for each particle");
    finish_steps();
    new_per_dof[members[of].first_per_dof + variable] = values;
}

void Engine::follow_program(CustomIntegrator &program, const std::set<std::string> &names)
{
    finish_steps();
    const tes_summary &known = summary();
    for (int k = 0; k < known.parameters; k++) {
        const std::string name = known.parameter_names[k];
        if (!names.count(name)) continue;
        context.setParameter(name, known.parameter_values[k]);
        given_parameters[name] = known.parameter_values[k];
    }
    double &step_size = given_settings[TES_SETTING_STEP_SIZE];
    time += known.step_size - step_size;
    step_size = settings[TES_SETTING_STEP_SIZE] = known.step_size;
    program.setStepSize(step_size);
}

} // namespace tessera
