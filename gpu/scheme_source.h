/* The source of a CustomIntegrator's kernels. Local. */
#ifndef TES_GPU_SCHEME_SOURCE_H
#define TES_GPU_SCHEME_SOURCE_H

#include "model/scheme/scheme.h"

enum { TES_SCHEME_THREADS = 64 };

/** Returns a text to be released with free(), or NULL if there are no kernels. Kernels that are
 *  alike are written once: kernel k is named scheme_N, with N stored in `number[k]`. */
char *tes_generate_schemes(const tes_schemes *schemes, bool wide, int32_t *number);

#endif
