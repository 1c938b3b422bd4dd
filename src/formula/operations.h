/* What the steps of a formula compute, for the interpreter and for generated code alike. */
#ifndef TES_FORMULA_OPERATIONS_H
#define TES_FORMULA_OPERATIONS_H

#include "physics/table.h"

/* X(name, arguments, value). LENGTH is a root whose slope at 0 counts as 0. Those from DIVIDE to
 * ERFC take many instructions. */
/* clang-format off */
#define TES_OPERATIONS(X)                   \
    X(ADD, 2, a + b)                        \
    X(MULTIPLY, 2, a * b)                   \
    X(DIVIDE, 2, a / b)                     \
    X(RATIO, 2, tes_ratio_or_zero(a, b))    \
    X(POWER, 2, pow(a, b))                  \
    X(SQRT, 1, sqrt(a))                     \
    X(LENGTH, 1, sqrt(a))                   \
    X(EXP, 1, exp(a))                       \
    X(LOG, 1, log(a))                       \
    X(SIN, 1, sin(a))                       \
    X(COS, 1, cos(a))                       \
    X(TAN, 1, tan(a))                       \
    X(ASIN, 1, asin(a))                     \
    X(ACOS, 1, acos(a))                     \
    X(ATAN, 1, atan(a))                     \
    X(ATAN2, 2, atan2(a, b))                \
    X(SINH, 1, sinh(a))                     \
    X(COSH, 1, cosh(a))                     \
    X(TANH, 1, tanh(a))                     \
    X(ERF, 1, erf(a))                       \
    X(ERFC, 1, erfc(a))                     \
    X(STEP, 1, a >= 0)                      \
    X(DELTA, 1, a == 0)                     \
    X(MIN, 2, b < a ? b : a)                \
    X(MAX, 2, a < b ? b : a)                \
    X(ABS, 1, fabs(a))                      \
    X(FLOOR, 1, floor(a))                   \
    X(CEIL, 1, ceil(a))                     \
    X(SELECT, 3, a != 0 ? b : c)
/* clang-format on */

#define TES_DEFINE_OPERATION(name, arguments, value)                                             \
    TES_GENERIC tes_real tes_do_##name(tes_real a, TES_UNUSED tes_real b, TES_UNUSED tes_real c) \
    {                                                                                            \
        return (value);                                                                          \
    }                                                                                            \
    TES_NOINLINE tes_real tes_call_##name(tes_real a, tes_real b, tes_real c)                    \
    {                                                                                            \
        return tes_do_##name(a, b, c);                                                           \
    }
TES_OPERATIONS(TES_DEFINE_OPERATION)

TES_NOINLINE tes_real tes_call_table(const tes_table *table, const tes_real *params, int along,
                                     tes_real x, tes_real y, tes_real z)
{
    return tes_table_value(table, params, along, x, y, z);
}

/** The arrays that a formula reads. A many-body force has one for each place from TES_OWN on. */
typedef enum {
    TES_VARIABLES, /**< What changes with the positions. */
    TES_GLOBALS,   /**< The parameter buffer, which starts with the global parameters. */
    TES_OWN,       /**< The parameters of a term, or of a pair's first particle. */
    TES_OTHER,     /**< The parameters of a pair's second particle. */
    TES_SHARED,    /**< What has been tabulated from both particles' parameters. */
    TES_INPUT_SOURCES
} tes_input_source;

/** A term's variables: the box's three edges, then the positions. */
enum { TES_FIRST_COORDINATE = 9 };

#endif
