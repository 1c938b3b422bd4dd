/* The cost model: a step's time and a rank's memory, from the loads. All local.
 *
 * Its rates are measured on one device, and its links are stated. So whatever it says of several
 * devices is a projection. */
#ifndef TES_ENGINE_FORECAST_H
#define TES_ENGINE_FORECAST_H

#include "engine/load.h"

/** In seconds. The two chains run beside the rest of the computing. */
typedef struct {
    double computing; /**< Of the busiest rank. */
    double halo_chain, mesh_chain;
    double step;
} tes_forecast;

tes_forecast tes_forecast_step(const tes_model *model, const tes_layout *layout,
                               const tes_load *loads);

/** The same for one device that had an even share of the atoms and the mesh to itself. */
double tes_forecast_alone(const tes_model *model, const tes_layout *layout);

/** The bytes of a rank's arrays. */
double tes_forecast_memory(const tes_model *model, const tes_layout *layout, const tes_load *load);

#endif
