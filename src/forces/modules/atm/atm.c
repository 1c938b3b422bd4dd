#include "forces/modules/atm/atm.h"

#include "forces/modules/atm/parts.h"
#include "forces/sums.h"
#include "kernels/pass/atm/places.h"

#define RENEW(to, array)                                                                      \
    ((to) = tes_reserve(forces->backend, (void *)(to), (size_t)(array).count * sizeof *(to)), \
     forces->backend->ops->copy(forces->backend, (void *)(to), (array).at,                    \
                                (size_t)(array).count * sizeof *(to)))

static void upload(tes_forces *forces, tes_atm_data *data)
{
    const tes_atm *atm = &forces->model->formulae.atm;
    tes_atm_tables *tables = &data->tables;
    RENEW(tables->id, atm->ids);
    RENEW(tables->displacement, atm->displacements);
    RENEW(tables->atom, atm->atoms);
    RENEW(tables->exclusion, atm->exclusions);
    RENEW(tables->offset, atm->offsets);
    RENEW(tables->centre, atm->centres);
    RENEW(tables->member, atm->members);
    RENEW(data->standard_term, atm->standard_terms);
    RENEW(data->custom_term, atm->custom_terms);
}

static void reserve(tes_forces *forces, tes_atm_data *data)
{
    tes_backend *backend = forces->backend;
    tes_atm_tables *tables = &data->tables;
    const int64_t places = tables->places, bins = (int64_t)TES_ATM_ROWS * TES_ATM_BINS,
                  sums = (int64_t)TES_ATM_ROWS * tes_sum_count(forces->model) * TES_BINS;
    TES_RESERVE(backend, tables->holder, places);
    TES_RESERVE(backend, tables->position, TES_ATM_ROWS * places);
    TES_RESERVE(backend, tables->lever_arm, TES_ATM_STATES * places);
    TES_RESERVE(backend, tables->nb_params, forces->model->nb_sets * places);
    TES_RESERVE(backend, tables->result, 1);
    TES_ZERO(backend, tables->result, 1);
    if (forces->plan->exchanges) TES_RESERVE(backend, data->packed, 2 * places);
    TES_RESERVE(backend, data->accumulator, sums);
    TES_ZERO(backend, data->accumulator, sums);

    const int64_t cells = (int64_t)TES_ATM_ROWS * tes_atm_cell_count(tables),
                  counts = (int64_t)forces->model->nb_sets * TES_ATM_STATES * tables->displaced;
    data->cleared_bytes = (size_t)bins * sizeof *tables->energy +
                          (size_t)(TES_ATM_STATES * places) * sizeof *tables->force +
                          (size_t)(cells + counts) * sizeof(int32_t);
    tables->energy = tes_reserve(backend, NULL, data->cleared_bytes);
    tables->force = (tes_atm_force *)(tables->energy + bins);
    tables->first_entry = (int32_t *)(tables->force + TES_ATM_STATES * places);
    data->neighbours = tables->first_entry + cells;
}

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    const tes_atm *atm = &forces->model->formulae.atm;
    if (!atm->exists) return NULL;
    tes_atm_data *data = tes_allocate(1, sizeof *data);
    data->tables = (tes_atm_tables){.displaced = atm->displaced,
                                    .places = (int)atm->ids.count,
                                    .rank = forces->local->domain.rank,
                                    .ranks = forces->local->domain.ranks};
    tes_plan_atm_pairs(forces, data);
    upload(forces, data);
    reserve(forces, data);
    if (atm->is_apart && data->tables.rank == 0) TES_RESERVE(forces->backend, data->constant, 1);
    return data;
}

static void repartition(tes_forces *forces, void *self)
{
    tes_atm_data *data = self;
    tes_atm_tables *tables = &data->tables;
    tes_local *local = forces->local;
    TES_RESERVE(forces->backend, tables->next_entry,
                (int64_t)TES_ATM_STATES * tables->displaced + local->owned);
    TES_ZERO(forces->backend, tables->holder, tables->places);
    if (tables->places > 0) tes_each(local, TES_PASS_find_atm_atom, tables, local->owned);
    if (forces->model->formulae.atm.is_apart) tes_reserve_apart(forces, data);
    tes_renew_atm_constants(forces, data);
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    if (what == TES_CHANGED_FORMULAE) upload(forces, self);
    if (what == TES_CHANGED_NB_PARAMS || what == TES_CHANGED_PARAMETERS)
        tes_renew_atm_constants(forces, self);
}

static void queue_places(tes_forces *forces, const tes_atm_data *data, unsigned outputs)
{
    tes_local *local = forces->local;
    const int places = data->tables.places;
    const tes_place_atm_atom_args args = {data->tables, data->packed,
                                          outputs & TES_VIRIALS ? forces->lever_arm : NULL,
                                          forces->params.wide, forces->model->nb_sets};
    forces->backend->ops->zero(forces->backend, data->tables.energy, data->cleared_bytes);
    if (data->packed && places > 0) {
        const int vectors = (outputs & TES_VIRIALS ? 2 : 1) * places;
        tes_each(local, TES_PASS_pack_atm_atom, &args, vectors);
        tes_local_sum(local, &data->packed->x, 3 * vectors);
    }
    tes_each(local, TES_PASS_place_atm_atom, &args, TES_ATM_ROWS * places);
}

/* Every rank finds the same weights from the summed energies. Only the first adds the outputs. */
static void queue_weights(tes_forces *forces, const tes_atm_data *data, unsigned outputs)
{
    tes_local *local = forces->local;
    const tes_model *model = forces->model;
    const tes_take_atm_energy_args sums = {
        data->tables,
        data->accumulator,
        tes_sum_count(model),
        tes_energy_index(model->first_inner_force + model->inner_forces, false),
        2 * model->atm_forces,
        data->constant};
    if (outputs & TES_ENERGIES || model->formulae.atm.is_apart)
        tes_each(local, TES_PASS_take_atm_energy, &sums, TES_ATM_ROWS * TES_BINS);
    tes_local_sum(local, data->tables.energy, TES_ATM_ROWS * TES_ATM_BINS);
    tes_queue_atm_formulae(forces, TES_ATM_WEIGHTS, &local->view,
                           &(tes_atm_round){.tables = data->tables},
                           data->tables.rank == 0 ? outputs : 0, 1);
    if (outputs & TES_VIRIALS)
        tes_each(local, TES_PASS_weigh_atm_virial, &sums, TES_FIRST_ENERGY * TES_LIMBS);
}

/* A lone rank has two streams to spare that are as urgent as the mesh's. */
static tes_atm_streams streams_for(const tes_forces *forces)
{
    const tes_stream_id own = forces->backend->stream_id;
    if (own == TES_STREAM_MAIN || forces->plan->exchanges) return (tes_atm_streams){own, own, own};
    return (tes_atm_streams){own, TES_STREAM_MOMENTUM, TES_STREAM_TOP_GRID};
}

static void queue_energies(tes_forces *forces, const tes_atm_data *data, tes_atm_streams streams,
                           const tes_force_request *request)
{
    const tes_atm_round round = {.tables = data->tables};
    tes_go_on_after(forces, streams.of_pairs, streams.own);
    queue_places(forces, data, request->outputs);
    tes_go_on_after(forces, streams.of_second_mesh, streams.of_pairs);
    tes_solve_atm_meshes(forces, data, streams, request->outputs);
    forces->backend->stream_id = streams.of_pairs;
    tes_queue_atm_pairs(forces, data, round);
    tes_queue_atm_terms(forces, data, round);
    tes_go_on_after(forces, streams.own, streams.of_pairs);
    tes_queue_atm_solvents(forces, data, request);
}

static void queue_forces(tes_forces *forces, const tes_atm_data *data, tes_atm_streams streams,
                         unsigned outputs)
{
    const tes_atm_round round = {
        .tables = data->tables, .pushes = true, .with_virial = outputs & TES_VIRIALS};
    const int entries = TES_ATM_STATES * data->tables.places;
    tes_go_on_after(forces, streams.of_second_mesh, streams.own);
    tes_queue_atm_terms(forces, data, round);
    tes_gather_displaced(forces, data, outputs);
    if (forces->model->formulae.atm.is_apart) tes_push_apart(forces, data);
    tes_go_on_after(forces, streams.of_pairs, streams.own);
    tes_queue_atm_pairs(forces, data, round);
    tes_go_on_after(forces, streams.of_pairs, streams.of_second_mesh);
    if (entries > 0)
        tes_local_sum(forces->local, &data->tables.force->value.x,
                      entries * (int)(sizeof(tes_atm_force) / sizeof(double)));
    tes_each(forces->local, TES_PASS_return_atm_force, &round, entries);
    forces->backend->stream_id = streams.own;
    tes_gather_common(forces, data, outputs);
    tes_go_on_after(forces, streams.own, streams.of_pairs);
}

/* A common part that is evaluated apart has forces on ghosts, which must be weighted before they
 * return. Its lists are pruned even where its group is left out. */
static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    const tes_atm_data *data = self;
    const tes_atm *atm = &forces->model->formulae.atm;
    if (stage != (atm->is_apart ? TES_STAGE_CVS : TES_STAGE_LONG_RANGE) ||
        request->outputs & TES_POTENTIALS)
        return;
    tes_force_request own = *request;
    own.outputs |= atm->is_apart ? TES_ENERGIES : 0;
    const bool counts = tes_force_counts(forces, atm->force);
    if (atm->is_apart && (counts || request->prune)) tes_queue_common_part(forces, data, &own);
    if (!counts) return;
    const tes_atm_streams streams = streams_for(forces);
    queue_energies(forces, data, streams, &own);
    queue_weights(forces, data, request->outputs);
    queue_forces(forces, data, streams, request->outputs);
}

const tes_force_module TES_ATM_MODULE = {.create = create,
                                         .repartition = repartition,
                                         .changed = changed,
                                         .enqueue = enqueue,
                                         .stores_counts = true};

tes_atm_energies tes_read_atm_energies(const tes_forces *forces, const double *sums)
{
    const tes_model *model = forces->model;
    const tes_atm_data *data = tes_module_data(forces, &TES_ATM_MODULE);
    const int force = model->formulae.atm.force,
              first = model->first_inner_force + model->inner_forces;
    if (!data || !tes_force_counts(forces, force)) return (tes_atm_energies){NAN, NAN, NAN, NAN};
    tes_atm_result result;
    TES_COPY(forces->backend, &result, data->tables.result, 1);
    double common = 0;
    for (int k = tes_energy_index(first, false);
         k < tes_energy_index(first + model->atm_forces, false); k++)
        common += sums[k];
    return (tes_atm_energies){common + result.energy[0], common + result.energy[1],
                              result.energy[1] - result.energy[0],
                              common + sums[tes_energy_index(force, false)]};
}
