/* How the ranks share a file's items, such as its atoms. The items are cut into consecutive pieces.
 * In each round, each of some ranks, the holders, takes the next piece. All local. */
#ifndef TES_BASE_SHARES_H
#define TES_BASE_SHARES_H

#include "base/vector.h"

/** Smaller pieces would cost more in messages and calls than sharing them saves. More holders would
 *  only load a file system, and every rank may have a message for each. */
enum { TES_SMALLEST_PIECE = 1 << 10, TES_LARGEST_PIECE = 1 << 16, TES_MOST_HOLDERS = 256 };

typedef struct {
    int64_t items;
    int piece; /**< The items in each piece but the last. */
    int holders;
    int stride; /**< From one holder's rank to the next one's. Rank 0 is the first. */
} tes_shares;

typedef struct {
    int64_t first;
    int count;
} tes_file_piece;

/** Takes the values of a piece's items. */
typedef void tes_sink(void *context, int64_t first, int count, const tes_dvec *values);

static inline int64_t tes_count_parts(int64_t whole, int64_t part)
{
    return (whole + part - 1) / part;
}

/** Shares that are about even, for holders that are spread over the ranks, and so over the nodes.
 */
static inline tes_shares tes_shares_of(int64_t items, int ranks)
{
    const int64_t worth = items / TES_SMALLEST_PIECE;
    const int holders = tes_max(1, tes_min(ranks, (int)fmin((double)worth, TES_MOST_HOLDERS)));
    const int64_t rounds = tes_count_parts(items, (int64_t)holders * TES_LARGEST_PIECE);
    const int64_t piece = rounds ? tes_count_parts(items, rounds * holders) : 1;
    return (tes_shares){items, (int)piece, holders, ranks / holders};
}

static inline int64_t tes_share_rounds(const tes_shares *shares)
{
    return tes_count_parts(shares->items, (int64_t)shares->piece * shares->holders);
}

/** A rank's number among the holders, or -1. */
static inline int tes_holder_number(const tes_shares *shares, int rank)
{
    const int holder = rank / shares->stride;
    return rank % shares->stride == 0 && holder < shares->holders ? holder : -1;
}

/** A rank's piece in a round, which may be empty. */
static inline tes_file_piece tes_file_piece_of(const tes_shares *shares, int64_t round, int rank)
{
    const int holder = tes_holder_number(shares, rank);
    const int64_t first = (round * shares->holders + holder) * shares->piece;
    if (holder < 0 || first >= shares->items) return (tes_file_piece){shares->items, 0};
    return (tes_file_piece){first, (int)fmin(shares->piece, (double)(shares->items - first))};
}

#endif
