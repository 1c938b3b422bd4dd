/* The program's commands, and their help. */
#ifndef TES_CLI_COMMANDS_H
#define TES_CLI_COMMANDS_H

#include "options/request.h"

/** The command with this name, in any letter case, or TES_NO_COMMAND. Local. */
tes_command_id tes_find_command(const char *name);

/** Prints the help for one command, or for the program with TES_NO_COMMAND. Local. */
void tes_print_help(tes_command_id command, FILE *file);

/* Each command is collective, and takes a request that is open. */
TES_NODISCARD tes_status tes_command_energy(tes_simulation *sim, const tes_request *request,
                                            tes_error *err);
TES_NODISCARD tes_status tes_command_run(const tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_minimize(tes_simulation *sim, const tes_request *request,
                                              tes_error *err);
/** What `run` does with input that asks for a minimisation. */
TES_NODISCARD tes_status tes_minimize_in_folder(tes_simulation *sim, const tes_request *request,
                                                tes_error *err);
TES_NODISCARD tes_status tes_command_bench(tes_simulation *sim, const tes_request *request,
                                           tes_error *err);
TES_NODISCARD tes_status tes_command_bench_replicas(const tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_plan(const tes_request *request, tes_error *err);
TES_NODISCARD tes_status tes_command_links(const tes_request *request, tes_error *err);

/** The steps that `bench` times, and those that it takes before them. Local. */
TES_NODISCARD tes_status tes_bench_steps(const tes_simulation *sim, const tes_request *request,
                                         int64_t *steps, tes_error *err);
int64_t tes_warm_up_steps(int64_t steps);

#endif
