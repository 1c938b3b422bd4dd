/* Choosing the back end. Collective. */
#ifndef TES_ENGINE_DEVICE_H
#define TES_ENGINE_DEVICE_H

#include "engine/layout.h"
#include "model/backend.h"

/** Every rank gets the same answer. On success `by_node` is tes_order_by_node()'s, to be freed. */
TES_NODISCARD tes_status tes_find_machine(MPI_Comm comm, const tes_options *options,
                                          tes_machine *machine, MPI_Comm *by_node, tes_error *err);

/** `comm` must outlive the back end. Of the layout, only the machine and the flags count. */
tes_backend *tes_open_backend(MPI_Comm comm, const tes_options *options, const tes_layout *layout);

#endif
