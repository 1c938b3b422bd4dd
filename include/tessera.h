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

/** Frees a context. Accepts NULL. */
void tes_context_destroy(tes_context *context);

/** Takes so many steps. If one fails, the context stays at the last good step. */
tes_status tes_context_step(tes_context *context, int64_t steps, tes_error *err);

/* Reading. A struct that is handed out lasts until the context next changes, and may gain members
 * at its end. */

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
} tes_summary;

/** The context's sizes, names, parameters and present step. Local. */
const tes_summary *tes_context_summary(const tes_context *context);

typedef struct {
    double potential_energy, kinetic_energy, temperature;
    double pressure, pressure_tensor[3][3]; /**< NaN without a periodic box. */
    double group_energies[32];
    const double *force_energies;
    const double *parameter_derivatives; /**< NaN where no force asks for one. */
} tes_measurement;

/** Evaluates energies, temperature and pressure, unless the context has not changed since. */
tes_status tes_context_measure(tes_context *context, const tes_measurement **out, tes_error *err);

/** Fills `values`, on each rank where that is not NULL, for all particles in the input's order.
 *  `field` is TES_FIELD_POSITIONS, _VELOCITIES or _FORCES, or _TORQUES or _ORIENTATIONS. */
tes_status tes_context_get(tes_context *context, uint32_t field, double *values, tes_error *err);

/** Fills `values`, on each rank where that is not NULL, with the derivative of a NonbondedForce's
 * energy by each charge. `force` is its index in the System, or -1 for the only one. */
tes_status tes_context_get_charge_derivatives(tes_context *context, int force, double *values,
                                              tes_error *err);

/* Changing. After a failure, the context is as it was. */

/** Sets positions, velocities and the box, which is three edges. Each may be NULL to stay as it is.
 *  With an integrator, the positions are brought to their constraints, and virtual sites are
 *  placed. */
tes_status tes_context_set_state(tes_context *context, const double *positions,
                                 const double *velocities, const double *box, tes_error *err);

tes_status tes_context_set_parameter(tes_context *context, const char *name, double value,
                                     tes_error *err);

/** New parameters for some items of one force, in the order of OpenMM's setters. */
typedef struct {
    int32_t force;      /**< Its index in the System, or -1 for the only NonbondedForce. */
    int32_t exceptions; /**< Whether the items are exceptions, not particles or terms. */
    int64_t count;
    const int64_t *indices;
    int32_t width;
    const double *values; /**< By item, then parameter. */
} tes_update;

/** Changes parameters of particles, exceptions or terms. That takes as long as loading does without
 * the reading, so give all updates at once. */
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
