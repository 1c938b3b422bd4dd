/* Reads the files that OpenMM's XmlSerializer writes. */
#ifndef TES_IO_OPENMM_H
#define TES_IO_OPENMM_H

#include "base/error.h"
#include "model/input.h"

/** Adds a System, a State or an Integrator to the input, whichever the file holds. `path` must
 *  outlive the input. Local. */
TES_NODISCARD tes_status tes_read_openmm(const char *path, tes_input *input, tes_error *err);

#endif
