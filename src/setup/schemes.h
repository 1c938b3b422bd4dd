/* Settles a CustomIntegrator or a CompoundIntegrator into the model. Local. */
#ifndef TES_SETUP_SCHEMES_H
#define TES_SETUP_SCHEMES_H

#include "model/model.h"
#include "setup/options.h"

/** Drops the input's integrators where options replace them. Else gives them a State's variables,
 *  if those are their own. */
void tes_take_schemes(const tes_options *options, bool resumes, tes_input *input);

/** tes_model_build(), for an input that may have such integrators. */
TES_NODISCARD tes_status tes_build_with_schemes(const tes_options *options, tes_input *input,
                                                const int copies[3], uint32_t groups,
                                                tes_model *model, tes_atom_record **atom_records,
                                                tes_error *err);

#endif
