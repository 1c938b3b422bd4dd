#include "setup/schemes.h"

#include <string.h>

#include "model/scheme/actions.h"
#include "model/scheme/analysis.h"
#include "setup/live_parameters.h"
#include "setup/notices.h"

static const tes_definition *find(const tes_definitions *all, const char *name)
{
    for (int64_t k = 0; k < all->count; k++)
        if (strcmp(all->at[k].name, name) == 0) return &all->at[k];
    return NULL;
}

static bool is_set(const tes_scheme_input *scheme, const char *name)
{
    for (int64_t k = 0; k < scheme->computations.count; k++)
        if (strcmp(scheme->computations.at[k].variable, name) == 0) return true;
    return false;
}

/* A variable that the program never sets is a setting, such as kT. Where one differs, the State is
 * from another stage, and what it has worked out from the old value must not be carried on. */
static bool are_own(const tes_scheme_input *scheme, const tes_definitions *own,
                    const tes_definitions *saved, int64_t atoms)
{
    int64_t found = 0;
    for (const tes_definition *a = own->at; a && a < own->at + own->count; a++) {
        const tes_definition *b = find(saved, a->name);
        if (!b && !tes_state_can_hold(a->name)) continue;
        found++;
        if (!b || a->values.count == 0 || b->values.count != (atoms ? 3 * atoms : 1)) return false;
        for (int64_t k = 0; k < (is_set(scheme, a->name) ? 0 : b->values.count); k++) {
            const double mine = a->values.at[k % a->values.count];
            if (fabs(mine - b->values.at[k]) > 1e-12 * fabs(mine)) return false;
        }
    }
    return found == saved->count;
}

static void swap_definitions(tes_definitions *own, tes_definitions *saved)
{
    for (int64_t k = 0; k < own->count; k++) {
        tes_definition *other = (tes_definition *)find(saved, own->at[k].name), before = own->at[k];
        if (!other) continue;
        own->at[k].values = other->values;
        other->values = before.values;
    }
}

/* Says whether the State's variables are all taken. */
static bool take_variables(tes_input *input)
{
    tes_schemes_input *own = input->schemes, *saved = input->state.variables;
    if (!own || own->members.count != saved->members.count) return false;
    for (int64_t k = 0; k < own->members.count; k++) {
        const tes_scheme_input *a = &own->members.at[k], *b = &saved->members.at[k];
        if (!are_own(a, &a->globals, &b->globals, 0) ||
            !are_own(a, &a->per_dof, &b->per_dof, tes_system_atoms(&input->system)))
            return false;
    }
    for (int64_t k = 0; k < own->members.count; k++) {
        swap_definitions(&own->members.at[k].globals, &saved->members.at[k].globals);
        swap_definitions(&own->members.at[k].per_dof, &saved->members.at[k].per_dof);
    }
    return true;
}

static bool has_variables(const tes_schemes_input *all)
{
    for (int64_t k = 0; all && k < all->members.count; k++)
        if (all->members.at[k].globals.count + all->members.at[k].per_dof.count > 0) return true;
    return false;
}

void tes_take_schemes(const tes_options *options, bool resumes, tes_input *input)
{
    FILE *notices = options->dynamics && !resumes ? options->notices : NULL;
    if (input->schemes && options->integrator != TES_NO_INTEGRATOR) {
        tes_schemes_input_destroy(input->schemes);
        input->schemes = NULL;
    }
    if (input->state.omits_variables)
        tes_note(notices,
                 "%s: its integrator's variables are left out; only an XML State hands them on",
                 input->state.path);
    if (!input->schemes || !has_variables(input->state.variables)) return;
    input->state.has_boost &= !has_variables(input->schemes);
    if (take_variables(input))
        tes_note(notices, "%s: the integrator's variables go on from their values here",
                 input->state.path);
    else
        tes_note(
            notices,
            "%s: its integrator's variables are left out, since %s has others, or other settings",
            input->state.path, input->integrator_path);
}

static tes_status take_parameter(tes_input *input, const tes_model *model, int parameter, bool sets,
                                 tes_error *err)
{
    tes_system *system = &input->system;
    tes_parameter *own = &system->parameters.at[parameter];
    const bool is_control = tes_is_control(&system->controls, parameter);
    if (tes_is_scheduled(&model->live_parameters, parameter))
        return TES_FAIL(err, TES_EINPUT,
                        "--schedule is not supported for %s, since the CustomIntegrator uses it; "
                        "let its program set it",
                        own->name);
    if (!sets) return TES_OK;
    if (is_control && tes_forces_use_parameter(system, parameter))
        return TES_FAIL(err, TES_EINPUT,
                        "%s: setting %s is not supported, since both a force and a thermostat or a "
                        "barostat use it",
                        input->integrator_path, own->name);
    own->varies = !is_control;
    own->is_carried = true;
    model->schemes.parameter_use.at[parameter] = TES_SET_ON_DEVICE;
    return TES_OK;
}

static tes_status take_step(const tes_options *options, const tes_parsed_step *step,
                            tes_input *input, tes_model *model, tes_error *err)
{
    if (options->dynamics && step->cache > 0)
        input->system.separate_groups |= 1U << (step->cache - 1);
    input->integrator.uses_seed |= options->dynamics && step->is_random;
    for (int64_t k = 0; k < step->scalars.count; k++) {
        const int parameter = step->scalars.at[k] - TES_FIRST_PARAMETER_SCALAR;
        if (parameter >= 0 && parameter < input->system.parameters.count)
            TES_TRY(take_parameter(input, model, parameter, false, err));
    }
    if (step->target.kind != TES_OPERAND_PARAMETER) return TES_OK;
    return take_parameter(input, model, step->target.index - TES_FIRST_PARAMETER_SCALAR, true, err);
}

/* Tells the System what the programs ask of its forces. */
static tes_status prepare_system(const tes_options *options, const tes_parsed_schemes *parsed,
                                 tes_input *input, tes_model *model, tes_error *err)
{
    for (int k = 0; k < input->system.parameters.count; k++)
        TES_APPEND(model->schemes.parameter_use, TES_NEVER_SET);
    for (int64_t member = 0; member < parsed->count; member++) {
        const tes_parsed_scheme *own = &parsed->at[member];
        input->system.needs_constrained_terms |=
            options->dynamics && tes_needs_constrained_terms(own);
        for (int64_t k = 0; k < own->steps.count; k++)
            TES_TRY(take_step(options, &own->steps.at[k], input, model, err));
        TES_TRY(take_step(options, &own->kinetic_energy, input, model, err));
    }
    return TES_OK;
}

static bool host_applies(const tes_model *model, int parameter)
{
    const tes_formulae *formulae = &model->formulae;
    for (int64_t k = 0; k < model->live_parameters.live_offsets.count; k++)
        if (model->live_parameters.live_offsets.at[k].parameter == parameter) return true;
    const bool needs_tails = model->schemes.energy.count > 0 || model->inner_forces > 0 ||
                             formulae->atm.is_apart ||
                             model->controls.barostat.kind != TES_NO_BAROSTAT;
    for (int64_t k = 0; k < formulae->pairs.count && needs_tails; k++)
        if (formulae->pairs.at[k].has_tail &&
            tes_program_reads(&formulae->code, &formulae->pairs.at[k].program, parameter))
            return true;
    return tes_is_control(&model->controls, parameter);
}

static void compile(const tes_parsed_schemes *parsed, tes_model *model)
{
    tes_schemes *schemes = &model->schemes;
    const bool has_coupled = model->coupled_constraints > 0;
    for (int k = 0; k < schemes->parameter_use.count; k++)
        if (tes_schemes_set(schemes, k) && host_applies(model, k))
            schemes->parameter_use.at[k] = TES_SET_THROUGH_HOST;
    for (int64_t k = 0; k < parsed->count; k++) {
        tes_scheme *scheme = &schemes->member.at[k];
        tes_make_actions(&parsed->at[k], has_coupled, schemes, scheme);
        tes_find_wanted_energies(schemes, scheme);
        if (scheme->updates_state && model->controls.com_removal_every)
            tes_find_momentum_kernel(schemes, scheme);
        schemes->keeps_arms |= scheme->does & TES_CONSTRAINS_POSITIONS && model->constraints > 0 &&
                               (has_coupled || scheme->does & TES_ENDS_UNCONSTRAINED);
    }
}

static tes_status check_options(const tes_options *options, const tes_input *input,
                                const tes_model *model, tes_error *err)
{
    const tes_scheme *scheme = &model->schemes.member.at[model->schemes.current];
    const tes_controls *controls = &model->controls;
    if (options->mesh_every > 1)
        return TES_FAIL(err, TES_EINPUT,
                        "--mesh-every does not go with a CustomIntegrator or a CompoundIntegrator; "
                        "a program can give the reciprocal part's force group a step of its own");
    if (scheme->sets_step_size && options->schedules.count > 0)
        return TES_FAIL(err, TES_EINPUT, "--schedule does not go with a program that sets dt");
    if (options->dynamics && scheme->settings.kind == TES_CUSTOM_INTEGRATOR &&
        !scheme->updates_state &&
        (controls->com_removal_every || controls->collisions.exists ||
         controls->barostat.kind != TES_NO_BAROSTAT))
        tes_note(options->notices,
                 "%s: the program never updates the Context's state, so no barostat, "
                 "AndersenThermostat or CMMotionRemover acts",
                 input->integrator_path);
    return TES_OK;
}

tes_status tes_build_with_schemes(const tes_options *options, tes_input *input, const int copies[3],
                                  uint32_t groups, tes_model *model, tes_atom_record **atom_records,
                                  tes_error *err)
{
    if (!input->schemes) return tes_model_build(input, copies, groups, model, atom_records, err);
    tes_parsed_schemes parsed = {0};
    tes_status status = tes_parse_schemes(input, &model->schemes, &parsed, err);
    if (status == TES_OK) status = prepare_system(options, &parsed, input, model, err);
    if (status == TES_OK) status = tes_model_build(input, copies, groups, model, atom_records, err);
    if (status == TES_OK) compile(&parsed, model);
    tes_parsed_schemes_free(&parsed);
    return status == TES_OK ? check_options(options, input, model, err) : status;
}
