/* Writes an OpenMM State in pieces, with every digit. Collective over the file's ranks, but only
 * rank 0's box, parameters and chain count. */
#ifndef TES_IO_OPENMM_STATE_WRITER_H
#define TES_IO_OPENMM_STATE_WRITER_H

#include "io/parallel/shared_file.h"
#include "system/input.h"

typedef struct {
    tes_shared_file *file;
    uint64_t origin; /**< To hand on (see system/origin.h), or 0. */
    bool is_minimum;
    uint64_t digest;
    int64_t round; /**< Of the file's shares, in the list at hand. */
} tes_state_writer;

/* Call tes_state_begin() first, tes_state_end() last, and any of the others between them. Positions
 * and velocities take this rank's piece, in each round of the file's shares. Parameters' names must
 * be XML names. */
void tes_state_begin(tes_state_writer *writer, const tes_box *box, int64_t step, double time);
void tes_state_parameters(const tes_state_writer *writer, const tes_parameter *parameters,
                          int count);
void tes_state_chains(const tes_state_writer *writer, const tes_chain *chains, const int *beads,
                      int count);
void tes_state_positions(tes_state_writer *writer, int count, const tes_dvec *values);
void tes_state_velocities(tes_state_writer *writer, int count, const tes_dvec *values);
void tes_state_per_dof(tes_state_writer *writer, const char *name, int count,
                       const tes_dvec *values);
void tes_state_end(const tes_state_writer *writer);

/** Writes a State that was read, so that it reads the same again. Local. */
TES_NODISCARD tes_status tes_write_state(const tes_state *state, const tes_output *output,
                                         tes_error *err);

#endif
