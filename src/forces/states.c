#include "forces/states.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/intern.h"
#include "forces/evaluate.h"
#include "forces/exact_sums.h"
#include "forces/parameters.h"
#include "forces/parts.h"
#include "forces/sums.h"
#include "model/schedules.h"

/* So many evaluations share a wait. Each has sums of its own in the back end's memory. */
enum { LARGEST_BATCH = 64 };

/* Larger tables go to the back end in a copy that the host waits for, and not in launches. */
enum { MOST_STORED_BYTES = 4096 };

static const uint32_t ALL_PARTS = UINT32_MAX;

typedef struct {
    int state;
    uint32_t parts;
    bool prunes, applies_offsets;
} evaluation;

typedef struct {
    tes_forces *forces;
    int parameters;
    /* By state, then parameter, with the present state last. NaN where no state differs from that.
     */
    double *values;
    int present;
    bool has_offsets;
    const evaluation *first, *end;
} batch;

void tes_start_states(tes_forces *forces)
{
    if (forces->model->live_parameters.offset_targets.count == 0) return;
    if (forces->switching.reach != TES_REACHES_OFFSETS) tes_upload_offsets(forces);
    forces->states.has_offsets = true;
}

static void take_on_host(tes_model *model, const double *values, bool has_offsets)
{
    for (int k = 0; k < model->parameter_count; k++)
        if (!isnan(values[k])) tes_set_in_model(model, k, values[k]);
    if (has_offsets) tes_follow_offsets(model);
}

void tes_make_room_for_states(tes_forces *forces, const double *values, int states)
{
    tes_model *model = forces->model;
    if (!forces->states.has_offsets) return;
    double *present =
        tes_duplicate(model->formulae.params.at, model->parameter_count, sizeof *present);
    for (int state = 0; state < states; state++) {
        take_on_host(model, values + (int64_t)state * model->parameter_count, true);
        for (tes_nb_set *set = model->nb_set; set < model->nb_set + model->nb_sets; set++) {
            set->loaded[0].largest = set->charge.largest;
            set->loaded[1].largest = set->root_c6.largest;
        }
    }
    tes_set_parameters(forces, present);
    tes_invalidate_graphs(forces->backend);
    free(present);
}

static double *row_of(const batch *b, int state)
{
    return b->values + (int64_t)state * b->parameters;
}

static bool has_offset(const tes_live_parameters *live, int parameter)
{
    for (int64_t k = 0; k < live->live_offsets.count; k++)
        if (live->live_offsets.at[k].parameter == parameter) return true;
    return false;
}

static void fill_values(batch *b, const double *given)
{
    const tes_model *model = b->forces->model;
    for (int k = 0; k < b->parameters; k++) {
        const double present = model->formulae.params.at[k];
        bool is_given = false, differs = false;
        for (int state = 0; state < b->present; state++) {
            const double value = given[(int64_t)state * b->parameters + k];
            is_given |= !isnan(value);
            differs |= !isnan(value) && value != present;
            row_of(b, state)[k] = isnan(value) ? present : value;
        }
        row_of(b, b->present)[k] = present;
        for (int state = 0; state <= b->present && !is_given; state++) row_of(b, state)[k] = NAN;
        b->has_offsets |= differs && has_offset(&model->live_parameters, k);
    }
}

/* Gives each state the first one in which an energy has the same parameters. */
static void find_sources(const batch *b, int energy, tes_state_coverage coverage,
                         tes_state_energies *found)
{
    TES_ARRAY(int) own = {0};
    int *first = tes_allocate((size_t)b->present + 1, sizeof *first), distinct = 0;
    for (int k = 0; k < b->parameters; k++)
        if (!isnan(b->values[k]) &&
            tes_energy_depends_on(b->forces->model, energy / 2, energy % 2, k))
            TES_APPEND(own, k);
    tes_interner seen = {0};
    double *key = tes_allocate((size_t)own.count + 1, sizeof *key);
    for (int state = coverage == TES_ENERGIES_BEYOND_PRESENT ? -1 : 0; state < b->present;
         state++) {
        for (int k = 0; k < own.count; k++)
            key[k] = row_of(b, state < 0 ? b->present : state)[own.at[k]];
        const int number = tes_intern(&seen, key, ((size_t)own.count + 1) * sizeof *key);
        if (number == distinct) first[distinct++] = state;
        if (state >= 0) found->source[(int64_t)state * found->energies + energy] = first[number];
    }
    for (int state = 0; state < b->present; state++)
        if (coverage == TES_DIFFERING_ENERGIES && distinct == 1)
            found->source[(int64_t)state * found->energies + energy] = -1;
    free(key);
    free(tes_interner_finish(&seen));
    free(first);
    free(own.at);
}

static uint32_t parts_for(const tes_model *model, const tes_state_energies *found, int state)
{
    uint32_t parts = 0;
    for (int energy = 0; energy < found->energies; energy++)
        if (found->source[(int64_t)state * found->energies + energy] == state)
            parts |= tes_parts_of_energy(model, energy / 2, energy % 2);
    return parts;
}

static bool offsets_differ(const batch *b, int state, int other)
{
    const tes_live_parameters *live = &b->forces->model->live_parameters;
    for (int64_t k = 0; k < live->live_offsets.count; k++) {
        const int parameter = live->live_offsets.at[k].parameter;
        const double value = row_of(b, state)[parameter];
        if (!isnan(value) && value != row_of(b, other)[parameter]) return true;
    }
    return false;
}

/* Returns their number. */
static int list_evaluations(const batch *b, const tes_state_energies *found,
                            tes_state_coverage coverage, evaluation *list)
{
    int count = 0;
    uint32_t pruned = 0;
    for (int state = 0; state < found->states; state++) {
        const uint32_t parts = state == 0 && coverage == TES_WHOLE_ENERGIES
                                   ? ALL_PARTS
                                   : parts_for(b->forces->model, found, state);
        if (!parts) continue;
        const bool applies_offsets =
            b->has_offsets &&
            (count % LARGEST_BATCH == 0 || offsets_differ(b, state, list[count - 1].state));
        list[count++] = (evaluation){state, parts, (parts & ~pruned) != 0, applies_offsets};
        pruned |= parts;
    }
    return count;
}

static int bins_of(const tes_model *model)
{
    return tes_sum_count(model) * TES_BINS;
}

static void queue_parameters(const batch *b, int state, int row, bool applies_offsets)
{
    tes_forces *forces = b->forces;
    take_on_host(forces->model, row_of(b, state), applies_offsets);
    tes_queue_parameters(forces, forces->states.values + (int64_t)row * b->parameters,
                         applies_offsets);
}

static void queue_batch(void *context)
{
    const batch *b = context;
    tes_forces *forces = b->forces;
    double *const accumulator = forces->local->view.accumulator;
    const int count = (int)(b->end - b->first), bins = bins_of(forces->model);
    TES_ZERO(forces->backend, forces->states.sums, (int64_t)count * bins);
    for (int k = 0; k < count; k++) {
        const evaluation *own = &b->first[k];
        queue_parameters(b, own->state, k, own->applies_offsets);
        forces->local->view.accumulator = forces->states.sums + (int64_t)k * bins;
        tes_queue_forces(
            forces,
            (tes_force_request){.outputs = TES_ENERGIES | TES_UNFITTED,
                                .prune = own->prunes,
                                .constrained_terms = true,
                                .mesh_part = TES_NO_MESH_FORCES,
                                .applies_offsets = true,
                                .skipped_parts = ~(own->parts | tes_inner_parts(forces->model)),
                                .is_for_energies = true});
    }
    forces->local->view.accumulator = accumulator;
    queue_parameters(b, b->present, count, b->has_offsets);
}

static void upload_values(const batch *b)
{
    tes_forces *forces = b->forces;
    const int64_t rows = b->end - b->first + 1, count = rows * b->parameters;
    double *values = tes_allocate((size_t)count, sizeof *values);
    for (int64_t row = 0; row < rows; row++)
        memcpy(values + row * b->parameters,
               row_of(b, row + 1 < rows ? b->first[row].state : b->present),
               (size_t)b->parameters * sizeof *values);
    if (count * (int64_t)sizeof *values <= MOST_STORED_BYTES)
        tes_store(forces->local, forces->states.values, values, (size_t)count * sizeof *values);
    else
        TES_COPY(forces->backend, forces->states.values, values, count);
    free(values);
}

static uint64_t hash_double(uint64_t hash, double value)
{
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return tes_hash_mix(hash, word);
}

/* Stores the terms that need no atoms. Returns a hash of all that the batch's graph would hold. */
static uint64_t find_constant_terms(const batch *b, double *sums)
{
    tes_forces *forces = b->forces;
    tes_model *model = forces->model;
    uint64_t key = tes_hash_mix(b->has_offsets, forces->local->view.skipped_groups);
    for (const evaluation *own = b->first; own < b->end; own++, sums += tes_sum_count(model)) {
        take_on_host(model, row_of(b, own->state), own->applies_offsets);
        tes_add_constant_terms(forces, sums);
        key = tes_hash_mix(key, (uint64_t)own->parts << 2 | (unsigned)own->prunes << 1 |
                                    own->applies_offsets);
        for (const tes_nb_set *set = model->nb_set; set < model->nb_set + model->nb_sets; set++)
            key = hash_double(hash_double(key, set->charge.largest), set->root_c6.largest);
    }
    take_on_host(model, row_of(b, b->present), b->has_offsets);
    return key;
}

/* A batch is recorded when it comes a second time, since the first may allocate or compile. One
 * that has gone stale keeps its slot, where an update is much cheaper than a new graph. */
static void replay_or_queue(batch *b, uint64_t key)
{
    tes_state_buffers *buffers = &b->forces->states;
    tes_backend *backend = b->forces->backend;
    int slot = 0;
    while (slot < TES_STATE_GRAPHS && buffers->graph[slot].key != key) slot++;
    if (slot == TES_STATE_GRAPHS) {
        slot = buffers->oldest_graph;
        buffers->oldest_graph = (slot + 1) % TES_STATE_GRAPHS;
    }
    tes_state_graph *graph = &buffers->graph[slot];
    if (graph->key != key || graph->graph_epoch != backend->graph_epoch) {
        queue_batch(b);
        *graph = (tes_state_graph){key, backend->graph_epoch, false};
        return;
    }
    if (!graph->is_recorded) backend->ops->record(backend, TES_STEP_GRAPHS + slot, queue_batch, b);
    graph->is_recorded = true;
    backend->ops->replay(backend, TES_STEP_GRAPHS + slot);
}

static void evaluate_batch(batch *b, bool records, tes_state_energies *found)
{
    tes_forces *forces = b->forces;
    tes_state_buffers *buffers = &forces->states;
    const int count = (int)(b->end - b->first), sum_count = tes_sum_count(forces->model);
    const int sums = count * sum_count;
    TES_RESERVE(forces->backend, buffers->values, (int64_t)(count + 1) * b->parameters);
    TES_RESERVE(forces->backend, buffers->sums, (int64_t)sums * TES_BINS);
    double *constant = tes_allocate(2 * (size_t)sums, sizeof *constant), *summed = constant + sums;
    upload_values(b);
    const uint64_t key = find_constant_terms(b, constant);
    if (records)
        replay_or_queue(b, key);
    else
        queue_batch(b);
    forces->are_in_place = true;
    TES_START_DOWNLOAD(forces->backend, buffers->download, buffers->sums, sums * TES_BINS);
    tes_add_bins(TES_FINISH_DOWNLOAD(forces->backend, buffers->download, double), sums, summed);
    tes_host_sum(forces->local->comm, summed, sums);
    for (int k = 0; k < count; k++)
        for (int energy = 0; energy < found->energies; energy++) {
            const int index = k * sum_count + TES_FIRST_ENERGY + energy;
            found->sums[(int64_t)b->first[k].state * found->energies + energy] =
                constant[index] + summed[index];
        }
    free(constant);
}

/* Forces that are evaluated apart have their constant terms in the launches' arguments. */
static bool can_record(const tes_forces *forces)
{
    return forces->plan->uses_graphs && !forces->plan->exchanges && !forces->profile->isolates &&
           !tes_model_has_pair_cvs(forces->model) && !forces->model->formulae.atm.is_apart;
}

tes_state_energies tes_evaluate_states(tes_forces *forces, const double *values, int states,
                                       tes_state_coverage coverage, bool may_record)
{
    const tes_model *model = forces->model;
    tes_state_energies found = {.states = states,
                                .energies = tes_first_derivative_index(model) - TES_FIRST_ENERGY};
    found.source = tes_allocate((size_t)states * (size_t)found.energies, sizeof *found.source);
    found.sums = tes_allocate((size_t)states * (size_t)found.energies, sizeof *found.sums);
    batch b = {.forces = forces, .parameters = model->parameter_count, .present = states};
    b.values = tes_allocate((size_t)(states + 1) * (size_t)b.parameters, sizeof *b.values);
    fill_values(&b, values);
    for (int energy = 0; energy < found.energies; energy++)
        find_sources(&b, energy, coverage, &found);

    evaluation *list = tes_allocate((size_t)states, sizeof *list);
    const int count = list_evaluations(&b, &found, coverage, list);
    for (int k = 0; k < count; k++)
        if (list[k].parts & TES_BONDED_PART) tes_claim_constrained_terms(forces);
    for (int first = 0; first < count; first += LARGEST_BATCH) {
        b.first = list + first;
        b.end = list + tes_min(first + LARGEST_BATCH, count);
        evaluate_batch(&b, may_record && can_record(forces), &found);
    }
    free(list);
    free(b.values);
    return found;
}

double tes_energy_of_state(const tes_state_energies *energies, int state, const double *present)
{
    double total = 0;
    for (int energy = 0; energy < energies->energies; energy++) {
        const int source = energies->source[(int64_t)state * energies->energies + energy];
        if (source >= 0)
            total += energies->sums[(int64_t)source * energies->energies + energy];
        else if (present)
            total += present[TES_FIRST_ENERGY + energy];
    }
    return total;
}

void tes_state_energies_free(tes_state_energies *energies)
{
    free(energies->source);
    free(energies->sums);
}
