#include "model/scheme.h"

#include "base/fit.h"

enum { PME_ORDER = 5 };

/* Of the pair force's polynomial, as a fraction of the bare Coulomb force at the cutoff. */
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
        return;
    }
}

/* The weight of point *context, by the recursion of Essmann et al., JCP 103, 8577. */
static double spline_piece(const void *context, double offset)
{
    const double t = offset + 0.5;
    double weight[PME_ORDER] = {1};
    for (int order = 2; order <= PME_ORDER; order++)
        for (int k = order - 1; k >= 0; k--)
            weight[k] =
                ((k > 0 ? (t + order - 1 - k) * weight[k - 1] : 0) + (k + 1 - t) * weight[k]) /
                (order - 1);
    return weight[*(const int *)context];
}

static tes_window spline_window(void)
{
    tes_window window = {.order = PME_ORDER};
    for (int point = 0; point < PME_ORDER; point++) {
        double coefficient[PME_ORDER];
        tes_fit(spline_piece, &point, 0.5, PME_ORDER, coefficient);
        for (int k = 0; k < PME_ORDER; k++)
            window.piece[point][k] = tes_constant_make(coefficient[k]);
    }
    return window;
}

tes_scheme tes_scheme_pme(const tes_model *model, bool single)
{
    const tes_nonbonded *settings = &model->nonbonded;
    const bool pinned = settings->alpha != 0;
    const double alpha =
        pinned ? settings->alpha : sqrt(-log(2 * settings->tolerance)) / settings->cutoff;
    tes_scheme scheme = {
        .split = {.cutoff_squared = tes_constant_make(settings->cutoff * settings->cutoff),
                  .centre = tes_constant_make(settings->cutoff * settings->cutoff / 2),
                  .alpha = tes_constant_make(alpha)},
        .spectrum.alpha = alpha,
        .short_volume = TES_PI / (alpha * alpha),
        .window = spline_window(),
    };
    for (int axis = 0; axis < 3; axis++) {
        const double length = tes_component(model->default_box.edge[axis], axis);
        scheme.size[axis] =
            pinned
                ? settings->grid[axis]
                : tes_fft_size(fmax(6, 2 * alpha * length / (3 * pow(settings->tolerance, 0.2))));
    }
    tes_fit_pair_force(&scheme.split, single ? SINGLE_FIT_ERROR : DOUBLE_FIT_ERROR);
    return scheme;
}

/* By the midpoint rule over one half, since the window is even. */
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

/* Smooth PME's, which make the mesh exact for charges on grid points. */
static void spline_moduli(const tes_scheme *scheme, int axis, double *modulus)
{
    const int size = scheme->size[axis], order = scheme->window.order;
    double weight[TES_WINDOW_ORDER];
    tes_window_weights(&scheme->window, order, -0.5, weight);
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

void tes_scheme_moduli(const tes_scheme *scheme, int axis, double *modulus)
{
    const int size = scheme->size[axis];
    if (scheme->window_c == 0) {
        spline_moduli(scheme, axis, modulus);
        return;
    }
    for (int m = 0; m < size; m++)
        modulus[m] =
            pow(tes_window_transform(&scheme->window, 2 * TES_PI * tes_min(m, size - m) / size), 2);
}

double tes_scheme_constant_energy(const tes_scheme *scheme, const tes_model *model, double volume)
{
    double unused;
    return -tes_split_smooth(&scheme->split, 0, &unused) * model->charge_squares / 2 -
           scheme->short_volume * model->charge * model->charge / (2 * volume);
}
