#include "integrate/work.h"

#include <stdlib.h>

#include "forces/sums.h"
#include "model/schedules.h"

static double host_energy_after(tes_stepper *stepper, int64_t steps)
{
    tes_model *model = stepper->model;
    tes_follow_schedules(model, steps);
    double *sums = tes_allocate((size_t)tes_sum_count(model), sizeof *sums);
    tes_add_constant_terms(stepper->forces, sums);
    const double energy = tes_total_energy(model, sums);
    free(sums);
    return energy + (stepper->barostat.every
                         ? tes_barostat_enthalpy(&model->controls.barostat, &model->box)
                         : 0);
}

static double host_work_until(tes_stepper *stepper, int64_t steps)
{
    const double before = host_energy_after(stepper, stepper->work_steps);
    return host_energy_after(stepper, steps) - before;
}

void tes_sum_host_work(tes_stepper *stepper, int64_t steps)
{
    if (!stepper->forces->switching.sums_work) return;
    stepper->work += host_work_until(stepper, steps);
    stepper->work_steps = steps;
}

void tes_accept_work(tes_stepper *stepper, int64_t steps_in_all)
{
    const tes_switching *switching = &stepper->forces->switching;
    if (!switching->sums_work || steps_in_all == 0) return;
    tes_sum_host_work(stepper, steps_in_all - 1);
    if (switching->reach == TES_REACHES_CONTROLS) return;
    double work;
    TES_COPY(stepper->backend, &work, switching->work, 1);
    TES_ZERO(stepper->backend, switching->work, 1);
    tes_host_sum(stepper->local->comm, &work, 1);
    stepper->work += work;
}

double tes_work_so_far(tes_stepper *stepper, double last_change)
{
    if (!stepper->forces->switching.sums_work) return NAN;
    return stepper->work + host_work_until(stepper, stepper->partition->steps) + last_change;
}
