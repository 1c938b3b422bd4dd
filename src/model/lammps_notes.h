/* What is kept of LAMMPS input only to answer in its terms. In its own units. Only rank 0 holds
 * this. All local. */
#ifndef TES_MODEL_LAMMPS_NOTES_H
#define TES_MODEL_LAMMPS_NOTES_H

#include <limits.h>

#include "base/memory.h"
#include "physics/box.h"

typedef struct {
    int64_t id;
    double density; /**< Of a point, its mass. */
    int32_t type;   /**< From 0. */
} tes_lammps_label;

/** A Langevin fix. */
typedef struct {
    double temperature[2], damping, spin_factor;
    int64_t atoms;
} tes_lammps_bath;

typedef struct tes_lammps_notes {
    char data_path[PATH_MAX];
    tes_dvec origin; /**< The box's low corner, from which the engine counts positions. */
    tes_box box;     /**< As given, however tilted. */
    bool is_triclinic;
    double cutoff;
    double mass;                       /**< Of one copy, with the atoms that no fix moves. */
    TES_ARRAY(tes_lammps_label) atoms; /**< Of one copy, by rising id. */
    TES_ARRAY(tes_dvec) diameters;     /**< By type; zero for points. */
    TES_ARRAY(char) coefficients;      /**< The text of the data file's sections of them. */
    TES_ARRAY(tes_lammps_bath) baths;

    /** What the script asks of a run; each is negative if it says nothing. */
    int64_t steps, report_every, trajectory_every;
    uint64_t picked_seed; /**< For --seed 0. */
} tes_lammps_notes;

/** Of the atom with this index. Each copy's ids follow the largest of the copy before. */
tes_lammps_label tes_lammps_label_of(const tes_lammps_notes *notes, int64_t index);

/** How many atoms of one copy are not points. */
int64_t tes_lammps_bodies(const tes_lammps_notes *notes);

/** Accepts NULL. */
void tes_lammps_notes_destroy(tes_lammps_notes *notes);

#endif
