/* A collective variable of few pairs, such as a coordination number, is cheaper as one term for
 * each pair than with a pair list over all atoms. Local. */
#ifndef TES_MODEL_CVS_PAIR_TERMS_H
#define TES_MODEL_CVS_PAIR_TERMS_H

#include "model/custom/compile.h"

/** Turns such inner CustomNonbondedForces into TES_CUSTOM_PAIR_TERMS. */
void tes_expand_small_pair_cvs(tes_system *system);

/** Parses the energy of such a term, with its switch. */
TES_NODISCARD tes_status tes_parse_pair_term(tes_compiler *compiler, int32_t *energy,
                                             tes_error *err);

#endif
