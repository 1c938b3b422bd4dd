/* What the input files say, atom by atom. Only rank 0 holds this, and only while loading or for a
 * context. All local. */
#ifndef TES_MODEL_INPUT_H
#define TES_MODEL_INPUT_H

#include "base/memory.h"
#include "model/controls.h"
#include "model/units.h"
#include "physics/bonded.h"
#include "physics/sites.h"

typedef enum {
    TES_TERM_EXCEPTION, /**< Parameters: charge product, sigma, epsilon, its dial plus 1. */
    TES_TERM_BOND,      /**< Length, k. */
    TES_TERM_ANGLE,     /**< Angle, k. */
    TES_TERM_TORSION,   /**< Periodicity, phase, k. */
    TES_TERM_RYCKAERT,  /**< Six coefficients. */
    TES_TERM_MAP,       /**< The map's first node, its size. */
    TES_TERM_LINK,      /**< A constraint in a network: length, the two inverse masses. */
    TES_TERM_FRAME,     /**< An ellipsoid and the particles of its axes: whether y counts. */
    TES_TERM_MEMBER,    /**< An atom's part in a centre: the centre, the weight. */
    TES_TERM_CUSTOM     /**< Plus one less than its size: the form, where its parameters start. */
} tes_term_kind;

enum { TES_TERM_ATOMS = 8, TES_TERM_PARAMETERS = 6, TES_NAME_BYTES = 256, TES_FORCE_GROUPS = 32 };

/** Of a kind before TES_TERM_FRAME. */
TES_INLINE int tes_standard_size(int kind)
{
    if (kind == TES_TERM_MAP) return 8;
    if (kind == TES_TERM_TORSION || kind == TES_TERM_RYCKAERT) return 4;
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
    int32_t layer;    /**< Of an exception. */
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
    int64_t line;
} tes_force;

/** As OpenMM numbers them. */
typedef enum {
    TES_NO_CUTOFF,
    TES_CUTOFF_OPEN,
    TES_CUTOFF_PERIODIC,
    TES_EWALD,
    TES_PME,
    TES_LJPME
} tes_method;

/** A System's NonbondedForces are its layers, each with parameters, pair lists and meshes of its
 * own. CustomNonbondedForces and implicit solvents share those, or get further ones without
 * charges, as ellipsoids do. */
enum { TES_LAYERS = 8 };

typedef struct {
    double alpha; /**< If not 0, this and the size are pinned. */
    int size[3];
} tes_pinned_mesh;

/** The settings of a NonbondedForce. */
typedef struct {
    int force; /**< Its index. */
    tes_method method;
    double cutoff, tolerance, dielectric;
    tes_pinned_mesh mesh, lj_mesh;
    bool switches;
    double switch_from;
    bool dispersion_correction;
    bool no_direct, no_reciprocal;
    int reciprocal_group;
    bool has_sweep;  /**< Whether a solvent or ellipsoids walk its lists (see model/sweep.h)... */
    bool only_lists; /**< ...and nothing else does. */
} tes_nonbonded;

/** A global parameter times `scale` is added to a particle's or an exception's parameters. */
typedef struct {
    int32_t parameter, layer, of_exception;
    int32_t target; /**< Counted within its force. */
    tes_input_nonbonded scale;
    int64_t line;
} tes_offset;

typedef struct {
    char name[TES_NAME_BYTES];
    double value;
    double standard; /**< The System's default. */
    bool varies;     /**< After loading. */
} tes_parameter;

typedef TES_ARRAY(tes_parameter) tes_parameters;

/** What an atom is in a layer, besides its nature. */
typedef struct {
    int32_t cast;     /**< See tes_pair_form. */
    int32_t dial;     /**< One more than its number, or 0. */
    int32_t wants_lj; /**< Whether to list it as having such a term, whatever its nature says. */
    int32_t row;      /**< Where its parameters for the layer's sweep start in the numbers. */
} tes_role;

typedef struct {
    const char *path; /**< NULL if none was given; likewise below. */
    tes_box box;
    TES_ARRAY(tes_input_particle) particles;
    TES_ARRAY(tes_site_record) sites;
    TES_ARRAY(tes_input_constraint) constraints;
    TES_ARRAY(tes_input_term) terms;
    TES_ARRAY(tes_map_node) map_nodes;
    TES_ARRAY(tes_force) forces;
    int layers;
    tes_nonbonded nonbonded[TES_LAYERS];
    TES_ARRAY(tes_input_nonbonded) charges[TES_LAYERS];
    tes_role *roles[TES_LAYERS]; /**< By atom. NULL while all are zero. */
    TES_ARRAY(struct tes_custom) customs;
    struct tes_ellipsoid_input *ellipsoids; /**< NULL if there are none. */
    TES_ARRAY(tes_offset) offsets;
    tes_parameters parameters;
    tes_controls controls;
} tes_system;

typedef TES_ARRAY(tes_dvec) tes_vectors;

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
} tes_state;

enum { TES_SYSTEM_FILE, TES_STATE_FILE, TES_INTEGRATOR_FILE, TES_INPUT_FILES };
extern const char *const TES_FILE_KINDS[TES_INPUT_FILES];

typedef struct {
    uint64_t fingerprint[TES_INPUT_FILES]; /**< 0 for a file that was not given. */
    tes_system system;
    tes_state state;
    const char *integrator_path;
    tes_integrator integrator;
    tes_unit_choice units;
    struct tes_lammps_notes *lammps; /**< NULL for OpenMM's files. */
} tes_input;

/** An input that holds nothing yet, with the integrator's defaults. */
tes_input tes_input_empty(void);

void tes_input_free(tes_input *input);

/** One with blocks of its own. The paths stay borrowed. */
tes_input tes_input_copy(const tes_input *input);

typedef struct {
    int64_t first, count;
} tes_term_range;

/** As read, a layer's exceptions are consecutive terms. */
tes_term_range tes_exceptions_of(const tes_system *system, int layer);

/** Adds a layer without charges that has the force, method and cutoff of `like`. Returns its
 *  number. There must be room. */
int tes_add_layer(tes_system *system, const tes_nonbonded *like);

void tes_add_exclusion(tes_system *system, int layer, const int32_t atom[2], int64_t line);

/** The same for two atoms in either order. */
uint64_t tes_pair_key(const int32_t atom[2]);

/** Makes them if need be. */
tes_role *tes_roles_of(tes_system *system, int layer);

/** What to call it. A LAMMPS script stands for the System, and its data file for the State. */
const char *tes_file_kind(tes_unit_choice units, int file);

/** NULL if that file was not given. */
const char *tes_input_path(const tes_input *input, int file);

/** The index of a parameter, or -1. */
int tes_find_parameter(const tes_parameters *parameters, const char *name);

#endif
