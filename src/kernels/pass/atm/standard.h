/* The pairs and terms of an ATMForce's states that need no formula. */
#ifndef TES_KERNELS_PASS_ATM_STANDARD_H
#define TES_KERNELS_PASS_ATM_STANDARD_H

#include "kernels/pass/atm/terms.h"
#include "kernels/pass/atm/walk.h"
#include "kernels/pass/cvs/values.h"
#include "kernels/pass/nb_sets.h"

typedef struct {
    tes_atm_round round;
    tes_pair_rule rule;
    const tes_nb_params *nb_params; /**< See tes_nb_params_in(). */
} tes_atm_pairs_args;

/** Two atoms in one place get the large but finite energy of TES_PAIR_FLOOR. */
TES_INLINE tes_atm_pair tes_standard_atm_pair(const tes_pair_rule *rule, double r2, tes_nb_params a,
                                              tes_nb_params b)
{
    const double inv_r = TES_RSQRT(r2), qq = tes_acting_charges(rule, r2, a.charge * b.charge);
    const double sigma = a.half_sigma + b.half_sigma, depth = a.root_depth * b.root_depth;
    tes_atm_pair pair = {0, 0, tes_pair_impulse(rule, r2, qq, sigma, depth)};
    if (qq != 0) {
        double slope;
        pair.energy = qq * (inv_r - tes_split_smooth(&rule->split, r2, &slope));
        pair.f_over_r = qq * (inv_r * inv_r * inv_r - slope);
    }
    if (depth == 0) return pair;
    const int form = tes_min((int)rule->lj.form, (int)TES_LJ_MESHED);
    const double c6 = tes_lj_c6(a.half_sigma, b.half_sigma, depth);
    pair.energy += tes_lj_pair_energy(&rule->lj, form, r2, inv_r, sigma, depth, c6);
    pair.f_over_r += tes_lj_pair_force(&rule->lj, form, r2, inv_r, sigma, depth, c6);
    return pair;
}

/** For each item of tes_start_atm_walk(): adds the pairs of a NonbondedForce. */
TES_PASS(atm_pairs)
{
    const tes_atm_round *round = &args->round;
    const tes_nb_params *of_place = round->tables.nb_params + round->nb_set * round->tables.places;
    tes_atm_walk walk = tes_start_atm_walk(view, round, item, true);
    const tes_nb_params own = of_place[walk.place];
    while (tes_next_atm_pair(view, round, &walk)) {
        const tes_nb_params other = walk.other_atom < 0
                                        ? of_place[walk.other_place]
                                        : tes_nb_params_in(view, args->nb_params, walk.other_atom);
        const tes_atm_pair pair = tes_standard_atm_pair(&args->rule, walk.r2, own, other);
        TES_AS_REAL(tes_add_atm_pair)(view, round, &walk, pair);
    }
    tes_finish_atm_walk(view, round, &walk);
}

typedef struct {
    tes_atm_round round;
    tes_pair_rule rule; /**< That of the round's nonbonded set, whose exceptions it takes. */
    const double *params;
    bool takes_bonded;
} tes_atm_term_args;

TES_INLINE double tes_atm_exception(const tes_atm_term_args *args, const tes_atm_term *term,
                                    const tes_dvec *x, tes_dvec *f)
{
    const tes_atm_tables *tables = &args->round.tables;
    const tes_nb_params *of_place = tables->nb_params + term->descriptor * tables->places;
    const tes_atm_centre *centre = &tables->centre[term->first_centre];
    const tes_nb_params a = of_place[tables->member[centre[0].first_member].place],
                        b = of_place[tables->member[centre[1].first_member].place];
    const tes_input_nonbonded own = tes_atm_values_now(tables, &term->values, args->params);
    const double c6 =
        args->rule.lj.form >= TES_LJ_MESHED ? tes_nb_root_c6(a) * tes_nb_root_c6(b) : 0;
    double slope;
    const double energy =
        tes_exception(&args->rule, tes_dot(x[1], x[1]), a.charge * b.charge, c6,
                      TES_COULOMB * own.charge, own.sigma, 24 * own.epsilon, &slope);
    f[1] = tes_scale(slope, x[1]);
    f[0] = tes_negate(f[1]);
    return energy;
}

/** For each state and standard term: adds its energy or its forces. */
TES_PASS(atm_term)
{
    const tes_atm_round *round = &args->round;
    const tes_atm_term *term = tes_atm_term_of(round, item);
    if (!term) return;
    const bool is_exception = term->kind == TES_TERM_EXCEPTION;
    if (is_exception ? term->descriptor != round->nb_set : !args->takes_bonded) return;
    const int state = item / round->terms, size = tes_standard_size(term->kind);
    tes_dvec x[TES_TERM_ATOMS], f[TES_TERM_ATOMS];
    tes_dvec before = tes_atm_centre_position(&round->tables, state, term->first_centre);
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        x[a] = f[a] = tes_vector(0.0, 0.0, 0.0);
        if (a == 0 || a >= size) continue;
        const tes_dvec position =
                           tes_atm_centre_position(&round->tables, state, term->first_centre + a),
                       step = tes_subtract(position, before);
        int edges[3];
        x[a] = tes_add(x[a - 1], term->periodic ? tes_box_nearest(view->box, step, edges) : step);
        before = position;
    }
    const double energy =
        is_exception
            ? tes_atm_exception(args, term, x, f)
            : tes_standard_cv_energy(view, term->kind, args->params + term->first_parameter, x, f);
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        if (a >= size || !round->pushes) continue;
        tes_add_outer(virial, f[a], x[a]);
        tes_push_atm_centre(view, &round->tables, state, term->first_centre + a, f[a]);
    }
    tes_add_atm_term(view, round, item, energy, virial);
}

#endif
