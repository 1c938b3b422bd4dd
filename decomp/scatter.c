#include <stdlib.h>
#include <string.h>

#include "decomp/transfer.h"
#include "kernels/pass/migrate.h"

enum { CHUNK = 1 << 15 };

typedef struct {
    tes_local *local;
    tes_atom_record *chunk, *kept;
    tes_dvec *chunk_extras, *kept_extras;
    int count;
    bool shifts; /* Whether positions are the first copy's. */
} intake;

static void flush(intake *in)
{
    tes_local *local = in->local;
    tes_local_make_room(local, (int64_t)local->owned + in->count);
    tes_atom_record *staged = tes_scratch(local, (size_t)in->count * sizeof *staged);
    TES_COPY(local->backend, staged, in->kept, in->count);
    TES_EACH(local, arrive, in->count, staged, local->owned);
    const int64_t width = local->extras.width;
    if (width > 0) {
        TES_EXTEND(local->backend, local->extras.at, (local->owned + in->count) * width);
        TES_COPY(local->backend, local->extras.at + local->owned * width, in->kept_extras,
                 in->count * width);
    }
    local->owned += in->count;
    in->count = 0;
}

static void copy_extras(const intake *in, tes_dvec *to, int64_t place, tes_atom_extras from,
                        int64_t source)
{
    const int64_t width = in->local->extras.width;
    for (int k = 0; k < from.width; k++) to[place * width + k] = tes_extras_at(from, source)[k];
}

static bool is_leader(const tes_model *model, const tes_atom_record *atom_record)
{
    return model->topology.pattern[atom_record->atom.pattern].migration_index == 0;
}

static void keep_from_copy(intake *in, int count, int64_t copy)
{
    const tes_atom_record *chunk = in->chunk;
    const tes_model *model = in->local->model;
    const tes_domain *domain = &in->local->domain;
    const tes_boundaries boundaries = tes_domain_boundaries(domain);
    const tes_dvec offset = tes_model_copy_offset(model, copy);
    const int64_t first_id = copy * tes_model_atoms_per_copy(model);
    bool mine = false;
    for (int k = 0; k < count; k++) {
        const tes_dvec position =
            in->shifts ? tes_add(chunk[k].position, offset) : chunk[k].position;
        if (is_leader(model, &chunk[k]))
            mine = domain->is_rehearsed ||
                   tes_owner(&domain->box, &boundaries, position) == domain->rank;
        if (!mine) continue;
        copy_extras(in, in->kept_extras, in->count,
                    (tes_atom_extras){in->chunk_extras, in->local->extras.width}, k);
        in->kept[in->count] = chunk[k];
        in->kept[in->count].position = position;
        in->kept[in->count++].atom.id += first_id;
        if (in->count == CHUNK) flush(in);
    }
}

/* A rehearsed rank takes all of the first brick's copies. The first migration replaces the atoms
 * that lie outside the brick with their images, so that rounding cannot lose or double one. */
static bool is_dealt(const tes_local *local, int64_t copy)
{
    const int *copies = local->model->copies;
    for (int axis = 2; axis >= 0 && local->domain.is_rehearsed; copy /= copies[axis--])
        if (copy % copies[axis] >= copies[axis] / local->domain.bricks[axis]) return false;
    return true;
}

static void deal(intake *in, tes_host_atoms host, int64_t first_copy, int64_t end_copy)
{
    const tes_atom_record *atom_records = host.records;
    const tes_local *local = in->local;
    const int64_t atoms = tes_model_atoms_per_copy(local->model);
    for (int64_t first = 0; first < atoms;) {
        int count = atoms - first < CHUNK ? (int)(atoms - first) : CHUNK;
        if (local->domain.rank == 0) {
            while (first + count < atoms && !is_leader(local->model, &atom_records[first + count]))
                count--;
            memcpy(in->chunk, atom_records + first, (size_t)count * sizeof *atom_records);
            for (int k = 0; k < count; k++)
                copy_extras(in, in->chunk_extras, k, host.extras, in->chunk[k].atom.id);
        }
        tes_broadcast(local->comm, &count, sizeof count);
        tes_broadcast(local->comm, in->chunk, (size_t)count * sizeof *atom_records);
        tes_broadcast(local->comm, in->chunk_extras,
                      (size_t)count * (size_t)local->extras.width * sizeof(tes_dvec));
        for (int64_t copy = first_copy; copy < end_copy; copy++)
            if (is_dealt(local, copy)) keep_from_copy(in, count, copy);
        first += count;
    }
}

void tes_scatter(tes_local *local, tes_host_atoms host, tes_refill *refill, const void *context)
{
    const tes_model *model = local->model;
    const int64_t copies = tes_model_copy_count(model), atoms = tes_model_atoms_per_copy(model);
    const size_t vectors = CHUNK * (size_t)local->extras.width;
    intake in = {local,
                 tes_allocate(CHUNK, sizeof *host.records),
                 tes_allocate(CHUNK, sizeof *host.records),
                 tes_allocate(vectors, sizeof(tes_dvec)),
                 tes_allocate(vectors, sizeof(tes_dvec)),
                 0,
                 !refill};
    tes_local_make_room(local, model->atoms / local->domain.ranks);
    if (!refill) deal(&in, host, 0, copies);
    for (int64_t copy = 0; refill && copy < copies; copy++) {
        if (local->domain.rank == 0) refill(context, copy * atoms, (int)atoms, host);
        deal(&in, host, copy, copy + 1);
    }
    flush(&in);
    free(in.kept_extras);
    free(in.chunk_extras);
    free(in.kept);
    free(in.chunk);
}
