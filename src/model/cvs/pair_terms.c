#include "model/cvs/pair_terms.h"

#include <stdlib.h>

#include "formula/geometry.h"

/* Every rank evaluates them all. */
static const double MOST_PAIRS = 1 << 15;

typedef struct {
    const tes_member *at;
    int64_t count;
} member_set;

/* The members of a set, which start at `*next`. */
static member_set next_set(const tes_custom *custom, int64_t set, int64_t *next)
{
    const int64_t first = *next;
    while (*next < custom->members.count && custom->members.at[*next].set == set) ++*next;
    return (member_set){custom->members.at + first, *next - first};
}

/* Only pair lists give a long-range correction, and the pressure of a step at the cutoff. */
static bool suits_terms(const tes_system *system, const tes_custom *custom)
{
    const tes_nonbonded *settings = &custom->settings;
    if (custom->kind != TES_CUSTOM_NONBONDED || !system->forces.at[custom->force].owner ||
        custom->members.count == 0 || (settings->method != TES_NO_CUTOFF && !settings->switches) ||
        (settings->method == TES_CUTOFF_PERIODIC && settings->dispersion_correction))
        return false;
    double pairs = 0;
    for (int64_t set = 0, next = 0; set < custom->set_lines.count; set += 2) {
        const member_set first = next_set(custom, set, &next);
        pairs += (double)first.count * (double)next_set(custom, set + 1, &next).count;
    }
    return pairs <= MOST_PAIRS;
}

static void add_term(const tes_custom *from, const int32_t atom[2], int64_t line, tes_custom *to)
{
    const int64_t width = from->item_parameters.count;
    TES_APPEND(to->lines, line);
    for (int a = 0; a < 2; a++) {
        TES_APPEND(to->atoms, atom[a]);
        for (int64_t k = 0; k < width; k++)
            TES_APPEND(to->values, from->values.at[atom[a] * width + k]);
    }
}

/* A pair counts once in each interaction group that holds it. */
static void expand(tes_custom *custom)
{
    tes_interner excluded = {0}, seen = {0};
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        tes_intern(&excluded, &(uint64_t){tes_pair_key(custom->exclusions.at[k].atom)},
                   sizeof(uint64_t));
    tes_custom terms = {0};
    for (int64_t set = 0, next = 0; set < custom->set_lines.count; set += 2) {
        const member_set first = next_set(custom, set, &next),
                         second = next_set(custom, set + 1, &next);
        for (int64_t k = 0; k < first.count * second.count; k++) {
            const int32_t atom[2] = {first.at[k / second.count].atom,
                                     second.at[k % second.count].atom};
            const uint64_t key[2] = {tes_pair_key(atom), (uint64_t)set};
            if (atom[0] != atom[1] && tes_intern_find(&excluded, key, sizeof *key) < 0 &&
                tes_intern(&seen, key, sizeof key) == terms.lines.count)
                add_term(custom, atom, custom->set_lines.at[set], &terms);
        }
    }
    free(tes_interner_finish(&seen));
    free(tes_interner_finish(&excluded));
    free(custom->lines.at);
    free(custom->atoms.at);
    free(custom->values.at);
    custom->lines = terms.lines;
    custom->atoms = terms.atoms;
    custom->values = terms.values;
    custom->members.count = custom->set_lines.count = 0;
    custom->kind = TES_CUSTOM_PAIR_TERMS;
    custom->places = 2;
    custom->periodic = custom->settings.method == TES_CUTOFF_PERIODIC;
}

void tes_expand_small_pair_cvs(tes_system *system)
{
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        if (suits_terms(system, &system->custom_forces.at[k])) expand(&system->custom_forces.at[k]);
}

/* 1 - 10 t^3 + 15 t^4 - 6 t^5 up to the cutoff, and nothing of the energy beyond. */
static int32_t switched(tes_graph *graph, const tes_nonbonded *settings, int32_t r, int32_t energy)
{
    static const double COEFFICIENTS[] = {-6, 15, -10, 0, 0, 1};
    const int32_t zero = tes_constant_node(graph, 0),
                  past = tes_difference_node(graph, r,
                                             tes_constant_node(graph, settings->switch_from));
    const int32_t t = tes_scaled_node(graph, 1 / (settings->cutoff - settings->switch_from),
                                      TES_NODE(graph, MAX, past, zero));
    int32_t factor = zero;
    for (int k = 0; k < TES_COUNT_OF(COEFFICIENTS); k++) {
        const int32_t product = TES_NODE(graph, MULTIPLY, factor, t);
        factor = TES_NODE(graph, ADD, product, tes_constant_node(graph, COEFFICIENTS[k]));
    }
    const int32_t is_beyond = TES_NODE(
        graph, STEP, tes_difference_node(graph, r, tes_constant_node(graph, settings->cutoff)));
    return TES_NODE(graph, SELECT, is_beyond, zero, TES_NODE(graph, MULTIPLY, factor, energy));
}

tes_status tes_parse_pair_term(tes_compiler *compiler, int32_t *energy, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    tes_graph *graph = &compiler->graph;
    for (int particle = 0; particle < 2; particle++)
        TES_TRY(tes_bind_particle(compiler, particle, TES_OWN,
                                  particle * (int)custom->item_parameters.count, err));
    const tes_point_nodes point[2] = {tes_place_nodes(graph, 0), tes_place_nodes(graph, 1)};
    const int32_t r = tes_measure_node(graph, point, 2, custom->periodic);
    tes_compiler_bind(&compiler->scope, "r", 0, r);
    TES_TRY(tes_compiler_parse(compiler, &compiler->scope, NULL, energy, err));
    if (custom->settings.switches) *energy = switched(graph, &custom->settings, r, *energy);
    return TES_OK;
}
