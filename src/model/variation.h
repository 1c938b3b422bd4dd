/* How global parameters change after loading. */
#ifndef TES_MODEL_VARIATION_H
#define TES_MODEL_VARIATION_H

#include "model/input.h"

/** A line from the input State's step on, and then a constant. */
typedef struct {
    int32_t parameter;
    double from, to, steps;
} tes_schedule;

TES_INLINE double tes_scheduled_value(const tes_schedule *schedule, int64_t steps)
{
    const double share = (double)steps / schedule->steps;
    return share >= 1 ? schedule->to : schedule->from + share * (schedule->to - schedule->from);
}

/** A particle or an exception with offsets by parameters that vary. */
typedef struct {
    int32_t layer;
    int32_t atom; /**< -1 for an exception. */
    tes_input_nonbonded loaded;
} tes_dial;

/** One such offset. */
typedef struct {
    int32_t dial, parameter;
    double loaded; /**< The parameter's value that the dial's includes. */
    tes_input_nonbonded scale;
} tes_turn;

typedef struct {
    TES_ARRAY(tes_schedule) schedules;
    int states;               /**< Sets of parameters at which the energy is reported too. */
    TES_ARRAY(double) values; /**< By state, then parameter. NaN keeps the present value. */
    TES_ARRAY(tes_dial) dials;
    TES_ARRAY(tes_turn) turns;
} tes_variation;

TES_INLINE bool tes_is_scheduled(const tes_variation *variation, int parameter)
{
    for (int64_t k = 0; k < variation->schedules.count; k++)
        if (variation->schedules.at[k].parameter == parameter) return true;
    return false;
}

#endif
