/* The topology, compressed. An atom's pattern lists its terms and exclusions by *relative* atom id,
 * so all atoms in like surroundings share one: every water of a system needs three patterns, and
 * a replicated system no more than its original. An atom carries its pattern's number wherever it
 * migrates, and each rank expands the terms of its own atoms only. */
#ifndef TES_KERNELS_TOPOLOGY_H
#define TES_KERNELS_TOPOLOGY_H

#include "physics/constraints.h"
#include "physics/lennard_jones.h"
#include "physics/settle.h"
#include "system/input.h"

/** How an update group is held together. Stars are numbered by their size. */
typedef enum {
    TES_GROUP_SETTLE,
    TES_GROUP_LONE,
    TES_GROUP_STAR2,
    TES_GROUP_STAR3,
    TES_GROUP_STAR4,
    TES_GROUP_STAR5,
    TES_GROUP_TRIANGLE,
    TES_GROUP_MASSLESS
} tes_constraint_kind;

/** A kind of update group: atoms joined by constraints, which one thread steps. The first is the
 *  anchor. */
typedef struct {
    int32_t constraint_kind, size;
    int32_t is_coupled; /**< Whether it is a lone atom that has coupled constraints. */
    int32_t is_site;
    double mass[TES_GROUP_ATOMS], inv_mass[TES_GROUP_ATOMS], root_inv_mass[TES_GROUP_ATOMS];
    double length[TES_GROUP_CONSTRAINTS];
    tes_triangle triangle;
} tes_group_type;

/** Terms that are claimed and computed together. */
typedef enum {
    TES_SET_NONE = -1, /**< Exceptions that only exclude, and terms among global atoms. */
    TES_SET_COMMON,
    TES_SET_CONSTRAINED, /**< Terms whose force a group's constraint cancels, which steps skip. */
    TES_SET_MAPS,
    TES_SET_FRAMES,
    TES_SET_MEMBERS,
    TES_SET_CUSTOM,
    TES_SET_LONG_CUSTOM, /**< Custom terms of two records. */
    /** The exceptions of each nonbonded set. The first set's are common terms instead, unless it is
     *  a collective variable. */
    TES_SET_EXCEPTIONS,
    TES_SETS = TES_SET_EXCEPTIONS + TES_NB_SETS
} tes_set;

/** One atom's view of a term that it is in. */
typedef struct {
    int32_t type;
    int16_t own_place; /**< The atom's first place among the term's atoms. */
    int16_t set;
    int32_t offset[TES_TERM_ATOMS]; /**< The ids of the term's atoms minus this atom's. */
} tes_membership;

/** What atoms in like surroundings share. An atom's migration group is an update group, or several
 *  and the virtual sites that join them. It migrates whole, to wherever its first atom, the leader,
 *  belongs. */
typedef struct {
    int32_t group_type;
    int32_t member; /**< The atom's place in its update group. */
    int32_t migration_index, migration_size;
    /** A leader's sites. Their places are indices in its migration group. */
    int32_t first_site, site_records;
    int32_t first_membership, memberships;
    int32_t first_atom_entries; /**< How many memberships have `own_place` 0. They come first. */
    int32_t first_exclusion, exclusions; /**< Sorted id offsets. */
    tes_nb_index nb_index;
    int16_t thermostat; /**< One more than its index among the integrator's, or 0. */
    int8_t partner;     /**< The place of its pair's other atom, from its own; or 0. */
    int8_t is_first_of_pair;
} tes_pattern;

/** An atom's nonbonded parameters. */
typedef struct {
    double charge;     /**< The charge times the root of the Coulomb constant. */
    double half_sigma; /**< Lorentz-Berthelot mixing of sigma is a sum of these. */
    double root_depth; /**< sqrt(24 epsilon), whose mixing is a product. */
} tes_nb_params;

/** A term among global atoms, by its atoms' indices in their list. */
typedef struct {
    int32_t type, place[4];
} tes_far_term;

/** Ways to divide the atoms into scaling groups, which a change of the box moves rigidly: as far as
 *  constraints join them, or as far as bonds and virtual sites do too. */
typedef enum { TES_CONSTRAINED_GROUPS, TES_MOLECULES, TES_SCALING_UNITS } tes_scaling_unit;

/* The topology's tables, as X(type, name). Patterns differ between nonbonded sets in exclusions and
 * nonbonded indices. The first set's nonbonded parameters travel with the atoms.
 *
 * The global atoms are those of one copy whose positions all their owners get at every step: the
 * atoms of terms that are or may become far longer than the halo, of sites that fit no migration
 * group, and of nonbonded sets that ignore the box.
 *
 * For each scaling unit, the ids fall into runs that lie in one scaling group. A run's group is -1
 * where each update group is a scaling group by itself. */
#define TES_TABLES(X)                                                                    \
    X(tes_pattern, pattern)     /* By nonbonded set, then number. */                     \
    X(tes_nb_params, nb_params) /* By nonbonded set from the second on, then pattern. */ \
    X(tes_membership, membership)                                                        \
    X(int32_t, exclusion)                                                                \
    X(tes_term_type, term_type)                                                          \
    X(tes_map_node, map_node)                                                            \
    X(tes_group_type, group_type)                                                        \
    X(tes_site_record, site)                                                             \
    X(int32_t, global_atoms)           /* Rising ids. */                                 \
    X(tes_nb_params, global_nb_params) /* By nonbonded set, then global atom. */         \
    X(tes_far_term, far_term)                                                            \
    X(tes_site_record, far_site) /* In families, which depend on no other's sites. */    \
    X(int32_t, family_end)                                                               \
    X(int32_t, run_start)         /* By scaling unit: each run's first id. */            \
    X(int32_t, run_scaling_group) /* By scaling unit: each run's scaling group. */

#define TES_TABLE_POINTER(type, name) type *name; // NOLINT(bugprone-macro-parentheses)
#define TES_TABLE_SIZE(type, name) int32_t name;

/** The topology's tables, in host or device memory. */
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
    int32_t image[3]; /**< The atom's true position is the stored one plus this many box edges. */
    tes_nb_params nb_params;
} tes_atom;

TES_INLINE double tes_nb_root_c6(tes_nb_params nb_params)
{
    return tes_root_c6(nb_params.half_sigma, nb_params.root_depth);
}

/** An atom on its way to a rank. */
typedef struct {
    tes_atom atom;
    tes_dvec position, velocity;
} tes_atom_record;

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
