/* The Platform's way into libtessera. Rank 0 announces each call, and the serving ranks repeat it.
 *
 * The relay is a library of its own, which the Platform opens at its first Context. Until then a
 * process has none of Tessera's MPI, CUDA or expat, and may load other copies of them. */
#ifndef TES_PLATFORM_RELAY_H
#define TES_PLATFORM_RELAY_H

#include <tessera.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Each stands for the library's function of that name. Comments name the members that it reads. */
typedef enum {
    TES_RELAY_RETURN, /**< Ends the serving ranks' wait for calls. */
    TES_RELAY_CHECK,  /**< files; shared: options, each with its NUL */
    TES_RELAY_CREATE, /**< As CHECK, and state, host_forces; out: the int32_t handle */
    TES_RELAY_DESTROY,
    TES_RELAY_SUMMARY,               /**< out: const tes_summary * */
    TES_RELAY_STEP,                  /**< integer */
    TES_RELAY_QUEUE_STEPS,           /**< integer */
    TES_RELAY_GET_KINETIC_ENERGY,    /**< out: a double */
    TES_RELAY_EVALUATE,              /**< integer: groups; out: const tes_group_energy * */
    TES_RELAY_EVALUATE_FORCES,       /**< integer: groups; out: the forces */
    TES_RELAY_GET,                   /**< integer: field; out: the values */
    TES_RELAY_GET_CVS,               /**< out: the values */
    TES_RELAY_GET_TRANSFER_ENERGIES, /**< out */
    TES_RELAY_GET_GRID,      /**< integer: force; real: 1 for dispersion; out: tes_grid_in_use */
    TES_RELAY_SET_STATE,     /**< state */
    TES_RELAY_SET_PARAMETER, /**< shared: name; real */
    TES_RELAY_SET_SETTING,   /**< integer; real */
    TES_RELAY_CONSTRAIN,     /**< integer: field */
    TES_RELAY_PLACE_SITES,
    TES_RELAY_UPDATE,               /**< integer: count; shared: each tes_update, indices, values */
    TES_RELAY_GET_INTEGRATOR_STATE, /**< out */
    TES_RELAY_SET_INTEGRATOR_STATE, /**< shared */
    TES_RELAY_GET_BATHS,            /**< out */
    TES_RELAY_SET_BATHS,            /**< shared */
    TES_RELAY_SELECT_INTEGRATOR,    /**< integer */
    TES_RELAY_SET_GLOBAL_VARIABLE,  /**< integer; real */
    TES_RELAY_GET_PER_DOF_VARIABLE, /**< integer; out: the values */
    TES_RELAY_SET_PER_DOF_VARIABLE, /**< integer; data: the values */
    TES_RELAY_MINIMIZE              /**< real: tolerance; integer: iterations; report, data */
} tes_relay_function;

typedef struct {
    double alpha;
    int32_t size[3];
} tes_grid_in_use;

/** A force that rank 0 computes on the host, from all positions. */
typedef struct {
    int32_t group;
    void *data;
    /** Returns 0 on success. `forces` starts at zero. */
    int (*compute)(void *data, const tes_instant *now, const double *positions, double *forces,
                   double *energy);
} tes_host_force;

typedef struct {
    tes_relay_function function;
    int32_t handle; /**< Of the context. */
    int64_t integer;
    double real;
    const void *shared; /**< Goes to every rank. Aligned for a double. */
    size_t shared_bytes;

    /* These stay on rank 0. */
    const tes_file *files; /**< The System and the Integrator. */
    tes_start state;
    const tes_host_force *host_forces; /**< `integer` of them. */
    tes_minimizer_report *report;
    void *data, *out;
} tes_relay_call;

#pragma GCC visibility push(default)

/** Makes one call. Unless ranks serve, a context has this process alone, and MPI is started if it
 *  has not been. */
tes_status tes_relay(const tes_relay_call *call, tes_error *err);

/** From now on, rank 0's contexts span the world. It returns at once there, and on the other ranks
 *  after tes_relay_finish(). Collective. */
void tes_relay_serve(void);

/** Destroys the contexts, and releases the serving ranks. For rank 0. */
void tes_relay_finish(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
