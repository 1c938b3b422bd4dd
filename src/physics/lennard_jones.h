/* The forms of the Lennard-Jones term. `depth` is 24 epsilon, and `c6` the product of the two
 * atoms' roots of C6, which is what a dispersion mesh takes their coefficient of 1/r^6 to be. */
#ifndef TES_PHYSICS_LENNARD_JONES_H
#define TES_PHYSICS_LENNARD_JONES_H

#include "physics/polynomial.h"

typedef enum {
    TES_LJ_PLAIN,
    TES_LJ_SWITCHED,
    TES_LJ_MESHED, /**< Less what the mesh sums, and shifted to end at 0. */
    TES_LJ_FITTED  /**< TES_LJ_MESHED, with a polynomial for the force. */
} tes_lj_form;

enum { TES_LJ_TERMS = 10 };

typedef struct {
    tes_lj_form form;
    bool shifts;   /**< Whether the plain form's energy is shifted to end at 0. */
    bool has_step; /**< Whether the plain form's step at the cutoff gives an impulse. */
    tes_constant inv_cutoff;
    tes_constant switch_from, inv_switch_width;
    tes_constant beta_squared, smooth_at_cutoff;
    /** The smooth part's force over r, and its integral, in r^2 - centre. */
    tes_constant centre, force[TES_LJ_TERMS], integral[TES_LJ_TERMS + 1];
} tes_lj_rule;

/* 8 / sqrt(6) */
#define TES_ROOT_C6_UNIT 3.265986323710904131

/** The root of C6, the coefficient of 1/r^6 between an atom and its like. */
TES_GENERIC tes_real tes_root_c6(tes_real half_sigma, tes_real root_depth)
{
    return root_depth * half_sigma * half_sigma * half_sigma * (tes_real)TES_ROOT_C6_UNIT;
}

/** The product of two atoms' roots of C6. */
TES_GENERIC tes_real tes_lj_c6(tes_real half_sigma, tes_real other_half_sigma, tes_real depth)
{
    const tes_real product = half_sigma * other_half_sigma;
    return (tes_real)(TES_ROOT_C6_UNIT * TES_ROOT_C6_UNIT) * depth * product * product * product;
}

TES_GENERIC tes_real tes_lj_sixth_power(tes_real sigma, tes_real inv_r)
{
    const tes_real square = sigma * inv_r * (sigma * inv_r);
    return square * square * square;
}

/** r^2 times the force over r. */
TES_GENERIC tes_real tes_lj_virial(tes_real sigma, tes_real depth, tes_real inv_r)
{
    const tes_real s6 = tes_lj_sixth_power(sigma, inv_r);
    return depth * s6 * (2 * s6 - 1);
}

TES_GENERIC tes_real tes_lj_energy(tes_real sigma, tes_real depth, tes_real inv_r)
{
    const tes_real s6 = tes_lj_sixth_power(sigma, inv_r);
    return depth * (tes_real)(1.0 / 6) * s6 * (s6 - 1);
}

/** OpenMM's switching function at a distance inside the cutoff, and its -d/dr. */
TES_GENERIC tes_real tes_switch(tes_real from, tes_real inv_width, tes_real r,
                                tes_real *minus_slope)
{
    const tes_real past = (r - from) * inv_width, t = past > 0 ? past : 0;
    *minus_slope = 30 * inv_width * (t - t * t) * (t - t * t);
    return 1 - t * t * t * (10 + t * (6 * t - 15));
}

TES_GENERIC tes_real tes_lj_switch(const tes_lj_rule *rule, tes_real r, tes_real *minus_slope)
{
    return tes_switch(TES_REAL_OF(rule->switch_from), TES_REAL_OF(rule->inv_switch_width), r,
                      minus_slope);
}

/** The part of 1/r^6 that the mesh sums, at any distance, and its -(d/dr) / r. */
TES_GENERIC tes_real tes_lj_smooth(const tes_lj_rule *rule, tes_real r2, tes_real *f_over_r)
{
    const tes_real beta2 = TES_REAL_OF(rule->beta_squared), s = beta2 * r2, gaussian = exp(-s);
    tes_real rest = 1; /* What exp(s) has past its cubic term, over s^4 exp(s). */
    if (s < 2) {       /* The closed form cancels here. */
        TES_UNROLL
        for (int n = 22; n > 4; n--) rest = 1 + rest * s * (1 / (tes_real)n);
        rest *= gaussian / 24;
    } else {
        rest = (1 - gaussian * (1 + s * (1 + s * (3 + s) / 6))) / (s * s * s * s);
    }
    *f_over_r = 6 * beta2 * beta2 * beta2 * beta2 * rest;
    return beta2 * beta2 * beta2 * (gaussian / 6 + s * rest);
}

/** The Lennard-Jones force over r inside the cutoff. `form` is the rule's; a constant gives a
 *  kernel no branch. */
TES_GENERIC tes_real tes_lj_pair_force(const tes_lj_rule *rule, int form, tes_real r2,
                                       tes_real inv_r, tes_real sigma, tes_real depth, tes_real c6)
{
    const tes_real plain = tes_lj_virial(sigma, depth, inv_r) * (inv_r * inv_r);
    if (form == TES_LJ_PLAIN) return plain;
    tes_real slope;
    if (form == TES_LJ_SWITCHED) {
        const tes_real switch_value = tes_lj_switch(rule, r2 * inv_r, &slope);
        return switch_value * plain + slope * inv_r * tes_lj_energy(sigma, depth, inv_r);
    }
    if (form == TES_LJ_FITTED)
        slope = tes_polynomial(rule->force, TES_LJ_TERMS, r2 - TES_REAL_OF(rule->centre));
    else
        tes_lj_smooth(rule, r2, &slope);
    return plain + c6 * slope;
}

TES_GENERIC tes_real tes_lj_pair_energy(const tes_lj_rule *rule, int form, tes_real r2,
                                        tes_real inv_r, tes_real sigma, tes_real depth, tes_real c6)
{
    const tes_real plain = tes_lj_energy(sigma, depth, inv_r);
    tes_real unused;
    if (form == TES_LJ_PLAIN && TES_RARELY(rule->shifts))
        return plain - tes_lj_energy(sigma, depth, TES_REAL_OF(rule->inv_cutoff));
    if (form == TES_LJ_PLAIN) return plain;
    if (form == TES_LJ_SWITCHED) return plain * tes_lj_switch(rule, r2 * inv_r, &unused);
    const tes_real smooth = form == TES_LJ_FITTED ? tes_polynomial(rule->integral, TES_LJ_TERMS + 1,
                                                                   r2 - TES_REAL_OF(rule->centre))
                                                  : tes_lj_smooth(rule, r2, &unused);
    return plain - tes_lj_energy(sigma, depth, TES_REAL_OF(rule->inv_cutoff)) +
           c6 * (smooth - TES_REAL_OF(rule->smooth_at_cutoff));
}

#endif
