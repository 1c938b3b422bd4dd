#include "forces/modules/many_body.h"

#include "forces/modules/body_lists.h"
#include "forces/modules/custom.h"
#include "kernels/pass/formula_args.h"
#include "kernels/pass/many_body/lists.h"

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    const tes_many_body_tables *tables = &forces->model->formulae.many_body;
    if (tables->forces.count == 0) return NULL;
    tes_backend *backend = forces->backend;
    tes_body_lists *lists = tes_allocate(1, sizeof *lists);
    tes_many_bodies *all = &lists->all;
    all->item = TES_UPLOAD(backend, tables->items);
    all->exclusion = TES_UPLOAD(backend, tables->exclusions);
    all->order = TES_UPLOAD(backend, tables->orders);

    tes_body_table *table = &all->table;
    table->atoms_per_copy = tes_model_atoms_per_copy(forces->model);
    table->atoms = (int)tables->table_atoms.count;
    table->size = (int)(table->atoms * tes_model_copy_count(forces->model));
    table->id = TES_UPLOAD(backend, tables->table_atoms);
    TES_RESERVE(backend, table->holder, table->size);
    TES_RESERVE(backend, table->position, 2 * (int64_t)table->size);
    if (forces->plan->exchanges)
        table->force = tes_reserve_reals(backend, NULL, (int64_t)table->size * TES_FORCE_REALS);
    tes_body_lists_init(lists, forces);
    return lists;
}

static void queue_table(tes_forces *forces, const tes_body_table *table, const void *lever_arm)
{
    TES_EACH(forces->local, fill_table_atom, table->size, *table, lever_arm);
    tes_local_sum(forces->local, (double *)table->position, (lever_arm ? 6 : 3) * table->size);
}

static void repartition(tes_forces *forces, void *self)
{
    tes_body_lists *lists = self;
    const tes_body_table *table = &lists->all.table;
    if (table->size > 0) {
        TES_ZERO(forces->backend, table->holder, table->size);
        tes_each(forces->local, TES_PASS_hold_table_atom, table, forces->local->owned);
        queue_table(forces, table, NULL);
    }
    tes_build_body_lists(lists, forces);
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    if (what != TES_CHANGED_FORMULAE) return;
    const tes_many_body_tables *tables = &forces->model->formulae.many_body;
    TES_COPY(forces->backend, (tes_many_body_item *)((tes_body_lists *)self)->all.item,
             tables->items.at, tables->items.count);
}

/* What the forces of one evaluation need. */
typedef struct {
    bool any, table, near_lists, lever_arms;
} needs;

static needs needs_of(const tes_forces *forces, unsigned outputs)
{
    const tes_many_body_tables *tables = &forces->model->formulae.many_body;
    needs found = {0};
    for (int64_t k = 0; k < tables->forces.count; k++) {
        const tes_many_body_force *own = &tables->forces.at[k];
        if (!tes_evaluates_force(forces, own->force) || !tes_force_counts(forces, own->force))
            continue;
        found.any = true;
        found.table |= own->form.uses_table;
        found.near_lists |= !own->form.is_hbond;
        found.lever_arms |= outputs & TES_VIRIALS && own->inv_shell != 0;
    }
    return found;
}

/* Without a mesh, a lone rank has a stream to spare for the multi-pass forces. */
static tes_force_stage stage_of(const tes_forces *forces)
{
    return forces->plan->meshes > 0 ? TES_STAGE_WITH_GHOSTS : TES_STAGE_MULTIPASS;
}

static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (stage != stage_of(forces) || request->outputs & TES_POTENTIALS) return;
    if (request->skipped_parts & TES_MANY_BODY_PART && !forces->inner_force) return;
    const needs wanted = needs_of(forces, request->outputs);
    if (!wanted.any) return;
    const tes_body_lists *lists = self;
    tes_local *local = forces->local;
    tes_formula_args args = *tes_custom_args(forces);
    tes_many_bodies *all = &args.many_bodies;
    args.outputs = request->outputs;
    *all = lists->all;
    all->inner_force = forces->inner_force;
    all->lever_arm = wanted.lever_arms ? forces->lever_arm : NULL;

    if (wanted.table) queue_table(forces, &all->table, all->lever_arm);
    if (wanted.near_lists) tes_each(local, TES_PASS_near_bodies, all, lists->bodies);
    forces->backend->ops->formulae(forces->backend,
                                   args.outputs ? TES_MANY_BODY_SUMS : TES_MANY_BODY_FORCES,
                                   &local->view, &args, (tes_item_count){lists->lanes, NULL});
    if (wanted.table && all->table.force) {
        tes_sum(forces->backend, all->table.force, all->table.force,
                all->table.size * TES_FORCE_REALS, forces->backend->real_bytes);
        tes_each(local, TES_PASS_take_table_force, &all->table, all->table.size);
    }
    tes_profile_mark(forces->profile, TES_PHASE_PAIRS);
}

static void destroy(TES_UNUSED tes_forces *forces, void *self)
{
    tes_body_lists_free(self);
}

const tes_force_module TES_MANY_BODY_MODULE = {.create = create,
                                               .repartition = repartition,
                                               .changed = changed,
                                               .enqueue = enqueue,
                                               .destroy = destroy,
                                               .stores_counts = true,
                                               .serves_nb_sets = true};
