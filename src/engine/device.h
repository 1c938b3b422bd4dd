/* Choosing the back end. Collective. */
#ifndef TES_ENGINE_DEVICE_H
#define TES_ENGINE_DEVICE_H

#include "engine/layout.h"
#include "model/backend.h"

/** Every rank gets the same answer. */
TES_NODISCARD tes_status tes_choose_device(MPI_Comm comm, const tes_options *options, bool *is_gpu,
                                           tes_error *err);

/** `comm` must outlive the back end. */
tes_backend *tes_open_backend(MPI_Comm comm, const tes_options *options,
                              const tes_machine *machine);

#endif
