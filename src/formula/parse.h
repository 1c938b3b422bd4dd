/* Reads OpenMM's expressions into a graph. Local. */
#ifndef TES_FORMULA_PARSE_H
#define TES_FORMULA_PARSE_H

#include "base/error.h"
#include "formula/graph.h"

enum { TES_LONGEST_EXPRESSION = 1 << 16, TES_DEEPEST_EXPRESSION = 256 };

/** Zero-initialise it. */
typedef struct {
    tes_interner names;
    TES_ARRAY(int32_t) meaning;
} tes_names;

/** A later meaning replaces an earlier one. Says whether the name is new. */
bool tes_names_bind(tes_names *names, const char *name, size_t length, int32_t meaning);

/** Which functions of geometry there are. */
typedef enum { TES_NO_GEOMETRY, TES_PERIODIC_DISTANCE, TES_ALL_GEOMETRY } tes_geometry;

/** What an expression may name. Zero all but the graph, then fill in what applies. */
typedef struct {
    tes_graph *graph;
    tes_names variables; /**< Nodes. */
    tes_names functions; /**< Numbers of tables. */
    const tes_table *table;
    tes_geometry geometry;
    bool periodic;
    bool names_a_variable; /**< Set once an expression has named an input of that bank. */
} tes_scope;

/** What a name such as p1 means, which only distance(), angle() and dihedral() take. */
int32_t tes_place_meaning(tes_graph *graph, int place);

/** Leaves the graph. */
void tes_scope_free(tes_scope *scope);

/** An error gives the column, and on further lines the text around it. */
TES_NODISCARD tes_status tes_parse_expression(tes_scope *scope, const char *text, int32_t *root,
                                              tes_error *err);

#endif
