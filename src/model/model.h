/* A checked system in the form that the engine runs: what every rank needs to know of it. All
 * local. */
#ifndef TES_MODEL_MODEL_H
#define TES_MODEL_MODEL_H

#include "base/error.h"
#include "kernels/ellipsoids.h"
#include "kernels/gb.h"
#include "kernels/live_parameters.h"
#include "kernels/patch.h"
#include "kernels/topology.h"
#include "model/formulae.h"
#include "model/scheme/scheme.h"
#include "model/structure.h"

/** Limits in nm. The longest edge grows with long cutoffs (see tes_model_longest_edge()), up to the
 *  longest length of any kind. */
#define TES_SHORTEST_EDGE 0.1
#define TES_LONGEST_EDGE 1e5
#define TES_LONGEST_LENGTH 1e7

/** In nm. Differences of fixed-point positions hold up to 32 nm, so a model with longer terms or
 *  pairs runs in double precision. */
#define TES_LONGEST_MIXED_TERM 30.0
#define TES_LONGEST_MIXED_CUTOFF 23.0

/** The moments, over all atoms, of what a mesh spreads: tes_nb_params's charge, or its root of
 *  C6. */
typedef struct {
    double sum, squares, fourth_powers, largest;
} tes_moments;

typedef struct {
    bool exists;
    int force;
    double cutoff; /**< 0 for none. */
    tes_gb_descriptor descriptor;
    tes_program program[TES_GB_STAGES]; /**< Of a CustomGBForce. */
} tes_gb;

typedef struct {
    bool exists, is_rigid;
    int nb_set;
    int64_t turning; /**< How many rigid ellipsoids rotate. */
    tes_ellipsoid_descriptor descriptor;
} tes_ellipsoids;

typedef struct {
    /** If the set is not periodic, `cutoff` is kept just above every distance, until it reaches
     *  `stated_cutoff`. */
    tes_nonbonded settings;
    double stated_cutoff; /**< The force's own cutoff, which is infinite for none. */
    tes_moments charge, root_c6;
    double lj_share; /**< Bounds the fraction of atoms that its lists give a Lennard-Jones term. */
    /** `charge` and `root_c6` as loaded, before any live offset changes them. */
    tes_moments loaded[2];
    double tail;                 /**< The long-range Lennard-Jones correction, times the volume. */
    int first_formula, formulae; /**< The custom pair forces that run over its lists. */
    bool varies, lj_varies;      /**< Whether it has live offsets, and any on sigma or epsilon. */
    tes_gb gb;
} tes_nb_set;

/** The scaling groups of one tes_scaling_unit. */
typedef struct {
    int first_run, runs;
    int numbered;  /**< In one copy: the groups made of several update groups. */
    int64_t count; /**< The groups of all copies. */
    double radius; /**< The furthest that an atom of the input is from its group's centre. */
} tes_scaling_groups;

/** The patches of one copy's coupled constraints. The tables are those of tes_patch_tables. */
typedef struct {
    TES_ARRAY(tes_patch) patch;
    TES_ARRAY(tes_patch_class) classes;
    TES_ARRAY(tes_patch_atom) atom;
    TES_ARRAY(tes_patch_constraint) constraint;
    TES_ARRAY(int32_t) link, run_start, run_first_patch, run_patch;
    int most_per_atom;
    int overlap; /**< The least of any network that is cut, in constraints. Else INT32_MAX. */
} tes_patches;

typedef struct {
    double inv_mass;          /**< The largest inverse mass. */
    double squared_frequency; /**< The highest of a bond that is not constrained, in 1/ps^2. */
    int32_t atom[2];          /**< The atoms of that fastest bond. */
    double speed, spacing; /**< The State's median speed, and distance to the nearest particle. */
} tes_dt_limit;

/** Totals are those of the whole, replicated system. */
typedef struct {
    int64_t atoms, moving_atoms, sites, constraints, terms;
    int64_t set_size[TES_SETS];
    bool has_periodic_terms;
    bool has_drude_terms; /**< Anisotropies or screened pairs. */
    int copies[3];
    bool is_open;        /**< Without a box of its own: `box` keeps its images out of reach. */
    tes_box tile;        /**< The State's box. */
    tes_box box;         /**< The present box. */
    tes_box default_box; /**< From the System file; OpenMM sizes the PME grid by it. */
    double time;
    int64_t step;
    bool has_velocities;
    tes_chain chain;
    tes_bath_contents baths;
    double mass;
    double migration_radius; /**< The furthest that an atom is from its group's leader. */
    double buffer_scale; /**< Widens the pair lists' buffers in a coarse model; 0 counts as 1. */
    double longest_term; /**< What a term that the halo serves may stretch to. */

    int64_t coupled_constraints;
    tes_patches patches;
    /** The least and largest eigenvalue of the coupled constraints' matrix. */
    double coupling_eigenvalues[2];
    int32_t singular_atom; /**< One more than an atom whose constraints look singular, or 0. */
    tes_scaling_groups scaling_groups[TES_SCALING_UNITS];
    tes_structure structure;
    tes_dt_limit dt_limit;
    int nb_sets, nonbonded_forces; /**< The NonbondedForces have the first sets. */
    tes_nb_set nb_set[TES_NB_SETS];
    tes_ellipsoids ellipsoids;
    tes_controls controls;
    tes_dialect_id dialect;
    tes_unit_choice units;
    struct tes_lammps_notes *lammps; /**< NULL for other dialects, and on ranks other than 0. */
    tes_gromacs_notes gromacs;       /**< Zero for other dialects. */
    uint32_t groups;                 /**< A bit for each force group that counts. */
    uint32_t separate_groups; /**< As in tes_system. They are loaded even if they do not count. */
    int force_count, parameter_count;
    int first_inner_force, inner_forces; /**< Those inside CustomCVForces, among `forces`. */
    int atm_forces;                      /**< Those inside an ATMForce, which follow them. */
    tes_force *forces;
    tes_parameter *parameters;
    int patterns;
    tes_topology_sizes sizes;
    tes_topology topology;
    tes_formulae formulae;
    tes_live_parameters live_parameters;
    tes_schemes schemes;
} tes_model;

/* X(member), for each TES_ARRAY in a model. */
#define TES_MODEL_ARRAYS(X)           \
    TES_ATM_ARRAYS(X)                 \
    TES_SCHEME_ARRAYS(X)              \
    X(gromacs.labels)                 \
    X(gromacs.blocks)                 \
    X(patches.patch)                  \
    X(patches.classes)                \
    X(patches.atom)                   \
    X(patches.constraint)             \
    X(patches.link)                   \
    X(patches.run_start)              \
    X(patches.run_first_patch)        \
    X(patches.run_patch)              \
    X(formulae.code.step)             \
    X(formulae.code.output)           \
    X(formulae.code.table)            \
    X(formulae.params)                \
    X(formulae.derivatives)           \
    X(formulae.terms)                 \
    X(formulae.pairs)                 \
    X(formulae.centroid_terms)        \
    X(formulae.centroid_members)      \
    X(formulae.volume_terms)          \
    X(formulae.many_body.forces)      \
    X(formulae.many_body.items)       \
    X(formulae.many_body.exclusions)  \
    X(formulae.many_body.table_atoms) \
    X(formulae.many_body.orders)      \
    X(formulae.cvs.nodes)             \
    X(formulae.cvs.roots)             \
    X(formulae.cvs.atoms)             \
    X(formulae.cvs.members)           \
    X(formulae.cvs.standard_terms)    \
    X(formulae.cvs.custom_terms)      \
    X(formulae.cvs.term_centres)      \
    X(formulae.tail_code.step)        \
    X(formulae.tail_code.output)      \
    X(formulae.tail_terms)            \
    X(formulae.tail_params)           \
    X(live_parameters.schedules)      \
    X(live_parameters.values)         \
    X(live_parameters.offset_targets) \
    X(live_parameters.live_offsets)

/**
 * Compresses an input that tes_validate_input() has passed, which spoils it. Local.
 *
 * @param groups        A bit for each force group to keep.
 * @param model         Zeroed, but for any schedules and states.
 * @param atom_records  Receives the System's particles, by migration group, and then any per-atom
 *                      extras (see tes_extras_of()), to be released with free().
 */
TES_NODISCARD tes_status tes_model_build(tes_input *input, const int copies[3], uint32_t groups,
                                         tes_model *model, tes_atom_record **atom_records,
                                         tes_error *err);

/** How many vectors follow each atom wherever it goes. */
int tes_model_extras_width(const tes_model *model);

/** The per-atom extras, by id, which come after the atom records of one copy. */
tes_dvec *tes_extras_of(const tes_model *model, tes_atom_record *atom_records);

int64_t tes_model_copy_count(const tes_model *model);
int64_t tes_model_atoms_per_copy(const tes_model *model);

/** Counts the particles without mass that are not sites. */
int64_t tes_model_frozen_atoms(const tes_model *model);

/** What is added to the positions of the first copy to give another's. */
tes_dvec tes_model_copy_offset(const tes_model *model, int64_t copy);

int64_t tes_model_degrees_of_freedom(const tes_model *model);

/** A charge of the input over that of the model, whose charges take in any relative permittivity.
 */
double tes_model_charge_scale(const tes_model *model);

/** Refuses a model whose potentials lack a part of the derivatives by its charges. */
TES_NODISCARD tes_status tes_check_charge_derivatives(const tes_model *model, tes_error *err);

bool tes_model_has_multipass(const tes_model *model);

/** Whether a collective variable is the energy of a nonbonded set or a plug-in. */
bool tes_model_has_pair_cvs(const tes_model *model);

/** The index of the ATMForce, whether it counts or not; or -1. */
int tes_find_atm_force(const tes_model *model);

/** Whether there is an ATMForce, and its group counts. */
bool tes_counts_atm(const tes_model *model);

/** The forces that users see listed: the System's own, and then those of plug-ins. */
int tes_listed_force_count(const tes_model *model);

/** The index in `forces` of one of those. */
int tes_listed_force(const tes_model *model, int listed);

/** The inner force of a collective variable, or NULL if its group does not count. */
const tes_force *tes_counted_cv(const tes_model *model, int cv);

/** The box that States and expressions see: an open system keeps its input's. */
const tes_box *tes_model_stated_box(const tes_model *model);

/** The longest cutoff of the nonbonded sets that have pairs, and of the many-body forces that a
 *  change of the box can strain, or 0. */
double tes_model_cutoff(const tes_model *model);

/** The longest periodic cutoff, or 0. The box must be twice as wide. */
double tes_model_periodic_cutoff(const tes_model *model);

/** How far apart two atoms can be in a set of a many-body force that the halo serves, or 0. */
double tes_model_widest_set(const tes_model *model);

/** Whether the nonbonded set is not periodic, in a model that has a box for other forces or a
 *  barostat. */
bool tes_nb_set_ignores_box(const tes_model *model, int nb_set);

/** The longest cutoff of the nonbonded sets whose pairs the halo serves: all that have pairs and do
 *  not ignore the box. */
double tes_model_halo_cutoff(const tes_model *model);

/** Adds an atom's value so many times, or takes it away. */
void tes_moments_include(tes_moments *moments, double value, double copies);

/** Frees a model, which may be a zeroed one. */
void tes_model_free(tes_model *model);

/** Gives a model's table a copy of a TES_ARRAY. */
#define TES_SET_TABLE(model, name, array) \
    ((model)->sizes.name = (int32_t)(array).count, (model)->topology.name = TES_DUPLICATE(array))

#endif
