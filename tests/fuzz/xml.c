/* Up to three files, with a NUL between them, from memory if the size is odd. What is read is also
 * checked and built. */
#include <string.h>

#include "fuzz.h"
#include "io/openmm/reader.h"
#include "setup/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scratch_file files[TES_INPUT_FILES];
    tes_file given[TES_INPUT_FILES];
    int count = 0;
    for (size_t at = 0; at < size && count < TES_INPUT_FILES; count++) {
        const size_t length =
            count + 1 < TES_INPUT_FILES ? strnlen((const char *)data + at, size - at) : size - at;
        files[count] = file_with(data + at, length);
        given[count] =
            (tes_file){files[count].path, size % 2 ? (const char *)data + at : NULL, length};
        at += length + 1;
    }
    tes_error err;
    tes_input input = tes_input_empty();
    if (tes_read_openmm(given, count, &input, &err) == TES_OK &&
        tes_expand_for_state(&input, &err) == TES_OK) {
        const tes_options options = {.dynamics = input.integrator_path};
        tes_model model;
        tes_integrator integrator;
        tes_atom_record *atom_records;
        const tes_status status =
            tes_take_input(&input, &options, 1, &model, &integrator, &atom_records, &err);
        if (status != TES_OK && status != TES_EINPUT) abort();
        tes_model_free(&model);
        free(atom_records);
    }
    tes_input_free(&input);
    while (count > 0) fclose(files[--count].file);
    return 0;
}
