/* What the input files say, atom by atom. Only rank 0 holds this, and only while loading. */
#ifndef TES_MODEL_INPUT_H
#define TES_MODEL_INPUT_H

#include "base/memory.h"
#include "physics/box.h"

typedef enum {
    TES_TERM_EXCEPTION, /**< Parameters: charge product, sigma, epsilon. */
    TES_TERM_BOND,      /**< Length, k. */
    TES_TERM_ANGLE,     /**< Angle, k. */
    TES_TERM_TORSION,   /**< Periodicity, phase, k. */
    TES_TERM_KINDS
} tes_term_kind;

enum { TES_TERM_ATOMS = 4, TES_TERM_PARAMETERS = 3, TES_NAME_BYTES = 256 };

TES_INLINE int tes_term_size(int kind)
{
    if (kind == TES_TERM_TORSION) return 4;
    return kind == TES_TERM_ANGLE ? 3 : 2;
}

/** Everything about a term but its atoms. */
typedef struct {
    int32_t kind;
    int32_t force; /**< The index of the force that its energy counts towards. */
    double parameter[TES_TERM_PARAMETERS];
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
} tes_input_particle;

typedef struct {
    double charge, sigma, epsilon;
} tes_input_nonbonded;

typedef struct {
    char type[TES_NAME_BYTES], name[TES_NAME_BYTES];
    uint32_t groups; /**< A bit for each force group in which it has a force. */
    bool is_barostat;
    int64_t line;
} tes_force;

/** The settings of the NonbondedForce. */
typedef struct {
    int force; /**< Its index, or -1 if the System has none. */
    double cutoff, tolerance;
    double alpha; /**< If not 0, this and `grid` are pinned. */
    int grid[3];
    bool dispersion_correction;
} tes_nonbonded;

typedef struct {
    const char *path; /**< NULL if none was given; likewise below. */
    tes_box box;
    TES_ARRAY(tes_input_particle) particles;
    TES_ARRAY(tes_input_nonbonded) charges;
    TES_ARRAY(tes_input_constraint) constraints;
    TES_ARRAY(tes_input_term) terms;
    TES_ARRAY(tes_force) forces;
    tes_nonbonded nonbonded;
    int recentre_every; /**< The CMMotionRemover's period in steps, or 0. */
} tes_system;

typedef TES_ARRAY(tes_dvec) tes_vectors;

typedef struct {
    const char *path;
    tes_box box;
    double time;
    int64_t step;
    tes_vectors positions, velocities;
    int64_t positions_line, velocities_line;
    char parameters[TES_NAME_BYTES]; /**< The names of its parameters, which no force here reads. */
} tes_state;

typedef enum { TES_NO_INTEGRATOR, TES_VERLET, TES_LANGEVIN_MIDDLE } tes_integrator_kind;

typedef struct {
    tes_integrator_kind kind;
    double dt, tolerance;
    double temperature; /**< Negative if there is none. */
    double friction;
    uint64_t seed; /**< 0 asks for a random one. */
    uint32_t groups;
} tes_integrator;

typedef struct {
    tes_system system;
    tes_state state;
    const char *integrator_path;
    tes_integrator integrator;
} tes_input;

/** An input that holds nothing yet, with the integrator's defaults. */
tes_input tes_input_empty(void);

void tes_input_free(tes_input *input);

#endif
