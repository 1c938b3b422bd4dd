#include "engine/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#include "engine/parts.h"
#include "engine/saved_state.h"
#include "engine/space.h"
#include "forces/exact_sums.h"
#include "forces/forces.h"
#include "io/checkpoint/stage.h"
#include "io/checkpoint/writer.h"

_Static_assert((int)TES_SAVED_MODES == TES_MOST_MODES && (int)TES_SAVED_MESHES == TES_MESHES &&
                   (int)TES_SAVED_NB_SETS == TES_NB_SETS &&
                   (int)TES_SAVED_BEADS == TES_LONGEST_CHAIN,
               "other sizes need a new format");

/* What identifies the run, and the geometry that the atoms are dealt out by. All other state goes
 * through the registry. */
static void save_geometry(const tes_simulation *sim, tes_checkpoint *head)
{
    const tes_model *model = &sim->model;
    const tes_run_plan *plan = &sim->plan;
    head->atoms = model->atoms;
    head->dt = fabs(sim->integrator.dt);
    head->seed = sim->integrator.seed;
    memcpy(head->box, model->box.edge, sizeof head->box);
    for (int k = 0; k < model->nb_sets; k++) head->cutoff[k] = model->nb_set[k].settings.cutoff;
    head->on_gpu = plan->machine.is_gpu;
    head->real_bytes = (int64_t)plan->machine.real_bytes;
    head->mesh_kind = plan->mesh_kind;
    for (int axis = 0; axis < 3; axis++) head->rank_grid[axis] = plan->grid.bricks[axis];
    for (int k = 0; k < 3 * plan->meshes; k++) head->mesh_size[k] = plan->ewald[k / 3].size[k % 3];
    memcpy(head->meshed_box, sim->partition.planned_box.edge, sizeof head->meshed_box);
    memcpy(head->tiled_box, sim->partition.tiled_box.edge, sizeof head->tiled_box);
    head->density = sim->model.structure.density;
}

static bool has_same_plan(const tes_run_plan *plan, const tes_checkpoint *head)
{
    bool is_same =
        head->real_bytes == (int64_t)plan->machine.real_bytes && head->mesh_kind == plan->mesh_kind;
    for (int axis = 0; axis < 3; axis++)
        is_same &= head->rank_grid[axis] == plan->grid.bricks[axis];
    return is_same;
}

static tes_box box_of(const tes_dvec *edge)
{
    return tes_box_of(edge[0], edge[1], edge[2]);
}

/* Cutoffs that are not periodic have grown with the particles' bounds. */
static void restore_cutoffs(tes_simulation *sim, const tes_checkpoint *head)
{
    for (int k = 0; k < sim->model.nb_sets; k++) {
        tes_nonbonded *settings = &sim->model.nb_set[k].settings;
        if (settings->method < TES_CUTOFF_PERIODIC)
            settings->cutoff =
                fmax(settings->cutoff, fmin(head->cutoff[k], sim->model.nb_set[k].stated_cutoff));
    }
    tes_plan_follow_cutoffs(&sim->plan, &sim->model);
}

/* Meshes that have followed a barostat keep their sizes, as long as those suit their box. */
static void restore_meshes(tes_simulation *sim, const tes_checkpoint *head)
{
    tes_model *model = &sim->model;
    const tes_box meshed = box_of(head->meshed_box);
    if (tes_box_equals(&meshed, &model->box)) return;
    model->box = sim->partition.planned_box = meshed;
    model->structure.density = head->density;
    tes_list_tuning_weigh(&sim->list_tuning, model, sim->plan.rule);
    for (int k = 0; k < sim->plan.meshes; k++) {
        tes_ewald_params *ewald = &sim->plan.ewald[k];
        for (int axis = 0; axis < 3 && ewald->spacing > 0; axis++)
            ewald->size[axis] = (int)head->mesh_size[3 * k + axis];
        tes_ewald_follow_box(ewald, model);
    }
}

/* Each rank gets its domain's boundaries back, and its atoms' momentum. */
static void restore_ranks(tes_simulation *sim, const tes_checkpoint_reader *saved)
{
    tes_domain *domain = &sim->partition.local.domain;
    tes_saved_rank *ranks = saved->ranks ? tes_duplicate(saved->ranks, domain->ranks, sizeof *ranks)
                                         : tes_allocate((size_t)domain->ranks, sizeof *ranks);
    tes_broadcast(sim->comm, ranks, (size_t)domain->ranks * sizeof *ranks);
    for (int k = 0; k < 3 * domain->ranks; k++) domain->boundary[k] = ranks[k / 3].boundary[k % 3];
    memcpy(sim->partition.start_state.momentum, ranks[domain->rank].momentum,
           sizeof ranks->momentum);
    free(ranks);
    tes_local_take_boundaries(&sim->partition.local);
}

tes_status tes_restore(tes_simulation *sim, const tes_checkpoint_reader *saved,
                       const tes_input_atoms *atoms, tes_error *err)
{
    const tes_checkpoint *head = &saved->head;
    tes_step_state *state = &sim->partition.start_state;
    const bool is_same = has_same_plan(&sim->plan, head);
    TES_TRY(tes_load_state(&sim->registry, saved, is_same, err));
    tes_set_force_range(&sim->forces, sim->forces.force_range);
    tes_stepper_restored(&sim->stepper);
    restore_cutoffs(sim, head);
    if (is_same) {
        restore_meshes(sim, head);
        restore_ranks(sim, saved);
    }
    for (int k = 0; !is_same && saved->ranks && k < 3 * tes_checkpoint_ranks(head); k++)
        state->momentum[k % 3] += saved->ranks[k / 3].momentum[k % 3];
    state->step = tes_simulation_step(sim);
    TES_COPY(sim->backend, sim->partition.local.view.step_state, state, 1);

    const tes_box box = box_of(head->box);
    sim->model.box = sim->partition.local.domain.box = is_same ? box_of(head->tiled_box) : box;
    tes_plan_space(sim);
    tes_set_box(&sim->forces, &box);
    return tes_place_saved_atoms(sim, atoms, saved, err);
}

void tes_broadcast_checkpoint(MPI_Comm comm, tes_checkpoint_reader *saved)
{
    tes_broadcast(comm, &saved->head, sizeof saved->head);
    const int64_t bytes = saved->head.section_bytes;
    if (!saved->sections.at)
        saved->sections = (tes_sections){tes_allocate((size_t)bytes, 1), bytes, bytes};
    tes_broadcast(comm, saved->sections.at, (size_t)bytes);
}

static void save_part(tes_simulation *sim, const tes_sample_args *wanted,
                      tes_checkpoint_writer *writer)
{
    tes_checkpoint_next_part(writer, wanted->field);
    tes_collection c =
        tes_collection_start(&sim->partition.local, wanted, NULL, &writer->file->shares);
    while (tes_collection_next(&c)) {
        tes_checkpoint_values(writer, c.piece, c.values);
        tes_activity_add(sim->activity, 1, 0);
    }
}

static void save_atoms(tes_simulation *sim, tes_checkpoint_writer *writer)
{
    tes_activity_add(sim->activity, 0, TES_SAVED_FIELDS * tes_share_rounds(&writer->file->shares));
    for (int k = 0; k < TES_SAVED_FIELDS; k++)
        save_part(sim, &(tes_sample_args){.field = TES_SAVED_FIELD[k]}, writer);
    for (int64_t k = 0; k < sim->registry.per_atom.count; k++) {
        const tes_per_atom_entry *entry = &sim->registry.per_atom.at[k];
        for (int column = 0; column < entry->columns && entry->is_saved; column++) {
            const tes_sample_args wanted = {
                .field = TES_GIVEN_FIELD,
                .given = tes_local_extras(&sim->partition.local, entry->first_column + column)};
            save_part(sim, &wanted, writer);
        }
    }
}

tes_status tes_simulation_save(tes_simulation *sim, tes_checkpoint *head,
                               const tes_sections *sections, const tes_output *output,
                               tes_error *err)
{
    const tes_domain *domain = &sim->partition.local.domain;
    tes_sections all = {TES_DUPLICATE(*sections), sections->count, sections->count};
    save_geometry(sim, head);
    if (sim->scheme.run.schemes) tes_follow_settings(&sim->scheme.run);
    tes_store_state(&sim->registry, head, &all);
    head->section_bytes = all.count;
    tes_saved_rank own,
        *ranks = tes_allocate(domain->rank == 0 ? (size_t)domain->ranks : 0, sizeof *ranks);
    memcpy(own.boundary, domain->boundary + 3 * (ptrdiff_t)domain->rank, sizeof own.boundary);
    memcpy(own.momentum, sim->partition.start_state.momentum, sizeof own.momentum);
    MPI_Gather(&own, sizeof own, MPI_BYTE, ranks, sizeof own, MPI_BYTE, 0, sim->comm);

    tes_shared_file file;
    tes_shared_file_open(&file, sim->comm, output, head->atoms, TES_WHOLE_FILE);
    tes_checkpoint_writer writer = tes_checkpoint_begin(&file, head, ranks, &all);
    free(ranks);
    free(all.at);
    save_atoms(sim, &writer);
    tes_checkpoint_end(&writer);
    return tes_agree(sim->comm, tes_shared_file_close(&file, TES_OK, err), err);
}

void tes_simulation_add_stage(const tes_simulation *sim, const tes_checkpoint *head,
                              bool has_velocities, tes_sections *sections)
{
    const tes_model *model = &sim->model;
    const tes_dvec *edge = tes_model_stated_box(model)->edge;
    const tes_saved_stage stage = {tes_simulation_step(sim),
                                   tes_simulation_time(sim),
                                   has_velocities,
                                   {edge[0], edge[1], edge[2]}};
    const bool is_implied =
        model->step == 0 && model->time == 0 && has_velocities && !model->is_open;
    if (!model->ellipsoids.is_rigid)
        tes_add_stage_sections(head, &stage, is_implied, model->parameters, model->parameter_count,
                               sections);
}
