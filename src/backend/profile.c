#include "backend/profile.h"

#include <mpi.h>
#include <stdlib.h>

/* Sampled steps are not replayed, and a small system's take several times as long. So the gaps
 * between samples grow, up to so many list intervals. */
enum { GAP_GROWTH = 3, WIDEST_GAP = 256 };

const char *tes_phase_name(tes_phase phase)
{
    static const char *const NAMES[TES_PHASES] = {
        "repartition", "list",   "prune", "pairs",         "bonded", "spread",
        "fft",         "gather", "halo",  "mesh_exchange", "update", "output",
    };
    return NAMES[phase];
}

const char *tes_stream_name(tes_stream_id stream_id)
{
    static const char *const NAMES[TES_STREAMS] = {"main",     "boundary", "mesh", "momentum",
                                                   "top_grid", "terms",    "cvs"};
    return NAMES[stream_id];
}

void tes_profile_restart(tes_profile *profile, bool isolates)
{
    tes_profile_free(profile);
    *profile = (tes_profile){.backend = profile->backend, .isolates = isolates};
}

bool tes_profile_wants_sample(tes_profile *profile)
{
    const int64_t list_interval = profile->list_intervals++, gap = 1 + GAP_GROWTH * list_interval;
    if (list_interval < profile->next_sample) return profile->isolates;
    profile->next_sample = list_interval + (gap < WIDEST_GAP ? gap : WIDEST_GAP);
    return true;
}

void tes_profile_begin_sample(tes_profile *profile)
{
    profile->sampling = true;
    profile->marks.count = 0;
    profile->sent_before = profile->backend->sent;
}

void tes_profile_mark(tes_profile *profile, tes_phase phase)
{
    if (!profile->sampling) return;
    tes_backend *backend = profile->backend;
    backend->ops->stamp(backend, (int)profile->marks.count);
    TES_APPEND(profile->marks, ((tes_interval){.phase = phase, .stream_id = backend->stream_id}));
}

void tes_profile_end_sample(tes_profile *profile, int steps, int prune_every)
{
    tes_backend *backend = profile->backend;
    backend->ops->finish(backend);
    profile->sampling = false;
    profile->sampled_steps += steps;
    profile->sampled_traffic.bytes += backend->sent.bytes - profile->sent_before.bytes;
    profile->sampled_traffic.messages += backend->sent.messages - profile->sent_before.messages;

    double last[TES_STREAMS] = {0}, step_start = 0;
    for (int k = 0; k < profile->marks.count; k++) {
        tes_interval mark = profile->marks.at[k];
        const double now = backend->ops->stamped(backend, k);
        if (k == 0 || profile->marks.at[k - 1].phase == TES_PHASE_UPDATE) {
            step_start = now;
            profile->timeline.count = 0;
        }
        mark.begin = last[mark.stream_id] - step_start;
        mark.end = now - step_start;
        last[mark.stream_id] = now;
        if (mark.phase == TES_NO_PHASE) continue;
        const double weight = mark.phase == TES_PHASE_PRUNE ? (double)steps / prune_every : 1;
        profile->sampled_seconds[mark.phase] += weight * (mark.end - mark.begin);
        TES_APPEND(profile->timeline, mark);
    }
}

double tes_profile_charge(tes_profile *profile, tes_phase phase, double start)
{
    const double now = MPI_Wtime();
    profile->host_seconds[phase] += now - start;
    return now;
}

static double each_of(double sum, int64_t count)
{
    return count > 0 ? sum / (double)count : 0;
}

double tes_profile_seconds(const tes_profile *profile, tes_phase phase)
{
    return each_of(profile->host_seconds[phase], profile->steps) +
           each_of(profile->sampled_seconds[phase], profile->sampled_steps);
}

tes_traffic tes_profile_traffic(const tes_profile *profile)
{
    return (tes_traffic){each_of(profile->sampled_traffic.bytes, profile->sampled_steps),
                         each_of(profile->sampled_traffic.messages, profile->sampled_steps)};
}

void tes_profile_free(tes_profile *profile)
{
    free(profile->timeline.at);
    free(profile->marks.at);
}
