/* Patches: the pieces in which networks of coupled constraints are solved.
 *
 * A small network is one patch. A large one is cut into *cores*, and a patch is a core with all
 * atoms within some constraints of it. An iteration carries an error one constraint further, so for
 * that many iterations a patch gives its core what the whole network would. */
#ifndef TES_KERNELS_PATCH_H
#define TES_KERNELS_PATCH_H

#include "base/portable.h"

/** A patch of up to so many atoms, and as many constraints, has a GPU thread for each. */
enum { TES_LARGEST_USUAL_PATCH = 1024 };

typedef struct {
    int32_t offset; /**< Its id less the patch's first. */
    int32_t is_core;
    int32_t first_link, links; /**< Among the patch's. */
    double inv_mass;
} tes_patch_atom;

typedef struct {
    int32_t tail, head; /**< Among the patch's atoms. */
    double length;
} tes_patch_constraint;

/** A patch of one copy. Its atoms rise by id. Like patches share their atoms and constraints. */
typedef struct {
    int32_t first_id;
    int32_t first_atom, atoms;
    int32_t first_constraint, constraints;
} tes_patch;

/** Consecutive patches of about one size, which are the rows of one table. */
typedef struct {
    int first, count;
    int atoms, constraints; /**< The most that any has. */
} tes_patch_class;

/** The patches' tables, in the back end's memory. */
typedef struct {
    const tes_patch *patch;
    const tes_patch_atom *atom;
    const tes_patch_constraint *constraint;
    /** Two for each constraint: twice its number in the patch, plus one at its head. */
    const int32_t *link;
    /* The ids fall into runs whose coupled atoms are in the same patches. */
    const int32_t *run_start, *run_first_patch, *run_patch;
    int runs;
    int most_per_atom; /**< The most patches that one atom is in. */
    int64_t atoms_per_copy;
} tes_patch_tables;

#endif
