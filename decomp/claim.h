/* The bonded terms and exceptions that this rank computes (see kernels/pass/claim.h for the rule).
 * All local. */
#ifndef TES_DECOMP_CLAIM_H
#define TES_DECOMP_CLAIM_H

#include "decomp/local.h"
#include "kernels/pass/terms.h"

/** This rank's terms of one set. Zero-initialise it. */
typedef struct {
    tes_term *term;  /**< Sorted by kind. */
    int count, room; /**< Of records. */
} tes_terms;

/** Expands this rank's terms from the patterns: TES_SET_CONSTRAINED, or all the other sets. */
void tes_claim_terms(tes_terms terms[TES_SETS], tes_local *local, bool constrained_terms);

/** Waits for the number of terms that this rank has just claimed. */
double tes_count_claimed_terms(tes_local *local);

/** From the sum of those numbers over the ranks: how many terms no rank has, because they reach
 * past the halo. */
int64_t tes_missing_terms(const tes_model *model, bool constrained_terms, double claimed);

/** The length in nm past which a term of two atoms is not claimed. */
double tes_longest_term(const tes_local *local);

#endif
