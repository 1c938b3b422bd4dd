/* Writing a checkpoint, in which each rank writes and sums its own pieces. */
#ifndef TES_IO_CHECKPOINT_WRITER_H
#define TES_IO_CHECKPOINT_WRITER_H

#include "io/checkpoint/checkpoint.h"
#include "io/parallel/shared_file.h"

typedef struct {
    tes_shared_file *file;
    int64_t part_at;
    size_t item_bytes;
    /** The checksum is linear in the bytes, so it is the XOR of one such term from each rank. */
    uint32_t checksum;
} tes_checkpoint_writer;

/** Writes all that precedes the atoms, which counts on rank 0 only. Collective. */
tes_checkpoint_writer tes_checkpoint_begin(tes_shared_file *file, const tes_checkpoint *checkpoint,
                                           const tes_saved_rank *ranks,
                                           const tes_sections *sections);

/** Starts the atoms' next part, on every rank. Local. */
void tes_checkpoint_next_part(tes_checkpoint_writer *writer, tes_field field);

/** Writes a piece of that part. Local. */
void tes_checkpoint_values(tes_checkpoint_writer *writer, tes_file_piece piece,
                           const tes_dvec *values);

/** Collective. */
void tes_checkpoint_end(const tes_checkpoint_writer *writer);

#endif
