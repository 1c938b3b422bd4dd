/* Minimising a context. That needs equal masses and room for a history, so a second simulation does
 * it. */
#include "engine/minimize.h"

#include <stdlib.h>

#include "api/context.h"

typedef struct {
    tes_minimizer_report *report;
    void *data;
    int64_t iteration;
} reporter;

static bool tell(void *context, tes_simulation *sim, double energy)
{
    reporter *own = context;
    tes_dvec *positions = tes_simulation_gather(sim, TES_POSITIONS),
             *gradient = tes_simulation_gather(sim, TES_VELOCITIES);
    for (int64_t i = 0; gradient && i < tes_simulation_model(sim)->atoms; i++)
        gradient[i] = tes_scale(-1.0, gradient[i]);
    bool stops = gradient && own->report(own->data, own->iteration++, energy, (double *)positions,
                                         (double *)gradient);
    tes_broadcast(tes_simulation_comm(sim), &stops, sizeof stops);
    free(gradient);
    free(positions);
    return stops;
}

static tes_status minimize(tes_context *context, tes_simulation *sim,
                           const tes_minimize_options *options, tes_error *err)
{
    tes_minimum minimum;
    TES_TRY(tes_simulation_constrain_positions(sim, err));
    TES_TRY(tes_minimize(sim, options, &minimum, err));
    tes_dvec *positions = tes_simulation_gather(sim, TES_POSITIONS);
    const tes_status status = tes_simulation_set_state(
        context->sim, &(tes_new_state){.has_positions = true, .positions = positions}, err);
    free(positions);
    tes_state_cache_renew(context);
    return status;
}

tes_status tes_context_minimize(tes_context *context, double tolerance, int64_t most_iterations,
                                tes_minimizer_report *report, void *data, tes_error *err)
{
    TES_ENTER(context);
    if (!(tolerance >= 0) || most_iterations < 0)
        return TES_FAIL(err, TES_EINPUT, "the tolerance and the iterations must not be negative");
    bool reports = report != NULL;
    tes_broadcast(context->request.comm, &reports, sizeof reports);
    const tes_minimize_options options = {.tolerance = tolerance,
                                          .most_steps =
                                              most_iterations ? most_iterations : INT64_MAX,
                                          .report = reports ? tell : NULL,
                                          .context = &(reporter){report, data, 0}};
    tes_simulation *sim;
    TES_TRY(
        tes_make_companion(context, tes_simulation_model(context->sim)->groups, true, &sim, err));
    const tes_status status = minimize(context, sim, &options, err);
    tes_simulation_destroy(sim);
    return status;
}
