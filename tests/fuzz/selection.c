/* The input as an option's value, and as an index file. */
#include <string.h>

#include "fuzz.h"
#include "io/selection/expression.h"

enum { ATOMS = 1000, COPIES = 4 };

static tes_status visit(TES_UNUSED const void *source, tes_name_visitor *visitor, void *context,
                        TES_UNUSED tes_error *err)
{
    static const tes_atom_names NAMES[] = {
        {"CA", "ALA", "A", "C"}, {"HW1", "SOL", "", ""}, {"NA", "NA+", "B", ""}};
    for (int k = 0; k < ATOMS / COPIES; k++) visitor(context, &NAMES[k % 3], k / 7);
    return TES_OK;
}

static void check(tes_status status, tes_selection *selection)
{
    if (status == TES_OK) {
        tes_selection_finish(selection);
        int64_t count = 0;
        for (tes_id_range r = tes_selection_next(selection, 0); r.first < r.end;
             r = tes_selection_next(selection, r.end)) {
            if (r.end > ATOMS || tes_selection_place(selection, r.first) != count) abort();
            count += r.end - r.first;
        }
        if (count != selection->count) abort();
    }
    tes_selection_free(selection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char GROUPS[] = "[ Protein ]\n1 2 3\n[ LIG ]\n7\n";
    tes_error err;
    tes_selection selection;
    const scratch_file groups = file_with(GROUPS, sizeof GROUPS - 1);
    tes_selection_scope scope = {ATOMS, {groups.path, ATOMS}, {visit, NULL}, false};
    char *text = strndup((const char *)data, size);
    check(tes_parse_selection(text, &scope, &selection, &err), &selection);
    free(text);
    fclose(groups.file);

    const scratch_file file = file_with(data, size);
    const tes_index_file index = {file.path, ATOMS / COPIES};
    for (int k = 0; k < 2; k++) {
        selection = tes_select_none(ATOMS);
        check(tes_read_index(&index, k ? "Protein" : NULL, &selection, NULL, &err), &selection);
    }
    fclose(file.file);
    return 0;
}
