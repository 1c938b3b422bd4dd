/* The vectors of a minimisation, which are columns of the atoms' baggage. */
#ifndef TES_PASS_DESCENT_H
#define TES_PASS_DESCENT_H

#include "model/advance.h"
#include "pass/migrate.h"

/** Stands for a column. */
enum { TES_VELOCITY_COLUMN = -1 };

TES_INLINE tes_dvec *tes_column(const tes_view *view, const tes_baggage *baggage, int column,
                                int atom)
{
    return column < 0 ? &view->velocity[atom]
                      : &baggage->at[(int64_t)atom * baggage->width + column];
}

typedef struct {
    double
        strongest; /**< Forces are cut down to this, and one that is not finite points anywhere. */
    double noise;  /**< Of random forces added to all. */
    int64_t attempt;
} tes_downhill_args;

/** For each group: puts its forces, as far as its constraints allow, in place of its velocities.
 *  Tallies the strongest, before any cut. */
TES_PASS(downhill)
{
    const tes_group group = view->group[item];
    const tes_wiring w = tes_wiring_of(view->topology.shape[group.shape].layout);
    const int first = group.first_atom;
    tes_body body;
    tes_body_load(view, group, w, view->position + first, view->velocity + first, &body);
    for (int a = 0; a < w.size; a++) {
        const tes_dvec random =
            TES_AS_REAL(tes_random_normal)(1, args->attempt, group.anchor_id, a, TES_RANDOM_JOLT);
        tes_dvec force = tes_widen(TES_AS_REAL(tes_force_on)(view, first + a));
        if (body.shape->mass[a] == 0) force = tes_vector(0.0, 0.0, 0.0);
        const double size = isfinite(tes_length(force)) ? tes_length(force) : (double)INFINITY;
        if (size > args->strongest)
            force = tes_scale(args->strongest, tes_normalise(isfinite(size) ? force : random));
        body.velocity[a] = tes_add_scaled(force, args->noise * body.shape->inv_mass[a], random);
        tally[0] = fmax(tally[0], size);
    }
    tes_constrain_velocities(w, &body.linkage, body.velocity);
    for (int a = 0; a < w.size; a++) view->velocity[first + a] = body.velocity[a];
}

/** Column `to` becomes a x + b y. If b is 0, y is not read. */
typedef struct {
    tes_baggage baggage;
    int to;
    double a;
    int x;
    double b;
    int y;
    int against;
} tes_blend_args;

/** For each owned atom. Tallies the result's product with `against`, and its largest square. */
TES_PASS(blend)
{
    tes_dvec value = tes_scale(args->a, *tes_column(view, &args->baggage, args->x, item));
    if (args->b != 0)
        value = tes_add_scaled(value, args->b, *tes_column(view, &args->baggage, args->y, item));
    *tes_column(view, &args->baggage, args->to, item) = value;
    tally[0] += tes_dot(value, *tes_column(view, &args->baggage, args->against, item));
    tally[1] = fmax(tally[1], tes_dot(value, value));
}

typedef struct {
    tes_baggage baggage;
    int column;
    bool restoring;
} tes_recall_args;

/** For each owned atom: keeps its true position in a column, or returns it there. */
TES_PASS(recall)
{
    tes_dvec *kept = tes_column(view, &args->baggage, args->column, item);
    if (args->restoring)
        view->position[item] = tes_subtract(*kept, tes_image_offset(view, item));
    else
        *kept = tes_true_position(view, item);
}

#endif
