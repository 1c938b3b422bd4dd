#include "forces/nonperiodic.h"

#include <stdlib.h>

#include "decomp/global_atoms.h"
#include "forces/sums.h"
#include "kernels/pass/nonperiodic.h"
#include "model/space.h"

_Static_assert((int)TES_LEVER_ARM_REALS == TES_FORCE_REALS, "lever arms are summed like forces");

tes_local *tes_local_for(tes_forces *forces, int nb_set)
{
    return tes_nb_set_ignores_box(forces->model, nb_set) ? &forces->nonperiodic.local
                                                         : forces->local;
}

tes_neighbours *tes_neighbours_for(tes_forces *forces, int nb_set)
{
    return tes_nb_set_ignores_box(forces->model, nb_set) ? &forces->nonperiodic.neighbours
                                                         : &forces->partition->neighbours;
}

const void *tes_lever_arms_for(const tes_forces *forces, int nb_set)
{
    return tes_nb_set_ignores_box(forces->model, nb_set) ? forces->nonperiodic.lever_arm
                                                         : forces->lever_arm;
}

static bool has_nonperiodic_pairs(const tes_model *model)
{
    for (int k = 0; k < model->nb_sets; k++)
        if (tes_nb_set_ignores_box(model, k) && !model->nb_set[k].settings.no_direct) return true;
    return false;
}

/* Only an atom's owner knows its pattern, which only a new model changes. */
static void upload_atoms(tes_forces *forces)
{
    const int places = forces->model->sizes.global_atoms;
    tes_atom *owned = tes_allocate((size_t)forces->local->owned, sizeof *owned),
             *atoms = tes_allocate((size_t)places, sizeof *atoms);
    int32_t *holder = tes_allocate((size_t)places, sizeof *holder),
            *pattern = tes_allocate((size_t)places, sizeof *pattern);
    TES_COPY(forces->backend, owned, forces->local->view.atom, forces->local->owned);
    TES_COPY(forces->backend, holder, forces->partition->global_atoms.holder, places);
    for (int k = 0; k < places; k++)
        if (holder[k]) pattern[k] = owned[holder[k] - 1].pattern;
    MPI_Allreduce(MPI_IN_PLACE, pattern, places, MPI_INT32_T, MPI_SUM, forces->local->comm);
    for (int k = 0; k < places; k++)
        atoms[k] = (tes_atom){.id = forces->model->topology.global_atoms[k], .pattern = pattern[k]};
    TES_COPY(forces->backend, forces->nonperiodic.local.view.atom, atoms, places);
    free(pattern);
    free(holder);
    free(atoms);
    free(owned);
}

static void make_copy(tes_forces *forces)
{
    tes_nonperiodic *own = &forces->nonperiodic;
    own->local = (tes_local){.comm = MPI_COMM_SELF,
                             .backend = forces->backend,
                             .model = forces->model,
                             .view = {.topology = forces->local->view.topology,
                                      .step_state = forces->local->view.step_state},
                             .owned = forces->model->sizes.global_atoms,
                             .totals = forces->local->totals};
    TES_RESERVE(forces->backend, own->local.view.box, 1);
    tes_local_make_room(&own->local, own->local.owned);
    if (forces->local->domain.rank != 0) {
        const int64_t sums = (int64_t)tes_sum_count(forces->model) * TES_BINS;
        TES_RESERVE(forces->backend, own->spare_accumulator, sums);
        TES_ZERO(forces->backend, own->spare_accumulator, sums);
    }
    upload_atoms(forces);
}

void tes_nonperiodic_follow_model(tes_forces *forces)
{
    if (!forces->nonperiodic.local.backend) return;
    forces->nonperiodic.local.view.topology = forces->local->view.topology;
    upload_atoms(forces);
}

/* The copy as an open system, which borrows the model's tables. */
static tes_model open_model_of(tes_forces *forces, tes_dvec extent)
{
    if (tes_model_cover(forces->model, extent)) {
        tes_plan_follow_cutoffs(forces->plan, forces->model);
        tes_invalidate_graphs(forces->backend); /* Step graphs hold the old cutoffs. */
    }
    tes_model open = *forces->model;
    for (int k = 0; k < open.nb_sets; k++)
        open.nb_set[k].settings.no_direct |= !tes_nb_set_ignores_box(forces->model, k);
    open.is_open = true;
    open.migration_radius = 0;
    open.box = (tes_box){0};
    tes_model_enclose(&open, extent);
    return open;
}

static void list_pairs(tes_forces *forces, const tes_model *open)
{
    tes_nonperiodic *own = &forces->nonperiodic;
    tes_local *local = &own->local;
    local->model = open;
    local->domain = tes_domain_make(&open->box, (int[]){1, 1, 1}, false);
    TES_COPY(forces->backend, local->view.box, &open->box, 1);
    TES_EACH(local, copy_wrapped, local->owned, forces->partition->global_atoms.position);
    tes_neighbours_assign_slots(&own->neighbours, local);
    tes_neighbours_list_owned(&own->neighbours, local, forces->plan->list_tuning.outer.width,
                              forces->plan->list_tuning.inner.width);
    tes_neighbours_take_ghosts(&own->neighbours, local, 0);
    tes_neighbours_finish_lists(&own->neighbours, local);
    own->lever_arm = tes_reserve_reals(forces->backend, own->lever_arm,
                                       (int64_t)local->owned_slots * TES_LEVER_ARM_REALS);
    tes_domain_free(&local->domain);
    local->model = forces->model;
}

tes_status tes_nonperiodic_repartition(tes_forces *forces, tes_error *err)
{
    if (!has_nonperiodic_pairs(forces->model)) return TES_OK;
    if (!forces->nonperiodic.local.backend) make_copy(forces);
    const int places = forces->model->sizes.global_atoms;
    tes_dvec *positions = tes_allocate((size_t)places, sizeof *positions);
    tes_sum_global_positions(forces->partition);
    TES_COPY(forces->backend, positions, forces->partition->global_atoms.position, places);
    const tes_model open = open_model_of(forces, tes_size_of_bounds(positions, places));
    free(positions);
    TES_TRY(tes_check_reach(forces->partition, &open, err));
    if (places > 0) list_pairs(forces, &open);
    return TES_OK;
}

/* Sums the global atoms' lever arms in their array of forces, which is free until the sites hand
 * theirs on. */
static void sum_lever_arms(tes_forces *forces)
{
    tes_view view = forces->local->view;
    view.force = forces->lever_arm;
    TES_EACH_IN(forces->local, &view, pack_global_atoms, forces->partition->global_atoms.places,
                forces->partition->global_atoms, true);
    tes_sum_global_forces(forces->partition);
}

void tes_queue_nonperiodic_positions(tes_forces *forces, unsigned outputs)
{
    tes_nonperiodic *own = &forces->nonperiodic;
    if (own->local.owned == 0) return;
    own->local.view.quantum = forces->local->view.quantum;
    own->local.view.accumulator =
        own->spare_accumulator ? own->spare_accumulator : forces->local->view.accumulator;
    if (outputs & TES_VIRIALS) sum_lever_arms(forces);
    TES_EACH(&own->local, copy_in, own->local.owned, forces->partition->global_atoms.position,
             outputs & TES_VIRIALS ? forces->partition->global_atoms.force : NULL, own->lever_arm);
}

void tes_queue_nonperiodic_forces(tes_forces *forces)
{
    tes_local *local = &forces->nonperiodic.local;
    if (local->owned > 0)
        TES_EACH(local, copy_back, local->owned, forces->partition->global_atoms.holder,
                 forces->local->view.slot, forces->local->view.force);
}
