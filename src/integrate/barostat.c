#include "integrate/barostat.h"

/* Water's compressibility, per bar. It sets the rate of rescaling and the first Monte Carlo step,
 * and no average.
 */
static const double COMPRESSIBILITY = 4.5e-5;

/* In nm, between molecules. */
static const double WATER_SPACING = 0.31;

/* A System with so many times a water molecule's volume for each particle is a gas. */
static const double GAS_DILUTION = 100;

/* As in OpenMM. */
static const double FIRST_STEP = 0.01, LONGEST_STEP = 0.3, STEP_RATIO = 1.1;
enum { TRIES_PER_REVIEW = 10 };

/* Keeps a State far from its pressure from being torn apart. */
static const double LARGEST_RESCALING = 0.01;

static void add_mode(tes_barostat_state *state, double x, double y, double z, double pressure)
{
    state->mode[state->modes++] = (tes_mode){.stretch = {x, y, z}, .pressure = pressure * TES_BAR};
}

static void add_modes(tes_barostat_state *state, const tes_barostat *barostat)
{
    const double pressure = barostat->pressure[0].value,
                 z = barostat->z_mode == TES_Z_KEEPS_VOLUME ? -1 : 0;
    if (barostat->kind == TES_ISOTROPIC) {
        add_mode(state, 1.0 / 3, 1.0 / 3, 1.0 / 3, pressure);
    } else if (barostat->kind == TES_MEMBRANE) {
        add_mode(state, barostat->xy_apart ? 1 : 0.5, barostat->xy_apart ? 0 : 0.5, z, pressure);
        if (barostat->xy_apart) add_mode(state, 0, 1, z, pressure);
        if (barostat->z_mode == TES_Z_FREE) add_mode(state, 0, 0, 1, barostat->pressure[2].value);
    } else {
        for (int axis = 0; axis < 3; axis++)
            if (!barostat->fixed[axis])
                add_mode(state, axis == 0, axis == 1, axis == 2, barostat->pressure[axis].value);
    }
    for (int k = 0; k < 3 && barostat->kind == TES_FLEXIBLE; k++)
        state->mode[state->modes++] = (tes_mode){.shear = {k / 2, k ? 2 : 1}};
}

static double largest_stretch(const tes_mode *mode)
{
    if (mode->shear[0] != mode->shear[1]) return 1;
    return fmax(fabs(mode->stretch[0]), fmax(fabs(mode->stretch[1]), fabs(mode->stretch[2])));
}

double tes_barostat_enthalpy(const tes_barostat *barostat, const tes_box *box)
{
    if (barostat->kind == TES_NO_BAROSTAT) return 0;
    const tes_setting *p = barostat->pressure;
    const double pressure =
        barostat->kind == TES_ANISOTROPIC ? (p[0].value + p[1].value + p[2].value) / 3 : p[0].value;
    return TES_BAR * (pressure * tes_box_volume(box) -
                      barostat->tension.value * box->edge[0].x * box->edge[1].y);
}

tes_barostat_state tes_barostat_state_make(const tes_model *model, double buffer)
{
    const tes_barostat *barostat = &model->controls.barostat;
    if (barostat->kind == TES_NO_BAROSTAT) return (tes_barostat_state){0};
    const tes_scaling_unit scaling_unit =
        barostat->by_atom || barostat->rescales ? TES_CONSTRAINED_GROUPS : TES_MOLECULES;
    const double cutoff = tes_model_cutoff(model);
    tes_barostat_state state = {
        .every = barostat->every,
        .scaling_unit = scaling_unit,
        .scaling_groups = (double)model->scaling_groups[scaling_unit].count,
        .thermal_energy = TES_BOLTZMANN * barostat->temperature.value,
        .tension = barostat->tension.value * TES_BAR,
        .reach = cutoff > 0 ? cutoff + buffer + 2 * model->scaling_groups[scaling_unit].radius : 0,
    };
    add_modes(&state, barostat);
    /* OpenMM's first step would be refused for thousands of steps in a large box. A coarse
     * model is as much softer than water as its particles are larger. */
    const double coarseness = model->buffer_scale > 1 ? model->buffer_scale / WATER_SPACING : 1;
    const double volume = tes_box_volume(&model->box) / pow(coarseness, 3);
    const double usual = sqrt(state.thermal_energy * COMPRESSIBILITY / TES_BAR / volume);
    const bool is_gas = volume > GAS_DILUTION * pow(WATER_SPACING, 3) * (double)model->atoms;
    /* OpenMM moves all of a flexible box's modes at once, where each here has to wait its turn. */
    const double of_gas = FIRST_STEP * (barostat->kind == TES_FLEXIBLE ? state.modes : 1);
    const double first = is_gas ? of_gas : fmin(FIRST_STEP, usual);
    for (tes_mode *mode = state.mode; mode < state.mode + state.modes; mode++) {
        mode->longest_step =
            fmin(LONGEST_STEP, log1p(buffer / fmax(state.reach, 1e-9)) / largest_stretch(mode));
        mode->step = fmin(first, mode->longest_step);
    }
    return state;
}

void tes_barostat_follow_settings(tes_barostat_state *state, const tes_barostat *barostat)
{
    if (state->modes == 0) return;
    tes_barostat_state fresh = {0};
    add_modes(&fresh, barostat);
    for (int k = 0; k < state->modes; k++) state->mode[k].pressure = fresh.mode[k].pressure;
    state->thermal_energy = TES_BOLTZMANN * barostat->temperature.value;
    state->tension = barostat->tension.value * TES_BAR;
}

void tes_barostat_declare(tes_barostat_state *state, tes_registry *registry)
{
    const unsigned flags = TES_SAVED | TES_ROLLED_BACK;
    tes_declare(registry, "moves", TES_VALUE(state->tries), flags);
    tes_declare(registry, "moves_accepted", TES_VALUE(state->successes), flags);
    tes_declare(registry, "mode_step", TES_MEMBER_VALUES(state->mode, step, state->modes), flags);
    tes_declare(registry, "mode_moves", TES_MEMBER_VALUES(state->mode, tries, state->modes), flags);
    tes_declare(registry, "mode_accepted", TES_MEMBER_VALUES(state->mode, successes, state->modes),
                flags);
}

static tes_box changed(const tes_box *box, const tes_mode *mode, double amount)
{
    tes_dvec edge[3];
    for (int k = 0; k < 3; k++) {
        double x[3];
        for (int axis = 0; axis < 3; axis++)
            x[axis] = tes_component(box->edge[k], axis) * exp(amount * mode->stretch[axis]);
        if (mode->shear[0] != mode->shear[1]) x[mode->shear[0]] += amount * x[mode->shear[1]];
        edge[k] = (tes_dvec){x[0], x[1], x[2]};
    }
    return tes_box_of(edge[0], edge[1], edge[2]);
}

enum { DRAW_MODE, DRAW_AMOUNT, DRAW_VERDICT, DRAW_NOISE };

static double draw(const tes_model *model, int64_t step, int what)
{
    return tes_random_uniform(model->controls.barostat.seed, step, 0, what, TES_RANDOM_BAROSTAT);
}

tes_box tes_barostat_propose(const tes_barostat_state *state, const tes_model *model, int64_t step,
                             int *mode)
{
    *mode = (int)(draw(model, step, DRAW_MODE) * state->modes);
    return changed(&model->box, &state->mode[*mode],
                   state->mode[*mode].step * (2 * draw(model, step, DRAW_AMOUNT) - 1));
}

static double area_of(const tes_box *box)
{
    return box->edge[0].x * box->edge[1].y;
}

/* Moves are even in logarithms and OpenMM's in the volume, hence one more scaling group. A flexible
 * box also has the measure of a cell that could rotate. */
static double enthalpy_of(const tes_barostat_state *state, const tes_model *model,
                          const tes_mode *mode, const tes_box *box)
{
    const double volume = tes_box_volume(box);
    const double shape = model->controls.barostat.kind == TES_FLEXIBLE
                             ? 2 * log(box->edge[0].x / box->edge[2].z)
                             : 0;
    return mode->pressure * volume - state->tension * area_of(box) -
           state->thermal_energy * ((state->scaling_groups + 1) * log(volume) + shape);
}

double tes_barostat_allowance(const tes_barostat_state *state, const tes_model *model, int64_t step,
                              int mode, const tes_box *trial)
{
    const tes_mode *own = &state->mode[mode];
    return enthalpy_of(state, model, own, &model->box) - enthalpy_of(state, model, own, trial) -
           state->thermal_energy * log(draw(model, step, DRAW_VERDICT));
}

void tes_barostat_count(tes_barostat_state *state, int mode, bool accepted)
{
    tes_mode *own = &state->mode[mode];
    state->tries++;
    state->successes += accepted;
    own->tries++;
    own->successes += accepted;

    const double fraction = (double)own->successes / own->tries;
    if (own->tries >= TRIES_PER_REVIEW && fabs(fraction - 0.5) > 0.25) {
        own->step = fmin(fraction < 0.5 ? own->step / STEP_RATIO : own->step * STEP_RATIO,
                         own->longest_step);
        own->tries = own->successes = 0;
    }
}

static double compressibility_of(const tes_barostat *barostat, const tes_mode *mode)
{
    const double stated = barostat->compressibility[mode->stretch[0] > 0   ? 0
                                                    : mode->stretch[1] > 0 ? 1
                                                                           : 2];
    return stated > 0 ? stated : COMPRESSIBILITY;
}

/* Bernetti and Bussi, JCP 153, 114107, in the form that leaves the momenta alone. */
tes_box tes_barostat_rescale(const tes_barostat_state *state, const tes_model *model, int64_t step,
                             double dt, const double *pressure)
{
    const tes_barostat *barostat = &model->controls.barostat;
    const double volume = tes_box_volume(&model->box),
                 ideal = state->scaling_groups * state->thermal_energy / volume;
    tes_box box = model->box;
    for (int k = 0; k < state->modes; k++) {
        const tes_mode *mode = &state->mode[k];
        double excess = (mode->stretch[0] + mode->stretch[1]) * state->tension *
                        area_of(&model->box) / volume,
               square = 0;
        for (int axis = 0; axis < 3; axis++) {
            excess += mode->stretch[axis] * (ideal + pressure[axis] - mode->pressure);
            square += mode->stretch[axis] * mode->stretch[axis];
        }
        const double mobility = compressibility_of(barostat, mode) / TES_BAR * state->every * dt /
                                (3 * square * barostat->time);
        const double noise =
            tes_random_normal(barostat->seed, step, k, DRAW_NOISE, TES_RANDOM_BAROSTAT).x;
        const double amount =
            mobility * excess + noise * sqrt(2 * mobility * state->thermal_energy / volume);
        if (isfinite(amount))
            box = changed(&box, mode, fmin(fmax(amount, -LARGEST_RESCALING), LARGEST_RESCALING));
    }
    return box;
}

double tes_strain_between(const tes_box *from, const tes_box *to)
{
    double stretch = 0, shear = 0;
    for (int axis = 0; axis < 3; axis++) {
        const tes_dvec unit = tes_box_deform(from, to, (tes_dvec){axis == 0, axis == 1, axis == 2});
        stretch = fmax(stretch, fabs(tes_component(unit, axis) - 1));
        for (int other = 0; other < axis; other++) shear += fabs(tes_component(unit, other));
    }
    return stretch + shear;
}
