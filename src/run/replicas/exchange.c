#include "run/replicas/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "decomp/mpi/collective.h"

/* The states that a replica weighs in a round. */
static int width_of(const tes_replica_set *set)
{
    return set->options.exchanges_among_all ? set->table.rows : 2;
}

tes_exchanger tes_exchanger_make(tes_replica_set *set)
{
    const size_t replicas = (size_t)set->table.rows;
    tes_exchanger exchanger = {.set = set, .ladder = tes_ladder_make(set->table.rows)};
    exchanger.states = tes_allocate((size_t)set->count, sizeof *exchanger.states);
    exchanger.offered = tes_allocate(replicas, sizeof *exchanger.offered);
    exchanger.reduced = tes_allocate(replicas * (size_t)width_of(set), sizeof *exchanger.reduced);
    return exchanger;
}

void tes_exchanger_free(tes_exchanger *exchanger)
{
    for (int k = 0; exchanger->states && k < exchanger->set->count; k++)
        tes_replica_states_free(&exchanger->states[k]);
    tes_ladder_free(&exchanger->ladder);
    free(exchanger->states);
    free(exchanger->offered);
    free(exchanger->reduced);
}

tes_replica_states *tes_states_of(const tes_exchanger *exchanger, const tes_replica *replica)
{
    return &exchanger->states[replica - exchanger->set->replica];
}

void tes_plan_round(tes_exchanger *exchanger, int64_t steps)
{
    exchanger->round = steps / exchanger->set->options.exchange_every;
    tes_ladder_pair_up(&exchanger->ladder, exchanger->round, exchanger->offered);
    memset(exchanger->reduced, 0,
           (size_t)exchanger->ladder.count * (size_t)width_of(exchanger->set) *
               sizeof *exchanger->reduced);
}

/* The seed in use has the State's origin in it, so a later stage draws other numbers. */
tes_status tes_exchanger_admit(tes_exchanger *exchanger, const tes_replica *replica,
                               tes_simulation *sim, tes_error *err)
{
    tes_replica_states *states = tes_states_of(exchanger, replica);
    tes_replica_states_free(states);
    *states = tes_replica_states_make(&exchanger->set->table, sim, replica->number);
    if (replica->number == 0) exchanger->ladder.seed = tes_simulation_integrator(sim)->seed;
    if (!exchanger->set->options.exchange_every) return TES_OK;
    return tes_start_exchanging(states, (int)exchanger->ladder.state[replica->number], err);
}

static tes_status compare_parameters(const tes_exchanger *exchanger, const double *first,
                                     tes_error *err)
{
    for (int k = 0; k < exchanger->set->count; k++) {
        const tes_model *model = tes_simulation_model(exchanger->states[k].sim);
        for (int index = 0; index < model->parameter_count; index++) {
            const tes_parameter *own = &model->parameters[index];
            if (own->value == first[index] || isnan(own->value + first[index]) ||
                tes_table_sets(&exchanger->states[k], index))
                continue;
            return TES_FAIL(err, TES_EINPUT,
                            "replica %d has %s = %.10g from its State, but replica 0 has %.10g; "
                            "give that parameter a column, or one value with --set",
                            exchanger->set->replica[k].number, own->name, own->value, first[index]);
        }
    }
    return TES_OK;
}

tes_status tes_check_other_parameters(const tes_exchanger *exchanger, tes_error *err)
{
    if (!tes_states_are_sampled(exchanger->states)) return TES_OK;
    const tes_model *model = tes_simulation_model(exchanger->states->sim);
    double *first = tes_allocate((size_t)model->parameter_count, sizeof *first);
    for (int k = 0; k < model->parameter_count; k++) first[k] = model->parameters[k].value;
    tes_broadcast(exchanger->set->comm, first, (size_t)model->parameter_count * sizeof *first);
    const tes_status status = compare_parameters(exchanger, first, err);
    free(first);
    return tes_agree(exchanger->set->comm, status, err);
}

tes_status tes_weigh_offer(tes_exchanger *exchanger, const tes_replica *replica, tes_error *err)
{
    tes_replica_states *states = tes_states_of(exchanger, replica);
    const int width = width_of(exchanger->set), offered = exchanger->offered[replica->number];
    const bool among_all = exchanger->set->options.exchanges_among_all;
    if (!among_all && offered == states->present) return TES_OK;
    int *chosen = tes_allocate((size_t)width, sizeof *chosen);
    for (int k = 0; k < width; k++)
        chosen[k] = among_all ? k : (k ? tes_max : tes_min)(offered, states->present);
    double *reduced = exchanger->reduced + (ptrdiff_t)replica->number * width;
    const tes_status status = tes_weigh_states(states, chosen, width, reduced, err);
    if (tes_rank(replica->comm) != 0) memset(reduced, 0, (size_t)width * sizeof *reduced);
    free(chosen);
    return status;
}

tes_status tes_follow_round(tes_exchanger *exchanger, const tes_replica *replica, tes_error *err)
{
    return tes_enter_state(tes_states_of(exchanger, replica),
                           (int)exchanger->ladder.state[replica->number], err);
}

/* One rank decides, since hosts of different kinds may round exp() differently. */
void tes_decide_round(tes_exchanger *exchanger)
{
    tes_ladder *ladder = &exchanger->ladder;
    MPI_Comm comm = exchanger->set->comm;
    const bool decides = tes_rank(comm) == 0;
    MPI_Reduce(decides ? MPI_IN_PLACE : exchanger->reduced, exchanger->reduced,
               ladder->count * width_of(exchanger->set), MPI_DOUBLE, MPI_SUM, 0, comm);
    if (decides)
        (exchanger->set->options.exchanges_among_all ? tes_ladder_mix : tes_ladder_swap_pairs)(
            ladder, exchanger->round, exchanger->reduced);
    tes_broadcast(comm, ladder->state, (size_t)ladder->count * sizeof *ladder->state);
}

static tes_status admit(tes_replica *replica, void *exchanger, tes_error *err)
{
    return tes_exchanger_admit(exchanger, replica, replica->sim, err);
}

tes_status tes_exchanger_admit_all(tes_exchanger *exchanger, tes_error *err)
{
    return tes_replicas_each(exchanger->set, admit, exchanger, err);
}

typedef struct {
    tes_exchanger *exchanger;
    int64_t steps;
    bool ends_in_round;
} leg;

static tes_status take_leg(tes_replica *replica, void *context, tes_error *err)
{
    const leg *own = context;
    TES_TRY(tes_follow_round(own->exchanger, replica, err));
    tes_simulation *sim = replica->sim;
    for (const int64_t end = tes_simulation_steps(sim) + own->steps;
         tes_simulation_steps(sim) < end;)
        TES_TRY(tes_simulation_advance_or_pause(sim, end - tes_simulation_steps(sim), err));
    return own->ends_in_round ? tes_weigh_offer(own->exchanger, replica, err) : TES_OK;
}

tes_status tes_exchanger_take_steps(tes_exchanger *exchanger, int64_t steps, tes_error *err)
{
    const int64_t every = exchanger->set->options.exchange_every;
    for (int64_t done = tes_simulation_steps(exchanger->set->replica->sim), end = done + steps;
         done < end;) {
        const bool ends_in_round = every && every - done % every <= end - done;
        leg next = {exchanger, ends_in_round ? every - done % every : end - done, ends_in_round};
        done += next.steps;
        if (ends_in_round) tes_plan_round(exchanger, done);
        TES_TRY(tes_replicas_each(exchanger->set, take_leg, &next, err));
        if (ends_in_round) tes_decide_round(exchanger);
    }
    return TES_OK;
}
