/* What the input says of a custom force. All local. */
#ifndef TES_SYSTEM_CUSTOM_INPUT_H
#define TES_SYSTEM_CUSTOM_INPUT_H

#include "base/error.h"
#include "physics/table.h"
#include "system/input.h"

typedef enum {
    TES_CUSTOM_BOND,
    TES_CUSTOM_ANGLE,
    TES_CUSTOM_TORSION,
    TES_CUSTOM_EXTERNAL,
    TES_CUSTOM_COMPOUND,
    TES_CUSTOM_CENTROID,
    TES_CUSTOM_VOLUME,
    TES_CUSTOM_PAIR_TERMS, /**< Made while loading. A term has both particles' parameters. */
    TES_CUSTOM_CV,
    TES_CUSTOM_ATM,
    TES_BUILT_IN_RMSD, /**< This and the next two measure a *shape*. */
    TES_BUILT_IN_GYRATION,
    TES_BUILT_IN_ORIENTATION,
    TES_CUSTOM_NONBONDED,
    TES_CUSTOM_MANY_PARTICLE,
    TES_CUSTOM_HBOND,
    TES_CUSTOM_GB,
    TES_BUILT_IN_GB /**< A GBSAOBCForce, whose parameters are charge, radius and scale. */
} tes_custom_kind;

static inline bool tes_is_shape(tes_custom_kind kind)
{
    return kind >= TES_BUILT_IN_RMSD && kind <= TES_BUILT_IN_ORIENTATION;
}

static inline bool tes_is_many_body(tes_custom_kind kind)
{
    return kind == TES_CUSTOM_MANY_PARTICLE || kind == TES_CUSTOM_HBOND;
}

/** A shape with a reference has a row of `values` for each particle: its reference position, and 1
 * if it is chosen or else 0. An RGForce has `members` instead. */
enum { TES_IS_CHOSEN = 3, TES_SHAPE_WIDTH };

/** An ATMForce has a row of `values` for each particle: its fixed displacements in the second state
 * and in the first, and then the particles pj1, pi1, pj0 and pi0 of its offsets, or -1. */
enum { TES_OFFSET_PARTICLES = 6, TES_DISPLACEMENT_WIDTH = 10 };

/** What is wrong with such a row in a System of so many particles, or NULL. */
const char *tes_fault_of_displacement(const double *row, int64_t particles);

/** In one CustomCVForce, as in OpenMM. */
enum { TES_MOST_CVS = 32 };

/** What an expression of a CustomGBForce is summed over, as OpenMM numbers it. */
typedef enum { TES_OVER_ONE, TES_OVER_INCLUDED, TES_OVER_ALL } tes_summation;

/** A name, with the expression of a computed value or the values of a function. */
typedef struct {
    char *name, *expression;
    tes_summation summation;
    tes_table table;
    TES_ARRAY(double) values;
    int64_t line;
} tes_definition;

typedef TES_ARRAY(tes_definition) tes_definitions;

/** Gives a shallow copy memory of its own. */
void tes_own_definitions(tes_definitions *definitions);
void tes_definitions_free(tes_definitions *definitions);

/** Checks a tabulated function's values. Only the System's path counts. */
TES_NODISCARD tes_status tes_check_function(const tes_system *system,
                                            const tes_definition *function, tes_error *err);

/** A particle of a centroid's group, or of an interaction group. Interaction group g has the sets
 * 2g and 2g + 1. */
typedef struct {
    int32_t atom, set;
    double weight; /**< NaN if none is given. */
    int64_t line;
} tes_member;

typedef struct {
    int32_t atom[2];
    int64_t line;
} tes_exclusion;

/** Lets particles of a type take a place in the sets of a CustomManyParticleForce. */
typedef struct {
    int32_t place, type;
} tes_type_filter;

/** A CustomHbondForce's acceptors, which are held like its donors. */
typedef struct {
    tes_definitions parameters;
    TES_ARRAY(int64_t) lines;
    TES_ARRAY(int32_t) atoms;
    TES_ARRAY(double) values;
} tes_acceptors;

/** A custom force. Its items are terms of `places` atoms each or, from TES_CUSTOM_NONBONDED on,
 * particles. Those of a CustomHbondForce are its donors, whose atoms may be -1, and each of its
 * exclusions is of a donor and an acceptor. */
typedef struct tes_custom {
    int force, places;
    tes_custom_kind kind;
    bool periodic;
    bool names_box;       /**< Its expression knows the box's edges as ax, bx, by, cx, cy and cz. */
    bool joins_first_set; /**< It has that nonbonded set's exclusions, and lists none itself. */
    char *expression;
    tes_definitions item_parameters, computed, functions, energy_terms;
    tes_definitions variables; /**< Names a CustomCVForce's variables, or u0 and u1. */
    TES_ARRAY(int32_t) globals, derivatives; /**< Indices of the System's parameters. */

    TES_ARRAY(int64_t) lines; /**< By item. */
    TES_ARRAY(int32_t) atoms; /**< By item, then place; a centroid bond's are groups. */
    TES_ARRAY(double) values; /**< By item, then parameter. */

    TES_ARRAY(int64_t) set_lines;
    TES_ARRAY(tes_member) members; /**< By rising set. */
    TES_ARRAY(tes_exclusion) exclusions;
    tes_nonbonded settings;
    double solute_dielectric, solvent_dielectric, surface_energy;
    double force_constant; /**< Of an OrientationRestraintForce. */

    tes_acceptors acceptors;
    /* Of a CustomManyParticleForce. */
    bool is_central;          /**< Whether its mode is UniqueCentralParticle. */
    TES_ARRAY(int32_t) types; /**< By particle. */
    TES_ARRAY(tes_type_filter) filters;
} tes_custom;

/** Checks counts and indices, and makes the weights of each centroid add up to 1. */
TES_NODISCARD tes_status tes_check_custom(const tes_system *system, tes_custom *custom,
                                          tes_error *err);

void tes_custom_free(tes_custom *custom);

#endif
