/* A table of global parameters: a line of names, then a line of values for each set. Local. */
#ifndef TES_IO_PARAMETER_SETS_H
#define TES_IO_PARAMETER_SETS_H

#include "base/error.h"
#include "kernels/live_parameters.h"

/** Fills the states and values of `live_parameters`, and marks the parameters named as varying.
 * Free the values also on failure. */
TES_NODISCARD tes_status tes_read_parameter_sets(const char *path, tes_parameters *parameters,
                                                 tes_live_parameters *live_parameters,
                                                 tes_error *err);

/** The name of the one column of a table of replicas that holds paths. */
#define TES_PATH_COLUMN "state_file"

/** A table whose names are checked later. */
typedef struct {
    tes_parameters names;     /**< Without that of the paths. */
    TES_ARRAY(double) values; /**< By row, then name. */
    TES_ARRAY(char) paths;    /**< A text with its terminator for each row, or nothing. */
    TES_ARRAY(int64_t) lines; /**< Of the names, and then of each row. */
} tes_named_table;

/** Fills a zeroed table. Free it also on failure. */
TES_NODISCARD tes_status tes_read_named_table(const char *path, tes_named_table *named,
                                              tes_error *err);

void tes_named_table_free(tes_named_table *named);

#endif
