/* Makes the Platform's calls, on this process alone or on all ranks. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "relay_parts.h"

typedef struct entry {
    struct entry *next;
    int32_t handle;
    tes_context *context;
    MPI_Comm comm;
    tes_host_plugin *plugins;
} entry;

/* Like MPI's own state, this belongs to the process. */
static struct {
    pthread_once_t once;
    pthread_mutex_t lock; /* Recursive, since a callback may use another context. */
    bool is_serving, is_finished;
    MPI_Comm world;
    pid_t process;
    int32_t handles;
    entry *entries;
} relay = {.once = PTHREAD_ONCE_INIT};

void *tes_relay_allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (memory) return memory;
    fputs("tessera: error: out of host memory\n", stderr);
    abort();
}

static tes_status refuse(tes_error *err, const char *message)
{
    snprintf(err->message, sizeof err->message, "%s", message);
    return err->status = TES_EINPUT;
}

static void end_mpi(void)
{
    int has_ended;
    MPI_Finalized(&has_ended);
    if (!has_ended && getpid() == relay.process) MPI_Finalize();
}

static void start(void)
{
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&relay.lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    relay.process = getpid();
    int has_started, threading;
    MPI_Initialized(&has_started);
    if (has_started) return;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threading);
    atexit(end_mpi);
}

static const char **split_options(const tes_relay_call *call)
{
    const char *text = call->shared;
    const char **options = (const char **)tes_relay_allocate(call->shared_bytes, sizeof text);
    for (size_t at = 0, k = 0; at < call->shared_bytes; at += strlen(text + at) + 1)
        options[k++] = text + at;
    return options;
}

static void destroy(entry *gone)
{
    entry **link = &relay.entries;
    while (*link != gone) link = &(*link)->next;
    *link = gone->next;
    tes_context_destroy(gone->context);
    MPI_Comm_free(&gone->comm);
    free(gone->plugins);
    free(gone);
}

static tes_status create(const tes_relay_call *call, tes_error *err)
{
    entry *made = tes_relay_allocate(1, sizeof *made);
    *made = (entry){.next = relay.entries, .handle = ++relay.handles};
    relay.entries = made;
    MPI_Comm_dup(relay.is_serving ? relay.world : MPI_COMM_SELF, &made->comm);

    const size_t count = (size_t)call->integer;
    made->plugins = tes_relay_allocate(count, sizeof *made->plugins);
    const tes_plugin **plugins = (const tes_plugin **)tes_relay_allocate(count, sizeof(void *));
    for (size_t k = 0; k < count; k++) {
        tes_host_force force = call->host_forces ? call->host_forces[k] : (tes_host_force){0};
        MPI_Bcast(&force.group, 1, MPI_INT32_T, 0, made->comm);
        tes_host_plugin_init(&made->plugins[k], &force);
        plugins[k] = &made->plugins[k].plugin;
    }
    const char **options = split_options(call);
    tes_start state = call->state;
    state.flags = TES_AS_GIVEN_STATE | TES_QUIET;
    const tes_status status =
        tes_context_create_from(made->comm, call->files, call->files ? 2 : 0, &state, options,
                                plugins, &made->context, err);
    free((void *)options);
    free((void *)plugins);
    if (status != TES_OK)
        destroy(made);
    else if (call->out)
        *(int32_t *)call->out = made->handle;
    return status;
}

static tes_status update(tes_context *context, const tes_relay_call *call, tes_error *err)
{
    tes_update *updates = tes_relay_allocate((size_t)call->integer, sizeof *updates);
    const void *next = call->shared;
    for (int64_t k = 0; k < call->integer; k++) {
        tes_update *one = &updates[k];
        memcpy(one, next, sizeof *one);
        one->indices = (const int64_t *)((const tes_update *)next + 1);
        one->values = (const double *)(one->indices + one->count);
        next = one->values + one->count * one->width;
    }
    const tes_status status = tes_context_update(context, updates, (int)call->integer, err);
    free(updates);
    return status;
}

static tes_status use_variables(tes_context *context, const tes_relay_call *call, tes_error *err)
{
    const int index = (int)call->integer;
    switch (call->function) {
    case TES_RELAY_SELECT_INTEGRATOR: return tes_context_select_integrator(context, index, err);
    case TES_RELAY_SET_GLOBAL_VARIABLE:
        return tes_context_set_global_variable(context, index, call->real, err);
    case TES_RELAY_GET_PER_DOF_VARIABLE:
        return tes_context_get_per_dof_variable(context, index, call->out, err);
    case TES_RELAY_SET_PER_DOF_VARIABLE:
        return tes_context_set_per_dof_variable(context, index, call->data, err);
    default: return refuse(err, "the relay has no such call");
    }
}

static tes_status use(tes_context *context, const tes_relay_call *call, tes_error *err)
{
    union {
        double real;
        const tes_group_energy *energy;
        tes_integrator_state state;
        tes_baths baths;
    } unread;
    void *out = call->out ? call->out : &unread;
    const uint32_t bits = (uint32_t)call->integer;
    const tes_start *state = &call->state;
    switch (call->function) {
    case TES_RELAY_SUMMARY:
        *(const tes_summary **)out = tes_context_summary(context);
        return TES_OK;
    case TES_RELAY_STEP: return tes_context_step(context, call->integer, err);
    case TES_RELAY_QUEUE_STEPS: return tes_context_queue_steps(context, call->integer, err);
    case TES_RELAY_GET_KINETIC_ENERGY: return tes_context_get_kinetic_energy(context, out, err);
    case TES_RELAY_EVALUATE:
        return tes_context_evaluate(context, bits, 0, NULL, (const tes_group_energy **)out, err);
    case TES_RELAY_EVALUATE_FORCES:
        return tes_context_evaluate(context, bits, 1, call->out, &unread.energy, err);
    case TES_RELAY_GET: return tes_context_get(context, bits, call->out, err);
    case TES_RELAY_GET_TRANSFER_ENERGIES:
        return tes_context_get_transfer_energies(context, call->out, err);
    case TES_RELAY_GET_CVS: return tes_context_get_cvs(context, call->out, err);
    case TES_RELAY_GET_GRID: {
        tes_grid_in_use *grid = out;
        return tes_context_get_grid(context, (int)call->integer, call->real != 0, &grid->alpha,
                                    grid->size, err);
    }
    case TES_RELAY_SET_STATE:
        return tes_context_set_state(context, state->positions, state->velocities, state->box, err);
    case TES_RELAY_SET_PARAMETER:
        return tes_context_set_parameter(context, call->shared, call->real, err);
    case TES_RELAY_SET_SETTING:
        return tes_context_set_setting(context, (tes_setting_id)call->integer, call->real, err);
    case TES_RELAY_CONSTRAIN: return tes_context_constrain(context, bits, err);
    case TES_RELAY_PLACE_SITES: return tes_context_place_sites(context, err);
    case TES_RELAY_UPDATE: return update(context, call, err);
    case TES_RELAY_GET_INTEGRATOR_STATE: return tes_context_get_integrator_state(context, out, err);
    case TES_RELAY_SET_INTEGRATOR_STATE:
        return tes_context_set_integrator_state(context, call->shared, err);
    case TES_RELAY_GET_BATHS: return tes_context_get_baths(context, out, err);
    case TES_RELAY_SET_BATHS: return tes_context_set_baths(context, call->shared, err);
    case TES_RELAY_MINIMIZE:
        return tes_context_minimize(context, call->real, call->integer, call->report, call->data,
                                    err);
    default: return use_variables(context, call, err);
    }
}

/* With `may_unlock`, other threads can use their contexts meanwhile. */
static tes_status perform(const tes_relay_call *call, bool may_unlock, tes_error *err)
{
    if (call->function == TES_RELAY_CREATE) return create(call, err);
    entry *found = relay.entries;
    while (found && found->handle != call->handle) found = found->next;
    if (!found) return refuse(err, "the context has been destroyed");
    if (call->function == TES_RELAY_DESTROY) {
        destroy(found);
        return TES_OK;
    }
    if (may_unlock) pthread_mutex_unlock(&relay.lock);
    const tes_status status = use(found->context, call, err);
    if (may_unlock) pthread_mutex_lock(&relay.lock);
    return status;
}

/* A rank that has waited long sleeps, so that it leaves its core to the script. */
static void broadcast_call(tes_relay_call *call)
{
    static const double SPIN_SECONDS = 0.02;
    MPI_Request request;
    MPI_Ibcast(call, sizeof *call, MPI_BYTE, 0, relay.world, &request);
    const double begin = MPI_Wtime();
    for (int is_done = 0; !is_done;) {
        MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
        if (!is_done && MPI_Wtime() - begin > SPIN_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void broadcast_bytes(char *bytes, size_t count)
{
    static const size_t PIECE = (size_t)1 << 30;
    for (size_t at = 0; at < count; at += PIECE)
        MPI_Bcast(bytes + at, (int)(count - at < PIECE ? count - at : PIECE), MPI_BYTE, 0,
                  relay.world);
}

static void announce(const tes_relay_call *call)
{
    if (!relay.is_serving || call->function == TES_RELAY_SUMMARY ||
        call->function == TES_RELAY_GET_GRID)
        return; /* These are local. */
    broadcast_call(&(tes_relay_call){.function = call->function,
                                     .handle = call->handle,
                                     .integer = call->integer,
                                     .real = call->real,
                                     .shared_bytes = call->shared_bytes});
    broadcast_bytes((char *)call->shared, call->shared_bytes);
}

void tes_relay_return(void)
{
    announce(&(tes_relay_call){.function = TES_RELAY_RETURN});
}

void tes_relay_await_return(void)
{
    for (;;) {
        tes_relay_call call = {0};
        broadcast_call(&call);
        if (call.function == TES_RELAY_RETURN) return;
        char *shared = tes_relay_allocate(call.shared_bytes, 1);
        broadcast_bytes(shared, call.shared_bytes);
        call.shared = shared;
        tes_error err; /* Rank 0 gets the same, and raises it. */
        perform(&call, false, &err);
        free(shared);
    }
}

tes_status tes_relay(const tes_relay_call *call, tes_error *err)
{
    if (call->function == TES_RELAY_CHECK) {
        const char **options = split_options(call);
        const tes_status status = tes_check_system(call->files, 2, options, err);
        free((void *)options);
        return status;
    }
    pthread_once(&relay.once, start);
    int has_ended, threading;
    MPI_Finalized(&has_ended);
    if (has_ended || relay.is_finished) return refuse(err, "MPI has ended");
    if (relay.is_serving && getpid() != relay.process)
        return refuse(err, "a forked process cannot use the serving ranks");
    MPI_Query_thread(&threading);
    pthread_mutex_lock(&relay.lock);
    announce(call);
    const tes_status status =
        perform(call, !relay.is_serving && threading == MPI_THREAD_MULTIPLE, err);
    pthread_mutex_unlock(&relay.lock);
    return status;
}

void tes_relay_serve(void)
{
    pthread_once(&relay.once, start);
    MPI_Comm_dup(MPI_COMM_WORLD, &relay.world);
    relay.is_serving = true;
    int rank;
    MPI_Comm_rank(relay.world, &rank);
    if (rank == 0) return;
    tes_relay_await_return();
    while (relay.entries) destroy(relay.entries);
}

void tes_relay_finish(void)
{
    if (!relay.is_serving || getpid() != relay.process) return;
    pthread_mutex_lock(&relay.lock);
    tes_relay_return();
    while (relay.entries) destroy(relay.entries);
    relay.is_finished = true;
    pthread_mutex_unlock(&relay.lock);
}
