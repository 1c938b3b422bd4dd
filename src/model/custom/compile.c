#include "model/custom/compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formula/derive.h"
#include "formula/spline.h"
#include "model/custom/bodies.h"
#include "model/cvs/pair_terms.h"
#include "model/cvs/shapes.h"
#include "model/cvs/trees.h"

enum { MOST_NODES = 1000000 };

void tes_compiler_bind(tes_scope *scope, const char *name, int suffix, int32_t node)
{
    const size_t room = strlen(name) + 16;
    char *whole = tes_allocate(room, 1);
    const int length = snprintf(whole, room, "%s%.0d", name, suffix);
    if (length > 0) tes_names_bind(&scope->variables, whole, (size_t)length, node);
    free(whole);
}

static tes_status check_room(const tes_compiler *compiler, int32_t first, tes_error *err)
{
    if (first >= 0) return TES_OK;
    return TES_COMPILER_FAIL(compiler, "the custom forces hold over %d numbers, which is the limit",
                             TES_MOST_PARAMS);
}

tes_status tes_compiler_reserve(const tes_compiler *compiler, int64_t count, int32_t *first,
                                tes_error *err)
{
    *first = tes_reserve_params(compiler->formulae, count);
    return check_room(compiler, *first, err);
}

tes_status tes_compiler_enter_row(const tes_compiler *compiler, tes_rows *rows,
                                  const double *values, int64_t count, int32_t *first,
                                  tes_error *err)
{
    *first = tes_enter_row(rows, compiler->formulae, values, count);
    return check_room(compiler, *first, err);
}

static tes_status add_function(tes_compiler *compiler, const tes_definition *function,
                               tes_error *err)
{
    tes_code *code = &compiler->formulae->code;
    tes_table table = function->table;
    TES_TRY(tes_compiler_reserve(compiler, tes_table_points(&table) * tes_table_width(&table),
                                 &table.first, err));
    tes_fill_table(&table, function->values.at, compiler->formulae->params.at);
    if (*function->name)
        tes_names_bind(&compiler->scope.functions, function->name, strlen(function->name),
                       (int32_t)code->table.count);
    TES_APPEND(code->table, table);
    return TES_OK;
}

static void bind_globals(const tes_compiler *compiler, tes_scope *scope)
{
    const tes_custom *custom = compiler->custom;
    for (int64_t k = 0; k < custom->globals.count; k++)
        tes_compiler_bind(scope, compiler->input->system.parameters.at[custom->globals.at[k]].name,
                          0, tes_input_node(scope->graph, TES_GLOBALS, custom->globals.at[k]));
}

tes_scope tes_compiler_inner_scope(tes_compiler *compiler)
{
    tes_scope scope = {.graph = &compiler->graph,
                       .functions = compiler->scope.functions,
                       .table = compiler->scope.table,
                       .expects_nan = compiler->scope.expects_nan};
    bind_globals(compiler, &scope);
    return scope;
}

void tes_inner_scope_free(tes_scope *scope)
{
    scope->functions = (tes_names){0};
    tes_scope_free(scope);
}

static bool is_all_finite(const tes_compiler *compiler)
{
    const tes_custom *custom = compiler->custom;
    bool is_finite = true;
    for (int64_t k = 0; k < custom->globals.count; k++)
        is_finite &= isfinite(compiler->formulae->params.at[custom->globals.at[k]]);
    for (int64_t k = 0; k < custom->values.count; k++) is_finite &= isfinite(custom->values.at[k]);
    for (int64_t k = 0; k < custom->acceptors.values.count; k++)
        is_finite &= isfinite(custom->acceptors.values.at[k]);
    for (int64_t f = 0; f < custom->functions.count; f++)
        for (int64_t k = 0; k < custom->functions.at[f].values.count; k++)
            is_finite &= isfinite(custom->functions.at[f].values.at[k]);
    return is_finite;
}

tes_status tes_compiler_open(tes_compiler *compiler, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    compiler->scope = (tes_scope){.graph = &compiler->graph,
                                  .periodic = custom->periodic,
                                  .expects_nan = !is_all_finite(compiler)};
    bind_globals(compiler, &compiler->scope);
    for (int64_t k = 0; k < custom->functions.count; k++)
        TES_TRY(add_function(compiler, &custom->functions.at[k], err));
    compiler->scope.table = compiler->formulae->code.table.at;
    return TES_OK;
}

void tes_compiler_close(tes_compiler *compiler)
{
    tes_scope_free(&compiler->scope);
    tes_graph_free(&compiler->graph);
}

tes_status tes_compiler_parse(const tes_compiler *compiler, tes_scope *scope,
                              const tes_definition *computed, int32_t *root, tes_error *err)
{
    const char *text = computed ? computed->expression : compiler->custom->expression;
    tes_error fault;
    if (tes_parse_expression(scope, text, root, &fault) != TES_OK)
        return TES_COMPILER_FAIL(compiler, "in %.64s, %s", computed ? computed->name : "its energy",
                                 fault.message);
    if (tes_graph_size(scope->graph) > MOST_NODES)
        return TES_COMPILER_FAIL(
            compiler, "its expressions come to over %d operations, which is the limit", MOST_NODES);
    return TES_OK;
}

void tes_compiler_derive(tes_compiler *compiler, int32_t energy, int32_t *derivatives)
{
    tes_graph *graph = &compiler->graph;
    for (int64_t k = 0; k < compiler->formulae->derivatives.count; k++) {
        const int32_t parameter = compiler->formulae->derivatives.at[k];
        bool is_asked = false;
        for (int64_t own = 0; own < compiler->custom->derivatives.count; own++)
            is_asked |= compiler->custom->derivatives.at[own] == parameter;
        derivatives[k] = tes_constant_node(graph, is_asked);
        if (is_asked)
            derivatives[k] = tes_derive(
                graph, energy, tes_input_node(graph, TES_GLOBALS, parameter), derivatives[k]);
    }
}

tes_program tes_compiler_compile(tes_compiler *compiler, int32_t *roots, int count, bool of_pair)
{
    tes_formulae *formulae = compiler->formulae;
    const tes_program program =
        tes_program_make(&compiler->graph, roots, count, of_pair, &formulae->code);
    formulae->longest = tes_max(formulae->longest, program.steps);
    return program;
}

static tes_status list_derivatives(const tes_compiler *compiler, tes_error *err)
{
    tes_formulae *formulae = compiler->formulae;
    for (int64_t k = 0; k < compiler->custom->derivatives.count; k++) {
        const int32_t parameter = compiler->custom->derivatives.at[k];
        int64_t known = 0;
        while (known < formulae->derivatives.count && formulae->derivatives.at[known] != parameter)
            known++;
        if (known == TES_MOST_DERIVATIVES)
            return TES_COMPILER_FAIL(compiler, "a System has derivatives by at most %d parameters",
                                     TES_MOST_DERIVATIVES);
        if (known == formulae->derivatives.count) TES_APPEND(formulae->derivatives, parameter);
    }
    return TES_OK;
}

typedef TES_ARRAY(tes_compiler) compilers;

/* Compiles one force. CustomNonbondedForces wait in `by_nb_set`, whose first list is of those that
 * do not count. */
static tes_status take(tes_compiler compiler, uint32_t groups, bool tiled, tes_model *model,
                       compilers *by_nb_set, tes_error *err)
{
    const bool counts =
        groups >> compiler.input->system.forces.at[compiler.custom->force].group & 1;
    const tes_custom_kind kind = compiler.custom->kind;
    if (tes_is_shape(kind)) return tes_take_shape(&compiler, err);
    int nb_set = -1;
    if (counts && kind >= TES_CUSTOM_NONBONDED && !tes_is_many_body(kind))
        TES_TRY(tes_find_nb_set(&compiler, groups, &nb_set, err));
    if (kind == TES_CUSTOM_NONBONDED) {
        TES_APPEND(by_nb_set[nb_set + 1], compiler);
        return TES_OK;
    }
    tes_status status = tes_compiler_open(&compiler, err);
    if (status == TES_OK && tes_is_many_body(kind))
        status = tes_take_many_body(&compiler, counts, err);
    else if (status == TES_OK && kind == TES_CUSTOM_VOLUME)
        status = tes_take_volume(&compiler, counts, tiled, err);
    else if (status == TES_OK)
        status = kind >= TES_CUSTOM_GB ? tes_take_gb(&compiler, nb_set, tiled, model, err)
                                       : tes_take_custom_terms(&compiler, counts, tiled, err);
    tes_compiler_close(&compiler);
    return status;
}

tes_status tes_take_custom_forces(tes_input *input, const int copies[3], uint32_t groups,
                                  tes_model *model, tes_error *err)
{
    const tes_system *system = &input->system;
    tes_formulae *formulae = &model->formulae;
    for (int64_t k = 0; k < system->parameters.count; k++)
        TES_APPEND(formulae->params, system->parameters.at[k].value);
    tes_term_programs programs = {0};
    tes_compiler compiler = {.input = input,
                             .formulae = formulae,
                             .programs = &programs,
                             .copies = (double)copies[0] * copies[1] * copies[2]};
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        compiler.custom = &system->custom_forces.at[k];
        TES_TRY(list_derivatives(&compiler, err));
    }

    tes_expand_small_pair_cvs(&input->system);
    int32_t *cv_of_force = tes_list_cvs(system, groups, formulae);
    compiler.cv_of_force = cv_of_force;
    compilers by_nb_set[TES_NB_SETS + 1] = {{0}};
    tes_status status = TES_OK;
    /* Updates count on the tables of all CustomNonbondedForces coming last. */
    for (int is_of_pairs = 0; is_of_pairs < 2; is_of_pairs++)
        for (int64_t k = 0; k < system->custom_forces.count && status == TES_OK; k++) {
            compiler.custom = &system->custom_forces.at[k];
            if ((compiler.custom->kind == TES_CUSTOM_PAIR_TERMS) == is_of_pairs)
                status = take(compiler, groups, compiler.copies > 1, model, by_nb_set, err);
        }
    tes_list_table_atoms(system->particles.count, &formulae->many_body);
    if (status == TES_OK) status = tes_finish_cv_trees(&compiler, err);
    free(tes_interner_finish(&programs.programs));
    free(programs.first_descriptor.at);
    for (int nb_set = -1; nb_set < TES_NB_SETS; nb_set++) {
        const compilers *own = &by_nb_set[nb_set + 1];
        if (nb_set >= 0) {
            model->nb_set[nb_set].first_formula = (int)formulae->pairs.count;
            model->nb_set[nb_set].formulae = (int)own->count;
        }
        if (status == TES_OK && own->count > 0)
            status = tes_take_custom_pairs(own->at, (int)own->count, nb_set, err);
        free(own->at);
    }
    free(cv_of_force);
    return status;
}
