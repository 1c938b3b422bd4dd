#include "io/checkpoint/checkpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "io/checkpoint/head.h"
#include "io/checkpoint/layout.h"
#include "kernels/ellipsoids.h"

static const char MAGIC[] = TES_CHECKPOINT_MAGIC;

enum { CHUNK = 1 << 15 };

const tes_field TES_SAVED_FIELD[] = {TES_STORED_POSITIONS, TES_VELOCITIES, TES_IMAGES};

/* The parts of the atoms are numbered: the fields, and then the columns of the extras. */
static bool is_images(int part)
{
    return part < TES_SAVED_FIELDS && TES_SAVED_FIELD[part] == TES_IMAGES;
}

static size_t size_of(int part)
{
    return is_images(part) ? sizeof(tes_saved_image) : sizeof(tes_dvec);
}

static int rigid_columns(const tes_checkpoint *checkpoint)
{
    return checkpoint->is_rigid ? TES_RIGID_COLUMNS : 0;
}

int tes_checkpoint_columns(const tes_checkpoint_reader *reader)
{
    int64_t columns = rigid_columns(&reader->head);
    for (const tes_keyed_state *state = NULL;
         (state = tes_next_keyed_state(&reader->sections, state));)
        columns += state->columns;
    return columns > TES_MOST_KEYED_COLUMNS ? -1 : (int)columns;
}

static int64_t start_of(const tes_checkpoint_reader *reader, int field)
{
    int64_t at = reader->atoms_at;
    for (int k = 0; k < field; k++) at += reader->head.atoms * (int64_t)size_of(k);
    return at;
}

int tes_checkpoint_ranks(const tes_checkpoint *checkpoint)
{
    return (int)(checkpoint->rank_grid[0] * checkpoint->rank_grid[1] * checkpoint->rank_grid[2]);
}

static bool checksum_holds(FILE *file, int64_t bytes)
{
    unsigned char block[1 << 16];
    unsigned long found = 0;
    uint32_t stored;
    if (fseeko(file, 0, SEEK_SET) != 0) return false;
    for (int64_t left = bytes - (int64_t)sizeof stored; left > 0; left -= (int64_t)sizeof block) {
        const size_t length = left < (int64_t)sizeof block ? (size_t)left : sizeof block;
        if (fread(block, 1, length, file) != length) return false;
        found = crc32_z(found, block, length);
    }
    return fread(&stored, sizeof stored, 1, file) == 1 && stored == found;
}

static bool ranks_hold(const tes_checkpoint_reader *reader)
{
    const int ranks = tes_checkpoint_ranks(&reader->head);
    for (int axis = 0, stride = ranks; axis < 3; axis++) {
        const int bricks = (int)reader->head.rank_grid[axis];
        stride /= bricks;
        for (int rank = 0; rank < ranks; rank++) {
            const double boundary = reader->ranks[rank].boundary[axis];
            const bool rises = rank / stride % bricks == 0
                                   ? boundary == 0
                                   : boundary >= reader->ranks[rank - stride].boundary[axis];
            if (!rises || boundary > 1 ||
                boundary != reader->ranks[rank - rank % stride].boundary[axis] ||
                !isfinite(reader->ranks[rank].momentum[axis]))
                return false;
        }
    }
    return true;
}

static bool field_holds(const tes_checkpoint_reader *reader, int field)
{
    /* Stored positions lie about the box, and quaternions have length 1. */
    static const double MOST[] = {1e7, 1e100, 0, 2, 2, 1e100};
    if (is_images(field)) return true;
    if (fseeko(reader->file, start_of(reader, field), SEEK_SET) != 0) return false;
    for (int64_t k = 0; k < reader->head.atoms; k++) {
        tes_dvec v;
        if (fread_unlocked(&v, sizeof v, 1, reader->file) != 1 ||
            !(fabs(v.x) + fabs(v.y) + fabs(v.z) < MOST[field]))
            return false;
    }
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *read_body(tes_checkpoint_reader *reader, int64_t bytes)
{
    const size_t ranks = (size_t)tes_checkpoint_ranks(&reader->head);
    const int64_t section_bytes = reader->head.section_bytes;
    reader->atoms_at =
        ftello(reader->file) + (int64_t)(ranks * sizeof *reader->ranks) + section_bytes;
    if (reader->atoms_at > bytes) return "size";
    reader->ranks = tes_allocate(ranks, sizeof *reader->ranks);
    if (fread(reader->ranks, sizeof *reader->ranks, ranks, reader->file) != ranks ||
        !ranks_hold(reader))
        return "table of ranks";
    reader->sections =
        (tes_sections){tes_allocate((size_t)section_bytes, 1), section_bytes, section_bytes};
    if (fread(reader->sections.at, 1, (size_t)section_bytes, reader->file) !=
            (size_t)section_bytes ||
        !tes_sections_hold(&reader->sections))
        return "list of sections";
    const int columns = tes_checkpoint_columns(reader);
    if (columns < 0 ||
        start_of(reader, TES_SAVED_FIELDS + columns) + (int64_t)sizeof(uint32_t) != bytes)
        return "size";
    for (int field = 0; field < TES_SAVED_FIELDS + rigid_columns(&reader->head); field++)
        if (!field_holds(reader, field)) return "table of atoms";
    return NULL;
}

/* The checksum comes first, so that a damaged version number does not pass for a later format. */
static tes_status check(tes_checkpoint_reader *reader, const char *path, int64_t bytes,
                        tes_error *err)
{
    char line[64] = "";
    if (bytes == 0) return TES_FAIL(err, TES_EINPUT, "%.900s is empty", path);
    if (!fgets(line, sizeof line, reader->file) || strncmp(line, MAGIC, strlen(MAGIC)) != 0)
        return TES_FAIL(err, TES_EINPUT, "%.900s is not a Tessera checkpoint", path);
    const int64_t head_at = ftello(reader->file);
    if (!checksum_holds(reader->file, bytes) || fseeko(reader->file, head_at, SEEK_SET) != 0)
        return TES_FAIL(err, TES_EINPUT, "%.900s is cut short or altered: its checksum is wrong",
                        path);
    const long version = strtol(line + strlen(MAGIC), NULL, 10);
    if (version < TES_PLAIN_FORMAT || version > TES_KEYED_FORMAT) {
        reader->is_damaged = false;
        return TES_FAIL(
            err, TES_EINPUT,
            "%.900s has format %ld, which needs a later Tessera; this one reads up to %d", path,
            version, TES_KEYED_FORMAT);
    }
    reader->head.is_rigid = version == TES_RIGID_FORMAT;
    const char *wrong =
        tes_read_checkpoint_head(reader->file, version >= TES_SECTIONS_FORMAT, &reader->head);
    if (!wrong) wrong = read_body(reader, bytes);
    return wrong ? TES_FAIL(err, TES_EINPUT, "%.900s is damaged: its %s is not valid", path, wrong)
                 : TES_OK;
}

tes_status tes_checkpoint_adopt(tes_checkpoint_reader *reader, FILE *file, int64_t bytes,
                                const char *name, tes_error *err)
{
    *reader = (tes_checkpoint_reader){.file = file, .is_damaged = true};
    if (file && bytes >= 0) {
        const tes_status status = check(reader, name, bytes, err);
        if (!ferror(file)) return status;
    }
    reader->is_damaged = false;
    return TES_FAIL(err, TES_EIO, "%.900s: cannot read it: %s", name, strerror(errno));
}

tes_status tes_checkpoint_open(tes_checkpoint_reader *reader, const char *path, tes_error *err)
{
    FILE *file = fopen(path, "rb");
    struct stat found;
    const int64_t bytes = file && fstat(fileno(file), &found) == 0 ? found.st_size : -1;
    return tes_checkpoint_adopt(reader, file, bytes, path, err);
}

static void read_run(const tes_checkpoint_reader *reader, int field, int64_t first, int count,
                     void *values)
{
    const size_t size = size_of(field);
    const int64_t at = start_of(reader, field) + first * (int64_t)size;
    if (fseeko(reader->file, at, SEEK_SET) != 0 ||
        fread(values, size, (size_t)count, reader->file) != (size_t)count)
        tes_abort("the checkpoint has changed while it was being read");
}

void tes_checkpoint_fill(const tes_checkpoint_reader *reader, int64_t first, int count,
                         tes_atom_record *atom_records)
{
    int32_t *place = tes_allocate((size_t)count, sizeof *place);
    tes_dvec *position = tes_allocate(CHUNK, sizeof *position),
             *velocity = tes_allocate(CHUNK, sizeof *velocity);
    tes_saved_image *images = tes_allocate(CHUNK, sizeof *images);
    for (int k = 0; k < count; k++) place[atom_records[k].atom.id] = k;
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int length = tes_min(CHUNK, count - (int)done);
        read_run(reader, 0, first + done, length, position);
        read_run(reader, 1, first + done, length, velocity);
        read_run(reader, 2, first + done, length, images);
        for (int k = 0; k < length; k++) {
            tes_atom_record *atom_record = &atom_records[place[done + k]];
            atom_record->position = position[k];
            atom_record->velocity = velocity[k];
            memcpy(atom_record->atom.image, &images[k], sizeof images[k]);
        }
    }
    free(images);
    free(velocity);
    free(position);
    free(place);
}

void tes_checkpoint_fill_column(const tes_checkpoint_reader *reader, int column, int64_t first,
                                int count, tes_atom_extras extras)
{
    tes_dvec *values = tes_allocate((size_t)count, sizeof *values);
    read_run(reader, TES_SAVED_FIELDS + column, first, count, values);
    for (int64_t k = 0; k < count; k++) *tes_extras_at(extras, k) = values[k];
    free(values);
}

void tes_checkpoint_close(tes_checkpoint_reader *reader)
{
    if (reader->file) fclose(reader->file);
    free(reader->ranks);
    free(reader->sections.at);
    *reader = (tes_checkpoint_reader){0};
}
