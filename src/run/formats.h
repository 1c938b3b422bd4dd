/* The files that a run writes for each input dialect (see setup/dialect.h). */
#ifndef TES_RUN_FORMATS_H
#define TES_RUN_FORMATS_H

#include "io/trajectory/trajectory.h"
#include "run/run.h"

/** The name of the default trajectory's files, before their endings. */
#define TES_DEFAULT_TRAJECTORY "trajectory"

/** The files for the State at a run's end, at the end before an extension, and before a blow-up. */
typedef struct {
    const char *final, *previous, *last_good;
} tes_state_names;

/** With --final-format checkpoint, in any dialect. */
extern const tes_state_names TES_SAVED_STATES;

/** The second trajectory, beside the DCD or XTC file of positions. Masks have a bit for each
 *  tes_field. */
typedef struct {
    const tes_trajectory_format *format;
    bool is_always_written; /**< Or else only with --write-velocities or --write-forces. */
    unsigned fields; /**< The fields in every frame. 0 for the first trajectory's positions. */
    unsigned velocity_fields, force_fields; /**< What those two options add. */
} tes_full_trajectory;

typedef struct {
    tes_state_names states;
    /** Writes the present State to an output that is open on rank 0. `is_measured` says whether the
     *  forces are those of the present positions. Collective. */
    tes_status (*write_state)(tes_simulation *sim, bool is_measured, const tes_output *output,
                              tes_error *err);
    bool keeps_input_state; /**< Whether the folder gets a copy of it, as an OpenMM State. */

    tes_full_trajectory full_trajectory;
    /** Adds the input's own coordinates and labels to a trajectory. May be NULL. Collective. */
    void (*label_trajectory)(const tes_simulation *sim, tes_trajectory *trajectory);
    /** If not NULL, XTC, TRR and --topology are refused, and this ends the message. */
    const char *frames_advice;
} tes_run_formats;

/** Local. */
const tes_run_formats *tes_run_formats_of(tes_dialect_id dialect);

#endif
