#include "forces/modules/bonded.h"

#include "kernels/pass/terms.h"

static void queue_set(tes_forces *forces, int set, int nb_set, unsigned outputs)
{
    /* Without a mesh, exceptions need nothing of their set's charges. */
    const tes_view view =
        tes_neighbours_view(&forces->partition->neighbours, forces->local,
                            tes_nb_set_ignores_box(forces->model, nb_set) ? 0 : nb_set);
    const tes_term_args args = {forces->partition->terms[set].term, forces->plan->rule[nb_set],
                                outputs};
    const bool is_plain = !outputs && !forces->plan->deterministic &&
                          !forces->model->has_periodic_terms && !forces->model->has_drude_terms &&
                          args.rule.lj.form < TES_LJ_MESHED;
    forces->backend->ops->each_counted(forces->backend,
                                       is_plain ? TES_PASS_term : TES_PASS_any_term, &view, &args,
                                       tes_term_count(forces->partition, (tes_set)set), NULL);
}

/* The terms that are too long for the halo, and so are among the global atoms. */
static void queue_far_terms(tes_forces *forces, int nb_set, unsigned outputs, bool takes_bonded)
{
    const tes_global_atoms *global_atoms = &forces->partition->global_atoms;
    if (global_atoms->terms > 0)
        TES_EACH(forces->local, far_term, global_atoms->terms * global_atoms->copies.count,
                 *global_atoms, forces->plan->rule[nb_set], outputs, nb_set,
                 tes_evaluates_nb_set(forces, nb_set), takes_bonded);
}

void tes_queue_exceptions(tes_forces *forces, int nb_set, unsigned outputs)
{
    queue_set(forces, TES_SET_EXCEPTIONS + nb_set, nb_set, outputs);
    if (nb_set < forces->model->nonbonded_forces) queue_far_terms(forces, nb_set, outputs, false);
}

/* The terms are the partition's, so the module has no data of its own. */
static void *create(TES_UNUSED tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    return tes_allocate(1, 1);
}

static void enqueue(tes_forces *forces, TES_UNUSED void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    const unsigned outputs = request->outputs;
    const tes_terms *maps = &forces->partition->terms[TES_SET_MAPS];
    if (stage != TES_STAGE_TERMS || (outputs & TES_POTENTIALS && request->nb_set > 0)) return;
    queue_set(forces, TES_SET_COMMON, 0, outputs);
    if (request->constrained_terms) queue_set(forces, TES_SET_CONSTRAINED, 0, outputs);
    if (!(outputs & TES_POTENTIALS))
        TES_EACH_COUNTED(forces->local, map, tes_term_count(forces->partition, TES_SET_MAPS),
                         maps->term, outputs);
    queue_far_terms(forces, 0, outputs, true);
}

const tes_force_module TES_BONDED_MODULE = {
    .create = create, .enqueue = enqueue, .stores_counts = true};
