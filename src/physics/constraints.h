/* Distance constraints within one update group: a star of up to four atoms around atom 0, or a
 * triangle. */
#ifndef TES_PHYSICS_CONSTRAINTS_H
#define TES_PHYSICS_CONSTRAINTS_H

#include "base/vector.h"

enum { TES_GROUP_ATOMS = 5, TES_GROUP_LINKS = 4, TES_CONSTRAINT_ITERATIONS = 100 };

/** Passed by value and apart from the data, so that a constant one gives code without loops. */
typedef struct {
    int size;
    bool triangle;
} tes_wiring;

/** The constraints of a group, linearised at the positions from which a step starts. */
typedef struct {
    double inv_mass[TES_GROUP_ATOMS];
    tes_dvec link[TES_GROUP_LINKS];
    /** How an impulse along one link stretches another, as L D L^T: L below the diagonal, and
     *  1 / D on it. */
    double factor[TES_GROUP_LINKS][TES_GROUP_LINKS];
} tes_linkage;

TES_INLINE int tes_link_count(tes_wiring w)
{
    return w.triangle ? 3 : w.size - 1;
}

/** Link k runs from atom 0 to atom k + 1, but a triangle's last runs from 1 to 2. */
TES_INLINE int tes_link_tail(tes_wiring w, int k)
{
    return w.triangle && k == 2 ? 1 : 0;
}

TES_INLINE int tes_link_head(tes_wiring w, int k)
{
    return w.triangle && k == 2 ? 2 : k + 1;
}

/** The difference of a per-atom vector across link k. */
TES_INLINE tes_dvec tes_link_difference(tes_wiring w, int k, const tes_dvec *value)
{
    return tes_subtract(value[tes_link_head(w, k)], value[tes_link_tail(w, k)]);
}

TES_INLINE double tes_link_coupling(tes_wiring w, const tes_linkage *g, int k, int l)
{
    const int head = tes_link_head(w, k), tail = tes_link_tail(w, k);
    double weight = 0;
    if (head == tes_link_head(w, l)) weight += g->inv_mass[head];
    if (head == tes_link_tail(w, l)) weight -= g->inv_mass[head];
    if (tail == tes_link_tail(w, l)) weight += g->inv_mass[tail];
    if (tail == tes_link_head(w, l)) weight -= g->inv_mass[tail];
    return weight * tes_dot(g->link[k], g->link[l]);
}

TES_INLINE void tes_linkage_init(tes_wiring w, tes_linkage *g, const double *inv_mass,
                                 const tes_dvec *position)
{
    TES_UNROLL
    for (int a = 0; a < w.size; a++) g->inv_mass[a] = inv_mass[a];
    TES_UNROLL
    for (int k = 0; k < tes_link_count(w); k++) {
        g->link[k] = tes_link_difference(w, k, position);
        double row[TES_GROUP_LINKS];
        TES_UNROLL
        for (int l = 0; l <= k; l++) {
            row[l] = tes_link_coupling(w, g, k, l);
            TES_UNROLL
            for (int m = 0; m < l; m++) row[l] -= row[m] * g->factor[l][m];
            g->factor[k][l] = l < k ? row[l] * g->factor[l][l] : 1 / row[l];
        }
    }
}

/** Adds to `value` the impulses that change each link . difference by `wanted`, which is spent. */
TES_INLINE void tes_linkage_correct(tes_wiring w, const tes_linkage *g, double *wanted,
                                    tes_dvec *value)
{
    const int links = tes_link_count(w);
    TES_UNROLL
    for (int k = 0; k < links; k++) {
        TES_UNROLL
        for (int l = 0; l < k; l++) wanted[k] -= g->factor[k][l] * wanted[l];
    }
    TES_UNROLL
    for (int k = links - 1; k >= 0; k--) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it supposes that links is INT_MIN. */
        wanted[k] *= g->factor[k][k];
        TES_UNROLL
        for (int l = k + 1; l < links; l++) wanted[k] -= g->factor[l][k] * wanted[l];
        const int head = tes_link_head(w, k), tail = tes_link_tail(w, k);
        value[head] = tes_add_scaled(value[head], wanted[k] * g->inv_mass[head], g->link[k]);
        value[tail] = tes_add_scaled(value[tail], -wanted[k] * g->inv_mass[tail], g->link[k]);
    }
}

/** Removes the parts of the velocities that would change a link's length. Exact. */
TES_INLINE void tes_constrain_velocities(tes_wiring w, const tes_linkage *g, tes_dvec *velocity)
{
    double wanted[TES_GROUP_LINKS];
    TES_UNROLL
    for (int k = 0; k < tes_link_count(w); k++)
        wanted[k] = -tes_dot(g->link[k], tes_link_difference(w, k, velocity));
    tes_linkage_correct(w, g, wanted, velocity);
}

/** Moves positions onto the constraints from however far off, by Gauss-Newton steps of limited
 *  length. False if that fails. */
TES_INLINE bool tes_meet_constraints(tes_wiring w, const double *inv_mass, const double *length,
                                     double tolerance, tes_dvec *position)
{
    for (int iteration = 0; iteration < TES_CONSTRAINT_ITERATIONS; iteration++) {
        tes_linkage g;
        tes_linkage_init(w, &g, inv_mass, position);
        double wanted[TES_GROUP_LINKS], longest = 0;
        bool done = true;
        for (int k = 0; k < tes_link_count(w); k++) {
            const double now = tes_length(g.link[k]);
            wanted[k] = now * (length[k] - now);
            done = done && fabs(length[k] - now) <= tolerance * length[k];
        }
        if (done) return true;
        tes_dvec move[TES_GROUP_ATOMS] = {{0, 0, 0}};
        tes_linkage_correct(w, &g, wanted, move);
        for (int a = 0; a < w.size; a++) longest = fmax(longest, tes_length(move[a]));
        for (int a = 0; a < w.size; a++)
            position[a] =
                tes_add_scaled(position[a], fmin(1.0, length[0] / (4 * longest)), move[a]);
    }
    return false;
}

/** Corrects the moves along the old links until each length is within the relative tolerance
 *  (M-SHAKE, Kraeutler et al., JCC 22, 501, keeping one matrix). False if that fails. */
TES_INLINE bool tes_constrain_moves(tes_wiring w, const tes_linkage *g, const double *length,
                                    double tolerance, tes_dvec *move)
{
    for (int iteration = 0; iteration < TES_CONSTRAINT_ITERATIONS; iteration++) {
        double wanted[TES_GROUP_LINKS];
        bool done = true;
        TES_UNROLL
        for (int k = 0; k < tes_link_count(w); k++) {
            const tes_dvec link = tes_add(g->link[k], tes_link_difference(w, k, move));
            const double target = length[k] * length[k];
            wanted[k] = (target - tes_dot(link, link)) / 2;
            done = done && fabs(wanted[k]) <= tolerance * target;
        }
        if (done) return true;
        tes_linkage_correct(w, g, wanted, move);
    }
    return false;
}

#endif
