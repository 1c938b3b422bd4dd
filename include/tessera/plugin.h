/* Plug-ins read a rank's particles where they lie, and add forces (see docs/plugins.md). They need
 * neither MPI nor libtessera. Units are the input's: nm, ps, kJ/mol, e and amu for OpenMM's files.
 *
 * Later versions only add members at the ends of these structs. */
#ifndef TESSERA_PLUGIN_H
#define TESSERA_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TES_PLUGIN_VERSION 2

/** A bit for each array of tes_particles. */
enum {
    TES_FIELD_POSITIONS = 1 << 0,
    TES_FIELD_VELOCITIES = 1 << 1,
    TES_FIELD_CHARGES = 1 << 2,
    TES_FIELD_MASSES = 1 << 3,
    TES_FIELD_IDS = 1 << 4,
    TES_FIELD_ORIENTATIONS = 1 << 5,
    TES_FIELD_INSTANT = 1 << 6,

    TES_FIELD_FORCES = 1 << 16,
    TES_FIELD_TORQUES = 1 << 17,
    TES_FIELD_ENERGIES = 1 << 18,
    TES_FIELD_VIRIALS = 1 << 19
};

/** How `apply` is to be called on a GPU. */
typedef enum {
    /** At every evaluation. It may wait for its stream, and use MPI. */
    TES_CALL_ALWAYS,
    /** As TES_CALL_ALWAYS, but on CUDA's default stream, which array libraries usually use. */
    TES_CALL_ON_DEFAULT_STREAM,
    /** Now and then, to record a CUDA graph. It may only queue work, the same for every step. */
    TES_CALL_TO_RECORD,
    /** As TES_CALL_ALWAYS, but with copies of the arrays in the host's memory, and no stream. */
    TES_CALL_ON_HOST,
    /** On rank 0 alone, with the particles of `choose` from all ranks, in the host's memory and in
     * the order chosen. Each step comes once, however often it is taken. From version 2. */
    TES_CALL_ONCE
} tes_calling;

typedef struct {
    int64_t step;
    double time;
    double box[3][3]; /**< Its three edges. All zero without a periodic box. */
} tes_instant;

/** One rank's particles, for one call. The arrays are in the GPU's memory, if there is one. Each is
 *  NULL unless it was asked for. */
typedef struct {
    int32_t count;   /**< May be 0. Like the order, it changes as particles migrate. */
    int32_t is_step; /**< 0 for a measurement, a trial move or the minimiser's work. */
    void *stream;    /**< The cudaStream_t on which to read and write. NULL on the CPU. */
    tes_instant now; /**< With TES_CALL_TO_RECORD, -1 and NaNs: ask for `instant`. */

    const tes_instant *instant;
    const int64_t *ids;         /**< Places in the input, from 0. */
    const double *positions;    /**< 3 each. They are never wrapped into the box. */
    const double *velocities;   /**< 3 each. They trail the positions by half a step. */
    const double *charges;      /**< Those of the first NonbondedForce. */
    const double *masses;       /**< 0 for what is fixed, and for virtual sites. */
    const double *orientations; /**< Of rigid ellipsoids: quaternions, as w x y z. */

    /* Zeroed before the call. The last two are NULL where they are not needed, as in most steps. */
    double *forces;   /**< 3 each. */
    double *torques;  /**< 3 each, on rigid ellipsoids. */
    double *energies; /**< 1 each. Only the sum counts, as for the virials. */
    double *virials;  /**< 6 each: xx, yy, zz, xy, xz and yz, where xy is (x fy + y fx) / 2. */
} tes_particles;

typedef struct {
    int64_t particles; /**< On all ranks together. */
    int32_t rank, ranks;
    int32_t communicator; /**< For MPI_Comm_f2c(). It is the plug-ins' own. */
    int32_t gpu;          /**< The number of the CUDA device, which is current, or -1. */
    double step_size;     /**< At the start, or 0 without an integrator. From version 2. */
    double temperature;   /**< The thermostat's at the start, or 0 if none is held. Likewise. */
} tes_host;

/** Each function gets `data`, is called on all ranks alike unless `calling` says otherwise, and may
 *  be NULL but for `apply`. One that fails writes `err->message` and returns a status; that may
 *  happen on some ranks only. */
typedef struct {
    int32_t version; /**< TES_PLUGIN_VERSION */
    int32_t group;   /**< Its force group, from 0 to 31. */
    const char *name;
    void *data;
    uint32_t fields;        /**< What it reads, and what it adds to. */
    uint32_t energy_fields; /**< What it reads besides, for energies and virials only. */
    int32_t calling;        /**< A tes_calling. */

    /** Called once, before all other functions. */
    tes_status (*start)(void *data, const tes_host *host, tes_error *err);

    tes_status (*apply)(void *data, const tes_particles *particles, tes_error *err);

    /** Called after some tens of steps, when all their work is done. The steps before `step` are
     * final. Any from it on are void, and will be taken again. TES_STOPPED ends a run there. */
    tes_status (*review)(void *data, int64_t step, tes_error *err);

    /** Gives the plug-in's state. Rank 0's bytes go into a checkpoint, and are copied before the
     * next call. */
    tes_status (*save)(void *data, const void **bytes, size_t *count, tes_error *err);

    /** Gives every rank the saved bytes back, aligned for any type. */
    tes_status (*load)(void *data, const void *bytes, size_t count, tes_error *err);

    /** Called last, and only for a plug-in that tes_plugin_open() has made. */
    void (*close)(void *data);

    /** With TES_CALL_ONCE, on rank 0: names the particles that `apply` needs at a step. They are
     * copied before the next call. It gets all if it leaves both as they are. From version 2. */
    tes_status (*choose)(void *data, int64_t step, const int64_t **ids, int64_t *count,
                         tes_error *err);
} tes_plugin;

/** What a library for `--plugin` defines. `arguments` is the text of `--plugin-arguments`, or
 *  empty. It and the result last until `close`. */
__attribute__((visibility("default"))) tes_status tes_plugin_open(const char *arguments,
                                                                  const tes_plugin **out,
                                                                  tes_error *err);

#ifdef __cplusplus
}
#endif
#endif
