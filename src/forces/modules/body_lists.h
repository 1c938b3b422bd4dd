/* The bodies and the neighbour lists of the many-body forces (see kernels/many_body.h). Local. */
#ifndef TES_FORCES_MODULES_BODY_LISTS_H
#define TES_FORCES_MODULES_BODY_LISTS_H

#include "forces/module.h"
#include "kernels/many_body.h"

typedef struct {
    tes_many_bodies all;
    int bodies, lanes, buckets; /**< Of all forces. */
    tes_many_body_part *part;   /**< The host's copy. */
    int64_t slots;              /**< What the parts have been laid out for. */

    /* For the search, in the back end's memory. */
    int32_t *atom_of, *start, *longest;
    tes_dvec *position;
    tes_search_point *target;
} tes_body_lists;

/** Starts zeroed lists, but for the model's tables in `all`. */
void tes_body_lists_init(tes_body_lists *lists, tes_forces *forces);

/** In a repartition, with the table's positions in place. It waits for the device. */
void tes_build_body_lists(tes_body_lists *lists, tes_forces *forces);

/** Releases what is not the back end's. */
void tes_body_lists_free(tes_body_lists *lists);

#endif
