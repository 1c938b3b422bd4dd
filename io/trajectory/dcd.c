/* CHARMM's DCD format, with any box in every frame. */
#include <unistd.h>

#include "base/memory.h"
#include "io/trajectory/trajectory.h"

static const double ANGSTROMS_PER_NM = 10, PS_PER_AKMA = 0.04888821;

/* Fortran records: each lies between two copies of its length. */
typedef struct {
    int32_t control_open;
    char magic[4];
    int32_t frames, first_step, interval, last_step, unused[5];
    float dt;
    int32_t has_box, reserved[8], charmm_version, control_close;
    int32_t title_open, title_lines;
    char title[80];
    int32_t title_close;
    int32_t atoms_open, atoms, atoms_close;
} header;

enum { MARK_BYTES = sizeof(int32_t), BOX_BYTES = 6 * sizeof(double) };

static int64_t box_bytes(const tes_trajectory *dcd)
{
    return dcd->has_box ? BOX_BYTES + 2 * MARK_BYTES : 0;
}

static int64_t row_bytes(const tes_trajectory *dcd)
{
    return dcd->atoms * (int64_t)sizeof(float) + 2 * (int64_t)MARK_BYTES;
}

/* Where the frame at hand has the record of an axis; axis -1 is its box. */
static int64_t record_offset(const tes_trajectory *dcd, int axis)
{
    const int64_t frame =
        (int64_t)sizeof(header) + dcd->frames * (box_bytes(dcd) + 3 * row_bytes(dcd));
    return axis < 0 ? frame : frame + box_bytes(dcd) + axis * row_bytes(dcd);
}

/* Readers take a frame's time to be its step number times the time step, which is wrong once the
 * time step has changed. So the header counts the time, in the largest part of a step that divides
 * it. Its numbers are 32-bit: past that the unit grows, up to a frame. Returns how many of those
 * units make a frame. */
static double units_per_frame(const tes_trajectory *dcd, double first, double last)
{
    static const double MOST_PARTS = 1000;
    const double interval = (double)dcd->interval, steps = first * interval;
    int parts = 1;
    while (parts < MOST_PARTS && fabs(remainder(steps * parts, 1)) > 1 / MOST_PARTS) parts++;
    const double most = floor(INT32_MAX / (fmax(fabs(first), fabs(last)) + 1));
    if (interval * parts <= most) return interval * parts;
    return fabs(remainder(steps, interval)) < 0.5 ? 1 : fmax(most, 1);
}

/* `last` is the last frame's time, in intervals. If even that is past 32 bits, the header's time
 * starts at 0. */
static void write_header(tes_trajectory *dcd, double last)
{
    const double intervals = (double)(dcd->frames - 1);
    if (!(fabs(last) + intervals < INT32_MAX)) last = intervals;
    const double units = units_per_frame(dcd, last - intervals, last);
    const double first = round((last - intervals) * units);
    header head = {
        .control_open = 84,
        .magic = {'C', 'O', 'R', 'D'},
        .frames = (int32_t)dcd->frames,
        .first_step = (int32_t)first,
        .interval = (int32_t)units,
        .last_step = (int32_t)(first + intervals * units),
        .dt = (float)((double)dcd->interval / units * dcd->dt / PS_PER_AKMA),
        .has_box = dcd->has_box,
        .charmm_version = 24,
        .control_close = 84,
        .title_open = 84,
        .title_lines = 1,
        .title = "Written by Tessera",
        .title_close = 84,
        .atoms_open = 4,
        .atoms = (int32_t)dcd->atoms,
        .atoms_close = 4,
    };
    tes_shared_write_last(&dcd->file, 0, &head, sizeof head);
}

static double time_in_intervals(const tes_trajectory *dcd)
{
    if (dcd->has_uneven_steps) return (double)dcd->frame.step / (double)dcd->interval;
    const double ps = dcd->time_unit > 0 ? dcd->time_unit : 1;
    return dcd->frame.time * ps / (dcd->dt * (double)dcd->interval);
}

/* Counts the frames that the file holds. All of them have a box or none has, so its header decides
 * that. */
static void resume(tes_trajectory *dcd)
{
    tes_shared_file *file = &dcd->file;
    if (file->size <= 0) return;
    header head;
    if (file->rank == 0 && pread(file->descriptor, &head, sizeof head, 0) == sizeof head)
        dcd->has_box = head.has_box;
    MPI_Bcast(&dcd->has_box, 1, MPI_C_BOOL, 0, file->comm);
    dcd->frames = (file->size - (int64_t)sizeof(header)) / (box_bytes(dcd) + 3 * row_bytes(dcd));
    if (file->rank == 0) write_header(dcd, time_in_intervals(dcd) - 1);
}

static double length_factor(const tes_trajectory *dcd)
{
    return dcd->length_unit > 0 ? 1 / dcd->length_unit : ANGSTROMS_PER_NM;
}

static void put(tes_trajectory *dcd, TES_UNUSED tes_field field, int64_t first, int count,
                const tes_dvec *values)
{
    for (int axis = 0; axis < 3 && count > 0; axis++) {
        float *row = tes_reallocate(NULL, (size_t)count, sizeof *row);
        const double origin = tes_component(dcd->origin, axis), factor = length_factor(dcd);
        for (int k = 0; k < count; k++)
            row[k] = (float)(origin + factor * tes_component(values[k], axis));
        tes_shared_write(&dcd->file,
                         record_offset(dcd, axis) + MARK_BYTES + first * (int64_t)sizeof *row, row,
                         (size_t)count * sizeof *row);
    }
}

static void mark_record(tes_trajectory *dcd, int axis, int32_t bytes)
{
    const int64_t start = record_offset(dcd, axis);
    tes_shared_copy(&dcd->file, start, &bytes, sizeof bytes);
    (axis == 2 ? tes_shared_write_last : tes_shared_copy)(&dcd->file, start + MARK_BYTES + bytes,
                                                          &bytes, sizeof bytes);
}

static double cosine(const tes_box *box, int a, int b)
{
    return tes_dot(tes_normalise(box->edge[a]), tes_normalise(box->edge[b]));
}

static void write_box_and_marks(tes_trajectory *dcd)
{
    const tes_box *box = &dcd->frame.box;
    const double cell[6] = {length_factor(dcd) * tes_length(box->edge[0]),
                            cosine(box, 0, 1),
                            length_factor(dcd) * tes_length(box->edge[1]),
                            cosine(box, 0, 2),
                            cosine(box, 1, 2),
                            length_factor(dcd) * tes_length(box->edge[2])};
    if (dcd->has_box) {
        tes_shared_copy(&dcd->file, record_offset(dcd, -1) + MARK_BYTES, cell, sizeof cell);
        mark_record(dcd, -1, BOX_BYTES);
    }
    for (int axis = 0; axis < 3; axis++) mark_record(dcd, axis, (int32_t)(dcd->atoms * 4));
}

/* The header counts a frame only once the frame is whole. */
static tes_status end(tes_trajectory *dcd, TES_UNUSED tes_error *err)
{
    if (dcd->file.rank == 0) write_box_and_marks(dcd);
    dcd->frames++;
    dcd->file.size = record_offset(dcd, -1);
    if (dcd->file.rank == 0) write_header(dcd, time_in_intervals(dcd));
    return TES_OK;
}

static bool copy_header(int from, int64_t from_end, int to, int64_t to_end)
{
    header head;
    if (pread(from, &head, sizeof head, 0) != sizeof head) return false;
    const tes_trajectory like = {.atoms = head.atoms, .has_box = head.has_box};
    const int64_t frame = box_bytes(&like) + 3 * row_bytes(&like), start = sizeof head;
    head.frames = (int32_t)((to_end - start) / frame);
    head.last_step = (int32_t)(head.first_step + ((from_end - start) / frame - 1) * head.interval);
    head.first_step = (int32_t)(head.last_step - (int64_t)(head.frames - 1) * head.interval);
    return pwrite(to, &head, sizeof head, 0) == sizeof head;
}

/* A record's length in bytes is a 32-bit number. */
const tes_trajectory_format TES_DCD = {".dcd",
                                       INT32_MAX / 4,
                                       TES_GROWING_FILE,
                                       .resume = resume,
                                       .put = put,
                                       .end = end,
                                       .header_bytes = sizeof(header),
                                       .copy_header = copy_header};
