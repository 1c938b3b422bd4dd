/* An expression, which is also differentiated both ways, compiled, run and written as code. */
#include <string.h>

#include "formula/derive.h"
#include "formula/emit.h"
#include "formula/geometry.h"
#include "formula/hoist.h"
#include "formula/parse.h"
#include "fuzz.h"

enum { PLACES = 4, VARIABLES = TES_FIRST_COORDINATE + 3 * PLACES, NUMBERS = 64 };

static const tes_table TABLES[] = {{TES_SPLINE, 1, {4, 1, 1}, 0, {-1}, {1}},
                                   {TES_DISCRETE, 2, {8, 8, 1}, 0, {0}, {0}},
                                   {TES_PERIODIC_SPLINE, 3, {2, 2, 2}, 0, {0}, {1, 2, 3}}};

static void bind(tes_names *names, const char *name, int32_t meaning)
{
    tes_names_bind(names, name, strlen(name), meaning);
}

static tes_scope scope_of(tes_graph *graph, size_t variety)
{
    tes_scope scope = {.graph = graph,
                       .table = TABLES,
                       .geometry = variety % 4 ? TES_ALL_GEOMETRY : TES_PERIODIC_DISTANCE,
                       .periodic = variety % 2};
    for (int k = 0; k < TES_COUNT_OF(TABLES); k++) bind(&scope.functions, (char[]){"fhk"[k], 0}, k);
    for (int inputs = 0; inputs < TES_SHARED; inputs++)
        bind(&scope.variables, (char[]){"rgpq"[inputs], 0},
             tes_input_node(graph, inputs, TES_DISTANCE));
    for (int a = 0; a < PLACES; a++) {
        bind(&scope.variables, (char[]){'p', "1234"[a], 0}, tes_place_meaning(graph, a));
        for (int axis = 0; axis < 3; axis++)
            bind(&scope.variables, (char[]){"xyz"[axis], "1234"[a], 0},
                 tes_place_nodes(graph, a).along[axis]);
    }
    return scope;
}

static void run(tes_graph *graph, int32_t *roots, int count, bool of_pair)
{
    int32_t *shared = NULL;
    const int values =
        NUMBERS + (of_pair ? tes_hoist_shared(graph, roots, count, NULL, 0, &shared) : 0);
    tes_code code = {0};
    for (int k = 0; k < TES_COUNT_OF(TABLES); k++) TES_APPEND(code.table, TABLES[k]);
    const tes_program program = tes_program_make(graph, roots, count, of_pair, &code);
    double *params = tes_allocate((size_t)values, sizeof *params),
           *work = tes_allocate((size_t)program.steps, sizeof *work), out[VARIABLES + 2];
    for (int k = 0; k < values; k++) params[k] = sin(k);
    const double *const inputs[TES_INPUT_SOURCES] = {params, params, params, params, params};
    tes_program_vanishes(&code, &program, inputs, work, 1);
    tes_program_run(&code, &program, inputs, work, out);
    FILE *sink = fopen("/dev/null", "w");
    if (!sink) abort();
    tes_emit_program(&code, &program, 0, of_pair, sink);
    fclose(sink);
    free(work);
    free(params);
    free(shared);
    tes_code_free(&code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    tes_graph graph = {0};
    tes_scope scope = scope_of(&graph, size);
    tes_error err;
    int32_t energy;
    if (tes_parse_expression(&scope, text, &energy, &err) == TES_OK) {
        const int32_t one = tes_constant_node(&graph, 1),
                      r = tes_input_node(&graph, TES_VARIABLES, TES_DISTANCE);
        int32_t term[VARIABLES + 2] = {one, energy};
        tes_find_gradient(&graph, energy, VARIABLES, term + 2);
        run(&graph, term, TES_COUNT_OF(term), false);
        run(&graph, (int32_t[]){one, energy, tes_derive(&graph, energy, r, r)}, 3, true);
    } else if (strncmp(err.message, "column ", 7) != 0 || !strchr(err.message, '^')) {
        abort();
    }
    tes_scope_free(&scope);
    tes_graph_free(&graph);
    free(text);
    return 0;
}
