/* Writes a trajectory in CHARMM's DCD format, with any box in every frame. All local. */
#ifndef TES_IO_DCD_H
#define TES_IO_DCD_H

#include "io/output.h"
#include "physics/box.h"

/** A record's length in bytes is a 32-bit number. */
enum { TES_DCD_MOST_ATOMS = INT32_MAX / 4 };

typedef struct {
    tes_output output;
    int64_t atoms;
    int64_t first_step, interval;
    double dt;
    bool has_box;
    int64_t frames;
    int seek_error;
} tes_dcd;

/** Writes the header. Set everything up to `has_box` first, and open the output. */
void tes_dcd_begin(tes_dcd *dcd);

/** Puts positions into the frame at hand. `context` is the tes_dcd. */
void tes_dcd_positions(void *context, int64_t first, int count, const tes_dvec *values);

/** Completes that frame, and only then counts it in the header. */
TES_NODISCARD tes_status tes_dcd_end_frame(tes_dcd *dcd, const tes_box *box, tes_error *err);

#endif
