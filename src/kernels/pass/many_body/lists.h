/* The neighbour lists of the many-body forces (see kernels/many_body.h).
 *
 * Space is cut into cubic cells as wide as the list's radius, which are hashed into buckets. So a
 * force without a box needs no bounds, and empty space no memory. */
#ifndef TES_KERNELS_PASS_MANY_BODY_LISTS_H
#define TES_KERNELS_PASS_MANY_BODY_LISTS_H

#include "kernels/pair_list.h"
#include "kernels/pass/many_body/table.h"

/** With fewer, two neighbouring cells could share a bucket. */
enum { TES_FEWEST_BUCKET_BITS = 9 };

typedef struct {
    tes_many_bodies all;
    double buffer; /**< What the lists reach beyond the cutoffs, in nm. */
    double
        overhang; /**< How far an atom may lie outside the box, along an axis that is not split. */
    bool split[3];
    int held, buckets;
    const int32_t *atom_of; /**< By slot. That of padding is any number from 0 up. */
    tes_dvec *position;     /**< By body. */
    uint64_t *key;
    int32_t *value;
    const int32_t *sorted, *start; /**< The targets by bucket, and each bucket's first. */
    tes_search_point *target;      /**< In that order. Its `slot` is the body. */
    int32_t *longest;              /**< By part: the longest list. */
} tes_body_search;

typedef tes_body_search tes_enter_body_args, tes_place_target_args, tes_list_bodies_args;
typedef tes_many_bodies tes_near_bodies_args;

TES_INLINE uint32_t tes_cell_of(double coordinate, double radius)
{
    return (uint32_t)(int64_t)fmin(fmax(floor(coordinate / radius), -1e18), 1e18);
}

/** The odd strides send a line of cells along any axis through all buckets. */
TES_INLINE int tes_bucket_of(const tes_many_body_part *part, uint32_t x, uint32_t y, uint32_t z)
{
    const int bits = part->bucket_bits;
    const uint32_t row = (1U << bits / 3) + 1, plane = (1U << 2 * bits / 3) + row + 2;
    return part->first_bucket + (int)((x * plane + y * row + z) & ((1U << bits) - 1));
}

TES_INLINE tes_body tes_body_for(const tes_many_bodies *all, int part, int own_item, int64_t copy)
{
    const int item = all->part[part].of.first_item + own_item;
    const tes_many_body_item *given = &all->item[item];
    const tes_body body = {item,
                           (int32_t)copy,
                           given->row,
                           (int16_t)part,
                           (uint8_t)given->type_class,
                           (uint8_t)given->roles};
    return body;
}

/** Makes a slot's body. Padding has no roles. */
TES_INLINE tes_body tes_enter_slot(const tes_view *view, const tes_body_search *search, int part,
                                   int slot, tes_dvec *position)
{
    const int atom = search->atom_of[slot];
    const tes_body padding = {0, 0, 0, (int16_t)part, 0, 0};
    if (atom >= search->held || view->slot[atom] != slot) return padding;
    const int64_t id = view->atom[atom].id, per_copy = search->all.table.atoms_per_copy;
    *position = view->position[atom];
    return tes_body_for(&search->all, part, (int)(id % per_copy), id / per_copy);
}

/** Makes a body of the table. All copies' donors come before the acceptors. Only the owner of its
 *  first atom takes it as a centre. */
TES_INLINE tes_body tes_enter_from_table(const tes_view *view, const tes_many_bodies *all, int part,
                                         int number, tes_dvec *position)
{
    const tes_many_body_part *own = &all->part[part];
    const int donors = own->of.form.is_hbond ? own->of.donors : own->of.items;
    const bool is_acceptor = number >= own->centres;
    const int within = is_acceptor ? number - own->centres : number,
              per_copy = is_acceptor ? own->of.items - donors : donors;
    tes_body body =
        tes_body_for(all, part, within % per_copy + (is_acceptor ? donors : 0), within / per_copy);
    tes_table_body atoms = {{-1, -1, -1}, {0, 0, 0}};
    for (int a = 0; a < TES_BODY_ATOMS && body.roles; a++) {
        const int atom = all->item[body.item].atom[a];
        if (atom >= 0) atoms.at[a] = tes_index_in_table(&all->table, body.copy, atom);
    }
    if (body.roles) {
        const tes_dvec x = all->table.position[atoms.at[0]];
        for (int axis = 0; axis < 3 && own->of.form.is_periodic; axis++)
            atoms.image[axis] =
                (int32_t)fmin(fmax(floor(tes_box_fraction(view->box, axis, x)), -1e9), 1e9);
        *position = tes_subtract(
            x, tes_box_point(view->box, atoms.image[0], atoms.image[1], atoms.image[2]));
        if (!all->table.holder[atoms.at[0]]) body.roles &= TES_IS_TARGET;
    }
    all->table_body[own->first_body + number] = atoms;
    return body;
}

/** For each body: makes it, and the key that sorts it into its bucket if it is a target. */
TES_PASS(enter_body)
{
    const tes_many_bodies *all = &args->all;
    const int index = tes_last_at_most(all->first_body, all->parts, item);
    const tes_many_body_part *part = &all->part[index];
    tes_dvec x = {0, 0, 0};
    const tes_body body = part->of.form.uses_table
                              ? tes_enter_from_table(view, all, index, item - part->first_body, &x)
                              : tes_enter_slot(view, args, index, item - part->first_body, &x);
    const double radius = part->of.cutoff + args->buffer;
    all->body[item] = body;
    args->position[item] = x;
    args->value[item] = item;
    args->key[item] =
        (uint64_t)(body.roles & TES_IS_TARGET
                       ? tes_bucket_of(part, tes_cell_of(x.x, radius), tes_cell_of(x.y, radius),
                                       tes_cell_of(x.z, radius))
                       : args->buckets);
}

/** For each body, of which the targets are sorted first: stores a target's search point. */
TES_PASS(place_target)
{
    if (item >= args->start[args->buckets]) return;
    const int body = args->sorted[item];
    const tes_dvec x = args->position[body];
    const tes_search_point point = {(float)x.x, (float)x.y, (float)x.z, body};
    args->target[item] = point;
}

TES_INLINE bool tes_centre_lists(const tes_many_bodies *all, tes_many_body_form form,
                                 tes_body centre, tes_body target)
{
    const bool takes_any = form.is_hbond || form.is_central;
    if (takes_any ? tes_body_key(target) == tes_body_key(centre)
                  : tes_body_key(target) <= tes_body_key(centre))
        return false;
    return !form.has_exclusions || !tes_body_excludes(all, centre, target);
}

/** A list in the making. Entries past its room are only counted. */
typedef struct {
    int count;
    bool has_owned;
} tes_body_listing;

/** Lists the targets that are near a centre once they are shifted by these edges. */
TES_INLINE void tes_list_image(const tes_view *view, const tes_body_search *search, int centre,
                               const int edges[3], tes_body_listing *listing)
{
    const tes_many_bodies *all = &search->all;
    const tes_body own = all->body[centre];
    const tes_many_body_part part = all->part[own.part];
    uint32_t *list = tes_body_list(all, &part, centre - part.first_body);
    const tes_dvec x = tes_subtract(search->position[centre],
                                    tes_box_point(view->box, edges[0], edges[1], edges[2]));
    const double radius = part.of.cutoff + search->buffer;
    const float reach = (float)(radius + 1e-6 * (radius + fabs(x.x) + fabs(x.y) + fabs(x.z))),
                at[3] = {(float)x.x, (float)x.y, (float)x.z};
    const uint32_t cell[3] = {tes_cell_of(x.x, radius) - 1, tes_cell_of(x.y, radius) - 1,
                              tes_cell_of(x.z, radius) - 1};
    for (uint32_t c = 0; c < 27; c++) {
        const int bucket =
            tes_bucket_of(&part, cell[0] + c / 9, cell[1] + c / 3 % 3, cell[2] + c % 3);
        const int end = search->start[bucket + 1];
        for (int k = search->start[bucket]; k < end; k++) {
            const tes_search_point target = search->target[k];
            const float dx = target.x - at[0], dy = target.y - at[1], dz = target.z - at[2];
            if (dx * dx + dy * dy + dz * dz > reach * reach ||
                !tes_centre_lists(all, part.of.form, own, all->body[target.slot]))
                continue;
            const int other = target.slot - part.first_body;
            if (listing->count < part.room)
                list[(int64_t)listing->count * TES_INTERLEAVED] = tes_body_entry(all, other, edges);
            listing->count++;
            listing->has_owned |= other < all->owned_slots;
        }
    }
}

/** Finds the edges that can bring a target within reach of a centre. */
TES_INLINE void tes_find_images(const tes_view *view, const tes_body_search *search,
                                const tes_many_body_force *force, tes_dvec x, int low[3],
                                int high[3])
{
    const bool uses_table = force->form.uses_table;
    const double reach =
                     force->cutoff + search->buffer + (uses_table ? 0 : search->overhang) + 1e-6,
                 most = (1 << (search->all.edge_bits - 1)) - 1;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = high[axis] = 0;
        if (!force->form.is_periodic || (!uses_table && search->split[axis])) continue;
        const double fraction = tes_box_fraction(view->box, axis, x),
                     pad = reach / tes_box_height(view->box, axis);
        low[axis] = (int)fmin(fmax(ceil(fraction - pad - 1), -most), most);
        high[axis] = (int)fmax(fmin(floor(fraction + pad), most), -most);
    }
}

/** For each body: lists its neighbours, if it is a centre. A ghost needs some that are owned. */
TES_PASS(list_bodies)
{
    const tes_many_bodies *all = &args->all;
    const tes_body body = all->body[item];
    const tes_many_body_part *part = &all->part[body.part];
    tes_body_listing listing = {0, part->of.form.uses_table ||
                                       item - part->first_body < all->owned_slots};
    int low[3], high[3], edges[3];
    if (body.roles & TES_IS_CENTRE) {
        tes_find_images(view, args, &part->of, args->position[item], low, high);
        for (edges[0] = low[0]; edges[0] <= high[0]; edges[0]++)
            for (edges[1] = low[1]; edges[1] <= high[1]; edges[1]++)
                for (edges[2] = low[2]; edges[2] <= high[2]; edges[2]++)
                    tes_list_image(view, args, item, edges, &listing);
    }
    const int count = body.roles & TES_IS_CENTRE && listing.has_owned ? listing.count : -1;
    all->count[item] = count;
    if (count > part->room) tes_atomic_raise(&args->longest[body.part], count);
}

/** For each body of a CustomManyParticleForce: picks the near entries of its list. */
TES_PASS(near_bodies)
{
    enum { AT_ONCE = 4 };
    const tes_many_body_part part = args->part[args->body[item].part];
    if (part.of.form.is_hbond || tes_skips_many_body(view, args, &part.of)) return;
    const int centre = item - part.first_body, count = args->count[item];
    const uint32_t *list = tes_body_list(args, &part, centre);
    uint32_t *near = tes_near_list(args, &part, centre);
    const tes_real limit = TES_AS_REAL(tes_safely_within)(part.of.cutoff);
    bool has_owned = part.of.form.uses_table || centre < args->owned_slots;
    int found = 0;
    for (int first = 0; first < count; first += AT_ONCE) {
        uint32_t entry[AT_ONCE];
        tes_vec d[AT_ONCE];
        TES_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            entry[k] = list[(int64_t)tes_min(first + k, count - 1) * TES_INTERLEAVED];
        TES_UNROLL
        for (int k = 0; k < AT_ONCE; k++)
            d[k] = TES_AS_REAL(tes_vector_to_entry)(view, args, part.first_body, part.of.form,
                                                    centre, entry[k]);
        TES_UNROLL
        for (int k = 0; k < AT_ONCE; k++) {
            if (first + k >= count || !(tes_dot(d[k], d[k]) < limit)) continue;
            near[found++] = entry[k];
            has_owned |= tes_body_of_entry(args, entry[k]) < args->owned_slots;
        }
    }
    args->near_count[item] = count >= 0 && has_owned ? found : -1;
}

#endif
