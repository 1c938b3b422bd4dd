#include "formula/hoist.h"

#include <stdlib.h>

typedef struct {
    bool is_worth_storing;
    int32_t number; /* One more than the node's index in TES_SHARED, or 0. */
} candidate;

bool *tes_find_fixed_nodes(const tes_graph *graph)
{
    bool *is_fixed = tes_allocate((size_t)tes_graph_size(graph), sizeof *is_fixed);
    for (int32_t n = 0; n < tes_graph_size(graph); n++) {
        const tes_node node = tes_node_at(graph, n);
        is_fixed[n] = node.operation != TES_OP_INPUT || node.source >= TES_OWN;
        for (int k = 0; k < tes_argument_count(node.operation); k++)
            is_fixed[n] &= is_fixed[node.argument[k]];
    }
    return is_fixed;
}

static candidate *find_candidates(const tes_graph *graph)
{
    candidate *all = tes_allocate((size_t)tes_graph_size(graph), sizeof *all);
    bool *is_fixed = tes_find_fixed_nodes(graph);
    for (int32_t n = 0; n < tes_graph_size(graph); n++) {
        double factor; /* A multiplication costs less than a load. */
        all[n].is_worth_storing = is_fixed[n] && tes_split_factor(graph, n, &factor) == n;
    }
    free(is_fixed);
    return all;
}

static int32_t load_shared(tes_graph *graph, int32_t old, tes_node node, void *context)
{
    const int32_t number = ((const candidate *)context)[old].number;
    return number ? tes_input_node(graph, TES_SHARED, number - 1) : tes_node_enter(graph, node);
}

int tes_hoist_shared(tes_graph *graph, int32_t *roots, int count, const int32_t *whole, int wholes,
                     int32_t **shared)
{
    TES_ARRAY(int32_t) found = {0};
    candidate *all = find_candidates(graph);
    for (int k = 0; k < wholes; k++)
        all[whole[k]].is_worth_storing = tes_node_at(graph, whole[k]).operation != TES_OP_CONSTANT;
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
