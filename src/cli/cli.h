/* The command line, and the commands that it selects. */
#ifndef TES_CLI_CLI_H
#define TES_CLI_CLI_H

#include "engine/run.h"

/** A bit each, so that an option can belong to several. */
typedef enum {
    TES_NO_COMMAND = 0,
    TES_ENERGY = 1,
    TES_RUN = 2,
    TES_BENCH = 4,
    TES_PLAN = 8,
    TES_LINKS = 16,
    TES_MINIMIZE = 32,
} tes_command;

typedef struct {
    char *const *words; /**< All of them, ending with NULL. */
    tes_command command;
    char **files;
    int file_count;
    const char *data_file; /**< On rank 0, the one that a script among those has read, or NULL. */
    tes_options options;
    bool help, version;

    const char *json, *forces, *charge_derivatives, *per_particle, *out;
    int64_t steps;       /**< -1 if not given. */
    tes_run_options run; /**< As far as it is run's alone. Its time is 0 if not given. */
    double timeout;      /**< In seconds. */
    double tolerance;    /**< Of minimize, in kJ/mol/nm. */
    bool timeline;
    int ranks; /**< To plan for; 0 if not given. */
} tes_request;

/** `request->files` and the arrays of its options are to be released with free(), also on failure.
 * Local. */
TES_NODISCARD tes_status tes_parse_request(int argc, char **argv, tes_request *request,
                                           tes_error *err);

/** For one command, or for the program if that is 0. */
void tes_print_help(tes_command command, FILE *file);

/** Makes SIGTERM, SIGINT and SIGUSR1 stop a run at a checkpoint. */
void tes_catch_signals(void);

/* Collective. */
TES_NODISCARD tes_status tes_command_energy(tes_simulation *sim, const tes_request *request,
                                            tes_error *err);
TES_NODISCARD tes_status tes_command_run(const tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_minimize(tes_simulation *sim, const tes_request *request,
                                              tes_error *err);
TES_NODISCARD tes_status tes_command_bench(tes_simulation *sim, const tes_request *request,
                                           tes_error *err);
TES_NODISCARD tes_status tes_command_plan(tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_links(const tes_request *request, tes_error *err);

#endif
