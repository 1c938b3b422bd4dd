#include "run/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "engine/report/describe.h"
#include "engine/report/timing.h"
#include "run/progress.h"
#include "setup/dialect.h"

static void print_line(FILE *file, const char *opening, const char *text)
{
    if (!file) return;
    fprintf(file, "%-12s %s\n", opening, text);
    fflush(file);
}

#define FORMAT_INTO(text, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                \
    } while (0)

void tes_run_log_note(const tes_run_log *run_log, const char *topic, const char *format, ...)
{
    char text[sizeof(tes_error)];
    FORMAT_INTO(text, format);
    print_line(run_log->log.file, topic, text);
    print_line(run_log->console, topic, text);
}

void tes_run_log_warn(const tes_run_log *run_log, const char *format, ...)
{
    char text[2 * sizeof(tes_error)];
    FORMAT_INTO(text, format);
    print_line(run_log->notices, "tessera: warning:", text);
}

void tes_describe_job(const char *software, const char *const *command, FILE *file)
{
    char date[64];
    struct tm now;
    struct utsname host;
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S UTC", gmtime_r(&(time_t){time(NULL)}, &now));
    uname(&host);
    fprintf(file, "%sversion      Tessera ", ftello(file) > 0 ? "\n" : "");
    tes_describe_versions(software, file);
    fprintf(file, "started      %s\n", date);
    fprintf(file, "host         %s, %s %s, %s, %ld cores\ncommand     ", host.nodename,
            host.sysname, host.release, host.machine, sysconf(_SC_NPROCESSORS_ONLN));
    for (const char *const *word = command; *word; word++) fprintf(file, " %s", *word);
    fputc('\n', file);
}

void tes_run_log_begin(const tes_run_log *run_log, const tes_simulation *sim,
                       const tes_run_options *options, const char *const *inputs,
                       const tes_checkpoint *head)
{
    FILE *log = run_log->log.file;
    if (!log) return;
    tes_describe_job(tes_simulation_backend(sim)->software, options->command, log);
    for (int file = 0; file < TES_INPUT_FILES; file++)
        if (inputs[file])
            fprintf(log, "input        %s, the %s, fingerprint %016" PRIx64 "\n", inputs[file],
                    tes_dialect_of(tes_simulation_model(sim)->dialect)->file_kinds[file],
                    head->fingerprint[file]);
    tes_simulation_describe(sim, log);
    if (run_log->console) tes_simulation_describe(sim, run_log->console);
    fprintf(log, "output       --report-every %" PRId64 " %s\n", options->records.report_every,
            head->outputs);
    fprintf(log, "checkpoints  every %g s", options->checkpoint_every);
    if (isfinite(options->max_time)) fprintf(log, "; stops within %g s", options->max_time);
    fputc('\n', log);
    tes_notices_log_to(options->notices, log);
}

void tes_run_log_timing(const tes_run_log *run_log, tes_simulation *sim)
{
    if (tes_simulation_profile(sim)->next_sample == INT64_MAX) return;
    const tes_timing timing = tes_timing_of(sim);
    if (run_log->console) tes_print_timing(&timing, run_log->console);
    if (!run_log->log.file) return;
    tes_print_timing(&timing, run_log->log.file);
    fputc('\n', run_log->log.file);
}

void tes_run_log_end(const tes_run_log *run_log, const tes_simulation *sim, tes_status status,
                     const tes_error *err, int64_t steps, double seconds)
{
    FILE *log = run_log->log.file;
    if (!log) return;
    const char *warning = tes_simulation_describe_barostat(sim, log);
    if (warning) tes_run_log_warn(run_log, "%s", warning);
    if (status != TES_OK)
        print_line(log, status == TES_STOPPED ? "stopping" : "error", err->message);
    const tes_time_per_step time_per_step =
        tes_time_per_step_of(tes_simulation_model(sim)->units, tes_simulation_integrator(sim)->dt);
    fprintf(log, "%-12s %" PRId64 " steps in %.2f s, %.4g %s/day\n",
            status == TES_OK ? "finished" : "stopped", steps, seconds,
            tes_per_day(time_per_step, steps, seconds), time_per_step.unit);
}
