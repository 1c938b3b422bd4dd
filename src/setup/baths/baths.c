#include "setup/baths/baths.h"

tes_status tes_take_baths(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_integrator *integrator = &input->integrator;
    tes_bath_settings *baths = &integrator->baths;
    if (options->dynamics && integrator->kind == TES_SUBSYSTEM_NOSE_HOOVER && !baths->thermostats)
        return TES_FAIL(err, TES_EINPUT,
                        "%s has no thermostat; for constant energy, give --integrator verlet",
                        input->integrator_path);
    if (!options->dynamics || options->minimizes ||
        !tes_integrator_has(integrator->kind, TES_HAS_BATHS))
        baths->thermostats = 0;
    if (baths->thermostats > 1 && (options->has_temperature || options->has_friction))
        return TES_FAIL(err, TES_EINPUT, "%s has %d thermostats, so one %s cannot stand for theirs",
                        input->integrator_path, baths->thermostats,
                        options->has_friction ? "--friction" : "--temperature, or its schedule,");
    return TES_OK;
}
