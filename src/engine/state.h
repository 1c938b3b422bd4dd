/* The inside of a simulation, for the engine's own files and its tests. Collective unless marked.
 */
#ifndef TES_ENGINE_STATE_H
#define TES_ENGINE_STATE_H

#include "engine/barostat.h"
#include "engine/mesh.h"
#include "engine/neighbours.h"
#include "engine/network.h"
#include "engine/simulation.h"
#include "engine/sites.h"
#include "model/custom_tail.h"
#include "pass/bodies.h"
#include "pass/formula_args.h"
#include "pass/plugins.h"

/** What a span changes besides the atoms, as it was at the last repartition. */
typedef struct {
    tes_clock clock;
    tes_box box;
    tes_piston piston;
} tes_start;

/** What a recording of steps was made for. */
typedef struct {
    int steps, grain;
    int64_t moves;
} tes_recorded;

/** The custom forces in the back end's memory. */
typedef struct {
    tes_formula_args args; /**< As far as they stay the same. */
    int32_t *cast[TES_LAYERS], *atom_of;
    tes_schedule *schedule;
    tes_nature *by_dial;
    double preparation; /**< In seconds. */
} tes_customs;

/** The custom forces' tails that have been worked out, by force and parameters. */
typedef struct {
    tes_interner keys;
    TES_ARRAY(tes_tail) found;
} tes_tails;

/** What the plug-ins get, in the back end's memory. Zeroed if there are none. */
typedef struct {
    const tes_plugins *plugins;
    unsigned fields; /**< That any of them asks for. */
    int first_force;
    tes_lend_args lent;
    tes_repay_args added;
    int64_t steps_begun; /**< In this span. */
    tes_error failure;   /**< This rank's first since the last check. */
} tes_lending;

struct tes_simulation {
    MPI_Comm comm;
    tes_model model;
    tes_integrator integrator;
    tes_layout layout;
    tes_backend *backend;
    tes_watchdog *watchdog; /**< NULL unless it watches a device. */
    tes_local local;
    tes_halo halo;
    double halo_distance; /**< The pair list's reach, or more once a term has needed it. */
    tes_terms terms[TES_SETS];
    tes_roll roll;
    tes_customs customs;
    tes_solvent_args solvent[TES_LAYERS]; /**< As far as they outlast a step, like the next. */
    tes_ellipsoid_args ellipsoids;
    tes_dvec *portrait; /**< In the back end's memory: a field of theirs, by atom. */
    tes_tails tails;
    tes_lending lending;
    tes_network network;
    tes_neighbours neighbours;
    tes_tiling tiling;
    tes_mesh mesh[TES_MESHES];
    tes_pace pace;

    int64_t steps;
    tes_start start;
    bool forces_present; /**< Left by a measurement, and in the next step's way. */
    bool has_jumped;     /**< Whether the atoms were put elsewhere since the last repartition. */
    tes_error breakdown; /**< How that failed, if it did. Nothing can then be evaluated. */
    int grain;           /**< Of the forces, as a power of two, if sums are exact. */
    double *by_force, *by_state;
    tes_recorded recorded[TES_RECORDINGS];

    tes_piston piston;
    tes_box planned_box; /**< What the meshes and the pace were last suited to. */
    tes_box tiled_box;   /**< Likewise the tiles, and the ranks' parts of the meshes. */
    double span_strain;  /**< The most that the box has been from the start's. */
    /* In the back end's memory: the bodies' centres, and what a refused move returns to. */
    tes_centre *centre;
    tes_dvec *kept_position;
    void *kept_force;

    double incurable_imbalance; /**< What was left when the walls last moved. */
    int64_t next_balancing;     /**< They stay until this step. */

    tes_profile profile;
};

/* repartition.c and balance.c */

/** Migrates the atoms, and renews the ghosts, terms and pair lists. */
TES_NODISCARD tes_status tes_repartition(tes_simulation *sim, tes_error *err);

/** Fails as the last repartition did. Local. */
TES_NODISCARD tes_status tes_check_partition(const tes_simulation *sim, tes_error *err);

/** Repartitions to the domain's walls, after they have moved. */
TES_NODISCARD tes_status tes_follow_walls(tes_simulation *sim, tes_error *err);

/** After a repartition: moves the walls if that is due, and repartitions to them. */
TES_NODISCARD tes_status tes_balance(tes_simulation *sim, tes_error *err);

/** Of the ranks' pair lists. */
double tes_pair_imbalance(tes_simulation *sim);

/* space.c */

/** Plans the tiles, the meshes and the halo for the walls, the box and the layout as they stand. */
void tes_plan_space(tes_simulation *sim);

/** Before a migration: lets those, and the box itself, follow what the atoms and the barostat have
 * done. */
TES_NODISCARD tes_status tes_fit_space(tes_simulation *sim, tes_error *err);

/** Changes the box, and leaves the atoms where they are. Local. */
void tes_set_box(tes_simulation *sim, const tes_box *box);

/** The same for any other box. The migration that follows wraps the atoms into it. Local. */
void tes_replace_box(tes_simulation *sim, tes_box box);

/** Renews the pair rules, after the cutoffs that stand for none have changed. Local. */
void tes_follow_cutoffs(tes_simulation *sim);

/* forces.c */

/** What one evaluation of the forces does besides. */
typedef struct {
    bool prune, tick;
    bool ticked; /**< Whether this step's tick is past. */
    bool rigid;  /**< Whether to include that set, which must have been claimed. */
    unsigned yields;
    int layer; /**< With TES_POTENTIALS, whose they are. */
} tes_extras;

void tes_queue_forces(tes_simulation *sim, tes_extras extras);

/** Removes the forces that an evaluation has left. Local. */
void tes_clear_forces(tes_simulation *sim);

/* customs.c */

/** Hands the custom forces to the back end, which may compile them. */
void tes_prepare_customs(tes_simulation *sim);

/** Once the atoms and the ghosts have their slots. Local. */
void tes_seat_customs(tes_simulation *sim);

/** Their terms and ties. */
void tes_queue_customs(tes_simulation *sim, unsigned yields);

/* lending.c */

TES_NODISCARD tes_status tes_start_lending(tes_simulation *sim, tes_plugins *plugins,
                                           tes_error *err);

/** Once the owned atoms, their order or their charges have changed. Local. */
void tes_seat_plugins(tes_simulation *sim);

/** Their part of an evaluation. They may send messages of their own. */
void tes_queue_plugins(tes_simulation *sim, tes_extras extras);

/** Tells of any failure of theirs since the last call. */
TES_NODISCARD tes_status tes_check_plugins(tes_simulation *sim, tes_error *err);

/* sweeps.c, solvent.c, ellipsoids.c and rigid.c */

/** Once the atoms and the ghosts have their slots. Local. */
void tes_seat_sweeps(tes_simulation *sim);
void tes_seat_solvent(tes_simulation *sim, int layer);
void tes_seat_ellipsoids(tes_simulation *sim);

/** Once the ghosts' points have come and the lists are pruned. */
void tes_queue_sweeps(tes_simulation *sim, unsigned yields);
void tes_queue_solvent(tes_simulation *sim, int layer, unsigned yields);
void tes_queue_ellipsoids(tes_simulation *sim, unsigned yields);

/** Whether the solvent's kernel does the work of the pair kernel too, which then needs no second
 *  walk over the list. Local. */
bool tes_solvent_carries(const tes_simulation *sim, int layer, unsigned yields);

/** With the layer's force and cutoff. Local. */
tes_sweep tes_sweep_of(const tes_simulation *sim, int layer, unsigned yields);

/** Those of decomp/halo.h, timed. */
void tes_send_sheet(tes_simulation *sim, tes_sheet sheet);
void tes_return_sheet(tes_simulation *sim, tes_sheet sheet);

/** Of the owned ellipsoids. Local, like the next. */
void tes_clear_torques(tes_simulation *sim);

/** Before an evaluation with TES_SHARES. */
void tes_clear_shares(tes_simulation *sim);

/** Sets rigid ellipsoids' velocities and spins back by half a step, as the steps have them. */
TES_NODISCARD tes_status tes_stagger(tes_simulation *sim, tes_error *err);

/** Their update. Local. */
void tes_queue_tumble(tes_simulation *sim);

/* The next three need the forces of an evaluation in place. */
double tes_rotational_energy(tes_simulation *sim);

/** A field of ellipsoids, by atom, until the next call. Local. */
tes_dvec *tes_portray(tes_simulation *sim, tes_field field);

/** Stores the ids of a pair that was not sound, if there was one. */
tes_contact_state tes_find_bad_contact(tes_simulation *sim, int64_t id[2]);

/* parameters.c. All local. */

/** Sets the scheduled parameters for the back end's clock. */
void tes_queue_schedules(tes_simulation *sim);

/** Sets them in the model, for so many steps. */
void tes_follow_schedules(tes_simulation *sim, int64_t steps);

/** Gives each global parameter a value, unless that is NaN. Those that change must have been marked
 *  as varying before the model was built. */
void tes_set_parameters(tes_simulation *sim, const double *values);

/* grain.c. Without the option `deterministic`, these do nothing. */

typedef struct {
    double burden;
    bool overflowed;
} tes_exactness;

/** Local, like the next. */
void tes_start_grain(tes_simulation *sim);
void tes_set_grain(tes_simulation *sim, int exponent);

/** Notes the burden of the forces in place. Local. */
void tes_queue_burden(tes_simulation *sim);

/** What all ranks have noted since the last call. */
tes_exactness tes_take_exactness(tes_simulation *sim);

/** Whether the forces were exact and fine enough. Either way, adjusts the grain. Local. */
bool tes_review_grain(tes_simulation *sim, double burden);

TES_NODISCARD tes_status tes_fail_inexact(const tes_simulation *sim, tes_error *err);

/* step.c */

/** What precedes a step's update and can run beside its forces. */
void tes_queue_tick(tes_simulation *sim);

/** Integrates, constrains and places the sites, and clears the forces. */
void tes_queue_update(tes_simulation *sim);

void tes_queue_step(tes_simulation *sim, bool prune);

/* box_step.c */

/** The same for step number `step`, on which the barostat acts. It waits for the device. Takes the
 * inner list's age in steps, at which 0 calls for a pruning, and returns it for the next step. */
int tes_take_box_step(tes_simulation *sim, int64_t step, int age);

/* span.c and dynamics.c */

/** Queues steps that start at a repartition, and neither checks them nor repartitions. */
void tes_queue_span(tes_simulation *sim, int steps);

/** Meets the constraints, places the sites, draws missing velocities if `draws`, and sets the pace.
 */
TES_NODISCARD tes_status tes_launch(tes_simulation *sim, bool draws, tes_error *err);

/* checkpoint.c */

/** In place of planning the space, dealing out the atoms and launching. */
void tes_restore(tes_simulation *sim, const tes_checkpoint_reader *saved, tes_parcel *parcels);

/* diagnosis.c */

/** Adds the likely cause to an error, and the atom that the next step would move furthest, with the
 * largest terms on it. The forces must be in place. `group` is as in tes_suspect_args. */
void tes_diagnose(tes_simulation *sim, int64_t group, tes_error *err);

/* ledger.c */

/** The ledger has two pages of accounts (see model/view.h), so that two evaluations need one wait.
 */
enum { TES_PAGES = 2 };

/** The account of the first derivative by a parameter, which follows the energies. Local, like the
 *  next five. */
int tes_derivative_account(const tes_model *model);

/** The accounts on a page. */
int tes_account_count(const tes_model *model);

void tes_clear_ledger(tes_simulation *sim);

/** Adds to a page of host sums what needs no atoms, in the present box: self terms, backgrounds and
 * tails. */
void tes_add_constant_terms(tes_simulation *sim, double *sums);

void tes_forget_tails(tes_tails *tails);

double tes_total_energy(const tes_model *model, const double *sums);

/** Adds the ledger of all ranks to so many pages of host sums. */
void tes_read_ledger(tes_simulation *sim, int pages, double *sums);

/* measure.c */

/** Evaluates all forces afresh, and returns a page of sums, to be released with free(). */
double *tes_evaluate(tes_simulation *sim, unsigned yields);

/* pressure.c */

/** The table of a division. Local. */
tes_body_table tes_bodies_of(const tes_simulation *sim, tes_division division);

/** The same, with its centres summed. `lag` is as in tes_body_table. */
tes_body_table tes_find_centres(tes_simulation *sim, tes_division division, double lag);

/** From a page of sums with virials, while that evaluation's forces are in place. */
tes_pressure tes_pressure_of(tes_simulation *sim, const double *sums);

/** How far the velocities trail the positions, as OpenMM's kinetic energy has it. Those of
 *  rigid ellipsoids do so only in a run. Local. */
double tes_velocity_lag(const tes_simulation *sim);

#endif
