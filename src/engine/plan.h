/* What a run on any number of ranks would hold, send and take, without running it. Local. */
#ifndef TES_ENGINE_PLAN_H
#define TES_ENGINE_PLAN_H

#include "engine/forecast.h"
#include "engine/timing.h"

enum { TES_MOST_PLANNED_RANKS = 16384, TES_USUAL_RANKS_PER_NODE = 8 };

typedef struct {
    tes_model model; /**< To be released with tes_model_free(), also on failure. */
    double dt;       /**< 0 without an integrator. */
    tes_layout layout;
    tes_range atoms, ghosts, memory;
    tes_range bytes, messages; /**< In a step. */
    tes_forecast forecast;
    /** The time of one device with a rank's share to itself, over that of the step. */
    double efficiency;
} tes_plan;

/** For GPUs, unless the options ask for the CPU. Empties `input`. */
TES_NODISCARD tes_status tes_make_plan(tes_input *input, const tes_options *options, int ranks,
                                       tes_plan *plan, tes_error *err);

#endif
