/* What differs between the input dialects, with a row for each. What differs in the files that a
 * run writes is in run/formats.h. A new dialect is a tes_dialect_id, a reader in io, and a row in
 * each of the two tables. All local. */
#ifndef TES_SETUP_DIALECT_H
#define TES_SETUP_DIALECT_H

#include "io/selection/index.h"
#include "io/selection/names.h"
#include "setup/options.h"

/** What the input files ask of a run. Each count is negative if they say nothing. */
typedef struct {
    int64_t steps, report_every, trajectory_every;
    /** These take the default trajectory's place, unless options ask for that. */
    tes_trajectory_options trajectory[2];
    int trajectories;
} tes_run_defaults;

typedef struct {
    /* Reading. */

    /** Whether a file is of this dialect. NULL for OpenMM's, which gets what no other claims. */
    bool (*recognises)(const tes_file *file);
    /** Fills an empty `input`, and refuses options that do not go with the dialect.
     *  `files[recognised]` is the first that `recognises` has claimed. */
    tes_status (*read)(const tes_file *files, int file_count, int recognised,
                       const tes_options *options, tes_input *input, tes_error *err);
    /** NULL if the files do not describe a run. */
    tes_run_defaults (*run_defaults)(const tes_input *input);
    bool always_has_seed; /**< Its reader sets the integrator's seed, even if the user gave none. */

    /* Wording. */

    const char *noun;              /**< For its main file. */
    const char *const *file_kinds; /**< For its files, from TES_SYSTEM_FILE on. */
    const char *velocity_remedy;   /**< How a user has velocities drawn. */
    const char *no_length_remedy;  /**< Follows the file's name if `run_defaults` has no steps. */

    /* What its systems are. */

    bool has_rotation;  /**< Particles have orientations, torques and a rotational energy. */
    bool has_molecules; /**< The thresholds for clashes and long time steps suit it. */
    bool chooses_units; /**< So results name their unit style. */
    bool can_set_state; /**< A context takes new positions, velocities and boxes. */

    /* What the input says that the model does not. Each may be NULL, and is called through the
     * function below that has its name. */

    const char *(*included_path)(const tes_model *model);
    tes_dvec (*coordinate_origin)(const tes_model *model);
    int64_t (*particle_id)(const tes_model *model, int64_t index);
    double (*total_mass)(const tes_model *model);
    tes_name_source (*input_names)(const tes_model *model);
    tes_index_file (*input_index)(const tes_model *model);
} tes_dialect;

const tes_dialect *tes_dialect_of(tes_dialect_id id);

/* The functions below are for rank 0. Other ranks get the answer for OpenMM's files. */

/** A file that the input names and that was read with it, or NULL. */
const char *tes_included_path(const tes_model *model);

/** The input's coordinates, in its units, of the point from which the engine counts positions. */
tes_dvec tes_coordinate_origin(const tes_model *model);

/** The number by which the input knows the particle with this index. */
int64_t tes_particle_id(const tes_model *model, int64_t index);

/** The mass that counts towards the density, in the engine's units. */
double tes_total_mass(const tes_model *model);

/** The atoms' names and the index file that the input has, if any, for selections. */
tes_name_source tes_input_names(const tes_model *model);
tes_index_file tes_input_index(const tes_model *model);

#endif
