#include "engine/run.h"

#include "cli/cli.h"

static const double DEFAULT_PS = 1000;

tes_status tes_command_run(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    tes_run_options options = {.folder = request->out,
                               .steps = request->steps,
                               .report_every = request->report_every,
                               .trajectory_every = request->trajectory_every,
                               .command = request->words,
                               .console = stdout,
                               .notices = stderr};
    if (options.steps < 0) {
        const double dt = tes_simulation_integrator(sim)->dt;
        const double steps = round((request->time > 0 ? request->time : DEFAULT_PS) / dt);
        if (steps < 1 || steps > 1e18)
            return TES_FAIL(err, TES_EINPUT, "--time comes to %g steps of %g fs", steps, 1000 * dt);
        options.steps = (int64_t)steps;
    }
    return tes_run(sim, &options, err);
}
