/* One PLUMED object from its input to its end, and the journal of all that it has been given.
 * PLUMED cannot store its state exactly, but a new object that is given the same comes to the same
 * state. All local. */
#ifndef TES_SETUP_PLUMED_INSTANCE_H
#define TES_SETUP_PLUMED_INSTANCE_H

#include <stdio.h>

#include "setup/plumed/kernel.h"
#include "setup/plumed/outputs.h"
#include "tessera/plugin.h"

typedef struct {
    tes_plumed_kernel kernel;
    const char *input; /**< Its text. */
    tes_host host;

    /** By id, as PLUMED wants them. Only the entries of `wanted` are up to date. */
    double *position, *force, *mass, *charge;
    double box[3][3], bias, virial[3][3];
    TES_ARRAY(int64_t) wanted; /**< The atoms of the prepared step. */
    int64_t prepared;          /**< That step, or -1. */
    bool is_calculated;        /**< For that step and these positions. */
    bool has_updated;
    int stops; /**< PLUMED sets it. */

    bool keeps_journal;
    tes_bytes journal; /**< What the caller has not yet taken of it. */
    double journal_box[3][3];
} tes_plumed_instance;

/** Makes the object and has it read its input, with `restarts` as if that said RESTART. The masses
 *  and the charges must be in place. Stores the files that it opens. */
TES_NODISCARD tes_status tes_plumed_begin(tes_plumed_instance *own, bool restarts,
                                          tes_plumed_outputs *outputs, tes_error *err);

/** Finds the `wanted` atoms of a step. */
TES_NODISCARD tes_status tes_plumed_prepare(tes_plumed_instance *own, int64_t step, tes_error *err);

/** Brings the forces, the bias and the virial up to date, for the prepared step. With `updates`,
 *  PLUMED then adds its hills and writes its rows. */
TES_NODISCARD tes_status tes_plumed_calculate(tes_plumed_instance *own, bool updates,
                                              tes_error *err);

/** Does again what a journal holds, from where the file stands up to an offset. */
TES_NODISCARD tes_status tes_plumed_replay(tes_plumed_instance *own, FILE *journal, int64_t end,
                                           tes_error *err);

#endif
