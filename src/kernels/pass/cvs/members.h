/* From the atoms to the sums of the collective variables, and from their weights back to the atoms.
 */
#ifndef TES_KERNELS_PASS_CVS_MEMBERS_H
#define TES_KERNELS_PASS_CVS_MEMBERS_H

#include "kernels/cvs.h"
#include "kernels/pass/pass.h"

/** The CVs' atoms that this rank owns. Each copy that has any gets a row. */
typedef struct {
    const int32_t *id; /**< Of one copy's, rising. */
    int places, rows;
    int copies[3];
    int64_t atoms_per_copy;
    int32_t
        *holder;   /**< By row, then place: one more than this rank's number for the atom, or 0. */
    int32_t *copy; /**< By row. NULL where every copy has one. */
} tes_cv_atoms;

/** An atom's place in the list of the CVs' atoms, or -1. */
TES_INLINE int tes_cv_place(const tes_cv_atoms *atoms, int64_t id, int *copy)
{
    *copy = (int)(id / atoms->atoms_per_copy);
    const int64_t within = id - *copy * atoms->atoms_per_copy;
    if (within < atoms->id[0] || within > atoms->id[atoms->places - 1]) return -1;
    const int place = tes_last_at_most(atoms->id, atoms->places, within);
    return atoms->id[place] == within ? place : -1;
}

typedef struct {
    tes_cv_atoms atoms;
    int32_t *by_copy;
} tes_mark_cv_copy_args;

/** For each owned atom: marks its copy, if it is an atom of a CV. */
TES_PASS(mark_cv_copy)
{
    int copy;
    if (tes_cv_place(&args->atoms, view->atom[item].id, &copy) >= 0) args->by_copy[copy] = 1;
}

typedef tes_mark_cv_copy_args tes_find_cv_atom_args;

/** For each owned atom: enters it in `holder`, which starts as zeros, if it is an atom of a CV.
 *  `by_copy` has the rows. */
TES_PASS(find_cv_atom)
{
    const tes_cv_atoms *atoms = &args->atoms;
    int copy;
    const int place = tes_cv_place(atoms, view->atom[item].id, &copy);
    if (place < 0) return;
    const int row = atoms->copy ? args->by_copy[copy] : copy;
    if (atoms->copy) atoms->copy[row] = copy;
    atoms->holder[(int64_t)row * atoms->places + place] = item + 1;
}

typedef struct {
    tes_cv_tables tables;
    tes_cv_atoms atoms;
    const tes_cv_member *member;
    int members; /**< In one copy. */
    const double *params;
    unsigned outputs;
} tes_cv_member_args;

typedef struct {
    tes_cv_member member;
    int copy;
    int atom; /**< -1 unless this rank owns it. */
} tes_held_member;

TES_INLINE tes_held_member tes_held_member_of(const tes_cv_member_args *args, int item)
{
    const tes_cv_atoms *atoms = &args->atoms;
    const int row = item / args->members;
    tes_held_member held = {args->member[item % args->members],
                            atoms->copy ? atoms->copy[row] : row, -1};
    if (held.member.place >= 0)
        held.atom = atoms->holder[(int64_t)row * atoms->places + held.member.place] - 1;
    return held;
}

/** A member's true position, as if it were in the first copy. A rehearsal's images then have equal
 *  sums. */
TES_INLINE tes_dvec tes_member_position(const tes_view *view, const tes_cv_member_args *args,
                                        const tes_held_member *held)
{
    const tes_dvec position = tes_true_position(view, held->atom);
    if (held->copy == 0) return position;
    const int *copies = args->atoms.copies;
    const int row = held->copy / copies[2], plane = row / copies[1];
    return tes_subtract(position, tes_box_point(view->box, (double)plane / copies[0],
                                                (double)(row % copies[1]) / copies[1],
                                                (double)(held->copy % copies[2]) / copies[2]));
}

TES_INLINE tes_dvec tes_vector_at(const double *values)
{
    return tes_vector(values[0], values[1], values[2]);
}

/** A position from the centre of a shape's reference, which tends to keep the sums small. */
TES_INLINE tes_dvec tes_shape_position(const tes_view *view, const tes_cv_member_args *args,
                                       const tes_held_member *held, const tes_cv *cv)
{
    return tes_subtract(tes_member_position(view, args, held),
                        tes_vector_at(args->params + cv->first_parameter + TES_REFERENCE_CENTRE));
}

typedef tes_cv_member_args tes_sum_cv_member_args, tes_push_cv_member_args;

/** For each member of each row: adds it to the shared sums. One that this rank lacks adds zeros, so
 *  that its warp can still add as one. */
TES_PASS(sum_cv_member)
{
    const tes_held_member held = tes_held_member_of(args, item);
    if (held.member.cv < 0) return;
    const tes_cv *cv = &args->tables.cv[held.member.cv];
    const tes_cv_sums *sums = &args->tables.shared;
    tes_dvec x = {0, 0, 0}, y = {0, 0, 0};
    if (!tes_cv_is_shape(cv)) {
        if (held.atom >= 0)
            x = tes_scale(held.member.weight, tes_member_position(view, args, &held));
        tes_add_to_cv_vector(sums, held.copy, sums->first_centre + 3 * held.member.index, x);
        return;
    }
    if (held.atom >= 0) {
        x = tes_shape_position(view, args, &held, cv);
        y = tes_vector_at(args->params + held.member.index);
    }
    tes_add_to_cv_vector(sums, held.copy, cv->first_sum, x);
    tes_add_to_cv_sum(sums, held.copy, cv->first_sum + TES_SUM_OF_SQUARES, tes_dot(x, x));
    if (cv->kind == TES_CV_GYRATION) return;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        tes_add_to_cv_vector(sums, held.copy, cv->first_sum + TES_SUMS_OF_PRODUCTS + 3 * axis,
                             tes_scale(tes_component(x, axis), y));
}

/** For each member of each row that this rank owns: adds its force, and a shape's virial. */
TES_PASS(push_cv_member)
{
    const tes_held_member held = tes_held_member_of(args, item);
    if (held.atom < 0) return;
    const tes_cv *cv = &args->tables.cv[held.member.cv];
    const tes_cv_result *result = tes_cv_results(&args->tables, held.copy) + held.member.cv;
    if (result->weight == 0) return;
    tes_dvec force;
    if (tes_cv_is_shape(cv)) {
        const tes_dvec x = tes_shape_position(view, args, &held, cv),
                       y = tes_vector_at(args->params + held.member.index);
        force = tes_scale(-result->weight, tes_shape_gradient(&result->shape, x, y));
        if (args->outputs & TES_VIRIALS) {
            double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
            tes_add_outer(virial, force, tes_subtract(x, result->shape.centre));
            tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
        }
    } else {
        const tes_cv_sums *sums = &args->tables.own;
        force =
            tes_scale(result->weight * held.member.weight,
                      tes_cv_vector(sums, held.copy, sums->first_centre + 3 * held.member.index));
    }
    tes_push_slot(view, view->slot[held.atom], TES_AS_REAL(tes_narrow)(force));
}

#endif
