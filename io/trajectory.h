/* A trajectory file being written, frame by frame and in pieces. All local. */
#ifndef TES_IO_TRAJECTORY_H
#define TES_IO_TRAJECTORY_H

#include "io/lammps_writer.h"
#include "io/output.h"
#include "io/selection.h"
#include "pass/observe.h"

typedef struct {
    int64_t step;
    double time;
    tes_box box; /**< All zero if there is none. */
} tes_frame;

typedef struct tes_trajectory tes_trajectory;

/** Calls come in this order, with consecutive runs of all atoms, one field after another. Only
 * `put` is never NULL. */
typedef struct {
    const char *name; /**< Of its file. */
    int64_t most_atoms;
    /** Takes up what the file holds, which is whole frames or nothing. The frame at hand is the
     * next that is due. */
    void (*take_up)(tes_trajectory *);
    void (*begin)(tes_trajectory *);
    void (*put)(tes_trajectory *, tes_field, int64_t first, int count, const tes_dvec *values);
    tes_status (*end)(tes_trajectory *, tes_error *);
} tes_format;

extern const tes_format TES_DCD, TES_XTC, TES_TRR, TES_DUMP;

struct tes_trajectory {
    const tes_format *format;
    tes_output output;
    int64_t atoms;
    int64_t interval; /**< In steps. */
    double dt;        /**< In ps, unless time is reduced. */
    bool has_box;
    unsigned fields; /**< A bit for each that it gets. */
    tes_frame frame; /**< The one at hand. */

    /* Of LAMMPS input, whose coordinates a DCD has too. The cell has no notes otherwise. */
    tes_lammps_cell cell;
    const tes_selection *selection;
    bool is_unwrapped;

    /* The formats' own. Release `held` with free(). */
    int64_t frames;
    void *held;
    int problem;
};

#endif
