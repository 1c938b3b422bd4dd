/* A rank's atoms as the back end holds them: pointers into its memory, passed to every kernel.
 *
 * Atoms have two orders. *Atom order* keeps update groups together and sorts them by mesh tile; the
 * integrator and the mesh walk it. *Slots* are the pair list's order: clusters of eight, padded,
 * followed by the ghosts. Arrays typed `void` hold the records of kernels/point.h. */
#ifndef TES_KERNELS_VIEW_H
#define TES_KERNELS_VIEW_H

#include "kernels/pass_list.h"
#include "kernels/point.h"
#include "kernels/topology.h"

typedef struct TES_ALIGNED(16) {
    int32_t first_atom;
    int32_t group_type;
    int64_t anchor_id;
} tes_group;

/** What changes from step to step, kept in the back end's memory so that steps can be replayed. */
typedef struct {
    int64_t step;          /**< Steps begun. */
    double momentum[3];    /**< The momentum of this rank's atoms, after the last step. */
    tes_dvec com_velocity; /**< The centre-of-mass velocity that this step takes from every atom. */
    int64_t unconverged;   /**< One more than the id of an atom whose constraints failed, or 0. */
    int64_t past_wall;     /**< Likewise, of a pair that has gone too far past its wall. */
    /** One more than the id of an atom that has left this rank's brick of the mesh, or 0. */
    int64_t off_mesh;
    double residual;    /**< The largest relative error that coupled constraints were left with. */
    double abs_sum;     /**< The largest absolute sum of any force (see tes_force_add()). */
    int64_t overflowed; /**< Whether any sum but a force has left its exact range. */
    /** The input and the output of a thermostat that scales the velocities. */
    double kinetic, scale;
    tes_chain chain;
    /** The tallies of the `watch` pass, kept here so that the end of a list interval takes one
     *  wait. */
    double watched[TES_TALLIES];
} tes_step_state;

/** The outputs of an evaluation besides the forces, as bits. */
enum {
    TES_ENERGIES = 1,
    TES_UNFITTED = 2, /**< Pair energies are exact, not the integrals of fitted forces. */
    TES_VIRIALS = 4,
    TES_POTENTIALS = 8, /**< In place of forces: x holds the energy's derivative by the charge. */
    TES_PER_ATOM = 16   /**< Each ellipsoid's part of the ellipsoids' energy and virial. */
};

/** The indices of the accumulator's sums: two tensors, then each force's direct and reciprocal
 *  energy. A sum has many bins, to keep atomic additions apart. */
enum { TES_VIRIAL = 0, TES_IMPULSE = TES_TENSOR, TES_FIRST_ENERGY = 2 * TES_TENSOR, TES_BINS = 64 };

TES_INLINE int tes_energy_index(int force, bool reciprocal)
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
    tes_step_state *step_state;
    double *accumulator;
    tes_quantum quantum; /**< The forces' quantum. If there is one, all other sums are exact too. */
    /** A bit for each loaded force group that this evaluation leaves out. */
    uint32_t skipped_groups;
    const uint8_t *force_group; /**< By force. NULL if no group is ever left out. */
} tes_view;

TES_INLINE bool tes_skips_force(const tes_view *view, int force)
{
    return TES_RARELY(view->skipped_groups) && view->skipped_groups >> view->force_group[force] & 1;
}

/** Adds to one of the accumulator's sums. A warp's items share a bin, or a row of bins as limbs. */
TES_INLINE void tes_add_to_sum(const tes_view *view, int sum_index, int item, double value)
{
    double *bin = &view->accumulator[sum_index * TES_BINS];
    if (TES_RARELY(view->quantum.size != 0))
        tes_add_to_limbs(bin + item / 32 % (TES_BINS / TES_LIMBS) * TES_LIMBS, value);
    else
        tes_atomic_add_crowded(bin + item / 32 % TES_BINS, value);
}

/** Adds to a sum whose size is known beforehand. The quantum counts only where sums are exact. */
TES_GENERIC void tes_accumulate(const tes_view *view, tes_quantum quantum, tes_real *sum,
                                tes_real value)
{
    if (!TES_RARELY(view->quantum.size != 0))
        tes_atomic_add(sum, value);
    else if (!tes_add_quantized(quantum, sum, value))
        view->step_state->overflowed = true;
}

TES_INLINE void tes_accumulate_vector(const tes_view *view, tes_quantum quantum, tes_dvec *sum,
                                      tes_dvec value)
{
    tes_accumulate(view, quantum, &sum->x, value.x);
    tes_accumulate(view, quantum, &sum->y, value.y);
    tes_accumulate(view, quantum, &sum->z, value.z);
}

TES_GENERIC void tes_push_slot(const tes_view *view, int slot, tes_vec force)
{
    tes_force_add(view->quantum, (tes_force_sum *)view->force + slot, force);
}

TES_GENERIC void tes_add_tensor_to_sums(const tes_view *view, int sum_index, int item,
                                        const tes_real *tensor)
{
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) tes_add_to_sum(view, sum_index + k, item, tensor[k]);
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
