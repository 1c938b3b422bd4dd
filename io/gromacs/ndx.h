/* The named groups of atoms of a GROMACS index file. All local. */
#ifndef TES_IO_GROMACS_NDX_H
#define TES_IO_GROMACS_NDX_H

#include "base/selection.h"
#include "io/source.h"

typedef struct {
    char *name;
    tes_id_ranges atoms; /**< Counted from 0. */
} tes_index_group;

/** Zero-initialise it. */
typedef TES_ARRAY(tes_index_group) tes_index_groups;

/** Adds the file's groups, whose atoms must be among the first `atoms`. Free the groups also on
 *  failure. */
TES_NODISCARD tes_status tes_read_ndx(const tes_file *file, int64_t atoms, tes_index_groups *groups,
                                      tes_error *err);

/** Appends an empty group, and returns its atoms, which last until the next is added. */
tes_id_ranges *tes_add_index_group(tes_index_groups *groups, const char *name);

/** Appends a range, or lengthens the last if the two meet. */
void tes_append_range(tes_id_ranges *atoms, tes_id_range range);

/** Sorts ranges, and joins those that meet or overlap. */
void tes_join_ranges(tes_id_ranges *atoms);

/** The sum of the ranges' lengths. */
int64_t tes_count_in_ranges(const tes_id_ranges *atoms);

/** The first group of this name, in any letter case, or NULL. */
const tes_index_group *tes_find_index_group(const tes_index_groups *groups, const char *name);

void tes_index_groups_free(tes_index_groups *groups);

#endif
