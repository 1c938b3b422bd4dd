#include "plan/coulomb_cutoff.h"

#include <stdlib.h>

#include "model/ewald/levels.h"
#include "model/ewald/rule.h"
#include "plan/mesh_strategy.h"

/* The cost model is no better than this, so a smaller gain changes nothing. */
static const double LEAST_GAIN = 0.04;

/* A multi-pass force needs every atom within the set's cutoff in the list. */
static bool may_shorten(const tes_model *model, const tes_ewald_params *ewald)
{
    return ewald->greens_function.kind == TES_PROLATE && !model->structure.is_crystal &&
           !model->nb_set[ewald->nb_set].settings.has_multipass;
}

static bool is_single(const tes_run_plan *plan)
{
    return plan->machine.real_bytes == sizeof(float);
}

static void set_mesh(const tes_model *model, int mesh, const tes_ewald_params *ewald,
                     tes_run_plan *plan)
{
    plan->ewald[mesh] = *ewald;
    tes_set_split(&plan->rule[ewald->nb_set], &ewald->split);
    tes_list_tuning_weigh(&plan->list_tuning, model, plan->rule);
}

tes_status tes_take_stated_coulomb_cutoff(const tes_model *model, const tes_options *options,
                                          tes_run_plan *plan, tes_error *err)
{
    const double cutoff = options->coulomb_cutoff;
    if (cutoff == 0) return TES_OK;
    bool has_charges = false;
    for (int k = 0; k < model->nonbonded_forces; k++) { /* The force groups may leave a sum out. */
        const tes_nonbonded *settings = &model->nb_set[k].settings;
        has_charges |=
            settings->method >= TES_EWALD && settings->no_direct && settings->no_reciprocal;
    }
    for (int mesh = 0; mesh < plan->meshes; mesh++) {
        tes_ewald_params ewald = plan->ewald[mesh];
        const double longest = model->nb_set[ewald.nb_set].settings.cutoff;
        if (ewald.greens_function.kind == TES_DISPERSION) continue;
        has_charges = true;
        if (cutoff == longest) continue;
        if (cutoff > longest || cutoff < TES_SHORTEST_COULOMB_SHARE * longest)
            return TES_FAIL(
                err, TES_EINPUT,
                "--coulomb-cutoff must lie between %g nm and the System's cutoff of %g nm",
                TES_SHORTEST_COULOMB_SHARE * longest, longest);
        if (!may_shorten(model, &ewald) ||
            !tes_set_esp_cutoff(model, cutoff, is_single(plan), &ewald))
            return TES_FAIL(err, TES_EINPUT,
                            "--coulomb-cutoff needs ESP (--mesh esp) at the System's accuracy, and "
                            "goes with neither a crystal nor implicit solvent or ellipsoids");
        set_mesh(model, mesh, &ewald, plan);
    }
    if (has_charges) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "--coulomb-cutoff needs a System with charges and PME");
}

typedef struct {
    const tes_model *model;
    tes_run_plan plan;
    tes_domain domain;
    int mesh;
} trial;

static double cost_with(void *context, const tes_ewald_params *ewald)
{
    trial *t = context;
    tes_ewald_params *tried = &t->plan.ewald[t->mesh];
    *tried = *ewald;
    t->plan.rule[ewald->nb_set].split.cutoff_squared = ewald->split.cutoff_squared;
    if (tried->levels.count)
        tes_lay_out_levels(tried, tes_usual_level_count(tried), &t->model->box);
    return tes_mesh_cost(t->model, &t->plan, &t->domain);
}

/* The CPU takes what one GPU would, so that its forces do not depend on the ranks. */
static void suppose_one_gpu(tes_run_plan *plan)
{
    plan->machine =
        (tes_machine){.is_gpu = true, .real_bytes = sizeof(float), .ranks = 1, .per_node = 1};
    plan->grid = tes_choose_rank_grid((double[]){1, 1, 1}, 1, 1, (int[3]){0});
    plan->exchanges = plan->loopback = false;
    plan->overlaps = true;
    plan->slabs = 0;
    for (int mesh = 0; mesh < plan->meshes; mesh++) plan->ewald[mesh].levels = (tes_levels){0};
}

/* Levels that are asked for give the same forces on any machine, so they keep the System's cutoff.
 */
bool tes_choose_coulomb_cutoffs(const tes_model *model, const tes_options *options,
                                tes_run_plan *plan)
{
    if (options->mesh != TES_MESH_AUTO || options->coulomb_cutoff > 0 ||
        options->strategy == TES_STRATEGY_MULTILEVEL)
        return false;
    trial *t = tes_duplicate(&(trial){.model = model, .plan = *plan}, 1, sizeof *t);
    if (!plan->machine.is_gpu || plan->machine.ranks == 1) suppose_one_gpu(&t->plan);
    t->plan.list_tuning.inner.width = tes_usual_inner_width();
    t->domain = tes_domain_make(&model->box, t->plan.grid.bricks, t->plan.loopback);
    bool has_changed = false;
    for (t->mesh = 0; t->mesh < plan->meshes; t->mesh++) {
        tes_ewald_params ewald = t->plan.ewald[t->mesh];
        if (!may_shorten(model, &ewald)) continue;
        const tes_ewald_cost cost = {cost_with, t, LEAST_GAIN};
        if (tes_shorten_esp_cutoff(model, &cost, is_single(plan), &ewald)) {
            set_mesh(model, t->mesh, &ewald, plan);
            has_changed = true;
        }
        cost_with(t, &ewald);
    }
    tes_domain_free(&t->domain);
    free(t);
    return has_changed;
}
