/* Sorts a System's terms into types and sets. Local. */
#ifndef TES_MODEL_TYPING_H
#define TES_MODEL_TYPING_H

#include "model/groups.h"

typedef struct {
    int32_t type;
    int16_t set;
    bool is_far; /**< Whether it goes on the roll. */
} tes_typed_term;

/** Fills the model's term types and the sizes of its sets. Returns an entry for each term, to be
 *  released with free(). */
tes_typed_term *tes_type_terms(const tes_input *input, const tes_grouping *grouping,
                               tes_model *model);

/** The longest distance between two of a term's atoms, which it stores. */
double tes_term_span(const tes_state *state, const tes_input_term *term, int32_t ends[2]);

/** Whether the halo is a good way to hold it. */
bool tes_term_is_near(const tes_input *input, const tes_input_term *term);

#endif
