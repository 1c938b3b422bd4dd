#include "decomp/claim.h"

#include <inttypes.h>

#include "backend/capacity.h"
#include "kernels/pass/claim.h"

/* Kernel launches are most of a small rank's cost, so it claims several sets at once. This limit on
 * their number times its atoms keeps the counts small. */
enum { BATCHED_ATOMS = 1 << 20 };

static tes_directory make_directory(tes_local *local)
{
    const int atoms = local->owned + local->ghosts;
    tes_directory directory = {.bits = tes_bits_for(2 * (int64_t)atoms + 2)};
    const size_t entries = (size_t)1 << directory.bits;
    directory.entry = tes_scratch(local, entries * sizeof *directory.entry);
    TES_ZERO(local->backend, directory.entry, entries);
    tes_each(local, TES_PASS_enrol, &directory, atoms);
    return directory;
}

/* An open system's box holds all atoms, so that a halo of any width has few images. */
double tes_longest_term(const tes_local *local)
{
    const tes_model *model = local->model;
    if (local->backend->real_bytes == sizeof(float) || !model->is_open) return model->longest_term;
    return fmax(model->longest_term, 4 * tes_box_longest_edge(&model->box));
}

/* An array that moves costs the step graphs, like a launch that is outgrown. */
static tes_term *reserve_terms(tes_terms *terms, tes_local *local)
{
    if (terms->count > terms->room || !terms->term) {
        const bool varies = tes_domain_exchanges(&local->domain);
        terms->room = tes_capacity_for(terms->count, varies ? tes_launch_margin(terms->count) : 0);
        TES_RESERVE(local->backend, terms->term, terms->room);
    }
    return terms->term;
}

/* Claims the terms of several sets, and adds their number to the rank's totals. The sets' counts
 * lie in a row, for one scan. */
static void claim_batch(tes_terms terms[TES_SETS], tes_local *local, tes_directory directory,
                        const tes_set *set, int sets)
{
    const bool *split = local->domain.split;
    const int per_set = TES_TERM_BUCKETS * local->owned, counts = sets * per_set;
    int32_t *next = tes_counts_for(local, counts);
    tes_claim_args args = {.directory = directory,
                           .longest = tes_longest_term(local),
                           .owned = local->owned,
                           .split = {split[0], split[1], split[2]}};
    for (int k = 0; k < sets; k++) args.claim_output[set[k]].next = next + k * per_set;
    TES_ZERO(local->backend, next, counts);
    tes_each(local, TES_PASS_claim, &args, TES_CLAIMANTS * local->owned);

    const bool is_known = terms[set[0]].count > 0 && !tes_domain_exchanges(&local->domain);
    int32_t first = 0, total = 0;
    if (is_known)
        tes_queue_scan(local, counts);
    else
        total = tes_scan_counts(local, counts);
    for (int k = 0; k < sets; k++) {
        tes_terms *own = &terms[set[k]];
        tes_claim_output *output = &args.claim_output[set[k]];
        if (!is_known) {
            int32_t end = total;
            if (k + 1 < sets) TES_COPY(local->backend, &end, output->next + per_set, 1);
            own->count = end - first;
        }
        output->first = first;
        output->term = reserve_terms(own, local);
        first += own->count;
    }
    args.stores = true;
    tes_each(local, TES_PASS_claim, &args, TES_CLAIMANTS * local->owned);
}

int64_t tes_claim_terms(tes_terms terms[TES_SETS], tes_local *local, bool constrained_terms)
{
    tes_set set[TES_SETS];
    int sets = 0;
    int64_t wanted = 0;
    for (int k = 0; k < TES_SETS; k++) {
        if (local->model->set_size[k] == 0 || (k == TES_SET_CONSTRAINED) != constrained_terms)
            continue;
        wanted += local->model->set_size[k];
        set[sets++] = (tes_set)k;
    }
    if (sets == 0) return 0;
    TES_ZERO(local->backend, local->totals, 1);
    const tes_directory directory = make_directory(local);
    const int batch = tes_max(BATCHED_ATOMS / tes_max(local->owned, 1), 1);
    for (int k = 0; k < sets; k += batch)
        claim_batch(terms, local, directory, set + k, tes_min(batch, sets - k));
    double claimed;
    TES_COPY(local->backend, &claimed, local->totals, 1);
    tes_host_sum(local->comm, &claimed, 1);
    const int64_t total = (int64_t)claimed;
    if (total > wanted) tes_abort("bug: %" PRId64 " terms have two owners", total - wanted);
    return wanted - total;
}
