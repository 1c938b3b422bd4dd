/* Looking at the atoms without changing them. */
#ifndef TES_PASS_OBSERVE_H
#define TES_PASS_OBSERVE_H

#include "pass/pass.h"

/** What `watch` tallies: powers of each atom's displacement and speed. */
enum {
    TES_WATCH_MOVED2,
    TES_WATCH_MOVED4,
    TES_WATCH_SPEED2,
    TES_WATCH_SPEED4,
    TES_WATCH_MOST_MOVED2,
    TES_WATCH_MOST_SPEED2,
    TES_WATCH_TALLIES
};

typedef struct {
    const tes_dvec *start; /**< The positions at the last repartition. */
} tes_watch_args;

/** A NaN would slip past a maximum. */
TES_INLINE double tes_square_or_infinity(tes_dvec v)
{
    const double square = tes_dot(v, v);
    return isnan(square) ? (double)INFINITY : square;
}

/** For each owned atom. */
TES_PASS(watch)
{
    const double moved2 =
        tes_square_or_infinity(tes_subtract(view->position[item], args->start[item]));
    const double speed2 = tes_square_or_infinity(view->velocity[item]);
    tally[TES_WATCH_MOVED2] += moved2;
    tally[TES_WATCH_MOVED4] += moved2 * moved2;
    tally[TES_WATCH_SPEED2] += speed2;
    tally[TES_WATCH_SPEED4] += speed2 * speed2;
    tally[TES_WATCH_MOST_MOVED2] = fmax(tally[TES_WATCH_MOST_MOVED2], moved2);
    tally[TES_WATCH_MOST_SPEED2] = fmax(tally[TES_WATCH_MOST_SPEED2], speed2);
}

typedef enum { TES_POSITIONS, TES_VELOCITIES, TES_FORCES } tes_field;

typedef struct {
    int64_t id;
    tes_dvec value;
} tes_sample;

typedef struct {
    tes_field field;
    tes_sample *sample;
} tes_sample_args;

/** For each owned atom. Positions are unwrapped. */
TES_PASS(sample)
{
    const int32_t *image = view->atom[item].image;
    tes_sample sample = {view->atom[item].id, view->velocity[item]};
    if (args->field == TES_POSITIONS)
        sample.value =
            tes_add(view->position[item], tes_box_point(view->box, image[0], image[1], image[2]));
    if (args->field == TES_FORCES)
        sample.value = tes_widen(tes_force_value(((tes_force_sum *)view->force)[view->slot[item]]));
    args->sample[item] = sample;
}

#endif
