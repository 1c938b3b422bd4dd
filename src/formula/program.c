#include "formula/program.h"

#include <stdlib.h>

static const double HIGHEST_WHOLE_POWER = 1024;

/* Unlike a simplified product, this leaves a constant within the base, where it may keep a power
 * in range. */
static int32_t times(tes_graph *graph, int32_t a, int32_t b)
{
    return tes_node_enter(graph, (tes_node){.operation = TES_OP_MULTIPLY,
                                            .argument = {tes_min(a, b), tes_max(a, b)}});
}

/* From the top bit down, so that the powers 3, 6 and 12 share their steps. */
static int32_t whole_power(tes_graph *graph, int32_t base, int exponent)
{
    int32_t power = base;
    for (int bit = tes_bits_for(exponent + 1) - 2; bit >= 0; bit--) {
        power = times(graph, power, power);
        if (exponent >> bit & 1) power = times(graph, power, base);
    }
    return power;
}

typedef struct {
    int32_t distance; /* In the graph, or -1. */
    int32_t square, inverse;
} pair_nodes;

static int32_t lower_power(tes_graph *graph, const pair_nodes *pair, bool of_distance, int32_t base,
                           double exponent)
{
    if (exponent != rint(exponent)) {
        base = TES_NODE(graph, SQRT, base);
        exponent *= 2;
        of_distance = false;
    }
    const int size = (int)fabs(exponent);
    if (of_distance && size % 2 == 0) {
        const int32_t square =
            exponent > 0 ? pair->square : TES_NODE(graph, MULTIPLY, pair->inverse, pair->inverse);
        return whole_power(graph, square, size / 2);
    }
    if (exponent < 0) {
        const tes_node inverse = {.operation = TES_OP_DIVIDE,
                                  .argument = {tes_constant_node(graph, 1), base}};
        base = of_distance ? pair->inverse : tes_node_enter(graph, inverse);
    }
    return whole_power(graph, base, size);
}

static int32_t lower(tes_graph *graph, int32_t old, tes_node node, void *context)
{
    const pair_nodes *pair = context;
    if (old == pair->distance) return TES_NODE(graph, MULTIPLY, pair->square, pair->inverse);
    if (node.operation == TES_OP_POWER) {
        const tes_node exponent = tes_node_at(graph, node.argument[1]);
        if (exponent.operation == TES_OP_CONSTANT && fabs(exponent.value) <= HIGHEST_WHOLE_POWER &&
            2 * exponent.value == rint(2 * exponent.value))
            return lower_power(graph, pair, tes_node_at(graph, old).argument[0] == pair->distance,
                               node.argument[0], exponent.value);
    }
    return tes_node_enter(graph, node);
}

/* `place` holds one more than the step of each node that has one. */
static void append_needed(const tes_graph *graph, const int32_t *roots, int count, int32_t *place,
                          tes_program *program, tes_code *code)
{
    bool *needed = tes_allocate((size_t)tes_graph_size(graph), sizeof *needed);
    tes_mark_needed(graph, roots, count, needed);
    for (int32_t n = 0; n < tes_graph_size(graph); n++) {
        if (!needed[n] || place[n]) continue;
        tes_node node = tes_node_at(graph, n);
        for (int k = 0; k < tes_argument_count(node.operation); k++)
            node.argument[k] = place[node.argument[k]] - 1;
        TES_APPEND(code->step, node);
        place[n] = ++program->steps;
    }
    free(needed);
}

tes_program tes_program_make(tes_graph *graph, int32_t *roots, int count, bool of_pair,
                             tes_code *code)
{
    pair_nodes pair = {.distance = -1};
    if (of_pair)
        pair = (pair_nodes){tes_input_node(graph, TES_VARIABLES, TES_DISTANCE),
                            tes_input_node(graph, TES_VARIABLES, TES_SQUARE_DISTANCE),
                            tes_input_node(graph, TES_VARIABLES, TES_INVERSE_DISTANCE)};
    tes_rewrite(graph, roots, count, lower, &pair);

    tes_program program = {.first_step = (int32_t)code->step.count,
                           .first_output = (int32_t)code->output.count,
                           .outputs = count};
    int32_t *place = tes_allocate((size_t)tes_graph_size(graph), sizeof *place);
    append_needed(graph, roots, 1, place, &program, code);
    program.gate_steps = program.steps;
    append_needed(graph, roots, count, place, &program, code);
    for (int k = 0; k < count; k++) TES_APPEND(code->output, place[roots[k]] - 1);
    free(place);
    return program;
}

typedef struct {
    bool is_fixed; /* For a given pair of particles. */
    bool is_worth_storing;
    int32_t number; /* One more than it, if it is stored. */
} candidate;

static candidate *find_candidates(const tes_graph *graph)
{
    candidate *all = tes_allocate((size_t)tes_graph_size(graph), sizeof *all);
    for (int32_t n = 0; n < tes_graph_size(graph); n++) {
        const tes_node node = tes_node_at(graph, n);
        all[n].is_fixed = node.operation != TES_OP_INPUT || node.source >= TES_OWN;
        for (int k = 0; k < tes_argument_count(node.operation); k++)
            all[n].is_fixed &= all[node.argument[k]].is_fixed;
        double factor; /* A multiplication costs less than a load. */
        all[n].is_worth_storing = all[n].is_fixed && tes_split_factor(graph, n, &factor) == n;
    }
    return all;
}

static int32_t load_shared(tes_graph *graph, int32_t old, tes_node node, void *context)
{
    const int32_t number = ((const candidate *)context)[old].number;
    return number ? tes_input_node(graph, TES_SHARED, number - 1) : tes_node_enter(graph, node);
}

int tes_hoist_shared(tes_graph *graph, int32_t *roots, int count, int32_t **shared)
{
    TES_ARRAY(int32_t) found = {0};
    candidate *all = find_candidates(graph);
    bool *needed = tes_allocate((size_t)tes_graph_size(graph), sizeof *needed);
    for (int root = 0; root < count; root++) {
        needed[roots[root]] = true;
        for (int32_t n = roots[root]; n >= 0; n--) {
            if (!needed[n] || all[n].number) continue;
            const tes_node node = tes_node_at(graph, n);
            if (all[n].is_worth_storing) TES_APPEND(found, n);
            all[n].number = all[n].is_worth_storing ? (int32_t)found.count : 0;
            const int arguments =
                all[n].number ? 0 : tes_min(tes_argument_count(node.operation), 3);
            for (int k = 0; k < arguments; k++) needed[node.argument[k]] = true;
        }
    }
    tes_rewrite(graph, roots, count, load_shared, all);
    free(needed);
    free(all);
    *shared = found.at;
    return (int)found.count;
}

TES_INLINE double take_step(const tes_code *code, const tes_node *step, const double *const *bank,
                            const double *work)
{
    if (step->operation == TES_OP_CONSTANT) return step->value;
    if (step->operation == TES_OP_INPUT) return bank[step->source][step->index];
    const double a = work[step->argument[0]], b = work[step->argument[1]],
                 c = work[step->argument[2]];
    return step->operation == TES_OP_TABLE
               ? tes_table_value(&code->table.at[step->source], bank[TES_GLOBALS], step->index, a,
                                 b, c)
               : tes_operate(step->operation, a, b, c);
}

bool tes_program_run(const tes_code *code, const tes_program *program, const double *const *bank,
                     double *work, double *out)
{
    const tes_node *step = code->step.at + program->first_step;
    const int32_t *output = code->output.at + program->first_output;
    for (int k = 0; k < program->steps; k++) {
        work[k] = take_step(code, &step[k], bank, work);
        if (k + 1 == program->gate_steps && work[output[0]] == 0) return false;
    }
    for (int k = 0; k < program->outputs; k++) out[k] = work[output[k]];
    return true;
}

/* NaN stands for what is not known. */
static double guess_step(const tes_code *code, const tes_node *step, const double *const *bank,
                         const double *work)
{
    if (step->operation == TES_OP_INPUT && step->source < TES_OWN) return NAN;
    double value[3] = {0};
    for (int k = 0; k < tes_argument_count(step->operation); k++)
        value[k] = work[step->argument[k]];
    if (!isnan(value[0]) && !isnan(value[1]) && !isnan(value[2]))
        return take_step(code, step, bank, work);
    if (step->operation == TES_OP_MULTIPLY && (value[0] == 0 || value[1] == 0)) return 0;
    if (step->operation == TES_OP_DIVIDE && value[0] == 0) return 0;
    if (step->operation == TES_OP_SELECT && (!isnan(value[0]) || value[1] == value[2]))
        return value[0] != 0 ? value[1] : value[2];
    return NAN;
}

bool tes_program_vanishes(const tes_code *code, const tes_program *program,
                          const double *const *bank, double *work, int output)
{
    const tes_node *step = code->step.at + program->first_step;
    const int32_t *outputs = code->output.at + program->first_output;
    for (int k = 0; k < program->steps; k++) {
        work[k] = guess_step(code, &step[k], bank, work);
        if (k + 1 == program->gate_steps && work[outputs[0]] == 0) return true;
    }
    return work[outputs[output]] == 0;
}

void tes_code_free(tes_code *code)
{
    free(code->step.at);
    free(code->output.at);
    free(code->table.at);
}
