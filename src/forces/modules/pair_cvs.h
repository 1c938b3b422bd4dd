/* Collective variables that are the energy of a nonbonded set or of a plug-in.
 *
 * Their usual modules evaluate each by itself, into forces and an accumulator of its
 * own. Its forces are added to the atoms' and the ghosts' once its weight is known. Local unless
 * marked. */
#ifndef TES_FORCES_MODULES_PAIR_CVS_H
#define TES_FORCES_MODULES_PAIR_CVS_H

#include "forces/module.h"
#include "kernels/pass/cvs/values.h"

/** Its arrays are in the back end's memory. */
typedef struct {
    int node;
    void *force; /**< By slot. Zero between evaluations. */
    tes_constant_term *constant;
} tes_pair_cv;

/** Release `at` with free(). */
typedef struct {
    int count;
    tes_pair_cv *at;
    double *accumulator; /**< In the back end's memory. Zero between evaluations. */
} tes_pair_cvs;

void tes_pair_cvs_init(tes_pair_cvs *cvs, tes_forces *forces);
void tes_pair_cvs_repartition(tes_pair_cvs *cvs, tes_forces *forces);

/** Gives the device the self terms and the long-range corrections for the present parameters. */
void tes_pair_cvs_renew_constants(const tes_pair_cvs *cvs, tes_forces *forces);

/** Stores those of one force that is evaluated apart, in the order of a CV's sums. */
void tes_find_inner_constants(tes_forces *forces, int force, tes_constant_term *term);

/** Queues the nonbonded set of `inner_force`, into the view's forces and sums. Collective. */
void tes_queue_inner_pairs(tes_forces *forces, const tes_force_request *request);

/** Adds this rank's part of each to the shared sums. Collective. */
void tes_queue_pair_cvs(const tes_pair_cvs *cvs, tes_forces *forces,
                        const tes_force_request *request, const tes_cv_tables *tables);

/** Adds their forces times their weights. */
void tes_push_pair_cvs(const tes_pair_cvs *cvs, tes_forces *forces, const tes_cv_tables *tables);

#endif
