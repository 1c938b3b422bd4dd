#include "integrate/coupled_constraints.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"

/* Each digit costs several iterations. True positions far from the origin resolve no more than the
 * second, and exact sums no more than the third. */
static const double LOOSEST = 1e-6, TIGHTEST = 1e-11, TIGHTEST_IF_EXACT = 1e-9;

/* The relative error with which a step starts. */
static const double USUAL_STRETCH = 1e-2;

enum { MOST_ITERATIONS = 1000, MOST_SETTLINGS = 300 };

tes_coupled_constraints tes_coupled_make(const tes_model *model, double tolerance, bool exact)
{
    if (model->set_size[TES_SET_COUPLED] == 0)
        return (tes_coupled_constraints){.tolerance = INFINITY};
    /* The angles between constraints change, and an eigenvalue past the upper bound would diverge.
     */
    tes_coupled_constraints coupled = {
        .exists = true,
        .tolerance = fmax(fmin(tolerance, LOOSEST), exact ? TIGHTEST_IF_EXACT : TIGHTEST),
        .eigenvalues = {0.85 * model->coupling_eigenvalues[0],
                        1.12 * model->coupling_eigenvalues[1]}};
    const double root = sqrt(coupled.eigenvalues[0] / coupled.eigenvalues[1]);
    coupled.iterations =
        2 + (int)(log(coupled.tolerance / USUAL_STRETCH) / log((1 - root) / (1 + root)));
    return coupled;
}

/* Closes the gaps between the ghosts that the coupled constraints use. */
static void subset_halo(tes_coupled_constraints *coupled, tes_local *local, const tes_halo *halo,
                        const tes_terms *constraints)
{
    const int first = local->owned_slots;
    tes_term *term = tes_allocate((size_t)constraints->count, sizeof *term);
    uint8_t *wanted = tes_allocate((size_t)local->ghost_slots, 1);
    int32_t *slot = tes_allocate((size_t)local->ghost_slots, sizeof *slot);
    TES_COPY(local->backend, term, constraints->term, constraints->count);
    for (int k = 0; k < 2 * constraints->count; k++)
        if (term[k / 2].slot[k % 2] >= first) wanted[term[k / 2].slot[k % 2] - first] = true;
    coupled->ghosts = 0;
    for (int k = 0; k < local->ghost_slots; k++)
        if (wanted[k]) slot[k] = first + coupled->ghosts++;
    for (int k = 0; k < 2 * constraints->count; k++)
        if (term[k / 2].slot[k % 2] >= first)
            term[k / 2].slot[k % 2] = slot[term[k / 2].slot[k % 2] - first];
    TES_COPY(local->backend, constraints->term, term, constraints->count);
    tes_halo_subset(halo, local, wanted, &coupled->halo);
    free(slot);
    free(wanted);
    free(term);
}

void tes_coupled_repartition(tes_coupled_constraints *coupled, tes_local *local,
                             const tes_halo *halo, const tes_terms *constraints)
{
    if (!coupled->exists) return;
    if (tes_domain_exchanges(&local->domain)) {
        subset_halo(coupled, local, halo, constraints);
        tes_invalidate_graphs(local->backend); /* They hold the counts by value. */
    }
    tes_coupled_args *arrays = &coupled->arrays;
    coupled->constraints = constraints->count;
    arrays->term = constraints->term;
    if (local->domain.is_rehearsed) arrays->symmetry = tes_symmetry_of(local);
    TES_RESERVE(local->backend, arrays->constraint, constraints->count);
    TES_RESERVE(local->backend, arrays->now, local->owned_slots + coupled->ghosts);
    TES_RESERVE(local->backend, arrays->other, local->owned_slots + coupled->ghosts);
}

/* Chebyshev's recurrence (Saad, Iterative Methods for Sparse Linear Systems, 12.3), which needs no
 * sums over the ranks. Returns the arguments, with the result in `now`. */
static tes_coupled_args solve(const tes_coupled_constraints *coupled, tes_local *local,
                              bool of_positions, double kick, int iterations)
{
    tes_coupled_args args = coupled->arrays;
    args.of_positions = of_positions;
    args.kick = kick;
    tes_each(local, TES_PASS_coupled_load, &args, local->owned);
    const double middle = (coupled->eigenvalues[1] + coupled->eigenvalues[0]) / 2,
                 half = coupled->eigenvalues[1] - middle;
    double ratio = half / middle;
    args.gain = 1 / middle;
    for (int k = 0; k < iterations; k++) {
        tes_halo_send_vectors(&coupled->halo, local, args.now);
        TES_ZERO(local->backend, args.other + local->owned_slots, coupled->ghosts);
        tes_each(local, TES_PASS_coupled_relax, &args, coupled->constraints);
        tes_halo_return_vectors(&coupled->halo, local, args.other);
        tes_dvec *newest = args.other;
        args.other = args.now;
        args.now = newest;

        const double next = 1 / (2 * middle / half - ratio);
        args.inertia = next * ratio;
        args.gain = 2 * next / half;
        ratio = next;
    }
    return args;
}

void tes_coupled_take_directions(const tes_coupled_constraints *coupled, tes_local *local)
{
    if (!coupled->exists) return;
    const tes_coupled_args args = solve(coupled, local, true, 0, 0);
    tes_halo_send_vectors(&coupled->halo, local, args.now);
    tes_each(local, TES_PASS_coupled_directions, &args, coupled->constraints);
}

static tes_coupled_args project(const tes_coupled_constraints *coupled, tes_local *local,
                                double kick, bool roughly)
{
    return solve(coupled, local, false, kick,
                 roughly ? (coupled->iterations + 1) / 2 : 3 * coupled->iterations);
}

const tes_dvec *tes_coupled_project(const tes_coupled_constraints *coupled, tes_local *local,
                                    double kick)
{
    return coupled->exists ? project(coupled, local, kick, false).now : NULL;
}

void tes_coupled_correct_velocities(const tes_coupled_constraints *coupled, tes_local *local,
                                    double kick, bool roughly)
{
    if (!coupled->exists) return;
    const tes_coupled_args args = project(coupled, local, kick, roughly);
    tes_each(local, TES_PASS_coupled_store, &args, local->owned);
}

static tes_coupled_args correct_positions(const tes_coupled_constraints *coupled, tes_local *local,
                                          double inv_dt)
{
    tes_coupled_args args = solve(coupled, local, true, 0, coupled->iterations);
    args.inv_dt = inv_dt;
    tes_each(local, TES_PASS_coupled_store, &args, local->owned);
    tes_halo_send_vectors(&coupled->halo, local, args.now);
    return args;
}

void tes_coupled_correct_positions(const tes_coupled_constraints *coupled, tes_local *local,
                                   double inv_dt)
{
    if (!coupled->exists) return;
    const tes_coupled_args args = correct_positions(coupled, local, inv_dt);
    local->backend->ops->each(local->backend, TES_PASS_coupled_check, &local->view, &args,
                              coupled->constraints, &local->view.step_state->residual);
}

bool tes_coupled_settle(const tes_coupled_constraints *coupled, tes_local *local)
{
    if (!coupled->exists) return true;
    /* Gauss-Newton steps. Far from the constraints the eigenvalue bounds are not known, and a whole
     * step may overshoot. */
    tes_coupled_constraints near = *coupled;
    near.arrays.linear = true;
    tes_coupled_constraints far = near;
    far.eigenvalues[1] *= 2;
    far.iterations = 8;
    double residual[TES_TALLIES] = {1};
    for (int settling = 0;
         settling < MOST_SETTLINGS && isfinite(residual[0]) && residual[0] > coupled->tolerance;
         settling++) {
        tes_coupled_take_directions(coupled, local);
        const tes_coupled_args args =
            correct_positions(residual[0] > USUAL_STRETCH ? &far : &near, local, 0);
        tes_tally_all(local, TES_PASS_coupled_check, &args, coupled->constraints, residual);
    }
    return residual[0] <= coupled->tolerance;
}

bool tes_coupled_review(tes_coupled_constraints *coupled, double residual)
{
    if (!coupled->exists) return false;
    const int before = coupled->iterations;
    if (residual > coupled->tolerance) {
        coupled->iterations += 1 + before / 3;
        if (residual > USUAL_STRETCH / 10) coupled->eigenvalues[1] *= 1.1;
    } else if (residual > coupled->tolerance / 3) {
        coupled->iterations += 1 + before / 20;
    } else if (residual < coupled->tolerance / 100) {
        coupled->iterations--;
    }
    coupled->iterations = tes_clamp(coupled->iterations, 2, MOST_ITERATIONS);
    return coupled->iterations != before;
}
