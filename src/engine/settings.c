#include "engine/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void tell_of_unused(const tes_options *options, const tes_input *input)
{
    FILE *notices = options->notices;
    if (!notices) return;
    if (input->state.parameters[0])
        fprintf(notices, "tessera: note: %s: these parameters have no effect here: %s\n",
                input->state.path, input->state.parameters);
    const bool draws = options->dynamics && input->state.velocities.count == 0;
    const bool heats = options->dynamics && input->integrator.kind == TES_LANGEVIN_MIDDLE;
    if (options->has_temperature && !draws && !heats)
        fprintf(notices, "tessera: note: --temperature has no effect, since there is no thermostat "
                         "and no velocities are drawn\n");
}

tes_status tes_apply_options(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_integrator *integrator = &input->integrator;
    if (options->integrator != TES_NO_INTEGRATOR) integrator->kind = options->integrator;
    if (options->dt > 0) integrator->dt = options->dt;
    if (options->has_temperature) integrator->temperature = options->temperature;
    if (options->has_seed) integrator->seed = options->seed;

    if (integrator->kind != TES_NO_INTEGRATOR && integrator->dt == 0)
        return TES_FAIL(err, TES_EINPUT, "--integrator needs --dt, or an Integrator file");
    if (integrator->kind == TES_NO_INTEGRATOR && integrator->dt != 0)
        return TES_FAIL(err, TES_EINPUT, "--dt needs --integrator, or an Integrator file");
    while (integrator->seed == 0) {
        if (getentropy(&integrator->seed, sizeof integrator->seed) != 0)
            return TES_FAIL(err, TES_EIO, "cannot pick a seed (%s); give --seed", strerror(errno));
        integrator->seed >>= 11; /* So that it survives a trip through a double. */
    }
    tell_of_unused(options, input);
    return TES_OK;
}
