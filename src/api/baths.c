/* The baths of a context's integrator. */
#include <string.h>

#include "api/context.h"
#include "engine/live/controls.h"

_Static_assert(sizeof((tes_baths *)0)->bath == TES_BATHS * sizeof(tes_bath) &&
                   sizeof((tes_bath *)0)->chain_position == sizeof((tes_chain *)0)->position,
               "the public struct cannot grow");

tes_status tes_context_get_baths(tes_context *context, tes_baths *out, tes_error *err)
{
    TES_ENTER(context);
    const tes_integrator *integrator = tes_simulation_integrator(context->sim);
    const tes_bath_chains chains = tes_simulation_bath_chains(context->sim);
    *out = (tes_baths){.count = 2 * integrator->baths.thermostats};
    if (out->count) out->wall = integrator->baths.wall;
    for (int k = 0; k < out->count; k++) {
        tes_bath *bath = &out->bath[k];
        *bath = (tes_bath){.temperature = tes_bath_temperature(integrator, k),
                           .friction = tes_bath_friction(integrator, k),
                           .freedom = tes_simulation_model(context->sim)->baths.freedom[k],
                           .beads = chains.beads[k]};
        memcpy(bath->chain_position, chains.chain[k].position, sizeof bath->chain_position);
        memcpy(bath->chain_velocity, chains.chain[k].velocity, sizeof bath->chain_velocity);
    }
    return TES_OK;
}

static bool is_amount(double value, bool may_be_zero)
{
    return isfinite(value) && (value > 0 || (value == 0 && may_be_zero));
}

static tes_status check_baths(const tes_baths *now, const tes_baths *given, tes_error *err)
{
    if (now->count == 0) return TES_FAIL(err, TES_EINPUT, "the integrator has no baths");
    if (given->count != now->count)
        return TES_FAIL(err, TES_EINPUT, "%d baths are given, but the integrator has %d",
                        given->count, now->count);
    if (!is_amount(given->wall, true))
        return TES_FAIL(err, TES_EINPUT, "the wall must be finite, and not negative");
    for (int k = 0; k < now->count; k++) {
        const tes_bath *bath = &given->bath[k];
        const int beads = now->bath[k].beads;
        if (!is_amount(bath->temperature, beads == 0) || !is_amount(bath->friction, beads == 0))
            return TES_FAIL(err, TES_EINPUT,
                            "bath %d is given %g K and %g /ps, but both must be finite, and %s", k,
                            bath->temperature, bath->friction, beads ? "above 0" : "not negative");
        for (int bead = 0; bead < beads; bead++)
            if (!isfinite(bath->chain_position[bead]) || !isfinite(bath->chain_velocity[bead]))
                return TES_FAIL(err, TES_EINPUT, "the chain of bath %d is not finite", k);
    }
    return TES_OK;
}

tes_status tes_context_set_baths(tes_context *context, const tes_baths *given, tes_error *err)
{
    tes_baths now;
    TES_TRY(tes_context_get_baths(context, &now, err));
    TES_TRY(check_baths(&now, given, err));
    const tes_bath *first = given->bath;
    if (first->temperature != now.bath->temperature)
        TES_TRY(tes_context_set_setting(context, TES_SETTING_TEMPERATURE, first->temperature, err));
    if (first->friction != now.bath->friction)
        TES_TRY(tes_context_set_setting(context, TES_SETTING_FRICTION, first->friction, err));

    tes_bath_settings settings = tes_simulation_integrator(context->sim)->baths;
    tes_chain chains[TES_BATHS] = {0};
    settings.wall = given->wall;
    for (int k = 0; k < now.count; k++) {
        const size_t bytes = (size_t)now.bath[k].beads * sizeof(double);
        settings.temperature[k] = given->bath[k].temperature;
        settings.friction[k] = given->bath[k].friction;
        memcpy(chains[k].position, given->bath[k].chain_position, bytes);
        memcpy(chains[k].velocity, given->bath[k].chain_velocity, bytes);
    }
    tes_simulation_set_baths(context->sim, &settings, chains);
    return TES_OK;
}
