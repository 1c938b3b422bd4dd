#include "engine/transport.h"

#include "backend/direct.h"
#include "engine/parts.h"
#include "engine/transport_trial.h"
#include "setup/notices.h"

static tes_status start_direct(tes_simulation *sim, const tes_options *options, tes_error *err)
{
    tes_backend *backend = sim->backend;
    const int node = tes_node_of(&sim->plan.grid, tes_rank(sim->comm));
    TES_TRY(tes_agree(sim->comm, tes_open_direct(backend, sim->comm, node, err), err));
    double most_ranks = backend->direct->ranks;
    tes_host_max(sim->comm, &most_ranks, 1);
    if (most_ranks == 1 && !sim->plan.loopback)
        return TES_FAIL(err, TES_EDEVICE, "no two ranks of a node are on one host");
    return tes_try_direct(sim, options, err);
}

/* CPU ranks and ranks that share a GPU have no link that direct exchange could use better. */
static bool may_gain(const tes_simulation *sim, const tes_options *options)
{
    if (options->always_tries_direct) return true;
    return options->dynamics && sim->plan.machine.per_node > 1 && sim->backend->is_gpu &&
           !sim->backend->shares_device;
}

tes_status tes_choose_transport(tes_simulation *sim, const tes_options *options, tes_error *err)
{
    const bool is_demanded = options->transport == TES_TRANSPORT_DIRECT;
    FILE *notices = tes_rank(sim->comm) == 0 ? options->notices : NULL;
    if (!sim->plan.exchanges && options->transport != TES_TRANSPORT_AUTO)
        tes_note(notices, "--transport has no effect on a lone rank");
    if (!sim->plan.exchanges || sim->plan.machine.is_rehearsed) return TES_OK;
    sim->plan.transport = TES_TRANSPORT_NCCL;
    if (options->transport == TES_TRANSPORT_NCCL || (!is_demanded && !may_gain(sim, options)))
        return TES_OK;

    tes_error cause;
    if (start_direct(sim, options, &cause) == TES_OK) {
        sim->plan.transport = TES_TRANSPORT_DIRECT;
        return TES_OK;
    }
    tes_close_direct(sim->backend);
    if (is_demanded)
        return TES_FAIL(err, TES_EDEVICE, "--transport direct cannot be used here: %.500s",
                        cause.message);
    tes_note(notices, "direct exchange is not used, because %.500s", cause.message);
    return TES_OK;
}
