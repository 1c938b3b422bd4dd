/* Ellipsoids as kernels see them, and what one pair of them does. */
#ifndef TES_MODEL_ELLIPSOIDS_H
#define TES_MODEL_ELLIPSOIDS_H

#include "model/sweep.h"
#include "physics/ellipsoid.h"

/** Like particles share a row of the model's numbers. Its last column counts their exceptions,
 *  which follow by the other's id less their own, with a sigma and an epsilon. */
enum {
    TES_ROW_RADII = 0,
    TES_ROW_WEIGHTS = 3,
    TES_ROW_CONSTANTS = 6, /**< The last four of a figure. */
    TES_ROW_ACTS = 10,     /**< Whether it has any pair energy. */
    TES_ROW_HAS_FRAME,
    TES_ROW_TURNS,
    TES_ROW_FRICTION,
    TES_ROW_SPIN_FRICTION,
    TES_ROW_WARMTH, /**< kT at first, its change, and over how many steps. */
    TES_ROW_EXCEPTIONS = TES_ROW_WARMTH + 3,
    TES_ROW_WIDTH
};

/** A figure goes on with these. Rigid ellipsoids have a type in place of half a sigma. */
enum { TES_HALF_SIGMA = TES_BULK + 1, TES_ROOT_EPSILON, TES_IS_SPHERE, TES_FIGURE };

/** What two types have in the numbers. */
enum { TES_TYPE_EPSILON, TES_TYPE_SIGMA, TES_TYPE_CUTOFF_SQUARED, TES_TYPE_SHIFT, TES_TYPE_PAIR };

/** A particle's share of the energy and the virial, padded to three vectors. */
enum { TES_SHARE_ENERGY = TES_TENSOR, TES_SHARE = 9 };

/** A rigid ellipsoid's baggage. Like its velocity, its spin trails by half a step. */
enum { TES_BAG_AXIS, TES_BAG_SCALAR, TES_BAG_SPIN, TES_RIGID_BAGGAGE };

typedef struct {
    int32_t is_re_squared, types, first_type_pair;
    tes_constant gamma, upsilon, mu;
    tes_constant switch_from, inv_switch_width;
} tes_ellipsoid_form;

/** Arrays are by slot. */
typedef struct {
    tes_sweep sweep;
    tes_ellipsoid_form form;
    void *figure, *torque; /**< Torques are summed like forces. */
    int32_t *row;          /**< Where it starts, or -1 for a particle that does not act. */
    int32_t *atom_of;
    double *share;     /**< NULL unless those are wanted. */
    uint64_t *culprit; /**< Receives a tes_blame() when a pair is not sound. */
} tes_ellipsoid_args;

/** Two atom numbers of 30 bits, and the state. */
enum { TES_BLAMED_BITS = 30 };

TES_INLINE uint64_t tes_blame(tes_contact_state state, int first, int second)
{
    return ((uint64_t)state << TES_BLAMED_BITS | (uint64_t)first) << TES_BLAMED_BITS |
           (uint64_t)second;
}

/** Stores an exception's sigma and epsilon, if the pair has one with an energy. */
TES_GENERIC void tes_find_exception(const tes_view *view, const tes_ellipsoid_args *args,
                                    const int slot[2], tes_contact *c)
{
    const double *row = args->sweep.numbers.wide + args->row[slot[0]];
    const int64_t offset =
        view->atom[args->atom_of[slot[1]]].id - view->atom[args->atom_of[slot[0]]].id;
    c->epsilon = 0;
    for (int k = 0; k < (int)row[TES_ROW_EXCEPTIONS]; k++) {
        const double *exception = row + TES_ROW_WIDTH + 3 * k;
        if (exception[0] != (double)offset) continue;
        c->sigma = (tes_real)exception[1];
        c->epsilon = (tes_real)exception[2];
    }
}

/** Torques follow from each other, since the pair keeps its angular momentum. */
TES_GENERIC tes_vec tes_other_torque(const tes_contact *c)
{
    return tes_subtract(tes_scale(c->r, tes_cross(c->n, c->force)), c->torque);
}

TES_GENERIC void tes_turn_round(tes_contact *c)
{
    c->torque = tes_other_torque(c);
    c->force = tes_negate(c->force);
    c->n = tes_negate(c->n);
}

TES_GENERIC tes_contact_state tes_meet_in_re_squared(const tes_ellipsoid_args *args,
                                                     const int slot[2], const tes_real *own,
                                                     const tes_real *other, tes_contact *c)
{
    const tes_real *radii = TES_AS_REAL(tes_numbers_in)(args->sweep.numbers) + TES_ROW_RADII;
    if (own[TES_IS_SPHERE] == 0 && other[TES_IS_SPHERE] == 0)
        return tes_meet_re_squared(c, own, other, radii + args->row[slot[0]],
                                   radii + args->row[slot[1]]);
    const bool swaps = own[TES_IS_SPHERE] != 0;
    tes_real figure[TES_BULK];
    TES_UNROLL
    for (int k = 0; k < TES_BULK; k++) figure[k] = swaps ? other[k] : own[k];
    if (swaps) tes_turn_round(c);
    const tes_contact_state state =
        tes_meet_re_squared_point(c, figure, radii + args->row[swaps ? slot[1] : slot[0]]);
    if (swaps) tes_turn_round(c);
    return state;
}

TES_GENERIC void tes_switch_contact(const tes_ellipsoid_form *form, tes_contact *c)
{
    tes_real fall;
    const tes_real share = tes_switch(TES_REAL_OF(form->switch_from),
                                      TES_REAL_OF(form->inv_switch_width), c->r, &fall);
    c->force = tes_add_scaled(tes_scale(share, c->force), -fall * c->energy, c->n);
    c->torque = tes_scale(share, c->torque);
    c->energy *= share;
}

/** Adds an energy and a virial to a particle's share. */
TES_GENERIC void tes_add_share(const tes_view *view, const tes_ellipsoid_args *args, int slot,
                               double part, tes_real energy, const tes_real *virial)
{
    double *share = args->share + (int64_t)slot * TES_SHARE;
    tes_accumulate(view, tes_sweep_grain(), share + TES_SHARE_ENERGY, part * energy);
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++)
        tes_accumulate(view, tes_sweep_grain(), share + k, part * virial[k]);
}

/**
 * Works out a pair within the longest cutoff, and adds to its second particle. False if the two do
 * not interact. A pair that is not sound gets forces that are not numbers, which stops a run and
 * refuses a trial move.
 *
 * @param d  From the first to the second.
 * @param c  Receives the energy, and the force and the torque on the first.
 */
TES_GENERIC bool tes_meet_ellipsoids(const tes_view *view, const tes_ellipsoid_args *args,
                                     bool is_re_squared, const int slot[2], bool is_excepted,
                                     tes_vec d, tes_contact *c)
{
    const tes_ellipsoid_form *form = &args->form;
    const tes_vec zero = {0, 0, 0};
    const tes_real r2 = tes_dot(d, d);
    tes_real own[TES_FIGURE], other[TES_FIGURE], shift = 0;
    const tes_real *figures = (const tes_real *)args->figure;
    tes_load_quads(figures + (int64_t)slot[0] * TES_FIGURE, TES_FIGURE, own);
    tes_load_quads(figures + (int64_t)slot[1] * TES_FIGURE, TES_FIGURE, other);
    c->sigma = own[TES_HALF_SIGMA] + other[TES_HALF_SIGMA];
    c->epsilon = own[TES_ROOT_EPSILON] * other[TES_ROOT_EPSILON];
    if (form->types > 0) {
        const int number = (int)own[TES_HALF_SIGMA] * form->types + (int)other[TES_HALF_SIGMA];
        tes_real pair[TES_TYPE_PAIR];
        tes_load_quads(TES_AS_REAL(tes_numbers_in)(args->sweep.numbers) + form->first_type_pair +
                           number * TES_TYPE_PAIR,
                       TES_TYPE_PAIR, pair);
        c->epsilon = r2 < pair[TES_TYPE_CUTOFF_SQUARED] ? pair[TES_TYPE_EPSILON] : 0;
        c->sigma = pair[TES_TYPE_SIGMA];
        shift = pair[TES_TYPE_SHIFT];
    }
    if (TES_RARELY(is_excepted)) tes_find_exception(view, args, slot, c);
    if (c->epsilon == 0) return false;

    c->inv_r = TES_RSQRT(r2);
    c->r = r2 * c->inv_r;
    c->n = tes_scale(c->inv_r, d);
    c->force = c->torque = zero;
    tes_contact_state state;
    if (own[TES_IS_SPHERE] != 0 && other[TES_IS_SPHERE] != 0) {
        state = tes_meet_spheres(c);
        c->energy -= shift;
    } else {
        state = is_re_squared
                    ? tes_meet_in_re_squared(args, slot, own, other, c)
                    : tes_meet_gay_berne(c, own, other, TES_REAL_OF(form->gamma),
                                         TES_REAL_OF(form->upsilon), TES_REAL_OF(form->mu));
    }
    if (TES_REAL_OF(form->inv_switch_width) != 0) tes_switch_contact(form, c);
    if (TES_RARELY(state != TES_CONTACT_SOUND)) {
        *args->culprit = tes_blame(state, args->atom_of[slot[0]], args->atom_of[slot[1]]);
        c->energy = c->force.x = NAN;
    }
    tes_push_slot(view, slot[1], tes_negate(c->force));
    if (other[TES_IS_SPHERE] == 0)
        tes_force_add(view->grain, (tes_force_sum *)args->torque + slot[1], tes_other_torque(c));
    if (own[TES_IS_SPHERE] != 0) c->torque = zero;
    return true;
}

/** Adds such a pair to `sums`, which are laid out like a share, and to any shares. */
TES_GENERIC void tes_tally_ellipsoids(const tes_view *view, const tes_ellipsoid_args *args,
                                      const int slot[2], const tes_contact *c, double *sums)
{
    tes_real virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    tes_add_outer(virial, tes_scale(-c->r, c->n), c->force);
    sums[TES_SHARE_ENERGY] += c->energy;
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) sums[k] += virial[k];
    if (!args->share) return;
    tes_add_share(view, args, slot[0], 0.5, c->energy, virial);
    tes_add_share(view, args, slot[1], 0.5, c->energy, virial);
}

#endif
