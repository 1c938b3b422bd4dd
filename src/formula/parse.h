/* Reads OpenMM's expressions into a graph. Local. */
#ifndef TES_FORMULA_PARSE_H
#define TES_FORMULA_PARSE_H

#include "base/error.h"
#include "formula/graph.h"

enum { TES_LONGEST_EXPRESSION = 1 << 20, TES_DEEPEST_EXPRESSION = 256 };

/** Names and their meanings. Zero-initialise it. */
typedef struct {
    tes_interner names;
    TES_ARRAY(int32_t) meaning;
} tes_names;

/** Binds a name to a meaning, which replaces any earlier one. Says whether the name is new. */
bool tes_names_bind(tes_names *names, const char *name, size_t length, int32_t meaning);

/** Which functions of geometry an expression may call. */
typedef enum { TES_NO_GEOMETRY, TES_PERIODIC_DISTANCE, TES_ALL_GEOMETRY } tes_geometry;

/** What an expression may name. Zero all but the graph, then fill in what applies. */
typedef struct {
    tes_graph *graph;
    tes_names variables; /**< Names that mean nodes. */
    tes_names functions; /**< Names that mean tables, by number. */
    tes_names places;    /**< See tes_bind_place(). */
    const tes_table *table;
    tes_geometry geometry;
    bool periodic;
    bool is_centred;       /**< Whether places are as tes_centred_measure_node() takes them. */
    bool is_of_integrator; /**< Whether messages speak of one, and not of a force. */
    bool expects_nan; /**< Whether min() and max() must treat a NaN as OpenMM's Reference does. */
    bool names_a_variable; /**< Set once an expression has named an input of TES_VARIABLES. */
} tes_scope;

/** What a name such as p1 means, which only distance(), angle() and dihedral() take. */
int32_t tes_place_meaning(tes_graph *graph, int place);

/** Names a place. A variable of the same name hides it, but not among the
 *  arguments of those three functions. */
void tes_bind_place(tes_scope *scope, const char *name, int place);

/** Releases the scope's names, but not its graph. */
void tes_scope_free(tes_scope *scope);

/** Parses an expression into the scope's graph. An error gives the column, and on further lines the
 *  text around it. */
TES_NODISCARD tes_status tes_parse_expression(tes_scope *scope, const char *text, int32_t *root,
                                              tes_error *err);

#endif
