#include "model/structure.h"

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"

/* A sample is a ball of about 1000 atoms, faded towards its surface so that cutting molecules adds
 * little charge. Its radius is given in atomic spacings, and in grid points. */
enum { SAMPLES = TES_SURVEYED_BALLS, POINTS = 64, ROW = POINTS + 2, REALS = POINTS * POINTS * ROW };
static const double RADIUS_IN_ATOMS = 6.2, RADIUS_IN_POINTS = 24;

/* Up to this mode, a wave is over four atomic spacings long. */
enum { LONG_WAVES = 4 };

/* The structure factor that marks a Bragg peak. A liquid's highest is about 10, and a crystal's
 * about 300. */
static const double BRAGG_PEAK = 60;

/* Above this filled fraction, slices of the box differ by chance alone. */
static const double EVENLY_FILLED = 0.95;

/* With fewer atoms in a cell, its count says more of the cell than of the density. */
static const double FEWEST_IN_CELL = 3;

/* Counts each atom's companions in cells of about this width, in nm. */
static double local_density(const tes_state *state, double width, bool wraps)
{
    double cells[3];
    for (int axis = 0; axis < 3; axis++)
        cells[axis] = ceil(tes_box_height(&state->box, axis) / width);
    int64_t *occupancy = tes_allocate((size_t)state->positions.count, sizeof *occupancy);
    tes_interner occupied = {0};
    double companions = 0;
    for (int64_t i = 0; i < state->positions.count; i++) {
        int64_t cell[3];
        for (int axis = 0; axis < 3; axis++) {
            const double s = tes_box_fraction(&state->box, axis, state->positions.at[i]);
            cell[axis] = (int64_t)floor((wraps ? s - floor(s) : s) * cells[axis]);
        }
        companions += 2 * (double)occupancy[tes_intern(&occupied, cell, sizeof cell)]++ + 1;
    }
    free(tes_interner_finish(&occupied));
    free(occupancy);
    const double cell_volume = tes_box_volume(&state->box) / (cells[0] * cells[1] * cells[2]);
    return companions / (double)state->positions.count / cell_volume;
}

/* How far the forces reach. Stores whether any is periodic. */
static double range_of(const tes_input *input, bool *wraps)
{
    const tes_system *system = &input->system;
    double range = 0;
    *wraps = system->nb_sets == 0;
    for (const tes_nonbonded *own = system->nonbonded; own < system->nonbonded + system->nb_sets;
         own++) {
        range = fmax(range, own->method == TES_NO_CUTOFF ? INFINITY : own->cutoff);
        *wraps |= own->method >= TES_CUTOFF_PERIODIC;
    }
    return fmin(system->nb_sets ? range : INFINITY, tes_box_width(&input->state.box) / 2);
}

static double mean_density(const tes_input *input)
{
    return (double)tes_system_atoms(&input->system) / tes_box_volume(&input->state.box);
}

/* The local density is not known yet. The mean is lower, so its ball holds the right one. */
tes_survey tes_plan_survey(const tes_input *input)
{
    static const double MOST_WIDTHS = 6;
    const double range = range_of(input, &(bool){false}), density = mean_density(input);
    double width = 1;
    while (density * pow(width, 3) < FEWEST_IN_CELL && 4 * width <= range) width *= 2;
    return (tes_survey){.width = width,
                        .ball_radius = fmin(RADIUS_IN_ATOMS / cbrt(density), MOST_WIDTHS * width)};
}

static double surveyed_density(const tes_input *input)
{
    const tes_survey *survey = &input->state.survey;
    tes_state cells = {.box = input->state.box};
    for (int64_t k = 0; k < survey->atoms.count; k++)
        if (survey->atoms.at[k].is_in_cell)
            TES_APPEND(cells.positions, survey->atoms.at[k].position);
    const double density =
        cells.positions.count ? local_density(&cells, survey->width, true) : mean_density(input);
    free(cells.positions.at);
    return density;
}

/* Cells start at 1 nm, and widen where both the particles' spacing and the forces' range are
 * longer. Returns their width. */
static double measure_density(const tes_input *input, double *density)
{
    if (input->system.repeats.blocks.count) {
        *density = surveyed_density(input);
        return input->state.survey.width;
    }
    bool wraps;
    const double range = range_of(input, &wraps);
    double width = 1;
    *density = local_density(&input->state, width, wraps);
    while (*density * pow(width, 3) < FEWEST_IN_CELL && 4 * width <= range) {
        width *= 2;
        *density = local_density(&input->state, width, wraps);
    }
    return width;
}

/* The filled fraction of an axis, in slices of about this width. A slice that is thinly filled, as
 * by vapour, counts for little. */
static double filled_fraction(const tes_state *state, int axis, double width)
{
    const int slices = (int)ceil(tes_box_height(&state->box, axis) / width);
    const int64_t *surveyed =
        state->survey.slices[axis].count ? state->survey.slices[axis].at : NULL;
    int64_t *atoms = tes_allocate((size_t)slices, sizeof *atoms);
    for (int64_t i = 0; i < state->positions.count && !surveyed; i++) {
        const double s = tes_box_fraction(&state->box, axis, state->positions.at[i]);
        atoms[tes_min((int)((s - floor(s)) * slices), slices - 1)]++;
    }
    double sum = 0, squares = 0;
    for (int k = 0; k < slices; k++) {
        const double own = (double)(surveyed ? surveyed[k] : atoms[k]);
        sum += own;
        squares += own * own;
    }
    free(atoms);
    const double fraction = sum * sum / squares / slices;
    return fraction > EVENLY_FILLED ? 1 : fraction;
}

typedef struct {
    const tes_box *box;
    double radius;
    double reach[3]; /* From the centre, in box edges. */
    double *grid;
    double charge_squares;
} sample;

static void add_charge(sample *s, tes_dvec from_centre, double charge)
{
    const double inside = 1 - tes_dot(from_centre, from_centre) / (s->radius * s->radius);
    if (inside <= 0) return;
    charge *= inside * inside;
    s->charge_squares += charge * charge;
    for (int corner = 0; corner < 8; corner++) {
        int point[3];
        double fraction = 1;
        for (int axis = 0; axis < 3; axis++) {
            const double at = (tes_component(from_centre, axis) / s->radius + 1) * RADIUS_IN_POINTS;
            point[axis] = (int)at + (corner >> axis & 1);
            fraction *= 1 - fabs(at - point[axis]);
        }
        s->grid[(point[0] * POINTS + point[1]) * ROW + point[2]] += fraction * charge;
    }
}

static void add_images(sample *s, tes_dvec from_centre, double charge)
{
    double first[3];
    int count[3];
    for (int axis = 0; axis < 3; axis++) {
        const double fraction = tes_box_fraction(s->box, axis, from_centre);
        first[axis] = fraction - floor(fraction + s->reach[axis]);
        count[axis] = (int)ceil(s->reach[axis] - first[axis]);
    }
    for (int a = 0; a < count[0]; a++)
        for (int b = 0; b < count[1]; b++)
            for (int c = 0; c < count[2]; c++)
                add_charge(s, tes_box_point(s->box, first[0] + a, first[1] + b, first[2] + c),
                           charge);
}

static void take_sample(sample *s, const tes_input *input, int nb_set, int number)
{
    const tes_state *state = &input->state;
    const tes_input_nonbonded *charges = input->system.charges[nb_set].at;
    memset(s->grid, 0, REALS * sizeof *s->grid);
    s->charge_squares = 0;
    if (input->system.repeats.blocks.count) {
        const tes_survey *survey = &state->survey;
        for (const tes_surveyed_atom *a = survey->atoms.at;
             a < survey->atoms.at + survey->atoms.count; a++)
            add_images(s, tes_subtract(a->position, survey->centre[number]),
                       charges[a->particle].charge);
        return;
    }
    const int64_t atoms = state->positions.count;
    const tes_dvec centre = state->positions.at[atoms * (2 * number + 1) / 2 / SAMPLES];
    for (int64_t i = 0; i < atoms; i++)
        add_images(s, tes_subtract(state->positions.at[i], centre), charges[i].charge);
}

static double power_of(const double *mode)
{
    return mode[0] * mode[0] + mode[1] * mode[1];
}

static double highest_power(const double *spectrum)
{
    double highest = 0;
    for (int k = 0; k < REALS; k += 2) highest = fmax(highest, power_of(spectrum + k));
    return highest;
}

static double mean_long_power(const double *spectrum)
{
    double sum = 0, modes = 0;
    for (int x = -LONG_WAVES; x <= LONG_WAVES; x++)
        for (int y = -LONG_WAVES; y <= LONG_WAVES; y++)
            for (int z = 0; x * x + y * y + z * z <= LONG_WAVES * LONG_WAVES; z++, modes++)
                sum += power_of(spectrum + 2 * z +
                                ((x + POINTS) % POINTS * POINTS + (y + POINTS) % POINTS) * ROW);
    return sum / modes;
}

tes_structure tes_structure_of(const tes_input *input, const int copies[3])
{
    tes_structure structure = {0};
    structure.length = measure_density(input, &structure.density);
    for (int axis = 0; axis < 3; axis++)
        structure.filled[axis] = filled_fraction(&input->state, axis, structure.length);
    if (input->system.charges[0].count == 0) return structure;

    sample s = {.box = &input->state.box,
                .radius = RADIUS_IN_ATOMS / cbrt(structure.density),
                .grid = tes_allocate(REALS, sizeof *s.grid)};
    if (input->system.repeats.blocks.count)
        s.radius = fmin(s.radius, input->state.survey.ball_radius);
    for (int axis = 0; axis < 3; axis++)
        s.reach[axis] = fmin(s.radius / tes_box_height(s.box, axis), copies[axis] / 2.0);
    fftw_make_planner_thread_safe(); /* Contexts may live on several threads. */
    fftw_plan plan =
        fftw_plan_dft_r2c_3d(POINTS, POINTS, POINTS, s.grid, (fftw_complex *)s.grid, FFTW_ESTIMATE);
    for (int nb_set = 0; nb_set < input->system.nb_sets; nb_set++) {
        double long_power = 0, charge_squares = 0;
        for (int k = 0; k < SAMPLES; k++) {
            take_sample(&s, input, nb_set, k);
            fftw_execute(plan);
            structure.is_crystal |= highest_power(s.grid) > BRAGG_PEAK * s.charge_squares;
            long_power += mean_long_power(s.grid);
            charge_squares += s.charge_squares;
        }
        if (charge_squares > 0)
            structure.unscreened = fmax(structure.unscreened, fmin(long_power / charge_squares, 1));
    }
    fftw_destroy_plan(plan);
    free(s.grid);
    return structure;
}
