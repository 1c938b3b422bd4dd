/* Changing the global parameters. */
#ifndef TES_PASS_PARAMETERS_H
#define TES_PASS_PARAMETERS_H

#include "model/forms.h"
#include "model/variation.h"
#include "pass/pass.h"

typedef struct {
    const tes_schedule *schedule;
    tes_numbers numbers;
    int64_t first_step;
} tes_schedule_args;

/** For each schedule, before a step's tick. */
TES_PASS(schedule)
{
    const tes_schedule *schedule = &args->schedule[item];
    const double value = tes_scheduled_value(schedule, view->clock->step - args->first_step);
    args->numbers.wide[schedule->parameter] = value;
    if (args->numbers.narrow) args->numbers.narrow[schedule->parameter] = (float)value;
}

typedef struct {
    const tes_nature *by_dial;
    int owned;
} tes_renature_args;

/** For each atom and ghost: renews its nature in the first layer. */
TES_PASS(renature)
{
    const int dial = tes_pattern_of(view, item)->role.dial - 1;
    if (dial < 0) return;
    const tes_nature nature = view->atom[item].nature = args->by_dial[dial];
    const tes_lj lj = {(tes_real)nature.half_sigma, (tes_real)nature.root_depth};
    ((tes_point *)view->point)[view->slot[item]].charge = (tes_real)nature.charge;
    ((tes_lj *)view->lj)[view->slot[item]] = lj;
    if (item < args->owned) ((tes_real *)view->charge)[item] = (tes_real)nature.charge;
}

#endif
