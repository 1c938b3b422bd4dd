/* Bringing atoms from the input to their owners, in pieces of bounded size. */
#ifndef TES_DECOMP_TRANSFER_SCATTER_H
#define TES_DECOMP_TRANSFER_SCATTER_H

#include "base/activity.h"
#include "base/selection.h"
#include "base/shares.h"
#include "decomp/local.h"
#include "kernels/pass/observe.h"

/** Some atoms in the host's memory. */
typedef struct {
    tes_atom_record *records;
    tes_atom_extras extras; /**< The first columns. */
} tes_host_atoms;

/** Reads the positions, velocities, images and extras of `count` atoms from the id `first`, into
 *  zeroed atoms. With repeats, these are whole molecules. Local. */
typedef tes_status tes_atom_reader(void *context, int64_t first, int count, tes_host_atoms atoms,
                                   tes_error *err);

typedef struct {
    /** On rank 0: the System's particles from tes_model_build(), with any extras by id. */
    tes_host_atoms particles;
    const tes_repeats *repeats;
    /** The holders make the atoms, each a piece in each round, and send them to their owners. */
    tes_shares shares;
    /** Is called on the holders. If NULL, each copy has the particles' own values, moved there. */
    tes_atom_reader *read;
    void *context;
    bool stops_massless; /**< Whether the velocities that are read for such atoms are dropped. */
    tes_activity *activity;
} tes_atom_source;

/** Deals out the atoms. Stores the furthest that any is from its migration group's leader.
 *  Collective. */
TES_NODISCARD tes_status tes_scatter(tes_local *local, const tes_atom_source *source,
                                     double *migration_radius, tes_error *err);

/** Gives all atoms rank 0's TES_POSITIONS or TES_VELOCITIES, by id. A repartition must follow new
 * positions. Collective. */
void tes_assign(tes_local *local, tes_field field, const tes_dvec *values);

/** Takes all atoms to rank 0's positions as a step would, within their lists. Collective. */
void tes_displace(tes_local *local, const tes_dvec *positions);

#endif
