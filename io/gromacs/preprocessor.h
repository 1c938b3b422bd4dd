/* A topology's lines, after includes, conditions, macros, continuations and comments. All local. */
#ifndef TES_IO_GROMACS_PREPROCESSOR_H
#define TES_IO_GROMACS_PREPROCESSOR_H

#include "base/intern.h"
#include "io/source.h"

/** A line of a file. The path lasts as long as the preprocessor. */
typedef struct {
    const char *path;
    int64_t line;
} tes_place;

typedef struct {
    tes_place place;
    bool is_met, has_else;
} tes_condition;

/** Zero-initialise it, and set `notices`. */
typedef struct {
    FILE *notices;
    TES_ARRAY(tes_source) files; /**< The open ones, the innermost last. */
    TES_ARRAY(char *) paths;     /**< Of all that were included. */
    TES_ARRAY(char *) folders;   /**< Where includes are sought. */
    TES_ARRAY(tes_condition) conditions;
    int64_t unmet; /**< How many of those are not met. */
    tes_interner macro_names;
    TES_ARRAY(char *) macros; /**< By name. NULL for one that is no longer defined. */
    int64_t expanded;         /**< The bytes that macros have given. */

    /* The latest line. */
    tes_place place;
    TES_ARRAY(char) text;
    TES_ARRAY(char *) words;
} tes_preprocessor;

/** Defines a macro. The value may be empty. */
void tes_define_macro(tes_preprocessor *p, const char *name, size_t name_length, const char *value);

bool tes_is_defined(const tes_preprocessor *p, const char *name);

/** Has includes sought in the first `length` characters of `folder`, followed by `suffix`. */
void tes_add_include_folder(tes_preprocessor *p, const char *folder, size_t length,
                            const char *suffix);

/** Opens the main file. Includes are then also sought where GROMACS has its force fields. */
TES_NODISCARD tes_status tes_preprocessor_open(tes_preprocessor *p, const tes_file *file,
                                               tes_error *err);

/** Reads on to the next line that has words. At the end there are none. */
TES_NODISCARD tes_status tes_preprocessor_next(tes_preprocessor *p, tes_error *err);

void tes_preprocessor_close(tes_preprocessor *p);

#endif
