/* The data of the many-body forces: CustomManyParticleForce and CustomHbondForce.
 *
 * A *body* is a particle, a donor or an acceptor. A *centre* is a body that has a neighbour list of
 * others, its *targets*: a donor, a central particle, or else the particle with the lowest id of a
 * set. A force's bodies are the slots, where the halo serves it. Otherwise they are all of its
 * items, and their positions come from a *table* that the ranks sum. */
#ifndef TES_KERNELS_MANY_BODY_H
#define TES_KERNELS_MANY_BODY_H

#include "kernels/descriptors.h"
#include "kernels/view.h"

/** The most particles of a set, and those of a donor or an acceptor. */
enum { TES_MOST_IN_SET = 8, TES_BODY_ATOMS = 3 };

enum { TES_IS_CENTRE = 1, TES_IS_TARGET = 2 };

/** What a GPU compiles into a force's kernel. */
typedef struct {
    int32_t program_id; /**< See tes_term_descriptor. */
    int32_t places;     /**< A donor's three come before an acceptor's. */
    int32_t used;       /**< A bit for each place that the formula reads. */
    int32_t is_hbond, is_central, is_periodic;
    /** Whether the formula takes true positions, not nearest images around the first place. */
    int32_t is_absolute;
    int32_t has_filters, has_exclusions, uses_table, has_impulse;
} tes_many_body_form;

typedef struct {
    tes_many_body_form form;
    int32_t form_id; /**< The index of the first force that has the same form. */
    int32_t force, is_inner;
    int32_t first_item, items; /**< Of one copy. */
    int32_t donors;            /**< They are the first items. */
    /** Type filters sort particles into classes. For the classes of a set's particles, by rising
     * id, an *order* has four bits for each with its place, or is TES_NO_ORDER. */
    int32_t first_order, classes;
    double cutoff; /**< Infinite for none. */
    double
        inv_shell; /**< For the cutoff's impulse. 0 if no change of the box can strain the sets. */
} tes_many_body_force;

#define TES_NO_ORDER 0xffffffffU

/** A body of one copy, as the input has it. */
typedef struct {
    int32_t atom[TES_BODY_ATOMS];        /**< -1 where it is not used. */
    int32_t row;                         /**< Where its parameters start in the parameter buffer. */
    int32_t first_exclusion, exclusions; /**< Rising items. */
    int16_t type_class, roles;
} tes_many_body_item;

typedef struct TES_ALIGNED(16) {
    int32_t item, copy, row;
    int16_t part;
    uint8_t type_class, roles;
} tes_body;

/** What a body has besides, if its force uses the table. */
typedef struct TES_ALIGNED(16) {
    int32_t at[TES_BODY_ATOMS]; /**< Its atoms' indices in the table. */
    int32_t image[3];           /**< The box edges that the search took from its position. */
} tes_table_body;

/** A force, and its part of this rank's arrays. */
typedef struct {
    tes_many_body_force of;
    int32_t first_body, centres; /**< Only so many of its first bodies can be centres. */
    int32_t first_bucket, bucket_bits;
    int32_t lane_bits; /**< Two to this power of *lanes* share a centre's sets. */
    int32_t room;      /**< In each centre's list. */
    int64_t first_entry, first_near;
} tes_many_body_part;

/** The atoms of the forces that the halo cannot serve, by copy and then by rising id. */
typedef struct {
    int atoms; /**< In one copy. */
    int size;
    int64_t atoms_per_copy;
    const int32_t *id;
    int32_t *holder;    /**< One more than this rank's number for the atom, or 0. */
    tes_dvec *position; /**< True ones. With TES_VIRIALS the lever arms follow them. */
    void *force;        /**< NULL on a lone rank, which adds to the slots. */
} tes_body_table;

/** All many-body forces on a rank. An entry of a list is a body of the centre's force, shifted
 *  left, plus the box edges of its image in three fields of `edge_bits`. */
typedef struct {
    const tes_many_body_part *part;
    const int32_t *first_body, *first_lane; /**< By part. */
    int parts, edge_bits, owned_slots;
    int inner_force; /**< The one to evaluate, or 0 for those of the System itself. */
    const tes_many_body_item *item;
    const int32_t *exclusion;
    const uint32_t *order;
    tes_body *body;
    tes_table_body *table_body;
    /** By body: the entries in its list, and of those the *near* ones, within the cutoff at this
     *  step. -1 if it is no centre of this rank. */
    int32_t *count, *near_count;
    uint32_t *entry, *near;
    tes_body_table table;
    const void *lever_arm; /**< By slot. */
} tes_many_bodies;

/** Eight centres' lists are interleaved, so that neighbouring threads read the same sectors. */
enum { TES_INTERLEAVED = 8 };

TES_INLINE uint32_t *tes_body_list(const tes_many_bodies *all, const tes_many_body_part *part,
                                   int centre)
{
    const int within = centre % TES_INTERLEAVED;
    return all->entry + part->first_entry + (int64_t)(centre - within) * part->room + within;
}

TES_INLINE uint32_t *tes_near_list(const tes_many_bodies *all, const tes_many_body_part *part,
                                   int centre)
{
    return all->near + part->first_near + (int64_t)centre * part->room;
}

TES_INLINE int tes_body_of_entry(const tes_many_bodies *all, uint32_t entry)
{
    return (int)(entry >> 3 * all->edge_bits);
}

TES_INLINE int tes_edges_of_entry(const tes_many_bodies *all, uint32_t entry, int axis)
{
    const int half = 1 << (all->edge_bits - 1),
              field = (int)(entry >> axis * all->edge_bits & (uint32_t)(2 * half - 1));
    return (field ^ half) - half;
}

TES_INLINE uint32_t tes_body_entry(const tes_many_bodies *all, int body, const int edges[3])
{
    uint32_t entry = (uint32_t)body;
    for (int axis = 2; axis >= 0; axis--)
        entry = entry << all->edge_bits | ((uint32_t)edges[axis] & ((1U << all->edge_bits) - 1));
    return entry;
}

/** The vector from a centre to an entry of its list. */
TES_GENERIC tes_vec tes_vector_to_entry(const tes_view *view, const tes_many_bodies *all,
                                        int first_body, tes_many_body_form form, int centre,
                                        uint32_t entry)
{
    const int other = tes_body_of_entry(all, entry);
    if (!form.uses_table) {
        tes_point point = ((const tes_point *)view->point)[other];
        if (TES_RARELY(entry != (uint32_t)other << 3 * all->edge_bits)) {
            const tes_dvec shift =
                tes_box_point(view->box, tes_edges_of_entry(all, entry, 0),
                              tes_edges_of_entry(all, entry, 1), tes_edges_of_entry(all, entry, 2));
            point = tes_point_shift(point, tes_point_make(shift, (tes_real)0));
        }
        return tes_point_difference(point, ((const tes_point *)view->point)[centre]);
    }
    const tes_table_body from = all->table_body[first_body + centre],
                         to = all->table_body[first_body + other];
    tes_dvec d = tes_subtract(all->table.position[to.at[0]], all->table.position[from.at[0]]);
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (form.is_periodic)
            d = tes_add_scaled(
                d,
                (double)(tes_edges_of_entry(all, entry, axis) + from.image[axis] - to.image[axis]),
                view->box->edge[axis]);
    return TES_AS_REAL(tes_narrow)(d);
}

TES_INLINE bool tes_skips_many_body(const tes_view *view, const tes_many_bodies *all,
                                    const tes_many_body_force *force)
{
    return tes_skips_force(view, force->force) ||
           (all->inner_force ? force->force != all->inner_force : force->is_inner != 0);
}

/** Orders bodies as their ids are. */
TES_INLINE int64_t tes_body_key(tes_body body)
{
    return (int64_t)body.copy << 32 | body.item;
}

/** Whether the first body, which is no acceptor, excludes the second. */
TES_INLINE bool tes_body_excludes(const tes_many_bodies *all, tes_body body, tes_body other)
{
    const int count = all->item[body.item].exclusions;
    const int32_t *excluded = all->exclusion + all->item[body.item].first_exclusion;
    return count > 0 && body.copy == other.copy &&
           excluded[tes_last_at_most(excluded, count, other.item)] == other.item;
}

#endif
