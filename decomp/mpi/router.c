#include "decomp/mpi/router.h"

#include <stdlib.h>

#include "decomp/mpi/collective.h"

static void trade(MPI_Comm comm, tes_message send, tes_message receive)
{
    tes_host_exchange(comm, &(tes_messages){&send, 1, 1}, &(tes_messages){&receive, 1, 1});
}

static int by_key_then_value(const void *a, const void *b)
{
    const tes_routed_record *left = a, *right = b;
    return left->key != right->key ? left->key - right->key : left->value - right->value;
}

void tes_sort_records(tes_routed_records *records)
{
    if (records->count > 1)
        qsort(records->at, (size_t)records->count, sizeof *records->at, by_key_then_value);
}

/* As in Bruck's all-to-all, a record takes one hop for each bit of the distance to its rank. */
void tes_route_records(MPI_Comm comm, tes_routed_records *records)
{
    const int rank = tes_rank(comm), ranks = tes_rank_count(comm);
    tes_routed_records leaving = {0};
    for (int hop = 1; hop < ranks; hop *= 2) {
        int64_t kept = 0, arriving;
        leaving.count = 0;
        for (int64_t k = 0; k < records->count; k++)
            if (tes_modulo(records->at[k].to - rank, ranks) & hop)
                TES_APPEND(leaving, records->at[k]);
            else
                records->at[kept++] = records->at[k];

        const int next = (rank + hop) % ranks, previous = tes_modulo(rank - hop, ranks);
        const size_t size = sizeof *records->at;
        trade(comm, (tes_message){next, &leaving.count, sizeof leaving.count},
              (tes_message){previous, &arriving, sizeof arriving});
        records->count = kept + arriving;
        records->at = tes_make_room(records->at, &records->capacity, records->count, size);
        trade(comm, (tes_message){next, leaving.at, (size_t)leaving.count * size},
              (tes_message){previous, records->at + kept, (size_t)arriving * size});
    }
    free(leaving.at);
    tes_sort_records(records);
}
