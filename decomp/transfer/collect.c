#include "decomp/transfer/collect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The lower tags are those of tes_host_exchange() and tes_sparse_exchange(). */
enum { CHUNK = 1 << 16, TAG = 3 };

/* Starts to fetch the samples of the owned atoms from `first_atom`, and returns their count. */
static int queue_samples(tes_local *local, tes_sample_args *args, tes_download *download)
{
    const int count = tes_min(CHUNK, local->owned - args->first_atom);
    if (count <= 0) return 0;
    tes_each(local, TES_PASS_sample, args, count);
    local->backend->ops->start_download(local->backend, download, args->sample,
                                        (size_t)count * sizeof *args->sample);
    args->first_atom += count;
    return count;
}

static void sort_samples(tes_collection *c, const tes_selection *selection, const tes_sample *taken,
                         int count)
{
    /* Neighbours in space often share a piece, which saves a division. */
    const int64_t size = c->shares.piece;
    int64_t piece = 0;
    for (int k = 0; k < count; k++) {
        const int64_t place = selection ? tes_selection_place(selection, taken[k].id) : taken[k].id;
        if (place < 0) continue;
        if ((uint64_t)(place - piece * size) >= (uint64_t)size) piece = place / size;
        TES_APPEND(c->by_piece.at[piece], ((tes_sample){place, taken[k].value}));
    }
}

tes_collection tes_collection_start(tes_local *local, const tes_sample_args *wanted,
                                    const tes_selection *selection, const tes_shares *shares)
{
    const size_t room =
        tes_holder_number(shares, local->domain.rank) < 0 ? 0 : (size_t)shares->piece;
    tes_collection c = {local,
                        *shares,
                        local->samples,
                        .values = tes_reallocate(NULL, room, sizeof *c.values),
                        .inbox = tes_reallocate(NULL, room, sizeof *c.inbox),
                        .seen = tes_allocate(room, sizeof *c.seen)};
    local->samples = (tes_sample_lists){0};
    while (c.by_piece.count < tes_share_rounds(shares) * shares->holders)
        TES_APPEND(c.by_piece, (tes_samples){0});
    for (int64_t piece = 0; piece < c.by_piece.count; piece++) c.by_piece.at[piece].count = 0;

    tes_sample_args args = *wanted;
    args.first_atom = 0;
    args.sample = tes_scratch(local, (size_t)tes_min(CHUNK, local->owned) * sizeof *args.sample);
    for (int count; (count = queue_samples(local, &args, &local->sampled)) > 0;)
        sort_samples(&c, selection,
                     local->backend->ops->finish_download(local->backend, local->sampled), count);
    return c;
}

static void put_in_order(tes_collection *c, const tes_sample *samples, int count)
{
    for (int k = 0; k < count; k++) {
        const int64_t place = samples[k].id - c->piece.first;
        if (c->seen[place]) tes_abort("bug: atom %" PRId64 " has two owners", samples[k].id);
        c->seen[place] = true;
        c->values[place] = samples[k].value;
    }
}

/* The sum also keeps any rank from starting a round before all have ended the last. So a holder can
 * take messages from any rank until its piece is whole. */
static void count_round(const tes_collection *c, const tes_samples *own)
{
    const tes_shares *shares = &c->shares;
    const int64_t most = (int64_t)shares->piece * shares->holders, first = c->round * most;
    int64_t count = 0;
    for (int holder = 0; holder < shares->holders; holder++) count += own[holder].count;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT64_T, MPI_SUM, c->local->comm);
    if (count != (shares->items - first < most ? shares->items - first : most))
        tes_abort("bug: atoms from id %" PRId64 " on are lost or doubled", first);
}

static void trade_round(tes_collection *c)
{
    const tes_shares *shares = &c->shares;
    const tes_samples *own = c->by_piece.at + c->round * shares->holders;
    const int rank = c->local->domain.rank;
    count_round(c, own);
    c->piece = tes_file_piece_of(shares, c->round, rank);
    memset(c->seen, 0, (size_t)c->piece.count * sizeof *c->seen);

    MPI_Request sends[TES_MOST_HOLDERS];
    int sent = 0, missing = c->piece.count;
    for (int holder = 0; holder < shares->holders; holder++) {
        const int count = (int)own[holder].count, to = holder * shares->stride;
        if (to == rank) {
            put_in_order(c, own[holder].at, count);
            missing -= count;
        } else if (count > 0) {
            MPI_Isend(own[holder].at, count * (int)sizeof(tes_sample), MPI_BYTE, to, TAG,
                      c->local->comm, &sends[sent++]);
        }
    }
    while (missing > 0) {
        MPI_Status status;
        int bytes;
        MPI_Recv(c->inbox, missing * (int)sizeof(tes_sample), MPI_BYTE, MPI_ANY_SOURCE, TAG,
                 c->local->comm, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        put_in_order(c, c->inbox, bytes / (int)sizeof(tes_sample));
        missing -= bytes / (int)sizeof(tes_sample);
    }
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not follow the count. */
    MPI_Waitall(sent, sends, MPI_STATUSES_IGNORE);
}

bool tes_collection_next(tes_collection *c)
{
    if (c->round < tes_share_rounds(&c->shares)) {
        trade_round(c);
        c->round++;
        return true;
    }
    tes_sample_lists_free(&c->local->samples);
    c->local->samples = c->by_piece;
    free(c->values);
    free(c->inbox);
    free(c->seen);
    return false;
}
