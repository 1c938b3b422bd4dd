#include "engine/profile.h"

#include "engine/state.h"

const char *tes_phase_name(tes_phase phase)
{
    static const char *const NAMES[TES_PHASES] = {
        "repartition", "list", "prune",  "pairs", "bonded",
        "spread",      "fft",  "gather", "halo",  "update",
    };
    return NAMES[phase];
}

void tes_profile_attach(tes_simulation *sim, tes_profile *profile)
{
    sim->backend->ops->finish(sim->backend);
    sim->profile = profile;
    if (profile) profile->mark = MPI_Wtime();
}

void tes_phase_done(tes_simulation *sim, tes_phase phase)
{
    if (!sim->profile) return;
    sim->backend->ops->finish(sim->backend);
    const double now = MPI_Wtime();
    sim->profile->seconds[phase] += now - sim->profile->mark;
    sim->profile->mark = now;
}
