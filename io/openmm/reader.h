/* Reads what OpenMM's XmlSerializer writes. */
#ifndef TES_IO_OPENMM_READER_H
#define TES_IO_OPENMM_READER_H

#include "base/error.h"
#include "system/input.h"
#include "tessera.h"

extern const char *const TES_OPENMM_FILE_KINDS[TES_INPUT_FILES];

/** Adds a System, a State and an Integrator, in any order, to `input`. The caller releases that,
 *  also on failure. The names are borrowed. Local. */
TES_NODISCARD tes_status tes_read_openmm(const tes_file *files, int file_count, tes_input *input,
                                         tes_error *err);

/** Gives an input that has its System the State of a .gro file or a checkpoint. A System with
 *  repeats is expanded, unless `takes_repeats` and the file can be read in pieces. */
TES_NODISCARD tes_status tes_read_in_place_of_state(const tes_file *file, const int copies[3],
                                                    bool takes_repeats, tes_input *input,
                                                    tes_error *err);

/** Expands a System with repeats, whose State must have all atoms. Leaves others as they are. */
TES_NODISCARD tes_status tes_expand_for_state(tes_input *input, tes_error *err);

#endif
