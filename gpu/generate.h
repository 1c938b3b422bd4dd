/* The source of the kernels that run custom forces. Each is named custom_kernel. Local. */
#ifndef TES_GPU_GENERATE_H
#define TES_GPU_GENERATE_H

#include "gpu/pair_variant.h"
#include "model/backend.h"

enum { TES_FORMULA_THREADS = 128 };

/* These return a text to be released with free(), or NULL if the model needs no such kernel. */

char *tes_generate_terms(const tes_model *model, tes_formula_pass pass, bool wide);

char *tes_generate_pairs(const tes_model *model, int layer, const tes_pair_rule *rule,
                         tes_pair_yield yield, bool wide);

/** Whether the kernel that serves a solvent's stage is one that books. Only `steps` without exact
 * sums get lean ones. */
bool tes_solvent_books(int stage, bool yields, bool steps);

/** All of a layer's CustomGBForce, as kernels named solvent_STAGE_BOOKS. */
char *tes_generate_solvent(const tes_model *model, int layer, bool steps, bool wide);

#endif
