#include "setup/baths/baths.h"

#include "setup/notices.h"
#include "system/baths/drude.h"

static void note_warm_drudes(const tes_options *options, const tes_input *input)
{
    const tes_system *system = &input->system;
    for (int64_t k = 0; k < system->terms.count; k++) {
        if (!tes_is_drude_spring(system, &system->terms.at[k])) continue;
        tes_note(options->notices,
                 "the thermostat heats the Drude particles like any others; a Drude integrator "
                 "keeps them cold");
        return;
    }
}

static tes_status take_drude_options(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_integrator *integrator = &input->integrator;
    tes_bath_settings *baths = &integrator->baths;
    const unsigned flags = tes_integrator_info_of(integrator->kind).flags;
    if (!(flags & TES_IS_DRUDE)) {
        if (flags & TES_HAS_THERMOSTAT && !(flags & TES_HAS_BATHS))
            note_warm_drudes(options, input);
        if (!options->has_drude_temperature && !options->has_drude_friction &&
            !options->has_drude_wall)
            return TES_OK;
        return TES_FAIL(err, TES_EINPUT, "--drude-%s needs a Drude integrator",
                        options->has_drude_wall       ? "wall"
                        : options->has_drude_friction ? "friction"
                                                      : "temperature");
    }
    if (baths->thermostats == 0 || input->thermostated.count > 0)
        *baths = tes_default_drude_baths();
    if (options->has_drude_temperature) baths->temperature[1] = options->drude_temperature;
    if (options->has_drude_friction) baths->friction[1] = options->drude_friction;
    if (options->has_drude_wall) baths->wall = options->drude_wall;
    /* A parent's force is split between two baths, so a constraint does not cancel any of it. */
    input->system.needs_constrained_terms |= integrator->kind == TES_DRUDE_LANGEVIN;
    integrator->uses_seed |= flags & TES_ADDS_NOISE && baths->temperature[1] > 0;
    if (integrator->kind == TES_DRUDE_LANGEVIN && integrator->groups != UINT32_MAX &&
        !options->groups) {
        tes_note(options->notices, TES_DRUDE_GROUPS_NOTE);
        integrator->groups = UINT32_MAX;
    }
    return TES_OK;
}

tes_status tes_take_baths(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_integrator *integrator = &input->integrator;
    tes_bath_settings *baths = &integrator->baths;
    if (options->dynamics && integrator->kind == TES_SUBSYSTEM_NOSE_HOOVER && !baths->thermostats)
        return TES_FAIL(err, TES_EINPUT,
                        "%s has no thermostat; for constant energy, give --integrator verlet",
                        input->integrator_path);
    if (options->dynamics) TES_TRY(take_drude_options(options, input, err));
    if (!options->dynamics || options->minimizes ||
        !tes_integrator_has(integrator->kind, TES_HAS_BATHS))
        baths->thermostats = 0;
    if (baths->thermostats > 1 && (options->has_temperature || options->has_friction))
        return TES_FAIL(err, TES_EINPUT, "%s has %d thermostats, so one %s cannot stand for theirs",
                        input->integrator_path, baths->thermostats,
                        options->has_friction ? "--friction" : "--temperature, or its schedule,");
    return TES_OK;
}
