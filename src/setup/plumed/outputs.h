/* The files that PLUMED writes. A checkpoint notes their lengths, and a run that resumes cuts them
 * back, so that no hill or row is there twice. All local. */
#ifndef TES_SETUP_PLUMED_OUTPUTS_H
#define TES_SETUP_PLUMED_OUTPUTS_H

#include <limits.h>

#include "base/bytes.h"
#include "base/error.h"

/** A file's length, and a hash of the bytes just before it. */
typedef struct {
    int64_t bytes;
    uint64_t hash;
} tes_output_mark;

typedef struct {
    char path[PATH_MAX];   /**< From the working directory, if it lies within that. */
    bool is_appended;      /**< Whether PLUMED has kept what it held before. */
    tes_output_mark first; /**< When PLUMED opened it. */
    tes_output_mark saved; /**< At the last checkpoint. */
} tes_plumed_output;

typedef TES_ARRAY(tes_plumed_output) tes_plumed_outputs;

/** The plain files that this process has open for writing, as C and C++ open them by default.
 * PLUMED does not name its files, so they are told by calling this before and after it reads its
 * input. */
tes_plumed_outputs tes_find_open_outputs(const tes_plumed_outputs *but_for);

/** Has the files reach the disk, and renews their `saved` marks. */
TES_NODISCARD tes_status tes_mark_outputs(tes_plumed_outputs *outputs, tes_error *err);

void tes_save_outputs(const tes_plumed_outputs *outputs, tes_bytes *bytes);
void tes_load_outputs(tes_plumed_outputs *outputs, tes_byte_reader *saved);

/** Cuts the files to their `saved` marks, or none if any has changed before its mark. */
TES_NODISCARD tes_status tes_cut_outputs(const tes_plumed_outputs *outputs, tes_error *err);

/** Takes the files back to before PLUMED first opened them. */
TES_NODISCARD tes_status tes_undo_outputs(const tes_plumed_outputs *outputs, tes_error *err);

/** Cuts the files that are appended to back to their `first` marks. */
TES_NODISCARD tes_status tes_drop_appended(const tes_plumed_outputs *outputs, tes_error *err);

#endif
