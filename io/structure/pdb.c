/* PDB files. Records that are not named here describe the whole structure, and may name atoms that
 * are gone. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/decimal.h"
#include "io/structure/pass.h"

/* A record's columns, counted from 0. */
enum { NAME_WIDTH = 6, SERIAL_WIDTH = 5, SERIALS_IN_CONECT = 5, SERIALS = 100000 };
enum { ATOM_NAME = 12, RESIDUE_NAME = 17, CHAIN = 21, RESIDUE_NUMBER = 22, ELEMENT = 76 };
enum { COORDINATES = 30, COORDINATE_WIDTH = 8, END_OF_COORDINATES = 54 };

typedef struct {
    tes_structure_pass *pass;
    bool has_atom, has_chain; /* Whether the last atom is kept, and any of its chain. */
    bool model_ended;
} reader;

static bool is_record(const char *line, const char *name)
{
    const size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 && (length == NAME_WIDTH || line[length] < 'A');
}

static void put_serial(char *text, int64_t id)
{
    char own[SERIAL_WIDTH + 1];
    snprintf(own, sizeof own, "%5u", (unsigned)((uint64_t)(id + 1) % SERIALS));
    memcpy(text, own, SERIAL_WIDTH);
}

/* Serials are compared as text, since writers differ past 99999. Those of copies are new, and name
 * no atom for sure once they have started again. */
static void cut_bonds(const tes_structure_pass *pass, const char *line, size_t length)
{
    if (pass->is_tiled && pass->selection->atoms >= SERIALS) return;
    char kept[NAME_WIDTH + SERIALS_IN_CONECT * SERIAL_WIDTH + 1] = "CONECT";
    size_t used = NAME_WIDTH;
    for (size_t at = NAME_WIDTH; at + SERIAL_WIDTH <= length && at + 1 < sizeof kept;
         at += SERIAL_WIDTH) {
        const int32_t number = tes_intern_find(&pass->kept, line + at, SERIAL_WIDTH);
        if (number < 0 && at == NAME_WIDTH) return;
        if (number < 0) continue;
        memcpy(kept + used, line + at, SERIAL_WIDTH);
        if (pass->is_tiled) put_serial(kept + used, pass->kept_id.at[number]);
        used += SERIAL_WIDTH;
    }
    if (used > NAME_WIDTH + SERIAL_WIDTH) fprintf(pass->file, "%s\n", kept);
}

static void visit_atom(const tes_structure_pass *pass, const char *line, size_t length)
{
    tes_atom_names names;
    char number[TES_SHORT_NAME_BYTES];
    tes_set_name(names.atom, line + ATOM_NAME, 4);
    tes_set_name(names.residue, line + RESIDUE_NAME, 4);
    tes_set_name(names.chain, line + CHAIN, 1);
    tes_set_name(names.element, length > ELEMENT ? line + ELEMENT : "", 2);
    tes_set_name(number, line + RESIDUE_NUMBER, 4);
    pass->visitor(pass->context, &names, strtoll(number, NULL, 10));
}

/* Adds the copy's offset to the coordinates, and gives the atom a serial of its own. */
static bool move_atom(const tes_structure_pass *pass, char *line, int64_t id)
{
    for (int axis = 0; axis < 3; axis++) {
        char *column = line + COORDINATES + (ptrdiff_t)axis * COORDINATE_WIDTH;
        double x;
        if (!tes_read_column(column, COORDINATE_WIDTH, &x)) return false;
        tes_print_fixed(column, COORDINATE_WIDTH, 3, x + 10 * tes_component(pass->offset, axis));
    }
    put_serial(line + NAME_WIDTH, id);
    return true;
}

static tes_status take_atom(reader *r, const tes_source *source, tes_error *err)
{
    tes_structure_pass *pass = r->pass;
    char *line = source->text.at;
    if (source->text.count <= END_OF_COORDINATES)
        return TES_FAIL_AT(source, source->line, "%s",
                           "this atom's line ends before its coordinates do");
    if (pass->visitor) visit_atom(pass, line, (size_t)source->text.count - 1);
    const int64_t id = tes_pass_next_atom(pass);
    r->has_atom = id >= 0;
    r->has_chain |= r->has_atom;
    if (id >= 0 && pass->purpose == TES_LIST_ATOMS)
        tes_pass_keep(pass, line + NAME_WIDTH, SERIAL_WIDTH, id);
    if (id < 0 || pass->purpose != TES_WRITE_ATOMS) return TES_OK;
    if (pass->is_tiled && !move_atom(pass, line, id))
        return TES_FAIL_AT(source, source->line, "%s", "this atom's coordinates are not numbers");
    fprintf(pass->file, "%s\n", line);
    return TES_OK;
}

static tes_status take_line(reader *r, const tes_source *source, tes_error *err)
{
    tes_structure_pass *pass = r->pass;
    const char *line = source->text.at;
    if (is_record(line, "_atom_site")) /* mmCIF's rows start with ATOM too. */
        return TES_FAIL_AT(source, source->line, "%s",
                           "this is PDBx/mmCIF, but the file does not start with data_");
    pass->has_bonds |= is_record(line, "CONECT");
    if (pass->purpose == TES_WRITE_BONDS && is_record(line, "CONECT"))
        cut_bonds(pass, line, (size_t)source->text.count - 1);
    r->model_ended |= pass->atoms > 0 && (is_record(line, "ENDMDL") || is_record(line, "END"));
    if (r->model_ended) return TES_OK;
    if (is_record(line, "ATOM") || is_record(line, "HETATM")) return take_atom(r, source, err);
    if (pass->purpose != TES_WRITE_ATOMS) return TES_OK;
    if (!pass->is_tiled &&
        (is_record(line, "CRYST1") || (is_record(line, "ANISOU") && r->has_atom)))
        fprintf(pass->file, "%s\n", line);
    if (is_record(line, "TER") && r->has_chain) {
        fprintf(pass->file, "%s\n", r->has_atom && !pass->is_tiled ? line : "TER");
        r->has_chain = false;
    }
    return TES_OK;
}

static tes_status read_pdb(tes_source *source, tes_structure_pass *pass, tes_error *err)
{
    reader r = {.pass = pass};
    for (bool found = true; found;) {
        TES_TRY(tes_source_read_line(source, &found, err));
        if (found) TES_TRY(take_line(&r, source, err));
    }
    if (pass->purpose == TES_WRITE_ATOMS && pass->is_tiled && r.has_chain)
        fputs("TER\n", pass->file);
    return TES_OK;
}

static void begin(const tes_structure_pass *pass)
{
    if (!pass->is_tiled) return;
    double cell[6];
    char line[64] = "CRYST1", *at = line + NAME_WIDTH;
    tes_cell_of(&pass->box, cell);
    for (int k = 0; k < 6; k++) at = tes_print_fixed(at, k < 3 ? 9 : 7, k < 3 ? 3 : 2, cell[k]);
    fprintf(pass->file, "%s P 1           1\n", line);
}

static void end(const tes_structure_pass *pass)
{
    fputs("END\n", pass->file);
}

const tes_structure_format TES_PDB_FILE = {".pdb", read_pdb, begin, end};
