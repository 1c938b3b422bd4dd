#include "plan/mesh_strategy.h"

#include <stdlib.h>

#include "model/ewald/levels.h"
#include "plan/cost_model.h"

static tes_step_cost even_cost(const tes_model *model, const tes_run_plan *plan,
                               const tes_domain *domain)
{
    tes_load *loads = tes_even_loads(model, plan, domain);
    const tes_step_cost cost = tes_estimate_step(model, plan, loads);
    free(loads);
    return cost;
}

/* A chain that hides behind the pairs still counts a little, since the links may be slower. */
static double weighed(tes_step_cost cost)
{
    return cost.step + cost.mesh_chain / 10;
}

double tes_mesh_cost(const tes_model *model, const tes_run_plan *plan, const tes_domain *domain)
{
    tes_error unused;
    if (tes_check_meshes(plan, &unused) != TES_OK) return INFINITY;
    return weighed(even_cost(model, plan, domain));
}

/* The next lower count that is the least for the thickness of its thickest slab. */
static int fewer_slabs(int slabs, int planes)
{
    if (slabs <= 1) return slabs - 1;
    const int thickest = tes_max((planes + slabs - 2) / (slabs - 1), 1);
    return (planes + thickest - 1) / thickest;
}

/* Tries the most slabs that have any work, fewer and fewer, and at last `fewest`. Leaves the plan
 * with the cheapest, and returns its cost. */
static double choose_slabs(const tes_model *model, tes_run_plan *plan, const tes_domain *domain,
                           int fewest)
{
    int *slabs = &plan->slabs;
    const int planes = tes_max(plan->ewald[0].size[0], plan->ewald[0].size[1]);
    int best = tes_min(domain->ranks, planes);
    double least = INFINITY;
    for (*slabs = best; *slabs >= fewest; *slabs = fewer_slabs(*slabs, planes)) {
        const double cost = tes_mesh_cost(model, plan, domain);
        if (cost >= least) continue;
        least = cost;
        best = *slabs;
    }
    *slabs = best;
    return least;
}

/* Within a node a message to each rank costs half as much as a sum does. The relay has to be
 * clearly the cheaper, since NCCL's all-reduce may beat its estimate. */
static void route_top_grid(const tes_model *model, const tes_domain *domain, tes_run_plan *plan)
{
    enum { MOST_PEERS = 72 };
    static const double RELAY_MARGIN = 1.02;
    const tes_machine *machine = &plan->machine;
    plan->top_route = machine->ranks <= tes_min(machine->per_node, MOST_PEERS) ? TES_TOP_IN_EXCHANGE
                                                                               : TES_TOP_BY_SUM;
    if (machine->ranks == machine->per_node) return;
    const tes_step_cost by_sum = even_cost(model, plan, domain);
    plan->holds_back_pairs = by_sum.waits_for_mesh;
    if (machine->per_node > MOST_PEERS) return;
    plan->top_route = TES_TOP_BY_RELAY;
    if (RELAY_MARGIN * weighed(even_cost(model, plan, domain)) > weighed(by_sum))
        plan->top_route = TES_TOP_BY_SUM;
}

static void lay_out_levels(const tes_model *model, const tes_options *options,
                           const tes_domain *domain, tes_run_plan *plan)
{
    const int count =
        options->mesh_levels ? options->mesh_levels : tes_usual_level_count(plan->ewald);
    plan->slabs = 0;
    for (int mesh = 0; mesh < plan->meshes; mesh++)
        tes_lay_out_levels(&plan->ewald[mesh], count, &model->box);
    route_top_grid(model, domain, plan);
}

static void fit_levels(const tes_model *model, const tes_domain *domain, tes_run_plan *plan)
{
    for (int mesh = 0; mesh < plan->meshes; mesh++) tes_fit_levels(&plan->ewald[mesh], model);
    route_top_grid(model, domain, plan);
}

/* Unless they are asked for, levels replace only a sum that already differs from OpenMM's. */
static bool may_choose_levels(const tes_run_plan *plan)
{
    for (const tes_ewald_params *ewald = plan->ewald; ewald < plan->ewald + plan->meshes; ewald++)
        if (ewald->greens_function.kind != TES_PROLATE) return false;
    return true;
}

/* Fitting takes far longer than costing, so it waits until the narrowest stencils would pay. */
static void take_levels_if_cheaper(const tes_model *model, const tes_options *options,
                                   const tes_domain *domain, double cost, tes_run_plan *plan)
{
    tes_run_plan *trial = tes_duplicate(plan, 1, sizeof *plan);
    lay_out_levels(model, options, domain, trial);
    if (tes_mesh_cost(model, trial, domain) < cost) {
        fit_levels(model, domain, trial);
        if (tes_mesh_cost(model, trial, domain) < cost) *plan = *trial;
    }
    free(trial);
}

static void choose_by_cost(const tes_model *model, const tes_options *options, tes_run_plan *plan)
{
    tes_domain domain = tes_domain_make(&model->box, plan->grid.bricks, plan->loopback);
    const bool is_sliced = options->strategy == TES_STRATEGY_SLABS || options->loopback;
    const double cost = choose_slabs(model, plan, &domain, is_sliced);
    if (!is_sliced && may_choose_levels(plan))
        take_levels_if_cheaper(model, options, &domain, cost, plan);
    tes_domain_free(&domain);
}

static tes_status check_levels(const tes_run_plan *plan, tes_error *err)
{
    if (plan->mesh_kind == TES_MESH_PME)
        return TES_FAIL(
            err, TES_EINPUT,
            "--mesh-strategy multilevel does not give OpenMM's own sum, which --mesh pme "
            "is; give --mesh auto");
    for (int mesh = 0; mesh < plan->meshes; mesh++)
        if (plan->ewald[mesh].waves[0])
            return TES_FAIL(err, TES_EINPUT,
                            "--mesh-strategy multilevel cannot give this System's plain Ewald sum; "
                            "use another strategy, or PME");
    return TES_OK;
}

static tes_status check_options(const tes_options *options, int ranks, tes_error *err)
{
    const tes_strategy strategy = options->strategy;
    if (options->slabs &&
        (strategy == TES_STRATEGY_REPLICATED || strategy == TES_STRATEGY_MULTILEVEL))
        return TES_FAIL(err, TES_EINPUT, "--slabs does not go with --mesh-strategy %s",
                        tes_strategy_name(strategy));
    if (options->slabs > ranks)
        return TES_FAIL(err, TES_EINPUT, "--slabs %d is more than the %d ranks", options->slabs,
                        ranks);
    if (options->mesh_levels && strategy != TES_STRATEGY_MULTILEVEL)
        return TES_FAIL(err, TES_EINPUT, "--mesh-levels needs --mesh-strategy multilevel");
    return TES_OK;
}

tes_status tes_choose_mesh_strategy(const tes_model *model, const tes_options *options,
                                    tes_run_plan *plan, tes_error *err)
{
    TES_TRY(check_options(options, plan->machine.ranks, err));
    if (plan->meshes == 0) return TES_OK;
    for (int mesh = 0; mesh < plan->meshes; mesh++) plan->ewald[mesh].levels = (tes_levels){0};
    if (options->strategy == TES_STRATEGY_MULTILEVEL) {
        TES_TRY(check_levels(plan, err));
        tes_domain domain = tes_domain_make(&model->box, plan->grid.bricks, plan->loopback);
        lay_out_levels(model, options, &domain, plan);
        fit_levels(model, &domain, plan);
        tes_domain_free(&domain);
    } else if (plan->exchanges && options->strategy != TES_STRATEGY_REPLICATED) {
        /* A rank on its own has the whole mesh, whatever that is called. */
        plan->slabs = options->slabs;
        if (!options->slabs) choose_by_cost(model, options, plan);
    }
    return tes_check_meshes(plan, err);
}
