#include "plan/rehearsal.h"

#include <stdlib.h>

#include "plan/projection.h"

tes_status tes_describe_rehearsed_machine(const tes_options *options, bool is_gpu, int processes,
                                          tes_machine *machine, tes_error *err)
{
    const int *bricks = options->bricks;
    if (processes > 1)
        return TES_FAIL(err, TES_EINPUT, "--rehearse runs in one process, but this job has %d",
                        processes);
    if (!bricks[0])
        return TES_FAIL(err, TES_EINPUT, "--rehearse needs the job's --rank-grid and --replicate");
    if ((double)bricks[0] * bricks[1] * bricks[2] > (double)TES_MOST_PLANNED_RANKS)
        return TES_FAIL(err, TES_EINPUT, "--rehearse takes a --rank-grid of at most %d ranks",
                        TES_MOST_PLANNED_RANKS);
    const int ranks = bricks[0] * bricks[1] * bricks[2];
    TES_TRY(tes_describe_machine(options, is_gpu, ranks, tes_usual_ranks_per_node(ranks), machine,
                                 err));
    machine->is_rehearsed = true;
    return TES_OK;
}

static const char *asymmetric_feature(const tes_model *model, const tes_options *options)
{
    if (tes_plugin_count(options->plugins) > 0) return "plug-ins";
    if (model->controls.barostat.kind == TES_FLEXIBLE) return "a MonteCarloFlexibleBarostat";
    if (model->formulae.centres > 0) return "a CustomCentroidBondForce";
    for (int64_t k = 0; k < model->formulae.many_body.forces.count; k++)
        if (model->formulae.many_body.forces.at[k].form.uses_table) return "a CustomHbondForce";
    if (model->sizes.global_atoms > 0)
        return "global atoms (those of far-reaching terms, exceptions or virtual sites)";
    return NULL;
}

/* Whether the box's edges are multiples of a copy's, or have been added to each other to lessen
 * their tilt. */
static bool is_aligned_with_copies(const tes_model *model)
{
    for (int edge = 1; edge < 3 && tes_model_copy_count(model) > 1; edge++)
        for (int axis = 0; axis < edge; axis++)
            if (fabs(tes_box_fraction(&model->tile, axis, model->box.edge[edge])) > 0.5)
                return false;
    return true;
}

tes_status tes_check_rehearsal(const tes_model *model, const tes_options *options, tes_error *err)
{
    const int *bricks = options->bricks, *copies = model->copies;
    for (int axis = 0; axis < 3; axis++)
        if (copies[axis] % bricks[axis] != 0)
            return TES_FAIL(err, TES_EINPUT,
                            "--rehearse needs whole copies in each brick, but --rank-grid %dx%dx%d "
                            "does not divide --replicate %dx%dx%d",
                            bricks[0], bricks[1], bricks[2], copies[0], copies[1], copies[2]);
    if (!is_aligned_with_copies(model))
        return TES_FAIL(err, TES_EINPUT,
                        "--rehearse needs a box whose edges run along a copy's, but --replicate "
                        "%dx%dx%d tilts it by over half an edge; use no more copies along the "
                        "later axes than along the earlier ones",
                        copies[0], copies[1], copies[2]);
    if (options->transport == TES_TRANSPORT_DIRECT)
        return TES_FAIL(err, TES_EINPUT,
                        "--rehearse does not support --transport direct; --node-link stands for "
                        "the transport");
    const char *feature = asymmetric_feature(model, options);
    if (!feature) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "--rehearse does not support %s, since one rank cannot stand for the others",
                    feature);
}

bool tes_rehearsal_omits_mesh(const tes_run_plan *plan, int mesh)
{
    if (!plan->machine.is_rehearsed || plan->machine.ranks == 1) return false;
    bool omits = plan->slabs > 0;
    const tes_ewald_params *ewald = &plan->ewald[mesh];
    for (int axis = 0; axis < 3; axis++) {
        omits = omits || ewald->size[axis] % plan->grid.bricks[axis] != 0;
        for (int level = 1; level < ewald->levels.count; level++)
            omits = omits || ewald->levels.size[level][axis] % plan->grid.bricks[axis] != 0;
    }
    return omits;
}

tes_traffic tes_traffic_beyond_first_rank(const tes_model *model, const tes_run_plan *plan)
{
    tes_domain domain = tes_domain_make(&model->box, plan->grid.bricks, plan->loopback);
    tes_load *loads = tes_allocate((size_t)domain.ranks, sizeof *loads);
    tes_load_mesh(model, plan, &domain, loads);
    const tes_traffic first = tes_load_traffic(model, plan, loads);
    tes_traffic beyond = {0};
    for (int rank = 1; rank < domain.ranks; rank++) {
        const tes_traffic own = tes_load_traffic(model, plan, &loads[rank]);
        beyond.bytes += (own.bytes - first.bytes) / domain.ranks;
        beyond.messages += (own.messages - first.messages) / domain.ranks;
    }
    free(loads);
    tes_domain_free(&domain);
    return beyond;
}
