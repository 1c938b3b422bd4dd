#include "cli/cli.h"

static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

/* A batch system may send its signal more than once. A second interrupt is a user's, who means it.
 */
void tes_catch_signals(void)
{
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGUSR1, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
    signal(SIGXFSZ, SIG_IGN); /* A limit on a file's size is then an error like a full disk. */
}

static tes_status check_records(const tes_run_options *run, tes_error *err)
{
    const tes_record_options *records = &run->records;
    if (records->select && records->index)
        return TES_FAIL(err, TES_EINPUT, "give --select or --index, not both");
    if (records->index_group && !records->index)
        return TES_FAIL(err, TES_EINPUT, "--index-group needs --index");
    const bool selects = (records->select || records->index) && !run->topology;
    if (!records->trajectory_every &&
        (selects || records->xtc || records->unwrapped || records->velocities || records->forces))
        return TES_FAIL(err, TES_EINPUT,
                        "options for the trajectory do not go with --trajectory-every 0");
    return TES_OK;
}

tes_status tes_command_run(const tes_request *request, tes_error *err)
{
    tes_run_options run = request->run;
    run.paths = request->files;
    run.path_count = request->file_count;
    run.folder = request->out;
    run.steps = request->steps;
    run.start = MPI_Wtime();
    run.signal = &caught;
    run.command = request->words;
    run.console = stdout;
    TES_TRY(check_records(&run, err));
    return tes_run(MPI_COMM_WORLD, &request->options, &run, err);
}
