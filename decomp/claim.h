/* The bonded terms and exceptions that this rank computes (see pass/claim.h for the rule). */
#ifndef TES_DECOMP_CLAIM_H
#define TES_DECOMP_CLAIM_H

#include "decomp/local.h"
#include "pass/terms.h"

/** Zero-initialise it. */
typedef struct {
    tes_term *term; /**< Sorted by kind. */
    int count;      /**< Of records. */
} tes_terms;

/** Expands this rank's terms from the patterns: the rigid set, or all the others. Returns how many
 * of the system's no rank has, because they reach past the halo. Collective. */
int64_t tes_claim_terms(tes_terms terms[TES_SETS], tes_local *local, bool rigid);

#endif
