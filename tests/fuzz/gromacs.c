/* An .mdp file, a topology, a .gro file and an index file, with a NUL between each two. What is
 * read is also checked and built, and its atoms are named. */
#include <string.h>

#include "fuzz.h"
#include "io/gromacs/gro.h"
#include "io/gromacs/reader.h"
#include "setup/settings.h"

enum { FILES = 4 };

/* An include would open the host's files. */
static bool has_include(const tes_file *file)
{
    static const char WORD[] = "include";
    for (size_t k = 0; k + sizeof WORD - 1 <= file->bytes; k++)
        if (memcmp(file->text + k, WORD, sizeof WORD - 1) == 0) return true;
    return false;
}

static void write_back(const tes_model *model, const tes_atom_record *atom_records)
{
    char line[TES_GRO_LINE_BYTES];
    const tes_gro_layout layout = {tes_gro_width_for(&model->box), true};
    for (int64_t i = 0; i < model->atoms; i++) {
        const tes_gro_label label = tes_gro_label_of(&model->gromacs, i);
        const tes_dvec vectors[] = {atom_records[i].position, atom_records[i].velocity};
        tes_gro_format_atom(&label, i, vectors, layout, line);
    }
    tes_gro_format_box(tes_box_tilted_like(&model->box, &model->gromacs.box).edge, line);
}

static void load(const tes_file *files, int count, bool dynamics, FILE *notices)
{
    tes_error err;
    tes_input input = tes_input_empty();
    const tes_gromacs_options options = {.copies = 1, .dynamics = dynamics, .notices = notices};
    tes_status status = tes_read_gromacs(files, count, &options, &input, &err);
    if (status == TES_OK) {
        tes_model model;
        tes_integrator integrator;
        tes_atom_record *atom_records;
        status = tes_take_input(&input, &(tes_options){.dynamics = dynamics}, 1, &model,
                                &integrator, &atom_records, &err);
        if (status == TES_OK) write_back(&model, atom_records);
        tes_model_free(&model);
        free(atom_records);
    }
    if (status != TES_OK && status != TES_EINPUT) abort();
    tes_input_free(&input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tes_file files[FILES] = {
        {.name = "a.mdp"}, {.name = "a.top"}, {.name = "a.gro"}, {.name = "a.ndx"}};
    int count = 0;
    for (size_t at = 0; at < size && count < FILES; at += files[count++].bytes + 1) {
        files[count].text = (const char *)data + at;
        files[count].bytes = strnlen(files[count].text, size - at);
    }
    if (has_include(&files[1])) return -1;
    const scratch_file notices = file_with("", 0);
    load(files, count, size % 2, notices.file);
    fclose(notices.file);
    return 0;
}
