/* A checked system in the form that the engine runs: what every rank needs to know of it. */
#ifndef TES_MODEL_MODEL_H
#define TES_MODEL_MODEL_H

#include "base/error.h"
#include "model/structure.h"
#include "model/topology.h"

/** Limits in nm. Differences of fixed-point positions hold up to 32 nm. */
#define TES_LONGEST_CUTOFF 10.0
#define TES_LONGEST_TERM 20.0
#define TES_LONGEST_CONSTRAINT 2.0
#define TES_SHORTEST_EDGE 0.1
#define TES_LONGEST_EDGE 1e5

/** Totals are those of the whole, replicated system. */
typedef struct {
    int64_t atoms, constraints, terms;
    int64_t rigid_terms; /**< Those among the terms whose two atoms a constraint joins. */
    int copies[3];
    tes_box tile; /**< The box of one copy. */
    tes_box box;
    tes_box default_box; /**< From the System file; OpenMM sizes the PME grid by it. */
    double time;
    int64_t step;
    bool has_velocities;

    double mass;
    /** Scaled like tes_atom's. */
    double charge, charge_squares, charge_fourth_powers, largest_charge;
    double attraction;   /**< The sum of tes_atom_attraction(). */
    double dispersion;   /**< The long-range Lennard-Jones correction, times the volume. */
    double group_radius; /**< No atom is further than this from its anchor. */
    tes_structure structure;
    tes_nonbonded nonbonded;
    int recentre_every;

    int force_count;
    tes_force *forces;
    tes_topology_sizes sizes;
    tes_topology topology;
} tes_model;

/**
 * Checks the input and compresses it. Local.
 *
 * @param parcels  Receives the atoms of one copy, group by group, to be released with free().
 */
TES_NODISCARD tes_status tes_model_build(const tes_input *input, const int copies[3],
                                         tes_model *model, tes_parcel **parcels, tes_error *err);

int64_t tes_model_copy_count(const tes_model *model);

/** What is added to the positions of the first copy to give another's. */
tes_dvec tes_model_copy_offset(const tes_model *model, int64_t copy);

int64_t tes_model_degrees_of_freedom(const tes_model *model);

/** Accepts a zeroed model. */
void tes_model_free(tes_model *model);

#endif
