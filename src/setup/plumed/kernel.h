/* PLUMED's kernel library, from the user's installation, and one PLUMED object in it. All local. */
#ifndef TES_SETUP_PLUMED_KERNEL_H
#define TES_SETUP_PLUMED_KERNEL_H

#include <locale.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"

typedef struct {
    const struct tes_plumed_symbols *symbols;
    /** The kernel's C library may be another copy than the program's. */
    struct {
        FILE *(*fdopen)(int, const char *);
        int (*fflush)(FILE *), (*fclose)(FILE *);
        locale_t (*uselocale)(locale_t);
        char ***environment;
    } libc;
    FILE *log; /**< Of that library, on a file in memory. */
    int log_file;
    void *object;      /**< NULL before tes_plumed_create() and after tes_plumed_finalize(). */
    tes_error failure; /**< The first since the last tes_plumed_status(). */
} tes_plumed_kernel;

/** Loads $PLUMED_KERNEL, or else the library of the `plumed` on the PATH or of the loader's path.
 */
TES_NODISCARD tes_status tes_plumed_load_kernel(tes_plumed_kernel *kernel, tes_error *err);

/** Releases what loading has made, and accepts a zeroed kernel. The library stays loaded. */
void tes_plumed_close_kernel(tes_plumed_kernel *kernel);

/** Appends what PLUMED has logged since the last call. */
void tes_plumed_take_log(tes_plumed_kernel *kernel, tes_bytes *text);

/** Flushes PLUMED's files, for which it has no command. Returns whether that has worked. */
bool tes_plumed_flush(tes_plumed_kernel *kernel);

void tes_plumed_create(tes_plumed_kernel *kernel);

/** Sends a command, unless one has failed. */
void tes_plumed_send(tes_plumed_kernel *kernel, const char *command, const void *value);

/** Tells of a command that has failed since the last call. */
TES_NODISCARD tes_status tes_plumed_status(tes_plumed_kernel *kernel, tes_error *err);

/** Destroys any object, which closes its files. */
void tes_plumed_finalize(tes_plumed_kernel *kernel);

#endif
