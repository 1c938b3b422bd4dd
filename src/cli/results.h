/* The result files of energy and bench. */
#ifndef TES_CLI_RESULTS_H
#define TES_CLI_RESULTS_H

#include "cli/cli.h"
#include "io/output.h"

/** Opens `path` on rank 0, unless it is NULL. Refuses to replace an input file. Collective. */
TES_NODISCARD tes_status tes_open_result(const tes_simulation *sim, const tes_request *request,
                                         const char *path, tes_output *output, tes_error *err);

/** Opens a JSON object with the keys that every command has, each followed by a comma. Local. */
void tes_begin_json(const tes_simulation *sim, FILE *file);

#endif
