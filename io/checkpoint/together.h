/* Reading a checkpoint on many ranks. All collective. */
#ifndef TES_IO_CHECKPOINT_TOGETHER_H
#define TES_IO_CHECKPOINT_TOGETHER_H

#include "io/checkpoint/checkpoint.h"
#include "io/parallel/holders.h"

/** tes_checkpoint_open() on rank 0, but many ranks check the file. The path, the reader and the
 *  status count on rank 0 only. */
TES_NODISCARD tes_status tes_checkpoint_open_together(MPI_Comm comm, tes_checkpoint_reader *reader,
                                                      const char *path, tes_error *err);

/** Gives each holder a reader of the file that rank 0 has open, which borrows all else from
 *  `reader`. Release it with tes_checkpoint_leave(). May cut the holders to one. */
tes_checkpoint_reader tes_checkpoint_join(MPI_Comm comm, const tes_checkpoint_reader *reader,
                                          tes_shares *shares);

/** Local. */
void tes_checkpoint_leave(const tes_checkpoint_reader *joined, const tes_checkpoint_reader *reader);

#endif
