#include "model/scheme/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formula/parse.h"
#include "formula/spline.h"

enum { DEEPEST_BLOCK = 100 };

/* The state of parsing one integrator. Its steps are parsed in one graph, and then copied out. */
typedef struct {
    const tes_input *input;
    const char *path;
    const tes_scheme_input *given;
    tes_schemes *schemes;
    tes_parsed_scheme *parsed;
    tes_graph graph;
    tes_scope global, per_dof;
    tes_table *tables;
} parser;

int32_t tes_add_scalar(tes_schemes *schemes, double value)
{
    TES_APPEND(schemes->scalars, value);
    return (int32_t)schemes->scalars.count - 1;
}

static int32_t operand_node(parser *p, int kind, int index)
{
    return tes_input_node(&p->graph, TES_VARIABLES, tes_operand_code((tes_operand){kind, index}));
}

/* Says whether the name is new. */
static bool bind_name(parser *p, const char *name, bool is_per_dof, int32_t node)
{
    if (!is_per_dof) tes_names_bind(&p->global.variables, name, strlen(name), node);
    return tes_names_bind(&p->per_dof.variables, name, strlen(name), node);
}

/* An energy is an input of TES_SHARED until its step is copied out. */
static void bind_fixed_names(parser *p)
{
    const tes_parameters *parameters = &p->input->system.parameters;
    for (int k = 0; k < parameters->count; k++)
        bind_name(p, parameters->at[k].name, false,
                  tes_input_node(&p->graph, TES_OWN, TES_FIRST_PARAMETER_SCALAR + k));
    bind_name(p, "dt", false, tes_input_node(&p->graph, TES_OWN, TES_STEP_SIZE));
    bind_name(p, "gaussian", false, operand_node(p, TES_OPERAND_GAUSSIAN, 0));
    bind_name(p, "uniform", false, operand_node(p, TES_OPERAND_UNIFORM, 0));
    bind_name(p, "m", true, operand_node(p, TES_OPERAND_MASS, 0));
    bind_name(p, "x", true, operand_node(p, TES_OPERAND_POSITION, 0));
    bind_name(p, "v", true, operand_node(p, TES_OPERAND_VELOCITY, 0));
    for (int cache = 0; cache < TES_FORCE_CACHES; cache++) {
        char force[16] = "f", energy[24] = "energy";
        if (cache > 0) snprintf(force, sizeof force, "f%d", cache - 1);
        if (cache > 0) snprintf(energy, sizeof energy, "energy%d", cache - 1);
        bind_name(p, force, true, operand_node(p, TES_OPERAND_FORCE, cache));
        bind_name(p, energy, false, tes_input_node(&p->graph, TES_SHARED, cache));
    }
}

static tes_status bind_variables(parser *p, int member, tes_error *err)
{
    for (int64_t k = 0; k < p->schemes->variable.count; k++) {
        const tes_scheme_variable *own = &p->schemes->variable.at[k];
        if (own->member != member) continue;
        const int32_t node = own->is_per_dof ? operand_node(p, TES_OPERAND_PER_DOF, own->index)
                                             : tes_input_node(&p->graph, TES_OWN, own->index);
        if (!bind_name(p, own->name, own->is_per_dof, node))
            return TES_FAIL_AT(p, p->given->line,
                               "the variable %s has the name of another one, of a global parameter "
                               "or of a built-in quantity",
                               own->name);
    }
    return TES_OK;
}

static void bind_function(parser *p, const char *name, bool is_per_dof, int32_t number)
{
    if (!is_per_dof) tes_names_bind(&p->global.functions, name, strlen(name), number);
    tes_names_bind(&p->per_dof.functions, name, strlen(name), number);
}

static tes_status bind_functions(parser *p, tes_error *err)
{
    static const char *const NAMES[] = {"deriv", "dot", "cross", "vector", "_x", "_y", "_z"};
    static const int ARGUMENTS[] = {2, 2, 2, 3, 1, 1, 1};
    tes_schemes *schemes = p->schemes;
    const int first = (int)(schemes->code.table.count + p->given->functions.count);
    for (int k = 0; k < TES_PSEUDO_TABLES; k++)
        bind_function(p, NAMES[k], k != TES_DERIV, first + k);
    for (int64_t k = 0; k < p->given->functions.count; k++) {
        const tes_definition *function = &p->given->functions.at[k];
        TES_TRY(tes_check_function(&(tes_system){.path = p->path}, function, err));
        tes_table table = function->table;
        const int64_t end =
            schemes->tables.count + tes_table_points(&table) * tes_table_width(&table);
        if (end > TES_MOST_PARAMS)
            return TES_FAIL_AT(p, function->line,
                               "the functions hold over %d numbers, which is the limit",
                               TES_MOST_PARAMS);
        table.first = (int32_t)schemes->tables.count;
        while (schemes->tables.count < end) TES_APPEND(schemes->tables, 0);
        tes_fill_table(&table, function->values.at, schemes->tables.at);
        bind_function(p, function->name, false, (int32_t)schemes->code.table.count);
        TES_APPEND(schemes->code.table, table);
    }
    p->parsed->first_pseudo_table = first;
    p->global.table = p->per_dof.table = p->tables =
        tes_allocate((size_t)first + TES_PSEUDO_TABLES, sizeof *p->tables);
    for (int k = 0; k < first; k++) p->tables[k] = schemes->code.table.at[k];
    for (int k = 0; k < TES_PSEUDO_TABLES; k++) p->tables[first + k].axes = ARGUMENTS[k];
    return TES_OK;
}

/* Nothing is simplified here, so that NaN fails every comparison but the last. */
static int32_t compare(tes_graph *graph, const char *sign, int32_t left, int32_t right)
{
#define ENTER(name, ...) \
    tes_node_enter(graph, (tes_node){.operation = TES_OP_##name, .argument = {__VA_ARGS__}})
    const int32_t zero = tes_constant_node(graph, 0), one = tes_constant_node(graph, 1);
    const int32_t larger = *sign == '<' ? right : left, smaller = *sign == '<' ? left : right;
    const int32_t gap = ENTER(ADD, larger, ENTER(MULTIPLY, tes_constant_node(graph, -1), smaller));
    if (*sign == '=') return ENTER(DELTA, gap);
    if (*sign == '!') return ENTER(SELECT, gap, one, zero);
    return sign[1] == '=' ? ENTER(STEP, gap) : ENTER(SELECT, gap, ENTER(STEP, gap), zero);
}

/* Each side is parsed in its place, so that an error has its column. */
static tes_status parse_condition(parser *p, const char *text, int32_t *root, tes_error *err)
{
    const size_t at = strcspn(text, "=<>!"), length = strlen(text);
    const size_t end = at + 1 + (text[at] && text[at] != '=' && text[at + 1] == '=');
    if (at == length || (text[at] == '!' && end == at + 1))
        return TES_FAIL(err, TES_EINPUT,
                        "column %zu: a condition needs one of = < > != <= >=", at + 1);
    char *side = tes_duplicate(text, (int64_t)length + 1, 1);
    int32_t left, right;
    side[at] = '\0';
    tes_status status = tes_parse_expression(&p->global, side, &left, err);
    memset(side, ' ', end);
    if (status == TES_OK) status = tes_parse_expression(&p->global, side, &right, err);
    free(side);
    if (status == TES_OK) *root = compare(&p->graph, text + at, left, right);
    return status;
}

static int32_t scalar_of_energy(tes_schemes *schemes, int cache, int parameter)
{
    for (int64_t k = 0; k < schemes->energy.count; k++)
        if (schemes->energy.at[k].cache == cache && schemes->energy.at[k].parameter == parameter)
            return schemes->energy.at[k].scalar;
    const tes_scheme_energy energy = {cache, parameter, tes_add_scalar(schemes, 0)};
    tes_add_scalar(schemes, 0);
    tes_add_scalar(schemes, 0);
    TES_APPEND(schemes->energy, energy);
    return energy.scalar;
}

static tes_status use_cache(tes_parsed_step *step, int cache, tes_error *err)
{
    if ((step->needs_force || step->needs_energy) && step->cache != cache)
        return TES_FAIL(err, TES_EINPUT,
                        "a step takes the forces or the energy of one force group, or of all");
    step->cache = cache;
    return TES_OK;
}

/* Makes an energy or its derivative a scalar, and notes what else the node reads. */
static tes_status resolve(parser *p, tes_parsed_step *step, tes_node *node, tes_error *err)
{
    tes_node energy = *node;
    int parameter = -1;
    if (node->operation == TES_OP_TABLE &&
        node->source == p->parsed->first_pseudo_table + TES_DERIV) {
        const tes_node by = tes_node_at(&p->graph, node->argument[1]);
        energy = tes_node_at(&p->graph, node->argument[0]);
        parameter = by.index - TES_FIRST_PARAMETER_SCALAR;
        if (energy.operation != TES_OP_INPUT || energy.source != TES_SHARED ||
            by.operation != TES_OP_INPUT || by.source != TES_OWN || parameter < 0 ||
            parameter >= p->input->system.parameters.count)
            return TES_FAIL(err, TES_EINPUT, "deriv() takes an energy and a global parameter");
    }
    if (energy.operation != TES_OP_INPUT) return TES_OK;
    if (energy.source == TES_SHARED) {
        TES_TRY(use_cache(step, energy.index, err));
        step->needs_energy = true;
        *node = (tes_node){.operation = TES_OP_INPUT,
                           .source = TES_OWN,
                           .index = scalar_of_energy(p->schemes, energy.index, parameter)};
    }
    const tes_operand operand = tes_operand_of(node->index);
    if (node->source == TES_OWN) {
        TES_APPEND(step->scalars, node->index);
    } else if (operand.kind == TES_OPERAND_FORCE) {
        TES_TRY(use_cache(step, operand.index, err));
        step->needs_force = true;
    } else {
        step->is_random |=
            operand.kind == TES_OPERAND_GAUSSIAN || operand.kind == TES_OPERAND_UNIFORM;
    }
    return TES_OK;
}

/* Copies what the root needs into the step's graph, arguments first. */
static tes_status copy_out(parser *p, int32_t root, tes_parsed_step *step, tes_error *err)
{
    tes_interner seen = {0};
    TES_ARRAY(int32_t) copy = {0}, waiting = {0};
    tes_status status = TES_OK;
    TES_APPEND(waiting, root);
    while (waiting.count > 0 && status == TES_OK) {
        const int64_t depth = waiting.count;
        const int32_t old = waiting.at[depth - 1];
        tes_node node = tes_node_at(&p->graph, old);
        status = resolve(p, step, &node, err);
        for (int k = 0; k < tes_argument_count(node.operation); k++) {
            const int32_t number = tes_intern_find(&seen, &node.argument[k], sizeof old);
            if (number < 0) TES_APPEND(waiting, node.argument[k]);
            if (number >= 0 && copy.at) node.argument[k] = copy.at[number];
        }
        if (waiting.count > depth) continue;
        waiting.count--;
        step->root = tes_node_enter(&step->graph, node);
        if (tes_intern(&seen, &old, sizeof old) == copy.count) TES_APPEND(copy, step->root);
    }
    free(tes_interner_finish(&seen));
    free(copy.at);
    free(waiting.at);
    return status;
}

static tes_status find_target(parser *p, const char *name, tes_parsed_step *step, tes_error *err)
{
    const bool is_per_dof = step->kind == TES_COMPUTE_PER_DOF;
    const tes_names *names = is_per_dof ? &p->per_dof.variables : &p->global.variables;
    const int32_t number = tes_intern_find(&names->names, name, strlen(name));
    const tes_node node = number < 0 ? (tes_node){.source = TES_SHARED}
                                     : tes_node_at(&p->graph, names->meaning.at[number]);
    if (is_per_dof) {
        const int kind = (step->target = tes_operand_of(node.index)).kind;
        if (node.source == TES_VARIABLES &&
            (kind == TES_OPERAND_POSITION || kind == TES_OPERAND_VELOCITY ||
             kind == TES_OPERAND_PER_DOF))
            return TES_OK;
        return TES_FAIL(err, TES_EINPUT, "\"%.64s\" is not x, v or a per-DOF variable", name);
    }
    if (node.source != TES_OWN)
        return TES_FAIL(err, TES_EINPUT,
                        "\"%.64s\" is not dt, a global variable or a global parameter", name);
    const int parameter = node.index - TES_FIRST_PARAMETER_SCALAR;
    const bool is_parameter = parameter >= 0 && parameter < p->input->system.parameters.count;
    step->target =
        (tes_operand){is_parameter ? TES_OPERAND_PARAMETER : TES_OPERAND_SCALAR, node.index};
    return TES_OK;
}

static tes_status parse_step(parser *p, const tes_computation *given, tes_parsed_step *step,
                             tes_error *err)
{
    int32_t root;
    if (given->kind == TES_BEGIN_IF || given->kind == TES_BEGIN_WHILE) {
        TES_TRY(parse_condition(p, given->expression, &root, err));
    } else if (given->kind <= TES_COMPUTE_SUM) {
        TES_TRY(find_target(p, given->variable, step, err));
        TES_TRY(tes_parse_expression(given->kind == TES_COMPUTE_GLOBAL ? &p->global : &p->per_dof,
                                     given->expression, &root, err));
    } else {
        return TES_OK;
    }
    return copy_out(p, root, step, err);
}

static tes_status parse_steps(parser *p, tes_error *err)
{
    const tes_computation *given = p->given->computations.at;
    int open[DEEPEST_BLOCK], depth = 0;
    for (int k = 0; k < p->given->computations.count; k++) {
        TES_APPEND(p->parsed->steps, ((tes_parsed_step){.kind = given[k].kind}));
        tes_parsed_step *steps = p->parsed->steps.at;
        tes_error fault;
        if (parse_step(p, &given[k], &steps[k], &fault) != TES_OK)
            return TES_FAIL_AT(p, given[k].line, "in step %d of the CustomIntegrator, %s", k,
                               fault.message);
        if (given[k].kind == TES_END_BLOCK && depth == 0)
            return TES_FAIL_AT(p, given[k].line, "step %d of the CustomIntegrator ends no block",
                               k);
        if (given[k].kind == TES_END_BLOCK) {
            steps[k].partner = open[--depth];
            steps[steps[k].partner].partner = k;
        } else if (given[k].kind >= TES_BEGIN_IF) {
            if (depth == DEEPEST_BLOCK)
                return TES_FAIL_AT(p, given[k].line, "blocks are nested at most %d deep", depth);
            open[depth++] = k;
        }
    }
    if (depth == 0) return TES_OK;
    return TES_FAIL_AT(p, given[open[depth - 1]].line,
                       "the block from step %d of the CustomIntegrator has no end",
                       open[depth - 1]);
}

static tes_status parse_kinetic_energy(parser *p, tes_error *err)
{
    const char *text = p->given->kinetic_energy;
    tes_parsed_step *step = &p->parsed->kinetic_energy;
    if (strcmp(text, TES_USUAL_KINETIC_ENERGY) == 0) return TES_OK;
    step->kind = TES_COMPUTE_SUM;
    int32_t root;
    tes_error fault;
    if (tes_parse_expression(&p->per_dof, text, &root, &fault) != TES_OK ||
        copy_out(p, root, step, &fault) != TES_OK)
        return TES_FAIL_AT(p, p->given->line, "in the kinetic energy, %s", fault.message);
    if (!step->needs_energy && step->cache == 0) return TES_OK;
    return TES_FAIL_AT(p, p->given->line, "%s",
                       "the kinetic energy may use f, but no energy and no single group's force");
}

static tes_status parse_member(parser *p, int member, tes_error *err)
{
    p->global = p->per_dof = (tes_scope){.graph = &p->graph, .is_of_integrator = true};
    bind_fixed_names(p);
    tes_status status = bind_variables(p, member, err);
    if (status == TES_OK) status = bind_functions(p, err);
    if (status == TES_OK) status = parse_steps(p, err);
    if (status == TES_OK) status = parse_kinetic_energy(p, err);
    tes_scope_free(&p->global);
    tes_scope_free(&p->per_dof);
    tes_graph_free(&p->graph);
    free(p->tables);
    return status;
}

static void add_variable(tes_schemes *schemes, const tes_definition *given, int member,
                         bool is_per_dof)
{
    const double *value = given->values.at;
    tes_scheme_variable own = {.member = member,
                               .is_per_dof = is_per_dof,
                               .index = is_per_dof ? schemes->columns++
                                                   : tes_add_scalar(schemes, *value),
                               .first_vector = schemes->vectors.count};
    snprintf(own.name, sizeof own.name, "%s", given->name);
    bool is_uniform = true;
    for (int64_t k = 3; k < given->values.count; k++) is_uniform &= value[k] == value[k % 3];
    if (is_per_dof) own.vectors = is_uniform ? 1 : given->values.count / 3;
    for (int64_t k = 0; k < own.vectors; k++)
        TES_APPEND(schemes->vectors,
                   ((tes_dvec){value[3 * k], value[3 * k + 1], value[3 * k + 2]}));
    TES_APPEND(schemes->variable, own);
}

static tes_status add_variables(const tes_input *input, int member, tes_schemes *schemes,
                                tes_error *err)
{
    const tes_scheme_input *given = &input->schemes->members.at[member];
    const int64_t atoms = tes_system_atoms(&input->system);
    for (int64_t k = 0; k < given->globals.count; k++)
        add_variable(schemes, &given->globals.at[k], member, false);
    for (int64_t k = 0; k < given->per_dof.count; k++) {
        const tes_definition *own = &given->per_dof.at[k];
        if (own->values.count != 3 && own->values.count != 3 * atoms)
            return TES_FAIL(err, TES_EINPUT,
                            "%s:%" PRId64 ": the per-DOF variable %s has %" PRId64
                            " values, but needs one, or one for each of %" PRId64 " particles",
                            input->integrator_path, own->line, own->name, own->values.count / 3,
                            atoms);
        add_variable(schemes, own, member, true);
    }
    return TES_OK;
}

tes_status tes_parse_schemes(const tes_input *input, tes_schemes *schemes,
                             tes_parsed_schemes *parsed, tes_error *err)
{
    const tes_schemes_input *all = input->schemes;
    schemes->current = all->current;
    schemes->is_compound = all->is_compound;
    while (schemes->scalars.count < TES_FIRST_PARAMETER_SCALAR + input->system.parameters.count)
        tes_add_scalar(schemes, 0);
    for (int k = 0; k < all->members.count; k++) TES_TRY(add_variables(input, k, schemes, err));
    schemes->end_of_globals = (int)schemes->scalars.count;
    for (int k = 0; k < all->members.count; k++) {
        const tes_scheme_input *given = &all->members.at[k];
        TES_APPEND(schemes->member,
                   ((tes_scheme){.settings = given->settings, .kinetic_kernel = -1}));
        TES_APPEND(*parsed, (tes_parsed_scheme){0});
        parser p = {input, input->integrator_path, given, schemes, .parsed = &parsed->at[k]};
        if (given->settings.kind == TES_CUSTOM_INTEGRATOR) TES_TRY(parse_member(&p, k, err));
    }
    return TES_OK;
}

static void free_step(tes_parsed_step *step)
{
    tes_graph_free(&step->graph);
    free(step->scalars.at);
}

void tes_parsed_schemes_free(tes_parsed_schemes *parsed)
{
    for (int64_t k = 0; k < parsed->count; k++) {
        tes_parsed_scheme *own = &parsed->at[k];
        for (int64_t step = 0; step < own->steps.count; step++) free_step(&own->steps.at[step]);
        free_step(&own->kinetic_energy);
        free(own->steps.at);
    }
    free(parsed->at);
}
