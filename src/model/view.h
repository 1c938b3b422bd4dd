/* A rank's atoms as the back end holds them: pointers into its memory, passed to every kernel.
 *
 * Atoms have two orders. *Atom order* keeps update groups together and sorts them by mesh tile; the
 * integrator and the mesh walk it. *Slots* are the pair list's order: clusters of eight, padded,
 * followed by the ghosts. Arrays typed `void` hold the records of model/point.h. */
#ifndef TES_MODEL_VIEW_H
#define TES_MODEL_VIEW_H

#include "model/pass_list.h"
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
    double slack;  /**< The largest relative error that a network's constraints were left with. */
    double burden; /**< The most that a sum of forces has borne (see tes_force_add()). */
    int64_t overflowed;    /**< Whether any other sum has left its exact range. */
    double kinetic, scale; /**< What a thermostat that scales the velocities takes, and gives. */
    tes_chain chain;
    double watched[TES_TALLIES]; /**< Here, so that the end of a span takes one wait. */
} tes_clock;

/** What an evaluation gives besides the forces, as bits. */
enum {
    TES_ENERGIES = 1,
    TES_UNFITTED =
        2, /**< Pairs' energies are exact, and not the integrals of their fitted forces. */
    TES_VIRIALS = 4,
    TES_POTENTIALS = 8, /**< In place of forces: x holds the energy's derivative by the charge. */
    TES_SHARES = 16     /**< Each ellipsoid's part of their energy and virial. */
};

/** The ledger has an account for each sum: two tensors, then each force's direct and reciprocal
 *  energy. An account has many bins, to keep atomic additions apart. */
enum { TES_VIRIAL = 0, TES_IMPULSE = TES_TENSOR, TES_FIRST_ENERGY = 2 * TES_TENSOR, TES_BINS = 64 };

TES_INLINE int tes_account_of(int force, bool reciprocal)
{
    return TES_FIRST_ENERGY + 2 * force + reciprocal;
}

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
    double *ledger;
    tes_grain grain; /**< Of the forces. If there is one, all other sums are exact too. */
} tes_view;

/** A warp's items share a bin, or a row of bins as limbs. */
TES_INLINE void tes_book(const tes_view *view, int account, int item, double value)
{
    double *bin = &view->ledger[account * TES_BINS];
    if (TES_RARELY(view->grain.size != 0))
        tes_add_to_limbs(bin + item / 32 % (TES_BINS / TES_LIMBS) * TES_LIMBS, value);
    else
        tes_atomic_add_crowded(bin + item / 32 % TES_BINS, value);
}

/** For a sum whose size is known beforehand. The grain counts only where sums are exact. */
TES_GENERIC void tes_accumulate(const tes_view *view, tes_grain grain, tes_real *sum,
                                tes_real value)
{
    if (!TES_RARELY(view->grain.size != 0))
        tes_atomic_add(sum, value);
    else if (!tes_add_grains(grain, sum, value))
        view->clock->overflowed = true;
}

TES_INLINE void tes_accumulate_vector(const tes_view *view, tes_grain grain, tes_dvec *sum,
                                      tes_dvec value)
{
    tes_accumulate(view, grain, &sum->x, value.x);
    tes_accumulate(view, grain, &sum->y, value.y);
    tes_accumulate(view, grain, &sum->z, value.z);
}

TES_GENERIC void tes_push_slot(const tes_view *view, int slot, tes_vec force)
{
    tes_force_add(view->grain, (tes_force_sum *)view->force + slot, force);
}

TES_GENERIC void tes_book_tensor(const tes_view *view, int account, int item,
                                 const tes_real *tensor)
{
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) tes_book(view, account + k, item, tensor[k]);
}

/** What an atom's true position has beyond its stored one. */
TES_INLINE tes_dvec tes_image_offset(const tes_view *view, int atom)
{
    const int32_t *image = view->atom[atom].image;
    return tes_box_point(view->box, image[0], image[1], image[2]);
}

TES_INLINE tes_dvec tes_true_position(const tes_view *view, int atom)
{
    return tes_add(view->position[atom], tes_image_offset(view, atom));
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
