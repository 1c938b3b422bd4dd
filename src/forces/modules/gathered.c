#include "forces/modules/gathered.h"

#include <inttypes.h>
#include <stdlib.h>

#include "forces/modules/plugins.h"
#include "kernels/pass/plugins/gathered.h"
#include "setup/plugins.h"
#include "setup/step_record.h"

/* Room for atoms: the least, and what is worth giving back when far fewer are chosen. */
enum { LEAST_ROOM = 1 << 10, MUCH_ROOM = 1 << 20 };

/* The fields of so many atoms make one message, whose count is an int. */
enum { MOST_CHOSEN = 1 << 27 };

typedef struct {
    const tes_plugin *plugin;
    tes_step_record *record; /* On rank 0. */
    int force;

    int count;
    int64_t *ids; /* On rank 0. */
    int64_t room;
    tes_chosen_atom *chosen; /* In the back end's memory. */
    tes_gathered gathered;
    uint64_t evaluations;
} client;

typedef struct {
    tes_forces *forces;
    TES_ARRAY(client) clients;
    tes_watchdog *watchdog;
    tes_time_origin time_origin;
    int64_t chosen_for;  /* The step, or -1. */
    int64_t steps_begun; /* In this list interval. */
    tes_error failure;   /* Rank 0's first since the last check. */
} gathered_data;

static void *create(tes_forces *forces, const tes_force_setup *setup)
{
    const tes_plugins *plugins = setup->options->plugins;
    tes_backend *backend = forces->backend;
    gathered_data data = {.forces = forces,
                          .watchdog = setup->options->watchdog,
                          .time_origin = tes_time_origin_of(forces->model, setup->dt),
                          .chosen_for = -1};
    for (int64_t k = 0; k < tes_plugin_count(plugins); k++) {
        const tes_plugin_entry *entry = &plugins->entries.at[k];
        if (entry->plugin->calling != TES_CALL_ONCE) continue;
        const client own = {
            .plugin = entry->plugin,
            .record = entry->record,
            .force = tes_force_of_plugin(forces->model, plugins, k),
            .count = -1,
            .gathered = {.state =
                             tes_upload(backend, &(tes_gather_state){0}, sizeof(tes_gather_state)),
                         .units = tes_plugin_units_of(forces),
                         .mailbox = backend->ops->allocate_mapped(backend, sizeof(tes_mailbox))}};
        TES_APPEND(data.clients, own);
    }
    if (data.clients.count == 0) return NULL;
    forces->needs_host = true;
    return tes_duplicate(&data, 1, sizeof data);
}

static void destroy(tes_forces *forces, void *self)
{
    const gathered_data *data = self;
    tes_backend *backend = forces->backend;
    for (int64_t k = 0; k < data->clients.count; k++) {
        const client *own = &data->clients.at[k];
        backend->ops->release_mapped(backend, own->gathered.position);
        backend->ops->release_mapped(backend, own->gathered.mailbox);
        free(own->ids);
    }
    free(data->clients.at);
}

static void find_holders(tes_forces *forces, const client *own)
{
    if (own->count <= 0) return;
    TES_ZERO(forces->backend, own->gathered.holder, own->count);
    TES_EACH(forces->local, find_gathered, forces->local->owned, own->chosen, own->count,
             own->gathered.holder);
}

static void repartition(tes_forces *forces, void *self)
{
    const gathered_data *data = self;
    for (int64_t k = 0; k < data->clients.count; k++) find_holders(forces, &data->clients.at[k]);
}

/* Returns whether the arrays have moved. */
static bool make_room(tes_backend *backend, client *own)
{
    const int64_t count = own->count;
    if (own->room > 0 && count <= own->room && (own->room < MUCH_ROOM || 16 * count > own->room))
        return false;
    const int64_t room = own->room = LEAST_ROOM + count + count / 8;
    const unsigned fields = own->plugin->fields | own->plugin->energy_fields;
    tes_gathered *gathered = &own->gathered;
    backend->ops->release_mapped(backend, gathered->position);
    const size_t reals = 8 + (fields & TES_FIELD_VELOCITIES ? 3 : 0);
    gathered->position =
        backend->ops->allocate_mapped(backend, (size_t)room * reals * sizeof(double));
    gathered->force = gathered->position + room;
    double *scalars = (double *)(gathered->force + room);
    gathered->charge = fields & TES_FIELD_CHARGES ? scalars : NULL;
    gathered->mass = fields & TES_FIELD_MASSES ? scalars + room : NULL;
    gathered->velocity = fields & TES_FIELD_VELOCITIES ? (tes_dvec *)(scalars + 2 * room) : NULL;
    tes_release(backend, own->chosen);
    tes_release(backend, gathered->holder);
    own->chosen = tes_reserve(backend, NULL, (size_t)room * sizeof *own->chosen);
    gathered->holder = tes_reserve(backend, NULL, (size_t)room * sizeof *gathered->holder);
    return true;
}

static int by_id(const void *a, const void *b)
{
    const int64_t left = ((const tes_chosen_atom *)a)->id, right = ((const tes_chosen_atom *)b)->id;
    return (left > right) - (left < right);
}

static tes_status sort_choice(const int64_t *ids, int count, int64_t atoms, tes_chosen_atom *sorted,
                              tes_error *err)
{
    bool is_sorted = true;
    for (int k = 0; k < count; k++) {
        sorted[k].id = ids[k];
        sorted[k].place = k;
        is_sorted = is_sorted && (k == 0 || ids[k - 1] < ids[k]);
    }
    if (!is_sorted) qsort(sorted, (size_t)count, sizeof *sorted, by_id);
    for (int k = 0; k < count; k++) {
        const int64_t id = sorted[k].id;
        if (id < 0 || id >= atoms)
            return TES_FAIL(err, TES_EINPUT,
                            "it chooses particle %" PRId64 ", and they go from 0 to %" PRId64, id,
                            atoms - 1);
        if (k > 0 && id == sorted[k - 1].id)
            return TES_FAIL(err, TES_EINPUT, "it chooses particle %" PRId64 " twice", id);
    }
    return TES_OK;
}

/* On rank 0. Stores the choice in the client, and sorted, unless it is the same as the last. */
static tes_status ask_for_choice(const gathered_data *data, client *own, int64_t step,
                                 tes_chosen_atom **sorted, tes_error *err)
{
    const int64_t atoms = data->forces->model->atoms, *ids;
    int64_t count;
    TES_TRY(tes_step_record_choose(own->record, step, &ids, &count, err));
    const bool takes_all = count < 0 || (count > 0 && !ids);
    if (takes_all) count = atoms;
    if (count > MOST_CHOSEN)
        return TES_FAIL(err, TES_EINPUT, "it chooses %" PRId64 " particles, and the limit is %d",
                        count, MOST_CHOSEN);
    bool is_same = count == own->count;
    for (int64_t k = 0; k < count && is_same; k++)
        is_same = own->ids[k] == (takes_all ? k : ids[k]);
    if (is_same) return TES_OK;
    own->count = (int)count;
    own->ids = tes_reallocate(own->ids, (size_t)count + 1, sizeof *ids);
    for (int64_t k = 0; k < count; k++) own->ids[k] = takes_all ? k : ids[k];
    *sorted = tes_allocate((size_t)count + 1, sizeof **sorted);
    return sort_choice(own->ids, own->count, atoms, *sorted, err);
}

/* Returns whether the step graphs have gone stale. A plug-in that has failed gets no atoms. */
static bool follow_choice(gathered_data *data, client *own, int64_t step)
{
    tes_forces *forces = data->forces;
    tes_chosen_atom *sorted = NULL;
    int news[2] = {false, 0};
    if (own->record) {
        tes_error reported;
        reported.message[0] = '\0';
        if (data->failure.status == TES_OK)
            tes_note_failure(own->plugin->name, ask_for_choice(data, own, step, &sorted, &reported),
                             &reported, &data->failure);
        news[0] = sorted || data->failure.status != TES_OK;
        news[1] = data->failure.status == TES_OK ? own->count : 0;
    }
    tes_broadcast(forces->local->comm, news, sizeof news);
    if (!news[0]) return false;

    own->count = news[1];
    if (!sorted) sorted = tes_allocate((size_t)own->count + 1, sizeof *sorted);
    const size_t bytes = (size_t)own->count * sizeof *sorted;
    tes_broadcast(forces->local->comm, sorted, bytes);
    const bool has_moved = make_room(forces->backend, own);
    if (own->count <= LEAST_ROOM / 16) /* These few need no wait for the step before. */
        tes_store(forces->local, own->chosen, sorted, bytes);
    else
        TES_COPY(forces->backend, own->chosen, sorted, own->count);
    tes_store(forces->local, &own->gathered.state->atoms, &own->count, sizeof own->count);
    find_holders(forces, own);
    free(sorted);
    return has_moved;
}

static bool before_step(TES_UNUSED tes_forces *forces, void *self, int64_t step)
{
    gathered_data *data = self;
    bool are_graphs_stale = false;
    for (int64_t k = 0; k < data->clients.count && step != data->chosen_for; k++)
        are_graphs_stale |= follow_choice(data, &data->clients.at[k], step);
    data->chosen_for = step;
    return are_graphs_stale;
}

/* Every rank but an atom's owner has stored zeros, so the sum is exact. */
static void sum_on_root(MPI_Comm comm, bool is_root, void *field, int reals)
{
    if (field && reals > 0)
        MPI_Reduce(is_root ? MPI_IN_PLACE : field, field, reals, MPI_DOUBLE, MPI_SUM, 0, comm);
}

static void ask(gathered_data *data, const client *own, tes_evaluation_kind kind, int64_t step)
{
    const tes_gathered *gathered = &own->gathered;
    tes_mailbox *mailbox = gathered->mailbox;
    const tes_question question = {.kind = kind,
                                   .now = tes_instant_of(&data->time_origin, step, &mailbox->box),
                                   .count = own->count,
                                   .ids = own->ids,
                                   .positions = (const double *)gathered->position,
                                   .velocities = (const double *)gathered->velocity,
                                   .charges = gathered->charge,
                                   .masses = gathered->mass};
    tes_answer answer = {.forces = (double *)gathered->force};
    tes_error reported;
    reported.message[0] = '\0';
    if (data->failure.status == TES_OK)
        tes_note_failure(own->plugin->name,
                         tes_step_record_ask(own->record, &question, &answer, &reported), &reported,
                         &data->failure);
    mailbox->energy = answer.energy;
    memcpy(mailbox->virial, answer.virial, sizeof answer.virial);
}

/* A plug-in that takes all atoms may be starting, and PLUMED then reads its history for minutes. */
static void serve_client(gathered_data *data, client *own, tes_evaluation_kind kind, int64_t step)
{
    tes_backend *backend = data->forces->backend;
    const tes_local *local = data->forces->local;
    const tes_gathered *gathered = &own->gathered;
    const bool is_root = own->record != NULL, is_alone = local->domain.ranks == 1;
    backend->ops->await_counter(backend, &gathered->mailbox->sent, ++own->evaluations);
    const bool pauses_watchdog =
        own->count == local->model->atoms && tes_watchdog_expects(data->watchdog);
    if (pauses_watchdog) tes_watchdog_expect(data->watchdog, false);
    if (!is_alone) {
        sum_on_root(local->comm, is_root, gathered->position, 3 * own->count);
        sum_on_root(local->comm, is_root, gathered->velocity, 3 * own->count);
        sum_on_root(local->comm, is_root, gathered->charge, own->count);
        sum_on_root(local->comm, is_root, gathered->mass, own->count);
    }
    if (is_root) ask(data, own, kind, step);
    if (!is_alone)
        tes_broadcast(local->comm, gathered->force, (size_t)own->count * sizeof(tes_dvec));
    __atomic_store_n(&gathered->mailbox->answered, own->evaluations, __ATOMIC_RELEASE);
    if (pauses_watchdog) tes_watchdog_expect(data->watchdog, true);
}

typedef struct {
    gathered_data *data;
    client *own; /* NULL to count a step. */
    tes_evaluation_kind kind;
} host_task;

static int64_t next_step(const gathered_data *data)
{
    return tes_partition_step(data->forces->partition) + data->steps_begun;
}

/* The host's part of an evaluation, also of one that a step graph replays. */
static void serve(const void *args)
{
    const host_task *task = args;
    gathered_data *data = task->data;
    if (task->own) {
        serve_client(data, task->own, task->kind,
                     next_step(data) - (task->kind != TES_MEASUREMENT));
        return;
    }
    if (data->chosen_for != next_step(data)) tes_abort("bug: a step lacks its `before_step`");
    data->steps_begun++;
}

static void queue_answers(tes_forces *forces, host_task task, unsigned outputs)
{
    tes_backend *backend = forces->backend;
    if (task.kind == TES_STEP) backend->ops->run_on_host(backend, serve, &task, sizeof task);
    for (int64_t k = 0; k < task.data->clients.count; k++) {
        const client *own = task.own = &task.data->clients.at[k];
        if (!tes_plugin_takes_part(forces, own->plugin)) continue;
        backend->ops->run_on_host(backend, serve, &task, sizeof task);
        TES_EACH(forces->local, take_answer, TES_GATHER_ITEMS, own->gathered,
                 own->record && tes_plugin_adds(own->plugin) ? outputs : 0,
                 tes_energy_index(own->force, false));
    }
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
}

static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (request->outputs & TES_POTENTIALS) return;
    gathered_data *data = self;
    const tes_evaluation_kind kind = request->begin_step       ? TES_STEP
                                     : request->step_has_begun ? TES_TRIAL_MOVE
                                                               : TES_MEASUREMENT;
    if (stage == TES_STAGE_BEFORE_FORK && kind != TES_TRIAL_MOVE)
        before_step(forces, data, next_step(data));
    for (int64_t k = 0; k < data->clients.count && stage == TES_STAGE_BEFORE_HALO; k++)
        if (tes_plugin_takes_part(forces, data->clients.at[k].plugin))
            tes_each(forces->local, TES_PASS_send_gathered, &data->clients.at[k].gathered,
                     TES_GATHER_ITEMS);
    if (stage == TES_STAGE_AFTER_RETURN)
        queue_answers(forces, (host_task){.data = data, .kind = kind}, request->outputs);
}

static tes_status check(tes_forces *forces, void *self, tes_error *err)
{
    gathered_data *data = self;
    data->steps_begun = 0;
    data->chosen_for = -1;
    if (data->failure.status != TES_OK) *err = data->failure;
    const tes_status status = tes_agree(forces->local->comm, data->failure.status, err);
    data->failure.status = TES_OK;
    return status;
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    if (what == TES_CHANGED_CLOCK)
        ((gathered_data *)self)->time_origin =
            tes_time_origin_of(forces->model, forces->plan->list_tuning.dt);
}

const tes_force_module TES_GATHERED_MODULE = {.create = create,
                                              .repartition = repartition,
                                              .changed = changed,
                                              .before_step = before_step,
                                              .enqueue = enqueue,
                                              .check = check,
                                              .destroy = destroy,
                                              .stores_counts = true};
