#include "decomp/claim.h"

#include <inttypes.h>

#include "pass/claim.h"

static tes_directory make_directory(tes_local *local)
{
    const int atoms = local->owned + local->ghosts;
    tes_directory directory = {.bits = tes_bits_for(2 * (int64_t)atoms + 2)};
    const size_t entries = (size_t)1 << directory.bits;
    local->scratch = tes_reserve(local->backend, local->scratch, entries * sizeof *directory.entry);
    directory.entry = local->scratch;
    TES_ZERO(local->backend, directory.entry, entries);
    tes_each(local, TES_PASS_enrol, &directory, atoms);
    return directory;
}

int64_t tes_claim_terms(tes_terms *terms, tes_local *local)
{
    const tes_domain *domain = &local->domain;
    if (local->model->terms == 0) return 0;
    tes_claim_args args = {
        .directory = make_directory(local),
        .owned = local->owned,
        .split = {tes_domain_splits(domain, 0), tes_domain_splits(domain, 1),
                  tes_domain_splits(domain, 2)},
        .terms = tes_counts_for(local, (int64_t)TES_TERM_KINDS * local->owned),
    };
    tes_each(local, TES_PASS_claim, &args, local->owned);
    terms->count = tes_scan_counts(local, TES_TERM_KINDS * local->owned);
    args.term = TES_RESERVE(local->backend, terms->term, terms->count);
    tes_each(local, TES_PASS_claim, &args, local->owned);

    int64_t total = terms->count;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, local->comm);
    if (total > local->model->terms)
        tes_abort("bug: %" PRId64 " terms have two owners", total - local->model->terms);
    return local->model->terms - total;
}
