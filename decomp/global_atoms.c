#include "decomp/global_atoms.h"

static void find_keys(tes_local *local, const void *global_atoms, uint64_t *key)
{
    TES_EACH(local, global_atom_key, local->owned, *(const tes_global_atoms *)global_atoms,
             (int)tes_model_copy_count(local->model), key);
}

static void share_copies(tes_partition *partition)
{
    tes_local *local = &partition->local;
    tes_global_atoms *global_atoms = &partition->global_atoms;
    const tes_table_layout layout = {.rows = (int)tes_model_copy_count(local->model),
                                     .row_bytes = (size_t)global_atoms->places * TES_FORCE_REALS *
                                                  sizeof(double),
                                     .is_in_every_step = true,
                                     .sizes.each = global_atoms->places,
                                     .items = local->owned,
                                     .find_keys = find_keys,
                                     .context = global_atoms};
    const bool was_split = global_atoms->copies.key != NULL;
    tes_plan_summed_table(&partition->global_table, local, &layout);
    global_atoms->copies = partition->global_table.held;
    /* Step graphs hold the counts of a table that is not summed whole. */
    if (was_split || global_atoms->copies.key) tes_invalidate_graphs(local->backend);
}

void tes_find_global_atoms(tes_partition *partition)
{
    tes_local *local = &partition->local;
    tes_global_atoms *global_atoms = &partition->global_atoms;
    const tes_model *model = local->model;
    if (model->sizes.global_atoms == 0) return;
    global_atoms->places = model->sizes.global_atoms;
    global_atoms->terms = model->sizes.far_term;
    global_atoms->families = model->sizes.family_end;
    global_atoms->atoms_per_copy = tes_model_atoms_per_copy(model);
    share_copies(partition);
    const int entries = global_atoms->copies.count * global_atoms->places;
    TES_RESERVE(local->backend, global_atoms->holder, entries);
    TES_RESERVE(local->backend, global_atoms->position, entries);
    global_atoms->force =
        tes_reserve_reals(local->backend, global_atoms->force, (int64_t)entries * TES_FORCE_REALS);
    TES_ZERO(local->backend, global_atoms->holder, entries);
    tes_each(local, TES_PASS_find_global_atoms, global_atoms, local->owned);
}

void tes_sum_global_positions(tes_partition *partition)
{
    const tes_global_atoms *global_atoms = &partition->global_atoms;
    if (global_atoms->places == 0) return;
    TES_EACH(&partition->local, pack_global_atoms,
             global_atoms->copies.count * global_atoms->places, *global_atoms, false);
    tes_sum_table(&partition->global_table, &partition->local, global_atoms->position,
                  3 * global_atoms->places, sizeof(double));
}

void tes_sum_global_forces(tes_partition *partition)
{
    tes_sum_table(&partition->global_table, &partition->local, partition->global_atoms.force,
                  partition->global_atoms.places * TES_FORCE_REALS,
                  partition->local.backend->real_bytes);
}
