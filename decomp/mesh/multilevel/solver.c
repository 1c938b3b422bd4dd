#include "decomp/mesh/multilevel/solver.h"

#include <stdlib.h>

#include "decomp/mesh/multilevel/convolution.h"
#include "decomp/mesh/multilevel/exchange.h"
#include "decomp/mesh/multilevel/relay.h"
#include "decomp/mesh/multilevel/transfer.h"
#include "decomp/rehearsal/images.h"

typedef struct {
    tes_convolutions convolutions;
    tes_level_transfer transfer;
    tes_level_exchange exchange;
    tes_relay relay;
    double *exact_top; /* The top grid's charges, where sums are exact. */
} multilevel_state;

/* Where a rank's piece lies in the array that its reach is transformed in. */
static tes_piece_place place_of(const tes_pieces *pieces, int level, const tes_fft_shape *shape)
{
    tes_piece_place place = {.at = shape->potential};
    for (int axis = 0; axis < 3; axis++) {
        place.size[axis] = shape->size[axis];
        place.first[axis] =
            tes_modulo(pieces->piece[level].origin[axis] - pieces->reach[level].origin[axis],
                       shape->size[axis]);
    }
    return place;
}

static void plan_top_route(multilevel_state *state, tes_local *local, const tes_mesh_split *split)
{
    const int top = tes_clamp(split->levels->count - 1, 0, TES_MOST_LEVELS - 1);
    if (split->top_route == TES_TOP_BY_SUM)
        TES_RESERVE(local->backend, state->exact_top, tes_points_in(split->levels->size[top]));
    if (split->top_route == TES_TOP_BY_RELAY)
        tes_plan_relay(&state->relay, local, split, state->transfer.charges[top]);
}

static void plan(tes_mesh *mesh, tes_local *local)
{
    if (!mesh->state) mesh->state = tes_allocate(1, sizeof(multilevel_state));
    multilevel_state *state = mesh->state;
    const tes_levels *levels = mesh->split.levels;
    const tes_pieces pieces = tes_pieces_of(&mesh->split, &local->domain);
    tes_plan_convolutions(&state->convolutions, local, mesh->ewald, &pieces);
    tes_piece_place potential[TES_MOST_LEVELS] = {0};
    for (int level = 0; level < levels->count; level++)
        potential[level] = place_of(&pieces, level, &state->convolutions.level[level].shape);
    tes_plan_level_transfer(&state->transfer, local->backend, levels, &pieces, potential,
                            &mesh->grid);
    tes_plan_level_exchange(&state->exchange, local, &mesh->split, state->transfer.charges);
    plan_top_route(state, local, &mesh->split);
}

static void follow_box(const tes_mesh *mesh, tes_local *local)
{
    tes_convolutions_follow_box(&((const multilevel_state *)mesh->state)->convolutions, local);
}

/* A point of the top grid sums many of the finest, whose charges mostly cancel. A float that could
 * hold any such sum exactly would be too coarse, so exact sums of the top grid are doubles. */
static tes_quantum top_quantum(const tes_mesh *mesh, const tes_backend *backend)
{
    enum { SPARE_BITS = 4 };
    const tes_levels *levels = mesh->split.levels;
    double finest_points = 1;
    for (int axis = 0; axis < 3; axis++)
        finest_points *= (double)levels->size[0][axis] / levels->size[levels->count - 1][axis];
    return tes_quantum_of(ilogbf(mesh->grid.quantum.size) + tes_digits_of(backend->real_bytes) +
                          (int)ceil(log2(finest_points)) + SPARE_BITS -
                          tes_digits_of(sizeof(double)));
}

static void sum_top_grid(const tes_mesh *mesh, tes_local *local)
{
    const multilevel_state *state = mesh->state;
    const int top = mesh->split.levels->count - 1;
    const tes_fft_shape *shape = &state->convolutions.level[top].shape;
    const bool is_exact = local->view.quantum.size != 0;
    void *sum = is_exact ? state->exact_top : shape->charges;
    tes_sum_blocks(&state->exchange.reach[top], 1, local, true,
                   is_exact ? top_quantum(mesh, local->backend) : (tes_quantum){0}, &sum);
    tes_sum_grid(local, sum, sum, shape->size,
                 is_exact ? sizeof(double) : local->backend->real_bytes);
    if (is_exact)
        TES_EACH(local, narrow_reals, (int)tes_points_in(shape->size), state->exact_top,
                 shape->charges);
}

static void sum_finest_reaches(const multilevel_state *state, tes_local *local, int count,
                               bool only_own)
{
    void *sum[TES_MOST_LEVELS];
    for (int level = 0; level < count; level++)
        sum[level] = state->convolutions.level[level].shape.charges;
    tes_sum_blocks(state->exchange.reach, count, local, only_own, (tes_quantum){0}, sum);
}

static void prepare_virial(const multilevel_state *state, tes_local *local)
{
    const int count = state->convolutions.levels.count;
    tes_differentiate_stencils(&state->convolutions, local);
    sum_finest_reaches(state, local, count, true);
    for (int level = 0; level < count; level++)
        tes_keep_own_modes(&state->convolutions.level[level], local->backend);
}

static void follow_stream(tes_backend *backend, tes_stream_id waiter, tes_stream_id other,
                          tes_profile *profile)
{
    backend->stream_id = waiter;
    if (waiter == other) return;
    backend->ops->order(backend, waiter, other);
    tes_profile_mark(profile, TES_NO_PHASE);
}

/* The top grid has a stream of its own, unless the streams take turns. With two levels, the
 * exchange needs no restriction, so that goes there too. Messages start in the order of the calls,
 * so the exchange comes before the relay's last stage, which has to wait for the network. */
static void solve_beside_top(const tes_mesh *mesh, tes_local *local, bool adds_virial,
                             tes_profile *profile)
{
    const multilevel_state *state = mesh->state;
    tes_backend *backend = local->backend;
    const int top = mesh->split.levels->count - 1;
    const tes_stream_id own = backend->stream_id,
                        beside = own == TES_STREAM_MESH ? TES_STREAM_TOP_GRID : own;
    const bool restricts_beside = top == 1 && !adds_virial,
               relays = mesh->split.top_route == TES_TOP_BY_RELAY;
    if (restricts_beside) follow_stream(backend, beside, own, profile);
    tes_restrict(&state->transfer, backend);
    if (adds_virial) prepare_virial(state, local);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    if (mesh->split.holds_back_pairs && beside != own)
        backend->ops->order(backend, TES_STREAM_MAIN, backend->stream_id);
    if (!restricts_beside) follow_stream(backend, beside, own, profile);
    if (relays)
        tes_begin_relay(&state->relay, local);
    else
        sum_top_grid(mesh, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);

    backend->stream_id = own;
    tes_exchange_pieces(&state->exchange, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    sum_finest_reaches(state, local, top, false);
    tes_convolve(state->convolutions.level, top, local, adds_virial);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);

    backend->stream_id = beside;
    if (relays) {
        tes_end_relay(&state->relay, local, state->convolutions.level[top].shape.charges);
        tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    }
    tes_convolve(&state->convolutions.level[top], 1, local, adds_virial);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    follow_stream(backend, own, beside, profile);
}

static void solve_by_exchange(const multilevel_state *state, tes_local *local, bool adds_virial,
                              tes_profile *profile)
{
    const int count = state->convolutions.levels.count;
    tes_restrict(&state->transfer, local->backend);
    if (adds_virial) prepare_virial(state, local);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    tes_exchange_pieces(&state->exchange, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    sum_finest_reaches(state, local, count, false);
    tes_convolve(state->convolutions.level, count, local, adds_virial);
}

static void solve(const tes_mesh *mesh, tes_local *local, unsigned outputs, tes_profile *profile)
{
    const multilevel_state *state = mesh->state;
    if (mesh->split.top_route == TES_TOP_IN_EXCHANGE)
        solve_by_exchange(state, local, outputs & TES_VIRIALS, profile);
    else
        solve_beside_top(mesh, local, outputs & TES_VIRIALS, profile);
    tes_prolong(&state->transfer, local->backend);
    if (outputs & TES_ENERGIES) tes_add_grid_energy(mesh, local);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
}

static void count_rank(const tes_mesh_split *split, const tes_domain *domain,
                       const tes_ranks *peers, const tes_mesh_meter *meter)
{
    const tes_levels *levels = split->levels;
    const tes_pieces own = tes_pieces_of(split, domain);
    for (int level = 0; level < levels->count; level++) {
        int points[3];
        tes_transform_points(levels, &own, level, points);
        const double transformed = (double)tes_points_in(points);
        /* The transfers of all levels read and write the finest piece. */
        const double transferred = level == 0 ? 2 * (double)tes_brick_points(own.piece) : 0;
        meter->work(meter->context, domain->rank, transformed, transformed + transferred);
        if (level == levels->count - 1 && split->top_route == TES_TOP_BY_SUM)
            meter->sum(meter->context, domain->rank, transformed);
    }
    for (int64_t k = 0; k < peers->count; k++) {
        const tes_domain seen = tes_domain_of(domain, peers->at[k]);
        const tes_pieces peer = tes_pieces_of(split, &seen);
        const double reals = (double)tes_level_message_reals(split, &own, &peer);
        meter->work(meter->context, domain->rank, 0, reals);
        meter->message(meter->context, TES_FLOW_PIECES, domain->rank, seen.rank, reals);
    }
}

static void traffic(const tes_mesh_split *split, const tes_domain *domain,
                    const tes_mesh_meter *meter)
{
    tes_ranks peers = {0};
    for (int rank = 0; rank < domain->ranks; rank++) {
        const tes_domain seen = tes_domain_of(domain, rank);
        tes_find_level_peers(split, &seen, &peers);
        count_rank(split, &seen, &peers, meter);
    }
    free(peers.at);
    if (split->top_route == TES_TOP_BY_RELAY) tes_relay_traffic(split, domain, meter);
}

static void destroy(tes_mesh *mesh, tes_backend *backend)
{
    multilevel_state *state = mesh->state;
    tes_convolutions_free(&state->convolutions, backend);
    tes_level_transfer_free(&state->transfer, backend);
    tes_level_exchange_free(&state->exchange, backend);
    tes_relay_free(&state->relay, backend);
    tes_release(backend, state->exact_top);
    free(state);
}

const tes_mesh_solver TES_MULTILEVEL_SOLVER = {plan, follow_box, solve, traffic, destroy};
