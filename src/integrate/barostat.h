/* The ways in which a barostat can change the box, and the odds and rates of each. Local. */
#ifndef TES_INTEGRATE_BAROSTAT_H
#define TES_INTEGRATE_BAROSTAT_H

#include "backend/registry.h"
#include "model/model.h"

enum { TES_MOST_MODES = 6 };

/** One way to change the box, by a logarithmic amount. */
typedef struct {
    double stretch[3]; /**< Of each axis. They add up to 1, or to 0 if the volume stays. */
    int shear[2];      /**< If they differ: the axis that slides, and that along which it varies. */
    double pressure;   /**< In kJ/mol/nm^3. */
    double step, longest_step; /**< Monte Carlo moves go up to this far either way. */
    int tries, successes;      /**< Since the step last changed. */
} tes_mode;

/** A barostat's state, as plain data. The registry rolls back what the moves change. */
typedef struct {
    int every; /**< Steps between moves, or 0 without a barostat. */
    tes_scaling_unit scaling_unit;
    double scaling_groups;
    double thermal_energy, tension;
    double reach; /**< Atoms in range of each other can close in by this, times a strain. */
    int modes;
    tes_mode mode[TES_MOST_MODES];
    int64_t tries, successes;
} tes_barostat_state;

/** A barostat's first state. No move will close pairs in by more than `buffer`, in nm. */
tes_barostat_state tes_barostat_state_make(const tes_model *model, double buffer);

/** Takes other pressures, another tension or another temperature. */
void tes_barostat_follow_settings(tes_barostat_state *state, const tes_barostat *barostat);

/** Declares what the Monte Carlo moves change: their counts and their sizes. */
void tes_barostat_declare(tes_barostat_state *state, tes_registry *registry);

/** A Monte Carlo move for this step. Returns the new box, and stores the mode's number. */
tes_box tes_barostat_propose(const tes_barostat_state *state, const tes_model *model, int64_t step,
                             int *mode);

/** The rise in potential energy below which this step's move, from the model's box, is accepted. */
double tes_barostat_allowance(const tes_barostat_state *state, const tes_model *model, int64_t step,
                              int mode, const tes_box *trial);

/** Counts a Monte Carlo move, and suits the mode's step to how often they are accepted. */
void tes_barostat_count(tes_barostat_state *state, int mode, bool accepted);

/** The box after stochastic cell rescaling. `pressure` is the tensor in kJ/mol/nm^3, without its
 * kinetic part. */
tes_box tes_barostat_rescale(const tes_barostat_state *state, const tes_model *model, int64_t step,
                             double dt, const double *pressure);

/** Bounds the relative change of any length from one box to another. */
double tes_strain_between(const tes_box *from, const tes_box *to);

/** pV less the tension times the area, with an anisotropic barostat's mean pressure. */
double tes_barostat_enthalpy(const tes_barostat *barostat, const tes_box *box);

#endif
