/* The topology, compressed. An atom's pattern lists its terms and exclusions by *relative* atom id,
 * so all atoms in like surroundings share one: every water of a system needs three patterns, and
 * a replicated system no more than its original. An atom carries its pattern's number wherever it
 * migrates, and each rank expands the terms of its own atoms only. */
#ifndef TES_MODEL_TOPOLOGY_H
#define TES_MODEL_TOPOLOGY_H

#include "model/input.h"
#include "physics/constraints.h"
#include "physics/settle.h"

/** How an update group is held together. Stars are numbered by their size. */
typedef enum {
    TES_LAYOUT_SETTLE,
    TES_LAYOUT_LONE,
    TES_LAYOUT_STAR2,
    TES_LAYOUT_STAR3,
    TES_LAYOUT_STAR4,
    TES_LAYOUT_STAR5,
    TES_LAYOUT_TRIANGLE
} tes_group_layout;

/** A kind of update group: atoms joined by constraints, which migrate together. The first is the
 *  anchor, whose position decides where the group belongs. */
typedef struct {
    int32_t layout, size;
    double mass[TES_GROUP_ATOMS], inv_mass[TES_GROUP_ATOMS], root_inv_mass[TES_GROUP_ATOMS];
    double length[TES_GROUP_LINKS];
    tes_triangle triangle;
} tes_shape;

/** One atom's view of a term that it is in. */
typedef struct {
    int32_t type;
    int16_t role; /**< Its place among the term's atoms. */
    int16_t
        rigid; /**< Whether a constraint joins the term's two atoms, and so cancels its force. */
    int32_t offset[TES_TERM_ATOMS]; /**< Their ids minus its own. */
} tes_membership;

typedef struct {
    int32_t shape;
    int32_t member; /**< Its place in its update group. */
    int32_t first_membership, memberships;
    int32_t first_exclusion, exclusions; /**< Sorted id offsets. */
} tes_pattern;

/** Tables in host or device memory. */
typedef struct {
    tes_pattern *pattern;
    tes_membership *membership;
    int32_t *exclusion;
    tes_term_type *term_type;
    tes_shape *shape;
} tes_topology;

typedef struct {
    int32_t patterns, memberships, exclusions, term_types, shapes;
} tes_topology_sizes;

/** What stays with an atom for life, and its image count. */
typedef struct TES_ALIGNED(16) {
    int64_t id;
    int32_t pattern;
    int32_t image[3];  /**< Its true position is the stored one plus this many box edges. */
    double charge;     /**< Times the root of the Coulomb constant. */
    double half_sigma; /**< Lorentz-Berthelot mixing is then a sum... */
    double root_depth; /**< ...and a product: this is sqrt(24 epsilon). */
} tes_atom;

/** The root of the coefficient of 1 / r^6 between two such atoms. */
TES_INLINE double tes_atom_attraction(const tes_atom *atom)
{
    return atom->root_depth * atom->half_sigma * atom->half_sigma * atom->half_sigma *
           (8 / sqrt(6.0));
}

/** An atom on its way to a rank. */
typedef struct {
    tes_atom atom;
    tes_dvec position, velocity;
} tes_parcel;

/** Whether the pair sum leaves out the atom with id `other`. */
TES_INLINE bool tes_excludes(const tes_topology *topology, const tes_atom *atom, int64_t other)
{
    const tes_pattern *pattern = &topology->pattern[atom->pattern];
    const int32_t *offsets = topology->exclusion + pattern->first_exclusion;
    const int64_t wanted = other - atom->id;
    int low = 0, high = pattern->exclusions;
    if (high == 0 || wanted < offsets[0] || wanted > offsets[high - 1]) return false;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (offsets[middle] <= wanted)
            low = middle;
        else
            high = middle;
    }
    return offsets[low] == wanted;
}

#endif
