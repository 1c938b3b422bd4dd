/* Looking at the atoms without changing them. */
#ifndef TES_PASS_OBSERVE_H
#define TES_PASS_OBSERVE_H

#include "pass/pass.h"

/** Atoms are weighted by how much a missed pair of theirs costs: by the square of the charge, and
 * by the Lennard-Jones attraction. */
enum { TES_BY_CHARGE, TES_BY_ATTRACTION, TES_WEIGHTINGS };

/** What `watch` tallies of the displacements, and of the velocities. For each there are weighted
 *  sums of the second and fourth powers of the length; the largest squares come after all sums. */
enum { TES_WATCH_MOVED, TES_WATCH_SPEED, TES_WATCHED };
enum { TES_WATCH_SUMS = TES_WATCHED * TES_WEIGHTINGS * 2 };

TES_INLINE int tes_watch_sums(int watched, int weighting)
{
    return 2 * (watched * TES_WEIGHTINGS + weighting);
}

typedef struct {
    const tes_dvec *start; /**< The positions at the last repartition... */
    tes_box box;           /**< ...and the box. Moving with the box is no displacement. */
} tes_watch_args;

/** For each owned atom. */
TES_PASS(watch)
{
    const tes_nature nature = view->atom[item].nature;
    const tes_dvec start = tes_box_deform(&args->box, view->box, args->start[item]);
    const double least =
        1e-9; /* So that atoms count alike where only sites or further layers have weights. */
    const double weight[TES_WEIGHTINGS] = {least + nature.charge * nature.charge,
                                           least + tes_nature_attraction(nature)};
    const tes_dvec vector[TES_WATCHED] = {tes_subtract(view->position[item], start),
                                          view->velocity[item]};
    TES_UNROLL
    for (int watched = 0; watched < TES_WATCHED; watched++) {
        const double square = tes_dot(vector[watched], vector[watched]);
        TES_UNROLL
        for (int weighting = 0; weighting < TES_WEIGHTINGS; weighting++) {
            tally[tes_watch_sums(watched, weighting)] += weight[weighting] * square;
            tally[tes_watch_sums(watched, weighting) + 1] += weight[weighting] * square * square;
        }
        double *largest = &tally[TES_WATCH_SUMS + watched];
        *largest = isnan(square) ? (double)INFINITY : fmax(*largest, square);
    }
}

typedef struct {
    double bias; /**< Beyond any coordinate, since no maximum can be below 0. */
} tes_extent_args;

enum { TES_EXTENT_HIGH = 0, TES_EXTENT_LOW = 3, TES_EXTENT_CONVOY = 6 };

/** For each owned atom. Tallies the biased coordinates and their negatives, and the distance from
 *  the leader. */
TES_PASS(extent)
{
    const tes_dvec x = tes_true_position(view, item);
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        tally[TES_EXTENT_HIGH + axis] =
            fmax(tally[TES_EXTENT_HIGH + axis], args->bias + tes_component(x, axis));
        tally[TES_EXTENT_LOW + axis] =
            fmax(tally[TES_EXTENT_LOW + axis], args->bias - tes_component(x, axis));
    }
    const tes_dvec arm =
        tes_subtract(view->position[item], view->position[item - tes_pattern_of(view, item)->seat]);
    tally[TES_EXTENT_CONVOY] = fmax(tally[TES_EXTENT_CONVOY], tes_length(arm));
}

typedef enum { TES_POSITIONS, TES_VELOCITIES, TES_FORCES } tes_field;

typedef struct {
    int64_t id;
    tes_dvec value;
} tes_sample;

typedef struct {
    tes_field field;
    int first_atom;
    tes_sample *sample;
} tes_sample_args;

/** For each owned atom from `first_atom`. Positions are unwrapped. */
TES_PASS(sample)
{
    const int i = args->first_atom + item;

    tes_sample sample = {view->atom[i].id, view->velocity[i]};
    if (args->field == TES_POSITIONS) sample.value = tes_true_position(view, i);
    if (args->field == TES_FORCES) sample.value = tes_widen(TES_AS_REAL(tes_force_on)(view, i));
    args->sample[item] = sample;
}

#endif
