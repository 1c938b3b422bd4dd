#include "engine/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "io/openmm.h"
#include "model/validate.h"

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

static tes_status apply_options(const tes_options *options, tes_input *input, tes_error *err)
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

tes_status tes_read_input(char *const *paths, int path_count, tes_input *input, tes_error *err)
{
    for (int k = 0; k < path_count; k++) TES_TRY(tes_read_openmm(paths[k], input, err));
    return TES_OK;
}

tes_status tes_take_input(tes_input *input, const tes_options *options, tes_model *model,
                          tes_integrator *integrator, tes_parcel **parcels, tes_error *err)
{
    int copies[3];
    for (int axis = 0; axis < 3; axis++) copies[axis] = tes_max(1, options->copies[axis]);
    tes_status status = tes_model_build(input, copies, model, parcels, err);
    if (status == TES_OK) status = apply_options(options, input, err);
    if (status == TES_OK && options->dynamics) status = tes_validate_dynamics(input, err);
    *integrator = input->integrator;
    tes_input_free(input);
    return status;
}
