/* The stages by which GROMACS's files become an input. All local. */
#ifndef TES_IO_GROMACS_PARTS_H
#define TES_IO_GROMACS_PARTS_H

#include "io/gromacs/gro.h"
#include "io/gromacs/mdp.h"
#include "io/gromacs/ndx.h"
#include "io/gromacs/reader.h"
#include "io/gromacs/topology.h"

/** In the order of the .mdp file's choices. */
typedef enum {
    TES_POTENTIAL_SHIFT,
    TES_NO_MODIFIER,
    TES_POTENTIAL_SWITCH,
    TES_FORCE_SWITCH
} tes_modifier;
typedef enum { TES_FIXED_REFERENCE, TES_SCALED_REFERENCE, TES_SCALED_CENTRE } tes_reference_scaling;

/** Atom types with the same Lennard-Jones parameters towards all others share a class. */
typedef struct {
    int count;
    int32_t *of_type;         /**< -1 for a type that no atom has. */
    tes_lj_pair *table;       /**< By both classes. */
    tes_input_nonbonded *own; /**< By class: sigma and epsilon, unless a custom force has them. */
} tes_lj_classes;

/** The reference positions of the restraints. */
typedef struct {
    tes_reference_scaling scaling;
    tes_box box;
    tes_vectors positions; /**< Of the restrained atoms, in the order of their terms. */
    tes_dvec centre;
} tes_reference;

typedef struct {
    const tes_gromacs_options *options;
    tes_input *input;
    tes_mdp mdp;
    tes_top top;
    /** The molecules that the System holds, in its order. Their `first_atom` is in the .gro file.
     */
    TES_ARRAY(tes_molecule_block) held;
    tes_repeats repeats;
    tes_repeat *outline; /**< By molecule type: its links and sites among those of `repeats`. */
    uint64_t digest;     /**< Of the atoms of a .gro file that is read whole. */
    tes_index_groups groups;
    const char *index_path; /**< NULL without an index file. */
    tes_lj_classes classes;
    tes_reference reference;
    int64_t references_used;
    /** By function: its force among the System's, and any custom force. */
    int force[TES_FUNCTIONS], custom[TES_FUNCTIONS];
    int lj_custom;       /**< The custom force for Lennard-Jones, or -1. */
    int64_t *first_node; /**< By map of the force field: one more than its place, or 0. */
} tes_gromacs;

/* files.c */

enum { TES_TOP_FILE, TES_GRO_FILE, TES_MDP_FILE, TES_NDX_FILE, TES_GROMACS_FILES };

/** Stores each kind's file. Only the index may be NULL. */
TES_NODISCARD tes_status tes_sort_gromacs_files(const tes_file *files, int count,
                                                const tes_file *by_kind[TES_GROMACS_FILES],
                                                tes_error *err);

/* coordinates.c */

/** Fills the State's box, positions and velocities, with whole molecules and placed sites, from a
 *  .gro file or a checkpoint. Chooses the molecules that are held, and finds which types are
 * periodic. */
TES_NODISCARD tes_status tes_read_coordinates(tes_gromacs *g, const tes_file *file, tes_error *err);

/** Whether a file is large enough, and of a kind, for the System to hold each type once. */
bool tes_is_read_in_pieces(const tes_gromacs *g, const tes_file *file);

/** tes_gro_open(), which refuses another count of atoms than the topology's. */
TES_NODISCARD tes_status tes_open_gro_of_topology(const tes_gromacs *g, const tes_file *file,
                                                  tes_gro *gro, tes_error *err);

/* reference.c */

/** Fills `reference` if there are position restraints. `coordinates` stands in for a missing
 *  file. */
TES_NODISCARD tes_status tes_read_reference(tes_gromacs *g, const tes_file *coordinates,
                                            tes_error *err);

/* instances.c */

bool tes_has_position_restraints(const tes_molecule *molecule);

/** Fills `outline`. */
void tes_outline_molecules(tes_gromacs *g);

/* Each of these two fills `held`, and the second also the blocks of `repeats`. */
void tes_hold_all_molecules(tes_gromacs *g);
void tes_hold_each_type_once(tes_gromacs *g);

/** Gives those repeats to the System, once it is known which types are periodic. */
void tes_hand_over_repeats(tes_gromacs *g);

/* groups.c */

/** Fills the input's labels. */
void tes_make_labels(tes_gromacs *g);

/** Adds the atoms of the groups that a key names, and returns how many groups those are. Stores the
 *  sum of their sizes. Faults go to the .mdp file's. */
int64_t tes_gather_groups(tes_gromacs *g, const char *key, tes_id_ranges *atoms, int64_t *size);

/* nonbonded.c */

/** Adds the nonbonded set and any custom force for Lennard-Jones, without atoms yet. */
TES_NODISCARD tes_status tes_take_nonbonded(tes_gromacs *g, tes_error *err);

/* dispersion.c */

typedef struct {
    tes_modifier modifier;
    double cutoff, switch_from;
} tes_lj_shape;

/** A force switch takes a t^3 + b t^4 + c from r^-power, where t is the distance past its start. */
void tes_find_force_switch(const tes_lj_shape *shape, int power, double abc[3]);

/** The .mdp file's DispCorr, for all copies. */
tes_stated_tail tes_dispersion_correction(tes_gromacs *g, const tes_lj_shape *shape);

/* system.c */

/** Adds a force, or finds that of this title. Returns its index. */
int tes_add_titled_force(tes_gromacs *g, const char *title);

/** Adds a custom force without items, and returns it until the next is added. */
tes_custom *tes_add_custom(tes_gromacs *g, const char *title, tes_custom_kind kind,
                           const char *expression, const char *parameters);

/** Adds a force for each function in use. */
void tes_add_bonded_forces(tes_gromacs *g);

/** Adds the held molecules' particles and terms. */
void tes_add_molecules(tes_gromacs *g);

/* dynamics.c and coupling.c. Faults go to the .mdp file's. */

/** Whether the integrator is a minimiser. */
bool tes_mdp_minimizes(tes_mdp *mdp);

/** Fills the integrator, the controls, and what the files say of the run's length and output. */
void tes_take_dynamics(tes_gromacs *g);

/** `is_stochastic` says whether the integrator has a friction of its own. */
void tes_take_thermostat(tes_gromacs *g, bool is_stochastic);
void tes_take_barostat(tes_gromacs *g);

#endif
