/* CHARMM's DCD format, with any box in every frame. */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/trajectory.h"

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

static void write_at(tes_trajectory *dcd, int64_t offset, const void *data, size_t bytes)
{
    if (fseeko(dcd->output.file, offset, SEEK_SET) == 0)
        fwrite(data, 1, bytes, dcd->output.file);
    else
        dcd->problem = errno;
}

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

/* Step numbers are 32-bit here. Past that, frames count as steps and the time step grows; past even
 * that, they count from 0. */
static void write_header(tes_trajectory *dcd, int64_t last_step)
{
    const int64_t unit = last_step > INT32_MAX || dcd->interval > INT32_MAX ? dcd->interval : 1;
    if (last_step / unit > INT32_MAX) last_step = (dcd->frames - 1) * dcd->interval;
    const int64_t first_step = last_step - (dcd->frames - 1) * dcd->interval;
    header head = {
        .control_open = 84,
        .magic = {'C', 'O', 'R', 'D'},
        .frames = (int32_t)dcd->frames,
        .first_step = (int32_t)(first_step / unit),
        .interval = (int32_t)(dcd->interval / unit),
        .last_step = (int32_t)(last_step / unit),
        .dt = (float)((double)unit * dcd->dt / PS_PER_AKMA),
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
    write_at(dcd, 0, &head, sizeof head);
}

static void take_up(tes_trajectory *dcd)
{
    const int64_t bytes = ftello(dcd->output.file);
    if (bytes <= 0) return;
    dcd->frames = (bytes - (int64_t)sizeof(header)) / (box_bytes(dcd) + 3 * row_bytes(dcd));
    write_header(dcd, dcd->frame.step - dcd->interval);
}

/* LAMMPS input keeps its own unit of length, as in the files that LAMMPS writes. */
static double length_factor(const tes_trajectory *dcd)
{
    return dcd->cell.notes ? 1 / dcd->cell.units.length : ANGSTROMS_PER_NM;
}

static void put(tes_trajectory *dcd, TES_UNUSED tes_field field, int64_t first, int count,
                const tes_dvec *values)
{
    float *row = tes_allocate((size_t)count, sizeof *row);
    for (int axis = 0; axis < 3; axis++) {
        const double origin = tes_component(dcd->cell.origin, axis), factor = length_factor(dcd);
        for (int k = 0; k < count; k++)
            row[k] = (float)(origin + factor * tes_component(values[k], axis));
        write_at(dcd, record_offset(dcd, axis) + MARK_BYTES + first * (int64_t)sizeof *row, row,
                 (size_t)count * sizeof *row);
    }
    free(row);
}

static void mark_record(tes_trajectory *dcd, int axis, int32_t bytes)
{
    write_at(dcd, record_offset(dcd, axis), &bytes, sizeof bytes);
    write_at(dcd, record_offset(dcd, axis) + MARK_BYTES + bytes, &bytes, sizeof bytes);
}

static double cosine(const tes_box *box, int a, int b)
{
    return tes_dot(tes_normalise(box->edge[a]), tes_normalise(box->edge[b]));
}

/* The header counts a frame only once that is whole. */
static tes_status end(tes_trajectory *dcd, tes_error *err)
{
    const tes_box *box = &dcd->frame.box;
    const double cell[6] = {length_factor(dcd) * tes_length(box->edge[0]),
                            cosine(box, 0, 1),
                            length_factor(dcd) * tes_length(box->edge[1]),
                            cosine(box, 0, 2),
                            cosine(box, 1, 2),
                            length_factor(dcd) * tes_length(box->edge[2])};
    if (dcd->has_box) {
        write_at(dcd, record_offset(dcd, -1) + MARK_BYTES, cell, sizeof cell);
        mark_record(dcd, -1, BOX_BYTES);
    }
    for (int axis = 0; axis < 3; axis++) mark_record(dcd, axis, (int32_t)(dcd->atoms * 4));
    errno = dcd->problem;
    if (dcd->problem) return tes_cannot_write(dcd->output.path, err);
    TES_TRY(tes_output_flush(&dcd->output, err));
    dcd->frames++;
    write_header(dcd, dcd->frame.step);
    return TES_OK;
}

/* A record's length in bytes is a 32-bit number. */
const tes_format TES_DCD = {"trajectory.dcd", INT32_MAX / 4, .take_up = take_up, .put = put,
                            .end = end};
