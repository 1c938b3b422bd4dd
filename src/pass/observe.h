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
    const tes_dvec *start; /**< The positions at the last repartition. */
} tes_watch_args;

/** For each owned atom. */
TES_PASS(watch)
{
    const tes_atom *atom = &view->atom[item];
    const double weight[TES_WEIGHTINGS] = {atom->charge * atom->charge, tes_atom_attraction(atom)};
    const tes_dvec vector[TES_WATCHED] = {tes_subtract(view->position[item], args->start[item]),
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
    const int32_t *image = view->atom[i].image;
    tes_sample sample = {view->atom[i].id, view->velocity[i]};
    if (args->field == TES_POSITIONS)
        sample.value =
            tes_add(view->position[i], tes_box_point(view->box, image[0], image[1], image[2]));
    if (args->field == TES_FORCES) sample.value = tes_widen(TES_AS_REAL(tes_force_on)(view, i));
    args->sample[item] = sample;
}

#endif
