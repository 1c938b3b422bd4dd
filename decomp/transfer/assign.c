#include "kernels/pass/assign.h"

#include <stdlib.h>

#include "decomp/transfer/scatter.h"

/* Each chunk takes a pass over all owned atoms. */
enum { CHUNK = 1 << 20 };

static void assign(tes_local *local, const tes_dvec *values, bool is_velocity, bool keeps_lists)
{
    const int64_t atoms = local->model->atoms;
    const size_t room = atoms < CHUNK ? (size_t)atoms : CHUNK;
    tes_dvec *received = local->domain.rank == 0 ? NULL : tes_allocate(room, sizeof *received),
             *staged = tes_scratch(local, room * sizeof *staged);
    for (int64_t first = 0; first < atoms; first += CHUNK) {
        const int64_t count = atoms - first < CHUNK ? atoms - first : CHUNK;
        tes_dvec *chunk = received ? received : (tes_dvec *)values + first;
        tes_broadcast(local->comm, chunk, (size_t)count * sizeof *chunk);
        TES_COPY(local->backend, staged, chunk, count);
        TES_EACH(local, assign, local->owned, staged, first, count, is_velocity, keeps_lists);
    }
    free(received);
}

void tes_assign(tes_local *local, tes_field field, const tes_dvec *values)
{
    assign(local, values, field == TES_VELOCITIES, false);
}

void tes_displace(tes_local *local, const tes_dvec *positions)
{
    assign(local, positions, false, true);
}
