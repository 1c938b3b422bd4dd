/* A checkpoint as the State of the next stage. All local. */
#ifndef TES_IO_CHECKPOINT_STAGE_H
#define TES_IO_CHECKPOINT_STAGE_H

#include "io/checkpoint/checkpoint.h"
#include "tessera.h"

/** What a State has beyond a checkpoint's head. Its words are those of a keyed section. */
typedef struct {
    int64_t step;
    double time;
    int64_t has_velocities;
    tes_dvec box[3]; /**< An open system's differs from the head's. */
} tes_saved_stage;

/** Adds the sections for that and for the carried parameters, unless the head implies them. */
void tes_add_stage_sections(const tes_checkpoint *head, const tes_saved_stage *stage,
                            bool is_implied, const tes_parameter *parameters, int count,
                            tes_sections *sections);

/** Whether it is a plain file that starts like a checkpoint. */
bool tes_is_checkpoint(const tes_file *file);

/**
 * Fills all of a State but its atoms, and describes where those are. It does not check the whole
 * file. The path is borrowed.
 *
 * @param per_copy     The System's atoms. The checkpoint has those of one copy, or of all `copies`.
 * @param fingerprint  Receives the State's.
 */
TES_NODISCARD tes_status tes_read_stage(const char *path, int64_t per_copy, const int copies[3],
                                        tes_state *state, uint64_t *fingerprint, tes_error *err);

#endif
