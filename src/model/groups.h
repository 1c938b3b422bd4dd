/* Finds the update groups that the constraints make. */
#ifndef TES_MODEL_GROUPS_H
#define TES_MODEL_GROUPS_H

#include "model/model.h"

typedef struct {
    int32_t *order;  /**< The atoms, group by group, each anchor first. */
    int32_t *shape;  /**< By atom. */
    int32_t *anchor; /**< By atom. */
    int32_t *member; /**< By atom: its place in its group. */
} tes_grouping;

/** Fills the grouping, and the model's shapes and group radius. Refuses other networks. Local. */
TES_NODISCARD tes_status tes_find_groups(const tes_input *input, tes_grouping *grouping,
                                         tes_model *model, tes_error *err);

void tes_grouping_free(tes_grouping *grouping);

#endif
