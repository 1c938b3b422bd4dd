#define _GNU_SOURCE /* NOLINT: the C library's switch for dlmopen() and memfd_create(). */
#include "setup/plumed/kernel.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/output.h"

/* That of PLUMED 2.7, which can read its input from memory. */
enum { OLDEST_API = 8 };

typedef struct {
    void *context;
    void (*handle)(void *context, int code, const char *what, const void *options);
} exception_handler;

/* The start of the table that the kernel exports, whose layout PLUMED keeps between releases. */
struct tes_plumed_symbols {
    int version;
    void *(*create)(void);
    void (*send)(void *object, const char *command, const void *value);
    void (*finalize)(void *object);
    void (*send_and_catch)(void *object, const char *command, const void *value, exception_handler);
};

/* The kernel prefers its own libraries, since it may be built for another MPI than the program.
 * AddressSanitizer forbids that. */
#ifdef __SANITIZE_ADDRESS__
enum { BINDING = 0 };
#else
enum { BINDING = RTLD_DEEPBIND };
#endif

static const char LIBRARY[] = "libplumedKernel.so";

static bool find_beside_program(char path[PATH_MAX])
{
    const char *given = getenv("PATH");
    char *folders = given ? strdup(given) : NULL, *rest, program[PATH_MAX];
    bool is_found = false;
    for (const char *folder = folders ? strtok_r(folders, ":", &rest) : NULL; folder && !is_found;
         folder = strtok_r(NULL, ":", &rest))
        is_found = tes_join_path(program, folder, "plumed") && access(program, X_OK) == 0 &&
                   realpath(program, path);
    free(folders);
    if (!is_found) return false;
    char *name = strrchr(path, '/');
    snprintf(name, (size_t)(path + PATH_MAX - name), "/../lib/%s", LIBRARY);
    return access(path, F_OK) == 0;
}

enum { LENT_KEYS = 16 };

/* The linker's namespace for kernels that cannot share the program's libraries. A process can have
 * but few, so there is one for all. */
static struct {
    Lmid_t id; /* LM_ID_BASE until it is made. */
    pthread_key_t key[LENT_KEYS + 2];
} apart;

/* Both C libraries keep threads' keyed values in the same slots, so the second would overwrite
 * those of MPI and CUDA. It is left only keys that the first has set aside. */
static void make_namespace(void)
{
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    if (!libc) return;
    int (*create_key)(pthread_key_t *, void (*)(void *)), (*delete_key)(pthread_key_t);
    *(void **)&create_key = dlsym(libc, "pthread_key_create");
    *(void **)&delete_key = dlsym(libc, "pthread_key_delete");
    if (!create_key || !delete_key) return; /* Before glibc 2.34. */
    for (int k = 0; k < TES_COUNT_OF(apart.key); k++)
        if (pthread_key_create(&apart.key[k], NULL) != 0) return;
    for (pthread_key_t taken; create_key(&taken, NULL) == 0;) continue;
    for (int k = 1; k <= LENT_KEYS; k++) delete_key(apart.key[k]);
    dlinfo(libc, RTLD_DI_LMID, &apart.id);
}

/* A kernel may need a later libstdc++ than MPI has brought into the process, as conda's does on
 * Debian. */
static void *open_library(const char *path, tes_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the user chooses the library.
    void *library = dlopen(path, RTLD_NOW | BINDING);
    if (library) return library;
    tes_error_set(err, TES_EINPUT,
                  "--plumed needs PLUMED 2.7 or later: %.900s; set PLUMED_KERNEL to the path of "
                  "its %s",
                  dlerror(), LIBRARY);
    if (access(path, F_OK) != 0) return NULL;
    pthread_once(&once, make_namespace);
    return apart.id == LM_ID_BASE ? NULL : dlmopen(apart.id, path, RTLD_NOW);
}

static void open_log(tes_plumed_kernel *kernel, void *library)
{
    *(void **)&kernel->libc.fdopen = dlsym(library, "fdopen");
    *(void **)&kernel->libc.fflush = dlsym(library, "fflush");
    *(void **)&kernel->libc.fclose = dlsym(library, "fclose");
    *(void **)&kernel->libc.uselocale = dlsym(library, "uselocale");
    kernel->libc.environment = (char ***)dlsym(library, "environ");
    kernel->log_file = memfd_create("plumed.log", MFD_CLOEXEC);
    kernel->log = kernel->libc.fdopen(kernel->log_file, "a");
    if (!kernel->log) tes_abort("cannot open a file in memory for PLUMED's log");
}

tes_status tes_plumed_load_kernel(tes_plumed_kernel *kernel, tes_error *err)
{
    char found[PATH_MAX];
    const char *path = getenv("PLUMED_KERNEL");
    if (!path || !*path) path = find_beside_program(found) ? found : LIBRARY;
    void *library = open_library(path, err);
    if (!library) return TES_EINPUT;
    kernel->symbols = dlsym(library, "plumed_symbol_table");
    int api = 0;
    if (kernel->symbols && kernel->symbols->version >= 2) {
        open_log(kernel, library);
        tes_plumed_create(kernel);
        tes_plumed_send(kernel, "getApiVersion", &api);
        tes_plumed_finalize(kernel);
    }
    if (api >= OLDEST_API) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "--plumed: %.900s is not the kernel of PLUMED 2.7 or later",
                    path);
}

void tes_plumed_close_kernel(tes_plumed_kernel *kernel)
{
    if (kernel->log) kernel->libc.fclose(kernel->log);
}

void tes_plumed_take_log(tes_plumed_kernel *kernel, tes_bytes *text)
{
    char block[BUFSIZ];
    kernel->libc.fflush(kernel->log);
    ssize_t taken = 0;
    for (ssize_t count; (count = pread(kernel->log_file, block, sizeof block, taken)) > 0;
         taken += count)
        tes_put_bytes(text, block, (size_t)count);
    if (taken > 0) (void)!ftruncate(kernel->log_file, 0);
}

bool tes_plumed_flush(tes_plumed_kernel *kernel)
{
    return kernel->libc.fflush(NULL) == 0;
}

/* A second C library has no tables of characters for a thread until that sets its locale, and
 * does not learn when the environment moves. The slots of its keys must come from the first one's
 * heap, which frees them. */
static void prepare_thread(const tes_plumed_kernel *kernel)
{
    if (apart.id != LM_ID_BASE) {
        pthread_setspecific(apart.key[0], &apart);
        pthread_setspecific(apart.key[LENT_KEYS + 1], &apart);
    }
    kernel->libc.uselocale(kernel->libc.uselocale((locale_t)0));
    if (*kernel->libc.environment != environ) *kernel->libc.environment = environ;
}

void tes_plumed_create(tes_plumed_kernel *kernel)
{
    prepare_thread(kernel);
    kernel->failure.status = TES_OK;
    kernel->object = kernel->symbols->create();
    if (!kernel->object) tes_abort("PLUMED cannot make its object");
}

/* PLUMED's messages have several lines, of which those in brackets name its own source. */
static void note_exception(void *context, TES_UNUSED int code, const char *what,
                           TES_UNUSED const void *options)
{
    tes_error *failure = context;
    if (failure->status == TES_OK) tes_error_set(failure, TES_EINPUT, "%s", "");
    for (const char *line = what; *line;) {
        while (isspace((unsigned char)*line)) line++;
        const int length = (int)strcspn(line, "\n");
        if (length > 0 && *line != '(' && strncmp(line, "+++", 3) != 0)
            tes_error_add(failure, "%s%.*s", *failure->message ? " " : "", length, line);
        line += length;
    }
}

void tes_plumed_send(tes_plumed_kernel *kernel, const char *command, const void *value)
{
    prepare_thread(kernel);
    if (kernel->failure.status == TES_OK)
        kernel->symbols->send_and_catch(kernel->object, command, value,
                                        (exception_handler){&kernel->failure, note_exception});
}

tes_status tes_plumed_status(tes_plumed_kernel *kernel, tes_error *err)
{
    const tes_status status = kernel->failure.status;
    if (status != TES_OK) *err = kernel->failure;
    kernel->failure.status = TES_OK;
    return status;
}

void tes_plumed_finalize(tes_plumed_kernel *kernel)
{
    if (!kernel->object) return;
    prepare_thread(kernel);
    kernel->symbols->finalize(kernel->object);
    kernel->object = NULL;
}
