/* GROMACS's gro files. A cut keeps the first frame's lines as they are, but for a copy's offset. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "io/structure/pass.h"

/* A line's columns, counted from 0. */
enum { NAME_WIDTH = 5, RESIDUE_NAME = 5, ATOM_NAME = 10, SERIAL = 15, COORDINATES = 20 };
enum { SERIALS = 100000, NARROWEST = 6, WIDEST = 40, BEFORE_DECIMALS = 5 };

/* The distance between the first two decimal points gives the numbers' width. 0 if they are amiss.
 */
static int coordinate_width(const char *line, size_t length)
{
    const char *first = length > COORDINATES ? strchr(line + COORDINATES, '.') : NULL;
    const char *second = first ? strchr(first + 1, '.') : NULL;
    const ptrdiff_t width = second ? second - first : 0;
    return width >= NARROWEST && width <= WIDEST && length >= (size_t)(COORDINATES + 3 * width)
               ? (int)width
               : 0;
}

static void visit_atom(const tes_structure_pass *pass, const char *line)
{
    tes_atom_names names = {0};
    char number[TES_SHORT_NAME_BYTES];
    tes_set_name(number, line, NAME_WIDTH);
    tes_set_name(names.residue, line + RESIDUE_NAME, NAME_WIDTH);
    tes_set_name(names.atom, line + ATOM_NAME, NAME_WIDTH);
    pass->visitor(pass->context, &names, strtoll(number, NULL, 10));
}

static bool move_atom(const tes_structure_pass *pass, char *line, int width, int64_t id)
{
    for (int axis = 0; axis < 3; axis++) {
        char *column = line + COORDINATES + (ptrdiff_t)axis * width;
        double x;
        if (!tes_read_column(column, (size_t)width, &x)) return false;
        tes_print_fixed(column, width, width - BEFORE_DECIMALS,
                        x + tes_component(pass->offset, axis));
    }
    char serial[NAME_WIDTH + 1];
    snprintf(serial, sizeof serial, "%5u", (unsigned)((uint64_t)(id + 1) % SERIALS));
    memcpy(line + SERIAL, serial, NAME_WIDTH);
    return true;
}

static tes_status take_atom(const tes_source *source, tes_structure_pass *pass, tes_error *err)
{
    char *line = source->text.at;
    const int width = coordinate_width(line, (size_t)source->text.count - 1);
    const int64_t id = tes_pass_next_atom(pass);
    if (!width || (id >= 0 && pass->is_tiled && !move_atom(pass, line, width, id)))
        return TES_FAIL_AT(source, source->line, "%s",
                           "this is not an atom's line, with three coordinates from column 21 on");
    if (pass->visitor) visit_atom(pass, line);
    if (id >= 0) fprintf(pass->file, "%s\n", line);
    return TES_OK;
}

static tes_status read_gro(tes_source *source, tes_structure_pass *pass, tes_error *err)
{
    bool found;
    for (int k = 0; k < 2; k++) TES_TRY(tes_source_read_line(source, &found, err));
    const int64_t atoms = strtoll(source->text.at, NULL, 10);
    for (;;) {
        TES_TRY(tes_source_read_line(source, &found, err));
        if (!found)
            return TES_FAIL_AT(source, source->line,
                               "the file ends before its %" PRId64 " atoms and its box do", atoms);
        if (pass->atoms == atoms) break;
        TES_TRY(take_atom(source, pass, err));
    }
    if (pass->file && !pass->is_tiled) fprintf(pass->file, "%s\n", source->text.at);
    return TES_OK;
}

static void begin(const tes_structure_pass *pass)
{
    fprintf(pass->file, "Written by Tessera\n%" PRId64 "\n", pass->selection->count);
}

static void end(const tes_structure_pass *pass)
{
    if (!pass->is_tiled) return;
    const tes_dvec *edge = pass->box.edge;
    const double values[] = {edge[0].x, edge[1].y, edge[2].z, 0,        0,
                             edge[1].x, 0,         edge[2].x, edge[2].y};
    for (int k = 0; k < (tes_box_is_rectangular(&pass->box) ? 3 : TES_COUNT_OF(values)); k++)
        fprintf(pass->file, " %9.5f", values[k]);
    fputc('\n', pass->file);
}

const tes_structure_format TES_GRO_FILE = {".gro", read_gro, begin, end};
