/* A checkpoint's lines of text, after the first. Local. */
#ifndef TES_IO_CHECKPOINT_HEAD_H
#define TES_IO_CHECKPOINT_HEAD_H

#include "io/checkpoint.h"

void tes_write_checkpoint_head(const tes_checkpoint *checkpoint, bool has_annexes, FILE *file);

/** Returns the name of the first entry that is missing or out of range, or NULL. */
const char *tes_read_checkpoint_head(FILE *file, bool has_annexes, tes_checkpoint *checkpoint);

#endif
