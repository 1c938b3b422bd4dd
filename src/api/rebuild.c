/* Checkpoints of a context. A change that needs other pair lists, meshes or kernels goes through a
 * checkpoint too: in memory, into a simulation that is built afresh. */
#include <stdlib.h>
#include <string.h>

#include "api/context.h"
#include "engine/live/controls.h"
#include "setup/fingerprint.h"
#include "setup/plugins.h"

/* The words of a checkpoint's TES_CONTEXT_KEY. */
typedef struct {
    double setting[TES_SETTINGS];
    int64_t is_unconstrained, has_own_clock, step;
    double time;
    uint64_t barostat_seed, collision_seed;
} saved_settings;

tes_changes tes_changes_copy(const tes_context *context)
{
    tes_changes copy = context->changes;
    copy.values =
        tes_duplicate(copy.values, context->state_cache.summary.parameters, sizeof(double));
    return copy;
}

void tes_revised_free(tes_input *revised)
{
    if (revised) tes_input_free(revised);
    free(revised);
}

static void take_settings(const double *setting, tes_recipe *recipe)
{
    tes_system *system = &recipe->input.system;
    if (setting[TES_SETTING_STEP_SIZE] > 0) recipe->options.dt = setting[TES_SETTING_STEP_SIZE];
    if (!isnan(setting[TES_SETTING_CONSTRAINT_TOLERANCE]))
        recipe->input.integrator.tolerance = setting[TES_SETTING_CONSTRAINT_TOLERANCE];
    if (!isnan(setting[TES_SETTING_FORCE_GROUPS]))
        recipe->options.groups = recipe->input.integrator.groups =
            (uint32_t)setting[TES_SETTING_FORCE_GROUPS];
    if (!(setting[TES_SETTING_BAROSTAT_FREQUENCY] > 0)) return;
    if (system->controls.barostat.kind == TES_NO_BAROSTAT && system->idle_barostats == 1)
        system->controls.barostat = system->idle_barostat;
    system->controls.barostat.every = (int)setting[TES_SETTING_BAROSTAT_FREQUENCY];
}

/* Thermostats and barostats take their parameters while loading, so those go in as options. */
tes_recipe tes_recipe_of(const tes_context *context, const tes_changes *changes,
                         const tes_input *revised)
{
    const tes_model *model = tes_simulation_model(context->sim);
    tes_recipe recipe = {tes_input_copy(revised ? revised : &context->input),
                         context->request.options};
    take_settings(changes->setting, &recipe);
    tes_parameters *given = &recipe.options.parameters;
    given->at = TES_DUPLICATE(*given);
    given->capacity = given->count;
    for (int k = 0; k < model->parameter_count; k++) {
        tes_parameter parameter = model->parameters[k];
        parameter.value = changes->values[k];
        if (!isnan(parameter.value) && tes_is_control(&recipe.input.system.controls, k))
            TES_APPEND(*given, parameter);
    }
    return recipe;
}

void tes_recipe_free(tes_recipe *recipe)
{
    tes_input_free(&recipe->input);
    free(recipe->options.parameters.at);
}

static const saved_settings *find_settings(const tes_sections *sections)
{
    const tes_keyed_state *state = tes_find_keyed_state(sections, TES_CONTEXT_KEY);
    return state ? (const saved_settings *)state->word : NULL;
}

/* A context whose settings are the input's needs no section, and so keeps the older formats. */
static void add_settings(const tes_context *context, const tes_changes *changes,
                         tes_sections *sections)
{
    const tes_integrator_state state = tes_get_integrator_state(context->sim);
    saved_settings own = {.is_unconstrained = context->request.options.dynamics &&
                                              tes_is_unconstrained(context->sim),
                          .has_own_clock = changes->has_own_clock,
                          .step = state.step,
                          .time = tes_simulation_time(context->sim),
                          .barostat_seed = state.barostat_seed,
                          .collision_seed = state.collision_seed};
    bool is_needed = own.is_unconstrained || own.has_own_clock;
    for (int k = 0; k < TES_SETTINGS; k++) {
        own.setting[k] = changes->setting[k];
        is_needed |= !isnan(own.setting[k]);
    }
    if (is_needed)
        tes_add_keyed_state(sections, TES_CONTEXT_KEY, 0, &own, sizeof own / sizeof(int64_t));
}

static void restore_clock(tes_simulation *sim, const saved_settings *saved)
{
    if (saved->is_unconstrained) tes_mark_unconstrained(sim);
    if (saved->has_own_clock)
        tes_set_integrator_state(sim,
                                 &(tes_integrator_state){.step = saved->step,
                                                         .barostat_seed = saved->barostat_seed,
                                                         .collision_seed = saved->collision_seed});
    if (saved->has_own_clock || !isnan(saved->setting[TES_SETTING_STEP_SIZE]))
        tes_set_clock(sim, saved->step, saved->time);
}

static tes_status set_values(tes_simulation *sim, const double *values, tes_error *err)
{
    const tes_model *model = tes_simulation_model(sim);
    for (int k = 0; k < model->parameter_count; k++) {
        const tes_parameter *parameter = &model->parameters[k];
        if (!parameter->varies && !isnan(values[k]) && parameter->value != values[k])
            return TES_FAIL(err, TES_EINPUT,
                            "%s is held at %g by --pressure or --temperature, so it cannot be set",
                            parameter->name, parameter->value);
    }
    return tes_simulation_set_parameters(sim, values, err);
}

/* Replaces the context's simulation. The old one is destroyed last, so that a failure leaves it. */
static tes_status replace(tes_context *context, tes_changes *changes, const tes_input *revised,
                          tes_checkpoint_reader *saved, const tes_plugins *restored, tes_error *err)
{
    tes_simulation *sim = NULL;
    tes_drop_evaluators(context);
    tes_recipe recipe = tes_recipe_of(context, changes, revised);
    tes_status status = tes_simulation_resume(context->request.comm, &recipe.input, &recipe.options,
                                              saved, &sim, err);
    tes_recipe_free(&recipe);
    if (status == TES_OK) status = set_values(sim, changes->values, err);
    if (status == TES_OK) status = tes_apply_settings(context, changes, sim, err);
    if (status == TES_OK) status = tes_plugins_load(restored, &saved->sections, err);
    tes_simulation_destroy(status == TES_OK ? context->sim : sim);
    if (status != TES_OK) return status;
    const saved_settings *settings = find_settings(&saved->sections);
    if (settings) restore_clock(sim, settings);
    context->sim = sim;
    context->replaced.simulations++;
    if (tes_simulation_plan(sim)->machine.is_gpu &&
        tes_simulation_plan(sim)->machine.real_bytes == sizeof(double))
        context->request.options.precision = TES_PRECISION_DOUBLE; /* For the evaluators. */
    free(context->changes.values);
    context->changes = *changes;
    changes->values = NULL;
    tes_state_cache_renew(context);
    return TES_OK;
}

/* A checkpoint is of the state just after a repartition. */
static tes_status end_interval(tes_context *context, tes_error *err)
{
    const tes_status status = tes_simulation_end_interval(context->sim, err);
    tes_state_cache_renew(context);
    return status;
}

static tes_checkpoint fingerprinted_head(const tes_context *context)
{
    tes_checkpoint head = {.cut_from = -1};
    tes_fingerprint_input(&context->input, &context->request.options, &head);
    return head;
}

static tes_status reopen(FILE *written, char *const *bytes, const size_t *count,
                         tes_checkpoint_reader *saved, tes_error *err)
{
    if (fclose(written) != 0) tes_abort("out of host memory");
    return tes_checkpoint_adopt(saved, fmemopen(*bytes, *count, "rb"), (int64_t)*count,
                                "the present state", err);
}

static tes_status rebuild(tes_context *context, tes_changes *changes, tes_error *err)
{
    TES_TRY(end_interval(context, err));
    tes_sections sections = {0};
    add_settings(context, changes, &sections);
    char *bytes = NULL;
    size_t count = 0;
    FILE *file = tes_context_is_root(context) ? open_memstream(&bytes, &count) : NULL;
    if (tes_context_is_root(context) && !file) tes_abort("out of host memory");
    tes_checkpoint_reader saved = {.head = fingerprinted_head(context)};
    if (tes_simulation_save(context->sim, &saved.head, &sections, &(tes_output){.file = file},
                            err) != TES_OK)
        tes_abort("out of host memory");
    tes_status status = tes_agree(context->request.comm,
                                  file ? reopen(file, &bytes, &count, &saved, err) : TES_OK, err);
    if (status == TES_OK) {
        tes_broadcast_checkpoint(context->request.comm, &saved);
        status = replace(context, changes, context->revised, &saved, NULL, err);
    }
    tes_checkpoint_close(&saved);
    free(bytes);
    free(sections.at);
    return status;
}

tes_status tes_rebuild(tes_context *context, tes_changes *changes, tes_error *err)
{
    const tes_status status = rebuild(context, changes, err);
    free(changes->values);
    return status;
}

tes_status tes_change_to_double(tes_context *context, tes_error *err)
{
    context->request.options.precision = TES_PRECISION_DOUBLE;
    tes_changes changes = tes_changes_copy(context);
    return tes_rebuild(context, &changes, err);
}

static void add_change_sections(const tes_context *context, tes_sections *sections)
{
    const tes_changes *changes = &context->changes;
    const size_t parameters = (size_t)context->state_cache.summary.parameters;
    bool is_any_set = false;
    for (size_t k = 0; k < parameters; k++) is_any_set |= !isnan(changes->values[k]);
    if (is_any_set)
        tes_section_add(sections, TES_PARAMETERS_SECTION, changes->values,
                        parameters * sizeof(double));
    add_settings(context, changes, sections);
    if (!context->revised) return;
    const tes_edits edits = tes_edits_between(&context->input.system, &context->revised->system);
    tes_section_add(sections, TES_EDITS_SECTION, edits.at, (size_t)edits.count * sizeof *edits.at);
    free(edits.at);
}

/* Measuring first keeps a state that has blown up from replacing a good checkpoint. */
tes_status tes_context_save(tes_context *context, const char *path, tes_error *err)
{
    TES_ENTER(context);
    TES_TRY(end_interval(context, err));
    TES_TRY(tes_state_cache_measure(context, err));
    tes_checkpoint head = fingerprinted_head(context);
    head.potential_energy = context->state_cache.measurement.potential_energy;
    tes_sections sections = {0};
    tes_output output = {0};
    add_change_sections(context, &sections);
    tes_simulation_add_stage(context->sim, &head, true, &sections);
    tes_status status = tes_plugins_save(&context->request.plugins, &sections, err);
    if (status == TES_OK)
        status = TES_ON_ROOT(context->request.comm,
                             tes_output_open_temporary(&output, NULL, path, err), err);
    if (status == TES_OK)
        status = tes_simulation_save(context->sim, &head, &sections, &output, err);
    free(sections.at);
    return tes_agree(context->request.comm, tes_output_commit(&output, NULL, status, err), err);
}

static tes_status open_saved(const tes_context *context, const char *path,
                             tes_checkpoint_reader *saved, tes_error *err)
{
    const tes_checkpoint own = fingerprinted_head(context);
    TES_TRY(tes_checkpoint_open(saved, path, err));
    return tes_check_same_input(path, "load the files, options and plug-ins that it was saved with",
                                &saved->head, &own, &context->input,
                                context->request.options.copies, err);
}

static bool take_saved_settings(const tes_context *context, const tes_sections *sections,
                                tes_changes *changes)
{
    for (int k = 0; k < TES_SETTINGS; k++) changes->setting[k] = NAN;
    const tes_keyed_state *state = tes_find_keyed_state(sections, TES_CONTEXT_KEY);
    if (!state) return true;
    if ((size_t)state->count * sizeof *state->word != sizeof(saved_settings)) return false;
    const saved_settings *saved = find_settings(sections);
    changes->has_own_clock = saved->has_own_clock;
    memcpy(changes->setting, saved->setting, sizeof saved->setting);
    /* Those of a CompoundIntegrator may be for another member, and are checked once that is
     * current. */
    for (int k = 0; k < TES_SETTINGS; k++)
        if (!isnan(saved->setting[k]) &&
            (context->state_cache.summary.integrators == 0 ||
             k > TES_SETTING_CONSTRAINT_TOLERANCE) &&
            tes_check_setting(context, (tes_setting_id)k, saved->setting[k], &(tes_error){0}) !=
                TES_OK)
            return false;
    return saved->step >= 0 && saved->step <= INT64_MAX / 2 && isfinite(saved->time);
}

static tes_status find_changes(const tes_context *context, const char *path,
                               const tes_sections *sections, tes_changes *changes, tes_error *err)
{
    const tes_model *model = tes_simulation_model(context->sim);
    size_t value_bytes, edit_bytes;
    const double *values = tes_section_find(sections, TES_PARAMETERS_SECTION, &value_bytes);
    tes_section_find(sections, TES_EDITS_SECTION, &edit_bytes);
    changes->values = tes_allocate((size_t)model->parameter_count, sizeof *values);
    bool are_valid = take_saved_settings(context, sections, changes) &&
                     edit_bytes % sizeof(tes_edit) == 0 &&
                     (!values || value_bytes == (size_t)model->parameter_count * sizeof *values);
    for (int k = 0; k < model->parameter_count && are_valid; k++) {
        changes->values[k] = values ? values[k] : NAN;
        are_valid = isnan(changes->values[k]) ||
                    (isfinite(changes->values[k]) && !tes_is_scheduled(&model->live_parameters, k));
    }
    return are_valid
               ? TES_OK
               : TES_FAIL(err, TES_EINPUT, "%.900s is damaged: its parameters are not valid", path);
}

static tes_status revise_input(const tes_context *context, const tes_sections *sections,
                               tes_input **revised, tes_error *err)
{
    size_t bytes;
    const tes_edit *edits = tes_section_find(sections, TES_EDITS_SECTION, &bytes);
    if (!edits) return TES_OK;
    const tes_input copy = tes_input_copy(&context->input);
    *revised = tes_duplicate(&copy, 1, sizeof copy);
    return tes_apply_edits(edits, (int64_t)(bytes / sizeof *edits), &(*revised)->system, err);
}

tes_status tes_context_restore(tes_context *context, const char *path, tes_error *err)
{
    TES_ENTER(context);
    MPI_Comm comm = context->request.comm;
    tes_checkpoint_reader saved = {0};
    tes_changes changes = {0};
    tes_input *revised = NULL;
    tes_status status = TES_ON_ROOT(comm, open_saved(context, path, &saved, err), err);
    if (status == TES_OK) {
        tes_broadcast_checkpoint(comm, &saved);
        status = find_changes(context, path, &saved.sections, &changes, err);
    }
    if (status == TES_OK)
        status = TES_ON_ROOT(comm, revise_input(context, &saved.sections, &revised, err), err);
    if (status == TES_OK)
        status = replace(context, &changes, revised, &saved, &context->request.plugins, err);
    tes_revised_free(status == TES_OK ? context->revised : revised);
    if (status == TES_OK) context->revised = revised;
    free(changes.values);
    tes_checkpoint_close(&saved);
    return status;
}
