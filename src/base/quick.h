/* Functions that take one instruction in single precision, for an error of a few last places. */
#ifndef TES_BASE_QUICK_H
#define TES_BASE_QUICK_H

#include "base/portable.h"

#ifdef __CUDA_ARCH__
#define TES_QUICK(single, otherwise) (sizeof(tes_real) == sizeof(float) ? (single) : (otherwise))
#else
#define TES_QUICK(single, otherwise) (otherwise)
#endif

TES_GENERIC tes_real tes_quick_inverse(tes_real x)
{
    return TES_QUICK(__fdividef(1, (float)x), 1 / x);
}

TES_GENERIC tes_real tes_quick_log(tes_real x)
{
    return TES_QUICK(__logf((float)x), log(x));
}

TES_GENERIC tes_real tes_quick_exp(tes_real x)
{
    return TES_QUICK(__expf((float)x), exp(x));
}

#endif
