/* The forces of bonds, angles, torsions and exceptions. */
#ifndef TES_PASS_TERMS_H
#define TES_PASS_TERMS_H

#include "pass/pass.h"
#include "physics/bonded.h"
#include "physics/pair.h"

typedef struct TES_ALIGNED(16) {
    int32_t slot[TES_TERM_ATOMS];
    int32_t type;
    /** Box edges to add to each atom to restore the true arrangement, which OpenMM never images. */
    int8_t edges[TES_TERM_ATOMS][3];
} tes_term;

TES_GENERIC tes_point tes_term_point(const tes_view *view, const tes_term *term, int a)
{
    const tes_point point = ((const tes_point *)view->point)[term->slot[a]];
    const int8_t *edges = term->edges[a];
    if (!edges[0] && !edges[1] && !edges[2]) return point;
    const tes_dvec shift = tes_box_point(view->box, edges[0], edges[1], edges[2]);
    return tes_point_shift(point, tes_point_make(shift, (tes_real)0));
}

typedef struct {
    const tes_term *term;
    tes_split split;
    bool with_energy;
} tes_term_args;

/** For each term of this rank. */
TES_PASS(term)
{
    const tes_term term = args->term[item];
    const tes_term_type type = view->topology.term_type[term.type];
    const int size = tes_term_size(type.kind);
    const tes_real p0 = (tes_real)type.parameter[0], p1 = (tes_real)type.parameter[1];
    const tes_real p2 = (tes_real)type.parameter[2];

    tes_point point[TES_TERM_ATOMS];
    tes_vec x[TES_TERM_ATOMS], f[TES_TERM_ATOMS];
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        point[a] = a < size ? TES_AS_REAL(tes_term_point)(view, &term, a) : point[0];
        x[a] = tes_point_difference(point[a], point[0]);
        f[a] = x[0];
    }

    tes_real energy;
    if (type.kind == TES_TERM_EXCEPTION) {
        tes_real f_over_r;
        energy = tes_exception(&args->split, tes_dot(x[1], x[1]), point[0].charge * point[1].charge,
                               (tes_real)TES_COULOMB * p0, p1, 24 * p2, &f_over_r);
        f[1] = tes_scale(f_over_r, x[1]);
        f[0] = tes_negate(f[1]);
    } else if (type.kind == TES_TERM_BOND) {
        energy = tes_bond(x, p0, p1, f);
    } else if (type.kind == TES_TERM_ANGLE) {
        energy = tes_angle(x, p0, p1, f);
    } else {
        energy = tes_torsion(x, p0, p1, p2, f);
    }

    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++)
        if (a < size) tes_force_add((tes_force_sum *)view->force + term.slot[a], f[a]);
    if (args->with_energy) tes_energy_add(view, type.force, item, energy);
}

#endif
