#include "io/coordinates/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/checkpoint/layout.h"

enum { FIRST_ATOM_LINE = 3, LONGEST_EVEN_LINE = 1024 };

/* From this many atoms on, the System holds each molecule type once. */
enum { FEWEST_ATOMS_FOR_REPEATS = 100000 };

bool tes_can_read_in_pieces(const tes_file *file, int64_t atoms)
{
    struct stat found; /* A pipe could not be read again. */
    return atoms >= FEWEST_ATOMS_FOR_REPEATS && !file->text && stat(file->name, &found) == 0 &&
           S_ISREG(found.st_mode);
}

static bool read_at(int descriptor, int64_t offset, void *data, size_t bytes)
{
    errno = 0;
    for (size_t done = 0; done < bytes;) {
        const ssize_t part =
            pread(descriptor, (char *)data + done, bytes - done, offset + (off_t)done);
        if (part <= 0 && errno != EINTR) return false;
        if (part > 0) done += (size_t)part;
    }
    return true;
}

static tes_status cannot_read(const tes_coordinate_file *file, tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT, "cannot read %.900s: %s", file->path,
                    errno ? strerror(errno) : "it has been cut short");
}

/* Whether the line that ends at an offset has the first line's length and ending. */
static bool ends_even_line(const tes_source *source, int64_t offset, int64_t line_bytes)
{
    char text[LONGEST_EVEN_LINE + 1];
    return read_at(fileno(source->file), offset - line_bytes - 1, text, (size_t)line_bytes + 1) &&
           text[0] == '\n' && memchr(text + 1, '\n', (size_t)line_bytes) == text + line_bytes;
}

/* Goes on after the atoms, if a sample of their lines shows them all to be of one length. */
static bool skip_even_lines(tes_gro *gro, const tes_coordinate_file *file, int64_t line_bytes)
{
    enum { SAMPLES = 64 };
    tes_source *source = &gro->source;
    if (source->inflater || line_bytes > LONGEST_EVEN_LINE ||
        file->atoms > source->file_bytes / line_bytes)
        return false;
    for (int64_t k = 1; k <= SAMPLES; k++) {
        const int64_t lines = tes_count_parts(k * file->atoms, SAMPLES);
        if (!ends_even_line(source, file->first_byte + lines * line_bytes, line_bytes))
            return false;
    }
    return tes_source_seek(source, file->first_byte + file->atoms * line_bytes,
                           FIRST_ATOM_LINE - 1 + file->atoms);
}

static tes_status skip_atoms(tes_gro *gro, int64_t count, tes_error *err)
{
    tes_dvec vectors[2];
    for (int64_t k = 0; k < count; k++) TES_TRY(tes_gro_read_atom(gro, NULL, vectors, err));
    return TES_OK;
}

tes_status tes_describe_gro(tes_gro *gro, tes_coordinate_file *file, tes_dvec edge[3],
                            tes_error *err)
{
    *file = (tes_coordinate_file){.kind = TES_GRO_COORDINATES,
                                  .atoms = gro->atoms,
                                  .first_byte = tes_source_offset(&gro->source)};
    snprintf(file->path, sizeof file->path, "%s", gro->source.path);
    TES_TRY(skip_atoms(gro, 1, err));
    file->width = gro->layout.width;
    file->has_velocities = gro->layout.has_velocities;
    const int64_t line_bytes = tes_source_offset(&gro->source) - file->first_byte;
    if (skip_even_lines(gro, file, line_bytes))
        file->line_bytes = line_bytes;
    else
        TES_TRY(skip_atoms(gro, gro->atoms - 1, err));
    return tes_gro_read_box(gro, edge, err);
}

static bool is_read_in_turn(const tes_coordinate_file *file)
{
    return file->kind == TES_GRO_COORDINATES && file->line_bytes == 0;
}

tes_status tes_coordinates_open(tes_coordinate_reader *reader, const tes_coordinate_file *file,
                                tes_error *err)
{
    *reader = (tes_coordinate_reader){.file = file, .descriptor = -1};
    if (is_read_in_turn(file))
        return tes_gro_open(&reader->gro, &(tes_file){.name = file->path}, err);
    reader->descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    return reader->descriptor >= 0 ? TES_OK : cannot_read(file, err);
}

tes_status tes_coordinates_open_together(MPI_Comm comm, tes_coordinate_reader *reader,
                                         const tes_coordinate_file *file, tes_shares *shares,
                                         tes_error *err)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    *reader = (tes_coordinate_reader){.file = file, .descriptor = -1};
    const tes_status status = rank == 0 ? tes_coordinates_open(reader, file, err) : TES_OK;
    const int own = tes_open_on_holders(comm, file->path, reader->descriptor, O_RDONLY, shares);
    if (own >= 0 && rank == 0) close(reader->descriptor);
    if (own >= 0) reader->descriptor = own;
    return status;
}

static tes_status read_in_turn(tes_coordinate_reader *reader, int64_t first, int count,
                               tes_error *err)
{
    tes_gro *gro = &reader->gro;
    if (first < gro->read) {
        tes_source_close(&gro->source);
        TES_TRY(tes_gro_open(gro, &(tes_file){.name = reader->file->path}, err));
    }
    TES_TRY(skip_atoms(gro, first - gro->read, err));
    for (int k = 0; k < count; k++) {
        tes_dvec vectors[2];
        TES_TRY(
            tes_gro_read_atom(gro, reader->reads_labels ? &reader->labels[k] : NULL, vectors, err));
        reader->positions[k] = vectors[0];
        reader->velocities[k] = vectors[1];
    }
    return TES_OK;
}

static const char *read_bytes(tes_coordinate_reader *reader, int64_t offset, int64_t bytes)
{
    reader->bytes.at = tes_make_room(reader->bytes.at, &reader->bytes.capacity, bytes, 1);
    return read_at(reader->descriptor, offset, reader->bytes.at, (size_t)bytes) ? reader->bytes.at
                                                                                : NULL;
}

static tes_status read_even_lines(tes_coordinate_reader *reader, int64_t first, int count,
                                  tes_error *err)
{
    const tes_coordinate_file *file = reader->file;
    const tes_gro_layout layout = {file->width, file->has_velocities};
    const int64_t bytes = file->line_bytes;
    const char *line = read_bytes(reader, file->first_byte + first * bytes, count * bytes);
    if (!line) return cannot_read(file, err);
    for (int k = 0; k < count; k++, line += bytes) {
        const size_t length = (size_t)bytes - 1 - (line[bytes - 2] == '\r');
        tes_dvec vectors[2];
        if (memchr(line, '\n', (size_t)bytes) != line + bytes - 1 ||
            !tes_gro_parse_vectors(line, length, layout, vectors))
            return TES_FAIL(err, TES_EINPUT,
                            "%.700s:%" PRId64 ": \"%.*s\" should be atom %" PRId64 " of %" PRId64
                            ", with the columns and the length of the other atoms' lines",
                            file->path, FIRST_ATOM_LINE + first + k, tes_min((int)length, 100),
                            line, first + k + 1, file->atoms);
        reader->positions[k] = vectors[0];
        reader->velocities[k] = vectors[1];
        if (reader->reads_labels) reader->labels[k] = tes_gro_parse_label(line);
    }
    return TES_OK;
}

/* A checkpoint has all positions, then all velocities, and then all images. */
static tes_status read_saved(tes_coordinate_reader *reader, int64_t first, int count,
                             tes_error *err)
{
    const tes_coordinate_file *file = reader->file;
    const int64_t vector = sizeof(tes_dvec), image = sizeof(tes_saved_image);
    const int64_t velocities_at = file->first_byte + file->atoms * vector;
    const size_t bytes = (size_t)(count * vector);
    const tes_saved_image *images = (const tes_saved_image *)read_bytes(
        reader, velocities_at + file->atoms * vector + first * image, count * image);
    if (!images ||
        !read_at(reader->descriptor, file->first_byte + first * vector, reader->positions, bytes) ||
        !read_at(reader->descriptor, velocities_at + first * vector, reader->velocities, bytes))
        return cannot_read(file, err);
    for (int k = 0; k < count; k++) {
        const int32_t *edges = images[k].edges;
        reader->positions[k] =
            tes_add(reader->positions[k], tes_box_point(&file->box, edges[0], edges[1], edges[2]));
    }
    return TES_OK;
}

tes_status tes_coordinates_read(tes_coordinate_reader *reader, int64_t first, int count,
                                tes_error *err)
{
    if (count > reader->capacity || !reader->positions) {
        const size_t room = (size_t)(reader->capacity = count + count / 8);
        reader->positions = tes_reallocate(reader->positions, room, sizeof *reader->positions);
        reader->velocities = tes_reallocate(reader->velocities, room, sizeof *reader->velocities);
        reader->labels = tes_reallocate(reader->labels, room, sizeof *reader->labels);
    }
    if (count == 0) return TES_OK;
    if (reader->file->kind == TES_SAVED_COORDINATES) return read_saved(reader, first, count, err);
    return is_read_in_turn(reader->file) ? read_in_turn(reader, first, count, err)
                                         : read_even_lines(reader, first, count, err);
}

/* A checkpoint's molecules are whole already. */
void tes_coordinates_make_whole(const tes_coordinate_reader *reader, const tes_repeats *repeats,
                                int64_t first, int count)
{
    if (reader->file->kind != TES_GRO_COORDINATES || count == 0) return;
    const tes_repeat *block = tes_block_of(repeats, first);
    for (int k = 0; k < count; k += block->particles.count) {
        if (first + k == tes_end_of_block(block)) block++;
        tes_make_instance_whole(repeats, block, &reader->file->box, reader->positions + k);
    }
}

tes_status tes_coordinates_append(tes_coordinate_reader *reader, int64_t first, int64_t count,
                                  tes_state *state, tes_error *err)
{
    for (int64_t done = 0; done < count; done += TES_LARGEST_PIECE) {
        const int part = count - done < TES_LARGEST_PIECE ? (int)(count - done) : TES_LARGEST_PIECE;
        TES_TRY(tes_coordinates_read(reader, first + done, part, err));
        for (int k = 0; k < part; k++) {
            TES_APPEND(state->positions, reader->positions[k]);
            if (reader->file->has_velocities) TES_APPEND(state->velocities, reader->velocities[k]);
        }
    }
    return TES_OK;
}

void tes_coordinates_close(tes_coordinate_reader *reader)
{
    if (reader->descriptor >= 0) close(reader->descriptor);
    tes_source_close(&reader->gro.source);
    free(reader->positions);
    free(reader->velocities);
    free(reader->labels);
    free(reader->bytes.at);
}
