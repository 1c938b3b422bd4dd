#include "decomp/claim.h"

#include <inttypes.h>

#include "backend/capacity.h"
#include "kernels/pass/claim.h"

/* Kernel launches are most of a small rank's cost, so it claims several sets at once. This limit on
 * their number times its atoms keeps the counts small. */
enum { BATCHED_ATOMS = 1 << 20 };

/* An atom can have a hundred memberships, and each is a chain of loads. So from 4 to 16 items share
 * them, while a GPU starts those faster than the chains run. A lone rank looks at only a quarter.
 */
static int claimant_bits_for(const tes_local *local)
{
    const int item_bits = tes_domain_exchanges(&local->domain) ? 20 : 18;
    return tes_clamp(item_bits - tes_bits_for(local->owned), 2, 4);
}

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
    const int per_set = TES_TERM_BUCKETS * local->owned;
    int32_t *next = tes_zeroed_rows(local, sets, per_set);
    tes_claim_args args = {.directory = directory,
                           .longest = tes_longest_term(local),
                           .owned = local->owned,
                           .claimant_bits = claimant_bits_for(local),
                           .split = {split[0], split[1], split[2]}};
    for (int k = 0; k < sets; k++) args.claim_output[set[k]].next = next + k * per_set;
    tes_each(local, TES_PASS_claim, &args, local->owned << args.claimant_bits);

    if (terms[set[0]].count > 0 && !tes_domain_exchanges(&local->domain)) {
        tes_queue_scan(local, sets * per_set);
    } else {
        const int32_t *start = tes_scan_rows(local, sets, per_set);
        for (int k = 0; k < sets; k++) terms[set[k]].count = start[k + 1] - start[k];
    }
    for (int k = 0, first = 0; k < sets; first += terms[set[k++]].count) {
        args.claim_output[set[k]].first = first;
        args.claim_output[set[k]].term = reserve_terms(&terms[set[k]], local);
    }
    args.stores = true;
    tes_each(local, TES_PASS_claim, &args, local->owned << args.claimant_bits);
}

static int64_t size_if_claimed(const tes_model *model, int set, bool constrained_terms)
{
    return (set == TES_SET_CONSTRAINED) == constrained_terms ? model->set_size[set] : 0;
}

void tes_claim_terms(tes_terms terms[TES_SETS], tes_local *local, bool constrained_terms)
{
    tes_set set[TES_SETS];
    int sets = 0;
    for (int k = 0; k < TES_SETS; k++)
        if (size_if_claimed(local->model, k, constrained_terms) > 0) set[sets++] = (tes_set)k;
    TES_ZERO(local->backend, local->totals, 1);
    const tes_directory directory = sets > 0 ? make_directory(local) : (tes_directory){0};
    const int batch = tes_max(BATCHED_ATOMS / tes_max(local->owned, 1), 1);
    for (int k = 0; k < sets; k += batch)
        claim_batch(terms, local, directory, set + k, tes_min(batch, sets - k));
    TES_START_DOWNLOAD(local->backend, local->claimed_terms, local->totals, 1);
}

double tes_count_claimed_terms(tes_local *local)
{
    return *TES_FINISH_DOWNLOAD(local->backend, local->claimed_terms, double);
}

int64_t tes_missing_terms(const tes_model *model, bool constrained_terms, double claimed)
{
    int64_t missing = -(int64_t)claimed;
    for (int k = 0; k < TES_SETS; k++) missing += size_if_claimed(model, k, constrained_terms);
    if (missing < 0) tes_abort("bug: %" PRId64 " terms have two owners", -missing);
    return missing;
}
