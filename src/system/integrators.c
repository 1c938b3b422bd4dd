#include "system/integrators.h"

#define INFO(kind, option, title, flags) [TES_##kind] = {option, title, flags},

tes_integrator_info tes_integrator_info_of(tes_integrator_kind kind)
{
    static const tes_integrator_info ALL[] = {
        [TES_NO_INTEGRATOR] = {"", "", 0},
        [TES_CUSTOM_INTEGRATOR] = {"custom", "CustomIntegrator", 0},
        [TES_SUBSYSTEM_NOSE_HOOVER] = {"subsystem-nose-hoover", "Nose-Hoover for subsystems",
                                       TES_HAS_THERMOSTAT | TES_HAS_BATHS | TES_HAS_BATH_CHAINS},
        TES_INTEGRATORS(INFO)};
    return ALL[kind];
}

bool tes_integrator_has(tes_integrator_kind kind, unsigned flag)
{
    return tes_integrator_info_of(kind).flags & flag;
}
