#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "decomp/transfer.h"

enum { CHUNK = TES_COLLECTED_CHUNK };

/* Sorts this rank's samples by chunk of ids. */
static void take_samples(tes_local *local, tes_sample_args args, int64_t chunks)
{
    while (local->samples.count < chunks) TES_APPEND(local->samples, (tes_samples){0});
    tes_samples *by_chunk = local->samples.at;
    for (int64_t chunk = 0; chunk < chunks; chunk++) by_chunk[chunk].count = 0;
    tes_sample *taken = tes_allocate(CHUNK, sizeof *taken);
    args.sample = tes_scratch(local, (size_t)tes_min(CHUNK, local->owned) * sizeof *taken);
    for (args.first_atom = 0; args.first_atom < local->owned; args.first_atom += CHUNK) {
        const int count = tes_min(CHUNK, local->owned - args.first_atom);
        tes_each(local, TES_PASS_sample, &args, count);
        TES_COPY(local->backend, taken, args.sample, count);
        for (int k = 0; k < count; k++) {
            tes_samples *own = &by_chunk[taken[k].id / CHUNK];
            TES_APPEND(*own, taken[k]);
        }
    }
    free(taken);
}

typedef struct {
    int *bytes, *offset; /* By rank. */
    tes_sample *samples;
    tes_dvec *values;
    bool *seen;
} inbox;

static void gather_chunk(const tes_local *local, const tes_sample *mine, int count, int64_t first,
                         int expected, const inbox *in)
{
    const int bytes = count * (int)sizeof *mine;
    const bool is_root = local->domain.rank == 0;
    /* With a gather, ranks could run ahead, and pile all their chunks up in rank 0's MPI. */
    MPI_Allgather(&bytes, 1, MPI_INT, in->bytes, 1, MPI_INT, local->comm);
    if (is_root) {
        for (int rank = 0; rank < local->domain.ranks; rank++)
            in->offset[rank + 1] = in->offset[rank] + in->bytes[rank];
        if (in->offset[local->domain.ranks] != expected * (int)sizeof *mine)
            tes_abort("bug: atoms from id %" PRId64 " on are lost or doubled", first);
    }
    MPI_Gatherv(mine, bytes, MPI_BYTE, in->samples, in->bytes, in->offset, MPI_BYTE, 0,
                local->comm);
    if (!is_root) return;

    memset(in->seen, 0, (size_t)expected * sizeof *in->seen);
    for (int k = 0; k < expected; k++) {
        const int64_t place = in->samples[k].id - first;
        if (in->seen[place]) tes_abort("bug: atom %" PRId64 " has two owners", in->samples[k].id);
        in->seen[place] = true;
        in->values[place] = in->samples[k].value;
    }
}

void tes_collect(tes_local *local, const tes_sample_args *wanted, tes_sink *sink, void *context)
{
    const int64_t atoms = local->model->atoms, chunks = (atoms + CHUNK - 1) / CHUNK;
    take_samples(local, *wanted, chunks);
    const tes_samples *mine = local->samples.at;

    const bool is_root = local->domain.rank == 0;
    const size_t ranks = (size_t)local->domain.ranks, room = is_root ? CHUNK : 0;
    const inbox in = {tes_allocate(ranks, sizeof(int)), tes_allocate(ranks + 1, sizeof(int)),
                      tes_allocate(room, sizeof(tes_sample)), tes_allocate(room, sizeof(tes_dvec)),
                      tes_allocate(room, sizeof(bool))};
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const int64_t first = chunk * CHUNK;
        const int count = atoms - first < CHUNK ? (int)(atoms - first) : CHUNK;
        gather_chunk(local, mine[chunk].at, (int)mine[chunk].count, first, count, &in);
        if (is_root) sink(context, first, count, in.values);
    }
    free(in.bytes);
    free(in.offset);
    free(in.samples);
    free(in.values);
    free(in.seen);
}
