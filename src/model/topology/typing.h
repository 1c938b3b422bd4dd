/* Sorts a System's terms into types and sets. Local. */
#ifndef TES_MODEL_TOPOLOGY_TYPING_H
#define TES_MODEL_TOPOLOGY_TYPING_H

#include "model/topology/groups.h"

typedef struct {
    int32_t type;
    int16_t set;
    bool is_far; /**< Whether its atoms are global atoms. */
} tes_typed_term;

/** Fills the model's term types, the sizes of its sets and `longest_term`. Returns an entry for
 * each term, to be released with free(). */
tes_typed_term *tes_type_terms(const tes_input *input, const tes_grouping *grouping,
                               tes_model *model);

/** The longest distance between two of a term's atoms. */
double tes_term_span(const tes_state *state, const tes_input_term *term);

/** Whether the halo is a good way to hold the term. For a repeated one it is the only way. */
bool tes_term_is_near(const tes_input *input, const tes_input_term *term);

#endif
