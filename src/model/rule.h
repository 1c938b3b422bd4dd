/* Makes the rule by which a layer's pairs interact. Local. */
#ifndef TES_MODEL_RULE_H
#define TES_MODEL_RULE_H

#include "model/model.h"
#include "physics/pair.h"

/** `split` is that of the layer's mesh, or NULL if its method has none. `beta` is the alpha of its
 *  dispersion mesh, if any. `single` fits the rule for single precision. */
tes_pair_rule tes_make_rule(const tes_nonbonded *settings, const tes_split *split, double beta,
                            bool single);

/** See tes_impulse_weight(). */
double tes_inv_shell(double cutoff);

#endif
