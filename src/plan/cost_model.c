#include "plan/cost_model.h"

#include "plan/many_body_load.h"
#include <stdlib.h>

/* Costs in seconds, from `bench` on a protein in water: alone, with --loopback and in rehearsals.
 */
typedef struct {
    double step;   /* For each step, whatever its size. */
    double pair;   /* For each atom, times the density and the cube of the inner list's radius. */
    double weight; /* For each point that an atom spreads to and gathers from. */
    double cell;   /* For each grid point among the atoms, which tiles write and read. */
    double atom;   /* Terms, integration and sorting. */
    double ghost;  /* Copying it, and the shorter lists that it causes. */
    double point;  /* For each grid point, transformed both ways. */
    double stage;  /* What one more kernel adds to a chain, on a busy device. */
    double early_stage; /* The same, if it may start early. */
    double stall;       /* What one exchange takes from the computing. */
    double repartition; /* With messages: the part that does not grow with the atoms. */
} rates;

static const rates H100_MIXED = {.step = 21e-6,
                                 .pair = 5.35e-12,
                                 .weight = 1.02e-12,
                                 .cell = 45e-12,
                                 .atom = 110e-12,
                                 .ghost = 220e-12,
                                 .point = 32e-12,
                                 .stage = 6e-6,
                                 .early_stage = 3.5e-6,
                                 .stall = 1.5e-6,
                                 .repartition = 0.8e-3};
static const rates H100_DOUBLE = {.step = 35e-6,
                                  .pair = 60e-12,
                                  .weight = 17e-12,
                                  .atom = 800e-12,
                                  .ghost = 1.6e-9,
                                  .point = 70e-12,
                                  .stage = 6e-6,
                                  .early_stage = 6e-6,
                                  .stall = 1.5e-6,
                                  .repartition = 0.8e-3};
static const rates ONE_CORE = {
    .pair = 45e-9, .weight = 4.5e-9, .atom = 300e-9, .ghost = 100e-9, .point = 17e-9};

/* The kernels in each chain, exchanges apart. Slabs use cuFFT, so theirs cannot start early. */
static const double HALO_STAGES = 4, WHOLE_MESH_STAGES = 7, SLAB_STAGES = 14;

/* With levels, beside the transfers: spreading, a sum of blocks, a convolution and gathering. */
static const double LEVEL_STAGES = 6;

static const double MESH_EXCHANGES[] = {
    [TES_STRATEGY_REPLICATED] = 1, [TES_STRATEGY_SLABS] = 4, [TES_STRATEGY_MULTILEVEL] = 2};

/* A repartition comes about every so many steps. The hosts then wait as long as for so many sums.
 */
static const double LIST_INTERVAL = 90, HOST_COLLECTIVES = 3;

/* What reserved multiprocessors add to the computing. */
static const double RESERVE_COST = 0.08;

/* The cost of adding or copying a point, against transforming one. */
static const double COPY_COST = 0.2;

static const rates *rates_of(const tes_machine *machine)
{
    if (!machine->is_gpu) return &ONE_CORE;
    return machine->real_bytes == sizeof(float) ? &H100_MIXED : &H100_DOUBLE;
}

static double volume_within(const tes_model *model, int nb_set, double buffer)
{
    const tes_nonbonded *settings = &model->nb_set[nb_set].settings;
    return settings->no_direct || tes_nb_set_ignores_box(model, nb_set)
               ? 0
               : pow(settings->cutoff + buffer, 3);
}

static double atoms_within(const tes_model *model, double buffer)
{
    double volume = 0;
    for (int k = 0; k < model->nb_sets; k++) volume += volume_within(model, k, buffer);
    /* Without a cutoff, the sphere of that radius is mostly empty. */
    const double within = model->structure.density * volume;
    return model->is_open ? fmin(within, model->nb_sets * (double)model->atoms / 4) : within;
}

/* The share of a set's pair work that is left where Coulomb ends short of the cutoff. An entry is
 * near any of a cluster's atoms, which widens both spheres. In the shell, half of the cluster
 * suffices if few atoms have a Lennard-Jones term. */
static double work_left(const tes_nb_set *nb_set, const tes_pair_rule *rule, double buffer)
{
    static const double CLUSTER_REACH = 0.22, FEW_LJ_COST = 0.45, MANY_LJ_COST = 0.8;
    if (!tes_has_lj_shell(rule)) return 1;
    const double wider = buffer + CLUSTER_REACH;
    const double near =
        pow((sqrt(rule->split.cutoff_squared.wide) + wider) / (nb_set->settings.cutoff + wider), 3);
    return near +
           (1 - near) * nb_set->lj_share * (nb_set->lj_share < 0.5 ? FEW_LJ_COST : MANY_LJ_COST);
}

static double pair_seconds(const tes_model *model, const tes_run_plan *plan)
{
    const double buffer = plan->list_tuning.inner.width;
    double all = 0, left = 0;
    for (int k = 0; k < model->nb_sets; k++) {
        const double volume = volume_within(model, k, buffer);
        all += volume;
        left += volume * work_left(&model->nb_set[k], &plan->rule[k], buffer);
    }
    return all > 0 ? rates_of(&plan->machine)->pair * atoms_within(model, buffer) * left / all : 0;
}

static double points_of(const int size[3])
{
    return (double)size[0] * size[1] * size[2];
}

/* Spreading and gathering. */
static double tile_seconds(const tes_model *model, const tes_run_plan *plan, const tes_load *load)
{
    const rates *rate = rates_of(&plan->machine);
    double each = 0;
    for (const tes_ewald_params *ewald = plan->ewald; ewald < plan->ewald + plan->meshes; ewald++)
        each += rate->weight * pow(ewald->window.order, 3) +
                rate->cell * points_of(ewald->size) / (double)model->atoms;
    return each * load->atoms;
}

static double transform_seconds(const tes_run_plan *plan, const tes_load *load)
{
    if (plan->meshes == 0) return 0;
    return rates_of(&plan->machine)->point *
           (load->transformed_points + COPY_COST * load->piece_points);
}

static double mesh_seconds(const tes_model *model, const tes_run_plan *plan, const tes_load *load)
{
    return tile_seconds(model, plan, load) + transform_seconds(plan, load);
}

static double computing_seconds(const tes_model *model, const tes_run_plan *plan,
                                const tes_load *load)
{
    const rates *rate = rates_of(&plan->machine);
    return rate->step + (pair_seconds(model, plan) + rate->atom) * load->atoms +
           rate->ghost * load->ghosts + mesh_seconds(model, plan, load);
}

static double busy_seconds(const tes_link *link, tes_traffic traffic)
{
    return link->per_message * traffic.messages + link->per_byte * traffic.bytes;
}

/* An exchange lasts until the slowest rank is done. Both directions and both kinds of link work at
 * once. Its messages queue behind those of the flows `ahead`, which has a bit for each. */
static double queued_seconds(const tes_machine *machine, const tes_load *loads, tes_flow flow,
                             unsigned ahead)
{
    double longest = 0;
    for (const tes_load *load = loads; load < loads + machine->ranks; load++)
        for (int k = 0; k < 2 * TES_LINK_KINDS; k++) {
            const tes_link *link = &machine->link[k / 2];
            const tes_traffic(*traffic)[TES_LINK_KINDS] = k % 2 ? load->sent : load->received;
            if (traffic[flow][k / 2].messages == 0) continue;
            double seconds = busy_seconds(link, traffic[flow][k / 2]) + link->latency;
            for (int other = 0; other < TES_FLOWS; other++)
                if (ahead >> other & 1) seconds += busy_seconds(link, traffic[other][k / 2]);
            longest = fmax(longest, seconds);
        }
    return longest;
}

static double exchange_seconds(const tes_machine *machine, const tes_load *loads, tes_flow flow)
{
    return queued_seconds(machine, loads, flow, 0);
}

/* A relay's stages take turns: within the node, between nodes, and within the node again. The first
 * rank has the most messages. */
static double relay_seconds(const tes_machine *machine, const tes_load *loads)
{
    double seconds = 0;
    for (int kind = 0; kind < TES_LINK_KINDS; kind++) {
        const tes_traffic received = loads->received[TES_FLOW_RELAY][kind];
        if (received.messages > 0)
            seconds += busy_seconds(&machine->link[kind], received) +
                       (kind == TES_WITHIN_NODE ? 2 : 1) * machine->link[kind].latency;
    }
    return seconds;
}

static double sum_seconds(const tes_machine *machine, double bytes)
{
    const tes_transfer_time time =
        tes_sum_time(machine->link, machine->ranks, machine->per_node, bytes);
    return time.latency[TES_WITHIN_NODE] +
           fmax(time.busy[TES_WITHIN_NODE], time.busy[TES_BETWEEN_NODES]);
}

static double mesh_wire_seconds(const tes_run_plan *plan, const tes_load *loads)
{
    const tes_machine *machine = &plan->machine;
    if (plan->slabs > 0)
        return 2 * (exchange_seconds(machine, loads, TES_FLOW_PIECES) +
                    exchange_seconds(machine, loads, TES_FLOW_TRANSPOSE));
    return (loads->mesh_sums.messages > 0 ? sum_seconds(machine, loads->mesh_sums.bytes) : 0) +
           relay_seconds(machine, loads) + exchange_seconds(machine, loads, TES_FLOW_PIECES);
}

/* What lies between spreading and gathering. The top grid's route and convolution run beside the
 * other levels' exchange and theirs. The halo has had the links since the step began. */
static double level_chain(const tes_run_plan *plan, const tes_load *loads, double spreading,
                          double transforms)
{
    const tes_machine *machine = &plan->machine;
    const rates *rate = rates_of(machine);
    const tes_levels *levels = &plan->ewald[0].levels;
    const double transfers = plan->meshes * rate->early_stage * (levels->count - 1);
    const double halo = busy_seconds(&machine->link[TES_BETWEEN_NODES],
                                     loads->sent[TES_FLOW_HALO][TES_BETWEEN_NODES]);
    const double start = fmax(transfers, halo - spreading);
    const double by_exchange =
        queued_seconds(machine, loads, TES_FLOW_PIECES, 1U << TES_FLOW_RELAY) + transforms;
    const double by_top =
        rate->point * points_of(levels->size[levels->count - 1]) +
        (plan->top_route == TES_TOP_BY_SUM ? sum_seconds(machine, loads->mesh_sums.bytes)
                                           : relay_seconds(machine, loads));
    return start + fmax(by_exchange, by_top) + transfers +
           plan->meshes * rate->early_stage * LEVEL_STAGES;
}

static double mesh_chain(const tes_model *model, const tes_run_plan *plan, const tes_load *loads)
{
    if (plan->meshes == 0) return 0;
    const rates *rate = rates_of(&plan->machine);
    double tiles = 0, transforms = 0;
    for (const tes_load *load = loads; load < loads + plan->machine.ranks; load++) {
        tiles = fmax(tiles, tile_seconds(model, plan, load));
        transforms = fmax(transforms, transform_seconds(plan, load));
    }
    if (tes_plan_mesh_strategy(plan) == TES_STRATEGY_MULTILEVEL)
        return tiles + level_chain(plan, loads, tiles / 2, transforms);
    const double stages =
        plan->slabs > 0 ? rate->stage * SLAB_STAGES : rate->early_stage * WHOLE_MESH_STAGES;
    return tiles + transforms + plan->meshes * stages +
           (plan->exchanges ? mesh_wire_seconds(plan, loads) : 0);
}

static tes_step_cost cost_of_step(const tes_model *model, const tes_run_plan *plan,
                                  const tes_load *loads)
{
    const tes_machine *machine = &plan->machine;
    const rates *rate = rates_of(machine);
    tes_step_cost f = {.mesh_chain = mesh_chain(model, plan, loads)};
    double update = 0;
    for (const tes_load *load = loads; load < loads + machine->ranks; load++) {
        f.computing = fmax(f.computing, computing_seconds(model, plan, load));
        /* About half of a ghost's pairs are with this rank's atoms. */
        f.halo_chain =
            fmax(f.halo_chain, (rate->ghost + pair_seconds(model, plan) / 2) * load->ghosts);
        update = fmax(update, rate->stage + rate->atom * load->atoms);
    }
    if (!plan->exchanges) {
        f.step = plan->overlaps ? fmax(f.computing, f.mesh_chain + update) : f.computing;
        return f;
    }

    const double halo_wire = 2 * exchange_seconds(machine, loads, TES_FLOW_HALO);
    const double momentum = model->controls.com_removal_every ? sum_seconds(machine, 0) : 0;
    /* The forces go back after the mesh's messages have gone. */
    const double on_links = queued_seconds(machine, loads, TES_FLOW_HALO, (1U << TES_FLOWS) - 1);
    f.halo_chain = fmax(f.halo_chain + halo_wire, on_links) + rate->stage * HALO_STAGES;
    f.computing += rate->stall * (2 + plan->meshes * MESH_EXCHANGES[tes_plan_mesh_strategy(plan)]);
    if (tes_plan_reserves(plan)) f.computing *= 1 + RESERVE_COST;
    f.waits_for_mesh = f.mesh_chain + update > f.computing;
    if (plan->overlaps)
        f.step = fmax(f.computing, fmax(fmax(f.halo_chain, momentum), f.mesh_chain) + update);
    else
        f.step = f.computing + halo_wire + momentum +
                 (plan->meshes ? mesh_wire_seconds(plan, loads) : 0);
    f.step += (rate->repartition + HOST_COLLECTIVES * sum_seconds(machine, 0)) / LIST_INTERVAL;
    return f;
}

tes_step_cost tes_estimate_step(const tes_model *model, const tes_run_plan *plan,
                                const tes_load *loads)
{
    tes_step_cost cost = cost_of_step(model, plan, loads);
    if (plan->mesh_every == 1) return cost;
    tes_run_plan *without_meshes = tes_duplicate(plan, 1, sizeof *plan);
    without_meshes->meshes = 0;
    const tes_step_cost between = cost_of_step(model, without_meshes, loads);
    free(without_meshes);
    cost.computing = between.computing + (cost.computing - between.computing) / plan->mesh_every;
    cost.step = between.step + (cost.step - between.step) / plan->mesh_every;
    return cost;
}

double tes_estimate_alone(const tes_model *model, const tes_run_plan *plan)
{
    const double ranks = plan->machine.ranks;
    tes_load even_share = {.atoms = (double)model->atoms / ranks};
    for (const tes_ewald_params *s = plan->ewald; s < plan->ewald + plan->meshes; s++)
        even_share.transformed_points += points_of(s->size) / ranks;
    return computing_seconds(model, plan, &even_share) -
           mesh_seconds(model, plan, &even_share) * (1 - 1.0 / plan->mesh_every);
}

/* Replicas overlap in what a step takes whatever its size, and take turns in the rest. */
double tes_estimate_shared_step(const tes_run_plan *plan, tes_step_cost alone, int replicas)
{
    return alone.step + (replicas - 1) * fmax(alone.computing - rates_of(&plan->machine)->step, 0);
}

double tes_estimate_memory(const tes_model *model, const tes_run_plan *plan, const tes_load *load)
{
    /* Fitted to `bench` on a protein in water. Each list has about 2 bytes of entries for an atom
     * in reach. */
    const double real = (double)plan->machine.real_bytes;
    const double lists = 1.95 * (atoms_within(model, plan->list_tuning.outer.width) +
                                 atoms_within(model, plan->list_tuning.inner.width));
    const double terms = (double)(model->terms) / (double)model->atoms;
    return load->atoms * (190 + 12 * real + 32 * terms + lists) + load->ghosts * (200 + 14 * real) +
           real * (2 * load->brick_points + load->piece_points + 5.5 * load->transformed_points) +
           tes_many_body_memory(model, plan, load);
}

/* Not measured, but read from NCCL 2.28 for a node whose GPUs are joined by NVSwitch. The halo's
 * communicator and the mesh's have 32 channels with a buffer for each peer, and one for their sums.
 * Larger jobs get fewer channels for a peer, so this bounds them too. So has the top grid's
 * with a relay. Otherwise that only sums, as does the momentum's, which has one channel. */
double tes_estimate_nccl_memory(const tes_run_plan *plan)
{
    enum { CHANNELS = 32, MOST_BUFFERS = 8 };
    static const double BUFFER_BYTES = 10e6;
    if (!plan->machine.is_gpu || !plan->exchanges) return 0;
    const int exchanging =
        2 + (tes_plan_sums_top_grid(plan) && plan->top_route == TES_TOP_BY_RELAY);
    const int buffers = exchanging * CHANNELS * tes_min(plan->machine.ranks, MOST_BUFFERS) +
                        (tes_plan_sums_top_grid(plan) ? CHANNELS : 0) + 1;
    return BUFFER_BYTES * buffers;
}
