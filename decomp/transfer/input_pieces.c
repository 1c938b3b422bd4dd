#include "decomp/transfer/input_pieces.h"

#include <stdlib.h>
#include <string.h>

/* Ids this close are read together, with those between them. */
enum { WIDEST_GAP = 32 };

void tes_batch_resize(tes_atom_batch *batch, int count)
{
    tes_host_atoms *atoms = &batch->atoms;
    batch->count = count;
    if (count <= batch->capacity && atoms->records) return;
    batch->capacity = count + count / 8;
    atoms->records =
        tes_reallocate(atoms->records, (size_t)batch->capacity, sizeof *atoms->records);
    atoms->extras.at = tes_reallocate(
        atoms->extras.at, (size_t)batch->capacity * (size_t)atoms->extras.width, sizeof(tes_dvec));
}

void tes_batch_free(tes_atom_batch *batch)
{
    free(batch->atoms.records);
    free(batch->atoms.extras.at);
}

static void zero_extras(tes_atom_batch *batch)
{
    const tes_atom_extras extras = batch->atoms.extras;
    memset(extras.at, 0, (size_t)batch->count * (size_t)extras.width * sizeof *extras.at);
}

static int64_t cut_before(const tes_model *model, const tes_repeats *repeats,
                          const tes_atom_record *particles, int64_t number)
{
    if (repeats->blocks.count) return tes_molecule_start(repeats, number);
    const tes_atom *atom = &particles[number % tes_model_atoms_per_copy(model)].atom;
    return number - model->topology.pattern[atom->pattern].migration_index;
}

void tes_make_input_piece(const tes_model *model, const tes_atom_source *source,
                          tes_host_atoms particles, tes_id_range numbers, tes_atom_batch *piece)
{
    const tes_repeats *repeats = source->repeats;
    const int64_t per_copy = tes_model_atoms_per_copy(model);
    const int64_t first = cut_before(model, repeats, particles.records, numbers.first),
                  end = cut_before(model, repeats, particles.records, numbers.end);
    const tes_repeat whole = {.count = 1, .particles.count = (int32_t)per_copy};
    tes_batch_resize(piece, (int)(end - first));
    zero_extras(piece);
    for (int64_t number = first; number < end;) {
        const int64_t copy = number / per_copy, within = number % per_copy;
        const tes_repeat *block = repeats->blocks.count ? tes_block_of(repeats, within) : &whole;
        const tes_index_range own = block->particles;
        const tes_dvec offset = tes_model_copy_offset(model, copy);
        const int64_t block_end = copy * per_copy + tes_end_of_block(block);
        for (int32_t k = (int32_t)((within - block->first_id) % own.count);
             number < end && number < block_end; number++, k = k + 1 < own.count ? k + 1 : 0) {
            tes_atom_record *record = &piece->atoms.records[number - first];
            *record = particles.records[own.first + k];
            for (int column = 0; column < particles.extras.width; column++)
                tes_extras_at(piece->atoms.extras, number - first)[column] =
                    tes_extras_at(particles.extras, record->atom.id)[column];
            record->atom.id += number - k - own.first;
            record->position = tes_add(record->position, offset);
        }
    }
}

typedef struct {
    int64_t id;
    int place;
} placed_id;

static int by_id(const void *a, const void *b)
{
    const int64_t left = ((const placed_id *)a)->id, right = ((const placed_id *)b)->id;
    return (left > right) - (left < right);
}

static bool has_mass(const tes_model *model, const tes_atom *atom)
{
    const tes_pattern *pattern = &model->topology.pattern[atom->pattern];
    return model->topology.group_type[pattern->group_type].mass[pattern->member] > 0;
}

/* Reads a range of ids, for some of the piece's atoms, which lie within it. */
static tes_status read_range(const tes_model *model, const tes_atom_source *source,
                             tes_id_range ids, const placed_id *wanted, int count,
                             tes_atom_batch *piece, tes_atom_batch *scratch, tes_error *err)
{
    tes_batch_resize(scratch, (int)(ids.end - ids.first));
    memset(scratch->atoms.records, 0, (size_t)scratch->count * sizeof(tes_atom_record));
    zero_extras(scratch);
    TES_TRY(source->read(source->context, ids.first, scratch->count, scratch->atoms, err));
    for (const placed_id *w = wanted; w < wanted + count; w++) {
        tes_atom_record *record = &piece->atoms.records[w->place];
        tes_atom atom = record->atom;
        tes_batch_copy(piece, w->place, scratch, (int)(w->id - ids.first));
        memcpy(atom.image, record->atom.image, sizeof atom.image);
        record->atom = atom;
        if (source->stops_massless && !has_mass(model, &atom))
            record->velocity = (tes_dvec){0, 0, 0};
    }
    return TES_OK;
}

tes_status tes_read_input_piece(const tes_model *model, const tes_atom_source *source,
                                tes_atom_batch *piece, tes_atom_batch *scratch, tes_error *err)
{
    const int count = piece->count;
    if (count == 0) return TES_OK;
    placed_id *wanted = tes_reallocate(NULL, (size_t)count, sizeof *wanted);
    tes_id_range all = {INT64_MAX, 0};
    for (int k = 0; k < count; k++) {
        const int64_t id = piece->atoms.records[k].atom.id;
        wanted[k] = (placed_id){id, k};
        all = (tes_id_range){id < all.first ? id : all.first, id < all.end ? all.end : id + 1};
    }
    /* A migration group's ids are nearly always close, but need not be. */
    const bool is_dense = all.end - all.first <= 2 * (int64_t)count;
    tes_status status = TES_OK;
    if (is_dense) status = read_range(model, source, all, wanted, count, piece, scratch, err);
    if (!is_dense) qsort(wanted, (size_t)count, sizeof *wanted, by_id);
    for (int first = 0, end = 1; !is_dense && first < count && status == TES_OK; first = end++) {
        while (end < count && wanted[end].id - wanted[end - 1].id <= WIDEST_GAP &&
               wanted[end].id - wanted[first].id < count)
            end++;
        const tes_id_range ids = {wanted[first].id, wanted[end - 1].id + 1};
        status = read_range(model, source, ids, wanted + first, end - first, piece, scratch, err);
    }
    free(wanted);
    return status;
}
