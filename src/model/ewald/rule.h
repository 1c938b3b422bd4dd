/* Makes the rule by which a nonbonded set's pairs interact. Local. */
#ifndef TES_MODEL_EWALD_RULE_H
#define TES_MODEL_EWALD_RULE_H

#include "model/model.h"
#include "physics/pair.h"

/** Makes a nonbonded set's pair rule. `split` is that of the set's mesh, or NULL if its method has
 *  none. `beta` is the alpha of its dispersion mesh, if any. `single` fits the rule for single
 *  precision. */
tes_pair_rule tes_make_rule(const tes_nb_set *nb_set, const tes_split *split, double beta,
                            bool single);

/** The inverse depth, in r^2, of the shell whose pairs give the impulse (see
 *  tes_impulse_weight()). */
double tes_inv_shell(double cutoff);

/** Replaces the rule's Coulomb part. */
void tes_set_split(tes_pair_rule *rule, const tes_split *split);

#endif
