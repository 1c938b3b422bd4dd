/* The pressure, as a move of the box would feel it that kept every constraint. */
#ifndef TES_INTEGRATE_PRESSURE_H
#define TES_INTEGRATE_PRESSURE_H

#include "physics/box.h"

struct tes_stepper;

/** Tensors in kJ/mol/nm^3, which add up to the pressure. Atoms that constraints join count as one
 *  body, at their centre of mass. */
typedef struct {
    double virial[TES_TENSOR];  /**< Of all forces: constraints, sites and tails too. */
    double impulse[TES_TENSOR]; /**< Of the energy's step at the cutoff. */
    double kinetic[TES_TENSOR];
} tes_pressure;

/** From the sums of an evaluation with virials at that step, whose forces must be in place.
 *  Collective. */
tes_pressure tes_pressure_of(struct tes_stepper *stepper, int64_t step, const double *sums);

#endif
