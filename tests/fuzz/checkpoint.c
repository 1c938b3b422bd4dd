/* Each input is read as it is, and with its checksum mended so that it gets past that. */
#include "io/checkpoint/checkpoint.h"

#include <string.h>
#include <zlib.h>

#include "fuzz.h"
#include "io/checkpoint/stage.h"
#include "kernels/ellipsoids.h"

static void read_whole(const uint8_t *data, size_t size)
{
    const scratch_file saved = file_with(data, size);
    tes_checkpoint_reader reader;
    tes_error err;
    if (tes_checkpoint_open(&reader, saved.path, &err) == TES_OK) {
        const int atoms = (int)reader.head.atoms;
        tes_atom_record *atom_records = tes_allocate((size_t)atoms, sizeof *atom_records);
        tes_checkpoint_fill(&reader, 0, atoms, atom_records);
        for (int k = 0; k < atoms; k++)
            if (!isfinite(tes_dot(atom_records[k].position, atom_records[k].velocity))) abort();
        tes_dvec *extras = tes_allocate((size_t)atoms, sizeof *extras);
        for (int column = 0; column < tes_checkpoint_columns(&reader); column++) {
            tes_checkpoint_fill_column(&reader, column, 0, atoms, (tes_atom_extras){extras, 1});
            for (int k = 0; k < atoms && reader.head.is_rigid && column < TES_RIGID_COLUMNS; k++)
                if (!isfinite(tes_dot(extras[k], extras[k]))) abort();
        }
        free(extras);
        free(atom_records);
    }
    tes_input input = tes_input_empty();
    uint64_t fingerprint;
    if (tes_read_stage(saved.path, reader.head.atoms, (int[]){1, 1, 1}, &input.state, &fingerprint,
                       &err) == TES_OK &&
        !(isfinite(input.state.time) && tes_box_volume(&input.state.box) > 0))
        abort();
    tes_input_free(&input);
    tes_checkpoint_close(&reader);
    fclose(saved.file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_whole(data, size);
    uint32_t checksum;
    if (size < sizeof checksum) return 0;
    uint8_t *mended = tes_duplicate(data, (int64_t)size, 1);
    checksum = (uint32_t)crc32_z(0, data, size - sizeof checksum);
    memcpy(mended + size - sizeof checksum, &checksum, sizeof checksum);
    read_whole(mended, size);
    free(mended);
    return 0;
}
