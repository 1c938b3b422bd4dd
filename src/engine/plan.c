#include "engine/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/settings.h"
#include "engine/survey.h"

/* In ps. The buffers are the same for any step. */
static const double NOMINAL_DT = 0.002;

static void include(tes_range *range, int rank, int ranks, double value)
{
    range->least = rank == 0 ? value : fmin(range->least, value);
    range->mean += value / ranks;
    range->most = fmax(range->most, value);
}

static void sum_up(tes_plan *plan, const tes_load *loads)
{
    const tes_model *model = &plan->model;
    const tes_layout *layout = &plan->layout;
    const int ranks = layout->machine.ranks;
    for (int rank = 0; rank < ranks; rank++) {
        const tes_traffic traffic = tes_load_traffic(model, layout, &loads[rank]);
        include(&plan->atoms, rank, ranks, loads[rank].atoms);
        include(&plan->ghosts, rank, ranks, loads[rank].ghosts);
        include(&plan->memory, rank, ranks, tes_forecast_memory(model, layout, &loads[rank]));
        include(&plan->bytes, rank, ranks, traffic.bytes);
        include(&plan->messages, rank, ranks, traffic.messages);
    }
    plan->forecast = tes_forecast_step(model, layout, loads);
    plan->efficiency = tes_forecast_alone(model, layout) / plan->forecast.step;
}

static tes_status lay_out(tes_plan *plan, const tes_options *options, int ranks, tes_error *err)
{
    if (ranks > plan->model.atoms)
        return TES_FAIL(err, TES_EINPUT, "--ranks %d is more than the %" PRId64 " atoms", ranks,
                        plan->model.atoms);
    int per_node = TES_USUAL_RANKS_PER_NODE;
    while (ranks % per_node != 0) per_node--;
    tes_machine machine;
    TES_TRY(tes_describe_machine(options, options->device != TES_DEVICE_CPU, ranks, per_node,
                                 &machine, err));
    return tes_choose_layout(&plan->model, options, &machine, plan->dt > 0 ? plan->dt : NOMINAL_DT,
                             &plan->layout, err);
}

tes_status tes_make_plan(tes_input *input, const tes_options *options, int ranks, tes_plan *plan,
                         tes_error *err)
{
    *plan = (tes_plan){0};
    tes_integrator integrator;
    tes_parcel *parcels = NULL;
    tes_status status = tes_take_input(input, options, 0, &plan->model, &integrator, &parcels, err);
    plan->dt = integrator.dt;
    if (status == TES_OK) status = lay_out(plan, options, ranks, err);
    if (status == TES_OK) {
        const tes_layout *layout = &plan->layout;
        tes_domain domain =
            tes_domain_make(&plan->model.box, layout->grid.bricks, layout->loopback);
        tes_load *loads = tes_allocate((size_t)ranks, sizeof *loads);
        tes_survey(&plan->model, parcels, layout, &domain, loads);
        tes_load_mesh(&plan->model, layout, &domain, loads);
        sum_up(plan, loads);
        free(loads);
        tes_domain_free(&domain);
    }
    free(parcels);
    return status;
}
