/* PDBx/mmCIF files. A cut has the categories cell, atom_site and struct_conn. As in the PDB's
 * assemblies, the chains of later copies are named and so on. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/structure/cif_rows.h"
#include "io/structure/pass.h"

/* The columns that count. Those up to OTHER_KEY name an atom, and then a bond's other atom. */
enum { KEY_PARTS = 3, OTHER_KEY = KEY_PARTS, LABEL_CHAIN = 0, LABEL_NUMBER, LABEL_ATOM };
enum {
    LABEL_RESIDUE = 2 * KEY_PARTS,
    CHAIN,
    NUMBER,
    ATOM,
    RESIDUE,
    ELEMENT,
    MODEL,
    ID,
    X,
    COLUMNS = X + 3
};

static const char *const ATOM_TAGS[COLUMNS] = {"label_asym_id",
                                               "label_seq_id",
                                               "label_atom_id",
                                               [LABEL_RESIDUE] = "label_comp_id",
                                               "auth_asym_id",
                                               "auth_seq_id",
                                               "auth_atom_id",
                                               "auth_comp_id",
                                               "type_symbol",
                                               "pdbx_PDB_model_num",
                                               "id",
                                               "Cartn_x",
                                               "Cartn_y",
                                               "Cartn_z"};

static const char *const BOND_TAGS[COLUMNS] = {"ptnr1_label_asym_id", "ptnr1_label_seq_id",
                                               "ptnr1_label_atom_id", "ptnr2_label_asym_id",
                                               "ptnr2_label_seq_id",  "ptnr2_label_atom_id"};

typedef struct {
    const tes_source *source;
    tes_structure_pass *pass;
    int column[COLUMNS]; /* In the table at hand, or -1. */
    char model[TES_SHORT_NAME_BYTES];
} reader;

static bool is_category(const tes_cif_row *row, const char *start)
{
    return strncasecmp(tes_cif_text(&row->tags, 0), start, strlen(start)) == 0;
}

static const char *item_of(const tes_cif_row *row, int64_t column)
{
    const char *tag = tes_cif_text(&row->tags, column);
    return tag + strcspn(tag, ".") + (strchr(tag, '.') != NULL);
}

static void find_columns(reader *r, const tes_cif_row *row, const char *const *tags)
{
    for (int k = 0; k < COLUMNS; k++) {
        r->column[k] = -1;
        for (int column = 0; tags[k] && column < row->tags.start.count; column++)
            if (strcasecmp(item_of(row, column), tags[k]) == 0) r->column[k] = column;
    }
}

static bool is_quoted(const char *value)
{
    return *value == '\'' || *value == '"';
}

static bool is_missing(const char *value)
{
    return strcmp(value, ".") == 0 || strcmp(value, "?") == 0;
}

/* Says whether the value is known. */
static bool get_name(const reader *r, const tes_cif_row *row, int k,
                     char name[TES_SHORT_NAME_BYTES])
{
    const char *value = r->column[k] < 0 ? "?" : tes_cif_text(&row->values, r->column[k]);
    const size_t quotes = is_quoted(value);
    tes_set_name(name, value + quotes, is_missing(value) ? 0 : strlen(value) - 2 * quotes);
    return *name;
}

typedef struct {
    char part[KEY_PARTS][TES_SHORT_NAME_BYTES];
} atom_key;

static atom_key key_of(const reader *r, const tes_cif_row *row, int first)
{
    atom_key key;
    for (int k = 0; k < KEY_PARTS; k++) get_name(r, row, first + k, key.part[k]);
    return key;
}

static void visit_atom(const reader *r, const tes_cif_row *row)
{
    tes_atom_names names;
    char number[TES_SHORT_NAME_BYTES];
    if (!get_name(r, row, ATOM, names.atom)) get_name(r, row, LABEL_ATOM, names.atom);
    if (!get_name(r, row, RESIDUE, names.residue)) get_name(r, row, LABEL_RESIDUE, names.residue);
    if (!get_name(r, row, CHAIN, names.chain)) get_name(r, row, LABEL_CHAIN, names.chain);
    if (!get_name(r, row, NUMBER, number)) get_name(r, row, LABEL_NUMBER, number);
    get_name(r, row, ELEMENT, names.element);
    r->pass->visitor(r->pass->context, &names, strtoll(number, NULL, 10));
}

static bool read_coordinate(const char *value, double *x)
{
    return tes_read_column(value, strcspn(value, "("), x); /* An uncertainty may follow. */
}

/* Writes one value of a copy's row. `id` is its atom's, or -1 for a bond. */
static void write_moved(const reader *r, const tes_cif_row *row, int column, int64_t id)
{
    const tes_structure_pass *pass = r->pass;
    const char *value = tes_cif_text(&row->values, column), *item = item_of(row, column);
    double x;
    for (int axis = 0; axis < 3; axis++)
        if (column == r->column[X + axis] && read_coordinate(value, &x)) {
            fprintf(pass->file, "%.3f", x + 10 * tes_component(pass->offset, axis));
            return;
        }
    const bool is_name = strstr(item, "asym_id") || strcasecmp(item, "id") == 0;
    if (column == r->column[ID])
        fprintf(pass->file, "%" PRId64, id + 1);
    else if (is_name && pass->copy > 0 && !is_missing(value) && !is_quoted(value) && *value != '\n')
        fprintf(pass->file, "%s-%" PRId64, value, pass->copy + 1);
    else
        fputs(value, pass->file);
}

static void write_row(const reader *r, const tes_cif_row *row, int64_t id)
{
    tes_structure_pass *pass = r->pass;
    const int columns = (int)row->tags.start.count;
    for (int k = 0; k < columns && !pass->has_heading; k++)
        fprintf(pass->file, "%s%s\n", k ? "" : "#\nloop_\n", tes_cif_text(&row->tags, k));
    pass->has_heading = true;
    for (int k = 0; k < columns; k++) {
        if (pass->is_tiled)
            write_moved(r, row, k, id);
        else
            fputs(tes_cif_text(&row->values, k), pass->file);
        fputc(k + 1 < columns ? ' ' : '\n', pass->file);
    }
}

static tes_status take_atom(reader *r, const tes_cif_row *row, tes_error *err)
{
    tes_structure_pass *pass = r->pass;
    if (row->number == 0) find_columns(r, row, ATOM_TAGS);
    char model[TES_SHORT_NAME_BYTES];
    get_name(r, row, MODEL, model);
    if (pass->atoms == 0) memcpy(r->model, model, sizeof model);
    if (strcmp(model, r->model) != 0) return TES_OK;
    for (int k = X; k < COLUMNS && pass->purpose == TES_READ_NAMES; k++)
        if (r->column[k] < 0 ||
            !read_coordinate(tes_cif_text(&row->values, r->column[k]), &(double){0}))
            return TES_FAIL_AT(r->source, r->source->line, "this atom has no number for %s",
                               ATOM_TAGS[k]);
    if (pass->visitor) visit_atom(r, row);
    const int64_t id = tes_pass_next_atom(pass);
    if (id >= 0 && pass->purpose == TES_WRITE_ATOMS) write_row(r, row, id);
    if (id >= 0 && pass->purpose == TES_LIST_ATOMS) {
        const atom_key key = key_of(r, row, 0);
        tes_pass_keep(pass, (const char *)&key, sizeof key, id);
    }
    return TES_OK;
}

static void take_bond(reader *r, const tes_cif_row *row)
{
    r->pass->has_bonds = true;
    if (r->pass->purpose != TES_WRITE_BONDS) return;
    if (row->number == 0) find_columns(r, row, BOND_TAGS);
    for (int first = 0; first <= OTHER_KEY; first += KEY_PARTS) {
        const atom_key key = key_of(r, row, first);
        if (tes_intern_find(&r->pass->kept, &key, sizeof key) < 0) return;
    }
    write_row(r, row, -1);
}

static tes_status take_row(void *context, const tes_cif_row *row, tes_error *err)
{
    reader *r = context;
    const tes_structure_pass *pass = r->pass;
    if (is_category(row, "_atom_site.")) return take_atom(r, row, err);
    if (is_category(row, "_struct_conn.")) take_bond(r, row);
    if (is_category(row, "_cell.") && row->number == 0 && pass->purpose == TES_WRITE_ATOMS &&
        !pass->is_tiled)
        for (int64_t k = 0; k < row->tags.start.count; k++)
            fprintf(pass->file, "%s%s %s\n", k ? "" : "#\n", tes_cif_text(&row->tags, k),
                    tes_cif_text(&row->values, k));
    return TES_OK;
}

static tes_status read_cif(tes_source *source, tes_structure_pass *pass, tes_error *err)
{
    return tes_read_cif_rows(source, take_row, &(reader){.source = source, .pass = pass}, err);
}

static void begin(const tes_structure_pass *pass)
{
    static const char *const ITEMS[] = {"length_a",    "length_b",   "length_c",
                                        "angle_alpha", "angle_beta", "angle_gamma"};
    fputs("data_topology\n", pass->file);
    if (!pass->is_tiled) return;
    double cell[6];
    tes_cell_of(&pass->box, cell);
    for (int k = 0; k < 6; k++)
        fprintf(pass->file, "%s_cell.%s %.4f\n", k ? "" : "#\n", ITEMS[k], cell[k]);
}

static void end(const tes_structure_pass *pass)
{
    fputs("#\n", pass->file);
}

const tes_structure_format TES_CIF_FILE = {".cif", read_cif, begin, end};
