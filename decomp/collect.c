#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "decomp/transfer.h"

enum { CHUNK = 1 << 16 };

/* This rank's samples, grouped by chunk of ids. `start` gets each chunk's first, and the end. */
static tes_sample *take_samples(tes_local *local, tes_field field, int64_t chunks, int *start)
{
    tes_sample *taken = tes_allocate((size_t)local->owned, sizeof *taken);
    for (int first = 0; first < local->owned; first += CHUNK) {
        const int count = tes_min(CHUNK, local->owned - first);
        tes_sample *staged = tes_scratch(local, (size_t)count * sizeof *staged);
        TES_EACH(local, sample, count, field, first, staged);
        TES_COPY(local->backend, taken + first, staged, count);
    }

    for (int i = 0; i < local->owned; i++) start[taken[i].id / CHUNK]++;
    for (int64_t chunk = 0; chunk < chunks; chunk++) start[chunk + 1] += start[chunk];
    tes_sample *grouped = tes_allocate((size_t)local->owned, sizeof *grouped);
    for (int i = 0; i < local->owned; i++) grouped[--start[taken[i].id / CHUNK]] = taken[i];
    free(taken);
    return grouped;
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
    MPI_Gather(&bytes, 1, MPI_INT, in->bytes, 1, MPI_INT, 0, local->comm);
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

void tes_collect(tes_local *local, tes_field field, tes_sink *sink, void *context)
{
    const int64_t atoms = local->model->atoms, chunks = (atoms + CHUNK - 1) / CHUNK;
    int *start = tes_allocate((size_t)chunks + 1, sizeof *start);
    tes_sample *mine = take_samples(local, field, chunks, start);

    const bool is_root = local->domain.rank == 0;
    const size_t ranks = is_root ? (size_t)local->domain.ranks : 0, room = is_root ? CHUNK : 0;
    const inbox in = {tes_allocate(ranks, sizeof(int)), tes_allocate(ranks + 1, sizeof(int)),
                      tes_allocate(room, sizeof(tes_sample)), tes_allocate(room, sizeof(tes_dvec)),
                      tes_allocate(room, sizeof(bool))};
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const int64_t first = chunk * CHUNK;
        const int count = atoms - first < CHUNK ? (int)(atoms - first) : CHUNK;
        gather_chunk(local, mine + start[chunk], start[chunk + 1] - start[chunk], first, count,
                     &in);
        if (is_root) sink(context, first, count, in.values);
    }
    free(in.bytes);
    free(in.offset);
    free(in.samples);
    free(in.values);
    free(in.seen);
    free(mine);
    free(start);
}
