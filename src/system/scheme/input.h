/* What the input says of a CustomIntegrator, or of the members of a CompoundIntegrator. All local.
 */
#ifndef TES_SYSTEM_SCHEME_INPUT_H
#define TES_SYSTEM_SCHEME_INPUT_H

#include "system/custom_input.h"

#define TES_USUAL_KINETIC_ENERGY "m*v*v/2"

/** The kinds of step in a CustomIntegrator's program, as OpenMM numbers them. */
typedef enum {
    TES_COMPUTE_GLOBAL,
    TES_COMPUTE_PER_DOF,
    TES_COMPUTE_SUM,
    TES_CONSTRAIN_POSITIONS,
    TES_CONSTRAIN_VELOCITIES,
    TES_UPDATE_STATE,
    TES_BEGIN_IF,
    TES_BEGIN_WHILE,
    TES_END_BLOCK
} tes_computation_kind;

typedef struct {
    tes_computation_kind kind;
    char *variable, *expression;
    int64_t line;
} tes_computation;

/** One integrator. A built-in one has only its settings, and one in a State only its variables. */
typedef struct {
    tes_integrator settings;
    /** A per-DOF variable has three values for each particle, or three for all. */
    tes_definitions globals, per_dof, functions;
    TES_ARRAY(tes_computation) computations;
    char *kinetic_energy;
    int64_t line;
} tes_scheme_input;

typedef struct tes_schemes_input {
    TES_ARRAY(tes_scheme_input) members;
    int current;
    bool is_compound;
} tes_schemes_input;

/** Appends an empty member, and allocates `*all` if that is NULL. */
tes_scheme_input *tes_add_scheme_input(tes_schemes_input **all, int64_t line);

/** Whether a variable can be in a State, which makes its name that of an attribute or an element.
 */
bool tes_state_can_hold(const char *name);

/** These two accept NULL. */
tes_schemes_input *tes_schemes_input_copy(const tes_schemes_input *all);
void tes_schemes_input_destroy(tes_schemes_input *all);

#endif
