/* The forces of bonded terms and exceptions. */
#ifndef TES_KERNELS_PASS_TERMS_H
#define TES_KERNELS_PASS_TERMS_H

#include "kernels/pass/pass.h"
#include "physics/drude.h"
#include "physics/pair.h"

/** The atoms in one tes_term record. A longer term takes two records. */
enum { TES_RECORD_ATOMS = 4 };

typedef struct TES_ALIGNED(16) {
    int32_t slot[TES_RECORD_ATOMS];
    int32_t type;
    /** Box edges to add to each atom to restore the term's arrangement. */
    int8_t edges[TES_RECORD_ATOMS][3];
} tes_term;

TES_GENERIC tes_point tes_term_point(const tes_view *view, const tes_term *term, int a)
{
    const tes_point point = ((const tes_point *)view->point)[term->slot[a]];
    const int8_t *edges = term->edges[a];
    if (!edges[0] && !edges[1] && !edges[2]) return point;
    const tes_dvec shift = tes_box_point(view->box, edges[0], edges[1], edges[2]);
    return tes_point_shift(point, tes_point_make(shift, (tes_real)0));
}

/** Takes each atom of a periodic term at its image nearest the one before, since a long term can
 *  change its image between repartitions. */
TES_GENERIC void tes_image_term(const tes_view *view, const tes_term_type *type, int count,
                                tes_vec *x)
{
    if (!type->periodic) return;
    TES_UNROLL
    for (int a = 1; a < count; a++) {
        int edges[3];
        x[a] = tes_add(x[a - 1], tes_box_nearest(view->box, tes_subtract(x[a], x[a - 1]), edges));
    }
}

TES_GENERIC void tes_add_term_to_sums(const tes_view *view, const tes_term_type *type,
                                      unsigned outputs, int item, tes_real energy, int count,
                                      const tes_vec *x, const tes_vec *f)
{
    if (outputs & TES_ENERGIES)
        tes_add_to_sum(view, tes_energy_index(type->force, false), item, energy);
    if (!(outputs & TES_VIRIALS)) return;
    tes_real virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_UNROLL
    for (int a = 1; a < count; a++) tes_add_outer(virial, f[a], x[a]);
    tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
}

/** Evaluates a standard term. Takes four positions from the first atom's, any unused ones at 0, and
 *  stores four forces. */
TES_GENERIC void tes_term_forces(const tes_view *view, const tes_pair_rule *rule,
                                 const tes_term_type *type, unsigned outputs, int item,
                                 const tes_vec *x, const tes_real charge[2], tes_real c6,
                                 tes_vec *f)
{
    const tes_real p0 = (tes_real)type->parameter[0], p1 = (tes_real)type->parameter[1];
    const tes_real p2 = (tes_real)type->parameter[2];
    TES_UNROLL
    for (int a = 0; a < TES_RECORD_ATOMS; a++) f[a] = x[0];

    tes_real energy = 0, slope;
    if (outputs & TES_POTENTIALS) {
        if (type->kind != TES_TERM_EXCEPTION || !rule->has_mesh) return;
        const tes_real smooth = tes_split_smooth(&rule->split, tes_dot(x[1], x[1]), &slope);
        f[0].x = -smooth * charge[1];
        f[1].x = -smooth * charge[0];
    } else if (type->kind == TES_TERM_EXCEPTION) {
        energy = tes_exception(rule, tes_dot(x[1], x[1]), charge[0] * charge[1], c6,
                               (tes_real)TES_COULOMB * p0, p1, 24 * p2, &slope);
        f[1] = tes_scale(slope, x[1]);
        f[0] = tes_negate(f[1]);
    } else if (type->kind == TES_TERM_BOND) {
        energy = tes_bond(x, p0, p1, f);
    } else if (type->kind == TES_TERM_ANGLE) {
        energy = tes_angle(x, p0, p1, f);
    } else {
        const tes_real phi = tes_dihedral(x);
        energy = type->kind == TES_TERM_TORSION ? tes_torsion(phi, p0, p1, p2, &slope)
                                                : tes_ryckaert(phi, type->parameter, &slope);
        tes_dihedral_forces(x, slope, f);
    }
    tes_add_term_to_sums(view, type, outputs, item, energy, TES_RECORD_ATOMS, x, f);
}

/** tes_term_forces(), or the same for a DrudeForce's kinds, which the plain kernel is spared. */
TES_GENERIC void tes_any_term_forces(const tes_view *view, const tes_pair_rule *rule,
                                     const tes_term_type *type, unsigned outputs, int item,
                                     const tes_vec *x, const tes_real charge[2], tes_real c6,
                                     tes_vec *f)
{
    if (type->kind < TES_TERM_ANISOTROPY || outputs & TES_POTENTIALS) {
        tes_term_forces(view, rule, type, outputs, item, x, charge, c6, f);
        return;
    }
    const tes_real p0 = (tes_real)type->parameter[0], p1 = (tes_real)type->parameter[1];
    const tes_real energy =
        type->kind == TES_TERM_THOLE ? tes_thole(x, p0, p1, f) : tes_anisotropy(x, p0, f);
    tes_add_term_to_sums(view, type, outputs, item, energy, TES_RECORD_ATOMS, x, f);
}

typedef struct {
    const tes_term *term;
    tes_pair_rule rule;
    unsigned outputs;
} tes_term_args;

/** Adds one term's forces. A plain term is not periodic, nor of a DrudeForce's own kinds, and has
 *  no outputs, no quantum and no dispersion mesh. */
TES_GENERIC void tes_add_term(const tes_view *view, const tes_term_args *args, bool is_plain,
                              int item)
{
    const tes_quantum none = {0, 0};
    const tes_term term = args->term[item];
    const tes_term_type *type = &view->topology.term_type[term.type];
    if (tes_skips_force(view, type->force)) return;
    const int size = tes_standard_size(type->kind);
    tes_point point[TES_RECORD_ATOMS];
    tes_vec x[TES_RECORD_ATOMS], f[TES_RECORD_ATOMS];
    TES_UNROLL
    for (int a = 0; a < TES_RECORD_ATOMS; a++) {
        point[a] = a < size ? TES_AS_REAL(tes_term_point)(view, &term, a) : point[0];
        x[a] = tes_point_difference(point[a], point[0]);
    }
    const tes_real charge[2] = {point[0].charge, point[1].charge};
    tes_real c6 = 0;
    if (!is_plain) tes_image_term(view, type, TES_RECORD_ATOMS, x);
    if (!is_plain && args->rule.lj.form >= TES_LJ_MESHED && type->kind == TES_TERM_EXCEPTION) {
        const tes_lj a = ((const tes_lj *)view->lj)[term.slot[0]],
                     b = ((const tes_lj *)view->lj)[term.slot[1]];
        c6 = tes_lj_c6(a.half_sigma, b.half_sigma, a.root_depth * b.root_depth);
    }
    if (is_plain)
        tes_term_forces(view, &args->rule, type, 0, item, x, charge, c6, f);
    else
        tes_any_term_forces(view, &args->rule, type, args->outputs, item, x, charge, c6, f);
    TES_UNROLL
    for (int a = 0; a < TES_RECORD_ATOMS; a++)
        if (a < size)
            tes_force_add(is_plain ? none : view->quantum,
                          (tes_force_sum *)view->force + term.slot[a], f[a]);
}

/** For each term of a set whose terms are plain: adds its forces. */
TES_PASS(term)
{
    TES_AS_REAL(tes_add_term)(view, args, true, item);
}

typedef tes_term_args tes_any_term_args;

/** For each term of any set: adds its forces and outputs. */
TES_PASS(any_term)
{
    TES_AS_REAL(tes_add_term)(view, args, false, item);
}

typedef struct {
    const tes_term *term;
    unsigned outputs;
} tes_map_args;

/** For each CMAP term: adds its forces and outputs. */
TES_PASS(map)
{
    const tes_term term[2] = {args->term[2 * item], args->term[2 * item + 1]};
    const tes_term_type *type = &view->topology.term_type[term[0].type];
    if (tes_skips_force(view, type->force)) return;
    const tes_point origin = TES_AS_REAL(tes_term_point)(view, &term[0], 0);
    tes_vec x[TES_TERM_ATOMS], f[TES_TERM_ATOMS];
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++)
        x[a] = tes_point_difference(
            TES_AS_REAL(tes_term_point)(view, &term[a / TES_RECORD_ATOMS], a % TES_RECORD_ATOMS),
            origin);
    tes_image_term(view, type, TES_TERM_ATOMS, x);
    const tes_real energy =
        tes_map(x, view->topology.map_node + (int)type->parameter[0], (int)type->parameter[1], f);
    TES_UNROLL
    for (int a = 0; a < TES_TERM_ATOMS; a++)
        tes_push_slot(view, term[a / TES_RECORD_ATOMS].slot[a % TES_RECORD_ATOMS], f[a]);
    tes_add_term_to_sums(view, type, args->outputs, item, energy, TES_TERM_ATOMS, x, f);
}

#endif
