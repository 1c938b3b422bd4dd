/* A table of states, and one of replicas. */
#include "fuzz.h"
#include "io/parameter_sets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tes_parameter known[] = {{.name = "a"}, {.name = "b"}, {.name = "lambda"}};
    tes_parameters parameters = {.at = known, .count = TES_COUNT_OF(known)};
    tes_live_parameters live_parameters = {0};
    tes_error err;
    const scratch_file table = file_with(data, size);
    if (tes_read_parameter_sets(table.path, &parameters, &live_parameters, &err) == TES_OK &&
        (live_parameters.states == 0 ||
         live_parameters.values.count != live_parameters.states * parameters.count))
        abort();
    free(live_parameters.values.at);
    tes_named_table named = {0};
    if (tes_read_named_table(table.path, &named, &err) == TES_OK &&
        (named.lines.count < 2 ||
         named.values.count != (named.lines.count - 1) * named.names.count))
        abort();
    tes_named_table_free(&named);
    fclose(table.file);
    return 0;
}
