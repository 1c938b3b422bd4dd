/* What the files of the ATMForce's module share. Collective unless marked. */
#ifndef TES_FORCES_MODULES_ATM_PARTS_H
#define TES_FORCES_MODULES_ATM_PARTS_H

#include "forces/module.h"
#include "kernels/pass/atm/sums.h"

/** Its arrays are in the back end's memory. */
typedef struct {
    tes_atm_tables tables;
    const tes_atm_term *standard_term, *custom_term;
    tes_dvec *packed;     /**< NULL on a lone rank. */
    size_t cleared_bytes; /**< From `tables.energy` on, in one block. */
    double *accumulator;  /**< By TES_ATM_ROWS. Zero between evaluations. */

    /* By nonbonded set, as in tes_atm_round. */
    int room[TES_NB_SETS];
    int32_t *neighbour[TES_NB_SETS];
    int32_t *neighbours;

    /* For what is evaluated apart. */
    void *force[TES_ATM_ROWS]; /**< By slot, or NULL. Zero between evaluations. */
    tes_constant_term *constant;
    void *point; /**< This and the next are where an implicit solvent sees the atoms. */
    tes_dvec *position;
} tes_atm_data;

/** One of the module's accumulators. Local. */
double *tes_atm_accumulator(const tes_forces *forces, const tes_atm_data *data, int row);

/** Whether a nonbonded set is inside the ATMForce. Local. */
bool tes_is_atm_set(const tes_model *model, int nb_set);

/** The streams of an evaluation. All three are one, but on a lone rank that overlaps its work. */
typedef struct {
    tes_stream_id own, of_pairs, of_second_mesh;
} tes_atm_streams;

/** Makes a stream the current one, and has it wait for what is queued on another. Local. */
void tes_go_on_after(tes_forces *forces, tes_stream_id stream_id, tes_stream_id other);

/* The pairs and terms, in rounds.c. All local. */

/** Chooses the cells, and makes room for the neighbours. */
void tes_plan_atm_pairs(tes_forces *forces, tes_atm_data *data);

void tes_queue_atm_pairs(tes_forces *forces, const tes_atm_data *data, tes_atm_round round);
void tes_queue_atm_terms(tes_forces *forces, const tes_atm_data *data, tes_atm_round round);
void tes_queue_atm_formulae(tes_forces *forces, tes_formula_pass pass, const tes_view *view,
                            const tes_atm_round *round, unsigned outputs, int items);

/* The meshes, in mesh.c. */

/** Spreads and solves both states' meshes, and adds their difference in energy. The second mesh's
 *  stream must have the displaced atoms' positions. */
void tes_solve_atm_meshes(tes_forces *forces, const tes_atm_data *data, tes_atm_streams streams,
                          unsigned outputs);

/** Adds the weighted forces on the displaced atoms. Local. */
void tes_gather_displaced(tes_forces *forces, const tes_atm_data *data, unsigned outputs);

/** Adds the weighted forces on the other atoms. Local. */
void tes_gather_common(tes_forces *forces, const tes_atm_data *data, unsigned outputs);

/* What is evaluated apart, in apart.c. */

/** Makes room for its forces. Local. */
void tes_reserve_apart(tes_forces *forces, tes_atm_data *data);

/** Gives the device the common part's self terms and long-range corrections. Local. */
void tes_renew_atm_constants(tes_forces *forces, const tes_atm_data *data);

/** Queues the common part's pairs and exceptions. */
void tes_queue_common_part(tes_forces *forces, const tes_atm_data *data,
                           const tes_force_request *request);

/** Queues any implicit solvents in both states. */
void tes_queue_atm_solvents(tes_forces *forces, const tes_atm_data *data,
                            const tes_force_request *request);

/** Adds the forces of those two, times their weights. Local. */
void tes_push_apart(tes_forces *forces, const tes_atm_data *data);

#endif
