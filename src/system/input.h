/* What the input files say, atom by atom. Only rank 0 holds this, and only while loading or for a
 * context. All local. */
#ifndef TES_SYSTEM_INPUT_H
#define TES_SYSTEM_INPUT_H

#include "base/memory.h"
#include "physics/bonded.h"
#include "physics/sites.h"
#include "system/controls.h"
#include "system/gromacs_notes.h"
#include "system/repeats.h"
#include "system/units.h"

/** The kinds of term, each with its parameters. */
typedef enum {
    TES_TERM_EXCEPTION,  /**< Charge product, sigma, epsilon, its offset target plus 1. */
    TES_TERM_BOND,       /**< Length, k. */
    TES_TERM_ANGLE,      /**< Angle, k. */
    TES_TERM_TORSION,    /**< Periodicity, phase, k. */
    TES_TERM_RYCKAERT,   /**< Six coefficients. */
    TES_TERM_ANISOTROPY, /**< k. For this and the next, see baths/drude.h. */
    TES_TERM_THOLE,      /**< Strength, screening. */
    TES_TERM_MAP,        /**< The map's first node, its size. */
    TES_TERM_FRAME,      /**< An ellipsoid and the particles of its axes: whether y counts. */
    TES_TERM_MEMBER,     /**< An atom's part in a centroid: the centroid, the weight. */
    TES_TERM_CUSTOM      /**< Plus its size minus 1: the descriptor, its parameters' start. */
} tes_term_kind;

enum { TES_TERM_ATOMS = 8, TES_TERM_PARAMETERS = 6, TES_NAME_BYTES = 256, TES_FORCE_GROUPS = 32 };

/** The atoms in a term of a kind before TES_TERM_FRAME. */
TES_INLINE int tes_standard_size(int kind)
{
    if (kind == TES_TERM_MAP) return 8;
    if (kind >= TES_TERM_TORSION) return 4;
    return kind == TES_TERM_ANGLE ? 3 : 2;
}

TES_INLINE int tes_term_size(int kind)
{
    if (kind == TES_TERM_FRAME) return 3;
    return kind < TES_TERM_MEMBER ? tes_standard_size(kind) : tes_max(kind - TES_TERM_MEMBER, 1);
}

/** Everything about a term but its atoms. */
typedef struct {
    int32_t kind;
    int32_t force; /**< The index of the force that its energy counts towards. */
    double parameter[TES_TERM_PARAMETERS];
    int32_t periodic; /**< Whether each atom is taken at its image nearest the one before. */
    int32_t nb_set;   /**< An exception's nonbonded set. */
} tes_term_type;

typedef struct {
    tes_term_type type;
    int32_t atom[TES_TERM_ATOMS];
    int64_t line;
} tes_input_term;

typedef struct {
    int32_t atom[2];
    double length;
    int64_t line;
} tes_input_constraint;

typedef struct {
    double mass;
    int64_t line;
    int64_t site; /**< Its record among the System's sites, whose places are atoms; 0 for none. */
} tes_input_particle;

typedef struct {
    double charge, sigma, epsilon;
} tes_input_nonbonded;

typedef struct {
    char type[TES_NAME_BYTES], name[TES_NAME_BYTES];
    int group;
    /** Also for a force without terms. Nonbonded forces have their method instead. */
    bool has_periodic_terms;
    /** For an *inner force*, one more than the index of the CustomCVForce that holds it; else 0. It
     *  has that one's group, and the name of its collective variable. */
    int owner;
    /** For a force inside an ATMForce, one more than that one's index; else 0. It has that one's
     *  group. */
    int atm;
    int plugin; /**< For an inner force that stands for a plug-in, one more than its number. */
    int64_t line;
} tes_force;

/** A map of a CMAPTorsionForce. */
typedef struct {
    int64_t first_node;
    int size, force;
} tes_input_map;

/** The nonbonded methods, as OpenMM numbers them. */
typedef enum {
    TES_NO_CUTOFF,
    TES_CUTOFF_OPEN,
    TES_CUTOFF_PERIODIC,
    TES_EWALD,
    TES_PME,
    TES_LJPME
} tes_method;

/** Each NonbondedForce of a System is a nonbonded set, with parameters, pair lists and meshes of
 * its own. CustomNonbondedForces and Generalized Born forces share those sets, or get further ones
 * without charges, as ellipsoids do. */
enum { TES_NB_SETS = 8 };

typedef struct {
    double alpha; /**< If not 0, this and the size are pinned. */
    int size[3];
    int order;             /**< Of its B-splines, or 0 for OpenMM's. */
    bool is_only_accuracy; /**< Whether a cheaper sum that is as accurate may take its place. */
} tes_pinned_mesh;

/** A long-range correction that the reader has worked out, for all copies. */
typedef struct {
    double energy, virial; /**< Times the volume. The virial is that along each axis. */
    double constant;
} tes_stated_tail;

/** The settings of a NonbondedForce. */
typedef struct {
    int force; /**< Its index among the System's forces. */
    tes_method method;
    double cutoff, tolerance, dielectric;
    tes_pinned_mesh mesh, lj_mesh;
    bool switches;
    double switch_from;
    bool dispersion_correction;
    /* GROMACS's conventions. */
    bool shifts;     /**< Lennard-Jones is shifted to end at 0. */
    bool no_impulse; /**< The energy's step at the cutoff adds nothing to the pressure. */
    /** The reaction field also acts on excluded pairs, and on each charge itself. */
    bool field_reaches_exclusions;
    tes_stated_tail stated_tail;

    bool no_direct, no_reciprocal;
    int reciprocal_group;
    bool has_separate_parts; /**< Whether steps evaluate one of those two parts alone. */
    /** Whether Generalized Born or ellipsoids use its pair lists (see kernels/multipass.h). */
    bool has_multipass;
    bool only_lists; /**< Whether only such a multi-pass force uses them. */
} tes_nonbonded;

/** A global parameter times `scale` is added to a particle's or an exception's parameters. */
typedef struct {
    int32_t parameter, nb_set, of_exception;
    int32_t target; /**< Counted within its force. */
    tes_input_nonbonded scale;
    int64_t line;
} tes_offset;

typedef struct {
    char name[TES_NAME_BYTES];
    double value;
    double default_value; /**< The System's default. */
    bool varies;          /**< Whether it may change after loading. */
    bool is_carried;      /**< Whether the States that are written hold it. */
    /** A bit for each force that has it. The last bit stands for all further forces too. */
    uint64_t users;
} tes_parameter;

typedef TES_ARRAY(tes_parameter) tes_parameters;

/** An atom's indices in a nonbonded set, besides its charge, sigma and epsilon. */
typedef struct {
    int32_t custom_type;   /**< See tes_pair_descriptor. */
    int32_t offset_target; /**< One more than the target's index, or 0. */
    int32_t wants_lj;      /**< Whether to list it as having Lennard-Jones, whatever its epsilon. */
    int32_t row;           /**< Where its multi-pass parameters start in the parameter buffer. */
} tes_nb_index;

typedef struct {
    const char *path; /**< NULL if no System was given. */
    tes_box box;
    TES_ARRAY(tes_input_particle) particles;
    TES_ARRAY(tes_site_record) sites;
    TES_ARRAY(tes_input_constraint) constraints;
    TES_ARRAY(tes_input_term) terms;
    TES_ARRAY(tes_map_node) map_nodes;
    TES_ARRAY(tes_input_map) maps; /**< Those of OpenMM's files. */
    TES_ARRAY(tes_force) forces; /**< The System's own, inner ones, an ATMForce's, and plug-ins'. */
    int nb_sets;
    tes_nonbonded nonbonded[TES_NB_SETS];
    TES_ARRAY(tes_input_nonbonded) charges[TES_NB_SETS];
    tes_nb_index *nb_indices[TES_NB_SETS]; /**< By atom. NULL while all are zero. */
    TES_ARRAY(struct tes_custom) custom_forces;
    struct tes_ellipsoid_input *ellipsoids; /**< NULL if there are none. */
    TES_ARRAY(tes_offset) offsets;
    tes_parameters parameters;
    tes_controls controls;
    int idle_barostats;         /**< Those whose frequency is 0. */
    tes_barostat idle_barostat; /**< The last of them. */
    tes_repeats repeats;
    /** A bit for each force group that a CustomIntegrator evaluates by itself. */
    uint32_t separate_groups;
    bool needs_constrained_terms; /**< Whether steps need the forces that constraints cancel. */
} tes_system;

/** Whether every evaluation has both of two force groups, or neither. */
TES_INLINE bool tes_groups_go_together(const tes_system *system, int a, int b)
{
    return a == b || !((system->separate_groups >> a | system->separate_groups >> b) & 1);
}

typedef TES_ARRAY(tes_dvec) tes_vectors;

/** How close positions must be to their constraints. */
typedef enum {
    TES_NEARLY_MET,
    TES_DISTORTED, /**< As in a structure that is to be minimised. */
    TES_UNMET,     /**< They only have to be within the reach of a molecule. */
    TES_ARBITRARY  /**< They stand in for a State, and nothing will be evaluated. */
} tes_constraint_fit;

typedef struct {
    const char *path;
    tes_box box;
    double time;
    int64_t step;
    tes_vectors positions, velocities;
    int64_t positions_line, velocities_line;
    tes_parameters parameters;
    tes_chain chain;
    int chains, beads;
    tes_bath_chains bath_chains; /**< All of the chains, of which those three sum up one. */
    tes_constraint_fit fit;
    uint64_t origin;      /**< See system/origin.h. */
    bool is_minimum;      /**< Whether minimize wrote it. */
    bool has_boost;       /**< Whether it holds the variables of an aMD or a GaMD integrator. */
    bool omits_variables; /**< Whether it is a checkpoint that has some, which are not read. */
    struct tes_schemes_input *variables; /**< Of its integrator. May be NULL. */
    /** With repeats, or from a checkpoint: the file that has all atoms. */
    tes_coordinate_file file;
    tes_survey survey; /**< With repeats. */
} tes_state;

enum { TES_SYSTEM_FILE, TES_STATE_FILE, TES_INTEGRATOR_FILE, TES_INPUT_FILES };

/** Which program's files the input is. See setup/dialect.h. */
typedef enum {
    TES_OPENMM_DIALECT,
    TES_LAMMPS_DIALECT,
    TES_GROMACS_DIALECT,
    TES_DIALECTS
} tes_dialect_id;

typedef struct {
    uint64_t fingerprint[TES_INPUT_FILES]; /**< 0 for a file that was not given. */
    uint64_t state_text_fingerprint;       /**< By which older checkpoints know the State. */
    tes_system system;
    tes_state state;
    const char *integrator_path;
    tes_integrator integrator;
    TES_ARRAY(tes_thermostated) thermostated; /**< What the Integrator's thermostats list. */
    /** NULL but for a CustomIntegrator or a CompoundIntegrator, of which `integrator` is the
     * current member. */
    struct tes_schemes_input *schemes;
    uint64_t reader_seed; /**< What --seed came to, if the reader needed it already; else 0. */
    tes_dialect_id dialect;
    tes_unit_choice units;
    struct tes_lammps_notes *lammps; /**< NULL for other dialects. */
    tes_gromacs_notes gromacs;       /**< Zero for other dialects, as is `mdp_output`. */
    tes_mdp_output mdp_output;
    struct tes_activity *activity; /**< Is told how far the reading has got. May be NULL. */
} tes_input;

/** An input that holds nothing yet, with the integrator's defaults. */
tes_input tes_input_empty(void);

void tes_input_free(tes_input *input);

/** A deep copy of an input. The paths stay borrowed. */
tes_input tes_input_copy(const tes_input *input);

/** The atoms in one copy of a System. */
int64_t tes_system_atoms(const tes_system *system);

typedef struct {
    int64_t first, count;
} tes_term_range;

/** A nonbonded set's exceptions, which are consecutive terms as they are read from XML. */
tes_term_range tes_exceptions_of(const tes_system *system, int nb_set);

/** Adds a nonbonded set without charges that has the force, method and cutoff of `like`. Returns
 * its index. There must be room. */
int tes_add_nb_set(tes_system *system, const tes_nonbonded *like);

void tes_add_exclusion(tes_system *system, int nb_set, const int32_t atom[2], int64_t line);

/** A key for two atoms, which does not depend on their order. */
uint64_t tes_pair_key(const int32_t atom[2]);

/** A nonbonded set's indices by atom, which are allocated at the first call. */
tes_nb_index *tes_nb_indices_of(tes_system *system, int nb_set);

/** The path of one of the input files, or NULL if it was not given. */
const char *tes_input_path(const tes_input *input, int file);

/** The index of a parameter, or -1. */
int tes_find_parameter(const tes_parameters *parameters, const char *name);

#endif
