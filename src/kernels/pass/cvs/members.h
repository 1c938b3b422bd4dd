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
    int items; /**< In one row. */
    const double *params;
    unsigned outputs;
} tes_cv_member_args;

/** An item's members. All their loads come first, so that a GPU's thread waits for them together.
 */
typedef struct {
    int copy;
    const tes_cv *shape; /**< NULL if they are those of centres. */
    tes_cv_member member[TES_MEMBERS_IN_ITEM];
    int atom[TES_MEMBERS_IN_ITEM]; /**< -1 unless this rank owns it. */
} tes_held_members;

TES_INLINE tes_held_members tes_held_members_of(const tes_cv_member_args *args, int item)
{
    const tes_cv_atoms *atoms = &args->atoms;
    const int row = item / args->items, own = item % args->items;
    const tes_cv_member *first =
        args->member + own / TES_ITEMS_IN_BATCH * TES_MEMBER_BATCH + own % TES_ITEMS_IN_BATCH;
    const int32_t *holder = atoms->holder + (int64_t)row * atoms->places;
    tes_held_members held;
    held.copy = atoms->copy ? atoms->copy[row] : row;
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++) held.member[k] = first[k * TES_ITEMS_IN_BATCH];
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++)
        held.atom[k] = held.member[k].place < 0 ? -1 : holder[held.member[k].place] - 1;
    const int cv = held.member[0].cv;
    held.shape = cv >= 0 && tes_cv_is_shape(&args->tables.cv[cv]) ? &args->tables.cv[cv] : NULL;
    return held;
}

TES_INLINE tes_dvec tes_vector_at(const double *values)
{
    return tes_vector(values[0], values[1], values[2]);
}

/** What the members' positions count from. Each copy has its own origin, so that a rehearsal's
 * images have equal sums. The centre of a shape's reference tends to keep its sums small. */
TES_INLINE tes_dvec tes_member_origin(const tes_view *view, const tes_cv_member_args *args,
                                      const tes_held_members *held)
{
    const tes_dvec origin =
        held->shape
            ? tes_vector_at(args->params + held->shape->first_parameter + TES_REFERENCE_CENTRE)
            : tes_vector(0.0, 0.0, 0.0);
    if (held->copy == 0) return origin;
    const int *copies = args->atoms.copies;
    const int row = held->copy / copies[2], plane = row / copies[1];
    return tes_add(origin, tes_box_point(view->box, (double)plane / copies[0],
                                         (double)(row % copies[1]) / copies[1],
                                         (double)(held->copy % copies[2]) / copies[2]));
}

/** Stores the positions, and a shape's reference. They are zero for what this rank lacks. */
TES_INLINE void tes_load_members(const tes_view *view, const tes_cv_member_args *args,
                                 const tes_held_members *held, tes_dvec *x, tes_dvec *y)
{
    const tes_dvec origin = tes_member_origin(view, args, held);
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++) {
        x[k] = y[k] = tes_vector(0.0, 0.0, 0.0);
        if (held->atom[k] < 0) continue;
        x[k] = tes_subtract(tes_true_position(view, held->atom[k]), origin);
        if (held->shape) y[k] = tes_vector_at(args->params + held->member[k].index);
    }
}

TES_INLINE void tes_add_to_shape(const tes_cv_sums *sums, const tes_held_members *held,
                                 const tes_dvec *x, const tes_dvec *y)
{
    const tes_dvec zero = {0, 0, 0};
    tes_shape_moments own = {zero, 0, {zero, zero, zero}};
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++) {
        own.position = tes_add(own.position, x[k]);
        own.square += tes_dot(x[k], x[k]);
        TES_UNROLL
        for (int axis = 0; axis < 3; axis++)
            own.product[axis] = tes_add_scaled(own.product[axis], tes_component(x[k], axis), y[k]);
    }
    const int first = held->shape->first_sum;
    tes_add_to_cv_vector(sums, held->copy, first, own.position);
    tes_add_to_cv_sum(sums, held->copy, first + TES_SUM_OF_SQUARES, own.square);
    if (held->shape->kind == TES_CV_GYRATION) return;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        tes_add_to_cv_vector(sums, held->copy, first + TES_SUMS_OF_PRODUCTS + 3 * axis,
                             own.product[axis]);
}

typedef tes_cv_member_args tes_sum_cv_member_args, tes_push_cv_member_args;

/** For each item of each row: adds its members to the shared sums. One without atoms on this rank
 * adds zeros, so that its warp can still add as one. */
TES_PASS(sum_cv_member)
{
    const tes_held_members held = tes_held_members_of(args, item);
    const tes_cv_sums *sums = &args->tables.shared;
    tes_dvec x[TES_MEMBERS_IN_ITEM], y[TES_MEMBERS_IN_ITEM];
    tes_load_members(view, args, &held, x, y);
    if (held.shape) {
        tes_add_to_shape(sums, &held, x, y);
        return;
    }
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++)
        if (held.member[k].cv >= 0)
            tes_add_to_cv_vector(sums, held.copy, sums->first_centre + 3 * held.member[k].index,
                                 tes_scale(held.member[k].weight, x[k]));
}

TES_INLINE void tes_find_shape_forces(const tes_view *view, const tes_cv_member_args *args,
                                      const tes_held_members *held, int item, tes_dvec *force)
{
    const tes_cv_result result = tes_cv_results(&args->tables, held->copy)[held->member[0].cv];
    tes_dvec x[TES_MEMBERS_IN_ITEM], y[TES_MEMBERS_IN_ITEM];
    tes_load_members(view, args, held, x, y);
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++) {
        if (held->atom[k] < 0 || result.weight == 0) continue;
        force[k] = tes_scale(-result.weight, tes_shape_gradient(&result.shape, x[k], y[k]));
        if (args->outputs & TES_VIRIALS)
            tes_add_outer(virial, force[k], tes_subtract(x[k], result.shape.centre));
    }
    if (args->outputs & TES_VIRIALS) tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
}

TES_INLINE void tes_find_centre_forces(const tes_cv_tables *tables, const tes_held_members *held,
                                       tes_dvec *force)
{
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++) {
        if (held->atom[k] < 0) continue;
        const tes_cv_member *member = &held->member[k];
        const double weight = tes_cv_results(tables, held->copy)[member->cv].weight;
        if (weight != 0)
            force[k] = tes_scale(weight * member->weight,
                                 tes_cv_vector(&tables->own, held->copy,
                                               tables->own.first_centre + 3 * member->index));
    }
}

/** For each item of each row: adds the forces on the members that this rank owns, and a shape's
 * virial. */
TES_PASS(push_cv_member)
{
    const tes_held_members held = tes_held_members_of(args, item);
    int slot[TES_MEMBERS_IN_ITEM];
    tes_dvec force[TES_MEMBERS_IN_ITEM];
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++) {
        slot[k] = held.atom[k] < 0 ? -1 : view->slot[held.atom[k]];
        force[k] = tes_vector(0.0, 0.0, 0.0);
    }
    if (held.shape)
        tes_find_shape_forces(view, args, &held, item, force);
    else
        tes_find_centre_forces(&args->tables, &held, force);
    TES_UNROLL
    for (int k = 0; k < TES_MEMBERS_IN_ITEM; k++)
        if (slot[k] >= 0) tes_push_slot(view, slot[k], TES_AS_REAL(tes_narrow)(force[k]));
}

#endif
