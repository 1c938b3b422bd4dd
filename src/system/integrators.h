/* The kinds of integrator, and what the layers below src/integrate need to know of each. */
#ifndef TES_SYSTEM_INTEGRATORS_H
#define TES_SYSTEM_INTEGRATORS_H

#include "base/portable.h"

/** What an integrator is like, as bits. */
enum {
    TES_HAS_THERMOSTAT = 1, /**< It needs a temperature, and takes a friction or a coupling rate. */
    TES_ADDS_NOISE = 2,    /**< It draws random numbers, unless its temperature or friction is 0. */
    TES_HAS_CHAIN = 4,     /**< It has a Nose-Hoover chain, which States carry. */
    TES_IS_OVERDAMPED = 8, /**< Its velocities are displacements over the step, and not thermal. */
    TES_HAS_BATHS = 16,    /**< Its thermostats hold parts of the System (see baths/baths.h). */
    TES_HAS_BATH_CHAINS = 32, /**< Each bath has a Nose-Hoover chain, which States carry. */
    TES_IS_DRUDE = 64 /**< One thermostat holds all particles, with the DrudeForce's pairs. */
};

/* X(kind, its value of --integrator, its name in the log, flags). Checkpoints store the option's
 * value. src/integrate defines a tes_integrator_ops named TES_kind_OPS for each. */
#define TES_INTEGRATORS(X)                                                                       \
    X(VERLET, "verlet", "Verlet", 0)                                                             \
    X(LANGEVIN_MIDDLE, "langevin-middle", "LangevinMiddle", TES_HAS_THERMOSTAT | TES_ADDS_NOISE) \
    X(NOSE_HOOVER, "nose-hoover", "Nose-Hoover", TES_HAS_THERMOSTAT | TES_HAS_CHAIN)             \
    X(BROWNIAN, "brownian", "Brownian", TES_HAS_THERMOSTAT | TES_ADDS_NOISE | TES_IS_OVERDAMPED) \
    X(VELOCITY_RESCALING, "v-rescale", "stochastic velocity rescaling",                          \
      TES_HAS_THERMOSTAT | TES_ADDS_NOISE)                                                       \
    X(DRUDE_LANGEVIN, "drude-langevin", "DrudeLangevin",                                         \
      TES_HAS_THERMOSTAT | TES_ADDS_NOISE | TES_HAS_BATHS | TES_IS_DRUDE)                        \
    X(DRUDE_NOSE_HOOVER, "drude-nose-hoover", "DrudeNoseHoover",                                 \
      TES_HAS_THERMOSTAT | TES_HAS_BATHS | TES_HAS_BATH_CHAINS | TES_IS_DRUDE)

#define TES_INTEGRATOR_KIND(kind, option, title, flags) TES_##kind,
typedef enum {
    TES_NO_INTEGRATOR,
    TES_INTEGRATORS(TES_INTEGRATOR_KIND)
        TES_CUSTOM_INTEGRATOR, /**< Only a file can give it, or the next. */
    TES_SUBSYSTEM_NOSE_HOOVER
} tes_integrator_kind;

/** The values of --integrator, with a bar between each two. */
#define TES_INTEGRATOR_CHOICE(kind, option, title, flags) "|" option
#define TES_INTEGRATOR_CHOICES (&(TES_INTEGRATORS(TES_INTEGRATOR_CHOICE))[1])

typedef struct {
    const char *option, *title;
    unsigned flags;
} tes_integrator_info;

tes_integrator_info tes_integrator_info_of(tes_integrator_kind kind);

bool tes_integrator_has(tes_integrator_kind kind, unsigned flag);

#endif
