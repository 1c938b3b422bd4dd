/* The language of --select (see docs/trajectories.md). Local. */
#ifndef TES_IO_SELECTION_EXPRESSION_H
#define TES_IO_SELECTION_EXPRESSION_H

#include "io/selection/index.h"
#include "io/selection/names.h"

/** What the words of a selection refer to. */
typedef struct {
    int64_t atoms;
    tes_index_file index; /**< Its path is NULL if there is none. */
    tes_name_source names;
    bool uses_index; /**< Is set when a word has named one of its groups. */
} tes_selection_scope;

/** Gives an unfinished selection. Release it also after a failure. */
TES_NODISCARD tes_status tes_parse_selection(const char *text, tes_selection_scope *scope,
                                             tes_selection *selection, tes_error *err);

#endif
