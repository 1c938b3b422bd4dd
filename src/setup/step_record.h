/* Lets a plug-in with TES_CALL_ONCE see each step exactly once.
 *
 * Its answers are kept until their steps are final. A step that is taken again follows the same
 * path, but for the pairs that a list had missed, so it gets the same answer. Only if the particles
 * lie elsewhere is the plug-in asked again, as for a measurement. All local, on rank 0. */
#ifndef TES_SETUP_STEP_RECORD_H
#define TES_SETUP_STEP_RECORD_H

#include "base/bytes.h"
#include "base/error.h"
#include "physics/tensor.h"
#include "tessera/plugin.h"

typedef struct tes_step_record tes_step_record;

typedef enum { TES_MEASUREMENT, TES_STEP, TES_TRIAL_MOVE } tes_evaluation_kind;

/** An evaluation's particles, in the order chosen. The last three may be NULL. */
typedef struct {
    tes_evaluation_kind kind;
    tes_instant now;
    int count;
    const int64_t *ids;
    const double *positions, *velocities, *charges, *masses;
} tes_question;

typedef struct {
    double *forces; /**< The caller's room for them. */
    double energy, virial[TES_TENSOR];
} tes_answer;

tes_step_record *tes_step_record_create(const tes_plugin *plugin);

/** Accepts NULL. */
void tes_step_record_destroy(tes_step_record *record);

/** The particles that a step needs, which hold until the next call. A count of -1 means all. */
TES_NODISCARD tes_status tes_step_record_choose(tes_step_record *record, int64_t step,
                                                const int64_t **ids, int64_t *count,
                                                tes_error *reported);

/** Fills the answer, which is zeros if a position is not finite. */
TES_NODISCARD tes_status tes_step_record_ask(tes_step_record *record, const tes_question *question,
                                             tes_answer *answer, tes_error *reported);

/** Forgets the steps before `step`. */
void tes_step_record_review(tes_step_record *record, int64_t step);

/** If the last evaluation was a measurement, gives it to the plug-in as its step, ahead of time. So
 *  the plug-in sees a run's last positions, and a checkpoint has all that happens at its step. */
TES_NODISCARD tes_status tes_step_record_take_measured(tes_step_record *record,
                                                       tes_error *reported);

/** Appends the record, as a multiple of 16 bytes. */
void tes_step_record_save(const tes_step_record *record, tes_bytes *bytes);

/** Reads what was saved, or only passes it if `record` is NULL. False if it is damaged. */
bool tes_step_record_load(tes_step_record *record, tes_byte_reader *saved);

#endif
