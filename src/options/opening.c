/* Opens and closes what a request holds: its communicator, notices, watchdog and plug-ins. */
#include <stdlib.h>

#include "options/request.h"
#include "setup/plugins.h"

/* A wait that is shorter than this is not shown. */
static const double SECONDS_UNSHOWN = 3;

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

static tes_watchdog *start_watchdog(MPI_Comm comm, double timeout, FILE *notices)
{
    int threading;
    MPI_Query_thread(&threading);
    if (tes_rank_count(comm) == 1) return NULL;
    MPI_Allreduce(MPI_IN_PLACE, &threading, 1, MPI_INT, MPI_MIN, comm);
    if (threading < MPI_THREAD_MULTIPLE && tes_rank(comm) == 0)
        fputs("tessera: warning: without MPI_THREAD_MULTIPLE, --timeout watches only the GPUs' "
              "work, so a rank that stops answering at another time will hang the job\n",
              notices);
    return tes_watchdog_start(comm, timeout);
}

/* The communicator is duplicated, since the caller's messages must not meet ours, and the caller
 * may have made MPI's errors return. */
tes_status tes_request_open(tes_request *request, MPI_Comm comm, bool watches, tes_error *err)
{
    MPI_Comm_dup(comm, &request->comm);
    MPI_Comm_set_errhandler(request->comm, MPI_ERRORS_ARE_FATAL);
    request->options.notices = stderr;
    if (request->command == TES_RUN) {
        tes_notices_open(&request->notices, stderr);
        request->run.notices = &request->notices;
        request->options.notices = request->notices.stream;
    }
    if (request->command != TES_CONTEXT && tes_rank(comm) == 0)
        request->options.activity = tes_activity_open(stderr, SECONDS_UNSHOWN);
    request->options.plugins = &request->plugins;
    request->plugins.plumed.folder = request->command == TES_RUN ? request->out : NULL;
    request->plugins.plumed.is_deterministic = request->options.deterministic;
    if (watches)
        request->options.watchdog =
            start_watchdog(request->comm, request->timeout, request->options.notices);
    return tes_plugins_open(&request->plugins, request->comm, err);
}

void tes_request_close(tes_request *request)
{
    tes_plugins_close(&request->plugins);
    tes_watchdog_stop(request->options.watchdog);
    tes_activity_close(request->options.activity);
    tes_notices_close(&request->notices);
    if (request->comm != MPI_COMM_NULL) MPI_Comm_free(&request->comm);
    free(request->files);
    free(request->options.parameters.at);
    free(request->options.schedules.at);
}
