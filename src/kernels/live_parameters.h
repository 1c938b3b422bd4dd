/* How global parameters change after loading. */
#ifndef TES_KERNELS_LIVE_PARAMETERS_H
#define TES_KERNELS_LIVE_PARAMETERS_H

#include "base/units.h"
#include "kernels/topology.h"
#include "system/input.h"

enum { TES_MOST_LEGS = 255 };

/** What a schedule has in place of a global parameter's index. */
enum { TES_SCHEDULED_TEMPERATURE = -1, TES_SCHEDULED_PRESSURE = -2 };

/** The most that has to follow a schedule. Each includes those before it. */
typedef enum {
    TES_REACHES_CONTROLS, /**< Thermostats and barostats. */
    TES_REACHES_TERMS,    /**< Custom forces without a pair list. */
    TES_REACHES_PAIRS,
    TES_REACHES_OFFSETS
} tes_schedule_reach;

/** A value over time: linear in each leg from the input State's step on, and then constant. */
typedef struct {
    int32_t parameter, legs;
    tes_schedule_reach reach;
    double steps[TES_MOST_LEGS + 1], value[TES_MOST_LEGS + 1]; /**< At the legs' ends. */
} tes_schedule;

TES_INLINE double tes_scheduled_value(const tes_schedule *schedule, int64_t steps)
{
    const double *at = schedule->steps, *value = schedule->value;
    int leg = 0;
    while (leg < schedule->legs && at[leg + 1] <= (double)steps) leg++;
    if (leg == schedule->legs) return value[leg];
    const double fraction = ((double)steps - at[leg]) / (at[leg + 1] - at[leg]);
    return value[leg] + fraction * (value[leg + 1] - value[leg]);
}

TES_INLINE tes_nb_params tes_nb_params_of(const tes_input_nonbonded *given)
{
    const tes_nb_params nb_params = {given->charge * sqrt(TES_COULOMB),
                                     given->epsilon > 0 ? given->sigma / 2 : 0,
                                     sqrt(24 * given->epsilon)};
    return nb_params;
}

/** A particle or an exception with offsets by global parameters that vary during the run. */
typedef struct {
    int32_t nb_set;
    int32_t atom; /**< -1 for an exception. */
    tes_input_nonbonded loaded;
} tes_offset_target;

/** One offset of a target by a global parameter that varies. */
typedef struct {
    int32_t offset_target, parameter;
    double loaded; /**< The parameter's value that the target's `loaded` includes. */
    tes_input_nonbonded scale;
} tes_live_offset;

/** A target's parameters for these global ones. */
TES_INLINE tes_input_nonbonded tes_apply_offsets_to(tes_input_nonbonded own,
                                                    const tes_live_offset *offset, int count,
                                                    const double *params)
{
    for (int k = 0; k < count; k++) {
        const double change = params[offset[k].parameter] - offset[k].loaded;
        own.charge += change * offset[k].scale.charge;
        own.sigma += change * offset[k].scale.sigma;
        own.epsilon += change * offset[k].scale.epsilon;
    }
    own.epsilon = fmax(own.epsilon, 0.0);
    return own;
}

typedef struct {
    TES_ARRAY(tes_schedule) schedules;
    int states;               /**< Sets of parameters at which the energy is reported too. */
    TES_ARRAY(double) values; /**< By state, then parameter. NaN keeps the present value. */
    TES_ARRAY(tes_offset_target) offset_targets;
    TES_ARRAY(tes_live_offset) live_offsets;
} tes_live_parameters;

/** A parameter's schedule, or NULL. */
TES_INLINE const tes_schedule *tes_schedule_of(const tes_live_parameters *live_parameters,
                                               int parameter)
{
    for (int64_t k = 0; k < live_parameters->schedules.count; k++)
        if (live_parameters->schedules.at[k].parameter == parameter)
            return &live_parameters->schedules.at[k];
    return (const tes_schedule *)0;
}

TES_INLINE bool tes_is_scheduled(const tes_live_parameters *live_parameters, int parameter)
{
    return tes_schedule_of(live_parameters, parameter);
}

TES_INLINE tes_schedule_reach tes_reach_of_schedules(const tes_live_parameters *live_parameters)
{
    tes_schedule_reach reach = TES_REACHES_CONTROLS;
    for (int64_t k = 0; k < live_parameters->schedules.count; k++)
        if (live_parameters->schedules.at[k].reach > reach)
            reach = live_parameters->schedules.at[k].reach;
    return reach;
}

#endif
