/* Choosing the back end. */
#ifndef TES_ENGINE_DEVICE_H
#define TES_ENGINE_DEVICE_H

#include "engine/simulation.h"

/** Every rank gets the same kind. `comm` must outlive the back end. Collective. */
TES_NODISCARD tes_status tes_open_backend(MPI_Comm comm, const tes_options *options,
                                          tes_backend **out, tes_error *err);

#endif
