#include "model/custom/tail_terms.h"

#include <stdlib.h>
#include <string.h>

#include "formula/hoist.h"
#include "model/custom/pair_sums.h"

enum { MOST_ROWS = 1 << 24 };

/* A term that is smooth in its only key, such as a soft core in sigma, is interpolated once the key
 * takes over FEW_ROWS values. Each doubling of the key has 64 bins of Chebyshev nodes. */
enum { FEW_ROWS = 512, NODES = 8, BIN_SHIFT = 52 - 6 };

/* The most that the last Chebyshev coefficients may add, as a fraction of the term's size. */
static const double INTERPOLATED = 1e-8;

/* The sums for each distinct value of the keys, or the moments for each bin. */
typedef struct {
    int keys;
    int64_t most;
    tes_interner seen;
    TES_ARRAY(double) values;
} collection;

double tes_run_tail_term(const tes_formulae *formulae, const tes_tail_term *term, int64_t row,
                         double r, double *work, double *out)
{
    tes_code code = formulae->tail_code;
    code.table.at = formulae->code.table.at;
    const double *own = formulae->tail_params.at + term->first_row + row * term->row_width,
                 variables[] = {r * r, 1 / r};
    const double *const inputs[TES_INPUT_SOURCES] = {variables, formulae->params.at,
                                                     [TES_SHARED] = own + 1};
    tes_program_run(&code, &term->program, inputs, work, out);
    return own[0];
}

static bool take_exactly(double weight, const double *keys, void *context)
{
    collection *c = context;
    const int64_t row = c->keys ? tes_intern(&c->seen, keys, (size_t)c->keys * sizeof *keys) : 0,
                  first = row * (1 + c->keys);
    if (first == c->values.count)
        for (int k = -1; k < c->keys; k++) TES_APPEND(c->values, k < 0 ? 0 : keys[k]);
    c->values.at[first] += weight;
    return row < c->most;
}

static double edge_of(uint64_t bin)
{
    const uint64_t bits = bin << BIN_SHIFT;
    double edge;
    memcpy(&edge, &bits, sizeof edge);
    return edge;
}

static bool take_in_bin(double weight, const double *key, void *context)
{
    collection *c = context;
    uint64_t bin;
    memcpy(&bin, key, sizeof bin);
    bin >>= BIN_SHIFT;
    const int64_t first = (int64_t)NODES * tes_intern(&c->seen, &bin, sizeof bin);
    while (c->values.count < first + NODES) TES_APPEND(c->values, 0);
    const double x = 2 * (*key - edge_of(bin)) / (edge_of(bin + 1) - edge_of(bin)) - 1;
    double before = x, chebyshev = 1;
    for (int k = 0; k < NODES; k++) {
        c->values.at[first + k] += weight * chebyshev;
        const double next = 2 * x * chebyshev - before;
        before = chebyshev;
        chebyshev = next;
    }
    return true;
}

/* The Chebyshev polynomial of an order at a node. */
static double chebyshev_at(int order, int node)
{
    return cos(order * TES_PI * (node + 0.5) / (double)NODES);
}

static void append_bins(const collection *c, tes_formulae *formulae)
{
    for (int64_t k = 0; k < c->seen.ends.count; k++) {
        const uint64_t bin = ((const uint64_t *)c->seen.bytes.at)[k];
        for (int node = 0; node < NODES; node++) {
            double weight = 0;
            for (int order = 0; order < NODES; order++)
                weight += (order ? 2 : 1) * c->values.at[k * NODES + order] *
                          chebyshev_at(order, node) / (double)NODES;
            const double fraction = (1 + chebyshev_at(1, node)) / 2;
            TES_APPEND(formulae->tail_params, weight);
            TES_APPEND(formulae->tail_params,
                       edge_of(bin) + fraction * (edge_of(bin + 1) - edge_of(bin)));
        }
    }
}

/* Replaces the rows of the latest term. With `most` 0 they are the nodes of bins. */
static bool fill_rows(const tes_pair_sum *sum, int64_t most, tes_tail_term *term)
{
    tes_formulae *formulae = sum->compiler->formulae;
    collection c = {.keys = sum->keys, .most = most};
    const bool is_done = tes_sum_pairs(sum, most ? take_exactly : take_in_bin, &c);
    formulae->tail_params.count = term->first_row;
    if (is_done && !most) append_bins(&c, formulae);
    for (int64_t k = 0; k < c.values.count && is_done && most; k++)
        TES_APPEND(formulae->tail_params, c.values.at[k]);
    term->rows = (formulae->tail_params.count - term->first_row) / term->row_width;
    free(tes_interner_finish(&c.seen));
    free(c.values.at);
    return is_done;
}

static bool interpolates_at(const tes_formulae *formulae, const tes_tail_term *term, double r)
{
    double *work = tes_allocate((size_t)term->program.steps, sizeof *work), out[TES_TAIL_OUTPUTS],
           size = 0, error = 0;
    for (int64_t first = 0; first < term->rows; first += NODES) {
        double weights = 0, last = 0;
        for (int node = 0; node < NODES; node++) {
            const double weight = tes_run_tail_term(formulae, term, first + node, r, work, out);
            weights += fabs(weight);
            size += fabs(weight * out[TES_TAIL_SHAPE]);
            last += 2 * out[TES_TAIL_SHAPE] * chebyshev_at(NODES - 1, node) / (double)NODES;
        }
        error += weights * fabs(last);
    }
    free(work);
    return error <= INTERPOLATED * size;
}

/* Whether the keys pass through no step, kink or table. */
static bool is_smooth(const tes_graph *graph, int32_t root)
{
    bool *needed = tes_allocate(2 * ((size_t)root + 1), sizeof *needed), *keyed = needed + root + 1,
         holds = true;
    tes_mark_needed(graph, &root, 1, needed);
    for (int32_t n = 0; n <= root; n++) {
        const tes_node node = tes_node_at(graph, n);
        keyed[n] = node.operation == TES_OP_INPUT && node.source == TES_SHARED;
        for (int k = 0; k < tes_min(tes_argument_count(node.operation), 3); k++)
            keyed[n] |= keyed[node.argument[k]];
        holds &= !needed[n] || !keyed[n] ||
                 (node.operation < TES_OP_STEP && node.operation != TES_OP_TABLE &&
                  node.operation != TES_OP_ATAN2);
    }
    free(needed);
    return holds;
}

static bool choose_rows(const tes_pair_sum *sum, int32_t shape, tes_tail_term *term)
{
    if (sum->keys == 1 && is_smooth(&sum->compiler->graph, shape)) {
        if (fill_rows(sum, FEW_ROWS, term)) return true;
        const tes_pair_descriptor *descriptor = &sum->pair->descriptor;
        const double nearest = descriptor->inv_switch_width != 0
                                   ? (descriptor->switch_from + descriptor->cutoff) / 2
                                   : descriptor->cutoff;
        bool holds = fill_rows(sum, 0, term);
        for (int k = 0; k < 8 && holds; k++)
            holds = interpolates_at(sum->compiler->formulae, term, nearest * (1 + k / 8.0));
        if (holds) return true;
    }
    return fill_rows(sum, MOST_ROWS, term);
}

/* Adds one tail term for products that differ only in the particles' own factors. */
static tes_status add_term(tes_pair_sum sum, tes_error *err)
{
    tes_compiler *compiler = sum.compiler;
    tes_formulae *formulae = compiler->formulae;
    tes_graph *graph = &compiler->graph;
    int32_t shape = sum.product->factor[TES_OF_ANYTHING], *keys;
    sum.keys = tes_hoist_shared(graph, &shape, 1, NULL, 0, &keys);
    sum.key = keys;

    int32_t root[TES_TAIL_OUTPUTS] = {tes_constant_node(graph, 1), shape};
    root[TES_TAIL_ENERGY] = TES_NODE(graph, MULTIPLY, sum.product->factor[TES_OF_GLOBALS], shape);
    tes_compiler_derive(compiler, root[TES_TAIL_ENERGY], root + TES_TAIL_ENERGY + 1);
    const int outputs = TES_TAIL_ENERGY + 1 + (int)formulae->derivatives.count;
    tes_tail_term term = {tes_program_make(graph, root, outputs, true, &formulae->tail_code),
                          1 + sum.keys, formulae->tail_params.count, 0};
    const bool fits = choose_rows(&sum, shape, &term);
    free(keys);
    TES_APPEND(formulae->tail_terms, term);
    return fits
               ? TES_OK
               : TES_COMPILER_FAIL(compiler,
                                   "its long-range correction has too many kinds of particle whose "
                                   "parameters do not factor out of the energy; the limits are %d "
                                   "pairs of kinds, and %d distinct integrals",
                                   TES_MOST_SUMMED_PAIRS, MOST_ROWS);
}

/* Parts of an energy may cancel at long range, as a Morse potential's constants do. Summed apart,
 * they would leave their rounding errors, whose integral diverges. */
static bool decays(const tes_formulae *formulae, const tes_tail_term *term, double cutoff)
{
    const double distances[] = {cutoff, 2 * cutoff, 1e6 * cutoff};
    double *work = tes_allocate((size_t)term->program.steps, sizeof *work), out[TES_TAIL_OUTPUTS],
           size[3] = {0};
    for (int k = 0; k < 3; k++)
        for (int64_t row = 0; row < term->rows; row++) {
            const double weight = tes_run_tail_term(formulae, term, row, distances[k], work, out);
            size[k] += fabs(weight * out[TES_TAIL_SHAPE]) * pow(distances[k], 3);
        }
    free(work);
    return size[2] <= 1e-3 * (size[0] + size[1]);
}

static int by_common_factors(const void *a, const void *b)
{
    const int32_t *left = ((const tes_product *)a)->factor,
                  *right = ((const tes_product *)b)->factor;
    int k = TES_FACTORS - 1;
    while (k > 0 && left[k] == right[k]) k--;
    return (left[k] > right[k]) - (left[k] < right[k]);
}

/* Adds the products' tail terms. With `all_decay`, stops at a term that does not decay. */
static tes_status add_terms(tes_pair_sum sum, tes_products products, bool *all_decay,
                            tes_error *err)
{
    const tes_formulae *formulae = sum.compiler->formulae;
    qsort(products.at, (size_t)products.count, sizeof *products.at, by_common_factors);
    for (int first = 0, end = 0; first < products.count; first = end) {
        while (end < products.count && memcmp(products.at[end].factor + TES_OF_PAIR,
                                              products.at[first].factor + TES_OF_PAIR,
                                              (TES_FACTORS - TES_OF_PAIR) * sizeof(int32_t)) == 0)
            end++;
        sum.product = products.at + first;
        sum.products = end - first;
        TES_TRY(add_term(sum, err));
        if (all_decay && !decays(formulae, &formulae->tail_terms.at[formulae->tail_terms.count - 1],
                                 sum.pair->descriptor.cutoff)) {
            *all_decay = false;
            break;
        }
    }
    return TES_OK;
}

static int *find_signs(const tes_custom *custom)
{
    const int64_t width = custom->item_parameters.count;
    int *signs = tes_allocate((size_t)width, sizeof *signs);
    for (int64_t column = 0; column < width; column++) {
        bool never_below = true, never_above = true;
        for (int64_t k = column; k < custom->values.count; k += width) {
            never_below &= custom->values.at[k] >= 0;
            never_above &= custom->values.at[k] <= 0;
        }
        signs[column] = never_below ? 1 : -never_above;
    }
    return signs;
}

tes_status tes_make_tail_terms(tes_compiler *compiler, int32_t energy,
                               const tes_group_members *members, tes_pair_formula *pair,
                               tes_error *err)
{
    tes_formulae *formulae = compiler->formulae;
    const tes_pair_sum sum = {.compiler = compiler, .pair = pair, .members = members};
    const int64_t first_param = formulae->tail_params.count;
    pair->first_tail_term = (int32_t)formulae->tail_terms.count;
    int *signs = find_signs(compiler->custom);
    tes_status status = TES_OK;
    bool holds = false;
    for (int splitting = TES_SPLIT_ALL; !holds && status == TES_OK; splitting--) {
        formulae->tail_terms.count = pair->first_tail_term;
        formulae->tail_params.count = first_param;
        const tes_products products =
            tes_separate(&compiler->graph, energy, signs, (tes_splitting)splitting);
        holds = true;
        status = add_terms(sum, products, splitting == TES_SPLIT_NONE ? NULL : &holds, err);
        free(products.at);
    }
    free(signs);
    pair->tail_terms = (int32_t)formulae->tail_terms.count - pair->first_tail_term;
    return status;
}
