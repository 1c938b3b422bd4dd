/* The module of the custom forces: their kernels' compilation, their bonded and centroid terms, and
 * their long-range corrections. Custom pairs and custom GB run in those modules' kernels. */
#ifndef TES_FORCES_MODULES_CUSTOM_H
#define TES_FORCES_MODULES_CUSTOM_H

#include "forces/module.h"
#include "kernels/pass/formula_args.h"

extern const tes_force_module TES_CUSTOM_MODULE;

/** The arguments that all passes with formulae share. The module must be active. Local. */
const tes_formula_args *tes_custom_args(const tes_forces *forces);

#endif
