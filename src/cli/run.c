#include "run/replicas/run.h"

#include "cli/commands.h"

tes_status tes_command_run(const tes_request *request, tes_error *err)
{
    tes_run_options run = request->run;
    run.files = request->files;
    run.file_count = request->file_count;
    run.folder = request->out;
    run.steps = request->steps;
    run.start = MPI_Wtime();
    run.signal = request->stop;
    run.command = request->words;
    run.console = stdout;
    tes_options options = request->options;
    options.stop = request->stop;
    if (tes_has_replicas(&request->replicas))
        return tes_run_replicas(request->comm, &options, &run, &request->replicas, err);
    return tes_run(request->comm, &options, &run, err);
}
