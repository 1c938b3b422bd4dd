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

int64_t tes_claim_terms(tes_terms *terms, tes_local *local, bool rigid)
{
    const tes_domain *domain = &local->domain;
    const int64_t wanted =
        rigid ? local->model->rigid_terms : local->model->terms - local->model->rigid_terms;
    if (wanted == 0) return 0;
    tes_claim_args args = {
        .directory = make_directory(local),
        .owned = local->owned,
        .rigid = rigid,
        .split = {domain->split[0], domain->split[1], domain->split[2]},
        .terms = tes_counts_for(local, (int64_t)TES_TERM_KINDS * local->owned),
    };
    tes_each(local, TES_PASS_claim, &args, local->owned);
    terms->count = tes_scan_counts(local, TES_TERM_KINDS * local->owned);
    args.term = TES_RESERVE(local->backend, terms->term, terms->count);
    double claimed[TES_TALLIES];
    tes_tally(local, TES_PASS_claim, &args, local->owned, claimed);

    int64_t total = (int64_t)claimed[0];
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT64_T, MPI_SUM, local->comm);
    if (total > wanted) tes_abort("bug: %" PRId64 " terms have two owners", total - wanted);
    return wanted - total;
}
