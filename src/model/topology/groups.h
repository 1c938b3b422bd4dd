/* Finds the update groups that the constraints make, and the migration groups that virtual sites
 * make of those. Local. */
#ifndef TES_MODEL_TOPOLOGY_GROUPS_H
#define TES_MODEL_TOPOLOGY_GROUPS_H

#include "model/model.h"

/** What is found out about an atom while the model is built. */
typedef struct {
    int32_t group_type, anchor, member;
    int32_t leader, next; /**< Of its migration group, whose last atom's `next` is -1. */
    int32_t migration_index, migration_size;
    int32_t first_site, site_records;
    int32_t pattern;
    int32_t thermostat, partner; /**< One more than the index of each, or 0. */
    bool is_first_of_pair;
} tes_group_assignment;

typedef struct {
    tes_group_assignment *of; /**< By atom. */
    /** The sites in no migration group with their parents, each after its parents. */
    TES_ARRAY(int32_t) far_sites;
} tes_grouping;

/** Makes each update group a migration group, and fills the model's group types and its count of
 *  constraints. */
TES_NODISCARD tes_status tes_find_groups(const tes_system *system, tes_grouping *grouping,
                                         tes_model *model, tes_error *err);

enum { TES_LARGEST_MIGRATION_GROUP = 32 };

/** Adds the migration group of `other` to that of `atom`, unless that would grow too large. */
bool tes_join_migration_groups(tes_group_assignment *of, int32_t atom, int32_t other);

/** Joins the sites to their parents where they are near, and fills the model's sites and radius. */
TES_NODISCARD tes_status tes_find_migration_groups(const tes_input *input, tes_grouping *grouping,
                                                   tes_model *model, tes_error *err);

/** A site's first record. Its parents' come before any other. */
static inline const tes_site_record *tes_first_input(const tes_system *system, int32_t atom)
{
    const tes_site_record *site = &system->sites.at[system->particles.at[atom].site];
    return site - site->inputs;
}

#endif
