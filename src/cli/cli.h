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
    TES_CONTEXT = 64, /**< Stands for the options of tes_context_create(). */
} tes_verb;

typedef struct {
    MPI_Comm comm;
    const volatile sig_atomic_t *stop;
    const char *const *words; /**< All of them, ending with NULL. */
    tes_verb command;
    tes_file *files;
    int file_count;
    tes_options options;
    tes_plugins plugins;
    bool help, version, has_mesh, has_timeout;

    const char *json, *forces, *charge_derivatives, *per_particle, *out;
    int64_t steps;       /**< -1 if not given. */
    tes_run_options run; /**< As far as it is run's alone. Its time is 0 if not given. */
    double timeout;      /**< In seconds. */
    double tolerance;    /**< Of minimize, in kJ/mol/nm. */
    bool timeline;
    int ranks; /**< To plan for; 0 if not given. */
} tes_request;

/* These two are local. Close the request also on failure. It borrows the words. */

TES_NODISCARD tes_status tes_parse_request(const char *const *words, tes_request *request,
                                           tes_error *err);

/** For words that are options of TES_CONTEXT alone. */
TES_NODISCARD tes_status tes_parse_options(const char *const *words, tes_request *request,
                                           tes_error *err);

/** Gives it a communicator of its own, opens the plug-ins, and starts the watchdog if `watches`.
 * Collective, like the next. */
TES_NODISCARD tes_status tes_request_open(tes_request *request, MPI_Comm comm, bool watches,
                                          tes_error *err);

/** Undoes that, also after a failure, and frees the request. */
void tes_request_close(tes_request *request);

/** Refuses a communicator that cannot be used. Local. */
TES_NODISCARD tes_status tes_check_communicator(MPI_Comm comm, tes_error *err);

/** In any letter case; TES_NO_COMMAND if there is none. */
tes_verb tes_find_command(const char *name);

/** For one command, or for the program if that is 0. */
void tes_print_help(tes_verb command, FILE *file);

/* Collective. */
TES_NODISCARD tes_status tes_command_energy(tes_simulation *sim, const tes_request *request,
                                            tes_error *err);
TES_NODISCARD tes_status tes_command_run(const tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_minimize(tes_simulation *sim, const tes_request *request,
                                              tes_error *err);
TES_NODISCARD tes_status tes_command_bench(tes_simulation *sim, const tes_request *request,
                                           tes_error *err);
TES_NODISCARD tes_status tes_command_plan(const tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_links(const tes_request *request, tes_error *err);

#endif
