/* Turns a CustomIntegrator's parsed steps into actions and kernels. Local. */
#ifndef TES_MODEL_SCHEME_ACTIONS_H
#define TES_MODEL_SCHEME_ACTIONS_H

#include "model/scheme/parse.h"

/** With coupled constraints, a kernel ends at each stage of constraints, for those to follow. */
void tes_make_actions(const tes_parsed_scheme *parsed, bool has_coupled, tes_schemes *schemes,
                      tes_scheme *scheme);

#endif
