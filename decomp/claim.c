#include "decomp/claim.h"

#include <inttypes.h>

#include "pass/claim.h"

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

/* Adds their number to the rank's totals. */
static void claim_set(tes_terms *terms, tes_local *local, tes_directory directory, tes_set set)
{
    const bool *split = local->domain.split;
    tes_claim_args args = {
        .directory = directory,
        .owned = local->owned,
        .set = set,
        .split = {split[0], split[1], split[2]},
        .terms = tes_counts_for(local, (int64_t)TES_TERM_BUCKETS * local->owned),
    };
    TES_ZERO(local->backend, args.terms, TES_TERM_BUCKETS * local->owned);
    tes_each(local, TES_PASS_claim, &args, TES_CLAIMANTS * local->owned);
    if (terms->count > 0 && !tes_domain_exchanges(&local->domain))
        tes_queue_scan(local, TES_TERM_BUCKETS * local->owned);
    else
        terms->count = tes_scan_counts(local, TES_TERM_BUCKETS * local->owned);
    args.term = TES_RESERVE(local->backend, terms->term, terms->count);
    tes_each(local, TES_PASS_claim, &args, TES_CLAIMANTS * local->owned);
}

int64_t tes_claim_terms(tes_terms terms[TES_SETS], tes_local *local, bool rigid)
{
    tes_directory directory = {0};
    int64_t wanted = 0;
    TES_ZERO(local->backend, local->totals, 1);
    for (int set = 0; set < TES_SETS; set++) {
        if (local->model->set_size[set] == 0 || (set == TES_SET_RIGID) != rigid) continue;
        if (wanted == 0) directory = make_directory(local);
        wanted += local->model->set_size[set];
        claim_set(&terms[set], local, directory, (tes_set)set);
    }
    if (wanted == 0) return 0;
    double claimed;
    TES_COPY(local->backend, &claimed, local->totals, 1);
    MPI_Allreduce(MPI_IN_PLACE, &claimed, 1, MPI_DOUBLE, MPI_SUM, local->comm);
    const int64_t total = (int64_t)claimed;
    if (total > wanted) tes_abort("bug: %" PRId64 " terms have two owners", total - wanted);
    return wanted - total;
}
