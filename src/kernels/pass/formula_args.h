/* The arguments of the passes that evaluate formulae (see kernels/pass/formulae.h). */
#ifndef TES_KERNELS_PASS_FORMULA_ARGS_H
#define TES_KERNELS_PASS_FORMULA_ARGS_H

#include "kernels/atm.h"
#include "kernels/cvs.h"
#include "kernels/descriptors.h"
#include "kernels/many_body.h"
#include "kernels/pass/custom_forces.h"

typedef struct tes_formula_args {
    const tes_term_descriptor *descriptor;
    tes_param_buffer params;
    const tes_box *box;
    unsigned outputs;
    int derivatives;
    int first_derivative_index; /**< The sum index of the first derivative by a parameter. */
    void *interpreter;          /**< The CPU back end's own. */

    /* For custom terms. */
    const tes_term *term;
    int records; /**< The records that each term takes. */
    const int32_t *atom_of;
    int owned_slots;

    /* For centroid terms. */
    const tes_centroid_term *centroid_term;
    const int32_t *centroid_members;
    int centroid_terms;
    tes_centres centres;

    /* For collective variables. */
    tes_cv_tables cv_tables;
    const tes_cv_term *cv_term;
    const int32_t *cv_root;
    int cv_items;         /**< The terms or the trees of one copy. */
    double output_weight; /**< See tes_root_weight(). */

    /* For an ATMForce. */
    tes_atm_round atm;
    int atm_descriptor;

    const int32_t *volume_descriptor; /**< By CustomVolumeForce. */
    tes_many_bodies many_bodies;
} tes_formula_args;

#endif
