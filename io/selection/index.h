/* Atoms by their numbers, in a word or an index file. All local. */
#ifndef TES_IO_SELECTION_INDEX_H
#define TES_IO_SELECTION_INDEX_H

#include "base/error.h"
#include "base/selection.h"

/** Parses a word such as "250" or "0-99", whose last number counts too. */
bool tes_parse_range(const char *word, size_t length, tes_id_range *range);

/** Adds the atoms of such a word to an unfinished selection. `base` is the first atom's number, and
 *  `atoms` their count. A failure's message names no file. */
TES_NODISCARD tes_status tes_add_numbered(const char *word, size_t length, int base, int64_t atoms,
                                          tes_selection *selection, tes_error *err);

typedef struct {
    const char *path;
    int64_t atoms; /**< How many it speaks of. The selection's further ones are copies of those. */
} tes_index_file;

/** Adds a file of numbers and ranges, or a group of a GROMACS index file, which counts from 1.
 *  `group` may be NULL unless there are several. If `is_found` is not NULL, it tells of a missing
 *  group, in place of a failure. */
TES_NODISCARD tes_status tes_read_index(const tes_index_file *index, const char *group,
                                        tes_selection *selection, bool *is_found, tes_error *err);

#endif
