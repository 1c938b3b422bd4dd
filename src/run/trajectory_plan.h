/* Which trajectories a run writes, when, and of which atoms. Local unless marked. */
#ifndef TES_RUN_TRAJECTORY_PLAN_H
#define TES_RUN_TRAJECTORY_PLAN_H

#include "io/structure/structure.h"
#include "run/formats.h"
#include "setup/dialect.h"

/** The default trajectory may have a second file, for velocities and forces. */
enum { TES_MOST_TRAJECTORY_FILES = TES_MOST_TRAJECTORIES + 1, TES_FRAME_PARTS = 3 };

typedef struct {
    char name[TES_NAME_BYTES];
    int format; /**< See tes_format_of(). */
    int selection;
    /** A frame has the fields of all parts that are due, each as a bit. */
    struct {
        unsigned fields;
        int64_t every;
    } part[TES_FRAME_PARTS];
    double precision;
    bool is_unwrapped;
} tes_planned_file;

typedef struct {
    int files, selections;
    tes_planned_file file[TES_MOST_TRAJECTORY_FILES];
    tes_selection selection[TES_MOST_TRAJECTORIES]; /**< In the order of the options. */
    tes_structure_file topology;                    /**< On rank 0. Its path may be NULL. */
} tes_trajectory_plan;

/** Refuses options that do not go together, before any input is read. */
TES_NODISCARD tes_status tes_check_trajectory_options(const tes_run_options *options,
                                                      tes_error *err);

/** Settles the intervals that no option gives, and adds the trajectories that the input asks for.
 *  Their ranges are copies, for tes_free_trajectory_ranges(). For rank 0. */
TES_NODISCARD tes_status tes_take_trajectory_defaults(const tes_run_defaults *given,
                                                      tes_record_options *options, tes_error *err);

void tes_free_trajectory_ranges(tes_record_options *options);

/** Makes the selections, and checks the formats' limits. For rank 0. */
TES_NODISCARD tes_status tes_plan_trajectories(const tes_model *model,
                                               const tes_run_options *options,
                                               tes_trajectory_plan *plan, tes_error *err);

/** Gives every rank rank 0's plan. Collective. */
void tes_broadcast_trajectory_plan(MPI_Comm comm, tes_trajectory_plan *plan);

/** Accepts a zeroed plan. */
void tes_trajectory_plan_free(tes_trajectory_plan *plan);

const tes_trajectory_format *tes_format_of(const tes_planned_file *file);

/** Whether a model's frames have a box. */
bool tes_frames_have_box(const tes_model *model);

/** The name of the cut of --topology for a selection. False if it gets none. For rank 0. */
bool tes_topology_name(const tes_trajectory_plan *plan, const tes_record_options *options,
                       int selection, char name[TES_NAME_BYTES]);

#endif
