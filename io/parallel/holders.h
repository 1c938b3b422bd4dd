/* The ranks that open a file together (see base/shares.h). */
#ifndef TES_IO_PARALLEL_HOLDERS_H
#define TES_IO_PARALLEL_HOLDERS_H

#include <mpi.h>

#include "base/shares.h"

/**
 * Opens, on the other holders, a file that rank 0 has open. If any does not find that very file, as
 * on a disk of rank 0's node alone, `shares` is left with rank 0 as its only holder. Collective.
 *
 * @param path        On rank 0. NULL for a file that only it can use.
 * @param descriptor  On rank 0.
 * @param flags       For open().
 * @return            A descriptor of its own on each holder, or -1 if rank 0 is the only one.
 */
int tes_open_on_holders(MPI_Comm comm, const char *path, int descriptor, int flags,
                        tes_shares *shares);

#endif
