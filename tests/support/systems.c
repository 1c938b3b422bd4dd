#include "tests/support/systems.h"

#include <stdlib.h>
#include <string.h>

#include "system/custom_input.h"

generator seeded(int seed)
{
    return (generator){
        {0x330e, (unsigned short)(seed * 7919), (unsigned short)(seed * 104729 + 1)}};
}

double uniform(generator *random, double low, double high)
{
    return low + (high - low) * erand48(random->state);
}

tes_dvec random_vector(generator *random, double largest_component)
{
    const double x = uniform(random, -1, 1), y = uniform(random, -1, 1);
    return tes_scale(largest_component, (tes_dvec){x, y, uniform(random, -1, 1)});
}

tes_box tilted_box(double size, double b_x, double c_x, double c_y)
{
    const double a = 1.1 * size, b = 1.05 * size;
    return tes_box_make((tes_dvec){a, 0, 0}, (tes_dvec){b_x * a, b, 0},
                        (tes_dvec){c_x * a, c_y * b, size});
}

tes_box shaped_box(box_shape shape, double size)
{
    const double o = size * 3 / sqrt(6), d = size * sqrt(2);
    switch (shape) {
    case OCTAHEDRON:
        return tes_box_make((tes_dvec){o, 0, 0}, (tes_dvec){o / 3, o * sqrt(8) / 3, 0},
                            (tes_dvec){-o / 3, o * sqrt(2) / 3, size});
    case DODECAHEDRON:
        return tes_box_make((tes_dvec){d, 0, 0}, (tes_dvec){0, d, 0},
                            (tes_dvec){d / 2, d / 2, size});
    case TILT_LIMIT: return tilted_box(size, 0.5, -0.5, 0.5);
    default:
        return tes_box_make((tes_dvec){size, 0, 0}, (tes_dvec){0, size, 0}, (tes_dvec){0, 0, size});
    }
}

tes_input empty_system(tes_box box, double cutoff)
{
    tes_input input = tes_input_empty();
    input.system.path = input.state.path = "test";
    input.system.box = input.state.box = box;
    input.state.positions_line = 1;
    input.system.nb_sets = 1;
    input.system.nonbonded[0] = (tes_nonbonded){.force = NONBONDED,
                                                .method = TES_PME,
                                                .dielectric = 78,
                                                .cutoff = cutoff,
                                                .tolerance = 5e-4};
    for (int k = 0; k < FORCES; k++) TES_APPEND(input.system.forces, (tes_force){0});
    return input;
}

int add_atom(tes_input *input, tes_dvec position, double mass, tes_input_nonbonded nonbonded)
{
    TES_APPEND(input->system.particles, (tes_input_particle){.mass = mass});
    TES_APPEND(input->system.charges[0], nonbonded);
    TES_APPEND(input->state.positions, position);
    return (int)input->state.positions.count - 1;
}

void add_term(tes_input *input, tes_term_kind kind, const int *atoms, double p0, double p1,
              double p2)
{
    static const int FORCE_OF[] = {NONBONDED, BONDS, ANGLES, TORSIONS};
    tes_input_term term = {
        .type = {.kind = (int32_t)kind, .force = FORCE_OF[kind], .parameter = {p0, p1, p2}}};
    for (int a = 0; a < tes_term_size((int)kind); a++) term.atom[a] = atoms[a];
    TES_APPEND(input->system.terms, term);
}

static double distance(const tes_input *input, int a, int b)
{
    return tes_length(tes_subtract(input->state.positions.at[a], input->state.positions.at[b]));
}

void constrain(tes_input *input, int a, int b, double length)
{
    const tes_input_constraint constraint = {.atom = {a, b}, .length = length};
    TES_APPEND(input->system.constraints, constraint);
}

static void exclude_all(tes_input *input, int first, int count)
{
    for (int a = first; a < first + count; a++)
        for (int b = first; b < a; b++) add_term(input, TES_TERM_EXCEPTION, (int[]){a, b}, 0, 1, 0);
}

/* A point given in a randomly turned frame. */
static tes_dvec placed(tes_dvec at, generator frame, double x, double y, double z)
{
    const tes_dvec u = tes_normalise(random_vector(&frame, 1));
    const tes_dvec v = tes_normalise(tes_cross(u, random_vector(&frame, 1)));
    return tes_add_scaled(tes_add_scaled(tes_add_scaled(at, x, u), y, v), z, tes_cross(u, v));
}

static generator next_frame(generator *random)
{
    return seeded((int)uniform(random, 0, 20000));
}

/* The oxygen is in the middle, so that the anchor is not the first atom. */
static void add_triangle(tes_input *input, tes_dvec at, generator *random, double second_mass)
{
    const generator frame = next_frame(random);
    const tes_input_nonbonded hydrogen = {0.417, 1, 0}, oxygen = {-0.834, 0.315, 0.636};
    const int first = add_atom(input, placed(at, frame, 0.06, 0.08, 0), 1.008, hydrogen);
    add_atom(input, at, 16, oxygen);
    add_atom(input, placed(at, frame, 0.06, -0.08, 0), second_mass, hydrogen);
    constrain(input, first, first + 1, 0.1);
    constrain(input, first + 2, first, 0.16);
    constrain(input, first + 1, first + 2, 0.1);
    exclude_all(input, first, 3);
}

void add_water(tes_input *input, tes_dvec at, generator *random)
{
    add_triangle(input, at, random, 1.008);
}

static void add_star(tes_input *input, tes_dvec at, generator *random, int arms)
{
    static const double CORNER[4][3] = {{1, 1, 1}, {1, -1, -1}, {-1, 1, -1}, {-1, -1, 1}};
    const generator frame = next_frame(random);
    const int centre = add_atom(input, at, 12, (tes_input_nonbonded){-0.1 * arms, 0.33, 0.4});
    for (int k = 0; k < arms; k++) {
        const double *corner = CORNER[k];
        const int tip =
            add_atom(input, placed(at, frame, 0.06 * corner[0], 0.06 * corner[1], 0.06 * corner[2]),
                     1 + k, (tes_input_nonbonded){0.1, 0.15, 0.06});
        constrain(input, tip, centre, distance(input, tip, centre));
        for (int other = centre + 1; other < tip; other++)
            add_term(input, TES_TERM_ANGLE, (int[]){other, centre, tip}, 1.85, 300, 0);
    }
    exclude_all(input, centre, arms + 1);
}

static void add_chain(tes_input *input, tes_dvec at, generator *random)
{
    static const double SHAPE[4][3] = {
        {-0.08, 0.1, 0}, {-0.06, 0, 0}, {0.06, 0, 0}, {0.08, -0.03, 0.1}};
    const generator frame = next_frame(random);
    int atom[4];
    for (int a = 0; a < 4; a++)
        atom[a] = add_atom(input, placed(at, frame, SHAPE[a][0], SHAPE[a][1], SHAPE[a][2]), 14,
                           (tes_input_nonbonded){uniform(random, -0.3, 0.3), 0.2, 0.3});
    for (int a = 0; a < 3; a++) add_term(input, TES_TERM_BOND, atom + a, 0.11, 5e4, 0);
    for (int a = 0; a < 2; a++) add_term(input, TES_TERM_ANGLE, atom + a, 1.9, 400, 0);
    for (int n = 1; n <= 3; n += 2)
        add_term(input, TES_TERM_TORSION, atom, n, uniform(random, -3, 3), 4);
    exclude_all(input, atom[0], 3);
    for (int a = 1; a < 3; a++)
        add_term(input, TES_TERM_EXCEPTION, (int[]){atom[3], atom[a]}, 0, 1, 0);
    add_term(input, TES_TERM_EXCEPTION, (int[]){atom[0], atom[3]}, -0.02, 0.2, 0.15);
}

void add_site(tes_input *input, int a, int b, double charge)
{
    tes_system *system = &input->system;
    const tes_dvec *x = input->state.positions.at;
    const int site = add_atom(input, tes_scale(0.5, tes_add(x[a], x[b])), 0,
                              (tes_input_nonbonded){charge, 1, 0});
    TES_APPEND(system->sites, ((tes_site_record){TES_SITE_PARENT, a, 0, {0.5, 0, 0}}));
    TES_APPEND(system->sites, ((tes_site_record){TES_SITE_PARENT, b, 0, {0.5, 0, 0}}));
    system->particles.at[site].site = system->sites.count;
    TES_APPEND(system->sites, ((tes_site_record){TES_SITE_AVERAGE, site, 2, {0, 0, 0}}));
}

void constrain_all_bonds(tes_input *input)
{
    for (int64_t k = 0; k < input->system.terms.count; k++) {
        const int32_t *atom = input->system.terms.at[k].atom;
        if (input->system.terms.at[k].type.kind == TES_TERM_BOND)
            constrain(input, atom[0], atom[1], distance(input, atom[0], atom[1]));
    }
}

void add_constrained_chain(tes_input *input, tes_dvec start, int carbons)
{
    const tes_input_nonbonded inert = {0, 0.1, 0};
    for (int k = 0; k < carbons; k++) {
        const tes_dvec out = {0, cos(1.9 * k), sin(1.9 * k)},
                       axis = tes_add_scaled(start, k, (tes_dvec){0.1, 0.021, 0.012});
        const int carbon = add_atom(input, tes_add_scaled(axis, 0.07, out), 12, inert),
                  hydrogen = add_atom(input, tes_add_scaled(axis, 0.18, out), 1, inert);
        constrain(input, carbon, hydrogen, distance(input, carbon, hydrogen));
        if (k > 0) constrain(input, carbon, carbon - 2, distance(input, carbon, carbon - 2));
    }
}

void set_velocities(tes_input *input, tes_dvec velocity)
{
    input->state.velocities_line = 1;
    while (input->state.velocities.count < input->state.positions.count)
        TES_APPEND(input->state.velocities, velocity);
}

static void add_any(tes_input *input, tes_dvec at, generator *random)
{
    const int kind = (int)uniform(random, 0, 12);
    if (kind < 4)
        add_star(input, at, random, kind + 1);
    else if (kind < 6)
        add_chain(input, at, random);
    else if (kind == 6)
        add_atom(input, at, 23, (tes_input_nonbonded){uniform(random, -0.5, 0.5), 0.35, 0.4});
    else
        add_triangle(input, at, random, kind == 7 ? 2.014 : 1.008);
}

/* Sites fill the rectangular cell that the diagonal spans, which tiles space like the box itself.
 */
static tes_vectors lattice(const tes_box *box, double spacing, generator *random)
{
    const tes_dvec size = {box->edge[0].x, box->edge[1].y, box->edge[2].z};
    const int nx = (int)(size.x / spacing), ny = (int)(size.y / spacing),
              nz = (int)(size.z / spacing);
    tes_vectors sites = {0};
    for (int x = 0; x < nx; x++)
        for (int y = 0; y < ny; y++)
            for (int z = 0; z < nz; z++) {
                const tes_dvec site = {size.x * x / nx, size.y * y / ny, size.z * z / nz};
                TES_APPEND(sites, tes_add(site, random_vector(random, 0.05 * spacing)));
            }
    return sites;
}

tes_input mixture(tes_box box, double cutoff, double occupancy, int seed)
{
    generator random = seeded(seed);
    tes_input input = empty_system(box, cutoff);
    input.system.nonbonded[0].dispersion_correction = true;
    const tes_vectors sites = lattice(&box, 0.42, &random);
    for (int64_t k = 0; k < sites.count; k++)
        if (uniform(&random, 0, 1) < occupancy || k == 0) add_any(&input, sites.at[k], &random);
    free(sites.at);
    return input;
}

tes_input noble_fluid(tes_box box, double cutoff, double spacing, int seed)
{
    generator random = seeded(seed);
    tes_input input = empty_system(box, cutoff);
    const tes_vectors sites = lattice(&box, spacing, &random);
    for (int64_t k = 0; k < sites.count; k++)
        add_atom(&input, sites.at[k], 40, (tes_input_nonbonded){0, 0.34, 1});
    free(sites.at);
    return input;
}

/* Molecules are consecutive here, and each atom but the first has an exception with an earlier one.
 */
void scatter_molecules(tes_input *input, int most, generator *random)
{
    bool *follows = tes_allocate((size_t)input->state.positions.count, sizeof *follows);
    for (int64_t k = 0; k < input->system.terms.count; k++) {
        const int32_t *atom = input->system.terms.at[k].atom;
        follows[tes_max(atom[0], atom[1])] = true;
    }
    tes_dvec edges = {0, 0, 0};
    for (int64_t i = 0; i < input->state.positions.count; i++) {
        if (!follows[i]) edges = random_vector(random, most + 0.49);
        input->state.positions.at[i] =
            tes_add(input->state.positions.at[i], tes_box_point(&input->state.box, round(edges.x),
                                                                round(edges.y), round(edges.z)));
    }
    free(follows);
}

void add_barostat(tes_input *input, tes_barostat_kind kind, double pressure, int every)
{
    const tes_setting setting = {.value = pressure};
    input->system.controls.barostat =
        (tes_barostat){.kind = kind, .every = every, .pressure = {setting, setting, setting}};
}

static void add_variable(tes_system *system, tes_custom *outer, const char *name)
{
    TES_APPEND(system->forces, ((tes_force){.owner = outer->force + 1}));
    TES_APPEND(outer->variables, ((tes_definition){.name = strdup(name)}));
}

void add_cv_force(tes_input *input, bool with_pairs)
{
    tes_system *system = &input->system;
    const int first = (int)system->forces.count, atoms = (int)system->particles.count;
    tes_custom outer = {.force = first,
                        .kind = TES_CUSTOM_CV,
                        .expression =
                            strdup(with_pairs ? "(fit+bond)*near" : "900*fit^2*(1+bond)")},
               fit = {.force = first + 1, .kind = TES_BUILT_IN_RMSD};
    TES_APPEND(system->forces, (tes_force){0});
    add_variable(system, &outer, "fit");
    add_variable(system, &outer, "bond");
    if (with_pairs) add_variable(system, &outer, "near");
    generator random = seeded(atoms);
    for (int i = 0; i < atoms; i++) {
        const tes_dvec y = tes_add(input->state.positions.at[i], random_vector(&random, 0.3));
        const double row[TES_SHAPE_WIDTH] = {y.y, y.z, y.x, i % 3 == 0};
        for (int k = 0; k < TES_SHAPE_WIDTH; k++) TES_APPEND(fit.values, row[k]);
    }
    add_term(input, TES_TERM_BOND, (int[]){0, atoms - 1}, 0.1, 0.5, 0);
    system->terms.at[system->terms.count - 1].type.force = first + 2;
    TES_APPEND(system->custom_forces, outer);
    TES_APPEND(system->custom_forces, fit);
    if (!with_pairs) return;
    tes_custom near = {
        .force = first + 3,
        .kind = TES_CUSTOM_NONBONDED,
        .expression = strdup("(0.5-r)^2"),
        .settings = {.force = first + 3, .method = TES_CUTOFF_PERIODIC, .cutoff = 0.5}};
    for (int i = 0; i < atoms; i++) TES_APPEND(near.lines, 1);
    TES_APPEND(system->custom_forces, near);
}
