/* When the walls move, and how a simulation follows them. */
#include <stdlib.h>

#include "decomp/walls.h"
#include "engine/state.h"

/* Settling the walls takes a few repartitions, which must stay a small share of the time. */
enum { FEWEST_STEPS_BETWEEN = 500 };

typedef struct {
    tes_simulation *sim;
    tes_status status;
    tes_error *err;
} survey;

static void share_counts(const tes_simulation *sim, int64_t own, int64_t *all)
{
    MPI_Allgather(&own, 1, MPI_INT64_T, all, 1, MPI_INT64_T, sim->comm);
}

static double imbalance_of(const tes_simulation *sim, int64_t own)
{
    const int ranks = sim->local.domain.ranks;
    int64_t *work = tes_allocate((size_t)ranks, sizeof *work);
    share_counts(sim, own, work);
    const double imbalance = tes_imbalance(work, ranks);
    free(work);
    return imbalance;
}

double tes_pair_imbalance(tes_simulation *sim)
{
    return imbalance_of(sim, sim->neighbours.work);
}

/* The atoms matter only where there are few pairs or none. */
static int64_t work_of(const tes_simulation *sim)
{
    return sim->neighbours.work + sim->local.owned;
}

static void count_work(void *context, int64_t *work)
{
    const tes_simulation *sim = ((survey *)context)->sim;
    share_counts(sim, work_of(sim), work);
}

static void take_census(void *context, tes_census *census)
{
    tes_local *local = &((survey *)context)->sim->local;
    const tes_census_args args = tes_census_of(&local->domain, tes_scratch(local, sizeof *census));
    tes_census own;
    TES_ZERO(local->backend, args.census, 1);
    tes_each(local, TES_PASS_census, &args, local->groups);
    TES_COPY(local->backend, &own, args.census, 1);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, census, sizeof own, MPI_BYTE, local->comm);
}

tes_status tes_follow_walls(tes_simulation *sim, tes_error *err)
{
    tes_local_take_walls(&sim->local);
    tes_plan_space(sim);
    return tes_repartition(sim, err);
}

static bool adopt(void *context)
{
    survey *s = context;
    s->status = tes_follow_walls(s->sim, s->err);
    return s->status == TES_OK;
}

/* What the walls could not cure last time is tolerated, so that they do not try again and again. */
tes_status tes_balance(tes_simulation *sim, tes_error *err)
{
    if (!sim->layout.balances || sim->steps < sim->next_balancing) return TES_OK;
    const double imbalance = imbalance_of(sim, work_of(sim));
    if (imbalance <= sim->incurable_imbalance + TES_TOLERATED_IMBALANCE) {
        sim->incurable_imbalance = fmin(sim->incurable_imbalance, imbalance);
        return TES_OK;
    }
    survey s = {.sim = sim, .err = err};
    const tes_surveyor surveyor = {count_work, take_census, adopt, &s};
    sim->incurable_imbalance = tes_settle_walls(&sim->local.domain, &surveyor);
    sim->next_balancing = sim->steps + FEWEST_STEPS_BETWEEN;
    return s.status;
}
