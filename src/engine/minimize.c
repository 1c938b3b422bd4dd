#include "engine/minimize.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/state.h"
#include "pass/descent.h"

enum { MEMORY = 8, MOST_BACKTRACKS = 10, MOST_UNTANGLINGS = 300, STEPS_PER_LINE = 200 };

/* The atoms' baggage: each remembered step has its move, and the fall of the force over it. The
 * latest force stands in place of the velocities. */
enum {
    LATEST = TES_VELOCITY_COLUMN,
    VELOCITY,
    ORIGIN,
    FORCE,
    DIRECTION,
    MOVE,
    FALL = MOVE + MEMORY,
    COLUMNS = FALL + MEMORY
};

/* In kJ/mol/nm. A stronger force is a clash, of which a curvature says nothing. */
static const double CLASH = 1e5;

/* In nm^2 mol/kJ. Steepest descent with this gain is stable for any bond. */
static const double SAFE_GAIN = 1e-7;

/* In nm. Constraints can be restored after such a move. */
static const double LONGEST_MOVE = 0.03;

typedef struct {
    double energy, square; /* Of the force. Infinite if either is not finite. */
    double strongest;
} sample;

typedef struct {
    tes_simulation *sim;
    sample here;
    int remembered, newest;
    double curvature[MEMORY]; /* Each move times its fall. */
    double gain;
    double largest; /* Of the last blend. */
} descent;

/* Sets a column to a x + b y, and returns its product with another. */
static double blend(descent *d, int to, double a, int x, double b, int y, int against)
{
    tes_local *local = &d->sim->local;
    double tally[TES_TALLIES];
    tes_tally_all(local, TES_PASS_blend, &(tes_blend_args){local->baggage, to, a, x, b, y, against},
                  local->owned, tally);
    tes_broadcast(local->comm, tally,
                  2 * sizeof *tally); /* Ranks that rounded apart would part ways. */
    d->largest = sqrt(tally[1]);
    return tally[0];
}

static void recall(const descent *d, int column, bool restoring)
{
    tes_local *local = &d->sim->local;
    TES_EACH(local, recall, local->owned, local->baggage, column, restoring);
}

static tes_status evaluate(descent *d, tes_downhill_args how, sample *found, tes_error *err)
{
    tes_simulation *sim = d->sim;
    tes_watchdog_expect(sim->watchdog, true);
    TES_TRY(tes_repartition(sim, err));
    double *sums = tes_evaluate(sim, TES_ENERGIES | TES_UNFITTED), strongest[TES_TALLIES];
    tes_tally_all(&sim->local, TES_PASS_downhill, &how, sim->local.groups, strongest);
    tes_network_aim(&sim->network, &sim->local);
    tes_network_correct_velocities(&sim->network, &sim->local, 0, false);
    *found = (sample){tes_total_energy(&sim->model, sums),
                      blend(d, LATEST, 1, LATEST, 0, 0, LATEST), strongest[0]};
    free(sums);
    if (!isfinite(found->energy + found->square)) found->energy = found->square = INFINITY;
    tes_broadcast(sim->comm, found, sizeof *found);
    return tes_check_plugins(sim, err);
}

/* From the origin, by a multiple of a column. False, and back at the origin, if the constraints
 * fail. */
static bool move(descent *d, double scale, int column)
{
    tes_simulation *sim = d->sim;
    tes_local *local = &sim->local;
    const tes_step_rule rule = {.dt = 1, .inv_dt = 1, .tolerance = 1e-10};
    recall(d, ORIGIN, true);
    blend(d, LATEST, scale, column, 0, 0, LATEST);
    tes_clear_forces(sim);
    TES_COPY(sim->backend, local->view.clock, &sim->start.clock, 1);
    sim->backend->ops->advance(sim->backend, &local->view, &rule, local->groups, local->owned);

    int64_t failed;
    TES_COPY(sim->backend, &failed, &local->view.clock->unconverged, 1);
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT64_T, MPI_MAX, sim->comm);
    if (failed || !tes_network_settle(&sim->network, local)) {
        recall(d, ORIGIN, true);
        return false;
    }
    tes_place_all_sites(&sim->roll, local);
    return true;
}

static bool has_clash(const sample *at)
{
    return isinf(at->energy) || at->strongest > CLASH;
}

/* Parts overlapping atoms by steepest descent with capped forces, whatever the energy does. Noise
 * parts those that coincide. */
static tes_status untangle(descent *d, tes_error *err)
{
    for (int attempt = 0; attempt < MOST_UNTANGLINGS && has_clash(&d->here); attempt++) {
        const tes_downhill_args how = {CLASH, isinf(d->here.energy) ? CLASH / 10 : 0, attempt};
        TES_TRY(evaluate(d, how, &d->here, err));
        recall(d, ORIGIN, false);
        move(d, SAFE_GAIN, LATEST);
    }
    TES_TRY(evaluate(d, (tes_downhill_args){.strongest = INFINITY}, &d->here, err));
    if (isinf(d->here.energy))
        return TES_FAIL(err, TES_EUNSTABLE,
                        "the energy stays infinite: some particles overlap and cannot be parted");
    return TES_OK;
}

static int turn(const descent *d, int age)
{
    return tes_modulo(d->newest - age, MEMORY);
}

/* Nocedal's two loops. Returns the rate at which the energy falls along the direction. */
static double find_direction(descent *d)
{
    const int count = tes_clamp(d->remembered, 0, MEMORY);
    double share[MEMORY], product = blend(d, DIRECTION, 1, FORCE, 0, 0, MOVE + turn(d, 0));
    for (int age = 0; age < count; age++) {
        share[age] = product / d->curvature[turn(d, age)];
        product = blend(d, DIRECTION, 1, DIRECTION, -share[age], FALL + turn(d, age),
                        MOVE + turn(d, age + 1));
    }
    product =
        blend(d, DIRECTION, d->gain, DIRECTION, 0, 0, count ? FALL + turn(d, count - 1) : FORCE);
    for (int age = count - 1; age >= 0; age--)
        product =
            blend(d, DIRECTION, 1, DIRECTION, share[age] - product / d->curvature[turn(d, age)],
                  MOVE + turn(d, age), age ? FALL + turn(d, age - 1) : FORCE);
    return product;
}

/* Keeps the step just taken, if the energy curves upwards along it. */
static void remember(descent *d)
{
    const int k = turn(d, -1);
    recall(d, MOVE + k, false);
    const double fall2 = blend(d, FALL + k, 1, FORCE, -1, LATEST, FALL + k);
    d->curvature[k] = blend(d, MOVE + k, 1, MOVE + k, -1, ORIGIN, FALL + k);
    if (d->curvature[k] > 0) {
        d->gain = d->curvature[k] / fall2;
        d->newest = k;
        d->remembered = tes_min(d->remembered + 1, MEMORY);
    } else {
        d->gain *= 2;
        d->remembered = tes_min(d->remembered, MEMORY - 1);
    }
}

static void stand_here(descent *d)
{
    recall(d, ORIGIN, false);
    blend(d, FORCE, 1, LATEST, 0, 0, FORCE);
}

/* Backtracks until the energy falls, by Armijo's rule. */
static tes_status step(descent *d, bool *fell, tes_error *err)
{
    const double slope = find_direction(d);
    double scale = fmin(1, LONGEST_MOVE / d->largest);
    *fell = false;
    for (int attempt = 0; attempt < MOST_BACKTRACKS && slope > 0 && !*fell; attempt++) {
        sample there = {.energy = INFINITY};
        if (move(d, scale, DIRECTION))
            TES_TRY(evaluate(d, (tes_downhill_args){.strongest = INFINITY}, &there, err));
        *fell = there.energy < d->here.energy - 1e-4 * scale * slope;
        if (*fell) d->here = there;
        scale /= 3;
    }
    if (!*fell) {
        recall(d, ORIGIN, true);
        return TES_OK;
    }
    remember(d);
    stand_here(d);
    return TES_OK;
}

static tes_status descend(descent *d, const tes_minimize_options *options, tes_minimum *minimum,
                          tes_error *err)
{
    const double components = fmax(3 * (double)d->sim->model.moving_atoms, 1);
    stand_here(d);
    for (bool stalled = false;; minimum->steps++) {
        minimum->energy = d->here.energy;
        minimum->rms_force = sqrt(d->here.square / components);
        minimum->outcome = stalled ? TES_STALLED : TES_OUT_OF_STEPS;
        if (minimum->rms_force <= options->tolerance) minimum->outcome = TES_CONVERGED;
        if (minimum->outcome != TES_OUT_OF_STEPS || minimum->steps == options->most_steps)
            return TES_OK;
        if (options->console && minimum->steps % STEPS_PER_LINE == 0) {
            fprintf(options->console, "step %" PRId64 ": %.3f kJ/mol, RMS force %.4g kJ/mol/nm\n",
                    minimum->steps, minimum->energy, minimum->rms_force);
            fflush(options->console);
        }
        bool fell;
        TES_TRY(step(d, &fell, err));
        if (fell) continue;
        stalled = d->remembered == 0;
        d->remembered = 0;
    }
}

tes_status tes_minimize(tes_simulation *sim, const tes_minimize_options *options,
                        tes_minimum *minimum, tes_error *err)
{
    tes_local *local = &sim->local;
    local->baggage.width = COLUMNS;
    TES_RESERVE(sim->backend, local->baggage.at, (int64_t)local->owned * COLUMNS);
    TES_ZERO(sim->backend, local->baggage.at, (int64_t)local->owned * COLUMNS);
    descent d = {.sim = sim, .gain = SAFE_GAIN};
    blend(&d, VELOCITY, 1, LATEST, 0, 0, VELOCITY);

    tes_status status = evaluate(&d, (tes_downhill_args){.strongest = CLASH}, &d.here, err);
    *minimum = (tes_minimum){.first_energy = d.here.energy};
    const bool clashes = has_clash(&d.here);
    if (status == TES_OK) status = untangle(&d, err);
    if (status == TES_OK && options->console && clashes)
        fprintf(options->console, "parted clashes first, from %.6g kJ/mol\n",
                minimum->first_energy);
    if (status == TES_OK) status = descend(&d, options, minimum, err);
    if (status == TES_OK && minimum->outcome == TES_STALLED && d.here.strongest > CLASH)
        status = TES_FAIL(
            err, TES_EUNSTABLE,
            "a force of %.2g kJ/mol/nm remains, at an energy of %.4g kJ/mol; particles are "
            "entangled, or opposite charges without a repulsion have met",
            d.here.strongest, d.here.energy);
    if (status == TES_OK) blend(&d, LATEST, 1, VELOCITY, 0, 0, VELOCITY);
    local->baggage.width = 0;
    if (status == TES_OK) status = tes_repartition(sim, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}
