/* The bonded terms and exceptions that this rank computes (see kernels/pass/claim.h for the rule).
 */
#ifndef TES_DECOMP_CLAIM_H
#define TES_DECOMP_CLAIM_H

#include "decomp/local.h"
#include "kernels/pass/terms.h"

/** This rank's terms of one set. Zero-initialise it. */
typedef struct {
    tes_term *term;  /**< Sorted by kind. */
    int count, room; /**< Of records. */
} tes_terms;

/** Expands this rank's terms from the patterns: TES_SET_CONSTRAINED, or all the other sets. Returns
 * how many of the system's no rank has, because they reach past the halo. Collective. */
int64_t tes_claim_terms(tes_terms terms[TES_SETS], tes_local *local, bool constrained_terms);

/** The length in nm past which a term of two atoms is not claimed. Local. */
double tes_longest_term(const tes_local *local);

#endif
