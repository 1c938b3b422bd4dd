/* A pair's formula as a Laurent polynomial: a few whole powers of the distance, in one or two
 * pieces. Their coefficients depend on the particles alone, so a table of them replaces most of the
 * arithmetic. All local. */
#ifndef TES_FORMULA_LAURENT_H
#define TES_FORMULA_LAURENT_H

#include "formula/graph.h"

enum { TES_MOST_POWERS = 4 };

/** Where a distance lies, against the one at which the pieces meet. */
enum { TES_BELOW_JOIN, TES_ABOVE_JOIN, TES_SIDES };

typedef struct {
    int powers, exponent[TES_MOST_POWERS]; /**< In rising order. */
    double cutoff, join;                   /**< With one piece, the join is the cutoff. */
    int32_t coefficient[TES_SIDES * TES_MOST_POWERS]; /**< Nodes, by side and then by power. */
} tes_laurent;

/** Expands a formula of TES_DISTANCE, up to the cutoff. False if it has no such form. */
bool tes_find_laurent(tes_graph *graph, int32_t root, double cutoff, tes_laurent *found);

/** Whether, with these values of its coefficients, tes_laurent_node() gives what the formula
 *  does, even in single precision. */
bool tes_laurent_is_accurate(const tes_laurent *polynomial, const double *coefficient);

/** The polynomial by Horner's rule. Its coefficients stay nodes of their own. */
int32_t tes_laurent_node(tes_graph *graph, const tes_laurent *polynomial);

#endif
