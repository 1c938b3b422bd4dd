/* Checkpoints of a context. New parameters can change the pair lists, the meshes and the atom
 * types, so they too go through a checkpoint: in memory, into a simulation that is built afresh. */
#include <stdlib.h>

#include "api/context.h"
#include "setup/fingerprint.h"
#include "setup/plugins.h"

tes_changes tes_changes_copy(const tes_context *context)
{
    const tes_edits *edits = &context->changes.edits;
    return (tes_changes){tes_duplicate(context->changes.values,
                                       context->state_cache.summary.parameters, sizeof(double)),
                         {TES_DUPLICATE(*edits), edits->count, edits->count}};
}

void tes_changes_free(tes_changes *changes)
{
    free(changes->values);
    free(changes->edits.at);
    *changes = (tes_changes){0};
}

/* Builds a simulation with the changes. Parameters that cannot vary go in as options, since
 * thermostats and barostats take theirs while loading. */
static tes_status load(const tes_context *context, const tes_changes *changes,
                       const tes_checkpoint_reader *saved, tes_simulation **sim, tes_error *err)
{
    const tes_model *model = tes_simulation_model(context->sim);
    tes_options options = context->request.options;
    options.parameters.at = TES_DUPLICATE(options.parameters);
    options.parameters.capacity = options.parameters.count;
    for (int k = 0; k < model->parameter_count; k++) {
        tes_parameter parameter = model->parameters[k];
        parameter.value = changes->values[k];
        if (!parameter.varies && !isnan(parameter.value)) TES_APPEND(options.parameters, parameter);
    }
    tes_input input = tes_input_copy(&context->input);
    tes_status status = TES_ON_ROOT(context->request.comm,
                                    tes_apply_edits(&changes->edits, &input.system, err), err);
    if (status == TES_OK)
        status = tes_simulation_resume(context->request.comm, &input, &options, saved, sim, err);
    tes_input_free(&input);
    free(options.parameters.at);
    return status;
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
static tes_status replace(tes_context *context, tes_changes *changes, tes_checkpoint_reader *saved,
                          const tes_plugins *restored, tes_error *err)
{
    tes_simulation *sim = NULL;
    tes_status status = load(context, changes, saved, &sim, err);
    if (status == TES_OK) status = set_values(sim, changes->values, err);
    if (status == TES_OK) status = tes_plugins_load(restored, &saved->sections, err);
    tes_simulation_destroy(status == TES_OK ? context->sim : sim);
    if (status != TES_OK) return status;
    context->sim = sim;
    tes_changes_free(&context->changes);
    context->changes = *changes;
    *changes = (tes_changes){0};
    tes_state_cache_renew(context);
    return TES_OK;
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

tes_status tes_rebuild(tes_context *context, tes_changes *changes, tes_error *err)
{
    char *bytes = NULL;
    size_t count = 0;
    FILE *file = tes_context_is_root(context) ? open_memstream(&bytes, &count) : NULL;
    if (tes_context_is_root(context) && !file) tes_abort("out of host memory");
    tes_checkpoint_reader saved = {.head = fingerprinted_head(context)};
    if (tes_simulation_save(context->sim, &saved.head, &(tes_sections){0},
                            &(tes_output){.file = file}, err) != TES_OK)
        tes_abort("out of host memory");
    tes_status status = tes_agree(context->request.comm,
                                  file ? reopen(file, &bytes, &count, &saved, err) : TES_OK, err);
    if (status == TES_OK) {
        tes_broadcast_checkpoint(context->request.comm, &saved);
        status = replace(context, changes, &saved, NULL, err);
    }
    tes_checkpoint_close(&saved);
    free(bytes);
    tes_changes_free(changes);
    return status;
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
    tes_section_add(sections, TES_EDITS_SECTION, changes->edits.at,
                    (size_t)changes->edits.count * sizeof(tes_edit));
}

/* Measuring first keeps a state that has blown up from replacing a good checkpoint. */
tes_status tes_context_save(tes_context *context, const char *path, tes_error *err)
{
    TES_ENTER(context);
    TES_TRY(tes_state_cache_measure(context, err));
    tes_checkpoint head = fingerprinted_head(context);
    head.potential_energy = context->state_cache.measurement.potential_energy;
    tes_sections sections = {0};
    tes_output output = {0};
    add_change_sections(context, &sections);
    tes_simulation_add_stage(context->sim, true, &sections);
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

static tes_status find_changes(const tes_context *context, const char *path,
                               const tes_sections *sections, tes_changes *changes, tes_error *err)
{
    const tes_model *model = tes_simulation_model(context->sim);
    size_t value_bytes, edit_bytes;
    const double *values = tes_section_find(sections, TES_PARAMETERS_SECTION, &value_bytes);
    const tes_edit *edits = tes_section_find(sections, TES_EDITS_SECTION, &edit_bytes);
    const int64_t edit_count =
        tes_context_is_root(context) ? (int64_t)(edit_bytes / sizeof *edits) : 0;
    *changes =
        (tes_changes){tes_allocate((size_t)model->parameter_count, sizeof *values),
                      {tes_duplicate(edits, edit_count, sizeof *edits), edit_count, edit_count}};
    bool are_valid = edit_bytes % sizeof *edits == 0 &&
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

tes_status tes_context_restore(tes_context *context, const char *path, tes_error *err)
{
    TES_ENTER(context);
    tes_checkpoint_reader saved = {0};
    tes_changes changes = {0};
    tes_status status =
        TES_ON_ROOT(context->request.comm, open_saved(context, path, &saved, err), err);
    if (status == TES_OK) {
        tes_broadcast_checkpoint(context->request.comm, &saved);
        status = find_changes(context, path, &saved.sections, &changes, err);
    }
    if (status == TES_OK)
        status = replace(context, &changes, &saved, &context->request.plugins, err);
    tes_changes_free(&changes);
    tes_checkpoint_close(&saved);
    return status;
}
