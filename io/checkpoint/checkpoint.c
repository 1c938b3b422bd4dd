#include "io/checkpoint/checkpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "io/checkpoint/checking.h"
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

static int64_t start_of_share(int64_t items, int share, int shares)
{
    return items / shares * share + items % shares * share / shares;
}

bool tes_checkpoint_sum(const tes_checkpoint_reader *reader, int share, int shares, uint32_t *sum)
{
    unsigned char block[1 << 16];
    uint32_t stored = 0;
    const int64_t summed = reader->bytes - (int64_t)sizeof stored,
                  first = start_of_share(summed, share, shares),
                  end = start_of_share(summed, share + 1, shares);
    unsigned long found = 0;
    if (fseeko(reader->file, first, SEEK_SET) != 0) return false;
    for (int64_t left = end - first; left > 0; left -= (int64_t)sizeof block) {
        const size_t length = left < (int64_t)sizeof block ? (size_t)left : sizeof block;
        if (fread(block, 1, length, reader->file) != length) return false;
        found = crc32_z(found, block, length);
    }
    if (share + 1 == shares && fread(&stored, sizeof stored, 1, reader->file) != 1) return false;
    *sum = tes_checksum_before((uint32_t)found, summed - end) ^ stored;
    return true;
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

static bool field_holds(const tes_checkpoint_reader *reader, int field, int64_t first, int64_t end)
{
    /* Stored positions lie about the box, and quaternions have length 1. */
    static const double MOST[] = {1e7, 1e100, 0, 2, 2, 1e100};
    enum { AT_ONCE = 2048 };
    if (is_images(field)) return true;
    tes_dvec v[AT_ONCE];
    bool holds =
        fseeko(reader->file, start_of(reader, field) + first * (int64_t)sizeof *v, SEEK_SET) == 0;
    for (; first < end && holds; first += AT_ONCE) {
        const size_t count = end - first < AT_ONCE ? (size_t)(end - first) : AT_ONCE;
        if (fread(v, sizeof *v, count, reader->file) != count) return false;
        for (size_t k = 0; k < count; k++)
            holds &= fabs(v[k].x) + fabs(v[k].y) + fabs(v[k].z) < MOST[field];
    }
    return holds;
}

bool tes_checkpoint_atoms_hold(const tes_checkpoint_reader *reader, int share, int shares)
{
    const int64_t atoms = reader->head.atoms;
    for (int field = 0; field < TES_SAVED_FIELDS + rigid_columns(&reader->head); field++)
        if (!field_holds(reader, field, start_of_share(atoms, share, shares),
                         start_of_share(atoms, share + 1, shares)))
            return false;
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *read_body(tes_checkpoint_reader *reader)
{
    const int64_t bytes = reader->bytes;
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
    return NULL;
}

tes_status tes_checkpoint_unreadable(tes_checkpoint_reader *reader, tes_error *err)
{
    reader->is_damaged = false;
    return TES_FAIL(err, TES_EIO, "%.900s: cannot read it: %s", reader->path, strerror(errno));
}

tes_status tes_checkpoint_refuse(const tes_checkpoint_reader *reader, const char *part,
                                 tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT, "%.900s is damaged: its %s is not valid", reader->path, part);
}

static tes_status start(tes_checkpoint_reader *reader, FILE *file, int64_t bytes, const char *name,
                        tes_error *err)
{
    const int reason = errno;
    *reader = (tes_checkpoint_reader){.file = file, .bytes = bytes, .is_damaged = true};
    snprintf(reader->path, sizeof reader->path, "%s", name);
    errno = reason;
    if (!file || bytes < 0) return tes_checkpoint_unreadable(reader, err);
    if (bytes == 0) return TES_FAIL(err, TES_EINPUT, "%.900s is empty", name);
    char line[sizeof MAGIC];
    if (fgets(line, sizeof line, file) && strcmp(line, MAGIC) == 0) return TES_OK;
    if (ferror(file)) return tes_checkpoint_unreadable(reader, err);
    return TES_FAIL(err, TES_EINPUT, "%.900s is not a Tessera checkpoint", name);
}

tes_status tes_checkpoint_start(tes_checkpoint_reader *reader, const char *path, tes_error *err)
{
    FILE *file = fopen(path, "rb");
    struct stat found;
    const int64_t bytes = file && fstat(fileno(file), &found) == 0 ? found.st_size : -1;
    return start(reader, file, bytes, path, err);
}

/* The checksum comes first, so that a damaged version number does not pass for a later format. */
tes_status tes_checkpoint_read_head(tes_checkpoint_reader *reader, bool is_sound, tes_error *err)
{
    char line[32] = "";
    if (!is_sound || fseeko(reader->file, (off_t)strlen(MAGIC), SEEK_SET) != 0 ||
        !fgets(line, sizeof line, reader->file))
        return TES_FAIL(err, TES_EINPUT, "%.900s is cut short or altered: its checksum is wrong",
                        reader->path);
    const long version = strtol(line, NULL, 10);
    if (version < TES_PLAIN_FORMAT || version > TES_KEYED_FORMAT) {
        reader->is_damaged = false;
        return TES_FAIL(
            err, TES_EINPUT,
            "%.900s has format %ld, which needs a later Tessera; this one reads up to %d",
            reader->path, version, TES_KEYED_FORMAT);
    }
    reader->head.is_rigid = version == TES_RIGID_FORMAT;
    const char *wrong =
        tes_read_checkpoint_head(reader->file, version >= TES_SECTIONS_FORMAT, &reader->head);
    if (!wrong) wrong = read_body(reader);
    if (ferror(reader->file)) return tes_checkpoint_unreadable(reader, err);
    return wrong ? tes_checkpoint_refuse(reader, wrong, err) : TES_OK;
}

static tes_status check_alone(tes_checkpoint_reader *reader, tes_error *err)
{
    uint32_t sum;
    errno = EIO;
    if (!tes_checkpoint_sum(reader, 0, 1, &sum)) return tes_checkpoint_unreadable(reader, err);
    TES_TRY(tes_checkpoint_read_head(reader, sum == 0, err));
    return tes_checkpoint_atoms_hold(reader, 0, 1)
               ? TES_OK
               : tes_checkpoint_refuse(reader, "table of atoms", err);
}

tes_status tes_checkpoint_adopt(tes_checkpoint_reader *reader, FILE *file, int64_t bytes,
                                const char *name, tes_error *err)
{
    TES_TRY(start(reader, file, bytes, name, err));
    return check_alone(reader, err);
}

tes_status tes_checkpoint_open(tes_checkpoint_reader *reader, const char *path, tes_error *err)
{
    TES_TRY(tes_checkpoint_start(reader, path, err));
    return check_alone(reader, err);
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
    const size_t room = (size_t)tes_min(CHUNK, count);
    tes_dvec *position = tes_allocate(room, sizeof *position),
             *velocity = tes_allocate(room, sizeof *velocity);
    tes_saved_image *images = tes_allocate(room, sizeof *images);
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int length = tes_min(CHUNK, count - (int)done);
        read_run(reader, 0, first + done, length, position);
        read_run(reader, 1, first + done, length, velocity);
        read_run(reader, 2, first + done, length, images);
        for (int k = 0; k < length; k++) {
            tes_atom_record *atom_record = &atom_records[done + k];
            atom_record->position = position[k];
            atom_record->velocity = velocity[k];
            memcpy(atom_record->atom.image, &images[k], sizeof images[k]);
        }
    }
    free(images);
    free(velocity);
    free(position);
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
