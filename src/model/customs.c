#include "model/customs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formula/derive.h"
#include "formula/spline.h"

enum { MOST_NODES = 100000 };

void tes_draft_bind(tes_scope *scope, const char *name, int suffix, int32_t node)
{
    const size_t room = strlen(name) + 16;
    char *whole = tes_allocate(room, 1);
    const int length = snprintf(whole, room, "%s%.0d", name, suffix);
    if (length > 0) tes_names_bind(&scope->variables, whole, (size_t)length, node);
    free(whole);
}

static tes_status check_room(const tes_draft *draft, int32_t first, tes_error *err)
{
    if (first >= 0) return TES_OK;
    return TES_DRAFT_FAIL(draft, "the custom forces hold over %d numbers, which is the limit",
                          TES_MOST_NUMBERS);
}

tes_status tes_draft_reserve(const tes_draft *draft, int64_t count, int32_t *first, tes_error *err)
{
    *first = tes_reserve_numbers(draft->formulae, count);
    return check_room(draft, *first, err);
}

tes_status tes_draft_enter_row(const tes_draft *draft, tes_rows *rows, const double *values,
                               int64_t count, int32_t *first, tes_error *err)
{
    *first = tes_enter_row(rows, draft->formulae, values, count);
    return check_room(draft, *first, err);
}

static tes_status add_function(tes_draft *draft, const tes_definition *function, tes_error *err)
{
    tes_code *code = &draft->formulae->code;
    tes_table table = function->table;
    TES_TRY(tes_draft_reserve(draft, tes_table_points(&table) * tes_table_width(&table),
                              &table.first, err));
    tes_fill_table(&table, function->values.at, draft->formulae->numbers.at);
    if (*function->name)
        tes_names_bind(&draft->scope.functions, function->name, strlen(function->name),
                       (int32_t)code->table.count);
    TES_APPEND(code->table, table);
    return TES_OK;
}

static void bind_globals(const tes_draft *draft, tes_scope *scope)
{
    const tes_custom *custom = draft->custom;
    for (int64_t k = 0; k < custom->globals.count; k++)
        tes_draft_bind(scope, draft->input->system.parameters.at[custom->globals.at[k]].name, 0,
                       tes_input_node(scope->graph, TES_GLOBALS, custom->globals.at[k]));
}

tes_scope tes_draft_inner_scope(tes_draft *draft)
{
    tes_scope scope = {
        .graph = &draft->graph, .functions = draft->scope.functions, .table = draft->scope.table};
    bind_globals(draft, &scope);
    return scope;
}

void tes_inner_scope_free(tes_scope *scope)
{
    scope->functions = (tes_names){0};
    tes_scope_free(scope);
}

tes_status tes_draft_open(tes_draft *draft, tes_error *err)
{
    const tes_custom *custom = draft->custom;
    draft->scope = (tes_scope){.graph = &draft->graph, .periodic = custom->periodic};
    bind_globals(draft, &draft->scope);
    for (int64_t k = 0; k < custom->functions.count; k++)
        TES_TRY(add_function(draft, &custom->functions.at[k], err));
    draft->scope.table = draft->formulae->code.table.at;
    return TES_OK;
}

void tes_draft_close(tes_draft *draft)
{
    tes_scope_free(&draft->scope);
    tes_graph_free(&draft->graph);
}

tes_status tes_draft_parse(const tes_draft *draft, tes_scope *scope, const tes_definition *computed,
                           int32_t *root, tes_error *err)
{
    const char *text = computed ? computed->expression : draft->custom->expression;
    tes_error fault;
    if (tes_parse_expression(scope, text, root, &fault) != TES_OK)
        return TES_DRAFT_FAIL(draft, "in %.64s, %s", computed ? computed->name : "its energy",
                              fault.message);
    if (tes_graph_size(scope->graph) > MOST_NODES)
        return TES_DRAFT_FAIL(
            draft, "its expressions come to over %d operations, which is the limit", MOST_NODES);
    return TES_OK;
}

void tes_draft_derive(tes_draft *draft, int32_t energy, int32_t *derivatives)
{
    tes_graph *graph = &draft->graph;
    for (int64_t k = 0; k < draft->formulae->derivatives.count; k++) {
        const int32_t parameter = draft->formulae->derivatives.at[k];
        bool is_asked = false;
        for (int64_t own = 0; own < draft->custom->derivatives.count; own++)
            is_asked |= draft->custom->derivatives.at[own] == parameter;
        derivatives[k] = tes_constant_node(graph, is_asked);
        if (is_asked)
            derivatives[k] = tes_derive(
                graph, energy, tes_input_node(graph, TES_GLOBALS, parameter), derivatives[k]);
    }
}

tes_program tes_draft_compile(tes_draft *draft, int32_t *roots, int count, bool of_pair)
{
    tes_formulae *formulae = draft->formulae;
    const tes_program program =
        tes_program_make(&draft->graph, roots, count, of_pair, &formulae->code);
    formulae->longest = tes_max(formulae->longest, program.steps);
    return program;
}

static tes_status list_derivatives(const tes_draft *draft, tes_error *err)
{
    tes_formulae *formulae = draft->formulae;
    for (int64_t k = 0; k < draft->custom->derivatives.count; k++) {
        const int32_t parameter = draft->custom->derivatives.at[k];
        int64_t known = 0;
        while (known < formulae->derivatives.count && formulae->derivatives.at[known] != parameter)
            known++;
        if (known == TES_MOST_DERIVATIVES)
            return TES_DRAFT_FAIL(draft, "a System has derivatives by at most %d parameters",
                                  TES_MOST_DERIVATIVES);
        if (known == formulae->derivatives.count) TES_APPEND(formulae->derivatives, parameter);
    }
    return TES_OK;
}

typedef TES_ARRAY(tes_draft) drafts;

/* Pairs wait in `by_layer`, whose first list is of those that do not count. */
static tes_status take(tes_draft draft, uint32_t groups, bool tiled, tes_model *model,
                       drafts *by_layer, tes_error *err)
{
    const bool counts = groups >> draft.input->system.forces.at[draft.custom->force].group & 1;
    const tes_custom_kind kind = draft.custom->kind;
    int layer = -1;
    if (counts && kind >= TES_CUSTOM_NONBONDED)
        TES_TRY(tes_find_layer(&draft, groups, &layer, err));
    if (kind == TES_CUSTOM_NONBONDED) {
        TES_APPEND(by_layer[layer + 1], draft);
        return TES_OK;
    }
    tes_status status = tes_draft_open(&draft, err);
    if (status == TES_OK)
        status = kind >= TES_CUSTOM_GB ? tes_take_solvent(&draft, layer, tiled, model, err)
                                       : tes_take_custom_terms(&draft, counts, tiled, err);
    tes_draft_close(&draft);
    return status;
}

tes_status tes_take_customs(tes_input *input, const int copies[3], uint32_t groups,
                            tes_model *model, tes_error *err)
{
    const tes_system *system = &input->system;
    tes_formulae *formulae = &model->formulae;
    for (int64_t k = 0; k < system->parameters.count; k++)
        TES_APPEND(formulae->numbers, system->parameters.at[k].value);
    tes_shapes shapes = {0};
    tes_draft draft = {.input = input, .formulae = formulae, .shapes = &shapes};
    for (int64_t k = 0; k < system->customs.count; k++) {
        draft.custom = &system->customs.at[k];
        TES_TRY(list_derivatives(&draft, err));
    }

    drafts by_layer[TES_LAYERS + 1] = {{0}};
    tes_status status = TES_OK;
    for (int64_t k = 0; k < system->customs.count && status == TES_OK; k++) {
        draft.custom = &system->customs.at[k];
        status = take(draft, groups, copies[0] > 1 || copies[1] > 1 || copies[2] > 1, model,
                      by_layer, err);
    }
    free(tes_interner_finish(&shapes.programs));
    free(shapes.first_form.at);
    for (int layer = -1; layer < TES_LAYERS; layer++) {
        const drafts *own = &by_layer[layer + 1];
        if (layer >= 0) {
            model->layer[layer].first_formula = (int)formulae->pairs.count;
            model->layer[layer].formulae = (int)own->count;
        }
        if (status == TES_OK && own->count > 0)
            status = tes_take_custom_pairs(own->at, (int)own->count, layer, err);
        free(own->at);
    }
    return status;
}
