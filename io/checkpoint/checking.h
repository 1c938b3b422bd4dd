/* The steps of checking a checkpoint, in their order. Ranks can share the second and the last. All
 * local. */
#ifndef TES_IO_CHECKPOINT_CHECKING_H
#define TES_IO_CHECKPOINT_CHECKING_H

#include "io/checkpoint/checkpoint.h"

/** Opens the file, and sees that it starts like a checkpoint. */
TES_NODISCARD tes_status tes_checkpoint_start(tes_checkpoint_reader *reader, const char *path,
                                              tes_error *err);

/** Sums one of so many shares of the bytes. The XOR of all shares' results is 0 in a sound file.
 *  False if they cannot be read. */
bool tes_checkpoint_sum(const tes_checkpoint_reader *reader, int share, int shares, uint32_t *sum);

/** Reads all that precedes the atoms. */
TES_NODISCARD tes_status tes_checkpoint_read_head(tes_checkpoint_reader *reader, bool is_sound,
                                                  tes_error *err);

/** Whether a share of the atoms has values that are in range. */
bool tes_checkpoint_atoms_hold(const tes_checkpoint_reader *reader, int share, int shares);

/** The failure for a part of the file that is not valid. */
TES_NODISCARD tes_status tes_checkpoint_refuse(const tes_checkpoint_reader *reader,
                                               const char *part, tes_error *err);

/** The failure for a file that cannot be read, with the reason in errno. */
TES_NODISCARD tes_status tes_checkpoint_unreadable(tes_checkpoint_reader *reader, tes_error *err);

#endif
