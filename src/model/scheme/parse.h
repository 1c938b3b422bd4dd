/* Reads and checks the steps of CustomIntegrators. Local. */
#ifndef TES_MODEL_SCHEME_PARSE_H
#define TES_MODEL_SCHEME_PARSE_H

#include "base/error.h"
#include "model/scheme/scheme.h"
#include "system/scheme/input.h"

/** The functions of vectors, which a parsed expression calls as tables that follow the true ones.
 */
enum { TES_DERIV, TES_DOT, TES_CROSS, TES_VECTOR, TES_X_OF, TES_Y_OF, TES_Z_OF, TES_PSEUDO_TABLES };

/** A parsed expression stands for all three components. It reads the scalars as TES_OWN, and each
 *  operand as the input of TES_VARIABLES with this index. A force's index is its cache. */
static inline int32_t tes_operand_code(tes_operand operand)
{
    return operand.index * TES_OPERAND_KINDS + operand.kind;
}

static inline tes_operand tes_operand_of(int32_t code)
{
    return (tes_operand){code % TES_OPERAND_KINDS, code / TES_OPERAND_KINDS};
}

typedef struct {
    tes_computation_kind kind;
    tes_graph graph; /**< Its own, so that the work on each step does not grow with the program. */
    int32_t root;    /**< A condition is 1 where it holds, and else 0. */
    tes_operand target;
    TES_ARRAY(int32_t) scalars; /**< That it reads. */
    int cache;
    bool needs_force, needs_energy, is_random;
    int partner; /**< The step at the other end of a block. */
} tes_parsed_step;

typedef struct {
    TES_ARRAY(tes_parsed_step) steps;
    tes_parsed_step kinetic_energy; /**< Without a graph, if it is the usual one. */
    int first_pseudo_table;
} tes_parsed_scheme;

typedef TES_ARRAY(tes_parsed_scheme) tes_parsed_schemes;

/** Parses the input's integrators, and gives `schemes` its members, variables, tables and energies.
 *  Free the result also on failure. */
TES_NODISCARD tes_status tes_parse_schemes(const tes_input *input, tes_schemes *schemes,
                                           tes_parsed_schemes *parsed, tes_error *err);

void tes_parsed_schemes_free(tes_parsed_schemes *parsed);

/** Appends a scalar, and returns its index. */
int32_t tes_add_scalar(tes_schemes *schemes, double value);

#endif
