#include "engine/network.h"

#include <stdlib.h>

/* Each digit costs several iterations. True positions far from the origin resolve no more than the
 * second, and exact sums no more than the third. */
static const double LOOSEST = 1e-6, TIGHTEST = 1e-11, TIGHTEST_IF_EXACT = 1e-9;

/* The relative error with which a step starts. */
static const double USUAL_STRETCH = 1e-2;

enum { MOST_ITERATIONS = 1000, MOST_SETTLINGS = 300 };

tes_network tes_network_make(const tes_model *model, double tolerance, bool exact)
{
    if (model->set_size[TES_SET_LINKS] == 0) return (tes_network){.tolerance = INFINITY};
    /* The angles between links change, and an eigenvalue past the upper bound would diverge. */
    tes_network network = {
        .exists = true,
        .tolerance = fmax(fmin(tolerance, LOOSEST), exact ? TIGHTEST_IF_EXACT : TIGHTEST),
        .spectrum = {0.85 * model->link_spectrum[0], 1.12 * model->link_spectrum[1]}};
    const double root = sqrt(network.spectrum[0] / network.spectrum[1]);
    network.iterations =
        2 + (int)(log(network.tolerance / USUAL_STRETCH) / log((1 - root) / (1 + root)));
    return network;
}

/* Closes the gaps between the ghosts that the links use. */
static void narrow_halo(tes_network *network, tes_local *local, const tes_halo *halo,
                        const tes_terms *links)
{
    const int first = local->owned_slots;
    tes_term *term = tes_allocate((size_t)links->count, sizeof *term);
    uint8_t *wanted = tes_allocate((size_t)local->ghosts, 1);
    int32_t *slot = tes_allocate((size_t)local->ghosts, sizeof *slot);
    TES_COPY(local->backend, term, links->term, links->count);
    for (int k = 0; k < 2 * links->count; k++)
        if (term[k / 2].slot[k % 2] >= first) wanted[term[k / 2].slot[k % 2] - first] = true;
    network->ghosts = 0;
    for (int k = 0; k < local->ghosts; k++)
        if (wanted[k]) slot[k] = first + network->ghosts++;
    for (int k = 0; k < 2 * links->count; k++)
        if (term[k / 2].slot[k % 2] >= first)
            term[k / 2].slot[k % 2] = slot[term[k / 2].slot[k % 2] - first];
    TES_COPY(local->backend, links->term, term, links->count);
    tes_halo_narrow(halo, local, wanted, &network->halo);
    free(slot);
    free(wanted);
    free(term);
}

void tes_network_open(tes_network *network, tes_local *local, const tes_halo *halo,
                      const tes_terms *links)
{
    if (!network->exists) return;
    if (tes_domain_exchanges(&local->domain)) narrow_halo(network, local, halo, links);
    tes_link_args *arrays = &network->arrays;
    network->links = links->count;
    arrays->term = links->term;
    TES_RESERVE(local->backend, arrays->link, links->count);
    TES_RESERVE(local->backend, arrays->now, local->owned_slots + network->ghosts);
    TES_RESERVE(local->backend, arrays->other, local->owned_slots + network->ghosts);
}

/* Chebyshev's recurrence (Saad, Iterative Methods for Sparse Linear Systems, 12.3), which needs no
 * sums over the ranks. Returns the arguments, with the result in `now`. */
static tes_link_args solve(const tes_network *network, tes_local *local, bool of_positions,
                           double kick, int iterations)
{
    tes_link_args args = network->arrays;
    args.of_positions = of_positions;
    args.kick = kick;
    tes_each(local, TES_PASS_link_load, &args, local->owned);
    const double middle = (network->spectrum[1] + network->spectrum[0]) / 2,
                 half = network->spectrum[1] - middle;
    double ratio = half / middle;
    args.gain = 1 / middle;
    for (int k = 0; k < iterations; k++) {
        tes_halo_send_vectors(&network->halo, local, args.now);
        TES_ZERO(local->backend, args.other + local->owned_slots, network->ghosts);
        tes_each(local, TES_PASS_link_relax, &args, network->links);
        tes_halo_return_vectors(&network->halo, local, args.other);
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

void tes_network_aim(const tes_network *network, tes_local *local)
{
    if (!network->exists) return;
    const tes_link_args args = solve(network, local, true, 0, 0);
    tes_halo_send_vectors(&network->halo, local, args.now);
    tes_each(local, TES_PASS_link_aim, &args, network->links);
}

static tes_link_args project(const tes_network *network, tes_local *local, double kick,
                             bool roughly)
{
    return solve(network, local, false, kick,
                 roughly ? (network->iterations + 1) / 2 : 3 * network->iterations);
}

const tes_dvec *tes_network_project(const tes_network *network, tes_local *local, double kick)
{
    return network->exists ? project(network, local, kick, false).now : NULL;
}

void tes_network_correct_velocities(const tes_network *network, tes_local *local, double kick,
                                    bool roughly)
{
    if (!network->exists) return;
    const tes_link_args args = project(network, local, kick, roughly);
    tes_each(local, TES_PASS_link_store, &args, local->owned);
}

static tes_link_args correct_positions(const tes_network *network, tes_local *local, double inv_dt)
{
    tes_link_args args = solve(network, local, true, 0, network->iterations);
    args.inv_dt = inv_dt;
    tes_each(local, TES_PASS_link_store, &args, local->owned);
    tes_halo_send_vectors(&network->halo, local, args.now);
    return args;
}

void tes_network_correct_positions(const tes_network *network, tes_local *local, double inv_dt)
{
    if (!network->exists) return;
    const tes_link_args args = correct_positions(network, local, inv_dt);
    local->backend->ops->each(local->backend, TES_PASS_link_check, &local->view, &args,
                              network->links, &local->view.clock->slack);
}

bool tes_network_settle(const tes_network *network, tes_local *local)
{
    if (!network->exists) return true;
    /* Gauss-Newton steps. Far from the constraints the spectrum is not known, and a whole step may
     * overshoot. */
    tes_network near = *network;
    near.arrays.linear = true;
    tes_network far = near;
    far.spectrum[1] *= 2;
    far.iterations = 8;
    double slack[TES_TALLIES] = {1};
    for (int round = 0;
         round < MOST_SETTLINGS && isfinite(slack[0]) && slack[0] > network->tolerance; round++) {
        tes_network_aim(network, local);
        const tes_link_args args =
            correct_positions(slack[0] > USUAL_STRETCH ? &far : &near, local, 0);
        tes_tally_all(local, TES_PASS_link_check, &args, network->links, slack);
    }
    return slack[0] <= network->tolerance;
}

bool tes_network_review(tes_network *network, double slack)
{
    if (!network->exists) return false;
    const int before = network->iterations;
    if (slack > network->tolerance) {
        network->iterations += 1 + before / 3;
        if (slack > USUAL_STRETCH / 10) network->spectrum[1] *= 1.1;
    } else if (slack > network->tolerance / 3) {
        network->iterations += 1 + before / 20;
    } else if (slack < network->tolerance / 100) {
        network->iterations--;
    }
    network->iterations = tes_clamp(network->iterations, 2, MOST_ITERATIONS);
    return network->iterations != before;
}
