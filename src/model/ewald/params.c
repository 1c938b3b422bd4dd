#include "model/ewald/params.h"

#include "base/fit.h"

enum { PME_ORDER = 5, EWALD_ORDER = 6 };

/* A plain Ewald sum runs on a mesh with this many points to its shortest wave, where splines
 * interpolate to about 1e-6 of the force in single precision and 1e-8 in double. */
static const double EWALD_SINGLE_POINTS = 6, EWALD_DOUBLE_POINTS = 12;

/* The error of the pair force's polynomial, as a fraction of the bare Coulomb force at the
 * cutoff. */
static const double SINGLE_FIT_ERROR = 1e-5, DOUBLE_FIT_ERROR = 1e-10;

int tes_fft_size(double least)
{
    static const int FACTORS[] = {2, 3, 5, 7};
    for (int size = (int)fmin(ceil(least), 1 << 30);; size++) {
        int rest = size;
        for (int k = 0; k < TES_COUNT_OF(FACTORS); k++)
            while (rest % FACTORS[k] == 0) rest /= FACTORS[k];
        if (rest == 1) return size;
    }
}

static double smooth_force(const void *context, double offset)
{
    const tes_split *split = context;
    return tes_split_smooth_force(
        split, 0,
        fmin(fmax(split->centre.wide + offset, 0), nextafter(split->cutoff_squared.wide, 0)));
}

void tes_fit_pair_force(tes_split *split, double tolerance)
{
    const double cutoff2 = split->cutoff_squared.wide;

    for (int terms = 1; terms <= TES_SPLIT_TERMS; terms++) {
        double coefficient[TES_SPLIT_TERMS];
        const double error = tes_fit(smooth_force, split, cutoff2 / 2, terms, coefficient);
        if (error * pow(cutoff2, 1.5) > tolerance) continue;
        if (terms <= TES_UNCENTRED_TERMS)
            tes_shift_polynomial(coefficient, terms, -split->centre.wide);
        for (int k = 0; k < terms; k++) split->force[k] = tes_constant_make(coefficient[k]);
        split->terms = terms;
        const double edge = tes_split_variable(split, terms, cutoff2);
        double unused;
        tes_integrate_force(split->force, terms, edge,
                            tes_split_smooth(split, nextafter(cutoff2, 0), &unused),
                            split->integral);
        return;
    }
}

typedef struct {
    int order, point;
} spline;

/* One piece of a B-spline, by the recursion of Essmann et al., JCP 103, 8577. */
static double spline_piece(const void *context, double offset)
{
    const spline *wanted = context;
    const double t = offset + 0.5;
    double weight[TES_WINDOW_ORDER] = {1};
    for (int order = 2; order <= wanted->order; order++)
        for (int k = order - 1; k >= 0; k--)
            weight[k] =
                ((k > 0 ? (t + order - 1 - k) * weight[k - 1] : 0) + (k + 1 - t) * weight[k]) /
                (order - 1);
    return weight[wanted->point];
}

static tes_window spline_window(int order)
{
    tes_window window = {.order = order};
    for (int point = 0; point < order; point++) {
        double coefficient[TES_WINDOW_ORDER];
        tes_fit(spline_piece, &(spline){order, point}, 0.5, order, coefficient);
        for (int k = 0; k < order; k++) window.piece[point][k] = tes_constant_make(coefficient[k]);
    }
    return window;
}

/* `density` is relative to that of a mesh of charges. */
static tes_ewald_params spline_ewald(const tes_model *model, int nb_set,
                                     const tes_pinned_mesh *pinned, double density)
{
    const tes_nonbonded *settings = &model->nb_set[nb_set].settings;
    const double alpha =
        pinned->alpha != 0 ? pinned->alpha : sqrt(-log(2 * settings->tolerance)) / settings->cutoff;
    tes_ewald_params ewald = {.nb_set = nb_set,
                              .greens_function.alpha = alpha,
                              .window = spline_window(pinned->order ? pinned->order : PME_ORDER)};
    for (int axis = 0; axis < 3; axis++) {
        const double length = density * tes_component(model->default_box.edge[axis], axis);
        ewald.size[axis] =
            pinned->alpha != 0
                ? pinned->size[axis]
                : tes_fft_size(fmax(6, 2 * alpha * length / (3 * pow(settings->tolerance, 0.2))));
    }
    return ewald;
}

static double ewald_error(double alpha_length, int waves)
{
    return 0.05 * sqrt(alpha_length) * waves * exp(-pow(TES_PI * waves / alpha_length, 2));
}

/* OpenMM's count of wave vectors: the first past the error's peak that is within the tolerance,
 * raised to odd. */
static int ewald_waves(double alpha_length, double tolerance)
{
    int waves = 10;
    while (waves > 0 && ewald_error(alpha_length, waves) <= tolerance) waves--;
    while (ewald_error(alpha_length, waves) > tolerance) waves++;
    return waves | 1;
}

tes_ewald_params tes_ewald_pme(const tes_model *model, int nb_set, bool single)
{
    const tes_nonbonded *settings = &model->nb_set[nb_set].settings;
    tes_ewald_params ewald = spline_ewald(model, nb_set, &settings->mesh, 1);
    const double alpha = ewald.greens_function.alpha, cutoff2 = settings->cutoff * settings->cutoff;
    ewald.split = (tes_split){.cutoff_squared = tes_constant_make(cutoff2),
                              .centre = tes_constant_make(cutoff2 / 2),
                              .alpha = tes_constant_make(alpha)};
    ewald.short_volume = TES_PI / (alpha * alpha);
    tes_fit_pair_force(&ewald.split, single ? SINGLE_FIT_ERROR : DOUBLE_FIT_ERROR);
    if (settings->method != TES_EWALD) return ewald;

    ewald.window = spline_window(EWALD_ORDER);
    for (int axis = 0; axis < 3; axis++) {
        ewald.waves[axis] = ewald_waves(alpha * tes_component(model->default_box.edge[axis], axis),
                                        settings->tolerance);
        ewald.size[axis] = 2 * tes_fft_size((single ? EWALD_SINGLE_POINTS : EWALD_DOUBLE_POINTS) *
                                            ewald.waves[axis] / 2);
    }
    return ewald;
}

tes_ewald_params tes_ewald_ljpme(const tes_model *model, int nb_set)
{
    tes_ewald_params ewald =
        spline_ewald(model, nb_set, &model->nb_set[nb_set].settings.lj_mesh, 0.5);
    ewald.greens_function.kind = TES_DISPERSION;
    return ewald;
}

const tes_moments *tes_ewald_sources(const tes_ewald_params *ewald, const tes_model *model)
{
    const tes_nb_set *nb_set = &model->nb_set[ewald->nb_set];
    return ewald->greens_function.kind == TES_DISPERSION ? &nb_set->root_c6 : &nb_set->charge;
}

/* Integrates by the midpoint rule over one half, since the window is even. */
double tes_window_transform(const tes_window *window, double t)
{
    enum { STEPS_PER_CELL = 64 };
    const double dx = 1.0 / (double)STEPS_PER_CELL, twice_cosine = 2 * cos(t * dx);
    double sum = 0, wave = cos(t * (window->order - dx) / 2),
           before = cos(t * (window->order + dx) / 2);
    for (int step = 0; step < window->order * STEPS_PER_CELL / 2; step++) {
        const double offset = 0.5 - (step % STEPS_PER_CELL + 0.5) * dx,
                     next = twice_cosine * wave - before;
        sum +=
            wave * tes_polynomial(window->piece[step / STEPS_PER_CELL], TES_WINDOW_TERMS, offset);
        before = wave;
        wave = next;
    }
    return 2 * dx * sum;
}

/* Smooth PME's moduli, which make the mesh exact for charges on grid points. */
static void spline_moduli(const tes_ewald_params *ewald, int axis, double *modulus)
{
    const int size = ewald->size[axis], order = ewald->window.order;
    double weight[TES_WINDOW_ORDER];
    tes_window_weights(&ewald->window, order, -0.5, weight);
    for (int m = 0; m < size; m++) {
        double re = 0, im = 0;
        for (int k = 0; k < order; k++) {
            re += weight[k] * cos(2 * TES_PI * m * k / size);
            im += weight[k] * sin(2 * TES_PI * m * k / size);
        }
        modulus[m] = re * re + im * im;
    }
    /* An odd order vanishes at the Nyquist frequency; this is OpenMM's remedy. */
    for (int m = 0; m < size; m++)
        if (modulus[m] < 1e-7)
            modulus[m] = (modulus[(m + size - 1) % size] + modulus[(m + 1) % size]) / 2;
}

void tes_ewald_moduli(const tes_ewald_params *ewald, int axis, double *modulus)
{
    const int size = ewald->size[axis];
    if (ewald->window_c == 0) {
        spline_moduli(ewald, axis, modulus);
        return;
    }
    for (int m = 0; m < size; m++)
        modulus[m] =
            pow(tes_window_transform(&ewald->window, 2 * TES_PI * tes_min(m, size - m) / size), 2);
}

double tes_ewald_self_potential(const tes_ewald_params *ewald)
{
    if (ewald->greens_function.kind == TES_DISPERSION)
        return pow(ewald->greens_function.alpha, 6) / 6;
    double unused;
    return -tes_split_smooth(&ewald->split, 0, &unused);
}

double tes_ewald_background_potential(const tes_ewald_params *ewald, const tes_model *model)
{
    return -ewald->short_volume * tes_ewald_sources(ewald, model)->sum /
           tes_box_volume(&model->box);
}
