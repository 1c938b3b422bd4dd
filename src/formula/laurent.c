#include "formula/laurent.h"

#include <stdlib.h>

#include "formula/hoist.h"

#include "formula/program.h"

/* A part of a formula may have more terms than the whole. */
enum { MOST_TERMS = 2 * TES_MOST_POWERS, HIGHEST_EXPONENT = 24, NO_SERIES = -1 };

/* Distances at which the accuracy is tried, each SPACING times the one before, from the cutoff
 * down. Terms may be MOST_CANCELLATION times the largest value among a distance's NEIGHBOURS. */
enum { TRIALS = 16, NEIGHBOURS = 3 };
static const double SPACING = 0.9, MOST_CANCELLATION = 64;

/* Factors within this range, and above its inverse, are safe in single precision. */
static const double LARGEST_FACTOR = 1e24;

typedef struct {
    int terms, exponent[MOST_TERMS];
    int32_t coefficient[MOST_TERMS];
} series;

typedef struct {
    tes_graph *graph;
    double distance; /* Decides the step functions. */
    double cutoff, join;
    bool has_more_joins;
    series *of;     /* By node. */
    bool *is_fixed; /* By node: whether it depends on the particles alone. */
} expansion;

static void add_term(tes_graph *graph, series *sum, int exponent, int32_t coefficient)
{
    if (sum->terms < 0 || tes_is_constant(graph, coefficient, 0)) return;
    int k = 0;
    while (k < sum->terms && sum->exponent[k] != exponent) k++;
    if (k >= MOST_TERMS || abs(exponent) > HIGHEST_EXPONENT) {
        sum->terms = NO_SERIES;
    } else if (k == sum->terms) {
        sum->exponent[sum->terms] = exponent;
        sum->coefficient[sum->terms++] = coefficient;
    } else {
        sum->coefficient[k] = TES_NODE(graph, ADD, sum->coefficient[k], coefficient);
        if (!tes_is_constant(graph, sum->coefficient[k], 0)) return;
        sum->exponent[k] = sum->exponent[--sum->terms];
        sum->coefficient[k] = sum->coefficient[sum->terms];
    }
}

static series monomial(tes_graph *graph, int exponent, int32_t coefficient)
{
    series only = {0};
    add_term(graph, &only, exponent, coefficient);
    return only;
}

static series sum_of(tes_graph *graph, series a, const series *b)
{
    if (b->terms == NO_SERIES) return *b;
    for (int k = 0; k < b->terms; k++) add_term(graph, &a, b->exponent[k], b->coefficient[k]);
    return a;
}

static series product_of(tes_graph *graph, const series *a, const series *b)
{
    series product = {.terms = a->terms == NO_SERIES || b->terms == NO_SERIES ? NO_SERIES : 0};
    for (int i = 0; i < a->terms; i++)
        for (int j = 0; j < b->terms; j++)
            add_term(graph, &product, a->exponent[i] + b->exponent[j],
                     TES_NODE(graph, MULTIPLY, a->coefficient[i], b->coefficient[j]));
    return product;
}

static series power_of(tes_graph *graph, const series *base, double exponent)
{
    if (exponent != rint(exponent) || fabs(exponent) > (double)HIGHEST_EXPONENT)
        return (series){.terms = NO_SERIES};
    if (base->terms == 1)
        return monomial(graph, base->exponent[0] * (int)exponent,
                        tes_power_node(graph, base->coefficient[0], exponent));
    if (exponent < 0) return (series){.terms = NO_SERIES};
    series power = monomial(graph, 0, tes_constant_node(graph, 1));
    for (int k = 0; k < (int)exponent; k++) power = product_of(graph, &power, base);
    return power;
}

/* Whether a series is line[0] + line[1] r, with numbers for both. */
static bool is_line(const tes_graph *graph, const series *s, double line[2])
{
    line[0] = line[1] = 0;
    for (int k = 0; k < s->terms; k++) {
        const tes_node node = tes_node_at(graph, s->coefficient[k]);
        if (node.operation != TES_OP_CONSTANT || !isfinite(node.value) || s->exponent[k] < 0 ||
            s->exponent[k] > 1)
            return false;
        line[s->exponent[k]] = node.value;
    }
    return s->terms != NO_SERIES;
}

static series step_of(expansion *e, const series *argument)
{
    double line[2];
    if (!is_line(e->graph, argument, line)) return (series){.terms = NO_SERIES};
    const double root = line[1] == 0 ? 0 : -line[0] / line[1];
    if (root > 0 && root < e->cutoff) {
        e->has_more_joins |= e->join < e->cutoff && root != e->join;
        e->join = root;
    }
    const bool is_up = line[1] == 0 ? line[0] >= 0 : line[1] * (e->distance - root) >= 0;
    return monomial(e->graph, 0, tes_constant_node(e->graph, is_up));
}

static series expand_node(expansion *e, tes_node node)
{
    tes_graph *graph = e->graph;
    const series *a = &e->of[node.argument[0]], *b = &e->of[node.argument[1]];
    double line[2];
    switch (node.operation) {
    case TES_OP_INPUT:
        if (node.source != TES_VARIABLES || node.index != TES_DISTANCE) break;
        return monomial(graph, 1, tes_constant_node(graph, 1));
    case TES_OP_ADD: return sum_of(graph, *a, b);
    case TES_OP_MULTIPLY: return product_of(graph, a, b);
    case TES_OP_DIVIDE: {
        const series inverse = power_of(graph, b, -1);
        return product_of(graph, a, &inverse);
    }
    case TES_OP_POWER:
        if (!is_line(graph, b, line) || line[1] != 0) break;
        return power_of(graph, a, line[0]);
    case TES_OP_STEP: return step_of(e, a);
    case TES_OP_SELECT:
        if (!is_line(graph, a, line) || line[1] != 0) break;
        return line[0] != 0 ? *b : e->of[node.argument[2]];
    default: break;
    }
    return (series){.terms = NO_SERIES};
}

static series expand(expansion *e, int32_t root, const bool *needed, double distance)
{
    e->distance = distance;
    for (int32_t n = 0; n <= root; n++) {
        if (!needed[n]) continue;
        const tes_node node = tes_node_at(e->graph, n);
        e->of[n] = e->is_fixed[n] ? monomial(e->graph, 0, n) : expand_node(e, node);
    }
    return e->of[root];
}

static bool collect_powers(tes_graph *graph, const series *sides, tes_laurent *found)
{
    for (int k = 0; k < TES_COUNT_OF(found->coefficient); k++)
        found->coefficient[k] = tes_constant_node(graph, 0);
    for (int exponent = -HIGHEST_EXPONENT; exponent <= HIGHEST_EXPONENT; exponent++) {
        bool occurs = false;
        for (int side = 0; side < TES_SIDES; side++)
            for (int k = 0; k < sides[side].terms; k++) {
                if (sides[side].exponent[k] != exponent) continue;
                if (found->powers == TES_MOST_POWERS) return false;
                found->coefficient[side * TES_MOST_POWERS + found->powers] =
                    sides[side].coefficient[k];
                occurs = true;
            }
        if (occurs) found->exponent[found->powers++] = exponent;
    }
    return found->powers > 0;
}

bool tes_find_laurent(tes_graph *graph, int32_t root, double cutoff, tes_laurent *found)
{
    expansion e = {.graph = graph,
                   .cutoff = cutoff,
                   .join = cutoff,
                   .of = tes_allocate((size_t)root + 1, sizeof *e.of),
                   .is_fixed = tes_find_fixed_nodes(graph)};
    bool *needed = tes_allocate((size_t)root + 1, sizeof *needed);
    tes_mark_needed(graph, &root, 1, needed);
    const series whole = expand(&e, root, needed, cutoff / 2);
    const double join = e.join, distance[] = {join / 2, (join + cutoff) / 2};
    series sides[TES_SIDES];
    bool exists = true;
    for (int side = 0; side < TES_SIDES; side++) {
        sides[side] = join < cutoff ? expand(&e, root, needed, distance[side]) : whole;
        exists &= sides[side].terms != NO_SERIES;
    }
    free(needed);
    free(e.is_fixed);
    free(e.of);
    *found = (tes_laurent){.cutoff = cutoff, .join = join};
    return exists && !e.has_more_joins && collect_powers(graph, sides, found);
}

static bool is_in_range(double factor)
{
    return fabs(factor) < LARGEST_FACTOR && fabs(factor) > 1 / LARGEST_FACTOR;
}

/* Also gives the sum of the terms' sizes. */
static double value_at(const tes_laurent *p, const double *coefficient, int side, double r,
                       double *size)
{
    double sum = *size = 0;
    for (int k = 0; k < p->powers; k++) {
        const double term =
            coefficient[side * TES_MOST_POWERS + k] * __builtin_powi(r, p->exponent[k]);
        sum += term;
        *size += fabs(term);
    }
    return sum;
}

bool tes_laurent_is_accurate(const tes_laurent *polynomial, const double *coefficient)
{
    const tes_laurent *p = polynomial;
    for (int k = 0; k < TES_COUNT_OF(p->coefficient); k++)
        if (coefficient[k] != 0 && !is_in_range(coefficient[k])) return false;
    for (int k = 0; k < p->powers; k++)
        if (!is_in_range(__builtin_powi(p->cutoff, p->exponent[k]))) return false;
    double value[TRIALS], size[TRIALS];
    double r = p->cutoff;
    for (int k = 0; k < TRIALS; k++, r *= SPACING)
        value[k] =
            value_at(p, coefficient, r < p->join ? TES_BELOW_JOIN : TES_ABOVE_JOIN, r, &size[k]);
    for (int k = 0; k < TRIALS; k++) {
        bool is_matched = false;
        for (int n = tes_max(k - NEIGHBOURS, 0); n <= k + NEIGHBOURS && n < TRIALS; n++)
            is_matched |= size[k] <= MOST_CANCELLATION * fabs(value[n]);
        if (!is_matched) return false;
    }
    return true;
}

/* Unsimplified, since that would take a constant factor out of a coefficient. */
static int32_t enter(tes_graph *graph, int operation, int32_t a, int32_t b)
{
    return tes_node_enter(graph, (tes_node){.operation = operation, .argument = {a, b}});
}

static int32_t times_power(tes_graph *graph, int32_t node, int exponent)
{
    const int32_t r = tes_input_node(graph, TES_VARIABLES, TES_DISTANCE);
    return exponent ? enter(graph, TES_OP_MULTIPLY, node, tes_power_node(graph, r, exponent))
                    : node;
}

static int32_t coefficient_of(tes_graph *graph, const tes_laurent *p, int power)
{
    const int32_t r = tes_input_node(graph, TES_VARIABLES, TES_DISTANCE),
                  join = tes_constant_node(graph, p->join), below = p->coefficient[power],
                  above = p->coefficient[TES_MOST_POWERS + power];
    return TES_NODE(graph, SELECT, TES_NODE(graph, STEP, tes_difference_node(graph, r, join)),
                    above, below);
}

int32_t tes_laurent_node(tes_graph *graph, const tes_laurent *polynomial)
{
    const int *exponent = polynomial->exponent;
    int32_t sum = coefficient_of(graph, polynomial, 0);
    int k = 1;
    const int powers = tes_min(polynomial->powers, TES_MOST_POWERS);
    for (; k < powers && exponent[k] <= 0; k++)
        sum = enter(graph, TES_OP_ADD, times_power(graph, sum, exponent[k - 1] - exponent[k]),
                    coefficient_of(graph, polynomial, k));
    sum = times_power(graph, sum, exponent[k - 1]);
    for (; k < powers; k++)
        sum = enter(graph, TES_OP_ADD, sum,
                    times_power(graph, coefficient_of(graph, polynomial, k), exponent[k]));
    return sum;
}
