#include "gpu/libraries.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/context.h"

typedef struct {
    void *code;
    size_t bytes;
    cudaLibrary_t library;
    int users;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TES_ARRAY(entry) loaded;

static entry *find_code(const void *code, size_t bytes)
{
    for (int64_t k = 0; k < loaded.count; k++)
        if (loaded.at[k].bytes == bytes && memcmp(loaded.at[k].code, code, bytes) == 0)
            return &loaded.at[k];
    return NULL;
}

cudaLibrary_t tes_open_library(void *code, size_t bytes)
{
    pthread_mutex_lock(&lock);
    entry *known = find_code(code, bytes);
    cudaLibrary_t library;
    if (known) {
        known->users++;
        library = known->library;
        free(code);
    } else {
        TES_CUDA(cudaLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0));
        TES_APPEND(loaded, ((entry){code, bytes, library, 1}));
    }
    pthread_mutex_unlock(&lock);
    return library;
}

void tes_close_library(cudaLibrary_t library)
{
    pthread_mutex_lock(&lock);
    entry *known = loaded.at;
    while (known->library != library) known++;
    if (--known->users == 0) {
        TES_CUDA(cudaLibraryUnload(library));
        free(known->code);
        *known = loaded.at[--loaded.count];
    }
    pthread_mutex_unlock(&lock);
}
