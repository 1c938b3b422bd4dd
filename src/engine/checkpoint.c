/* Saving a simulation between two spans, and restoring it. On the same ranks, in the same precision
 * and with the same mesh, the steps then go on exactly as they would have. */
#include <stdlib.h>
#include <string.h>

#include "engine/state.h"

_Static_assert((int)TES_SAVED_MODES == TES_MOST_MODES && (int)TES_SAVED_MESHES == TES_MESHES &&
                   (int)TES_SAVED_LAYERS == TES_LAYERS && (int)TES_SAVED_BEADS == TES_LONGEST_CHAIN,
               "other sizes need a new format");

static void save_state(const tes_simulation *sim, tes_checkpoint *head)
{
    const tes_model *model = &sim->model;
    head->atoms = model->atoms;
    head->is_rigid = model->ellipsoids.is_rigid;
    head->steps = sim->steps;
    head->dt = sim->integrator.dt;
    head->seed = sim->integrator.seed;
    memcpy(head->box, model->box.edge, sizeof head->box);
    memcpy(head->chain_position, sim->start.clock.chain.position, sizeof head->chain_position);
    memcpy(head->chain_velocity, sim->start.clock.chain.velocity, sizeof head->chain_velocity);
    head->moves = sim->piston.tries;
    head->moves_accepted = sim->piston.successes;
    for (int k = 0; k < sim->piston.modes; k++) {
        head->mode_step[k] = sim->piston.mode[k].step;
        head->mode_moves[k] = sim->piston.mode[k].tries;
        head->mode_accepted[k] = sim->piston.mode[k].successes;
    }
    head->convoy_radius = model->convoy_radius;
    for (int k = 0; k < model->layers; k++) head->cutoff[k] = model->layer[k].settings.cutoff;
    head->span = sim->pace.span;
    head->prune_every = sim->pace.prune_every;
    head->force_range = sim->grain + tes_digits_of(sim->backend->real_bytes);
    head->network_iterations = sim->network.iterations;
    head->network_bound = sim->network.spectrum[1];
}

static void restore_state(tes_simulation *sim, const tes_checkpoint *head)
{
    tes_model *model = &sim->model;
    sim->steps = head->steps;
    memcpy(sim->start.clock.chain.position, head->chain_position, sizeof head->chain_position);
    memcpy(sim->start.clock.chain.velocity, head->chain_velocity, sizeof head->chain_velocity);
    sim->start.clock.step = tes_simulation_step(sim);
    sim->piston.tries = head->moves;
    sim->piston.successes = head->moves_accepted;
    for (int k = 0; k < sim->piston.modes; k++) {
        tes_mode *mode = &sim->piston.mode[k];
        mode->step = fmin(head->mode_step[k], mode->longest_step);
        mode->tries = (int)head->mode_moves[k];
        mode->successes = (int)head->mode_accepted[k];
    }
    model->convoy_radius = head->convoy_radius;
    for (int k = 0; k < model->layers; k++) {
        tes_nonbonded *settings = &model->layer[k].settings;
        if (settings->method == TES_NO_CUTOFF)
            settings->cutoff = fmax(settings->cutoff, head->cutoff[k]);
    }
    tes_follow_cutoffs(sim);
    sim->pace.span = (int)head->span;
    sim->pace.prune_every = (int)head->prune_every;
    if (sim->layout.deterministic)
        tes_set_grain(sim, (int)head->force_range - tes_digits_of(sim->backend->real_bytes));
    sim->network.iterations = (int)head->network_iterations;
    sim->network.spectrum[1] = fmax(sim->network.spectrum[1], head->network_bound);
}

static void save_plan(const tes_simulation *sim, tes_checkpoint *head)
{
    const tes_layout *layout = &sim->layout;
    head->on_gpu = layout->machine.is_gpu;
    head->real_bytes = (int64_t)layout->machine.real_bytes;
    head->mesh_kind = layout->mesh_kind;
    for (int axis = 0; axis < 3; axis++) head->rank_grid[axis] = layout->grid.bricks[axis];
    for (int k = 0; k < 3 * layout->meshes; k++)
        head->mesh_size[k] = layout->scheme[k / 3].size[k % 3];
    memcpy(head->meshed_box, sim->planned_box.edge, sizeof head->meshed_box);
    memcpy(head->tiled_box, sim->tiled_box.edge, sizeof head->tiled_box);
    head->density = sim->model.structure.density;
    head->halo_distance = sim->halo_distance;
    head->imbalance = sim->incurable_imbalance;
    head->next_balancing = sim->next_balancing;
}

static bool plan_applies(const tes_layout *layout, const tes_checkpoint *head)
{
    bool applies = head->real_bytes == (int64_t)layout->machine.real_bytes &&
                   head->mesh_kind == layout->mesh_kind;
    for (int axis = 0; axis < 3; axis++)
        applies &= head->rank_grid[axis] == layout->grid.bricks[axis];
    return applies;
}

static tes_box box_of(const tes_dvec *edge)
{
    return tes_box_of(edge[0], edge[1], edge[2]);
}

/* Meshes that have followed a barostat keep their sizes, as long as those suit their box. */
static void restore_meshes(tes_simulation *sim, const tes_checkpoint *head)
{
    tes_model *model = &sim->model;
    const tes_box meshed = box_of(head->meshed_box);
    if (tes_box_equals(&meshed, &model->box)) return;
    model->box = sim->planned_box = meshed;
    model->structure.density = head->density;
    tes_pace_weigh(&sim->pace, model, sim->layout.rule);
    for (int k = 0; k < sim->layout.meshes; k++) {
        tes_scheme *scheme = &sim->layout.scheme[k];
        for (int axis = 0; axis < 3 && scheme->spacing > 0; axis++)
            scheme->size[axis] = (int)head->mesh_size[3 * k + axis];
        tes_scheme_follow_box(scheme, model);
    }
}

static void restore_plan(tes_simulation *sim, const tes_checkpoint_reader *saved)
{
    const tes_checkpoint *head = &saved->head;
    tes_domain *domain = &sim->local.domain;
    restore_meshes(sim, head);
    sim->halo_distance = head->halo_distance;
    sim->incurable_imbalance = head->imbalance;
    sim->next_balancing = head->next_balancing;

    tes_saved_rank *ranks = saved->ranks ? tes_duplicate(saved->ranks, domain->ranks, sizeof *ranks)
                                         : tes_allocate((size_t)domain->ranks, sizeof *ranks);
    tes_broadcast(sim->comm, ranks, (size_t)domain->ranks * sizeof *ranks);
    for (int k = 0; k < 3 * domain->ranks; k++) domain->wall[k] = ranks[k / 3].wall[k % 3];
    memcpy(sim->start.clock.momentum, ranks[domain->rank].momentum, sizeof ranks->momentum);
    free(ranks);
    tes_local_take_walls(&sim->local);
}

typedef struct {
    const tes_model *model;
    const tes_checkpoint_reader *saved;
} source;

static void refill(const void *context, int64_t first_id, int count, tes_parcel *parcels)
{
    const source *from = context;
    tes_checkpoint_fill(from->saved, first_id, count, parcels);
    if (from->model->ellipsoids.is_rigid)
        tes_checkpoint_fill_baggage(from->saved, first_id, count,
                                    tes_baggage_of(from->model, parcels));
}

void tes_restore(tes_simulation *sim, const tes_checkpoint_reader *saved, tes_parcel *parcels)
{
    const tes_checkpoint *head = &saved->head;
    const bool applies = plan_applies(&sim->layout, head);
    restore_state(sim, head);
    if (applies) restore_plan(sim, saved);
    for (int k = 0; !applies && saved->ranks && k < 3 * tes_checkpoint_ranks(head); k++)
        sim->start.clock.momentum[k % 3] += saved->ranks[k / 3].momentum[k % 3];
    TES_COPY(sim->backend, sim->local.view.clock, &sim->start.clock, 1);

    const tes_box box = box_of(head->box);
    sim->model.box = sim->local.domain.box = applies ? box_of(head->tiled_box) : box;
    tes_plan_space(sim);
    tes_set_box(sim, &box);
    tes_scatter(&sim->local, parcels, refill, &(source){&sim->model, saved});
}

void tes_share_checkpoint(MPI_Comm comm, tes_checkpoint_reader *saved)
{
    tes_broadcast(comm, &saved->head, sizeof saved->head);
    const int64_t bytes = saved->head.annex_bytes;
    if (!saved->annexes.at)
        saved->annexes = (tes_annexes){tes_allocate((size_t)bytes, 1), bytes, bytes};
    tes_broadcast(comm, saved->annexes.at, (size_t)bytes);
}

void tes_simulation_save(tes_simulation *sim, tes_checkpoint *head, const tes_annexes *annexes,
                         FILE *file)
{
    const tes_domain *domain = &sim->local.domain;
    head->annex_bytes = annexes->count;
    save_state(sim, head);
    save_plan(sim, head);
    tes_saved_rank own, *ranks = tes_allocate(file ? (size_t)domain->ranks : 0, sizeof *ranks);
    memcpy(own.wall, domain->wall + 3 * (ptrdiff_t)domain->rank, sizeof own.wall);
    memcpy(own.momentum, sim->start.clock.momentum, sizeof own.momentum);
    MPI_Gather(&own, sizeof own, MPI_BYTE, ranks, sizeof own, MPI_BYTE, 0, sim->comm);

    tes_checkpoint_writer writer = {.file = file};
    if (file) tes_checkpoint_begin(&writer, head, ranks, annexes);
    free(ranks);
    for (int k = 0; k < tes_saved_fields(head); k++) {
        writer.field = TES_SAVED_FIELD[k];
        tes_simulation_collect(sim, writer.field, tes_checkpoint_values, &writer);
    }
    if (file) tes_checkpoint_end(&writer);
}
