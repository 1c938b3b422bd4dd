/* Reads the files of a command, whichever program they are for. All local. */
#ifndef TES_ENGINE_READING_H
#define TES_ENGINE_READING_H

#include "engine/options.h"

/** Fills an empty `input` from OpenMM's files or from a LAMMPS script, and refuses options that do
 *  not go with a script. The caller releases it, also on failure. The names are borrowed. */
TES_NODISCARD tes_status tes_read_input(const tes_file *files, int file_count,
                                        const tes_options *options, tes_input *input,
                                        tes_error *err);

/** Stores one that is not 0. */
TES_NODISCARD tes_status tes_pick_seed(uint64_t *seed, tes_error *err);

#endif
