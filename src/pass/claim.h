/* Deciding which terms this rank computes.
 *
 * Ghosts come only from bricks that are lexicographically higher, image included. So just one rank
 * can see all of a term's atoms in their true arrangement while owning some: the lowest among
 * them. There the first owned atom of the term claims it. */
#ifndef TES_PASS_CLAIM_H
#define TES_PASS_CLAIM_H

#include "model/model.h"
#include "pass/terms.h"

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

/** For each atom and ghost. */
TES_PASS(enrol)
{
    uint32_t at = tes_directory_home(args, view->atom[item].id);
    while (!tes_atomic_claim(&args->entry[at], item + 1)) at = tes_directory_next(args, at);
}

typedef struct {
    tes_directory directory;
    int owned;
    bool rigid;     /**< Which terms to look at. */
    bool split[3];  /**< Whether images along an axis arrive as ghosts. */
    int32_t *terms; /**< By kind, then atom: receives the count, or gives the first term. */
    tes_term *term; /**< NULL to count. */
} tes_claim_args;

/** The copy of an atom whose image matches `self`'s along every split axis, or -1. */
TES_INLINE int tes_find_partner(const tes_view *view, const tes_claim_args *args,
                                const tes_atom *self, int32_t offset)
{
    const tes_directory *directory = &args->directory;
    uint32_t at = tes_directory_home(directory, self->id + offset);
    for (; directory->entry[at] != 0; at = tes_directory_next(directory, at)) {
        const tes_atom *other = &view->atom[directory->entry[at] - 1];
        bool matches = other->id == self->id + offset;
        for (int axis = 0; axis < 3; axis++)
            matches = matches && (!args->split[axis] || other->image[axis] == self->image[axis]);
        if (matches) return directory->entry[at] - 1;
    }
    return -1;
}

/** Enters a partner in place `a` of a term. False if it is further off than a term can hold. */
TES_INLINE bool tes_term_enter(const tes_view *view, int self, int partner, int a, tes_term *term)
{
    int edges[3];
    bool fits = true;
    for (int axis = 0; axis < 3; axis++) {
        edges[axis] = view->atom[partner].image[axis] - view->atom[self].image[axis];
        term->edges[a][axis] = (int8_t)edges[axis];
        fits = fits && term->edges[a][axis] == edges[axis];
    }
    term->slot[a] = view->slot[partner];
    const tes_dvec apart = tes_add(tes_subtract(view->position[partner], view->position[self]),
                                   tes_box_point(view->box, edges[0], edges[1], edges[2]));
    return fits && tes_dot(apart, apart) <= TES_LONGEST_TERM * TES_LONGEST_TERM;
}

/** Whether the atom claims this term of its pattern; if so, `term` is filled. */
TES_INLINE bool tes_claims(const tes_view *view, const tes_claim_args *args, int self,
                           const tes_membership *membership, int size, tes_term *term)
{
    term->type = membership->type;
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        const int partner =
            a == membership->role || a >= size
                ? self
                : tes_find_partner(view, args, &view->atom[self], membership->offset[a]);
        if (partner < 0 || (a < membership->role && partner < args->owned)) return false;
        if (!tes_term_enter(view, self, partner, a, term)) return false;
    }
    return true;
}

/** For each owned atom. Tallies the terms. */
TES_PASS(claim)
{
    const tes_pattern *pattern = tes_pattern_of(view, item);
    const bool alone = !args->split[0] && !args->split[1] && !args->split[2];
    int claimed[TES_TERM_KINDS] = {0, 0, 0, 0};
    for (int k = 0; k < pattern->memberships; k++) {
        const tes_membership *membership =
            &view->topology.membership[pattern->first_membership + k];
        if (membership->rigid != args->rigid || (alone && membership->role != 0)) continue;
        const int kind = view->topology.term_type[membership->type].kind;
        tes_term term;
        /* A rank on its own has every term, so it can count them without looking for their atoms.
         */
        if ((args->term || !alone) &&
            !tes_claims(view, args, item, membership, tes_term_size(kind), &term))
            continue;
        tally[0]++;
        if (args->term) args->term[args->terms[kind * args->owned + item] + claimed[kind]] = term;
        claimed[kind]++;
    }
    for (int kind = 0; kind < TES_TERM_KINDS && !args->term; kind++)
        args->terms[kind * args->owned + item] = claimed[kind];
}

#endif
