/* The topology, compressed. An atom's pattern lists its terms and exclusions by *relative* atom id,
 * so all atoms in like surroundings share one: every water of a system needs three patterns, and
 * a replicated system no more than its original. An atom carries its pattern's number wherever it
 * migrates, and each rank expands the terms of its own atoms only. */
#ifndef TES_MODEL_TOPOLOGY_H
#define TES_MODEL_TOPOLOGY_H

#include "model/input.h"
#include "physics/constraints.h"
#include "physics/lennard_jones.h"
#include "physics/settle.h"

/** How an update group is held together. Stars are numbered by their size. */
typedef enum {
    TES_LAYOUT_SETTLE,
    TES_LAYOUT_LONE,
    TES_LAYOUT_STAR2,
    TES_LAYOUT_STAR3,
    TES_LAYOUT_STAR4,
    TES_LAYOUT_STAR5,
    TES_LAYOUT_TRIANGLE,
    TES_LAYOUT_MASSLESS
} tes_group_layout;

/** A kind of update group: atoms joined by constraints, which one thread steps. The first is the
 *  anchor. */
typedef struct {
    int32_t layout, size;
    int32_t is_linked; /**< A lone atom, but in a network of constraints. */
    int32_t is_site;
    double mass[TES_GROUP_ATOMS], inv_mass[TES_GROUP_ATOMS], root_inv_mass[TES_GROUP_ATOMS];
    double length[TES_GROUP_LINKS];
    tes_triangle triangle;
} tes_shape;

/** Terms that are claimed and computed together. */
typedef enum {
    TES_SET_NONE = -1, /**< Exceptions that only exclude, and terms on the roll. */
    TES_SET_COMMON,
    TES_SET_RIGID, /**< Those whose force a group's constraint cancels, which steps skip. */
    TES_SET_MAPS,
    TES_SET_LINKS,
    TES_SET_FRAMES,
    TES_SET_MEMBERS,
    TES_SET_CUSTOM,
    TES_SET_LONG_CUSTOM, /**< Those of two records. */
    TES_SET_LAYER_1,     /**< The exceptions of each further layer. */
    TES_SETS = TES_SET_LAYER_1 + TES_LAYERS - 1
} tes_set;

/** One atom's view of a term that it is in. */
typedef struct {
    int32_t type;
    int16_t role; /**< Its first place among the term's atoms. */
    int16_t set;
    int32_t offset[TES_TERM_ATOMS]; /**< Their ids minus its own. */
} tes_membership;

/** A convoy is an update group, or several and the virtual sites that join them. It migrates whole,
 *  to wherever its first atom, the leader, belongs. */
typedef struct {
    int32_t shape;
    int32_t member; /**< Its place in its update group. */
    int32_t seat, convoy_size;
    int32_t first_site, site_records; /**< A leader's, with seats as their places. */
    int32_t first_membership, memberships;
    int32_t headships;                   /**< The memberships with role 0, which come first. */
    int32_t first_exclusion, exclusions; /**< Sorted id offsets. */
    tes_role role;
} tes_pattern;

/** What pairs need to know of an atom. */
typedef struct {
    double charge;     /**< Times the root of the Coulomb constant. */
    double half_sigma; /**< Lorentz-Berthelot mixing is then a sum... */
    double root_depth; /**< ...and a product: this is sqrt(24 epsilon). */
} tes_nature;

/** A term on the roll, by its atoms' places there. */
typedef struct {
    int32_t type, place[4];
} tes_far_term;

/** Ways to divide the atoms into bodies that a change of the box moves rigidly: as far as
 *  constraints join them, or as far as bonds and exceptions do too. */
typedef enum { TES_CLUSTERS, TES_MOLECULES, TES_DIVISIONS } tes_division;

/* X(type, name). The first layer's natures travel with the atoms.
 *
 * The roll lists the atoms of one copy whose positions every rank gets at every step: those of
 * terms far longer than the halo, and of sites that fit no convoy. */
#define TES_TABLES(X)                                                                         \
    X(tes_pattern, pattern) /* By layer, then number. They differ in exclusions and roles. */ \
    X(tes_nature, nature)   /* Likewise, from the second layer on. */                         \
    X(tes_membership, membership)                                                             \
    X(int32_t, exclusion)                                                                     \
    X(tes_term_type, term_type)                                                               \
    X(tes_map_node, map_node)                                                                 \
    X(tes_shape, shape)                                                                       \
    X(tes_site_record, site)                                                                  \
    X(int32_t, roll) /* Rising ids. */                                                        \
    X(tes_nature, roll_nature)                                                                \
    X(tes_far_term, far_term)                                                                 \
    X(tes_site_record, far_site) /* In families, which depend on no other's sites. */         \
    X(int32_t, family_end)                                                                    \
    X(int32_t, run_start) /* By division: the first ids of runs in one body... */             \
    X(int32_t, run_body)  /* ...and its number, or -1 where each update group is a body. */

#define TES_TABLE_POINTER(type, name) type *name; // NOLINT(bugprone-macro-parentheses)
#define TES_TABLE_SIZE(type, name) int32_t name;

/** Tables in host or device memory. */
typedef struct {
    TES_TABLES(TES_TABLE_POINTER)
} tes_topology;

typedef struct {
    TES_TABLES(TES_TABLE_SIZE)
} tes_topology_sizes;

/** What stays with an atom for life, and its image count. */
typedef struct TES_ALIGNED(16) {
    int64_t id;
    int32_t pattern;
    int32_t image[3]; /**< Its true position is the stored one plus this many box edges. */
    tes_nature nature;
} tes_atom;

TES_INLINE double tes_nature_attraction(tes_nature nature)
{
    return tes_attraction(nature.half_sigma, nature.root_depth);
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
    const int count = pattern->exclusions;
    if (count == 0 || wanted < offsets[0] || wanted > offsets[count - 1]) return false;
    return offsets[tes_last_at_most(offsets, count, wanted)] == wanted;
}

#endif
