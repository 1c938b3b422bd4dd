/* Non-bonded pair terms. A force over r, times (x_i - x_j), is the force on i. Charges carry the
 * root of the Coulomb constant, so `qq` is an energy times a length. */
#ifndef TES_PHYSICS_PAIR_H
#define TES_PHYSICS_PAIR_H

#include "base/vector.h"
#include "physics/lennard_jones.h"
#include "physics/split.h"

/** How the pairs of one NonbondedForce interact. */
typedef struct {
    /** That of Lennard-Jones and custom forces. The split may end sooner. */
    tes_constant cutoff_squared;
    tes_split split;
    tes_lj_rule lj;
    bool has_mesh; /**< Whether a mesh sums the split's smooth part, even for exceptions. */
    bool field_reaches_exclusions; /**< As in tes_nonbonded. */
    bool no_impulse;               /**< Likewise. */
    tes_constant short_at_cutoff;
    /** One over the depth in r^2 within which pairs count as at the cutoff. */
    tes_constant inv_shell;
} tes_pair_rule;

/** Whether there is an outer shell in which only Lennard-Jones and custom forces act. */
TES_ON_BOTH_SIDES bool tes_has_lj_shell(const tes_pair_rule *rule)
{
    return rule->split.cutoff_squared.wide < rule->cutoff_squared.wide;
}

/** A pair's product of charges, or 0 where Coulomb's short-ranged part has ended. */
TES_GENERIC tes_real tes_acting_charges(const tes_pair_rule *rule, tes_real r2, tes_real qq)
{
    return r2 < TES_REAL_OF(rule->split.cutoff_squared) ? qq : 0;
}

/** Added to r^2, so that coincident atoms that do not interact give 0 and not 0 times infinity. */
#define TES_PAIR_FLOOR 1e-12

TES_GENERIC tes_real tes_pair_distance_squared(tes_vec d)
{
    return d.z * d.z + (d.y * d.y + (d.x * d.x + (tes_real)TES_PAIR_FLOOR));
}

/** The electrostatic force over r of an ordinary pair inside the cutoff. */
TES_GENERIC tes_real tes_coulomb_force(const tes_split *split, int terms, tes_real r2,
                                       tes_real inv_r, tes_real qq)
{
    return qq * (inv_r * inv_r * inv_r - tes_split_smooth_force(split, terms, r2));
}

/** The energy whose force tes_coulomb_force() gives, for `terms` above 0. */
TES_GENERIC tes_real tes_coulomb_energy(const tes_split *split, int terms, tes_real r2,
                                        tes_real inv_r, tes_real qq)
{
    return qq * (inv_r -
                 tes_polynomial(split->integral, terms + 1, tes_split_variable(split, terms, r2)));
}

/** The pair's whole energy without fits. It is infinite for interacting atoms in one place. */
TES_GENERIC tes_real tes_pair_energy(const tes_pair_rule *rule, int form, tes_real r2,
                                     tes_real inv_r, tes_real qq, tes_real sigma, tes_real depth,
                                     tes_real c6)
{
    if (form == TES_LJ_FITTED) form = TES_LJ_MESHED;
    const tes_real energy =
        qq * tes_split_short(&rule->split, r2, inv_r) +
        (depth != 0 ? tes_lj_pair_energy(&rule->lj, form, r2, inv_r, sigma, depth, c6) : 0);
    return r2 <= (tes_real)TES_PAIR_FLOOR && (qq != 0 || depth != 0) ? (tes_real)INFINITY : energy;
}

/** Turns the energy's step at the cutoff into a force over r on the pairs just inside, by `gap` in
 *  r^2. The weights extrapolate their density to the cutoff by a parabola. A line is several
 *  percent off in a crystal that has a shell of neighbours there. */
TES_GENERIC tes_real tes_impulse_weight(tes_real gap, tes_real inv_shell)
{
    const tes_real inside = gap * inv_shell;
    return inside >= 1 ? 0 : 2 * inv_shell * (9 + inside * (30 * inside - 36));
}

TES_GENERIC tes_real tes_pair_impulse(const tes_pair_rule *rule, tes_real r2, tes_real qq,
                                      tes_real sigma, tes_real depth)
{
    const tes_real gap = TES_REAL_OF(rule->cutoff_squared) - r2;
    if (gap * TES_REAL_OF(rule->inv_shell) >= 1) return 0;
    tes_real step = qq * TES_REAL_OF(rule->short_at_cutoff);
    if (rule->lj.has_step) step += tes_lj_energy(sigma, depth, TES_REAL_OF(rule->lj.inv_cutoff));
    return tes_impulse_weight(gap, TES_REAL_OF(rule->inv_shell)) * step;
}

/**
 * An exception: takes back the pair's part of the mesh sums, or feels a reaction field, and adds
 * its own interaction, with no cutoff. Returns the energy.
 *
 * @param qq      The product of the atoms' charges; `c6` is the atoms' too.
 * @param own_qq  The exception's charge product.
 */
TES_GENERIC tes_real tes_exception(const tes_pair_rule *rule, tes_real r2, tes_real qq, tes_real c6,
                                   tes_real own_qq, tes_real sigma, tes_real depth,
                                   tes_real *f_over_r)
{
    tes_real energy = 0, slope;
    *f_over_r = 0;
    if (rule->has_mesh ||
        (rule->field_reaches_exclusions && r2 < TES_REAL_OF(rule->split.cutoff_squared))) {
        energy = -qq * tes_split_smooth(&rule->split, r2, &slope);
        *f_over_r = -qq * slope;
    }
    if (c6 != 0) {
        energy += c6 * tes_lj_smooth(&rule->lj, r2, &slope);
        *f_over_r += c6 * slope;
    }
    if (own_qq != 0 || depth != 0) {
        const tes_real inv_r = TES_RSQRT(r2);
        energy += own_qq * inv_r + tes_lj_energy(sigma, depth, inv_r);
        *f_over_r += (own_qq * inv_r + tes_lj_virial(sigma, depth, inv_r)) * inv_r * inv_r;
    }
    return energy;
}

#endif
