/* Writes an OpenMM State in pieces, with every digit. All local. */
#ifndef TES_IO_STATE_WRITER_H
#define TES_IO_STATE_WRITER_H

#include <stdio.h>

#include "physics/box.h"

/* Call these in order; the middle ones take a FILE, and consecutive runs of atoms. */
void tes_state_begin(FILE *file, const tes_box *box, int64_t step, double time);
void tes_state_positions(void *file, int64_t first, int count, const tes_dvec *values);
void tes_state_begin_velocities(FILE *file);
void tes_state_velocities(void *file, int64_t first, int count, const tes_dvec *values);
void tes_state_end(FILE *file);

#endif
