/* Making, stepping and unmaking a context. */
#include "api/context.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "setup/reading.h"

tes_status tes_context_enter(tes_context *context, tes_error *err)
{
    if (!context) return TES_FAIL(err, TES_EINPUT, "the context is NULL");
    TES_TRY(tes_check_communicator(context->request.comm, err));
    if (context->is_busy)
        return TES_FAIL(err, TES_EINPUT, "a simulation cannot be used while it calls a plug-in");
    context->is_busy = true;
    tes_simulation_attach(context->sim);
    return TES_OK;
}

void tes_context_leave(tes_context *const *context)
{
    (*context)->is_busy = false;
}

tes_status tes_context_catch_up(tes_context *context, tes_error *err)
{
    if (!tes_simulation_has_queued_steps(context->sim)) return TES_OK;
    const tes_status status = tes_simulation_review_steps(context->sim, err);
    tes_state_cache_renew(context);
    return status;
}

tes_status tes_require_integrator(const tes_context *context, const char *what, tes_error *err)
{
    if (context->request.options.dynamics) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s need an Integrator, or --integrator and --dt", what);
}

static char *keep_text(tes_context *context, const char *text)
{
    char *own = text ? tes_duplicate(text, (int64_t)strlen(text) + 1, 1) : NULL;
    TES_APPEND(context->texts, own);
    return own;
}

static tes_status take_options(tes_context *context, const char *const *options,
                               const tes_plugin *const *plugins, tes_error *err)
{
    tes_request *request = &context->request;
    while (options && *options) keep_text(context, *options++);
    keep_text(context, NULL);
    TES_TRY(tes_parse_context_options((const char *const *)context->texts.at, request, err));
    request->words = NULL;
    for (; plugins && *plugins; plugins++)
        TES_APPEND(request->plugins.entries, (tes_plugin_entry){.plugin = *plugins});
    return TES_OK;
}

static tes_status read_files(tes_context *context, const tes_file *files, int count,
                             const tes_start *start, tes_error *err)
{
    if (count < 1) return TES_FAIL(err, TES_EINPUT, "no input files are given");
    for (int k = 0; k < count; k++)
        if (!files[k].name) return TES_FAIL(err, TES_EINPUT, "every file needs a name");
    tes_file *own = tes_duplicate(files, count, sizeof *own);
    for (int k = 0; k < count; k++) own[k].name = keep_text(context, own[k].name);
    const tes_status status =
        tes_read_input(own, count, &context->request.options, &context->input, err);
    free(own);
    return status == TES_OK ? tes_take_start(start, &context->input, err) : status;
}

static tes_status load(tes_context *context, const tes_file *files, int count,
                       const tes_start *start, tes_error *err)
{
    tes_request *request = &context->request;
    tes_options *options = &request->options;
    options->is_live = options->dynamics = true;
    options->takes_state_as_given = start->flags & TES_AS_GIVEN_STATE;
    if (start->flags & TES_QUIET) options->notices = NULL;
    if (start->flags & ~(uint32_t)(TES_AS_GIVEN_STATE | TES_QUIET))
        return TES_FAIL(err, TES_EINPUT, "the flags %#x are not all known", start->flags);
    if (options->takes_state_as_given && options->draws_velocities)
        return TES_FAIL(err, TES_EINPUT, "--draw-velocities does not go with a state as given");
    TES_TRY(TES_ON_ROOT(context->request.comm, read_files(context, files, count, start, err), err));
    options->dynamics = context->input.integrator.kind != TES_NO_INTEGRATOR ||
                        options->integrator != TES_NO_INTEGRATOR;
    tes_broadcast(request->comm, &options->dynamics, sizeof options->dynamics);
    if (!options->dynamics && options->schedules.count > 0)
        return TES_FAIL(err, TES_EINPUT, "--schedule needs an integrator");
    tes_default_mesh(request, !options->dynamics);

    tes_input input = tes_input_copy(&context->input);
    const tes_status status =
        tes_simulation_create(request->comm, &input, options, &context->sim, err);
    tes_input_free(&input);
    TES_TRY(status);
    options->notices = NULL; /* A rebuild would repeat the notices. */
    const int parameters = tes_simulation_model(context->sim)->parameter_count;
    context->changes.values = tes_allocate((size_t)parameters, sizeof(double));
    for (int k = 0; k < parameters; k++) context->changes.values[k] = NAN;
    for (int k = 0; k < TES_SETTINGS; k++) context->changes.setting[k] = NAN;
    tes_state_cache_renew(context);
    return TES_OK;
}

tes_status tes_context_create(MPI_Comm comm, const tes_file *files, int file_count,
                              const char *const *options, const tes_plugin *const *plugins,
                              tes_context **out, tes_error *err)
{
    return tes_context_create_from(comm, files, file_count, NULL, options, plugins, out, err);
}

tes_status tes_context_create_from(MPI_Comm comm, const tes_file *files, int file_count,
                                   const tes_start *start, const char *const *options,
                                   const tes_plugin *const *plugins, tes_context **out,
                                   tes_error *err)
{
    static const tes_start PLAIN = {0};
    TES_USE_C_LOCALE();
    *out = NULL;
    TES_TRY(tes_check_communicator(comm, err));
    tes_context *context = tes_allocate(1, sizeof *context);
    context->input = tes_input_empty();
    tes_request *request = &context->request;
    tes_status status = take_options(context, options, plugins, err);
    /* The caller may hold up ranks between calls, so the watchdog runs only on request. */
    if (status == TES_OK) status = tes_request_open(request, comm, request->has_timeout, err);
    if (status == TES_OK) status = load(context, files, file_count, start ? start : &PLAIN, err);
    if (status == TES_OK)
        *out = context;
    else
        tes_context_destroy(context);
    return status;
}

void tes_context_destroy(tes_context *context)
{
    int has_ended;
    MPI_Finalized(&has_ended);
    if (!context || has_ended) return; /* A destructor or a garbage collector may come that late. */
    if (context->sim) tes_simulation_attach(context->sim);
    if (context->sim && tes_simulation_has_queued_steps(context->sim))
        (void)!tes_simulation_review_steps(context->sim, &(tes_error){0});
    tes_drop_evaluators(context);
    tes_simulation_destroy(context->sim);
    tes_request_close(&context->request);
    free(context->changes.values);
    free(context->evaluators.at);
    tes_revised_free(context->revised);
    tes_input_free(&context->input);
    for (int64_t k = 0; k < context->texts.count; k++) free(context->texts.at[k]);
    free(context->texts.at);
    free(context->state_cache.names);
    free(context->state_cache.values);
    free(context->state_cache.carried);
    free(context->state_cache.variables);
    free((void *)context->state_cache.integrator_types);
    free(context);
}

tes_status tes_context_queue_steps(tes_context *context, int64_t steps, tes_error *err)
{
    TES_ENTER_AT_ONCE(context);
    TES_TRY(tes_require_integrator(context, "steps", err));
    if (steps < 0 || steps > INT64_MAX / 4 - tes_simulation_steps(context->sim))
        return TES_FAIL(err, TES_EINPUT, "cannot take %" PRId64 " steps", steps);
    for (;;) {
        const int64_t first = tes_simulation_steps(context->sim);
        const tes_status status = tes_simulation_queue_steps(context->sim, steps, err);
        tes_state_cache_renew(context);
        if (status != TES_OK || !tes_simulation_needs_double(context->sim)) return status;
        TES_TRY(tes_context_catch_up(context, err));
        steps -= tes_simulation_steps(context->sim) - first;
        TES_TRY(tes_change_to_double(context, err));
    }
}

tes_status tes_context_step(tes_context *context, int64_t steps, tes_error *err)
{
    TES_TRY(tes_context_queue_steps(context, steps, err));
    TES_ENTER(context);
    return TES_OK;
}
