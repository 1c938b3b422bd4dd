/* Tessera's C interface (see docs/library.md). Units are the input's: nm, ps, kJ/mol, K, bar and e
 * for OpenMM's files.
 *
 * Functions are collective unless marked. All ranks pass the same arguments, but files and the
 * arrays of tes_context_set_state() count on rank 0 only. On failure all get the same error. Only a
 * lack of memory, or a fault of a device or the network, ends the process. */
#ifndef TESSERA_H
#define TESSERA_H

#include <mpi.h>
#include <signal.h>

#include "tessera/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** Does what the program does, with `words` as its argv up to a NULL. A run stops at a checkpoint
 *  once `*stop` is not 0 on some rank; `stop` may be NULL. */
tes_status tes_command(MPI_Comm comm, const char *const *words, const volatile sig_atomic_t *stop,
                       tes_error *err);

/** A live simulation. One thread at a time may use it. */
typedef struct tes_context tes_context;

/** Without `text`, `name` is a path. With it, `name` stands for that XML in messages. */
typedef struct {
    const char *name;
    const char *text;
    size_t bytes;
} tes_file;

/**
 * Loads a System, a State and perhaps an Integrator, in any order; or GROMACS's .top, .gro, .mdp
 * and perhaps .ndx files; or one LAMMPS script.
 *
 * @param options  As on the command line, up to a NULL: {"--device", "gpu", NULL}. May be NULL.
 * @param plugins  Up to a NULL. May be NULL. They must outlive the context; nothing else has to.
 * @param out      Receives NULL on failure.
 */
tes_status tes_context_create(MPI_Comm comm, const tes_file *files, int file_count,
                              const char *const *options, const tes_plugin *const *plugins,
                              tes_context **out, tes_error *err);

/** How a context starts, as bits. */
enum {
    /** Positions count as given, here and in tes_context_set_state(): constraints are met and
     *  virtual sites placed only before the next step. Missing velocities are zero. */
    TES_AS_GIVEN_STATE = 1,
    TES_QUIET = 2 /**< Writes no notes. */
};

/** What stands in for a State file. The arrays count on rank 0 only. */
typedef struct {
    uint32_t flags;
    const double *positions;  /**< NULL if a State is among the files. */
    const double *velocities; /**< May be NULL. */
    const double *box;        /**< Three edges, or NULL for the System's. */
} tes_start;

/** tes_context_create(), with flags and perhaps with arrays in place of OpenMM's State. */
tes_status tes_context_create_from(MPI_Comm comm, const tes_file *files, int file_count,
                                   const tes_start *start, const char *const *options,
                                   const tes_plugin *const *plugins, tes_context **out,
                                   tes_error *err);

/** Refuses what loading would of OpenMM's System and Integrator, as far as that does not depend on
 *  a State. Local, and needs no MPI. */
tes_status tes_check_system(const tes_file *files, int file_count, const char *const *options,
                            tes_error *err);

/** Frees a context. Accepts NULL. */
void tes_context_destroy(tes_context *context);

/** Takes so many steps. If one fails, the context stays at the last good step. */
tes_status tes_context_step(tes_context *context, int64_t steps, tes_error *err);

/** tes_context_step(), but may return before the last few steps have run or been checked. Any call
 *  but this, a new TES_SETTING_TEMPERATURE or a local one waits for them, and returns their
 *  failure. */
tes_status tes_context_queue_steps(tes_context *context, int64_t steps, tes_error *err);

/* Reading. A struct that is handed out lasts until the context next changes, and may gain members
 * at its end. */

/** A variable of a CustomIntegrator. */
typedef struct {
    const char *name;
    int32_t integrator; /**< Its place in a CompoundIntegrator, or 0. */
    int32_t is_per_dof;
    double value; /**< Of a global one. */
} tes_integrator_variable;

typedef struct {
    int64_t particles;
    tes_instant now;
    int32_t gpu; /**< This rank's CUDA device, or -1. */
    int32_t forces, parameters;
    const char *const *force_names; /**< The System's, then those of plug-ins. */
    const char *const *parameter_names;
    const double *parameter_values;
    /** 1 where a value is the State's or has been set, and so belongs in the next stage's State. */
    const int32_t *parameters_carried;
    /** The collective variables of all CustomCVForces, in the order of the file. In an update,
     *  number k is force `first_cv_force + k`. */
    int32_t cvs, first_cv_force;
    const char *const *cv_names; /**< A name that occurs again gets _2, _3 and so on. */
    double step_size;
    /** A CompoundIntegrator's count of integrators, and its current one. Else 0. */
    int32_t integrators, integrator;
    /** Of each of those, or of the only one: as --integrator names it, or "custom". */
    const char *const *integrator_types;
    int32_t variables;
    /** By integrator: the global ones, then the per-DOF ones. */
    const tes_integrator_variable *variable;
} tes_summary;

/** The context's sizes, names, parameters and present step. Local. */
const tes_summary *tes_context_summary(const tes_context *context);

typedef struct {
    double potential_energy, kinetic_energy, temperature;
    double pressure, pressure_tensor[3][3]; /**< NaN without a periodic box. */
    double group_energies[32];
    const double *force_energies;
    const double *parameter_derivatives; /**< NaN where no force asks for one. */
    double work; /**< Of the schedules since the input State, or NaN if it is not summed. */
    double relative_temperature; /**< Within the thermostats' pairs. NaN without those. */
} tes_measurement;

/** Evaluates energies, temperature and pressure, unless the context has not changed since. */
tes_status tes_context_measure(tes_context *context, const tes_measurement **out, tes_error *err);

/** Fills `values`, on each rank where that is not NULL, for all particles in the input's order.
 *  `field` is TES_FIELD_POSITIONS, _VELOCITIES or _FORCES, or _TORQUES or _ORIENTATIONS. */
tes_status tes_context_get(tes_context *context, uint32_t field, double *values, tes_error *err);

/** The energy of some force groups. */
typedef struct {
    double potential_energy;
    const double *parameter_derivatives; /**< NaN where no force of the System asks for one. */
} tes_group_energy;

/** Evaluates the force groups that have a bit in `groups`, whether or not the integrator uses
 *  them. Fills `forces`, on each rank where that is not NULL, if `wants_forces` is not 0. Results
 *  that are not finite are no failure. */
tes_status tes_context_evaluate(tes_context *context, uint32_t groups, int wants_forces,
                                double *forces, const tes_group_energy **out, tes_error *err);

/** Fills `values`, on each rank where that is not NULL, with the summary's collective variables,
 *  whether or not the integrator uses their force groups. */
tes_status tes_context_get_cvs(tes_context *context, double *values, tes_error *err);

/** An ATMForce's energies. */
typedef struct {
    double u0, u1;
    double perturbation; /**< u1 - u0, before any soft core. */
    double energy;       /**< The value of its expression. */
} tes_transfer_energies;

/** Stores those of the System's ATMForce, on each rank where `out` is not NULL, whether or not the
 *  integrator uses its force group. Fails if there is none. */
tes_status tes_context_get_transfer_energies(tes_context *context, tes_transfer_energies *out,
                                             tes_error *err);

/** The kinetic energy of tes_context_measure(), for much less. */
tes_status tes_context_get_kinetic_energy(tes_context *context, double *energy, tes_error *err);

/** Stores the Ewald parameter and the grid that a NonbondedForce uses for its charges or, with
 *  `dispersion`, for Lennard-Jones. They are zeros if its method has no such sum. Local. */
tes_status tes_context_get_grid(const tes_context *context, int force, int dispersion,
                                double *alpha, int32_t size[3], tes_error *err);

/** Fills `values`, on each rank where that is not NULL, with the derivative of a NonbondedForce's
 * energy by each charge. `force` is its index in the System, or -1 for the only one. */
tes_status tes_context_get_charge_derivatives(tes_context *context, int force, double *values,
                                              tes_error *err);

/* Changing. After a failure, the context is as it was. */

/** Sets positions, velocities and the box, which is three edges. Each may be NULL to stay as it is.
 *  With an integrator, the positions are brought to their constraints, and virtual sites are
 *  placed, unless the context has TES_AS_GIVEN_STATE. */
tes_status tes_context_set_state(tes_context *context, const double *positions,
                                 const double *velocities, const double *box, tes_error *err);

tes_status tes_context_set_parameter(tes_context *context, const char *name, double value,
                                     tes_error *err);

/** Brings TES_FIELD_POSITIONS to the constraints and places the virtual sites, or takes from
 *  TES_FIELD_VELOCITIES what would break the constraints. */
tes_status tes_context_constrain(tes_context *context, uint32_t field, tes_error *err);

tes_status tes_context_place_sites(tes_context *context, tes_error *err);

typedef enum {
    TES_SETTING_STEP_SIZE,
    TES_SETTING_TEMPERATURE, /**< The integrator's. A barostat's is a global parameter. */
    TES_SETTING_FRICTION,    /**< Or a Nose-Hoover chain's collision frequency. */
    TES_SETTING_CONSTRAINT_TOLERANCE,
    TES_SETTING_BAROSTAT_FREQUENCY, /**< The steps between moves; 0 switches it off. */
    TES_SETTING_FORCE_GROUPS        /**< The integrator's mask, from 0 to 2^32 - 1. */
} tes_setting_id;

/** Changes a setting of the dynamics. */
tes_status tes_context_set_setting(tes_context *context, tes_setting_id setting, double value,
                                   tes_error *err);

/** Has another integrator of a CompoundIntegrator take the steps. Each keeps its own settings. */
tes_status tes_context_select_integrator(tes_context *context, int index, tes_error *err);

/* These take a variable's index in the summary. A per-DOF one has three values for each particle.
 */

tes_status tes_context_set_global_variable(tes_context *context, int variable, double value,
                                           tes_error *err);

/** Fills `values` on each rank where that is not NULL. */
tes_status tes_context_get_per_dof_variable(tes_context *context, int variable, double *values,
                                            tes_error *err);

/** `values` counts on rank 0 only. */
tes_status tes_context_set_per_dof_variable(tes_context *context, int variable,
                                            const double *values, tes_error *err);

/** What steps carry on besides the particles and the box. It is plain data, and suits any input. */
typedef struct {
    int64_t step; /**< Numbers the random draws. */
    uint64_t seed, barostat_seed, collision_seed;
    int32_t barostat_modes, beads; /**< How many places of the arrays below count. */
    double move_size[6];
    int32_t moves[6], moves_accepted[6];
    double chain_position[16], chain_velocity[16];
} tes_integrator_state;

tes_status tes_context_get_integrator_state(tes_context *context, tes_integrator_state *out,
                                            tes_error *err);

/** The moves and the chain are left out unless their counts are the context's own. */
tes_status tes_context_set_integrator_state(tes_context *context, const tes_integrator_state *state,
                                            tes_error *err);

/** Thermostat t of an integrator for subsystems has two baths: 2t for its lone particles and its
 *  pairs' centres of mass, and 2t + 1 for the pairs' relative motion. */
typedef struct {
    double temperature, friction; /**< The first bath's are the integrator's settings. */
    int64_t freedom;              /**< Its degrees of freedom. This and `beads` cannot be set. */
    int32_t beads;                /**< Of its Nose-Hoover chain, or 0. */
    double chain_position[16], chain_velocity[16];
} tes_bath;

typedef struct {
    int32_t count; /**< 0 for an integrator without baths. */
    double wall;   /**< The longest that a pair may be, or 0 for any length. */
    tes_bath bath[32];
} tes_baths;

tes_status tes_context_get_baths(tes_context *context, tes_baths *out, tes_error *err);

tes_status tes_context_set_baths(tes_context *context, const tes_baths *given, tes_error *err);

/** Is told of each iteration of the minimiser, on rank 0. It stops that by returning other than 0.
 */
typedef int tes_minimizer_report(void *data, int64_t iteration, double energy,
                                 const double *positions, const double *gradient);

/** Minimises the energy of the integrator's force groups, until the RMS component of the forces
 *  along the constraints is within `tolerance`. `most_iterations` is 0 for no limit. `report` and
 *  `data` count on rank 0, and may be NULL. */
tes_status tes_context_minimize(tes_context *context, double tolerance, int64_t most_iterations,
                                tes_minimizer_report *report, void *data, tes_error *err);

/** What else than items (0) and exceptions (1) an update can change. */
enum {
    TES_PARTICLE_OFFSETS = 0x100, /**< A NonbondedForce's: the scales of charge, sigma, epsilon. */
    TES_EXCEPTION_OFFSETS,
    TES_FORCE_CONSTANT,     /**< An OrientationRestraintForce's k, as one item. */
    TES_ACCEPTORS,          /**< A CustomHbondForce's. Its donors are its items. */
    TES_FIRST_TABLE = 0x200 /**< Plus its index: a tabulated function's or a CMAP's values. */
};

/** New parameters for some items of one force, in the order of OpenMM's setters. */
typedef struct {
    int32_t force;      /**< Its index in the System, or -1 for the only NonbondedForce. */
    int32_t exceptions; /**< 0 for particles or terms, 1 for exceptions, or one of the above. */
    int64_t count;
    const int64_t *indices; /**< NULL for those from 0 on. */
    int32_t width;
    const double *values; /**< By item, then parameter. */
} tes_update;

/** Changes parameters of any force. Values that are as before cost nothing. Others may take as long
 * as loading does without the reading, so give all updates at once. */
tes_status tes_context_update(tes_context *context, const tes_update *updates, int count,
                              tes_error *err);

/** Writes a checkpoint, with the changed parameters and the plug-ins' state. */
tes_status tes_context_save(tes_context *context, const char *path, tes_error *err);

/** Goes on from a checkpoint of the same files, options and plug-ins, on any number of ranks. */
tes_status tes_context_restore(tes_context *context, const char *path, tes_error *err);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
