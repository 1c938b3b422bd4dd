/* A PDB, gro or mmCIF file gives its names, and is cut alone and as two copies. Each cut is read
 * again. */
#include "io/structure/structure.h"

#include "fuzz.h"

static void count_atom(void *count, const tes_atom_names *names, TES_UNUSED int64_t residue_number)
{
    if (names->atom[TES_SHORT_NAME_BYTES - 1] || names->residue[TES_SHORT_NAME_BYTES - 1]) abort();
    ++*(int64_t *)count;
}

static void cut(const tes_structure_file *structure, int copies)
{
    const tes_tiling_of_copies tiling = {
        tes_box_of((tes_dvec){3, 0, 0}, (tes_dvec){1, 3, 0}, (tes_dvec){0, 1, 3}), {1, copies, 1}};
    tes_selection selection = tes_select_none(copies * structure->atoms);
    for (int64_t id = 0; id < selection.atoms; id++)
        if (id % 3 != 2) tes_selection_add(&selection, (tes_id_range){id, id + 1});
    tes_selection_finish(&selection);
    const scratch_file out = file_with("", 0);
    tes_error err;
    if (tes_cut_structure(structure, &selection, &tiling, out.file, &err) == TES_OK &&
        fflush(out.file) == 0)
        (void)!tes_check_structure(out.path, &(tes_structure_file){0}, &err);
    fclose(out.file);
    tes_selection_free(&selection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const scratch_file file = file_with(data, size);
    tes_structure_file structure;
    tes_error err;
    if (tes_check_structure(file.path, &structure, &err) == TES_OK && structure.atoms > 0) {
        int64_t count = 0;
        const tes_name_source names = tes_names_in(&structure);
        if (names.visit(names.source, count_atom, &count, &err) != TES_OK ||
            count != structure.atoms)
            abort();
        for (int copies = 1; copies <= 2; copies++) cut(&structure, copies);
    }
    fclose(file.file);
    return 0;
}
