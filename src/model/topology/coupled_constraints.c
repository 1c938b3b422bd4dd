#include "model/topology/coupled_constraints.h"

#include <stdlib.h>

#include "model/topology/patches.h"

enum { ITERATIONS = 60 };

/* The matrix of how an impulse along one constraint stretches another, scaled to a unit
 * diagonal. */
typedef struct {
    const tes_input_particle *particle;
    const tes_input_constraint *constraint;
    int64_t constraints;
    tes_dvec *direction; /* By constraint, scaled. */
    tes_dvec *push;      /* By atom; zero between calls. */
} coupling;

/* Replaces v with shift v + sign S v, normalised, and returns the length that it had. */
static double multiply(const coupling *c, double shift, double sign, double *v)
{
    for (int64_t k = 0; k < c->constraints; k++)
        for (int end = 0; end < 2; end++) {
            const int32_t atom = c->constraint[k].atom[end];
            c->push[atom] =
                tes_add_scaled(c->push[atom], (end ? v[k] : -v[k]) * (1 / c->particle[atom].mass),
                               c->direction[k]);
        }
    double square = 0;
    for (int64_t k = 0; k < c->constraints; k++) {
        const int32_t *atom = c->constraint[k].atom;
        v[k] = shift * v[k] +
               sign * tes_dot(c->direction[k], tes_subtract(c->push[atom[1]], c->push[atom[0]]));
        square += v[k] * v[k];
    }
    for (int64_t k = 0; k < c->constraints; k++) {
        v[k] = tes_ratio_or_zero(v[k], sqrt(square));
        c->push[c->constraint[k].atom[0]] = c->push[c->constraint[k].atom[1]] = (tes_dvec){0, 0, 0};
    }
    return sqrt(square);
}

/* The dominant eigenvalue of shift + sign S, by power iteration. One product with S first removes
 * what redundant constraints leave free. */
static double dominant_eigenvalue(const coupling *c, double shift, double sign)
{
    double *v = tes_allocate((size_t)c->constraints, sizeof *v), value = 0;
    for (int64_t k = 0; k < c->constraints; k++)
        v[k] = tes_random_uniform(1, 0, k, 0, TES_RANDOM_PERTURBATION) - 0.5;
    multiply(c, 0, 1, v);
    for (int k = 0; k < ITERATIONS; k++) value = multiply(c, shift, sign, v);
    free(v);
    return value;
}

static void estimate_eigenvalues(const tes_constraint_network *network, const tes_dvec *x,
                                 double eigenvalues[2])
{
    const int64_t constraints = network->constraints.count;
    const coupling c = {network->system->particles.at, network->constraints.at, constraints,
                        tes_allocate((size_t)constraints, sizeof(tes_dvec)),
                        tes_allocate((size_t)network->system->particles.count, sizeof(tes_dvec))};
    for (int64_t k = 0; k < constraints; k++) {
        const int32_t *atom = c.constraint[k].atom;
        c.direction[k] =
            tes_scale(1 / sqrt(1 / c.particle[atom[0]].mass + 1 / c.particle[atom[1]].mass),
                      tes_normalise(tes_subtract(x[atom[1]], x[atom[0]])));
    }
    eigenvalues[1] = dominant_eigenvalue(&c, 0, 1);
    eigenvalues[0] =
        fmax(eigenvalues[1] - dominant_eigenvalue(&c, eigenvalues[1], -1), eigenvalues[1] / 1000);
    free(c.direction);
    free(c.push);
}

/* Directions count as dependent if one is within this sine of the others' line or plane. */
static const double FLATNESS = 0.1;

/* The directions of an atom's constraints to atoms that have not been set aside. */
typedef struct {
    int constraints, rank;
} directions;

typedef struct {
    const tes_dvec *position;
    const tes_constraint_network *network;
    bool *is_aside;
} graph;

static directions directions_of(const graph *g, int32_t atom)
{
    directions found = {0, 0};
    tes_dvec basis[3];
    for (int64_t k = g->network->first_link[atom]; k < g->network->first_link[atom + 1]; k++) {
        const int32_t partner = tes_linked_atom(g->network, k);
        if (g->is_aside[partner]) continue;
        found.constraints++;
        tes_dvec rest = tes_normalise(tes_subtract(g->position[partner], g->position[atom]));
        for (int b = 0; b < found.rank; b++)
            rest = tes_add_scaled(rest, -tes_dot(rest, basis[b]), basis[b]);
        if (found.rank < 3 && tes_length(rest) > FLATNESS)
            basis[found.rank++] = tes_normalise(rest);
    }
    return found;
}

/* Constraints that pull an atom in independent directions depend on no others, so such atoms are
 * set aside in turn. An atom that is left, with all its constraints in a plane, can move out of
 * that plane at no first-order cost, and no impulse along them brings it back. Returns one more
 * than its index, or 0. */
static int32_t find_singular_atom(const tes_constraint_network *network, const tes_dvec *position)
{
    const int32_t atoms = (int32_t)network->system->particles.count;
    const graph g = {position, network, tes_allocate((size_t)atoms, sizeof *g.is_aside)};
    TES_ARRAY(int32_t) waiting = {0};
    for (int32_t i = 0; i < atoms; i++) {
        TES_APPEND(waiting, i);
        while (waiting.count > 0) {
            const int32_t atom = waiting.at[--waiting.count];
            if (g.is_aside[atom]) continue;
            const directions own = directions_of(&g, atom);
            if (own.constraints > own.rank) continue;
            g.is_aside[atom] = true;
            for (int64_t k = network->first_link[atom]; k < network->first_link[atom + 1]; k++)
                TES_APPEND(waiting, tes_linked_atom(network, k));
        }
    }
    int32_t found = 0;
    for (int32_t i = 0; i < atoms && !found; i++)
        if (!g.is_aside[i] && directions_of(&g, i).rank < 3)
            found = tes_first_id_of(&network->system->repeats, i) + 1;
    free(waiting.at);
    free(g.is_aside);
    return found;
}

static void link_atoms(tes_constraint_network *network)
{
    const tes_input_constraint *constraint = network->constraints.at;
    const int64_t atoms = network->system->particles.count, ends = 2 * network->constraints.count;
    if (ends > INT32_MAX) tes_abort("the System has over 2^30 coupled constraints");
    int64_t *first = network->first_link = tes_allocate((size_t)atoms + 1, sizeof *first);
    network->link = tes_allocate((size_t)ends, sizeof *network->link);
    for (int64_t k = 0; k < ends; k++) first[constraint[k / 2].atom[k % 2]]++;
    for (int64_t i = 0; i < atoms; i++) first[i + 1] += first[i];
    for (int64_t k = 0; k < ends; k++)
        network->link[--first[constraint[k / 2].atom[k % 2]]] = (int32_t)k;
}

void tes_find_coupled_constraints(const tes_input *input, const tes_grouping *grouping,
                                  tes_model *model)
{
    const tes_system *system = &input->system;
    tes_constraint_network network = {.system = system};
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const tes_input_constraint *constraint = &system->constraints.at[k];
        if (model->topology.group_type[grouping->of[constraint->atom[0]].group_type].is_coupled)
            TES_APPEND(network.constraints, *constraint);
    }
    if (network.constraints.count == 0) return;
    link_atoms(&network);
    for (int64_t k = 0; k < network.constraints.count; k++)
        model->coupled_constraints +=
            tes_model_copy_count(model) *
            tes_instances_of(&system->repeats, network.constraints.at[k].atom[0]);
    tes_find_patches(&network, &model->patches);
    estimate_eigenvalues(&network, input->state.positions.at, model->coupling_eigenvalues);
    model->singular_atom = find_singular_atom(&network, input->state.positions.at);
    free(network.link);
    free(network.first_link);
    free(network.constraints.at);
}
