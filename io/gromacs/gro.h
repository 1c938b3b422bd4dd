/* GROMACS's .gro format: a title, a count, a line of fixed columns for each atom, and the box. All
 * local. */
#ifndef TES_IO_GROMACS_GRO_H
#define TES_IO_GROMACS_GRO_H

#include "io/source.h"
#include "system/gromacs_notes.h"

enum {
    TES_GRO_LABEL_COLUMNS = 20, /**< The columns before an atom's first number. */
    TES_GRO_USUAL_WIDTH = 8,
    TES_GRO_WIDEST = 30,
    TES_GRO_LINE_BYTES = TES_GRO_LABEL_COLUMNS + 6 * TES_GRO_WIDEST + 2
};

/** What all atoms' lines have in common. */
typedef struct {
    int width; /**< The columns of each number. */
    bool has_velocities;
} tes_gro_layout;

/** A file being read. `source.text` holds the latest line. */
typedef struct {
    tes_source source;
    int64_t atoms, read;
    tes_gro_layout layout; /**< Known once an atom has been read. */
} tes_gro;

/** Reads the title and the count. Close `gro->source` also on failure. */
TES_NODISCARD tes_status tes_gro_open(tes_gro *gro, const tes_file *file, tes_error *err);

/** Reads the next atom: its position, and its velocity or zero. `label` may be NULL. */
TES_NODISCARD tes_status tes_gro_read_atom(tes_gro *gro, tes_gro_label *label, tes_dvec vectors[2],
                                           tes_error *err);

/** Reads the box's edges as they are given, after the last atom. They may be zero. */
TES_NODISCARD tes_status tes_gro_read_box(tes_gro *gro, tes_dvec edge[3], tes_error *err);

/** Checks the edges that have just been read. */
TES_NODISCARD tes_status tes_take_gro_box(const tes_gro *gro, const tes_dvec edge[3], tes_box *box,
                                          tes_error *err);

/* The functions below work on one atom's line, of `length` characters without its ending. */

/** Finds the layout from the first atom's line. False if that has no three numbers in columns. */
bool tes_gro_find_layout(const char *line, size_t length, tes_gro_layout *layout);

/** False if the line does not fit the layout. */
bool tes_gro_parse_vectors(const char *line, size_t length, tes_gro_layout layout,
                           tes_dvec vectors[2]);

/** The line must have TES_GRO_LABEL_COLUMNS. */
tes_gro_label tes_gro_parse_label(const char *line);

/** The usual width, unless positions in and around this box need more. */
int tes_gro_width_for(const tes_box *box);

/** The bytes of each line that tes_gro_format_atom() makes, with the line feed. */
size_t tes_gro_line_bytes(tes_gro_layout layout);

/** Makes the line of the atom with this index, from 0, without a terminator. A number that its
 *  columns cannot hold becomes stars, which no reader takes for another number. */
void tes_gro_format_atom(const tes_gro_label *label, int64_t index, const tes_dvec vectors[2],
                         tes_gro_layout layout, char *line);

/** Makes the box's line, with a line feed and a terminator. Returns its length. */
size_t tes_gro_format_box(const tes_dvec edge[3], char line[TES_GRO_LINE_BYTES]);

#endif
