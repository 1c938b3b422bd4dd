/* Deciding which terms this rank computes.
 *
 * Ghosts come only from bricks that are lexicographically higher, image included. So just one rank
 * can see all of a term's atoms in their true arrangement while owning some: the lowest among
 * them. There the first owned atom of the term claims it. */
#ifndef TES_KERNELS_PASS_CLAIM_H
#define TES_KERNELS_PASS_CLAIM_H

#include "kernels/pass/terms.h"

/** Finds atoms by id. Open addressing; an entry is an atom number plus one. An id can have several,
 *  as ghosts of different images. */
typedef struct {
    int32_t *entry;
    int bits;
} tes_directory;

TES_INLINE uint32_t tes_directory_home(const tes_directory *directory, int64_t id)
{
    return (uint32_t)((uint64_t)id * 0x9E3779B97F4A7C15U >> (64 - directory->bits));
}

TES_INLINE uint32_t tes_directory_next(const tes_directory *directory, uint32_t at)
{
    return (at + 1) & ((1U << directory->bits) - 1);
}

typedef tes_directory tes_enrol_args;

/** For each atom and ghost: enters it in the directory. */
TES_PASS(enrol)
{
    uint32_t at = tes_directory_home(args, view->atom[item].id);
    while (!tes_atomic_claim(&args->entry[at], item + 1)) at = tes_directory_next(args, at);
}

/** A set's terms are sorted by kind or by descriptor into this many buckets, so that a warp's are
 *  alike. */
enum { TES_TERM_BUCKETS = TES_TERM_TORSION + 1 };

/** Where a set's terms go. Zeroed for a set that is not being claimed. */
typedef struct {
    int32_t *next; /**< By bucket, then atom: advanced past each record. */
    int32_t first; /**< The value of `next` that stands for `term`. */
    tes_term *term;
} tes_claim_output;

typedef struct {
    tes_directory directory;
    int owned;
    int claimant_bits; /**< Two to this power of items share an atom's memberships. */
    bool split[3];     /**< Whether images along an axis arrive as ghosts. */
    bool stores;       /**< Whether to store the terms, or only count them. */
    double longest;    /**< In nm: a term that spans more is not claimed. */
    tes_claim_output claim_output[TES_SETS];
} tes_claim_args;

/** An atom of a term, and the box edges that bring it to its place in that term. */
typedef struct {
    int atom;
    int edges[3];
} tes_partner;

TES_INLINE tes_dvec tes_partner_position(const tes_view *view, const tes_partner *partner)
{
    const int *edges = partner->edges;
    return tes_add(view->position[partner->atom],
                   tes_box_point(view->box, edges[0], edges[1], edges[2]));
}

/** Finds the copy of an atom that needs no edges along any split axis; its number is -1 if there is
 *  none. `known` is its neighbour in the term, which it follows if `sense` is 1 and precedes if
 *  -1. */
TES_INLINE tes_partner tes_find_partner(const tes_view *view, const tes_claim_args *args,
                                        int64_t id, bool periodic, const tes_partner *known,
                                        int sense)
{
    const tes_directory *directory = &args->directory;
    tes_partner found;
    for (uint32_t at = tes_directory_home(directory, id);; at = tes_directory_next(directory, at)) {
        found.atom = directory->entry[at] - 1;
        if (found.atom < 0) return found;
        const tes_atom *other = &view->atom[found.atom];
        if (other->id != id) continue;
        if (periodic) {
            const tes_dvec apart =
                tes_subtract(view->position[found.atom], tes_partner_position(view, known));
            tes_box_nearest(view->box, tes_scale((double)sense, apart), found.edges);
        }
        bool matches = true;
        for (int axis = 0; axis < 3; axis++) {
            found.edges[axis] =
                periodic
                    ? sense * found.edges[axis]
                    : other->image[axis] - view->atom[known->atom].image[axis] + known->edges[axis];
            matches = matches && (!args->split[axis] || found.edges[axis] == 0);
        }
        if (matches) return found;
    }
}

/** Enters a partner in place `a` of a term. False if it is further off than `reach`, or than a term
 * can hold. */
TES_INLINE bool tes_term_enter(const tes_view *view, int self, const tes_partner *partner, int a,
                               double reach, tes_term *term)
{
    tes_term *record = term + a / TES_RECORD_ATOMS;
    bool fits = true;
    for (int axis = 0; axis < 3; axis++) {
        record->edges[a % TES_RECORD_ATOMS][axis] = (int8_t)partner->edges[axis];
        fits = fits && (int8_t)partner->edges[axis] == partner->edges[axis];
    }
    record->slot[a % TES_RECORD_ATOMS] = view->slot[partner->atom];
    const tes_dvec apart = tes_subtract(tes_partner_position(view, partner), view->position[self]);
    return fits && tes_dot(apart, apart) <= reach * reach;
}

/** How far a partner may be from the claiming atom, which can lie between two partners. */
TES_INLINE double tes_term_reach(const tes_claim_args *args, int size)
{
    return size > 2 ? args->longest / 2 : args->longest;
}

/* tes_claims_plain() and tes_claims_chain() say whether the atom claims this term of its pattern;
 * if so, they have filled `term`. */

/* Claims a term of one record that is not periodic, which needs no order and so stays in
 * registers. */
TES_INLINE bool tes_claims_plain(const tes_view *view, const tes_claim_args *args, int self,
                                 const tes_membership *membership, int size, tes_term *term)
{
    const tes_partner own = {self, {0, 0, 0}};
    TES_UNROLL
    for (int a = 0; a < TES_RECORD_ATOMS; a++) {
        if (a >= size) continue;
        const tes_partner partner =
            a == membership->own_place
                ? own
                : tes_find_partner(view, args, view->atom[self].id + membership->offset[a], false,
                                   &own, 1);
        if (partner.atom < 0 || (a < membership->own_place && partner.atom < args->owned))
            return false;
        if (!tes_term_enter(view, self, &partner, a, tes_term_reach(args, size), term))
            return false;
    }
    return true;
}

/* Claims any term, by walking from the atom to either end. */
TES_INLINE bool tes_claims_chain(const tes_view *view, const tes_claim_args *args, int self,
                                 const tes_membership *membership, const tes_term_type *type,
                                 tes_term *term)
{
    const tes_partner own = {self, {0, 0, 0}};
    const int own_place = membership->own_place, size = tes_term_size(type->kind);
    tes_term_enter(view, self, &own, own_place, 0, term);
    for (int sense = -1; sense <= 1; sense += 2) {
        tes_partner partner = own;
        for (int a = own_place + sense; a >= 0 && a < size; a += sense) {
            partner = tes_find_partner(view, args, view->atom[self].id + membership->offset[a],
                                       type->periodic, &partner, sense);
            if (partner.atom < 0 || (sense < 0 && partner.atom < args->owned)) return false;
            if (!tes_term_enter(view, self, &partner, a, tes_term_reach(args, size), term))
                return false;
        }
    }
    return true;
}

/** Counts a term's records, and stores them if that is asked for. */
TES_INLINE void tes_store_records(const tes_claim_args *args, int set, int self,
                                  const tes_term_type *type, const tes_term *records, int count)
{
    const tes_claim_output *claim_output = &args->claim_output[set];
    const int bucket = type->kind >= TES_TERM_CUSTOM ? (int)type->parameter[0] % TES_TERM_BUCKETS
                                                     : tes_min(type->kind, TES_TERM_BUCKETS - 1);
    const int first = tes_atomic_count(&claim_output->next[bucket * args->owned + self], count) -
                      claim_output->first;
    for (int r = 0; args->stores && r < count; r++) claim_output->term[first + r] = records[r];
}

/** Whether the atom claims the term, which is then counted or stored. Unless `searches`, the claim
 *  is assumed. */
TES_INLINE bool tes_claims(const tes_view *view, const tes_claim_args *args, int self,
                           const tes_membership *membership, bool searches)
{
    const tes_term_type *type = &view->topology.term_type[membership->type];
    const int size = tes_term_size(type->kind);
    tes_term term = {{0, 0, 0, 0}, membership->type, {{0, 0, 0}}};
    if (size <= TES_RECORD_ATOMS && !type->periodic) {
        if (searches && !tes_claims_plain(view, args, self, membership, size, &term)) return false;
        tes_store_records(args, membership->set, self, type, &term, 1);
        return true;
    }
    tes_term records[2] = {term, term};
    if (searches && !tes_claims_chain(view, args, self, membership, type, records)) return false;
    tes_store_records(args, membership->set, self, type, records, size > TES_RECORD_ATOMS ? 2 : 1);
    return true;
}

/** For each claimant of each owned atom. Tallies the terms that it stores. A rank on its own has
 *  every term, so it can count them without looking for their atoms. */
TES_PASS(claim)
{
    const int self = item >> args->claimant_bits, claimants = 1 << args->claimant_bits;
    const tes_pattern *pattern = tes_pattern_of(view, self);
    const tes_membership *membership = view->topology.membership + pattern->first_membership;
    const bool alone = !args->split[0] && !args->split[1] && !args->split[2];
    const int count = alone ? pattern->first_atom_entries : pattern->memberships;
    for (int k = item & (claimants - 1); k < count; k += claimants)
        if (args->claim_output[membership[k].set].next &&
            tes_claims(view, args, self, &membership[k], args->stores || !alone))
            tally[0] += args->stores;
}

#endif
