/* Each input is read as it is, and with its checksum mended so that it gets past that. */
#include "io/checkpoint.h"

#include <string.h>
#include <zlib.h>

#include "fuzz.h"
#include "model/ellipsoids.h"

static void read_whole(const uint8_t *data, size_t size)
{
    const scratch_file saved = file_with(data, size);
    tes_checkpoint_reader reader;
    tes_error err;
    if (tes_checkpoint_open(&reader, saved.path, &err) == TES_OK) {
        const int atoms = (int)reader.head.atoms;
        tes_parcel *parcels = tes_allocate((size_t)atoms, sizeof *parcels);
        for (int k = 0; k < atoms; k++) parcels[k].atom.id = atoms - 1 - k;
        tes_checkpoint_fill(&reader, 0, atoms, parcels);
        for (int k = 0; k < atoms; k++)
            if (!isfinite(tes_dot(parcels[k].position, parcels[k].velocity))) abort();
        tes_dvec *baggage = tes_allocate((size_t)atoms * TES_RIGID_BAGGAGE, sizeof *baggage);
        if (reader.head.is_rigid) tes_checkpoint_fill_baggage(&reader, 0, atoms, baggage);
        for (int k = 0; k < atoms * TES_RIGID_BAGGAGE; k++)
            if (!isfinite(tes_dot(baggage[k], baggage[k]))) abort();
        free(baggage);
        free(parcels);
    }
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
