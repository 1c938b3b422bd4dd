#include "base/fit.h"

#include <math.h>

#include "base/units.h"

static double largest_error(tes_function *function, const void *context, double radius, int terms,
                            const double *coefficient)
{
    const int samples = 8 * terms;
    double largest = 0;
    for (int k = 0; k <= samples; k++) {
        const double x = radius * cos(TES_PI * k / samples);
        double value = 0;
        for (int power = terms - 1; power >= 0; power--) value = value * x + coefficient[power];
        largest = fmax(largest, fabs(value - function(context, x)));
    }
    return largest;
}

double tes_fit(tes_function *function, const void *context, double radius, int terms,
               double *coefficient)
{
    /* Newton's divided differences, then the nested form multiplied out. */
    long double node[TES_FIT_TERMS] = {0}, value[TES_FIT_TERMS] = {0};
    for (int k = 0; k < terms; k++) {
        node[k] = radius * cos(TES_PI * (k + 0.5) / terms);
        value[k] = function(context, (double)node[k]);
    }
    for (int order = 1; order < terms; order++)
        for (int k = terms - 1; k >= order; k--)
            value[k] = (value[k] - value[k - 1]) / (node[k] - node[k - order]);
    for (int k = terms; k > 0; k--)
        for (int power = k; power < terms; power++) value[power - 1] -= node[k - 1] * value[power];

    for (int k = 0; k < terms; k++) coefficient[k] = (double)value[k];
    return largest_error(function, context, radius, terms, coefficient);
}

void tes_shift_polynomial(double *coefficient, int terms, double shift)
{
    for (int k = terms - 2; k >= 0; k--)
        for (int power = k; power < terms - 1; power++)
            coefficient[power] += shift * coefficient[power + 1];
}
