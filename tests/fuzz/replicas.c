/* The checkpoint of a job of replicas. */
#include "fuzz.h"
#include "run/replicas/checkpoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const scratch_file saved = file_with(data, size);
    tes_set_checkpoint checkpoint = {0};
    tes_error err;
    if (tes_read_set_checkpoint(NULL, saved.path, &checkpoint, &err) == TES_OK &&
        checkpoint.ladder.count != checkpoint.head.replicas)
        abort();
    tes_set_checkpoint_free(&checkpoint);
    fclose(saved.file);
    return 0;
}
