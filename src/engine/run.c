#include "engine/run.h"

#include <inttypes.h>

#include "engine/progress.h"
#include "engine/table.h"
#include "engine/timing.h"
#include "io/dcd.h"

static const char LOG[] = "run.log", TABLE[] = "energy.csv", TRAJECTORY[] = "trajectory.dcd",
                  FINAL_STATE[] = "final.xml", LAST_GOOD_STATE[] = "last-good.xml";

typedef struct {
    tes_simulation *sim;
    const tes_run_options *options;
    const tes_model *model;
    MPI_Comm comm;
    bool is_root;
    double dt;
    tes_output log, table;
    tes_dcd dcd;
} run;

static int64_t step_of(const run *r)
{
    return r->model->step + tes_simulation_steps(r->sim);
}

static double time_of(const run *r)
{
    return r->model->time + (double)tes_simulation_steps(r->sim) * r->dt;
}

static tes_status check_folder(const char *folder, tes_error *err)
{
    const char *const names[] = {LOG, TABLE, TRAJECTORY, FINAL_STATE, LAST_GOOD_STATE};
    for (int k = 0; k < TES_COUNT_OF(names); k++)
        if (tes_file_exists(folder, names[k]))
            return TES_FAIL(err, TES_EINPUT,
                            "%s holds the %s of an earlier run; choose another folder with --out",
                            folder, names[k]);
    return tes_make_folder(folder, err);
}

static void describe(const run *r, FILE *file)
{
    tes_simulation_describe(r->sim, file);
    fprintf(file, "length       %" PRId64 " steps, %g ps, written to %s\n", r->options->steps,
            (double)r->options->steps * r->dt, r->options->folder);
}

static tes_status open_trajectory(run *r, tes_error *err)
{
    const int64_t every = r->options->trajectory_every;
    r->dcd = (tes_dcd){.atoms = r->model->atoms,
                       .first_step = step_of(r),
                       .interval = every,
                       .dt = r->dt,
                       .has_box = !r->model->is_open};
    TES_TRY(tes_output_open(&r->dcd.output, r->options->folder, TRAJECTORY, err));
    tes_dcd_begin(&r->dcd);
    return TES_OK;
}

static tes_status open_outputs(run *r, tes_error *err)
{
    const tes_run_options *options = r->options;
    if (options->trajectory_every && r->model->atoms > TES_DCD_MOST_ATOMS)
        return TES_FAIL(err, TES_EINPUT, "DCD holds at most %d atoms; give --trajectory-every 0",
                        TES_DCD_MOST_ATOMS);
    TES_TRY(check_folder(options->folder, err));
    TES_TRY(tes_output_open(&r->log, options->folder, LOG, err));
    fputs("version      Tessera " TES_VERSION "\ncommand     ", r->log.file);
    for (char *const *word = options->command; *word; word++) fprintf(r->log.file, " %s", *word);
    fputc('\n', r->log.file);
    describe(r, r->log.file);
    if (options->console) describe(r, options->console);
    TES_TRY(tes_output_flush(&r->log, err));

    TES_TRY(tes_output_open(&r->table, options->folder, TABLE, err));
    tes_write_table_header(r->model, r->table.file);
    return options->trajectory_every ? open_trajectory(r, err) : TES_OK;
}

static tes_status report(run *r, tes_error *err)
{
    tes_energies e;
    TES_TRY(tes_simulation_measure(r->sim, &e, err));
    tes_status status = TES_OK;
    if (r->table.file) {
        tes_write_table_row(r->model, step_of(r), time_of(r), &e, r->table.file);
        status = tes_output_flush(&r->table, err);
    }
    return tes_agree(r->comm, status, err);
}

static tes_status write_frame(run *r, tes_error *err)
{
    tes_simulation_collect(r->sim, TES_POSITIONS, tes_dcd_positions, &r->dcd);
    return tes_agree(r->comm, r->is_root ? tes_dcd_end_frame(&r->dcd, &r->model->box, err) : TES_OK,
                     err);
}

static tes_status write_state(const run *r, const char *name, tes_error *err)
{
    tes_output out = {0};
    TES_TRY(tes_agree(
        r->comm, r->is_root ? tes_output_open(&out, r->options->folder, name, err) : TES_OK, err));
    tes_simulation_write_state(r->sim, true, out.file);
    return tes_agree(r->comm, tes_output_close(&out, TES_OK, err), err);
}

static tes_status write_what_is_due(run *r, tes_error *err)
{
    const tes_run_options *options = r->options;
    const int64_t done = tes_simulation_steps(r->sim);
    if (done == 0 || done == options->steps ||
        (options->report_every && done % options->report_every == 0))
        TES_TRY(report(r, err));
    if (options->trajectory_every && done % options->trajectory_every == 0)
        TES_TRY(write_frame(r, err));
    return done == options->steps ? write_state(r, FINAL_STATE, err) : TES_OK;
}

static int64_t steps_to_next(int64_t done, int64_t every, int64_t limit)
{
    return every && every - done % every < limit ? every - done % every : limit;
}

static tes_status take_steps(run *r, tes_progress *progress, tes_error *err)
{
    const tes_run_options *options = r->options;
    TES_TRY(write_what_is_due(r, err));
    for (int64_t done = 0; done < options->steps;) {
        const int64_t limit = steps_to_next(done, options->report_every, options->steps - done);
        TES_TRY(tes_simulation_advance(r->sim,
                                       steps_to_next(done, options->trajectory_every, limit), err));
        done = tes_simulation_steps(r->sim);
        tes_progress_show(progress, done);
        const double start = MPI_Wtime();
        TES_TRY(write_what_is_due(r, err));
        tes_profile_charge(tes_simulation_profile(r->sim), TES_PHASE_OUTPUT, start);
    }
    return TES_OK;
}

static void log_timing(const run *r)
{
    const tes_timing timing = tes_timing_of(r->sim);
    FILE *const files[] = {r->log.file, r->options->console};
    for (int k = 0; k < TES_COUNT_OF(files) && r->is_root; k++)
        if (files[k]) tes_print_timing(&timing, files[k]);
    if (r->log.file) fputc('\n', r->log.file);
}

static void log_barostat(const run *r)
{
    const char *warning = tes_simulation_describe_barostat(r->sim, r->log.file);
    if (!warning) return;
    fprintf(r->log.file, "warning      %s\n", warning);
    if (r->options->notices) fprintf(r->options->notices, "tessera: warning: %s\n", warning);
}

static void log_outcome(const run *r, tes_status status, const tes_error *err, double seconds)
{
    const int64_t steps = tes_simulation_steps(r->sim);
    log_barostat(r);
    if (status != TES_OK) fprintf(r->log.file, "error        %s\n", err->message);
    fprintf(r->log.file, "%s     %" PRId64 " steps in %.1f s, %.4g ns/day\n",
            status == TES_OK ? "finished" : "stopped ", steps, seconds,
            tes_ns_per_day(r->dt, steps, seconds));
}

tes_status tes_run(tes_simulation *sim, const tes_run_options *options, tes_error *err)
{
    run r = {.sim = sim,
             .options = options,
             .model = tes_simulation_model(sim),
             .comm = tes_simulation_comm(sim),
             .is_root = tes_rank(tes_simulation_comm(sim)) == 0,
             .dt = tes_simulation_integrator(sim)->dt};
    tes_status status = tes_agree(r.comm, r.is_root ? open_outputs(&r, err) : TES_OK, err);
    if (status == TES_OK) {
        tes_progress progress =
            tes_progress_start(r.is_root ? options->console : NULL, options->steps, r.dt);
        status = take_steps(&r, &progress, err);
        tes_progress_end(&progress);
        tes_error second; /* The first one is what the user needs to hear. */
        if (status == TES_EUNSTABLE && tes_simulation_steps(sim) > 0)
            write_state(&r, LAST_GOOD_STATE, &second);
        if (status == TES_OK && options->steps > 0) log_timing(&r);
        if (r.log.file) log_outcome(&r, status, err, MPI_Wtime() - progress.start);
    }
    status = tes_output_close(&r.dcd.output, status, err);
    status = tes_output_close(&r.table, status, err);
    return tes_agree(r.comm, tes_output_close(&r.log, status, err), err);
}
