/* Runs a host force as a plug-in: positions go to rank 0, and its forces come back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "relay_parts.h"

static tes_status start(void *data, const tes_host *host, tes_error *err)
{
    tes_host_plugin *own = data;
    own->host = *host;
    if (host->particles <= INT32_MAX / 4) return TES_OK;
    snprintf(err->message, sizeof err->message, "there are too many particles for one host");
    return TES_EINPUT;
}

/* `results` has the forces, then the energy, then 1 for a failure. */
static void compute_on_root(const tes_host_plugin *own, const tes_instant *now, double *positions,
                            double *results)
{
    MPI_Comm comm = MPI_Comm_f2c(own->host.communicator);
    const int values = 3 * (int)own->host.particles;
    const int is_root = own->host.rank == 0;
    MPI_Reduce(is_root ? MPI_IN_PLACE : positions, positions, values, MPI_DOUBLE, MPI_SUM, 0, comm);
    if (is_root) {
        results[values + 1] =
            own->force.compute(own->force.data, now, positions, results, &results[values]) != 0;
        tes_relay_return();
    } else {
        tes_relay_await_return();
    }
    MPI_Bcast(results, values + 2, MPI_DOUBLE, 0, comm);
}

static tes_status apply(void *data, const tes_particles *particles, tes_error *err)
{
    const tes_host_plugin *own = data;
    const size_t count = (size_t)particles->count, values = 3 * (size_t)own->host.particles;
    const size_t row = 3 * sizeof(double);
    const int64_t *ids = particles->ids;
    double *positions = tes_relay_allocate(values, sizeof *positions);
    double *results = tes_relay_allocate(values + 2, sizeof *results);

    for (size_t k = 0; k < count; k++)
        memcpy(&positions[3 * ids[k]], &particles->positions[3 * k], row);
    compute_on_root(own, &particles->now, positions, results);
    for (size_t k = 0; k < count; k++) {
        memcpy(&particles->forces[3 * k], &results[3 * ids[k]], row);
        if (ids[k] == 0 && particles->energies) particles->energies[k] = results[values];
    }

    const tes_status status = results[values + 1] == 0 ? TES_OK : TES_EINPUT;
    if (status != TES_OK) snprintf(err->message, sizeof err->message, "its function failed");
    free(positions);
    free(results);
    return status;
}

void tes_host_plugin_init(tes_host_plugin *own, const tes_host_force *force)
{
    own->force = *force;
    own->plugin = (tes_plugin){.version = TES_PLUGIN_VERSION,
                               .group = force->group,
                               .name = "HostForce",
                               .data = own,
                               .fields = TES_FIELD_IDS | TES_FIELD_POSITIONS | TES_FIELD_FORCES |
                                         TES_FIELD_ENERGIES,
                               .calling = TES_CALL_ON_HOST,
                               .start = start,
                               .apply = apply};
}
