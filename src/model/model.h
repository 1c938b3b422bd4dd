/* A checked system in the form that the engine runs: what every rank needs to know of it. All
 * local. */
#ifndef TES_MODEL_MODEL_H
#define TES_MODEL_MODEL_H

#include "base/error.h"
#include "model/ellipsoids.h"
#include "model/formulae.h"
#include "model/solvent.h"
#include "model/structure.h"
#include "model/topology.h"
#include "model/variation.h"

/** Limits in nm. Differences of fixed-point positions hold up to 32 nm. */
#define TES_LONGEST_CUTOFF 10.0
#define TES_LONGEST_TERM 20.0
#define TES_LONGEST_CONSTRAINT 2.0
#define TES_SHORTEST_EDGE 0.1
#define TES_LONGEST_EDGE 1e5

/** Over all atoms, of what a mesh spreads: tes_nature's charge, or its attraction. */
typedef struct {
    double sum, squares, fourth_powers, largest;
} tes_moments;

typedef struct {
    bool exists;
    int force;
    double cutoff; /**< 0 for none. */
    tes_solvent_form form;
    tes_program program[TES_SOLVENT_STAGES]; /**< If it is custom. */
} tes_solvent;

typedef struct {
    bool exists, is_rigid;
    int layer;
    int64_t turning; /**< How many rigid ones rotate. */
    tes_ellipsoid_form form;
} tes_ellipsoids;

typedef struct {
    tes_nonbonded settings; /**< Without a cutoff, `cutoff` is kept above every distance. */
    tes_moments charge, attraction;
    tes_moments loaded[2];       /**< Those two before any dial has turned. */
    double tail;                 /**< The long-range Lennard-Jones correction, times the volume. */
    int first_formula, formulae; /**< Of the custom pair forces that run over its lists. */
    bool varies, lj_varies;      /**< Whether it has dials, and any that change an epsilon. */
    tes_solvent solvent;
} tes_layer;

/** The bodies of one tes_division. */
typedef struct {
    int first_run, runs;
    int numbered;  /**< In one copy: those of several update groups. */
    int64_t count; /**< All of them. */
    double radius; /**< How far an atom was from its body's centre, at most, in the input. */
} tes_bodies;

typedef struct {
    double inv_mass;          /**< The largest. */
    double squared_frequency; /**< The highest of a bond that is not constrained, in 1/ps^2... */
    int32_t atom[2];          /**< ...and its atoms. */
} tes_tempo;

/** Totals are those of the whole, replicated system. */
typedef struct {
    int64_t atoms, moving_atoms, sites, constraints, terms;
    int64_t set_size[TES_SETS];
    bool has_periodic_terms;
    int copies[3];
    bool is_open;        /**< Without a box of its own: `box` keeps its images out of reach. */
    tes_box tile;        /**< The State's. */
    tes_box box;         /**< The present one. */
    tes_box default_box; /**< From the System file; OpenMM sizes the PME grid by it. */
    double time;
    int64_t step;
    bool has_velocities;
    tes_chain chain;
    double mass;
    double convoy_radius; /**< No atom is further than this from its leader. */

    double link_spectrum[2]; /**< The least and largest eigenvalue of the networks' couplings. */
    tes_bodies bodies[TES_DIVISIONS];
    tes_structure structure;
    tes_tempo tempo;
    int layers, nonbonded_forces; /**< Those have the first layers. */
    tes_layer layer[TES_LAYERS];
    tes_ellipsoids ellipsoids;
    tes_controls controls;
    tes_unit_choice units;
    struct tes_lammps_notes *lammps; /**< NULL for OpenMM's files, and on ranks other than 0. */
    uint32_t groups;                 /**< A bit for each force group that counts. */
    int force_count, parameter_count;
    tes_force *forces;
    tes_parameter *parameters;
    int patterns;
    tes_topology_sizes sizes;
    tes_topology topology;
    tes_formulae formulae;
    tes_variation variation;
} tes_model;

/* X(member), for each TES_ARRAY in a model. */
#define TES_MODEL_ARRAYS(X) \
    X(formulae.code.step)   \
    X(formulae.code.output) \
    X(formulae.code.table)  \
    X(formulae.numbers)     \
    X(formulae.derivatives) \
    X(formulae.terms)       \
    X(formulae.pairs)       \
    X(formulae.ties)        \
    X(formulae.tied)        \
    X(variation.schedules)  \
    X(variation.values)     \
    X(variation.dials)      \
    X(variation.turns)

/**
 * Compresses an input that tes_validate_input() has passed, which spoils it. Local.
 *
 * @param groups   A bit for each force group to keep.
 * @param model    Zeroed, but for any schedules and states.
 * @param parcels  Receives the atoms of one copy, convoy by convoy, and then any baggage (see
 *                 tes_baggage_of()), to be released with free().
 */
TES_NODISCARD tes_status tes_model_build(tes_input *input, const int copies[3], uint32_t groups,
                                         tes_model *model, tes_parcel **parcels, tes_error *err);

/** How many vectors follow each atom wherever it goes. */
int tes_model_baggage(const tes_model *model);

/** Those that come after the parcels of one copy, by id. */
tes_dvec *tes_baggage_of(const tes_model *model, tes_parcel *parcels);

int64_t tes_model_copy_count(const tes_model *model);
int64_t tes_model_atoms_per_copy(const tes_model *model);

/** Those without mass that are not sites. */
int64_t tes_model_frozen_atoms(const tes_model *model);

/** What is added to the positions of the first copy to give another's. */
tes_dvec tes_model_copy_offset(const tes_model *model, int64_t copy);

int64_t tes_model_degrees_of_freedom(const tes_model *model);

bool tes_model_has_sweeps(const tes_model *model);

/** The box that States and expressions see: an open system keeps its input's. */
const tes_box *tes_model_stated_box(const tes_model *model);

/** The longest cutoff of the layers that have pairs, or 0. */
double tes_model_cutoff(const tes_model *model);

tes_nature tes_nature_of(const tes_input_nonbonded *given);

/** Adds an atom's value so many times, or takes it away. */
void tes_moments_include(tes_moments *moments, double value, double copies);

/** Accepts a zeroed model. */
void tes_model_free(tes_model *model);

/** Gives a model's table a copy of a TES_ARRAY. */
#define TES_SET_TABLE(model, name, array) \
    ((model)->sizes.name = (int32_t)(array).count, (model)->topology.name = TES_DUPLICATE(array))

#endif
