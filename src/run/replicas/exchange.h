/* Exchanges of states between the replicas of a job. Temperatures and parameters move, and atoms
 * stay.
 *
 * In a round each replica weighs the states that it is offered, rank 0 decides, and each follows.
 */
#ifndef TES_RUN_REPLICAS_EXCHANGE_H
#define TES_RUN_REPLICAS_EXCHANGE_H

#include "run/replicas/ladder.h"
#include "run/replicas/set.h"
#include "run/replicas/states.h"

typedef struct {
    tes_replica_set *set;
    tes_ladder ladder; /**< Ranks other than 0 have only its states, and which replicas are lost. */
    tes_replica_states *states; /**< For each of this rank's replicas. */
    int64_t round;
    int *offered;    /**< By replica, between neighbours. */
    double *reduced; /**< By replica, then by state that it has weighed. */
} tes_exchanger;

/* Local. */
tes_exchanger tes_exchanger_make(tes_replica_set *set);
void tes_exchanger_free(tes_exchanger *exchanger);
tes_replica_states *tes_states_of(const tes_exchanger *exchanger, const tes_replica *replica);

/** Says which round comes next: that after so many steps. Local, but called on all ranks. */
void tes_plan_round(tes_exchanger *exchanger, int64_t steps);

/* The parts of tasks, each collective over a replica's ranks. */

/** Takes on a replica's new simulation, and puts that in its state if there are exchanges. */
TES_NODISCARD tes_status tes_exchanger_admit(tes_exchanger *exchanger, const tes_replica *replica,
                                             tes_simulation *sim, tes_error *err);

TES_NODISCARD tes_status tes_weigh_offer(tes_exchanger *exchanger, const tes_replica *replica,
                                         tes_error *err);

/** Puts a replica in the state that the last round has given it, unless it is there. */
TES_NODISCARD tes_status tes_follow_round(tes_exchanger *exchanger, const tes_replica *replica,
                                          tes_error *err);

/* Collective over the job. */

/** Refuses replicas whose own States give them different values of a parameter that the table
 * lacks, since a row would then be no one state. For new simulations, once all are admitted. */
TES_NODISCARD tes_status tes_check_other_parameters(const tes_exchanger *exchanger, tes_error *err);

/** Once all replicas that are not lost have weighed their offers. */
void tes_decide_round(tes_exchanger *exchanger);

/** tes_exchanger_admit() for all the simulations of tes_replicas_create(). */
TES_NODISCARD tes_status tes_exchanger_admit_all(tes_exchanger *exchanger, tes_error *err);

/** Has those take so many steps, with any exchanges that fall among them, and writes nothing. */
TES_NODISCARD tes_status tes_exchanger_take_steps(tes_exchanger *exchanger, int64_t steps,
                                                  tes_error *err);

#endif
