/* The atoms on the roll (see model/topology.h). Their holders post them, the ranks sum the posts,
 * and each works out from the sum what concerns its own atoms. */
#ifndef TES_PASS_ROLL_H
#define TES_PASS_ROLL_H

#include "pass/sites.h"
#include "pass/terms.h"

/** Entries go by copy, then by place on the roll. */
typedef struct {
    int places, terms, families; /**< In one copy. */
    int64_t atoms_per_copy;
    int32_t *holder; /**< One more than this rank's number for the atom, or 0. */
    tes_dvec *position;
    void *force;
} tes_roll;

typedef tes_roll tes_call_roll_args;

/** For each owned atom, with no holders entered yet. */
TES_PASS(call_roll)
{
    const int64_t id = view->atom[item].id, within = id % args->atoms_per_copy;
    const int place = tes_last_at_most(view->topology.roll, args->places, within);
    if (view->topology.roll[place] == within)
        args->holder[id / args->atoms_per_copy * args->places + place] = item + 1;
}

typedef struct {
    tes_roll roll;
    bool forces; /**< Or else positions. */
} tes_post_args;

/** For each entry. */
TES_PASS(post)
{
    const int atom = args->roll.holder[item] - 1;
    tes_force_sum *force = (tes_force_sum *)args->roll.force + item;
    if (!args->forces)
        args->roll.position[item] =
            atom < 0 ? tes_vector(0.0, 0.0, 0.0) : tes_true_position(view, atom);
    else if (atom < 0)
        tes_force_clear(force);
    else
        *force = ((const tes_force_sum *)view->force)[view->slot[atom]];
}

typedef tes_post_args tes_fetch_args;

/** For each entry: takes back its force, or a site's position. */
TES_PASS(fetch)
{
    const int atom = args->roll.holder[item] - 1;
    if (atom < 0) return;
    if (args->forces)
        ((tes_force_sum *)view->force)[view->slot[atom]] =
            ((const tes_force_sum *)args->roll.force)[item];
    else if (view->topology.shape[tes_pattern_of(view, atom)->shape].is_site)
        TES_AS_REAL(tes_move_atom)
    (view, atom, tes_subtract(args->roll.position[item], tes_image_offset(view, atom)));
}

typedef struct {
    tes_roll roll;
    tes_pair_rule rule;
    unsigned yields;
} tes_far_term_args;

/** For each far term of each copy. The holder of its first atom books it. */
TES_PASS(far_term)
{
    const tes_roll *roll = &args->roll;
    const tes_far_term term = view->topology.far_term[item % roll->terms];
    const tes_term_type *type = &view->topology.term_type[term.type];
    const int first = item / roll->terms * roll->places, size = tes_term_size(type->kind);
    const tes_dvec *position = roll->position + first;
    tes_vec x[TES_RECORD_ATOMS], f[TES_RECORD_ATOMS];
    TES_UNROLL
    for (int a = 0; a < TES_RECORD_ATOMS; a++) {
        tes_dvec apart =
            tes_subtract(position[term.place[a < size ? a : 0]], position[term.place[0]]);
        int edges[3];
        if (type->periodic) apart = tes_box_nearest(view->box, apart, edges);
        x[a] = TES_AS_REAL(tes_narrow)(apart);
    }
    const tes_nature a = view->topology.roll_nature[term.place[0]],
                     b = view->topology.roll_nature[term.place[1]];
    const tes_real charge[2] = {(tes_real)a.charge, (tes_real)b.charge};
    const double c6 = args->rule.lj.form >= TES_LJ_MESHED
                          ? tes_nature_attraction(a) * tes_nature_attraction(b)
                          : 0;
    const unsigned yields =
        roll->holder[first + term.place[0]] ? args->yields : args->yields & TES_POTENTIALS;
    tes_image_term(view, type, TES_RECORD_ATOMS, x);
    tes_term_forces(view, &args->rule, type, yields, item, x, charge, (tes_real)c6, f);
    TES_UNROLL
    for (int k = 0; k < TES_RECORD_ATOMS; k++) {
        const int atom = k < size ? roll->holder[first + term.place[k]] - 1 : -1;
        if (atom >= 0) tes_push_slot(view, view->slot[atom], f[k]);
    }
}

typedef struct {
    tes_roll roll;
    bool placing;
    unsigned yields;
} tes_far_sites_args;

/** For each family of each copy. The holder of its last site books it. */
TES_PASS(far_sites)
{
    const tes_roll *roll = &args->roll;
    const int32_t *end = view->topology.family_end + item % roll->families;
    const int first = item / roll->families * roll->places,
              begin = item % roll->families ? end[-1] : 0;
    const tes_family family = {
        view->topology.far_site + begin,      *end - begin, roll->position + first, {0, 0, 0},
        (tes_force_sum *)roll->force + first, NULL};
    if (args->placing) {
        tes_place_sites(view, &family);
        return;
    }
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_AS_REAL(tes_spread_sites)(view, &family, virial);
    if (args->yields & TES_VIRIALS && roll->holder[first + family.record[family.records - 1].place])
        tes_book_tensor(view, TES_VIRIAL, item, virial);
}

#endif
