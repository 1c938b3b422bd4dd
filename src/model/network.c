#include "model/network.h"

#include <stdlib.h>

enum { ITERATIONS = 60 };

/* The matrix of how an impulse along one link stretches another, scaled to a unit diagonal. */
typedef struct {
    const tes_input_term *link;
    int64_t links;
    tes_dvec *direction; /* By link, scaled. */
    tes_dvec *push;      /* By atom; zero between calls. */
} coupling;

/* Replaces v with shift v + sign S v, normalised, and returns the length that it had. */
static double multiply(const coupling *c, double shift, double sign, double *v)
{
    for (int64_t k = 0; k < c->links; k++)
        for (int end = 0; end < 2; end++) {
            tes_dvec *push = &c->push[c->link[k].atom[end]];
            *push = tes_add_scaled(*push, (end ? v[k] : -v[k]) * c->link[k].type.parameter[1 + end],
                                   c->direction[k]);
        }
    double square = 0;
    for (int64_t k = 0; k < c->links; k++) {
        const int32_t *atom = c->link[k].atom;
        v[k] = shift * v[k] +
               sign * tes_dot(c->direction[k], tes_subtract(c->push[atom[1]], c->push[atom[0]]));
        square += v[k] * v[k];
    }
    for (int64_t k = 0; k < c->links; k++) {
        v[k] = tes_ratio_or_zero(v[k], sqrt(square));
        c->push[c->link[k].atom[0]] = c->push[c->link[k].atom[1]] = (tes_dvec){0, 0, 0};
    }
    return sqrt(square);
}

/* By power iteration. One product with S first removes what redundant constraints leave free. */
static double dominant(const coupling *c, double shift, double sign)
{
    double *v = tes_allocate((size_t)c->links, sizeof *v), value = 0;
    for (int64_t k = 0; k < c->links; k++)
        v[k] = tes_random_uniform(1, 0, k, 0, TES_RANDOM_JOLT) - 0.5;
    multiply(c, 0, 1, v);
    for (int k = 0; k < ITERATIONS; k++) value = multiply(c, shift, sign, v);
    free(v);
    return value;
}

static void estimate_spectrum(const tes_input *input, int64_t first, double spectrum[2])
{
    const tes_dvec *x = input->state.positions.at;
    const int64_t links = input->system.terms.count - first;
    const coupling c = {input->system.terms.at + first, links,
                        tes_allocate((size_t)links, sizeof(tes_dvec)),
                        tes_allocate((size_t)input->system.particles.count, sizeof(tes_dvec))};
    for (int64_t k = 0; k < links; k++) {
        const double *p = c.link[k].type.parameter;
        c.direction[k] =
            tes_scale(1 / sqrt(p[1] + p[2]),
                      tes_normalise(tes_subtract(x[c.link[k].atom[1]], x[c.link[k].atom[0]])));
    }
    spectrum[1] = dominant(&c, 0, 1);
    spectrum[0] = fmax(spectrum[1] - dominant(&c, spectrum[1], -1), spectrum[1] / 1000);
    free(c.direction);
    free(c.push);
}

void tes_add_links(tes_input *input, const tes_grouping *grouping, tes_model *model)
{
    tes_system *system = &input->system;
    const int64_t first = system->terms.count;
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const tes_input_constraint *constraint = &system->constraints.at[k];
        const tes_shape *a = &model->topology.shape[grouping->of[constraint->atom[0]].shape];
        const tes_shape *b = &model->topology.shape[grouping->of[constraint->atom[1]].shape];
        const tes_input_term link = {
            .type = {.kind = TES_TERM_LINK,
                     .parameter = {constraint->length, a->inv_mass[0], b->inv_mass[0]}},
            .atom = {constraint->atom[0], constraint->atom[1]},
            .line = constraint->line};
        if (a->is_linked) TES_APPEND(system->terms, link);
    }
    if (system->terms.count > first) estimate_spectrum(input, first, model->link_spectrum);
}
