#include "forces/switching.h"

#include "forces/parameters.h"
#include "forces/sums.h"
#include "kernels/pass/barostat.h"
#include "kernels/pass/parameters.h"
#include "model/schedules.h"

static bool can_do_work(const tes_model *model)
{
    const tes_live_parameters *live = &model->live_parameters;
    return live->schedules.count > tes_is_scheduled(live, TES_SCHEDULED_TEMPERATURE);
}

void tes_start_switching(tes_forces *forces, const tes_force_setup *setup)
{
    tes_model *model = forces->model;
    tes_switching *switching = &forces->switching;
    switching->reach = tes_reach_of_schedules(&model->live_parameters);
    tes_follow_schedules(model, 0);
    if (switching->reach != TES_REACHES_CONTROLS)
        forces->schedule = TES_UPLOAD(forces->backend, model->live_parameters.schedules);
    if (switching->reach == TES_REACHES_OFFSETS) tes_upload_offsets(forces);
    if (!can_do_work(model) || setup->options->no_work) return;

    switching->sums_work = !setup->resumes;
    switching->work = tes_upload(forces->backend, &(double){0}, sizeof(double));
    TES_RESERVE(forces->backend, switching->sums,
                TES_SUM_BUFFERS * tes_sum_count(model) * TES_BINS);
    tes_declare(setup->registry, "work.is_summed", TES_VALUE(switching->sums_work), TES_SAVED);
    tes_declare(setup->registry, "work.unreviewed", (tes_values){switching->work, TES_DOUBLE, 1, 0},
                TES_ROLLED_BACK | TES_ON_DEVICE);
}

bool tes_step_switches(const tes_forces *forces, int64_t step)
{
    const tes_live_parameters *live = &forces->model->live_parameters;
    const int64_t steps = step - forces->model->step;
    for (int64_t k = 0; k < live->schedules.count && steps > 0; k++) {
        const tes_schedule *own = &live->schedules.at[k];
        if (own->reach != TES_REACHES_CONTROLS &&
            tes_scheduled_value(own, steps) != tes_scheduled_value(own, steps - 1))
            return true;
    }
    return false;
}

/* Without offsets or work, a step that switches queues the same as any other. */
static bool needs_more(const tes_forces *forces, int64_t step)
{
    const tes_switching *switching = &forces->switching;
    return (switching->sums_work || switching->reach == TES_REACHES_OFFSETS) &&
           tes_step_switches(forces, step);
}

bool tes_steps_switch_alike(const tes_forces *forces, int64_t step, int steps)
{
    if (forces->switching.reach == TES_REACHES_CONTROLS) return true;
    for (int k = 1; k < steps; k++)
        if (needs_more(forces, step + k) != needs_more(forces, step)) return false;
    return true;
}

/* After a rollback or a checkpoint, the atoms may hold the charges of another step. */
bool tes_prepare_switch(tes_forces *forces, int64_t step)
{
    tes_switching *switching = &forces->switching;
    if (switching->reach == TES_REACHES_CONTROLS) return false;
    if (!switching->has_offsets && switching->reach == TES_REACHES_OFFSETS)
        tes_queue_schedules(forces, &(tes_force_request){.applies_offsets = true});
    switching->has_offsets = true;
    if (switching->is_on == needs_more(forces, step)) return false;
    switching->is_on = !switching->is_on;
    tes_invalidate_graphs(forces->backend);
    return true;
}

void tes_queue_schedules(tes_forces *forces, const tes_force_request *request)
{
    const tes_model *model = forces->model;
    if (forces->switching.reach == TES_REACHES_CONTROLS || !forces->params.wide) return;
    TES_EACH(forces->local, schedule, (int)model->live_parameters.schedules.count, forces->schedule,
             forces->params, model->step + request->is_before_switch);
    if (request->applies_offsets && forces->switching.reach == TES_REACHES_OFFSETS)
        tes_queue_offsets(forces);
}

double *tes_clear_switching_sums(tes_forces *forces)
{
    TES_ZERO(forces->backend, forces->switching.sums,
             TES_SUM_BUFFERS * tes_sum_count(forces->model) * TES_BINS);
    return forces->switching.sums;
}

void tes_queue_work(tes_forces *forces)
{
    tes_view view = forces->local->view;
    view.accumulator = forces->switching.sums;
    const int energies = tes_first_derivative_index(forces->model) - TES_FIRST_ENERGY;
    forces->backend->ops->each(forces->backend, TES_PASS_energy_change, &view,
                               &(tes_energy_change_args){tes_sum_count(forces->model)},
                               energies * TES_LIMBS, forces->switching.work);
}
