/* The motion of a pair of particles, and the hard wall that limits its length. */
#ifndef TES_PHYSICS_WALL_H
#define TES_PHYSICS_WALL_H

#include "base/vector.h"

/** A frozen second particle is the centre, which then has no mass to move. */
typedef struct {
    double mass[2];
    double share[2]; /**< Each particle's weight in the centre of mass. */
    double inv_total, reduced;
} tes_pair_masses;

TES_INLINE tes_pair_masses tes_pair_masses_of(double first, double second)
{
    const double inv_total = second > 0 ? 1 / (first + second) : 0, share = first * inv_total;
    const tes_pair_masses masses = {
        {first, second}, {share, 1 - share}, inv_total, first * (1 - share)};
    return masses;
}

/** Turns the two particles' velocities into the centre's, and the first's from the second's. */
TES_INLINE void tes_split_pair(const tes_pair_masses *masses, tes_dvec v[2])
{
    const tes_dvec relative = tes_subtract(v[0], v[1]);
    v[0] = tes_add_scaled(v[1], masses->share[0], relative);
    v[1] = relative;
}

/** Undoes tes_split_pair(). */
TES_INLINE void tes_join_pair(const tes_pair_masses *masses, tes_dvec v[2])
{
    const tes_dvec centre = v[0], relative = v[1];
    v[0] = tes_add_scaled(centre, masses->share[1], relative);
    v[1] = tes_add_scaled(centre, -masses->share[0], relative);
}

/** The changes to a pair's length, and to the rate at which that grows, when it is found past the
 *  wall. It comes back at `speed`, for as much of the step as it has spent outside. */
typedef struct {
    double length, rate;
} tes_rebound;

TES_INLINE tes_rebound tes_rebound_from(double wall, double length, double rate, double speed,
                                        double dt)
{
    const double excess = length - wall, time = excess < fabs(rate) * dt ? excess / fabs(rate) : dt;
    const tes_rebound rebound = {-excess - fmin(speed * time, wall), -speed - rate};
    return rebound;
}

#endif
