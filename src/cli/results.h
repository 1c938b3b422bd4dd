/* The result files of the commands. */
#ifndef TES_CLI_RESULTS_H
#define TES_CLI_RESULTS_H

#include "cli/cli.h"
#include "engine/progress.h"
#include "engine/timing.h"
#include "io/output.h"

/** Fails if one could not be written, or would replace an input file or another result. Leaves them
 *  as they are. `model` may be NULL. For rank 0, and local. */
TES_NODISCARD tes_status tes_check_results(const tes_request *request, const tes_model *model,
                                           tes_error *err);

/** Opens `path` on rank 0, unless it is NULL. Collective. */
TES_NODISCARD tes_status tes_open_result(MPI_Comm comm, const char *path, tes_output *output,
                                         tes_error *err);

/** Of UTF-8 text. Local. */
void tes_write_json_string(FILE *file, const char *text);

/** Opens a JSON object with the keys that describe a simulation, each followed by a comma. Local.
 */
void tes_begin_json(const tes_model *model, const tes_layout *layout, FILE *file);

/** Adds, likewise, `prefix`ns_per_day. In reduced units that is null, beside `prefix`tau_per_day.
 *  Local. */
void tes_write_json_speed(const char *prefix, tes_stride stride, int64_t steps, double seconds,
                          FILE *file);

/** Adds, likewise, what a plan foretells and a run counts. Local. */
void tes_write_json_loads(int ranks, tes_range atoms, tes_range ghosts, tes_range bytes,
                          tes_range messages, FILE *file);

#endif
