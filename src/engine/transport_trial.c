#include "engine/transport_trial.h"

#include <stdlib.h>

#include "backend/direct.h"
#include "engine/parts.h"
#include "forces/evaluate.h"
#include "forces/modules/gathered.h"
#include "forces/modules/plugins.h"

/* How long a wait may last in the trial, in ns. All other kernels have run once by then. */
static const int64_t TRIAL_TIME_LIMIT = 10000000000;

/* Sums in another order differ by far less than these fractions of the RMS force. Where the terms
 * cancel, as in a crystal, the fractions are of a usual force instead, in kJ/mol/nm. */
static const double MIXED_TOLERANCE = 1e-4, DOUBLE_TOLERANCE = 1e-9, USUAL_FORCE = 1000;

enum { TIMED_ROUNDS = 3, EVALUATIONS_PER_ROUND = 16 };

typedef struct {
    tes_simulation *sim;
    bool replays; /* Whether steps will be graphs. */
    bool is_timed;
    void *wanted; /* NCCL's forces, on the host. */
} trial;

static void clear_forces(tes_forces *forces)
{
    forces->are_in_place = true;
    tes_clear_forces(forces);
}

/* Plug-ins send no messages through the back end, and need not see these evaluations. */
static void queue_without_plugins(tes_forces *forces, bool prune)
{
    tes_active_module *all = forces->active.at;
    const int64_t count = forces->active.count;
    forces->active.at = TES_DUPLICATE(forces->active);
    forces->active.count = 0;
    for (int64_t k = 0; k < count; k++)
        if (all[k].module != &TES_PLUGIN_MODULE && all[k].module != &TES_GATHERED_MODULE)
            forces->active.at[forces->active.count++] = all[k];
    clear_forces(forces);
    tes_queue_forces(forces, (tes_force_request){.prune = prune});
    free(forces->active.at);
    forces->active.at = all;
    forces->active.count = count;
}

static void queue_without_pruning(void *forces)
{
    queue_without_plugins(forces, false);
}

/* A plain evaluation must come first, since NCCL cannot connect peers while recording. */
static void record(const trial *t)
{
    tes_backend *backend = t->sim->backend;
    if (t->replays) backend->ops->record(backend, 0, queue_without_pruning, &t->sim->forces);
}

static void evaluate_like_a_step(const trial *t)
{
    if (t->replays)
        t->sim->backend->ops->replay(t->sim->backend, 0);
    else
        queue_without_pruning(&t->sim->forces);
}

/* The slowest rank's, in the best round. */
static double seconds_per_evaluation(const trial *t)
{
    tes_backend *backend = t->sim->backend;
    double least = INFINITY;
    for (int round = 0; round < TIMED_ROUNDS; round++) {
        evaluate_like_a_step(t); /* Brings the ranks together. */
        backend->ops->stamp(backend, 0);
        for (int k = 0; k < EVALUATIONS_PER_ROUND; k++) evaluate_like_a_step(t);
        backend->ops->stamp(backend, 1);
        backend->ops->finish(backend);
        double seconds = backend->ops->stamped(backend, 1) / (double)EVALUATIONS_PER_ROUND;
        tes_host_max(t->sim->comm, &seconds, 1);
        least = fmin(least, seconds);
    }
    return least;
}

/* The owned slots' forces, to be released with free(). */
static void *download_forces(const tes_simulation *sim)
{
    const tes_local *local = &sim->partition.local;
    const size_t bytes = (size_t)local->owned_slots * TES_FORCE_REALS * sim->backend->real_bytes;
    void *forces = tes_allocate(bytes, 1);
    sim->backend->ops->copy(sim->backend, forces, local->view.force, bytes);
    sim->backend->ops->finish(sim->backend); /* A rank may own nothing. */
    return forces;
}

static double real_at(const tes_backend *backend, const void *reals, int64_t index)
{
    return backend->real_bytes == sizeof(float) ? ((const float *)reals)[index]
                                                : ((const double *)reals)[index];
}

/* Where NCCL's forces are not finite, the input is at fault, which is reported later. */
static tes_status compare_forces(const trial *t, const void *found, tes_error *err)
{
    const tes_backend *backend = t->sim->backend;
    const int64_t slots = t->sim->partition.local.owned_slots;
    double error = 0, size = USUAL_FORCE * USUAL_FORCE * (double)slots;
    for (int64_t slot = 0; slot < slots; slot++)
        for (int axis = 0; axis < 3; axis++) {
            const double force = real_at(backend, t->wanted, slot * TES_FORCE_REALS + axis);
            if (!isfinite(force)) continue;
            error += pow(real_at(backend, found, slot * TES_FORCE_REALS + axis) - force, 2);
            size += force * force;
        }
    const double tolerance =
        backend->real_bytes == sizeof(float) ? MIXED_TOLERANCE : DOUBLE_TOLERANCE;
    if (error <= tolerance * tolerance * size) return TES_OK;
    return TES_FAIL(err, TES_EDEVICE, "the forces of brick %d differed by %.1e in a trial",
                    tes_rank(t->sim->comm), sqrt(error / size));
}

/* A fault on one rank spoils the forces of others, so it is the better explanation. */
static tes_status check_last_evaluation(const trial *t, tes_error *err)
{
    MPI_Comm comm = t->sim->comm;
    void *found = download_forces(t->sim);
    tes_status status = tes_agree(comm, tes_find_direct_fault(t->sim->backend->direct, err), err);
    if (status == TES_OK) status = tes_agree(comm, compare_forces(t, found, err), err);
    free(found);
    return status;
}

/* Ranks that are not neighbours now may become so when the boundaries move. The checksums tell
 * whether these messages arrive. */
static void message_whole_node(tes_backend *backend)
{
    const tes_direct *direct = backend->direct;
    int32_t *words = tes_upload(backend, (int32_t[1 + TES_MOST_DIRECT_RANKS]){1 + direct->own},
                                (1 + TES_MOST_DIRECT_RANKS) * sizeof *words);
    tes_message out[TES_MOST_DIRECT_RANKS], in[TES_MOST_DIRECT_RANKS];
    for (int k = 0; k < direct->ranks; k++) {
        out[k] = (tes_message){direct->rank[k], words, sizeof *words};
        in[k] = (tes_message){direct->rank[k], words + 1 + k, sizeof *words};
    }
    tes_exchange_with_neighbours(backend, &(tes_messages){.at = out, .count = direct->ranks},
                                 &(tes_messages){.at = in, .count = direct->ranks});
    tes_release(backend, words);
}

static tes_status compare_with_nccl(const trial *t, double nccl_seconds, tes_error *err)
{
    tes_direct *direct = t->sim->backend->direct;
    message_whole_node(t->sim->backend);
    direct->clears_receives = true;
    queue_without_plugins(&t->sim->forces, true);
    direct->clears_receives = false;
    TES_TRY(check_last_evaluation(t, err));

    record(t);
    evaluate_like_a_step(t);
    const double seconds = t->is_timed ? seconds_per_evaluation(t) : 0;
    TES_TRY(check_last_evaluation(t, err));
    if (!t->is_timed || seconds < nccl_seconds) return TES_OK;
    return TES_FAIL(err, TES_EDEVICE,
                    "the forces took %.4g ms with it in a trial, and %.4g without", 1e3 * seconds,
                    1e3 * nccl_seconds);
}

tes_status tes_try_direct(tes_simulation *sim, const tes_options *options, tes_error *err)
{
    tes_backend *backend = sim->backend;
    tes_direct *direct = backend->direct;
    const tes_view *view = &sim->partition.local.view;
    tes_step_state before;
    TES_COPY(backend, &before, view->step_state, 1);

    trial t = {.sim = sim,
               .replays = options->dynamics && sim->plan.uses_graphs,
               .is_timed = options->transport != TES_TRANSPORT_DIRECT};
    queue_without_plugins(&sim->forces, true);
    t.wanted = download_forces(sim);
    if (t.is_timed) record(&t);
    const double nccl_seconds = t.is_timed ? seconds_per_evaluation(&t) : 0;

    MPI_Barrier(sim->comm);
    direct->is_in_use = direct->is_on_trial = true;
    direct->testing = options->direct_testing;
    if (direct->testing.time_limit == 0) direct->testing.time_limit = TRIAL_TIME_LIMIT;
    const tes_status status = compare_with_nccl(&t, nccl_seconds, err);
    direct->testing = options->direct_testing;
    direct->is_on_trial = false;
    direct->is_in_use = status == TES_OK;
    free(t.wanted);

    if (status != TES_OK) queue_without_plugins(&sim->forces, true); /* Renews ghosts and lists. */
    clear_forces(&sim->forces);
    TES_COPY(backend, view->step_state, &before, 1);
    tes_invalidate_graphs(backend);
    return status;
}
