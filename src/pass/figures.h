/* Giving ellipsoids their figures, and handing their torques to the particles of their frames. */
#ifndef TES_PASS_FIGURES_H
#define TES_PASS_FIGURES_H

#include "model/ellipsoids.h"
#include "pass/terms.h"
#include "physics/rotation.h"

/* These take the view of the ellipsoids' layer. */

TES_INLINE const double *tes_row_of(const tes_view *view, const tes_ellipsoid_args *args, int atom)
{
    return args->sweep.numbers.wide + tes_pattern_of(view, atom)->role.row;
}

TES_INLINE tes_quaternion tes_orientation_of(const tes_dvec *baggage, int64_t atom)
{
    const tes_dvec *own = baggage + atom * TES_RIGID_BAGGAGE;
    const tes_quaternion q = {own[TES_BAG_SCALAR].x, own[TES_BAG_AXIS]};
    return q;
}

typedef tes_ellipsoid_args tes_sketch_args;

/** For each atom and ghost: fills in what does not change. */
TES_PASS(sketch)
{
    const int64_t slot = view->slot[item];
    const double *row = tes_row_of(view, args, item);
    args->row[slot] = row[TES_ROW_ACTS] != 0 ? tes_pattern_of(view, item)->role.row : -1;
    args->atom_of[slot] = item;
    for (int k = 0; k < TES_FIGURE - TES_BULK; k++)
        ((tes_real *)args->figure)[slot * TES_FIGURE + TES_BULK + k] =
            (tes_real)row[TES_ROW_CONSTANTS + k];
}

TES_GENERIC void tes_draw_figure(const tes_ellipsoid_args *args, int64_t slot, const tes_vec *axis)
{
    const tes_real *row = TES_AS_REAL(tes_numbers_in)(args->sweep.numbers) + args->row[slot];
    const tes_real *radius = row + TES_ROW_RADII;
    const tes_real squares[3] = {radius[0] * radius[0], radius[1] * radius[1],
                                 radius[2] * radius[2]};
    tes_real tensors[TES_BULK];
    tes_tensor_of_axes(axis, squares, tensors + TES_SHAPE);
    tes_tensor_of_axes(axis, row + TES_ROW_WEIGHTS, tensors + TES_WELL);
    tes_store_quads(tensors, TES_BULK, (tes_real *)args->figure + slot * TES_FIGURE);
}

TES_GENERIC void tes_pose_as(const tes_ellipsoid_args *args, int slot, tes_quaternion q)
{
    tes_dvec wide[3];
    tes_quaternion_axes(q, wide);
    const tes_vec axis[3] = {TES_AS_REAL(tes_narrow)(wide[0]), TES_AS_REAL(tes_narrow)(wide[1]),
                             TES_AS_REAL(tes_narrow)(wide[2])};
    tes_draw_figure(args, slot, axis);
}

typedef struct {
    tes_ellipsoid_args all;
    const tes_dvec *baggage; /**< NULL unless they are rigid. */
    int owned;
} tes_pose_args;

/** For each atom and ghost: clears its torque, and draws its figure. That of a ghost, or of one
 * with a frame, is left at zero for whichever rank knows it. */
TES_PASS(pose)
{
    const int slot = view->slot[item], row = args->all.row[slot];
    tes_force_clear((tes_force_sum *)args->all.torque + slot);
    if (row < 0) return;
    tes_quaternion q = {0, {0, 0, 0}};
    if (item < args->owned && args->baggage)
        q = tes_orientation_of(args->baggage, item);
    else if (item < args->owned)
        q.w = args->all.sweep.numbers.wide[row + TES_ROW_HAS_FRAME] == 0;
    TES_AS_REAL(tes_pose_as)(&args->all, slot, q);
}

typedef struct {
    tes_ellipsoid_args all;
    const tes_term *term;
    bool spreads; /**< The torque, or else it draws the figure. */
} tes_frame_args;

/** For each frame: a particle, and those that give its x and y axes. */
TES_PASS(frame)
{
    const tes_term term = args->term[item];
    const bool has_y = view->topology.term_type[term.type].parameter[0] != 0;
    const tes_point centre = TES_AS_REAL(tes_term_point)(view, &term, 0);
    const tes_vec arm[2] = {
        tes_point_difference(centre, TES_AS_REAL(tes_term_point)(view, &term, 1)),
        tes_point_difference(centre, TES_AS_REAL(tes_term_point)(view, &term, 2))};
    tes_vec axis[3], force[2];
    if (!args->spreads) {
        tes_frame_axes(arm, has_y, axis);
        tes_draw_figure(&args->all, term.slot[0], axis);
        return;
    }
    tes_frame_forces(arm, has_y,
                     tes_force_value(((const tes_force_sum *)args->all.torque)[term.slot[0]]),
                     force);
    tes_push_slot(view, term.slot[0], tes_add(force[0], force[1]));
    tes_push_slot(view, term.slot[1], tes_negate(force[0]));
    if (has_y) tes_push_slot(view, term.slot[2], tes_negate(force[1]));
    if (!args->all.sweep.yields) return;
    tes_real virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    tes_add_outer(virial, force[0], arm[0]);
    tes_add_outer(virial, force[1], arm[1]);
    if (args->all.sweep.yields & TES_VIRIALS) tes_book_tensor(view, TES_VIRIAL, item, virial);
    if (args->all.share) tes_add_share(view, &args->all, term.slot[0], 1, (tes_real)0, virial);
}

#endif
