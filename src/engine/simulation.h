/* A simulation spread over the ranks of a communicator. Collective unless marked; on failure every
 * rank gets the same error. Units are OpenMM's. */
#ifndef TES_ENGINE_SIMULATION_H
#define TES_ENGINE_SIMULATION_H

#include "backend/profile.h"
#include "decomp/transfer/collect.h"
#include "decomp/transfer/scatter.h"
#include "forces/modules/atm/atm.h"
#include "integrate/pressure.h"
#include "io/checkpoint/checkpoint.h"
#include "io/parallel/shared_file.h"
#include "plan/run_plan.h"

typedef struct tes_simulation tes_simulation;

/** Starts a simulation. `input` counts on rank 0 only, and is emptied. */
TES_NODISCARD tes_status tes_simulation_create(MPI_Comm comm, tes_input *input,
                                               const tes_options *options, tes_simulation **out,
                                               tes_error *err);

/** tes_simulation_create(), but goes on from a checkpoint of that input with those options, unless
 * `saved` is NULL. Ranks other than 0 need only what tes_broadcast_checkpoint() gives them. */
TES_NODISCARD tes_status tes_simulation_resume(MPI_Comm comm, tes_input *input,
                                               const tes_options *options,
                                               const tes_checkpoint_reader *saved,
                                               tes_simulation **out, tes_error *err);

/** Gives every rank the head and the sections that rank 0 has read. */
void tes_broadcast_checkpoint(MPI_Comm comm, tes_checkpoint_reader *saved);

/** tes_simulation_create() from files (see tes_load_input()). */
TES_NODISCARD tes_status tes_simulation_load(MPI_Comm comm, const tes_file *files, int file_count,
                                             const tes_options *options, tes_simulation **out,
                                             tes_error *err);

/** Accepts NULL. */
void tes_simulation_destroy(tes_simulation *sim);

/** Takes the steps up to the next repartition: at least one, and at most `limit`. If they fail, the
 *  atoms are left as they were at the last good step. */
TES_NODISCARD tes_status tes_simulation_advance(tes_simulation *sim, int64_t limit, tes_error *err);

/** The same with one collective fewer, where no collective function has had the simulation since it
 *  last advanced. */
TES_NODISCARD tes_status tes_simulation_advance_again(tes_simulation *sim, int64_t limit,
                                                      tes_error *err);

/** tes_simulation_advance(), but if `limit` cuts the list interval short, that may pause instead,
 * for later steps to go on with. */
TES_NODISCARD tes_status tes_simulation_advance_or_pause(tes_simulation *sim, int64_t limit,
                                                         tes_error *err);

/** Advances by just so many steps. */
TES_NODISCARD tes_status tes_simulation_take_steps(tes_simulation *sim, int64_t steps,
                                                   tes_error *err);

/** Advances by so many steps, but lets the last list interval pause, and may leave its last steps
 * queued. Until tes_simulation_review_steps(), only this function, tes_simulation_set_temperature()
 * and the local ones may then have the simulation. Stops early once it needs double precision. */
TES_NODISCARD tes_status tes_simulation_queue_steps(tes_simulation *sim, int64_t steps,
                                                    tes_error *err);

/** Local. */
bool tes_simulation_has_queued_steps(const tes_simulation *sim);

/** Waits for any queued steps. If they fail, the atoms are left at the last good one. */
TES_NODISCARD tes_status tes_simulation_review_steps(tes_simulation *sim, tes_error *err);

/** Repartitions if a list interval has paused, as a checkpoint needs. */
TES_NODISCARD tes_status tes_simulation_end_interval(tes_simulation *sim, tes_error *err);

/** Makes its device the calling thread's. Local. */
void tes_simulation_attach(tes_simulation *sim);

/** New positions, velocities or a new box. The arrays count on rank 0 only. */
typedef struct {
    bool has_positions, has_velocities, has_box;
    const tes_dvec *positions, *velocities;
    tes_box box;
    bool is_as_given; /**< Whether constraints and sites wait for the next step. */
    /** If not NULL, refuses bad positions. Those that are near the present ones go without it. */
    tes_status (*check_far)(void *context, tes_error *err);
    void *context;
} tes_new_state;

/** Sets the state. On failure the simulation is as it was. */
TES_NODISCARD tes_status tes_simulation_set_state(tes_simulation *sim, const tes_new_state *given,
                                                  tes_error *err);

/** Meets the constraints and places the sites. On failure the atoms stay where they are. */
TES_NODISCARD tes_status tes_simulation_constrain_positions(tes_simulation *sim, tes_error *err);

TES_NODISCARD tes_status tes_simulation_constrain_velocities(tes_simulation *sim, tes_error *err);
TES_NODISCARD tes_status tes_simulation_place_sites(tes_simulation *sim, tes_error *err);

/** Gives the integrator's thermostat another temperature. Local, but called on all ranks. */
void tes_simulation_set_temperature(tes_simulation *sim, double temperature);

/** Gives each global parameter a value, unless that is NaN. Those that change must vary, and have
 * no schedule. */
TES_NODISCARD tes_status tes_simulation_set_parameters(tes_simulation *sim, const double *values,
                                                       tes_error *err);

/** Returns when every rank has finished the work that it has queued. */
void tes_simulation_finish(tes_simulation *sim);

/** Gives both kinds of link in a rehearsal these costs from now on. Local. */
void tes_simulation_set_links(tes_simulation *sim, const tes_link link[TES_LINK_KINDS]);

typedef struct {
    double potential;
    double reciprocal;      /**< Mesh, self and net-charge terms; part of the NonbondedForces'. */
    const double *by_force; /**< Of the listed forces. Valid until the next measurement, as are the
                               next two. */
    const double *by_cv; /**< By inner force: its collective variable, or NaN outside the groups. */
    const double *by_state; /**< The potential energy in each of the model's other states. */
    tes_atm_energies atm;
    double by_group[TES_FORCE_GROUPS];
    double derivative[TES_MOST_DERIVATIVES]; /**< By the parameters that the model lists. */
    double work; /**< Of the schedules since the input State, or NaN if it is not summed. */
    double kinetic, temperature;
    double rotational; /**< Part of the kinetic energy. */
    double translation_temperature, rotation_temperature;
    double relative_temperature; /**< Of the thermostats' pairs, if there are any. */
    tes_pressure pressure;       /**< Zero without a box. */
    double total_pressure[TES_TENSOR];
} tes_energies;

/** Evaluates the energies and forces at the present positions, with pair lists that miss none. */
TES_NODISCARD tes_status tes_simulation_measure(tes_simulation *sim, tes_energies *energies,
                                                tes_error *err);

/** tes_simulation_measure() of the forces, the potential energies and their derivatives alone,
 * which need not be finite. */
TES_NODISCARD tes_status tes_simulation_evaluate(tes_simulation *sim, tes_energies *energies,
                                                 tes_error *err);

/** Whether the kinetic energy needs an evaluation's forces in place. Local. */
bool tes_simulation_velocities_lag(const tes_simulation *sim);

double tes_simulation_kinetic_energy(tes_simulation *sim);

/** Puts in the x of each atom's force the derivative of a nonbonded set's energy by its charge, as
 * tes_nb_params scales that. */
void tes_simulation_find_potentials(tes_simulation *sim, int nb_set);

/** Makes the fields from TES_NORMAL_VIRIALS on, for a model with ellipsoids. */
void tes_simulation_find_per_atom(tes_simulation *sim);

/** Starts to collect a field (see decomp/transfer/collect.h). Forces and torques are those of the
 * last measurement, and gone after the next step. */
tes_collection tes_simulation_start_collection(tes_simulation *sim, tes_field field,
                                               const tes_selection *selection,
                                               const tes_shares *shares);

/** Feeds a field of all atoms to `sink` on rank 0, in the order of the ids. */
void tes_simulation_collect(tes_simulation *sim, tes_field field, tes_sink *sink, void *context);

/** Collects a field into one array, which rank 0 is to free(). Other ranks get NULL. */
tes_dvec *tes_simulation_gather(tes_simulation *sim, tes_field field);

/* Local. */
const tes_model *tes_simulation_model(const tes_simulation *sim);
const tes_integrator *tes_simulation_integrator(const tes_simulation *sim);
const tes_backend *tes_simulation_backend(const tes_simulation *sim);
const tes_run_plan *tes_simulation_plan(const tes_simulation *sim);
tes_activity *tes_simulation_activity(const tes_simulation *sim);
tes_profile *tes_simulation_profile(tes_simulation *sim);

/** The simulation's communicator, whose ranks are numbered by brick. Rank 0 is that of the
 * communicator given. Local. */
MPI_Comm tes_simulation_comm(const tes_simulation *sim);

/** Steps taken since the input State. Local. */
int64_t tes_simulation_steps(const tes_simulation *sim);

/** The State's step and time, carried on to now. Local. */
int64_t tes_simulation_step(const tes_simulation *sim);
double tes_simulation_time(const tes_simulation *sim);

/** Whether a signal has broken off a time step. Local. */
bool tes_simulation_was_interrupted(const tes_simulation *sim);

/** The step, the time and the box, in the input's units and in the reduced form that OpenMM
 * demands. Local. */
tes_instant tes_simulation_instant(const tes_simulation *sim);

/** Whether measurements have the schedules' work. Local. */
bool tes_simulation_sums_work(const tes_simulation *sim);

/** The thermostat's temperature at present, or 0 without one. Local. */
double tes_simulation_held_temperature(const tes_simulation *sim);

/** The most steps that the next advance will try. Local. */
int tes_simulation_list_interval(const tes_simulation *sim);

/** Whether the particles have spread almost as far as its mixed precision can follow, if only
 *  in a state that was refused. One that resumes from such a state works in double. Local. */
bool tes_simulation_needs_double(const tes_simulation *sim);

/** After a measurement: whether some force is far beyond any thermal one. If so, stores a
 * description. */
bool tes_simulation_find_clash(tes_simulation *sim, tes_error *finding);

/** Has the ranks share an output that is open on rank 0, for a file of all atoms. */
void tes_simulation_share_file(const tes_simulation *sim, const tes_output *output,
                               tes_shared_file *file);

/** Completes `head`, in which the caller has filled the run's part, and writes a checkpoint to an
 * output that is open on rank 0. */
TES_NODISCARD tes_status tes_simulation_save(tes_simulation *sim, tes_checkpoint *head,
                                             const tes_sections *sections, const tes_output *output,
                                             tes_error *err);

/** Adds what a checkpoint needs to be the State of another stage. Local. */
void tes_simulation_add_stage(const tes_simulation *sim, const tes_checkpoint *head,
                              bool has_velocities, tes_sections *sections);

/** Writes the settings in use, one on each line. Local. */
void tes_simulation_describe(const tes_simulation *sim, FILE *file);

/** Writes how the barostat has fared, if there is one. Returns a warning, or NULL. Local. */
const char *tes_simulation_describe_barostat(const tes_simulation *sim, FILE *file);

/** Writes an OpenMM State with this origin (see system/origin.h) to an output that is open on rank
 * 0. A minimum has velocities only if the input had. */
TES_NODISCARD tes_status tes_simulation_write_state(tes_simulation *sim, uint64_t origin,
                                                    bool is_minimum, const tes_output *output,
                                                    tes_error *err);

/** Writes a .gro file of GROMACS input, with whole molecules in the box, to an output that is open
 * on rank 0. A minimum has no velocities. */
TES_NODISCARD tes_status tes_simulation_write_gro(tes_simulation *sim, bool is_minimum,
                                                  const tes_output *output, tes_error *err);

/** Writes a LAMMPS data file to an output that is open on rank 0. Only after a measurement can it
 * bring the velocities and angular momenta up to the time of the positions; otherwise they trail by
 * half a step. */
void tes_simulation_write_data(tes_simulation *sim, bool is_measured, FILE *file);

#endif
