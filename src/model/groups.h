/* Finds the update groups that the constraints make, and the convoys that virtual sites make of
 * those. Local. */
#ifndef TES_MODEL_GROUPS_H
#define TES_MODEL_GROUPS_H

#include "model/model.h"

/** What is found out about an atom while the model is built. */
typedef struct {
    int32_t shape, anchor, member;
    int32_t leader, next; /**< Of its convoy, whose last atom's next is -1. */
    int32_t seat, convoy_size;
    int32_t first_site, site_records;
    int32_t pattern;
} tes_standing;

typedef struct {
    tes_standing *of; /**< By atom. */
    TES_ARRAY(int32_t)
    far_sites; /**< Those in no convoy with their parents, each after its parents. */
} tes_grouping;

/** Makes each group a convoy, and fills the model's shapes and its count of constraints. */
TES_NODISCARD tes_status tes_find_groups(const tes_system *system, tes_grouping *grouping,
                                         tes_model *model, tes_error *err);

/** Joins the sites to their parents where they are near, and fills the model's sites and radius. */
TES_NODISCARD tes_status tes_find_convoys(const tes_input *input, tes_grouping *grouping,
                                          tes_model *model, tes_error *err);

/** A site's first record. Its parents' come before any other. */
static inline const tes_site_record *tes_first_input(const tes_system *system, int32_t atom)
{
    const tes_site_record *site = &system->sites.at[system->particles.at[atom].site];
    return site - site->inputs;
}

#endif
