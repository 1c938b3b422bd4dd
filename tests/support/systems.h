/* Small seeded systems, built in memory. Release them with tes_input_free(). */
#ifndef TESTS_SUPPORT_SYSTEMS_H
#define TESTS_SUPPORT_SYSTEMS_H

#include "system/input.h"

typedef struct {
    unsigned short state[3];
} generator;

generator seeded(int seed);
double uniform(generator *random, double low, double high);
tes_dvec random_vector(generator *random, double largest_component);

typedef enum { CUBE, OCTAHEDRON, DODECAHEDRON, TILT_LIMIT, BOX_SHAPES } box_shape;

/** A box whose shortest diagonal element is `size`. */
tes_box shaped_box(box_shape shape, double size);

/** A box with its three tilts given as fractions of an edge. */
tes_box tilted_box(double size, double b_x, double c_x, double c_y);

/** The forces of every system here, in order. */
enum { NONBONDED, BONDS, ANGLES, TORSIONS, FORCES };

/** No atoms yet; PME with OpenMM's default tolerance. */
tes_input empty_system(tes_box box, double cutoff);

int add_atom(tes_input *input, tes_dvec position, double mass, tes_input_nonbonded nonbonded);
void add_term(tes_input *input, tes_term_kind kind, const int *atoms, double p0, double p1,
              double p2);
void constrain(tes_input *input, int a, int b, double length);
void add_water(tes_input *input, tes_dvec at, generator *random);

/** A virtual site midway between two atoms. */
void add_site(tes_input *input, int a, int b, double charge);

/** Constrains the bonds at their present lengths. A mixture's chains get coupled constraints. */
void constrain_all_bonds(tes_input *input);

/** A helix of so many carbons, each with a hydrogen, which only constraints hold and no force acts
 * on. */
void add_constrained_chain(tes_input *input, tes_dvec start, int carbons);

/** With this pressure along every axis, in bar. */
void add_barostat(tes_input *input, tes_barostat_kind kind, double pressure, int every);

/** A CustomCVForce over an RMSD, a bond and, if asked for, a sum over all pairs. It must be the
 * last force to be added. */
void add_cv_force(tes_input *input, bool with_pairs);

void set_velocities(tes_input *input, tes_dvec velocity);

/** Fills a fraction of the sites of a coarse lattice with waters, ions and small molecules that
 * have every kind of term and of update group. */
tes_input mixture(tes_box box, double cutoff, double occupancy, int seed);

/** Argon-like atoms without charge, on a lattice of this spacing. */
tes_input noble_fluid(tes_box box, double cutoff, double spacing, int seed);

/** Moves every molecule by a random lattice vector of up to `most` edges along each axis. */
void scatter_molecules(tes_input *input, int most, generator *random);

#endif
