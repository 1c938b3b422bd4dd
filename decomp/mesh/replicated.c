#include "decomp/mesh/replicated.h"

#include <stdlib.h>

#include "decomp/mesh/transform.h"
#include "decomp/rehearsal/images.h"

/* The ranks' charges are summed into the potential, so that a rank without atoms has none to clear.
 */
static tes_fft_shape whole_shape(const tes_grid *grid, tes_local *local)
{
    const int *size = grid->size;
    void *modes =
        tes_reserve_reals(local->backend, NULL, 2 * (int64_t)size[0] * size[1] * (size[2] / 2 + 1));
    return (tes_fft_shape){
        .size = {size[0], size[1], size[2]},
        .whole = true,
        .planes = size[0],
        .rows = size[1],
        .charges = tes_domain_exchanges(&local->domain) ? grid->potential : grid->charges,
        .potential = grid->potential,
        .by_plane = modes,
        .by_row = modes,
    };
}

static void follow_box(const tes_mesh *mesh, tes_local *local)
{
    tes_transform_follow_box(mesh->state, local);
}

/* A whole grid keeps its size and its arrays, wherever the domain boundaries move. */
static void plan(tes_mesh *mesh, tes_local *local)
{
    if (mesh->state) return;
    const tes_fft_shape shape = whole_shape(&mesh->grid, local);
    const tes_transform transform = tes_transform_make(mesh->ewald, &shape, 0, local->backend);
    mesh->state = tes_duplicate(&transform, 1, sizeof transform);
    follow_box(mesh, local);
}

static void solve(const tes_mesh *mesh, tes_local *local, unsigned outputs, tes_profile *profile)
{
    const tes_transform *transform = mesh->state;
    tes_backend *backend = local->backend;
    if (tes_domain_exchanges(&local->domain)) {
        tes_sum_grid(local, mesh->grid.charges, transform->shape.charges, mesh->grid.size,
                     backend->real_bytes);
        tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    }
    const tes_convolution whole = {&transform->shape, transform->modes.influence};
    const bool needs_modes =
        outputs && (outputs != TES_ENERGIES || tes_domain_exchanges(&local->domain));
    if (needs_modes || !backend->ops->convolve || !backend->ops->convolve(backend, &whole, 1)) {
        backend->ops->fft(backend, transform->fft, TES_FFT_FORWARD);
        tes_transform_multiply(transform, mesh->ewald, local,
                               local->domain.rank == 0 ? outputs : 0);
        backend->ops->fft(backend, transform->fft, TES_FFT_BACKWARD);
    } else if (outputs) {
        tes_add_grid_energy(mesh, local);
    }
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
}

static void traffic(const tes_mesh_split *split, const tes_domain *domain,
                    const tes_mesh_meter *meter)
{
    const tes_brick whole = tes_brick_of(split, domain);
    const double points = (double)tes_brick_points(&whole);
    for (int rank = 0; rank < domain->ranks; rank++) {
        meter->sum(meter->context, rank, points);
        meter->work(meter->context, rank, points, 0);
    }
}

static void destroy(tes_mesh *mesh, tes_backend *backend)
{
    tes_transform *transform = mesh->state;
    tes_transform_free(transform, backend);
    tes_release(backend, transform->shape.by_plane);
    free(transform);
}

const tes_mesh_solver TES_REPLICATED_SOLVER = {plan, follow_box, solve, traffic, destroy};
