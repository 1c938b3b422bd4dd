#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"
#include "io/structure/pass.h"

int64_t tes_pass_next_atom(tes_structure_pass *pass)
{
    const int64_t id = pass->first_id + pass->atoms++;
    const tes_selection *selection = pass->selection;
    return selection && id < selection->atoms && tes_selection_place(selection, id) >= 0 ? id : -1;
}

void tes_pass_keep(tes_structure_pass *pass, const char *key, size_t bytes, int64_t id)
{
    if (tes_intern(&pass->kept, key, bytes) == pass->kept_id.count) TES_APPEND(pass->kept_id, id);
}

bool tes_read_column(const char *text, size_t width, double *value)
{
    char own[64] = "", *end;
    if (width >= sizeof own) return false;
    memcpy(own, text, width);
    *value = strtod(own, &end);
    return end > own && !end[strspn(end, " \t")] && isfinite(*value);
}

void tes_cell_of(const tes_box *box, double cell[6])
{
    for (int axis = 0; axis < 3; axis++) {
        cell[axis] = 10 * tes_length(box->edge[axis]);
        cell[3 + axis] = 180 / TES_PI *
                         acos(tes_dot(tes_normalise(box->edge[(axis + 1) % 3]),
                                      tes_normalise(box->edge[(axis + 2) % 3])));
    }
}

static bool is_count(const char *line)
{
    line += strspn(line, " \t");
    const size_t digits = strspn(line, "0123456789");
    return digits > 0 && !line[digits + strspn(line + digits, " \t")];
}

static bool starts_cif(const char *line)
{
    return strncasecmp(line, "data_", 5) == 0 || strncasecmp(line, "loop_", 5) == 0 || *line == '_';
}

/* A gro file's first line is any title, so its count is looked for first. */
static tes_status find_format(tes_source *source, const tes_structure_format **format,
                              tes_error *err)
{
    *format = NULL;
    for (bool found = true; found && (!*format || source->line < 2);) {
        TES_TRY(tes_source_read_line(source, &found, err));
        const char *line = source->text.at + strspn(source->text.at, " \t");
        if (source->line == 2 && is_count(line))
            *format = &TES_GRO_FILE;
        else if (!*format && *line && *line != '#')
            *format = starts_cif(line) ? &TES_CIF_FILE : &TES_PDB_FILE;
    }
    if (!*format) *format = &TES_PDB_FILE;
    return TES_OK;
}

static tes_status read_once(const tes_structure_file *structure, tes_structure_pass *pass,
                            tes_pass_purpose purpose, tes_error *err)
{
    pass->purpose = purpose;
    pass->atoms = 0;
    tes_source source;
    tes_status status = tes_source_open(&source, structure->path, err);
    if (status == TES_OK) status = structure->format->read(&source, pass, err);
    tes_source_close(&source);
    return status;
}

tes_status tes_check_structure(const char *path, tes_structure_file *structure, tes_error *err)
{
    *structure = (tes_structure_file){.path = path};
    tes_source source;
    tes_status status = tes_source_open(&source, path, err);
    if (status == TES_OK && source.file_bytes < 0)
        status = TES_FAIL(err, TES_EINPUT, "%s is read several times, so it must be a file", path);
    if (status == TES_OK) status = find_format(&source, &structure->format, err);
    tes_source_close(&source);
    TES_TRY(status);
    tes_structure_pass pass = {0};
    TES_TRY(read_once(structure, &pass, TES_READ_NAMES, err));
    structure->ending = structure->format->ending;
    structure->atoms = pass.atoms;
    structure->has_bonds = pass.has_bonds;
    return TES_OK;
}

static tes_status visit_names(const void *structure, tes_name_visitor *visitor, void *context,
                              tes_error *err)
{
    tes_structure_pass pass = {.visitor = visitor, .context = context};
    return read_once(structure, &pass, TES_READ_NAMES, err);
}

tes_name_source tes_names_in(const tes_structure_file *structure)
{
    return (tes_name_source){visit_names, structure};
}

static tes_status write_bonds(const tes_structure_file *structure, tes_structure_pass *pass,
                              tes_error *err)
{
    tes_status status = read_once(structure, pass, TES_LIST_ATOMS, err);
    if (status == TES_OK) status = read_once(structure, pass, TES_WRITE_BONDS, err);
    free(tes_interner_finish(&pass->kept));
    free(pass->kept_id.at);
    pass->kept = (tes_interner){0};
    memset(&pass->kept_id, 0, sizeof pass->kept_id);
    return status;
}

/* Copies without a selected atom are passed over. */
static tes_status write_copies(const tes_structure_file *structure,
                               const tes_tiling_of_copies *tiling, bool of_bonds,
                               tes_structure_pass *pass, tes_error *err)
{
    pass->has_heading = false;
    for (tes_id_range next = tes_selection_next(pass->selection, 0); next.first < next.end;
         next = tes_selection_next(pass->selection, pass->first_id + structure->atoms)) {
        pass->copy = next.first / structure->atoms;
        pass->first_id = pass->copy * structure->atoms;
        if (pass->is_tiled) {
            const int *copies = tiling->copies;
            const int64_t row = pass->copy / copies[2], plane = row / copies[1];
            pass->offset = tes_box_point(&tiling->tile, (double)plane, (double)(row % copies[1]),
                                         (double)(pass->copy % copies[2]));
        }
        TES_TRY(of_bonds ? write_bonds(structure, pass, err)
                         : read_once(structure, pass, TES_WRITE_ATOMS, err));
    }
    return TES_OK;
}

tes_status tes_cut_structure(const tes_structure_file *structure, const tes_selection *selection,
                             const tes_tiling_of_copies *tiling, FILE *file, tes_error *err)
{
    tes_structure_pass pass = {
        .file = file, .selection = selection, .is_tiled = selection->atoms > structure->atoms};
    if (pass.is_tiled) {
        const int *copies = tiling->copies;
        pass.box =
            tes_box_reduced(tes_box_stretched(&tiling->tile, copies[0], copies[1], copies[2]));
    }
    structure->format->begin(&pass);
    TES_TRY(write_copies(structure, tiling, false, &pass, err));
    if (structure->has_bonds) TES_TRY(write_copies(structure, tiling, true, &pass, err));
    structure->format->end(&pass);
    return TES_OK;
}
