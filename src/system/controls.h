/* What steers the dynamics: the integrator, and the forces of a System that have no energy. */
#ifndef TES_SYSTEM_CONTROLS_H
#define TES_SYSTEM_CONTROLS_H

#include "system/baths/baths.h"
#include "system/integrators.h"

/** How velocities are drawn, where that is not at the integrator's temperature and by its seed. */
typedef struct {
    bool is_stated;
    double temperature;
    uint64_t seed; /**< 0 asks for a random one. */
} tes_drawn_velocities;

typedef struct {
    tes_integrator_kind kind;
    double dt, tolerance;
    double temperature;           /**< Negative if there is none. */
    double friction;              /**< Or whatever rate couples the thermostat, in 1/ps. */
    int beads, substeps, weights; /**< Of a Nose-Hoover chain. */
    uint64_t seed;                /**< 0 asks for a random one. */
    uint64_t origin;              /**< The State's. Seeds in use are XORed with it. */
    bool uses_seed;               /**< Whether anything in the run is random. */
    uint32_t groups;
    tes_drawn_velocities drawn;
    tes_annealing annealing; /**< With it, `temperature` is its highest. */
    tes_bath_settings baths;
} tes_integrator;

TES_INLINE double tes_bath_temperature(const tes_integrator *integrator, int bath)
{
    return bath ? integrator->baths.temperature[bath] : integrator->temperature;
}

TES_INLINE double tes_bath_friction(const tes_integrator *integrator, int bath)
{
    return bath ? integrator->baths.friction[bath] : integrator->friction;
}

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

/** A membrane barostat's z modes, as OpenMM numbers them. */
typedef enum { TES_Z_FREE, TES_Z_FIXED, TES_Z_KEEPS_VOLUME } tes_z_mode;

typedef struct {
    tes_barostat_kind kind;
    int every;
    tes_setting pressure[3], tension, temperature; /**< Along each axis in bar; in bar nm; in K. */
    bool fixed[3];                                 /**< The axes that an anisotropic one leaves. */
    bool xy_apart;
    tes_z_mode z_mode;
    bool by_atom;              /**< Scales atoms, as far as constraints allow, and not molecules. */
    bool rescales;             /**< Stochastic cell rescaling, in place of Monte Carlo moves. */
    double time;               /**< Its relaxation time. */
    double compressibility[3]; /**< Per bar along each axis, for that time; 0 for water's. */
    uint64_t seed;             /**< 0 takes the integrator's. */
    int64_t line;
} tes_barostat;

/** Andersen's thermostat. */
typedef struct {
    bool exists;
    int repeats; /**< Further ones in the System, which share its parameters. */
    tes_setting temperature, frequency;
    uint64_t seed; /**< 0 takes the integrator's. */
} tes_collisions;

enum { TES_FURTHER_REMOVERS = 32 };

typedef struct {
    int com_removal_every; /**< The first CMMotionRemover's period in steps, or 0 for no removal. */
    int com_removal_also[TES_FURTHER_REMOVERS]; /**< Further removers' periods, then zeros. */
    tes_barostat barostat;
    tes_collisions collisions;
} tes_controls;

enum { TES_CONTROL_SETTINGS = 7, TES_FEWEST_RESCALINGS = 5 };

/** Lists the barostat's and the AndersenThermostat's settings. Local, like the two below. */
void tes_list_settings(tes_controls *controls, tes_setting *settings[TES_CONTROL_SETTINGS]);

/** Whether a global parameter holds one of those. */
bool tes_is_control(const tes_controls *controls, int parameter);

/** Whether cell rescaling comes often enough for its relaxation time. */
bool tes_rescaling_is_resolved(double time, int every, double dt);

#endif
