#include "plan/projection.h"

#include <inttypes.h>
#include <stdlib.h>

#include "plan/dry_run.h"
#include "setup/input_atoms.h"
#include "setup/settings.h"

/* The time step in ps without an integrator. The buffers are the same for any step. */
static const double NOMINAL_DT = 0.002;

int tes_usual_ranks_per_node(int ranks)
{
    enum { GPUS_IN_A_NODE = 8 };
    int per_node = GPUS_IN_A_NODE;
    while (ranks % per_node != 0) per_node--;
    return per_node;
}

static void include(tes_range *range, int rank, int ranks, double value)
{
    range->least = rank == 0 ? value : fmin(range->least, value);
    range->mean += value / ranks;
    range->most = fmax(range->most, value);
}

static void sum_up(tes_projection *projection, const tes_load *loads)
{
    const tes_model *model = &projection->model;
    const tes_run_plan *plan = &projection->plan;
    const int ranks = plan->machine.ranks;
    projection->nccl_memory = tes_estimate_nccl_memory(plan);
    for (int rank = 0; rank < ranks; rank++) {
        const tes_traffic traffic = tes_load_traffic(model, plan, &loads[rank]);
        include(&projection->atoms, rank, ranks, loads[rank].atoms);
        include(&projection->ghosts, rank, ranks, loads[rank].ghosts);
        include(&projection->memory, rank, ranks,
                tes_estimate_memory(model, plan, &loads[rank]) + projection->nccl_memory);
        include(&projection->bytes, rank, ranks, traffic.bytes);
        include(&projection->messages, rank, ranks, traffic.messages);
    }
    projection->cost = tes_estimate_step(model, plan, loads);
    projection->efficiency = tes_estimate_alone(model, plan) / projection->cost.step;
}

static tes_status choose_plan(tes_projection *projection, const tes_options *options, int ranks,
                              tes_error *err)
{
    if (ranks > projection->model.atoms)
        return TES_FAIL(err, TES_EINPUT, "--ranks %d is more than the %" PRId64 " atoms", ranks,
                        projection->model.atoms);
    tes_machine machine;
    TES_TRY(tes_describe_machine(options, options->device != TES_DEVICE_CPU, ranks,
                                 tes_usual_ranks_per_node(ranks), &machine, err));
    return tes_choose_run_plan(&projection->model, options, &machine,
                               projection->dt > 0 ? projection->dt : NOMINAL_DT, &projection->plan,
                               err);
}

tes_status tes_make_projection(tes_input *input, const tes_options *options, int ranks,
                               tes_projection *projection, tes_error *err)
{
    *projection = (tes_projection){0};
    tes_integrator integrator;
    tes_input_atoms atoms;
    tes_keep_input_atoms(MPI_COMM_SELF, input, &atoms);
    tes_status status =
        tes_take_input(input, options, 0, &projection->model, &integrator, &atoms.records, err);
    projection->dt = integrator.dt;
    if (status == TES_OK) status = choose_plan(projection, options, ranks, err);
    if (status == TES_OK) status = tes_expand_input_atoms(&projection->model, &atoms, err);
    if (status == TES_OK) {
        const tes_run_plan *plan = &projection->plan;
        tes_domain domain =
            tes_domain_make(&projection->model.box, plan->grid.bricks, plan->loopback);
        tes_load *loads = tes_allocate((size_t)ranks, sizeof *loads);
        tes_dry_run(&projection->model, atoms.records, plan, &domain, loads);
        tes_load_mesh(&projection->model, plan, &domain, loads);
        sum_up(projection, loads);
        free(loads);
        tes_domain_free(&domain);
    }
    tes_input_atoms_free(&atoms);
    return status;
}
