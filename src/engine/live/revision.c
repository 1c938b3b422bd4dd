#include "engine/live/revision.h"

#include <stdlib.h>
#include <string.h>

#include "engine/list_interval.h"
#include "engine/parameters.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "forces/nonperiodic.h"
#include "forces/parameters.h"
#include "model/offsets.h"
#include "model/revision.h"
#include "model/schedules.h"
#include "setup/settings.h"

static tes_atom *download_atoms(tes_simulation *sim)
{
    const tes_local *local = &sim->partition.local;
    tes_atom *atoms = tes_allocate((size_t)local->owned, sizeof *atoms);
    TES_COPY(sim->backend, atoms, local->view.atom, local->owned);
    return atoms;
}

static void upload_and_free_atoms(tes_simulation *sim, tes_atom *atoms)
{
    TES_COPY(sim->backend, sim->partition.local.view.atom, atoms, sim->partition.local.owned);
    free(atoms);
}

#define UPLOAD_TABLE(type, name)                                                               \
    TES_RESERVE(sim->backend, sim->partition.local.view.topology.name, sim->model.sizes.name); \
    TES_COPY(sim->backend, sim->partition.local.view.topology.name, sim->model.topology.name,  \
             sim->model.sizes.name);

/* A repartition takes the atoms' parameters to the slots, the ghosts and the lists. */
static tes_status follow_atoms(tes_simulation *sim, tes_error *err)
{
    if (sim->forces.switching.reach == TES_REACHES_OFFSETS) {
        tes_follow_schedules(&sim->model, sim->partition.steps);
        tes_upload_offsets(&sim->forces);
    }
    tes_forces_changed(&sim->forces, TES_CHANGED_NB_PARAMS);
    tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
    tes_share_list_tuning(sim);
    tes_put_off_graphs(sim);
    tes_watchdog_expect(sim->watchdog, true);
    const tes_status status = tes_repartition(sim, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}

static void *broadcast_items(MPI_Comm comm, void *items, int64_t count, size_t size)
{
    if (tes_rank(comm) != 0) items = tes_allocate((size_t)count, size);
    tes_broadcast(comm, items, (size_t)count * size);
    return items;
}

static void broadcast_values(MPI_Comm comm, tes_new_values *values)
{
    tes_broadcast(comm, values, sizeof *values);
#define BROADCAST(array) \
    values->array.at =   \
        broadcast_items(comm, values->array.at, values->array.count, sizeof *values->array.at)
    BROADCAST(term_types);
    BROADCAST(map_nodes);
    BROADCAST(params);
    BROADCAST(particles);
}

static void overwrite_particles(tes_simulation *sim, const tes_new_values *values)
{
    tes_model *model = &sim->model;
    const int64_t per_copy = tes_model_atoms_per_copy(model);
    int32_t *place = tes_allocate((size_t)per_copy, sizeof *place); /* One more than in the list. */
    for (int32_t k = 0; k < values->particles.count; k++) place[values->particles.at[k].id] = k + 1;
    tes_atom *atoms = download_atoms(sim);
    for (tes_atom *atom = atoms; atom < atoms + sim->partition.local.owned; atom++) {
        const int32_t own = place[atom->id < per_copy ? atom->id : atom->id % per_copy];
        if (own) atom->nb_params = values->particles.at[own - 1].nb_params;
    }
    upload_and_free_atoms(sim, atoms);
    for (int k = 0; k < model->sizes.global_atoms; k++) {
        const int32_t own = place[model->topology.global_atoms[k]];
        if (own) model->topology.global_nb_params[k] = values->particles.at[own - 1].nb_params;
    }
    UPLOAD_TABLE(tes_nb_params, global_nb_params)
    model->nb_set[0] = values->first_set;
    free(place);
}

/* Step graphs hold only the addresses of these tables. */
static void overwrite_tables(tes_simulation *sim, const tes_new_values *values)
{
    tes_model *model = &sim->model;
#define OVERWRITE(to, array) memcpy(to, (array).at, (size_t)(array).count * sizeof *(array).at)
    if (values->term_types.count > 0) {
        OVERWRITE(model->topology.term_type, values->term_types);
        UPLOAD_TABLE(tes_term_type, term_type)
    }
    if (values->map_nodes.count > 0) {
        OVERWRITE(model->topology.map_node, values->map_nodes);
        UPLOAD_TABLE(tes_map_node, map_node)
    }
    if (values->params.count > 0) {
        OVERWRITE(model->formulae.params.at, values->params);
        tes_renew_params(&sim->forces);
    }
}

/* With exact sums, a simulation must go on to the bit as one that resumes from its checkpoint, and
 * that plans its meshes anew. */
static bool can_keep_plan(const tes_simulation *sim)
{
    return !sim->plan.deterministic;
}

/* A metadynamics bias changes only such tables, on which no plan depends. */
static bool are_only_tables(const tes_revision *revisions, int count)
{
    for (int k = 0; k < count; k++) {
        const tes_item_kind kind = revisions[k].items.kind;
        if (kind != TES_FUNCTION_VALUES && kind != TES_SHAPE_PARTICLES &&
            kind != TES_SHAPE_FORCE_CONSTANT)
            return false;
    }
    return true;
}

/* Impulses of the meshes need a new model's check of the fastest bond. */
tes_status tes_overwrite_values(tes_simulation *sim, const tes_system *revised,
                                const tes_revision *revisions, int count, bool *is_done,
                                tes_error *err)
{
    *is_done = false;
    const bool takes_any = can_keep_plan(sim) && sim->plan.mesh_every == 1;
    TES_TRY(tes_check_partition(&sim->partition, err));
    tes_new_values values = {0};
    if (tes_rank(sim->comm) == 0 && (takes_any || are_only_tables(revisions, count)))
        *is_done = tes_find_new_values(&sim->model, revised, revisions, count, &values);
    tes_broadcast(sim->comm, is_done, sizeof *is_done);
    tes_status status = TES_OK;
    if (*is_done) {
        broadcast_values(sim->comm, &values);
        overwrite_tables(sim, &values);
    }
    if (*is_done && values.particles.count > 0) {
        overwrite_particles(sim, &values);
        status = follow_atoms(sim, err);
    }
    tes_new_values_free(&values);
    return status;
}

static void take_patterns(tes_simulation *sim, const tes_atom_record *records)
{
    const int64_t per_copy = tes_model_atoms_per_copy(&sim->model);
    tes_atom *by_id = tes_allocate((size_t)per_copy, sizeof *by_id), *atoms = download_atoms(sim);
    for (int64_t k = 0; records && k < per_copy; k++) by_id[records[k].atom.id] = records[k].atom;
    tes_broadcast(sim->comm, by_id, (size_t)per_copy * sizeof *by_id);
    for (tes_atom *atom = atoms; atom < atoms + sim->partition.local.owned; atom++) {
        atom->pattern = by_id[atom->id % per_copy].pattern;
        atom->nb_params = by_id[atom->id % per_copy].nb_params;
    }
    upload_and_free_atoms(sim, atoms);
    free(by_id);
}

static tes_status adopt(tes_simulation *sim, tes_model *fresh, const tes_atom_record *records,
                        tes_error *err)
{
    tes_broadcast_model(sim->comm, fresh);
    tes_model_adopt(&sim->model, fresh);
    TES_TABLES(UPLOAD_TABLE)
    take_patterns(sim, records);
    tes_nonperiodic_follow_model(&sim->forces);
    tes_renew_params(&sim->forces);
    tes_forces_changed(&sim->forces, TES_CHANGED_FORMULAE);
    tes_weigh_custom_pairs(sim);
    TES_TRY(follow_atoms(sim, err));
    if (sim->model.live_parameters.offset_targets.count == 0) return TES_OK;
    /* The new tables have the offsets at the values that the input gives their parameters. */
    return tes_simulation_set_parameters(sim, sim->model.formulae.params.at, err);
}

static tes_status build(const tes_simulation *sim, tes_input *input, const tes_options *options,
                        tes_model *fresh, tes_atom_record **records, tes_error *err)
{
    tes_integrator unused;
    TES_TRY(tes_take_input(input, options, sim->integrator.seed, fresh, &unused, records, err));
    if (tes_offsets_hold(&fresh->live_parameters, sim->model.formulae.params.at)) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "an offset would take a sigma or an epsilon below 0");
}

tes_status tes_replace_tables(tes_simulation *sim, tes_input *input, const tes_options *options,
                              bool *is_done, tes_error *err)
{
    *is_done = false;
    if (!can_keep_plan(sim)) return TES_OK;
    TES_TRY(tes_check_partition(&sim->partition, err));
    tes_model fresh = {0};
    tes_atom_record *records = NULL;
    tes_status status =
        TES_ON_ROOT(sim->comm, build(sim, input, options, &fresh, &records, err), err);
    if (status == TES_OK && tes_rank(sim->comm) == 0)
        *is_done = tes_model_can_adopt(&sim->model, &fresh);
    tes_broadcast(sim->comm, is_done, sizeof *is_done);
    if (*is_done) status = adopt(sim, &fresh, records, err);
    tes_model_free(&fresh);
    free(records);
    return status;
}
