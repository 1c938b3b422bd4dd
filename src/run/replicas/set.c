#include "run/replicas/set.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "decomp/mpi/collective.h"
#include "setup/dialect.h"
#include "setup/reading.h"
#include "setup/seed.h"

/* One of so many parts of `items`, as even as they can be. A part that would be empty has the item
 * that it lies in. */
static tes_stretch part_of(int items, int parts, int part)
{
    if (items < parts) return (tes_stretch){(int)(((int64_t)(part + 1) * items - 1) / parts), 1};
    const int first = (int)((int64_t)part * items / parts);
    return (tes_stretch){first, (int)((int64_t)(part + 1) * items / parts) - first};
}

tes_stretch tes_replicas_of_rank(int replicas, int ranks, int rank)
{
    return part_of(replicas, ranks, rank);
}

tes_stretch tes_ranks_of_replica(int replicas, int ranks, int replica)
{
    return part_of(ranks, replicas, replica);
}

/* Consecutive seeds would make replica 1 of a job with --seed 1 repeat replica 0 of that with 2. */
uint64_t tes_replica_seed(const tes_replica_set *set, int replica)
{
    const int column = set->table.special[TES_SEED_COLUMN];
    if (column >= 0) return (uint64_t)tes_replica_cell(&set->table, replica, column);
    if (replica == 0) return set->seed;
    return tes_hash_mix(tes_hash_mix(0, set->seed), (uint64_t)replica) >> 11 | 1;
}

static tes_status check_job(const tes_replica_set *set, const tes_options *options, tes_error *err)
{
    int threading;
    MPI_Query_thread(&threading);
    if (tes_plugin_count(options->plugins) > 0)
        return TES_FAIL(err, TES_EINPUT, "--plugin and --plumed do not go with --replicas");
    if (set->table.rows > tes_rank_count(set->comm) && threading < MPI_THREAD_MULTIPLE)
        return TES_FAIL(err, TES_EINPUT,
                        "replicas that share a rank need MPI_THREAD_MULTIPLE; start at least %d "
                        "ranks, or leave TESSERA_MPI_THREADS unset",
                        set->table.rows);
    return TES_OK;
}

static void list_files(const tes_replica_set *set, const tes_replica_request *request,
                       tes_replica *replica)
{
    replica->file_count = request->file_count;
    replica->files = tes_allocate((size_t)request->file_count + 1, sizeof *replica->files);
    memcpy(replica->files, request->files, (size_t)request->file_count * sizeof *replica->files);
    if (set->table.state_file)
        replica->files[replica->file_count++].name = set->table.state_file[replica->number];
}

/* Like a lone rank, a replica that sends no messages needs no watchdog for its device. */
static void lay_out(tes_replica_set *set, const tes_replica_request *request)
{
    const int rank = tes_rank(set->comm);
    const tes_stretch own = tes_replicas_of_rank(request->is_only_planned ? 1 : set->table.rows,
                                                 tes_rank_count(set->comm), rank);
    MPI_Comm shared;
    MPI_Comm_split(set->comm, own.first, rank, &shared);
    set->count = own.count;
    set->replica = tes_allocate((size_t)own.count, sizeof *set->replica);
    for (int k = 0; k < own.count; k++) {
        tes_replica *replica = &set->replica[k];
        replica->number = own.first + k;
        MPI_Comm_dup(shared, &replica->comm);
        list_files(set, request, replica);
        tes_options *options = &replica->options;
        *options = *request->options;
        options->parameters.at = TES_DUPLICATE(options->parameters);
        options->parameters.capacity = options->parameters.count;
        options->plugins = NULL;
        options->simulations_per_gpu = own.count;
        if (replica->number > 0) options->notices = NULL;
        if (tes_rank_count(shared) == 1) options->watchdog = NULL;
        if (k > 0) options->activity = NULL;
    }
    MPI_Comm_free(&shared);
    /* CUDA reads this as it starts. Its default is 8 hardware queues. */
    if (own.count > 1) setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    set->team = tes_team_start(own.count);
}

static void take_row(const tes_replica_set *set, tes_replica *replica)
{
    const tes_replica_table *table = &set->table;
    tes_options *options = &replica->options;
    const int row = replica->number;
    options->has_seed = true;
    options->seed = tes_replica_seed(set, row);
    options->has_temperature |= table->special[TES_TEMPERATURE_COLUMN] >= 0;
    options->temperature =
        tes_replica_value(table, row, TES_TEMPERATURE_COLUMN, options->temperature);
    options->has_pressure |= table->special[TES_PRESSURE_COLUMN] >= 0;
    options->pressure = tes_replica_value(table, row, TES_PRESSURE_COLUMN, options->pressure);
    options->varying = table->parameters;
    for (int64_t k = 0; k < table->parameters.count; k++) {
        tes_parameter parameter = table->parameters.at[k];
        parameter.value =
            tes_replica_cell(table, row, tes_find_parameter(&table->cells.names, parameter.name));
        TES_APPEND(options->parameters, parameter);
    }
}

/* A reader needs to know whether an option replaces the input's temperature. */
static tes_status read_first_input(tes_replica_set *set, tes_error *err)
{
    tes_replica *first = set->replica;
    tes_options options = first->options;
    options.has_temperature |= set->table.special[TES_TEMPERATURE_COLUMN] >= 0;
    first->status = tes_load_input(first->comm, first->files, first->file_count, &options,
                                   &set->input, &first->err);
    if (set->table.state_file) return tes_replicas_agree(set, err);
    *err = first->err;
    return tes_agree(set->comm, first->status, err);
}

static tes_status choose_seed(tes_replica_set *set, const tes_replica_request *request,
                              tes_error *err)
{
    const tes_options *options = request->options;
    set->seed = options->has_seed ? options->seed : set->input.integrator.seed;
    if (set->seed == 0) set->seed = request->picked_seed;
    return set->seed ? TES_OK : tes_pick_seed(&set->seed, err);
}

tes_status tes_replicas_open(MPI_Comm comm, const tes_replica_request *request,
                             tes_replica_set *set, tes_error *err)
{
    *set =
        (tes_replica_set){.comm = comm, .options = *request->replicas, .input = tes_input_empty()};
    TES_TRY(tes_replica_table_read(comm, request->replicas, &set->table, err));
    if (!request->is_only_planned)
        TES_TRY(tes_agree(comm, check_job(set, request->options, err), err));
    lay_out(set, request);
    TES_TRY(read_first_input(set, err));
    TES_TRY(tes_replica_table_match(comm, &set->table, &set->input.system, request->options, err));
    TES_TRY(TES_ON_ROOT(comm, choose_seed(set, request, err), err));
    tes_broadcast(comm, &set->seed, sizeof set->seed);
    for (int k = 0; k < set->count; k++) take_row(set, &set->replica[k]);
    if (request->is_only_planned) set->replica->options.has_seed = false;
    return TES_OK;
}

typedef struct {
    tes_replica_set *set;
    tes_replica_task *task;
    void *context;
} assignment;

static void do_task(void *context, int member)
{
    const assignment *given = context;
    tes_replica *replica = &given->set->replica[member];
    replica->status = given->task(replica, given->context, &replica->err);
}

void tes_replicas_work(tes_replica_set *set, tes_replica_task *task, void *context)
{
    tes_team_run(set->team, do_task, &(assignment){set, task, context});
}

tes_status tes_replicas_agree(const tes_replica_set *set, tes_error *err)
{
    const tes_replica *failed = set->replica, *end = failed + set->count;
    while (failed < end && failed->status == TES_OK) failed++;
    const tes_status status = failed == end ? TES_OK
                                            : TES_FAIL(err, failed->status, "replica %d: %s",
                                                       failed->number, failed->err.message);
    return tes_agree(set->comm, status, err);
}

tes_status tes_replicas_each(tes_replica_set *set, tes_replica_task *task, void *context,
                             tes_error *err)
{
    tes_replicas_work(set, task, context);
    return tes_replicas_agree(set, err);
}

/* Some readers draw velocities themselves, and so must be given each replica's seed. */
tes_status tes_replica_input(const tes_replica_set *set, const tes_replica *replica,
                             tes_input *input, tes_error *err)
{
    char *const *state_file = set->table.state_file;
    bool reads =
        tes_dialect_of(set->input.dialect)->always_has_seed ||
        (state_file && strcmp(state_file[replica->number], state_file[set->replica->number]) != 0);
    tes_broadcast(replica->comm, &reads, sizeof reads);
    if (reads)
        return tes_load_input(replica->comm, replica->files, replica->file_count, &replica->options,
                              input, err);
    *input = tes_input_copy(&set->input);
    input->activity = replica->options.activity;
    return TES_OK;
}

static tes_status create(tes_replica *replica, void *set, tes_error *err)
{
    tes_input input = tes_input_empty();
    tes_status status = tes_replica_input(set, replica, &input, err);
    if (status == TES_OK)
        status =
            tes_simulation_create(replica->comm, &input, &replica->options, &replica->sim, err);
    tes_input_free(&input);
    return status;
}

tes_status tes_replicas_create(tes_replica_set *set, tes_error *err)
{
    return tes_replicas_each(set, create, set, err);
}

static tes_status destroy(tes_replica *replica, TES_UNUSED void *context, TES_UNUSED tes_error *err)
{
    tes_simulation_destroy(replica->sim);
    return TES_OK;
}

void tes_replicas_close(tes_replica_set *set)
{
    if (set->team) tes_replicas_work(set, destroy, NULL);
    tes_team_stop(set->team);
    for (int k = 0; k < set->count; k++) {
        MPI_Comm_free(&set->replica[k].comm);
        free(set->replica[k].files);
        free(set->replica[k].options.parameters.at);
    }
    free(set->replica);
    tes_input_free(&set->input);
    tes_replica_table_free(&set->table);
}
