/* What a command or a context holds while it works. */
#include <stdlib.h>

#include "cli/cli.h"
#include "engine/plugins.h"

tes_status tes_check_communicator(MPI_Comm comm, tes_error *err)
{
    int has_started, has_ended, joins_groups;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended)
        return TES_FAIL(err, TES_EINPUT,
                        "Tessera can be called only between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL)
        return TES_FAIL(err, TES_EINPUT, "the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(comm, &joins_groups);
    return joins_groups ? TES_FAIL(err, TES_EINPUT, "an intercommunicator is not supported")
                        : TES_OK;
}

static tes_watchdog *start_watchdog(MPI_Comm comm, double timeout)
{
    int threading;
    MPI_Query_thread(&threading);
    if (tes_rank_count(comm) == 1) return NULL;
    MPI_Allreduce(MPI_IN_PLACE, &threading, 1, MPI_INT, MPI_MIN, comm);
    if (threading == MPI_THREAD_MULTIPLE) return tes_watchdog_start(comm, timeout);
    if (tes_rank(comm) == 0)
        fputs("tessera: warning: this MPI lacks MPI_THREAD_MULTIPLE, so --timeout has no effect "
              "and a rank that stops answering will hang the job\n",
              stderr);
    return NULL;
}

/* The caller's own messages must not meet ours, and it may have made MPI's errors return. */
tes_status tes_request_open(tes_request *request, MPI_Comm comm, bool watches, tes_error *err)
{
    MPI_Comm_dup(comm, &request->comm);
    MPI_Comm_set_errhandler(request->comm, MPI_ERRORS_ARE_FATAL);
    request->options.notices = stderr;
    request->options.plugins = &request->plugins;
    if (watches) request->options.watchdog = start_watchdog(request->comm, request->timeout);
    return tes_plugins_open(&request->plugins, request->comm, err);
}

void tes_request_close(tes_request *request)
{
    tes_plugins_close(&request->plugins);
    tes_watchdog_stop(request->options.watchdog);
    if (request->comm != MPI_COMM_NULL) MPI_Comm_free(&request->comm);
    free(request->files);
    free(request->options.parameters.at);
    free(request->options.schedules.at);
}
