/* Changes to the parameters and the tables of a System's forces. All local. */
#ifndef TES_SYSTEM_EDITS_H
#define TES_SYSTEM_EDITS_H

#include "base/error.h"
#include "system/input.h"

/** A force's lists of items. Checkpoints and the C interface have these numbers. */
enum {
    TES_PART_ITEMS,
    TES_PART_EXCEPTIONS,
    TES_PART_PARTICLE_OFFSETS = 0x100,
    TES_PART_EXCEPTION_OFFSETS,
    TES_PART_FORCE_CONSTANT,
    TES_PART_ACCEPTORS,
    TES_PART_FIRST_TABLE = 0x200
};

typedef enum {
    TES_NONBONDED_PARTICLES,
    TES_NONBONDED_EXCEPTIONS,
    TES_NONBONDED_OFFSETS,
    TES_BONDED_TERMS,
    TES_TORSION_TERMS,
    TES_MAP_TERMS,
    TES_MAP_VALUES,
    TES_CUSTOM_ITEMS,
    TES_FUNCTION_VALUES,
    TES_SHAPE_PARTICLES,
    TES_SHAPE_FORCE_CONSTANT,
    TES_BORN_PARTICLES,
    TES_ELLIPSOID_PARTICLES,
    TES_ELLIPSOID_EXCEPTIONS,
    TES_DRUDE_PARTICLES,
    TES_DRUDE_PAIRS,
    TES_DISPLACEMENTS
} tes_item_kind;

/** One such list, which points into its System. Each item has a row of `width` parameters, as
 *  OpenMM's setters take them. */
typedef struct {
    tes_item_kind kind;
    int force, part, width;
    int64_t count;
    char *first;
    size_t stride;
    const tes_input_map *maps; /**< The force's own, or for TES_MAP_VALUES the one. */
    int map_count;
    tes_input_term *terms; /**< All of a DrudeForce's. */
    int64_t term_count;
} tes_items;

/** Fails if the force has no such part. */
TES_NODISCARD tes_status tes_find_items(const tes_system *system, int64_t force, int64_t part,
                                        tes_items *items, tes_error *err);

void tes_read_item(const tes_items *items, int64_t item, double *row);

/** The items of one list that have been given other rows, and their rows before. */
typedef struct {
    tes_items items;
    TES_ARRAY(int64_t) changed;
    TES_ARRAY(double) before;
} tes_revision;

/** Gives rows to the revision's items, and refuses values that their reader would. Also then, the
 *  revision has all that has changed. `indices` is NULL for those from 0 on. */
TES_NODISCARD tes_status tes_revise(tes_revision *revision, const int64_t *indices,
                                    const double *rows, int64_t count, tes_error *err);

void tes_undo_revision(const tes_revision *revision);
void tes_revision_free(tes_revision *revision);

/** A new value for one parameter of one item. Checkpoints store these structs as they are. */
typedef struct {
    int64_t force, part, item, column;
    double value;
} tes_edit;

typedef TES_ARRAY(tes_edit) tes_edits;

/** The edits that make a revised System of its original. */
tes_edits tes_edits_between(const tes_system *original, const tes_system *revised);

/** Writes edits into a System, like tes_revise(). Those of one item must be consecutive. */
TES_NODISCARD tes_status tes_apply_edits(const tes_edit *edits, int64_t count, tes_system *system,
                                         tes_error *err);

#endif
