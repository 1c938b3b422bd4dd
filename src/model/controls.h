/* What steers the dynamics: the integrator, and the forces of a System that have no energy. */
#ifndef TES_MODEL_CONTROLS_H
#define TES_MODEL_CONTROLS_H

#include "physics/bath.h"

typedef enum {
    TES_NO_INTEGRATOR,
    TES_VERLET,
    TES_LANGEVIN_MIDDLE,
    TES_NOSE_HOOVER,
    TES_BROWNIAN,
    TES_VELOCITY_RESCALING
} tes_integrator_kind;

typedef struct {
    tes_integrator_kind kind;
    double dt, tolerance;
    double temperature;           /**< Negative if there is none. */
    double friction;              /**< Or whatever rate couples the thermostat, in 1/ps. */
    int beads, substeps, weights; /**< Of a Nose-Hoover chain. */
    uint64_t seed;                /**< 0 asks for a random one. */
    uint32_t groups;
} tes_integrator;

/** A number that OpenMM keeps as a global parameter, so that a State overrides it. */
typedef struct {
    double value;
    int parameter; /**< One more than its index, or 0. */
} tes_setting;

typedef enum {
    TES_NO_BAROSTAT,
    TES_ISOTROPIC,
    TES_ANISOTROPIC,
    TES_MEMBRANE,
    TES_FLEXIBLE
} tes_barostat_kind;

/** As OpenMM numbers them. */
typedef enum { TES_Z_FREE, TES_Z_FIXED, TES_Z_KEEPS_VOLUME } tes_z_mode;

typedef struct {
    tes_barostat_kind kind;
    int every;
    tes_setting pressure[3], tension, temperature; /**< Along each axis in bar; in bar nm; in K. */
    bool fixed[3];                                 /**< The axes that an anisotropic one leaves. */
    bool xy_apart;
    tes_z_mode z_mode;
    bool by_atom;  /**< Scales atoms, as far as constraints allow, and not molecules. */
    bool rescales; /**< Stochastic cell rescaling, in place of Monte Carlo moves. */
    double time;   /**< Its relaxation time. */
    uint64_t seed; /**< 0 takes the integrator's; likewise below. */
    int64_t line;
} tes_barostat;

/** Andersen's thermostat. */
typedef struct {
    bool exists;
    tes_setting temperature, frequency;
    uint64_t seed;
} tes_collisions;

typedef struct {
    int recentre_every; /**< The CMMotionRemover's period in steps, or 0. */
    tes_barostat barostat;
    tes_collisions collisions;
} tes_controls;

#endif
