/* What libFuzzer's targets share. A target must return, whatever its input. */
#ifndef TES_TESTS_FUZZ_FUZZ_H
#define TES_TESTS_FUZZ_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    FILE *file;
    char path[32];
} scratch_file;

/** To be closed with fclose(). */
static inline scratch_file file_with(const void *data, size_t size)
{
    scratch_file made = {.file = tmpfile()};
    if (!made.file || fwrite(data, 1, size, made.file) != size || fflush(made.file) != 0) abort();
    snprintf(made.path, sizeof made.path, "/dev/fd/%d", fileno(made.file));
    return made;
}

#endif
