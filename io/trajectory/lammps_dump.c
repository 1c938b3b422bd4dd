/* LAMMPS's text dump, with the column names that OVITO knows. Shapes are diameters. A row has all
 * of an atom's fields, so rank 0 holds a frame until its thread has made the text. */
#include <inttypes.h>
#include <string.h>

#include "io/trajectory/trajectory.h"

enum { POSITION, AXIS, SCALAR, VELOCITY, ANGMOM, FORCE, TORQUE, PARTS };

static const tes_field FIELDS[PARTS] = {TES_POSITIONS,
                                        TES_QUATERNION_AXES,
                                        TES_QUATERNION_SCALARS,
                                        TES_PRESENT_VELOCITIES,
                                        TES_PRESENT_ANGMOMS,
                                        TES_FORCES,
                                        TES_TORQUES};

/* A frame on its way to the file. */
typedef struct {
    const tes_trajectory *dump;
    tes_frame frame;
    tes_dvec values[];
} held_frame;

static bool has(const held_frame *own, int part)
{
    return own->frame.fields >> FIELDS[part] & 1;
}

/* Where a part of the frame starts among its values. Parts that it lacks take no room. */
static int64_t start_of(const held_frame *own, int part)
{
    int64_t before = 0;
    for (int k = 0; k < part; k++) before += has(own, k);
    return before * own->dump->atoms;
}

static const tes_dvec *held(const held_frame *own, int part)
{
    return own->values + start_of(own, part);
}

static size_t frame_bytes(const tes_trajectory *dump)
{
    return sizeof(held_frame) +
           (size_t)(__builtin_popcount(dump->frame.fields) * dump->atoms) * sizeof(tes_dvec);
}

static void begin(tes_trajectory *dump)
{
    if (dump->file.rank != 0) return;
    held_frame *own = dump->held = tes_allocate(frame_bytes(dump), 1);
    own->dump = dump;
    own->frame = dump->frame;
}

static void put(tes_trajectory *dump, tes_field field, int64_t first, int count,
                const tes_dvec *values)
{
    held_frame *own = dump->held;
    for (int part = 0; part < PARTS && count > 0; part++)
        if (FIELDS[part] == field)
            memcpy(own->values + start_of(own, part) + first, values,
                   (size_t)count * sizeof *values);
}

/* A tilted box is given by the bounds that enclose it. */
static void write_box(const tes_lammps_cell *cell, FILE *file)
{
    const tes_dvec *edge = cell->box.edge;
    const double tilt[] = {edge[1].x, edge[2].x, edge[2].y};
    fprintf(file, "ITEM: BOX BOUNDS %s%s\n", cell->is_triclinic ? "xy xz yz " : "",
            cell->is_open ? "mm mm mm" : "pp pp pp");
    for (int axis = 0; axis < 3; axis++) {
        double low = tes_component(cell->origin, axis), high = low;
        for (int k = 0; k < 3; k++) {
            low += fmin(tes_component(edge[k], axis), 0);
            high += fmax(tes_component(edge[k], axis), 0);
        }
        fprintf(file, "%.15g %.15g", low, high);
        if (cell->is_triclinic) fprintf(file, " %.15g", tilt[axis]);
        fputc('\n', file);
    }
}

static void write_vector(double scale, tes_dvec v, FILE *file)
{
    fprintf(file, " %.8g %.8g %.8g", scale * v.x, scale * v.y, scale * v.z);
}

static void write_row(const held_frame *own, int64_t row, int64_t atom, FILE *file)
{
    const tes_trajectory *dump = own->dump;
    const tes_lammps_cell *cell = &dump->cell;
    const tes_lammps_label label = tes_lammps_label_of(cell->notes, atom);
    fprintf(file, "%" PRId64 " %d", label.id, label.type + 1);
    if (dump->is_unwrapped) {
        write_vector(1, tes_lammps_position(cell, held(own, POSITION)[row]), file);
    } else {
        tes_dvec image;
        write_vector(1, tes_lammps_wrap(cell, held(own, POSITION)[row], &image), file);
        fprintf(file, " %.0f %.0f %.0f", image.x, image.y, image.z);
    }
    fprintf(file, " %.8g", held(own, SCALAR)[row].x);
    write_vector(1, held(own, AXIS)[row], file);
    write_vector(1, cell->notes->diameters.at[label.type], file);
    const double scale[PARTS] = {[VELOCITY] = 1 / cell->units.length,
                                 [ANGMOM] = 1 / cell->units.angmom,
                                 [FORCE] = cell->units.length,
                                 [TORQUE] = 1};
    for (int part = VELOCITY; part < PARTS; part++)
        if (has(own, part)) write_vector(scale[part], held(own, part)[row], file);
    fputc('\n', file);
}

static void write_frame(const void *data, FILE *file)
{
    const held_frame *own = data;
    const tes_trajectory *dump = own->dump;
    fprintf(file, "ITEM: TIMESTEP\n%" PRId64 "\nITEM: NUMBER OF ATOMS\n%" PRId64 "\n",
            own->frame.step, dump->atoms);
    tes_lammps_cell cell = dump->cell;
    tes_lammps_enclose(&cell, held(own, POSITION), dump->atoms);
    write_box(&cell, file);
    fprintf(file, "ITEM: ATOMS id type %s quatw quati quatj quatk shapex shapey shapez%s%s\n",
            dump->is_unwrapped ? "xu yu zu" : "x y z ix iy iz",
            has(own, VELOCITY) ? " vx vy vz angmomx angmomy angmomz" : "",
            has(own, FORCE) ? " fx fy fz tqx tqy tqz" : "");
    int64_t row = 0;
    for (tes_id_range r = tes_selection_next(dump->selection, 0); r.first < r.end;
         r = tes_selection_next(dump->selection, r.end))
        for (int64_t atom = r.first; atom < r.end; atom++) write_row(own, row++, atom, file);
}

static tes_status end(tes_trajectory *dump, TES_UNUSED tes_error *err)
{
    if (dump->file.rank == 0)
        tes_write_queue_add(dump->file.queue,
                            (tes_write){dump->held, frame_bytes(dump), .print = write_frame});
    return TES_OK;
}

const tes_trajectory_format TES_DUMP = {".dump",        INT64_MAX,  TES_GROWING_TEXT,
                                        .begin = begin, .put = put, .end = end};
