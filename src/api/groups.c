/* Energies and forces of any force groups.
 *
 * A simulation's kernels fuse all its forces, and its steps must not pay for a choice among them.
 * So other groups than the integrator's go to evaluators: simulations of just those groups, which
 * are given the positions when they are asked for something. */
#include <stdlib.h>
#include <string.h>

#include "api/context.h"
#include "engine/live/controls.h"
#include "setup/dialect.h"
#include "system/scheme/input.h"

/* The evaluators hold about so many atoms on each rank together, but there is always room for one.
 */
enum { ATOMS_IN_EVALUATORS = 2000000 };

static bool has_energy(const tes_force *force)
{
    return !strstr(force->type, "Barostat") && strcmp(force->type, "CMMotionRemover") != 0 &&
           strcmp(force->type, "AndersenThermostat") != 0;
}

static uint32_t groups_in_use(const tes_model *model)
{
    uint32_t used = 0;
    for (int k = 0; k < model->force_count; k++)
        if (has_energy(&model->forces[k])) used |= 1U << model->forces[k].group;
    for (int k = 0; k < model->nonbonded_forces; k++)
        if (model->nb_set[k].settings.method >= TES_EWALD)
            used |= 1U << model->nb_set[k].settings.reciprocal_group;
    return used;
}

/* Whether the groups have just one part of an Ewald sum. That must then be split as in OpenMM. */
static bool split_a_sum(const tes_model *model, uint32_t groups)
{
    for (int k = 0; k < model->nonbonded_forces; k++) {
        const tes_nonbonded *settings = &model->nb_set[k].settings;
        if (settings->method >= TES_EWALD && (groups >> model->forces[settings->force].group & 1) !=
                                                 (groups >> settings->reciprocal_group & 1))
            return true;
    }
    return false;
}

static tes_status build(const tes_context *context, uint32_t groups, bool minimizes,
                        const tes_box *box, tes_simulation **sim, tes_error *err)
{
    tes_recipe recipe = tes_recipe_of(context, &context->changes, context->revised);
    tes_options *options = &recipe.options;
    options->dynamics = options->draws_velocities = false;
    tes_schemes_input_destroy(recipe.input.schemes);
    recipe.input.schemes = NULL;
    if (recipe.input.integrator.kind == TES_CUSTOM_INTEGRATOR)
        recipe.input.integrator.kind = TES_VERLET;
    options->minimizes = minimizes;
    options->takes_state_as_given = true;
    if (options->schedules.count > 0) { /* A barostat may have its pressure from one. */
        options->barostat = TES_AS_GIVEN;
        options->barostat_time = 0;
    }
    options->schedules.count = options->mesh_every = 0;
    options->groups = recipe.input.integrator.groups = groups;
    if (split_a_sum(tes_simulation_model(context->sim), groups)) {
        options->mesh = TES_MESH_PME;
        options->coulomb_cutoff = 0;
        if (options->strategy == TES_STRATEGY_MULTILEVEL) options->strategy = TES_STRATEGY_AUTO;
        options->mesh_levels = 0;
    }
    if (box) recipe.input.state.box = *box;
    const tes_status status =
        tes_simulation_create(context->request.comm, &recipe.input, options, sim, err);
    tes_recipe_free(&recipe);
    return status;
}

/* Groups without a periodic pair force can make an open system, whose terms keep its first box. */
static bool can_follow(const tes_context *context, const tes_simulation *sim)
{
    const tes_model *own = tes_simulation_model(sim);
    const tes_box *box = tes_model_stated_box(tes_simulation_model(context->sim));
    return !own->is_open || tes_box_equals(&own->tile, box);
}

/* Plug-ins may read the velocities and the time too. */
static tes_status follow(const tes_context *context, tes_simulation *sim, tes_error *err)
{
    const tes_model *from = tes_simulation_model(context->sim), *own = tes_simulation_model(sim);
    const bool has_plugins = tes_plugin_count(context->request.options.plugins) > 0;
    const tes_box *box = tes_model_stated_box(from);
    tes_dvec *positions = tes_simulation_gather(context->sim, TES_POSITIONS),
             *velocities = has_plugins ? tes_simulation_gather(context->sim, TES_VELOCITIES) : NULL;
    const tes_new_state state = {.has_positions = true,
                                 .has_velocities = has_plugins,
                                 .has_box = !own->is_open && !tes_box_equals(&own->box, box),
                                 .positions = positions,
                                 .velocities = velocities,
                                 .box = *box,
                                 .is_as_given = true};
    tes_simulation_attach(sim);
    tes_status status = tes_simulation_set_state(sim, &state, err);
    free(velocities);
    free(positions);
    if (has_plugins)
        tes_set_clock(sim, tes_simulation_step(context->sim), tes_simulation_time(context->sim));

    double *values = tes_allocate((size_t)own->parameter_count, sizeof *values);
    bool differ = false;
    for (int k = 0; k < own->parameter_count; k++) {
        const tes_parameter *parameter = &own->parameters[k];
        const double value = from->parameters[k].value;
        values[k] = parameter->varies && parameter->value != value ? value : NAN;
        differ |= !isnan(values[k]);
    }
    if (status == TES_OK && differ) status = tes_simulation_set_parameters(sim, values, err);
    free(values);
    return status;
}

static tes_status build_for_box(const tes_context *context, uint32_t groups, bool minimizes,
                                tes_simulation **sim, tes_error *err)
{
    const tes_model *model = tes_simulation_model(context->sim);
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    if (!dialect->can_set_state)
        return TES_FAIL(err, TES_EINPUT, "%s is not supported for a %s",
                        minimizes ? "minimising" : "a choice of force groups", dialect->noun);
    TES_TRY(build(context, groups, minimizes, NULL, sim, err));
    if (can_follow(context, *sim)) return TES_OK;
    tes_simulation_destroy(*sim);
    return build(context, groups, minimizes, tes_model_stated_box(model), sim, err);
}

tes_status tes_make_companion(tes_context *context, uint32_t groups, bool minimizes,
                              tes_simulation **sim, tes_error *err)
{
    TES_TRY(build_for_box(context, groups, minimizes, sim, err));
    const tes_status status = follow(context, *sim, err);
    if (status != TES_OK) tes_simulation_destroy(*sim);
    return status;
}

void tes_drop_evaluators(tes_context *context)
{
    for (int64_t k = 0; k < context->evaluators.count; k++)
        tes_simulation_destroy(context->evaluators.at[k].sim);
    context->evaluators.count = 0;
}

static tes_evaluator take_out(tes_context *context, int64_t k)
{
    tes_evaluator *at = context->evaluators.at + k;
    const tes_evaluator own = *at;
    memmove(at, at + 1, (size_t)(--context->evaluators.count - k) * sizeof *at);
    return own;
}

static void make_room(tes_context *context)
{
    const int64_t per_rank =
        tes_simulation_model(context->sim)->atoms / tes_rank_count(context->request.comm) + 1;
    const int64_t count = context->evaluators.count;
    if (count >= TES_FORCE_GROUPS || (count > 0 && (count + 1) * per_rank > ATOMS_IN_EVALUATORS))
        tes_simulation_destroy(take_out(context, 0).sim);
}

/* Leaves the evaluator of these groups last, and up to date. */
static tes_status evaluate_aside(tes_context *context, uint32_t groups, tes_error *err)
{
    tes_evaluator own = {.groups = groups, .version = -1};
    for (int64_t k = 0; k < context->evaluators.count && !own.sim; k++)
        if (context->evaluators.at[k].groups == groups) own = take_out(context, k);
    if (own.sim && !can_follow(context, own.sim)) {
        tes_simulation_destroy(own.sim);
        own.sim = NULL;
    }
    if (!own.sim) {
        make_room(context);
        TES_TRY(build_for_box(context, groups, false, &own.sim, err));
    }
    tes_status status = TES_OK;
    if (own.version != context->version) {
        status = follow(context, own.sim, err);
        if (status == TES_OK) status = tes_simulation_evaluate(own.sim, &own.energies, err);
        own.version = context->version;
    }
    if (status == TES_OK)
        TES_APPEND(context->evaluators, own);
    else
        tes_simulation_destroy(own.sim);
    return status;
}

/* The groups to evaluate. Energies alone are summed by group, so more groups can serve for them. */
static uint32_t groups_to_evaluate(const tes_model *model, uint32_t groups, bool wants_forces)
{
    const uint32_t used = groups_in_use(model), own = model->groups & used;
    if (wants_forces || model->formulae.derivatives.count > 0 || split_a_sum(model, groups))
        return groups;
    return groups & ~own ? used : own;
}

static double sum_of_groups(const tes_energies *energies, uint32_t groups)
{
    double sum = 0;
    for (int group = 0; group < TES_FORCE_GROUPS; group++)
        if (groups >> group & 1) sum += energies->by_group[group];
    return sum;
}

tes_status tes_context_evaluate(tes_context *context, uint32_t groups, int wants_forces,
                                double *forces, const tes_group_energy **out, tes_error *err)
{
    static const tes_energies NONE = {0};
    TES_ENTER(context);
    *out = NULL;
    const tes_model *model = tes_simulation_model(context->sim);
    const uint32_t used = groups_in_use(model);
    groups &= used;
    const uint32_t evaluated = groups_to_evaluate(model, groups, wants_forces);
    const tes_energies *energies = &NONE;
    tes_simulation *sim = NULL;
    if (groups && evaluated == (model->groups & used)) {
        TES_TRY(tes_state_cache_evaluate(context, err));
        sim = context->sim;
        energies = &context->state_cache.energies;
    } else if (groups) {
        TES_TRY(evaluate_aside(context, evaluated, err));
        sim = context->evaluators.at[context->evaluators.count - 1].sim;
        energies = &context->evaluators.at[context->evaluators.count - 1].energies;
    }
    if (wants_forces && sim) tes_deliver_field(context, sim, TES_FIELD_FORCES, forces);
    if (wants_forces && !sim && forces) memset(forces, 0, (size_t)model->atoms * sizeof(tes_dvec));

    double *derivatives = context->state_cache.values + 2 * (ptrdiff_t)model->parameter_count;
    tes_list_derivatives(model, energies, derivatives);
    context->state_cache.group_energy = (tes_group_energy){
        evaluated == groups ? energies->potential : sum_of_groups(energies, groups), derivatives};
    *out = &context->state_cache.group_energy;
    return TES_OK;
}

/* Of an evaluation that has these groups, and perhaps others. */
static tes_status evaluate_at_least(tes_context *context, uint32_t groups,
                                    const tes_energies **energies, tes_error *err)
{
    const bool is_aside = groups & ~tes_simulation_model(context->sim)->groups;
    TES_TRY(is_aside ? evaluate_aside(context, groups, err)
                     : tes_state_cache_evaluate(context, err));
    *energies = is_aside ? &context->evaluators.at[context->evaluators.count - 1].energies
                         : &context->state_cache.energies;
    return TES_OK;
}

tes_status tes_context_get_transfer_energies(tes_context *context, tes_transfer_energies *out,
                                             tes_error *err)
{
    TES_ENTER(context);
    const tes_model *model = tes_simulation_model(context->sim);
    const int force = tes_find_atm_force(model);
    if (force < 0) return TES_FAIL(err, TES_EINPUT, "the System has no ATMForce");
    const tes_energies *energies;
    TES_TRY(evaluate_at_least(context, 1U << model->forces[force].group, &energies, err));
    const tes_atm_energies *own = &energies->atm;
    if (out) *out = (tes_transfer_energies){own->u0, own->u1, own->perturbation, own->energy};
    return TES_OK;
}

tes_status tes_context_get_cvs(tes_context *context, double *values, tes_error *err)
{
    TES_ENTER(context);
    const tes_model *model = tes_simulation_model(context->sim);
    uint32_t groups = 0;
    for (int k = 0; k < model->inner_forces; k++)
        groups |= 1U << model->forces[model->first_inner_force + k].group;
    if (!groups) return TES_OK;
    const tes_energies *energies;
    TES_TRY(evaluate_at_least(context, groups, &energies, err));
    if (values) memcpy(values, energies->by_cv, (size_t)model->inner_forces * sizeof *values);
    return TES_OK;
}
