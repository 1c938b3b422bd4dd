/* A trajectory file being written by many ranks, frame by frame and in pieces. */
#ifndef TES_IO_TRAJECTORY_TRAJECTORY_H
#define TES_IO_TRAJECTORY_TRAJECTORY_H

#include "base/selection.h"
#include "io/lammps/writer.h"
#include "io/parallel/shared_file.h"
#include "kernels/pass/observe.h"

typedef struct {
    int64_t step;
    double time;
    tes_box box;     /**< All zero if there is none. */
    unsigned fields; /**< A bit for each tes_field that it has. */
} tes_frame;

typedef struct tes_trajectory tes_trajectory;

/** A trajectory format. Its calls are collective, and come in this order: a `put` for each round of
 * the file's shares, one field after another. Only `put` and `end` are never NULL. A frame's last
 * bytes go through tes_shared_write_last(), so that readers never take a part of it for the whole.
 */
typedef struct {
    const char *ending; /**< Of its files' names. */
    int64_t most_atoms;
    tes_file_use use;
    /** Goes on after what the file holds, which is whole frames or nothing. `frame` is the next
     * that is due. */
    void (*resume)(tes_trajectory *);
    void (*begin)(tes_trajectory *);
    void (*put)(tes_trajectory *, tes_field, int64_t first, int count, const tes_dvec *values);
    tes_status (*end)(tes_trajectory *, tes_error *);

    /* For a file that is put together from other files' frames. Without a header, these are 0. */
    int64_t header_bytes;
    /** Gives it the header of the file from which its last frame came. Each file's frames end at
     * the offset given. False if a read or a write fails. Local. */
    bool (*copy_header)(int from, int64_t from_end, int to, int64_t to_end);
} tes_trajectory_format;

extern const tes_trajectory_format TES_DCD, TES_XTC, TES_TRR, TES_DUMP;

struct tes_trajectory {
    const tes_trajectory_format *format;
    tes_output output; /**< Open on rank 0. */
    tes_shared_file file;
    const tes_selection *selection;
    int64_t atoms;    /**< The selected ones. */
    int64_t interval; /**< In steps. */
    double dt;        /**< In ps, unless time is reduced. */
    double precision; /**< XTC's units in a nm, or 0 for the usual. */
    bool has_box;
    bool has_uneven_steps; /**< Then `dt` is only the first. */
    tes_frame frame;       /**< The one being written. */

    /* For input with coordinates of its own: a DCD holds the origin plus a position in that unit.
     */
    double length_unit; /**< In the engine's unit, or 0 for an angstrom. */
    double time_unit;   /**< In ps, or 0 for that. */
    tes_dvec origin;
    tes_lammps_cell cell; /**< For a dump, on rank 0. */
    bool is_unwrapped;

    /* The formats' own state. `held` lasts from a frame's beginning to its end. */
    int64_t frames;
    void *held;
};

#endif
