/* Constraints that fit no update group, which become terms of their own. Local. */
#ifndef TES_MODEL_NETWORK_H
#define TES_MODEL_NETWORK_H

#include "model/groups.h"

/** Appends them to the System's terms, and estimates the model's link spectrum. */
void tes_add_links(tes_input *input, const tes_grouping *grouping, tes_model *model);

#endif
