#include "engine/minimize.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/parts.h"
#include "engine/repartition.h"
#include "forces/evaluate.h"
#include "forces/forces.h"
#include "forces/sites.h"
#include "forces/sums.h"
#include "kernels/pass/minimizer.h"

enum { MEMORY = 8, MOST_BACKTRACKS = 10, MOST_PARTING_STEPS = 300, STEPS_PER_LINE = 200 };

/* The per-atom vectors of L-BFGS. Each step of the history has its move, and the change of the
 * gradient over it. The latest force stands in place of the velocities. */
enum {
    LATEST = TES_VELOCITY_COLUMN,
    VELOCITY,
    ORIGIN,
    FORCE,
    DIRECTION,
    MOVE,
    GRADIENT_CHANGE = MOVE + MEMORY,
    COLUMNS = GRADIENT_CHANGE + MEMORY
};

/* In kJ/mol/nm. A stronger force is a clash, of which a curvature says nothing. */
static const double CLASH = 1e5;

/* In nm^2 mol/kJ. Steepest descent with this gain is stable for any bond. */
static const double SAFE_GAIN = 1e-7;

/* In nm, for atoms; see tes_structure's length. Constraints can be restored after such a move. */
static const double LONGEST_MOVE = 0.03;

typedef struct {
    double energy, square; /* `square` is the force's. Both are infinite if either is not finite. */
    double strongest;
    double largest; /* The strongest along the surface that the constraints leave. */
} sample;

typedef struct {
    tes_simulation *sim;
    sample here;
    int history, newest;
    double curvature[MEMORY]; /* Each move times its change of the gradient. */
    double gain;
    double largest; /* The longest vector that the last axpby() wrote. */
} descent;

int tes_declare_minimizer(tes_registry *registry)
{
    return tes_declare_per_atom(registry, "minimizer", COLUMNS, 0);
}

static tes_atom_extras columns_of(const descent *d)
{
    return tes_local_extras(&d->sim->partition.local, d->sim->minimizer_column);
}

/* Sets a column to a x + b y, and returns its product with another. */
static double axpby(descent *d, int to, double a, int x, double b, int y, int against)
{
    tes_local *local = &d->sim->partition.local;
    double tally[TES_TALLIES];
    tes_tally_all(local, TES_PASS_axpby, &(tes_axpby_args){columns_of(d), to, a, x, b, y, against},
                  local->owned, tally);
    /* Ranks that rounded differently would take different branches. */
    tes_broadcast(local->comm, tally, 2 * sizeof *tally);
    d->largest = sqrt(tally[1]);
    return tally[0];
}

static void copy_positions(const descent *d, int column, bool restoring)
{
    tes_local *local = &d->sim->partition.local;
    TES_EACH(local, copy_positions, local->owned, columns_of(d), column, restoring);
}

static tes_status evaluate(descent *d, tes_gradient_args how, sample *found, tes_error *err)
{
    tes_simulation *sim = d->sim;
    tes_watchdog_expect(sim->watchdog, true);
    TES_TRY(tes_repartition(sim, err));
    double *sums = tes_evaluate(&sim->forces, TES_ENERGIES | TES_UNFITTED), strongest[TES_TALLIES];
    tes_tally_all(&sim->partition.local, TES_PASS_gradient, &how, sim->partition.local.groups,
                  strongest);
    tes_coupled_correct_velocities(&sim->stepper.coupled, &sim->partition.local, 0, false);
    const double square = axpby(d, LATEST, 1, LATEST, 0, 0, LATEST);
    *found = (sample){tes_total_energy(&sim->model, sums), square, strongest[0], d->largest};
    free(sums);
    if (!isfinite(found->energy + found->square)) found->energy = found->square = INFINITY;
    tes_broadcast(sim->comm, found, sizeof *found);
    return tes_forces_check(&sim->forces, err);
}

/* Moves the atoms from the origin by a multiple of a column. False, and back at the origin, if the
 * constraints fail. */
static bool move(descent *d, double scale, int column)
{
    tes_simulation *sim = d->sim;
    tes_local *local = &sim->partition.local;
    const tes_step_rule rule = {.dt = 1, .inv_dt = 1, .tolerance = 1e-10};
    copy_positions(d, ORIGIN, true);
    axpby(d, LATEST, scale, column, 0, 0, LATEST);
    tes_clear_forces(&sim->forces);
    TES_COPY(sim->backend, local->view.step_state, &sim->partition.start_state, 1);
    sim->backend->ops->advance(sim->backend, &local->view, &rule, tes_group_count(local),
                               tes_owned_count(local));

    int64_t failed;
    TES_COPY(sim->backend, &failed, &local->view.step_state->unconverged, 1);
    MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT64_T, MPI_MAX, sim->comm);
    if (failed || !tes_coupled_settle(&sim->stepper.coupled, local)) {
        copy_positions(d, ORIGIN, true);
        return false;
    }
    tes_place_all_sites(&sim->partition);
    return true;
}

static bool has_clash(const sample *at)
{
    return isinf(at->energy) || at->strongest > CLASH;
}

/* Parts overlapping atoms by steepest descent with capped forces, whatever the energy does. Noise
 * parts those that coincide. */
static tes_status part_clashes(descent *d, tes_error *err)
{
    for (int attempt = 0; attempt < MOST_PARTING_STEPS && has_clash(&d->here); attempt++) {
        const tes_gradient_args how = {CLASH, isinf(d->here.energy) ? CLASH / 10 : 0, attempt};
        TES_TRY(evaluate(d, how, &d->here, err));
        copy_positions(d, ORIGIN, false);
        move(d, SAFE_GAIN, LATEST);
    }
    TES_TRY(evaluate(d, (tes_gradient_args){.strongest = INFINITY}, &d->here, err));
    if (isinf(d->here.energy))
        return TES_FAIL(err, TES_EUNSTABLE,
                        "the energy stays infinite: some particles overlap and cannot be parted");
    return TES_OK;
}

static int history_slot(const descent *d, int age)
{
    return tes_modulo(d->newest - age, MEMORY);
}

/* The two-loop recursion of L-BFGS. Returns the rate at which the energy falls along the direction.
 */
static double find_direction(descent *d)
{
    const int count = tes_clamp(d->history, 0, MEMORY);
    double alpha[MEMORY], product = axpby(d, DIRECTION, 1, FORCE, 0, 0, MOVE + history_slot(d, 0));
    for (int age = 0; age < count; age++) {
        alpha[age] = product / d->curvature[history_slot(d, age)];
        product = axpby(d, DIRECTION, 1, DIRECTION, -alpha[age],
                        GRADIENT_CHANGE + history_slot(d, age), MOVE + history_slot(d, age + 1));
    }
    product = axpby(d, DIRECTION, d->gain, DIRECTION, 0, 0,
                    count ? GRADIENT_CHANGE + history_slot(d, count - 1) : FORCE);
    for (int age = count - 1; age >= 0; age--)
        product = axpby(
            d, DIRECTION, 1, DIRECTION, alpha[age] - product / d->curvature[history_slot(d, age)],
            MOVE + history_slot(d, age), age ? GRADIENT_CHANGE + history_slot(d, age - 1) : FORCE);
    return product;
}

/* Keeps the step just taken, if the energy curves upwards along it. */
static void add_to_history(descent *d)
{
    const int k = history_slot(d, -1);
    copy_positions(d, MOVE + k, false);
    const double change_squared =
        axpby(d, GRADIENT_CHANGE + k, 1, FORCE, -1, LATEST, GRADIENT_CHANGE + k);
    d->curvature[k] = axpby(d, MOVE + k, 1, MOVE + k, -1, ORIGIN, GRADIENT_CHANGE + k);
    if (d->curvature[k] > 0) {
        d->gain = d->curvature[k] / change_squared;
        d->newest = k;
        d->history = tes_min(d->history + 1, MEMORY);
    } else {
        d->gain *= 2;
        d->history = tes_min(d->history, MEMORY - 1);
    }
}

static void accept_point(descent *d)
{
    copy_positions(d, ORIGIN, false);
    axpby(d, FORCE, 1, LATEST, 0, 0, FORCE);
}

/* Backtracks until the energy falls, by Armijo's rule. */
static tes_status step(descent *d, bool *fell, tes_error *err)
{
    const double slope = find_direction(d);
    double scale = fmin(1, LONGEST_MOVE * d->sim->model.structure.length / d->largest);
    *fell = false;
    for (int attempt = 0; attempt < MOST_BACKTRACKS && slope > 0 && !*fell; attempt++) {
        sample there = {.energy = INFINITY};
        if (move(d, scale, DIRECTION))
            TES_TRY(evaluate(d, (tes_gradient_args){.strongest = INFINITY}, &there, err));
        *fell = there.energy < d->here.energy - 1e-4 * scale * slope;
        if (*fell) d->here = there;
        scale /= 3;
    }
    if (!*fell) {
        copy_positions(d, ORIGIN, true);
        return TES_OK;
    }
    add_to_history(d);
    accept_point(d);
    return TES_OK;
}

static tes_status descend(descent *d, const tes_minimize_options *options, tes_minimum *minimum,
                          tes_error *err)
{
    const double components = fmax(3 * (double)d->sim->model.moving_atoms, 1);
    accept_point(d);
    for (bool stalled = false, is_stopped = false;; minimum->steps++) {
        minimum->energy = d->here.energy;
        minimum->rms_force = sqrt(d->here.square / components);
        minimum->outcome = stalled ? TES_STALLED : TES_OUT_OF_STEPS;
        minimum->largest_force = d->here.largest;
        if ((options->bounds_largest ? minimum->largest_force : minimum->rms_force) <=
            options->tolerance)
            minimum->outcome = TES_CONVERGED;
        if (minimum->outcome != TES_OUT_OF_STEPS || minimum->steps == options->most_steps ||
            is_stopped)
            return TES_OK;
        if (options->console && minimum->steps % STEPS_PER_LINE == 0) {
            fprintf(options->console, "step %" PRId64 ": %.3f kJ/mol, RMS force %.4g kJ/mol/nm\n",
                    minimum->steps, minimum->energy, minimum->rms_force);
            fflush(options->console);
        }
        bool fell;
        TES_TRY(step(d, &fell, err));
        is_stopped =
            fell && options->report && options->report(options->context, d->sim, d->here.energy);
        if (fell) continue;
        stalled = d->history == 0;
        d->history = 0;
    }
}

tes_status tes_minimize(tes_simulation *sim, const tes_minimize_options *options,
                        tes_minimum *minimum, tes_error *err)
{
    descent d = {.sim = sim, .gain = SAFE_GAIN};
    axpby(&d, VELOCITY, 1, LATEST, 0, 0, VELOCITY);

    tes_status status = evaluate(&d, (tes_gradient_args){.strongest = CLASH}, &d.here, err);
    *minimum = (tes_minimum){.first_energy = d.here.energy};
    const bool clashes = has_clash(&d.here);
    if (status == TES_OK) status = part_clashes(&d, err);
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
    if (status == TES_OK) axpby(&d, LATEST, 1, VELOCITY, 0, 0, VELOCITY);
    if (status == TES_OK) status = tes_repartition(sim, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}
