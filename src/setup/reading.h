/* Reads the files of a command, whichever program they are for. */
#ifndef TES_SETUP_READING_H
#define TES_SETUP_READING_H

#include "setup/options.h"

/** Fills an empty `input` in the dialect of the first file that one recognises, and refuses options
 *  that do not go with that. The caller releases it, also on failure. The names are borrowed.
 *  Local. */
TES_NODISCARD tes_status tes_read_input(const tes_file *files, int file_count,
                                        const tes_options *options, tes_input *input,
                                        tes_error *err);

/** The same on rank 0, but a large input may have repeats (see system/repeats.h), and many ranks
 *  check the files that have all atoms. Collective. */
TES_NODISCARD tes_status tes_load_input(MPI_Comm comm, const tes_file *files, int file_count,
                                        const tes_options *options, tes_input *input,
                                        tes_error *err);

#endif
