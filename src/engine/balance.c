#include "engine/balance.h"

#include "decomp/boundaries.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "engine/space.h"

/* Settling the boundaries takes a few repartitions, which must stay a small fraction of the time.
 */
enum { FEWEST_STEPS_BETWEEN = 500 };

typedef struct {
    tes_simulation *sim;
    tes_status status;
    tes_error *err;
} balancing;

double tes_pair_imbalance(tes_simulation *sim)
{
    return tes_imbalance_over(sim->comm, sim->partition.local.domain.ranks,
                              sim->partition.neighbours.work);
}

static double measure_imbalance(void *context)
{
    return ((balancing *)context)->sim->partition.imbalance;
}

static void move_boundaries(void *context, double damping)
{
    tes_simulation *sim = ((balancing *)context)->sim;
    tes_local *local = &sim->partition.local;
    const tes_load_histogram_args args =
        tes_load_histogram_of(&local->domain, tes_scratch(local, sizeof(tes_load_histogram)));
    tes_load_histogram own;
    TES_ZERO(local->backend, args.load_histogram, 1);
    tes_each(local, TES_PASS_load_histogram, &args, local->groups);
    TES_COPY(local->backend, &own, args.load_histogram, 1);
    tes_move_boundaries_over(local->comm, &local->domain, tes_partition_work(&sim->partition), &own,
                             damping);
}

tes_status tes_follow_boundaries(tes_simulation *sim, tes_error *err)
{
    tes_local_take_boundaries(&sim->partition.local);
    tes_plan_space(sim);
    return tes_repartition(sim, err);
}

static bool adopt_boundaries(void *context)
{
    balancing *s = context;
    s->status = tes_follow_boundaries(s->sim, s->err);
    return s->status == TES_OK;
}

/* What the boundaries could not cure last time is tolerated, so that they do not try again and
 * again. */
tes_status tes_balance(tes_simulation *sim, tes_error *err)
{
    if (!sim->plan.balances || sim->partition.steps < sim->partition.next_balancing) return TES_OK;
    const double imbalance = sim->partition.imbalance;
    if (imbalance <= sim->partition.incurable_imbalance + TES_TOLERATED_IMBALANCE) {
        sim->partition.incurable_imbalance = fmin(sim->partition.incurable_imbalance, imbalance);
        return TES_OK;
    }
    balancing s = {.sim = sim, .err = err};
    const tes_load_meter meter = {measure_imbalance, move_boundaries, adopt_boundaries, &s};
    sim->partition.incurable_imbalance =
        tes_settle_boundaries(&sim->partition.local.domain, &meter);
    sim->partition.next_balancing = sim->partition.steps + FEWEST_STEPS_BETWEEN;
    return s.status;
}

tes_status tes_simulation_end_interval(tes_simulation *sim, tes_error *err)
{
    if (sim->interval.steps == 0 && !sim->partition.has_jumped) return TES_OK;
    tes_watchdog_expect(sim->watchdog, true);
    tes_status status = tes_repartition(sim, err);
    if (status == TES_OK) status = tes_balance(sim, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}
