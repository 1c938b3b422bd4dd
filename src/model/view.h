/* A rank's atoms as the back end holds them: pointers into its memory, passed to every kernel.
 *
 * Atoms have two orders. *Atom order* keeps update groups together and sorts them by mesh tile; the
 * integrator and the mesh walk it. *Slots* are the pair list's order: clusters of eight, padded,
 * followed by the ghosts. Arrays typed `void` hold the records of model/point.h. */
#ifndef TES_MODEL_VIEW_H
#define TES_MODEL_VIEW_H

#include "model/point.h"
#include "model/topology.h"

typedef struct TES_ALIGNED(16) {
    int32_t first_atom;
    int32_t shape;
    int64_t anchor_id;
} tes_group;

/** What changes from step to step, kept in the back end's memory so that steps can be replayed. */
typedef struct {
    int64_t step;        /**< Steps begun. */
    double momentum[3];  /**< Of this rank's atoms, after the last step. */
    tes_dvec drift;      /**< The velocity that this step takes from every atom. */
    int64_t unconverged; /**< One more than the id of an atom whose constraints failed, or 0. */
    int64_t off_mesh;    /**< Likewise, of an atom that has left this rank's part of the mesh. */
} tes_clock;

/** Energies are summed in this many bins each, to keep atomic additions apart. */
enum { TES_ENERGY_BINS = 64 };

typedef struct {
    /* In atom order. Ghosts follow the owned atoms in `atom` and, while repartitioning, in
     * `position`. */
    tes_atom *atom;
    tes_dvec *position, *velocity;
    void *charge;
    int32_t *slot;
    tes_group *group;

    /* By slot. */
    void *point, *lj, *force;

    tes_topology topology;
    tes_box *box;
    tes_clock *clock;
    double *energy; /**< Bins for each force, then for the mesh. */
} tes_view;

TES_INLINE void tes_energy_add(const tes_view *view, int force, int item, double energy)
{
    tes_atomic_add(&view->energy[force * TES_ENERGY_BINS + item % TES_ENERGY_BINS], energy);
}

TES_GENERIC tes_vec tes_force_on(const tes_view *view, int atom)
{
    return tes_force_value(((const tes_force_sum *)view->force)[view->slot[atom]]);
}

TES_INLINE const tes_pattern *tes_pattern_of(const tes_view *view, int atom)
{
    return &view->topology.pattern[view->atom[atom].pattern];
}

#endif
