/* The arguments of the passes that evaluate formulae (see pass/formulae.h). */
#ifndef TES_PASS_FORMULA_ARGS_H
#define TES_PASS_FORMULA_ARGS_H

#include "model/forms.h"
#include "pass/customs.h"

typedef struct tes_formula_args {
    const tes_term_form *form;
    tes_numbers numbers;
    const tes_box *box;
    unsigned yields;
    int derivatives, first_account; /**< That of the first derivative. */
    void *interpreter;              /**< The CPU back end's own. */

    /* For terms. */
    const tes_term *term;
    int records; /**< That each takes. */
    const int32_t *atom_of;
    int owned;

    /* For ties. */
    const tes_tie *tie;
    const int32_t *tied;
    int ties;
    tes_centres centres;
} tes_formula_args;

#endif
