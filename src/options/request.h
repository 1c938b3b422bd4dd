/* A request: the options of a command or a context, and what it holds open while it works. */
#ifndef TES_OPTIONS_REQUEST_H
#define TES_OPTIONS_REQUEST_H

#include "run/replicas/table.h"
#include "run/run.h"

/** The commands have a bit each, so that an option can belong to several. */
typedef enum {
    TES_NO_COMMAND = 0,
    TES_ENERGY = 1,
    TES_RUN = 2,
    TES_BENCH = 4,
    TES_PLAN = 8,
    TES_LINKS = 16,
    TES_MINIMIZE = 32,
    TES_CONTEXT = 64, /**< Stands for the options of tes_context_create(). */
} tes_command_id;

typedef struct {
    MPI_Comm comm;
    const volatile sig_atomic_t *stop;
    const char *const *words; /**< The whole command line, ending with NULL. */
    tes_command_id command;
    tes_file *files;
    int file_count;
    tes_options options;
    tes_plugins plugins;
    tes_notices notices; /**< Open only for a run, which has a log for them. */
    bool help, version, has_mesh, has_timeout, has_tolerance;

    const char *json, *forces, *charge_derivatives, *per_particle, *out;
    int64_t steps;       /**< -1 if not given. */
    tes_run_options run; /**< The options that only run has. Its time is 0 if not given. */
    tes_replica_options replicas;
    double timeout;   /**< In seconds. */
    double tolerance; /**< Of minimize, in kJ/mol/nm. */
    bool timeline;
    int ranks; /**< How many to plan for; 0 if not given. */
} tes_request;

/** A request with every default, and nothing open. It borrows `words`. Local. */
tes_request tes_default_request(const char *const *words);

/** Adds the options and files among `arguments`, up to a NULL, to a request whose command is set.
 *  Borrows them. Close the request also on failure. Local. */
TES_NODISCARD tes_status tes_parse_arguments(const char *const *arguments, tes_request *request,
                                             tes_error *err);

/** Chooses --mesh unless it was given: OpenMM's own sum where atoms do not move, if the mesh
 *  strategy can give that, and else auto. Local. */
void tes_default_mesh(tes_request *request, bool is_single_point);

/** Makes the request of a context, whose words must all be options of TES_CONTEXT. Borrows them.
 *  Close the request also on failure. Local. */
TES_NODISCARD tes_status tes_parse_context_options(const char *const *words, tes_request *request,
                                                   tes_error *err);

/** Gives the request a communicator of its own, opens the plug-ins, and starts the watchdog if
 *  `watches`. Collective. */
TES_NODISCARD tes_status tes_request_open(tes_request *request, MPI_Comm comm, bool watches,
                                          tes_error *err);

/** Undoes tes_request_open(), also after a failure, and frees the request. Collective. */
void tes_request_close(tes_request *request);

/** Refuses a communicator that cannot be used. Local. */
TES_NODISCARD tes_status tes_check_communicator(MPI_Comm comm, tes_error *err);

#endif
