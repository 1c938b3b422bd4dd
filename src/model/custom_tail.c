#include "model/custom_tail.h"

#include <stdlib.h>

enum { MOST_KINDS = 1024, MOST_PANELS = 256 };
static const double FEWEST_PANELS = 8, MOST_EVALUATIONS = 2e7;

/* Errors, as shares of the integral of the energy's size. */
static const double CONVERGED = 1e-9, TOLERABLE = 1e-4;

/* Points on [0, 1] and their weights. Lobatto's include the ends, so that no step in the energy
 * hides there. Gauss's serve where an end lies at infinity. */
enum { POINTS = 5 };
static const double LOBATTO[POINTS][2] = {{0, 1 / 20.0},
                                          {0.17267316464601143, 49 / 180.0},
                                          {0.5, 16 / 45.0},
                                          {0.82732683535398857, 49 / 180.0},
                                          {1, 1 / 20.0}};
static const double GAUSS[POINTS][2] = {{0.046910077030668004, 0.11846344252809454},
                                        {0.23076534494715845, 0.23931433524968324},
                                        {0.5, 0.28444444444444444},
                                        {0.76923465505284155, 0.23931433524968324},
                                        {0.95308992296933200, 0.11846344252809454}};

/* Casts that this force cannot tell apart. */
typedef struct {
    int cast;
    double atoms;
} kind;

typedef struct {
    const tes_formulae *formulae;
    const tes_pair_formula *pair;
    kind *kind;
    int kinds;
    double atoms, *work;
} integral;

typedef struct {
    double from, width;
    tes_tail sum;
    double size, error;
} panel;

static void find_kinds(integral *in, double copies)
{
    const tes_pair_form *form = &in->pair->form;
    const double *numbers = in->formulae->numbers.at;
    tes_interner rows = {0};
    in->kind = tes_allocate((size_t)form->casts, sizeof *in->kind);
    for (int cast = 0; cast < form->casts; cast++) {
        const double *row = numbers + form->first_row + (int64_t)cast * form->row_width,
                     atoms = copies * numbers[in->pair->first_population + cast];
        const int32_t number =
            form->row_width ? tes_intern(&rows, row, (size_t)form->row_width * sizeof *row) : 0;
        if (number == in->kinds) in->kind[in->kinds++].cast = cast;
        in->kind[number].atoms += atoms;
        in->atoms += atoms;
    }
    free(tes_interner_finish(&rows));
}

/* OpenMM counts an atom as its own partner, unless there are interaction groups. */
static void add_shell(const integral *in, double r, double weight, panel *p)
{
    const kind *kinds = in->kind;
    double out[TES_PAIR_OUTPUTS];
    for (const kind *a = kinds; a < kinds + in->kinds; a++)
        for (const kind *b = kinds; b <= a; b++) {
            const double pairs = a != b
                                     ? a->atoms * b->atoms
                                     : a->atoms * (a->atoms + (in->pair->has_groups ? -1 : 1)) / 2;
            if (pairs == 0 || !tes_run_pair(in->formulae, in->formulae->numbers.at, in->pair,
                                            (int[]){a->cast, b->cast}, r * r, 1 / r, in->work, out))
                continue;
            const double scale = weight * r * r * pairs;
            p->size += fabs(scale * out[TES_PAIR_ENERGY]);
            p->sum.value[0] += scale * out[TES_PAIR_ENERGY];
            for (int k = 0; k < in->formulae->derivatives.count; k++)
                p->sum.value[1 + k] += scale * out[TES_PAIR_DERIVATIVES + k];
        }
}

/* Beyond the cutoff in cutoff / r, and within it what the switch takes away. */
static panel integrate(const integral *in, double from, double width)
{
    const tes_pair_form *form = &in->pair->form;
    panel p = {.from = from, .width = width};
    for (int k = 0; k < POINTS; k++) {
        const double *point = from == 0 ? GAUSS[k] : LOBATTO[k];
        const double x = from + width * point[0], weight = width * point[1];
        add_shell(in, form->cutoff / x, weight * form->cutoff / (x * x), &p);
        if (form->inv_switch_width == 0) continue;
        double unused;
        add_shell(in, form->switch_from + x / form->inv_switch_width,
                  weight / form->inv_switch_width * (1 - tes_switch(0, 1, x, &unused)), &p);
    }
    return p;
}

/* Halves the panel with the largest error, and returns the sum of all. */
static panel refine(const integral *in, panel *panels, int count)
{
    panel *worst = panels, *added = panels + count, total = {0};
    for (panel *p = panels; p < added; p++)
        if (p->error > worst->error) worst = p;
    const panel whole = *worst;
    const double half = whole.width / 2;
    *worst = integrate(in, whole.from, half);
    *added = integrate(in, whole.from + half, half);
    worst->error = added->error =
        half * FEWEST_PANELS > 1
            ? INFINITY
            : fabs(worst->sum.value[0] + added->sum.value[0] - whole.sum.value[0]);
    for (const panel *p = panels; p <= added; p++) {
        for (int k = 0; k < TES_COUNT_OF(total.sum.value); k++)
            total.sum.value[k] += p->sum.value[k];
        total.size += p->size;
        total.error += p->error / 2;
    }
    return total;
}

tes_tail tes_custom_tail(const tes_model *model, const tes_pair_formula *pair)
{
    integral in = {.formulae = &model->formulae,
                   .pair = pair,
                   .work = tes_allocate((size_t)pair->program.steps, sizeof(double))};
    find_kinds(&in, (double)tes_model_copy_count(model));
    const double evaluations = (double)POINTS * pow((double)in.kinds, 2),
                 most = fmin((double)MOST_PANELS, FEWEST_PANELS + MOST_EVALUATIONS / evaluations);
    panel *panels = tes_allocate(MOST_PANELS, sizeof *panels), total = {.width = 1, .error = 1};
    panels[0] = total;
    for (int count = 1; count < most && total.error > CONVERGED * total.size; count++)
        total = refine(&in, panels, count);
    const double scale =
        total.error <= TOLERABLE * total.size ? 4 * TES_PI * in.atoms / (in.atoms + 1) : NAN;
    for (int k = 0; k < TES_COUNT_OF(total.sum.value); k++) total.sum.value[k] *= scale;
    free(panels);
    free(in.kind);
    free(in.work);
    return total.sum;
}

tes_status tes_check_tails(const tes_system *system, const tes_model *model, tes_error *err)
{
    for (int64_t k = 0; k < model->formulae.pairs.count; k++) {
        const tes_pair_formula *pair = &model->formulae.pairs.at[k];
        const tes_force *force = &system->forces.at[pair->form.force];
        if (!pair->has_tail) continue;
        integral in = {.formulae = &model->formulae, .pair = pair};
        find_kinds(&in, 1);
        free(in.kind);
        if (in.kinds > MOST_KINDS)
            return TES_FAIL_AT(
                system, force->line,
                "force %d (%s): a long-range correction takes at most %d kinds of particle",
                pair->form.force, force->name, MOST_KINDS);
        if (!isfinite(tes_custom_tail(model, pair).value[0]))
            return TES_FAIL_AT(system, force->line,
                               "force %d (%s): its long-range correction does not converge; the "
                               "energy must be finite, and fall at least as 1/r^4",
                               pair->form.force, force->name);
    }
    return TES_OK;
}
