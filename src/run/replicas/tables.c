#include "run/replicas/tables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char TES_SAMPLES[] = "samples.csv", TES_REPLICA_TABLE[] = "replica-table.csv",
           TES_PATHS[] = "exchanges.csv";

void tes_start_samples(const tes_replica_run *run)
{
    FILE *file = run->job.records.second_table.file;
    if (!file || ftello(file) > 0) return;
    fputs("step,time,state", file);
    for (int k = 0; k < run->owner->set.table.rows; k++) fprintf(file, ",reduced_potential_%d", k);
    fputc('\n', file);
}

static tes_status write_sample(const tes_replica_run *run, const tes_replica_states *states,
                               const double *reduced, tes_error *err)
{
    const tes_output *table = &run->job.records.second_table;
    fprintf(table->file, "%" PRId64 ",%.12g,%d", tes_simulation_step(run->job.sim),
            tes_simulation_time(run->job.sim), states->present);
    for (int k = 0; k < states->table->rows; k++) fprintf(table->file, ",%.12g", reduced[k]);
    fputc('\n', table->file);
    return tes_output_flush(table, err);
}

tes_status tes_add_sample(void *context, tes_error *err)
{
    const tes_replica_run *run = context;
    if (!run->job.records.second_table_name) return TES_OK;
    tes_replica_states *states = tes_states_of(&run->owner->exchanger, run->replica);
    double *reduced = tes_allocate((size_t)states->table->rows, sizeof *reduced);
    tes_status status =
        tes_find_reduced_potentials(states, run->job.energies.potential, reduced, err);
    if (status == TES_OK)
        status = TES_ON_ROOT(run->job.comm, write_sample(run, states, reduced, err), err);
    free(reduced);
    return status;
}

/* A global parameter may have the name of one of the table's own columns. */
static const char *heading(const tes_replica_table *table, const char *name,
                           const char *in_capitals)
{
    return tes_find_parameter(&table->parameters, name) < 0 ? name : in_capitals;
}

tes_status tes_write_replica_table(const tes_replica_job *job, tes_error *err)
{
    const tes_replica_table *table = &job->set.table;
    const bool has_pressure = table->special[TES_PRESSURE_COLUMN] >= 0,
               has_temperature =
                   table->special[TES_TEMPERATURE_COLUMN] >= 0 || job->common.temperature > 0;
    tes_output output = {0};
    TES_TRY(tes_output_open_temporary(&output, job->folder.path, TES_REPLICA_TABLE, err));
    FILE *file = output.file;
    fputs(heading(table, "seed", "SEED"), file);
    if (has_temperature) fprintf(file, ",%s", heading(table, "temperature", "TEMPERATURE"));
    if (has_pressure) fprintf(file, ",%s", heading(table, "pressure", "PRESSURE"));
    for (int64_t k = 0; k < table->parameters.count; k++)
        fprintf(file, ",%s", table->parameters.at[k].name);
    for (int row = 0; row < table->rows; row++) {
        fprintf(file, "\n%" PRIu64, tes_replica_seed(&job->set, row));
        if (has_temperature)
            fprintf(file, ",%.15g",
                    tes_replica_value(table, row, TES_TEMPERATURE_COLUMN, job->common.temperature));
        if (has_pressure)
            fprintf(file, ",%.15g", tes_replica_value(table, row, TES_PRESSURE_COLUMN, 0));
        for (int64_t k = 0; k < table->parameters.count; k++) {
            const int column =
                tes_find_parameter(&table->cells.names, table->parameters.at[k].name);
            fprintf(file, ",%.15g", tes_replica_cell(table, row, column));
        }
    }
    fputc('\n', file);
    return tes_output_commit(&output, NULL, TES_OK, err);
}

tes_status tes_check_growing_file(tes_replica_job *job, const char *folder, const char *name,
                                  int64_t *bytes, tes_error *err)
{
    char path[PATH_MAX];
    struct stat found;
    if (*bytes == 0 || !tes_join_path(path, folder, name)) return TES_OK;
    if (stat(path, &found) != 0) {
        tes_run_log_warn(&job->run_log, "%s is gone, so a new one begins here", path);
        job->has_lost_files = true;
        *bytes = 0;
    }
    if (*bytes == 0 || found.st_size >= *bytes) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%.900s has been cut since the checkpoint; put it back as it was, or move it "
                    "away to have a new one begun",
                    path);
}

void tes_add_to_paths(const tes_replica_job *job, int64_t steps)
{
    const tes_ladder *ladder = &job->exchanger.ladder;
    fprintf(job->paths.file, "%" PRId64, job->head.first_step + steps);
    for (int k = 0; k < ladder->count; k++)
        fprintf(job->paths.file, ",%" PRId64, ladder->is_lost[k] ? -1 : ladder->state[k]);
    fputc('\n', job->paths.file);
}

tes_status tes_open_paths(tes_replica_job *job, tes_error *err)
{
    TES_TRY(tes_output_reopen(&job->paths, job->folder.path, TES_PATHS, job->head.path_bytes, err));
    if (ftello(job->paths.file) > 0) return TES_OK;
    fputs("step", job->paths.file);
    for (int k = 0; k < job->set.table.rows; k++) fprintf(job->paths.file, ",replica_%d", k);
    fputc('\n', job->paths.file);
    tes_add_to_paths(job, job->head.steps);
    return tes_output_flush(&job->paths, err);
}
