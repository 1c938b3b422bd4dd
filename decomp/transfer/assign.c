#include "kernels/pass/assign.h"

#include <stdlib.h>
#include <string.h>

#include "decomp/transfer/scatter.h"

/* Each chunk takes a pass over all owned atoms. */
enum { CHUNK = 1 << 20 };

void tes_assign(tes_local *local, tes_field field, const tes_dvec *values)
{
    const int64_t atoms = local->model->atoms;
    const size_t room = atoms < CHUNK ? (size_t)atoms : CHUNK;
    tes_dvec *chunk = tes_allocate(room, sizeof *chunk),
             *staged = tes_scratch(local, room * sizeof *staged);
    for (int64_t first = 0; first < atoms; first += CHUNK) {
        const int64_t count = atoms - first < CHUNK ? atoms - first : CHUNK;
        if (local->domain.rank == 0) memcpy(chunk, values + first, (size_t)count * sizeof *chunk);
        tes_broadcast(local->comm, chunk, (size_t)count * sizeof *chunk);
        TES_COPY(local->backend, staged, chunk, count);
        TES_EACH(local, assign, local->owned, staged, first, count, field == TES_VELOCITIES);
    }
    free(chunk);
}
