#include "model/ewald/level_error.h"

#include <stdlib.h>

#include "model/ewald/stencil.h"

/* The aliases are smooth, so they take fewer samples than a stencil. */
enum { ALIAS_SAMPLES = 16, ALIASES = 2 };

/* What a level's grid gets of a wave of the charges, along one axis. */
static double response(const tes_ewald_params *ewald, int level, int axis, double wave)
{
    const tes_levels *levels = &ewald->levels;
    double product = 1;
    for (int k = 0; k <= level; k++)
        product *= tes_window_transform(k == 0 ? &ewald->window : &levels->transfer,
                                        2 * TES_PI * wave / levels->size[k][axis]);
    return product;
}

/* What is known of one sample along one axis. */
typedef struct {
    double response2;
    double passed;            /* The share of its residual that the next level supplies. */
    double alias[ALIASES][2]; /* Over its own response; below and above. */
} axis_sample;

static axis_sample sample_at(const tes_ewald_params *ewald, int level, int axis, double wave)
{
    const tes_levels *levels = &ewald->levels;
    const double own = response(ewald, level, axis, wave);
    axis_sample sample = {.response2 = own * own};
    const double t =
        level + 1 < levels->count ? 2 * TES_PI * wave / levels->size[level + 1][axis] : 0;
    if (fabs(t) < TES_PI)
        sample.passed = pow(tes_window_transform(&levels->transfer, t), 2) *
                        tes_transfer_correction(&levels->transfer, t);
    return sample;
}

/* A spectrum of one level, with its samples along each axis. */
typedef struct {
    tes_spectrum spectrum;
    axis_sample *along[3];
    double measure; /* Of a point and its mirror image, in d^3k / (2 pi)^3. */
} sampled;

static sampled sample_spectrum(const tes_level_tables *tables, tes_spectrum spectrum, int level,
                               const tes_box *box)
{
    spectrum.tables = tables->data.at;
    sampled s = {.spectrum = spectrum,
                 .measure = 1 / (tes_box_volume(box) * tes_spectrum_points(&spectrum))};
    for (int axis = 0; axis < 3; axis++) {
        s.measure *= tables->ewald->levels.size[level][axis];
        s.along[axis] = tes_allocate((size_t)spectrum.count[axis], sizeof(axis_sample));
        for (int k = 0; k < spectrum.count[axis]; k++)
            s.along[axis][k] =
                sample_at(tables->ewald, level, axis, spectrum.tables[spectrum.wave[axis] + k]);
    }
    return s;
}

static void add_aliases(sampled *s, const tes_ewald_params *ewald, int level)
{
    const int *size = ewald->levels.size[level];
    for (int axis = 0; axis < 3; axis++)
        for (int k = 0; k < s->spectrum.count[axis]; k++) {
            const double wave = s->spectrum.tables[s->spectrum.wave[axis] + k];
            const double own = response(ewald, level, axis, wave);
            for (int j = 0; j < 2 * ALIASES; j++) {
                const int jump = (j % 2 ? 1 : -1) * (j / 2 + 1) * size[axis];
                s->along[axis][k].alias[j / 2][j % 2] =
                    response(ewald, level, axis, wave + jump) / own;
            }
        }
}

/* The potential that a wave of the charges gets from a point of the spectrum. */
static double potential_at(const sampled *s, const tes_box *box, int item, tes_dvec *k,
                           const axis_sample *sample[3])
{
    double value[TES_SPECTRUM_PARTS];
    int index[3];
    *k = tes_spectrum_at(&s->spectrum, box, item, 1, value);
    tes_indices_of(s->spectrum.count, item, index);
    double potential = value[0] * tes_box_volume(box);
    for (int axis = 0; axis < 3; axis++) {
        sample[axis] = &s->along[axis][index[axis]];
        potential *= sample[axis]->response2;
    }
    return potential;
}

static double missed_error(const sampled *residual, const tes_box *box, tes_screening screening)
{
    double error = 0;
    for (int item = 0; item < tes_spectrum_points(&residual->spectrum); item++) {
        const axis_sample *sample[3];
        tes_dvec k;
        double missed = potential_at(residual, box, item, &k, sample);
        missed *= 1 - sample[0]->passed * sample[1]->passed * sample[2]->passed;
        const double k2 = tes_dot(k, k);
        error += missed * missed * k2 * tes_structure_factor(screening, k2);
    }
    return residual->measure * error;
}

/* A source's alias acts through k, and a target's has its gradient taken at k + jump. */
static tes_mesh_error alias_error(const sampled *s, const int size[3], const tes_box *box,
                                  tes_screening screening)
{
    tes_mesh_error error = {0, 0};
    double ripple[3][ALIASES] = {{0}}; /* Of a charge's energy with itself, as it crosses a cell. */
    for (int item = 0; item < tes_spectrum_points(&s->spectrum); item++) {
        const axis_sample *sample[3];
        tes_dvec k;
        const double potential = potential_at(s, box, item, &k, sample), k2 = tes_dot(k, k);
        const double structure = tes_structure_factor(screening, k2);
        for (int axis = 0; axis < 3; axis++)
            for (int j = 0; j < 2 * ALIASES; j++) {
                const int jump = (j % 2 ? 1 : -1) * (j / 2 + 1) * size[axis];
                const tes_dvec far = tes_add_scaled(k, 2 * TES_PI * jump, box->dual[axis]);
                const double alias = potential * sample[axis]->alias[j / 2][j % 2];
                const double far2 = tes_dot(far, far);
                error.pair += s->measure * alias * alias *
                              (structure * far2 + tes_structure_factor(screening, far2) * k2);
                ripple[axis][j / 2] += s->measure * alias * structure / 2;
            }
    }
    for (int axis = 0; axis < 3; axis++)
        for (int m = 0; m < ALIASES; m++)
            error.self += 2 * pow(2 * TES_PI * (m + 1) * size[axis] / tes_box_height(box, axis) *
                                      ripple[axis][m],
                                  2);
    return error;
}

tes_mesh_error tes_level_error(const tes_model *model, const tes_ewald_params *ewald, int level)
{
    if (level < 0 || level >= TES_MOST_STENCILS) tes_abort("bug: level %d has no stencil", level);
    const tes_box *box = &model->box;
    const tes_sampling fine = tes_stencil_sampling(&ewald->levels, level);
    const tes_sampling coarse = {{ALIAS_SAMPLES, ALIAS_SAMPLES, ALIAS_SAMPLES}, true};
    tes_level_tables tables = {.ewald = ewald, .parts = 1};
    for (int k = 0; k <= level; k++) tes_add_stencil(&tables, k);
    const tes_spectrum left = tes_add_residual(&tables, level, &fine);
    const tes_spectrum above = tes_add_remainder(&tables, level + 1, &coarse);
    tes_fill_level_tables(&tables, box);

    sampled residual = sample_spectrum(&tables, left, level, box);
    sampled remainder = sample_spectrum(&tables, above, level + 1, box);
    add_aliases(&remainder, ewald, level + 1);
    const tes_screening screening = tes_screening_of(model, ewald->nb_set, &ewald->greens_function);
    tes_mesh_error error = alias_error(&remainder, ewald->levels.size[level + 1], box, screening);
    error.pair += missed_error(&residual, box, screening);
    for (int axis = 0; axis < 3; axis++) {
        free(residual.along[axis]);
        free(remainder.along[axis]);
    }
    tes_level_tables_free(&tables);
    return error;
}
