/* One reading of a structure file, and the formats that do it. */
#ifndef TES_IO_STRUCTURE_PASS_H
#define TES_IO_STRUCTURE_PASS_H

#include "base/intern.h"
#include "io/source.h"
#include "io/structure/structure.h"

/** A cut reads the file once for each copy's atoms. If it has bonds, two more readings for each
 * copy list the atoms that are kept, and write the bonds among those. */
typedef enum { TES_READ_NAMES, TES_WRITE_ATOMS, TES_LIST_ATOMS, TES_WRITE_BONDS } tes_pass_purpose;

typedef struct {
    tes_pass_purpose purpose;
    int64_t atoms; /**< Read so far. */
    bool has_bonds;

    tes_name_visitor *visitor; /**< May be NULL. */
    void *context;

    FILE *file;
    const tes_selection *selection;
    bool is_tiled;
    tes_box box; /**< Of all copies. */
    int64_t copy, first_id;
    tes_dvec offset;  /**< Of the copy, in nm. */
    bool has_heading; /**< Whether an earlier copy has begun the list at hand. */

    tes_interner kept; /**< The keys by which bonds name the copy's selected atoms. */
    TES_ARRAY(int64_t) kept_id;
} tes_structure_pass;

typedef struct tes_structure_format {
    const char *ending;
    tes_status (*read)(tes_source *source, tes_structure_pass *pass, tes_error *err);
    /* What comes before and after all readings of a cut. */
    void (*begin)(const tes_structure_pass *pass);
    void (*end)(const tes_structure_pass *pass);
} tes_structure_format;

extern const tes_structure_format TES_PDB_FILE, TES_GRO_FILE, TES_CIF_FILE;

/** Counts the next atom, and returns its id if it is selected; else -1. */
int64_t tes_pass_next_atom(tes_structure_pass *pass);

/** Notes the key of a selected atom. */
void tes_pass_keep(tes_structure_pass *pass, const char *key, size_t bytes, int64_t id);

/** Reads a finite number that fills so many bytes, apart from blanks. */
bool tes_read_column(const char *text, size_t width, double *value);

/** The lengths of a box's edges in angstroms, and then its angles in degrees. */
void tes_cell_of(const tes_box *box, double cell[6]);

#endif
