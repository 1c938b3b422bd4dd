/* Near-minimax polynomial fits, by interpolation at Chebyshev points. */
#ifndef TES_BASE_FIT_H
#define TES_BASE_FIT_H

enum { TES_FIT_TERMS = 32 };

typedef double tes_function(const void *context, double x);

/** Fits `function` over |x| <= radius, and stores the coefficients of 1, x, x^2... Returns the
 *  largest error. */
double tes_fit(tes_function *function, const void *context, double radius, int terms,
               double *coefficient);

/** Replaces p(x) with p(x + shift). */
void tes_shift_polynomial(double *coefficient, int terms, double shift);

#endif
