#include "system/controls.h"

void tes_list_settings(tes_controls *controls, tes_setting *settings[TES_CONTROL_SETTINGS])
{
    for (int axis = 0; axis < 3; axis++) *settings++ = &controls->barostat.pressure[axis];
    *settings++ = &controls->barostat.tension;
    *settings++ = &controls->barostat.temperature;
    *settings++ = &controls->collisions.temperature;
    *settings = &controls->collisions.frequency;
}

bool tes_is_control(const tes_controls *controls, int parameter)
{
    tes_controls own = *controls;
    tes_setting *settings[TES_CONTROL_SETTINGS];
    tes_list_settings(&own, settings);
    for (int k = 0; k < TES_CONTROL_SETTINGS; k++)
        if (settings[k]->parameter == parameter + 1) return true;
    return false;
}

bool tes_rescaling_is_resolved(double time, int every, double dt)
{
    return time * (1 + 1e-9) >= (double)TES_FEWEST_RESCALINGS * every * dt;
}
