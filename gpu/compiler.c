#include "gpu/compiler.h"

#include <inttypes.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/cache.h"

static void check(nvrtcResult result, const char *call)
{
    if (result != NVRTC_SUCCESS) tes_abort("%s, in %s", nvrtcGetErrorString(result), call);
}

#define NVRTC(call) check(call, #call)

/* The newest architecture that NVRTC knows, up to `capability`. For a GPU that it does not know,
 * the driver compiles an older one's PTX. */
static int nearest_known(int capability)
{
    int count, best = 0;
    NVRTC(nvrtcGetNumSupportedArchs(&count));
    int *known = tes_allocate((size_t)count, sizeof *known);
    NVRTC(nvrtcGetSupportedArchs(known));
    for (int k = 0; k < count; k++)
        if (known[k] <= capability) best = tes_max(best, known[k]);
    free(known);
    return best;
}

static void *compile(const char *source, const char *const *options, int count, bool as_ptx,
                     size_t *bytes)
{
    nvrtcProgram program;
    NVRTC(nvrtcCreateProgram(&program, source, "custom.cu", TES_HEADER_COUNT, TES_HEADER_TEXTS,
                             TES_HEADER_NAMES));
    const nvrtcResult result = nvrtcCompileProgram(program, count, options);
    if (result != NVRTC_SUCCESS) {
        NVRTC(nvrtcGetProgramLogSize(program, bytes));
        char *log = tes_allocate(*bytes + 1, 1);
        NVRTC(nvrtcGetProgramLog(program, log));
        tes_abort("cannot compile a custom force (%s): %s", nvrtcGetErrorString(result), log);
    }
    NVRTC((as_ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize)(program, bytes));
    char *code = tes_allocate(*bytes, 1);
    NVRTC((as_ptx ? nvrtcGetPTX : nvrtcGetCUBIN)(program, code));
    NVRTC(nvrtcDestroyProgram(&program));
    return code;
}

static char *key_for(const char *source, const char *const *options, int count)
{
    int major, minor;
    NVRTC(nvrtcVersion(&major, &minor));
    uint64_t hash = TES_EMPTY_HASH;
    for (int k = 0; k < TES_HEADER_COUNT; k++) tes_hash_past(&hash, TES_HEADER_TEXTS[k]);
    for (int k = 0; k < count; k++) tes_hash_past(&hash, options[k]);
    const size_t room = strlen(source) + 64;
    char *key = tes_allocate(room, 1);
    snprintf(key, room, "NVRTC %d.%d, %016" PRIx64 "\n%s", major, minor, hash, source);
    return key;
}

void *tes_compile_kernel(const char *source, int capability, FILE *notices, size_t *bytes)
{
    const int known = nearest_known(capability);
    char target[32];
    snprintf(target, sizeof target, "-arch=%s_%d", known == capability ? "sm" : "compute", known);
    /* Single-precision quotients and roots may be off by two in the last place, and are then free
     * of branches. */
    const char *const options[] = {target,      "-std=c++17",      "-default-device", "-w",
                                   "-ftz=true", "-prec-div=false", "-prec-sqrt=false"};
    char *key = key_for(source, options, TES_COUNT_OF(options));
    /* Replicas ask for the same code at the same time. One compiles, and the rest find it. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    void *code = tes_cache_find(key, bytes);
    if (!code) {
        code = compile(source, options, TES_COUNT_OF(options), known != capability, bytes);
        tes_error err;
        if (tes_cache_store(key, code, *bytes, &err) != TES_OK && notices)
            fprintf(
                notices,
                "tessera: note: %s; set TESSERA_CACHE to keep compiled forces for the next start\n",
                err.message);
    }
    pthread_mutex_unlock(&lock);
    free(key);
    return code;
}
