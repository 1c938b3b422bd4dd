#include "plan/dry_run.h"

#include <stdlib.h>
#include <string.h>

#include "backend/capacity.h"
#include "decomp/boundaries.h"
#include "decomp/send_regions.h"

enum { MOST_SAMPLES = 1 << 23 };

typedef struct {
    const tes_model *model;
    const tes_atom_record *atom_records;
    tes_domain *domain;
    int64_t samples;
    int64_t *work; /* By rank, while the boundaries settle. */
} dry_run;

typedef struct {
    int owner;
    double leader[3], atom[3]; /* Fractional, with the leader in the box. */
} sample;

static sample take_sample(const dry_run *s, int64_t number)
{
    const tes_model *model = s->model;
    const int64_t id = number * model->atoms / s->samples;
    const int64_t per_copy = tes_model_atoms_per_copy(model);
    const tes_atom_record *atom = &s->atom_records[id % per_copy];
    const tes_atom_record *leader =
        atom - model->topology.pattern[atom->atom.pattern].migration_index;
    const tes_dvec offset = tes_model_copy_offset(model, id / per_copy);
    const tes_dvec at_leader = tes_add(leader->position, offset);
    const tes_dvec at_atom = tes_add(atom->position, offset);
    const tes_boundaries boundaries = tes_domain_boundaries(s->domain);
    sample taken = {.owner = tes_owner(&model->box, &boundaries, at_leader)};
    for (int axis = 0; axis < 3; axis++) {
        const double fraction = tes_box_fraction(&model->box, axis, at_leader),
                     edges = tes_edges_to_wrap(fraction);
        taken.leader[axis] = fraction - edges;
        taken.atom[axis] = tes_box_fraction(&model->box, axis, at_atom) - edges;
    }
    return taken;
}

static double measure_imbalance(void *context)
{
    const dry_run *s = context;
    memset(s->work, 0, (size_t)s->domain->ranks * sizeof *s->work);
    for (int64_t k = 0; k < s->samples; k++) s->work[take_sample(s, k).owner]++;
    return tes_imbalance(s->work, s->domain->ranks);
}

static void move_boundaries(void *context, double damping)
{
    const dry_run *s = context;
    const int ranks = s->domain->ranks;
    tes_load_histogram *load_histogram = tes_allocate((size_t)ranks, sizeof *load_histogram);
    tes_load_histogram_args *args = tes_allocate((size_t)ranks, sizeof *args);
    for (int rank = 0; rank < ranks; rank++) {
        const tes_domain seen = tes_domain_of(s->domain, rank);
        args[rank] = tes_load_histogram_of(&seen, &load_histogram[rank]);
    }
    for (int64_t k = 0; k < s->samples; k++) {
        const sample taken = take_sample(s, k);
        tes_load_histogram_add(&args[taken.owner], taken.leader, 1);
    }
    tes_move_boundaries(s->domain, s->work, load_histogram, damping);
    free(args);
    free(load_histogram);
}

static bool adopt(TES_UNUSED void *context)
{
    return true;
}

static void balance(dry_run *s)
{
    const int ranks = s->domain->ranks;
    s->work = tes_allocate((size_t)ranks, sizeof *s->work);
    const double chance = s->samples < s->model->atoms ? 4 * sqrt(ranks / (double)s->samples) : 0;
    if (measure_imbalance(s) > TES_TOLERATED_IMBALANCE + chance)
        tes_settle_boundaries(s->domain,
                              &(tes_load_meter){measure_imbalance, move_boundaries, adopt, s});
    free(s->work);
}

typedef struct {
    tes_send_regions send_regions;
    double *atoms; /* By send region. */
} sender;

/* The reals that each of a step's round trips takes for a ghost, as the mean of the two ways. */
typedef struct {
    int count;
    double reals[3 + 2 * TES_NB_SETS];
} round_trips;

static round_trips round_trips_of(const tes_model *model, const tes_run_plan *plan)
{
    const double wide = (double)sizeof(double) / (double)plan->machine.real_bytes;
    round_trips trips = {1, {TES_POINT_REALS}};
    for (const tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets;
         nb_set++) {
        const tes_gb_descriptor *descriptor = &nb_set->gb.descriptor;
        if (descriptor->values == 0) continue;
        trips.reals[trips.count++] = (wide + descriptor->values) / 2;
        trips.reals[trips.count++] = (wide * descriptor->sums + 1) / 2;
    }
    for (int k = 0; k < model->ellipsoids.exists + (model->set_size[TES_SET_FRAMES] > 0); k++)
        trips.reals[trips.count++] = (double)(TES_SHAPE_FACTOR + TES_FORCE_REALS) / 2;
    return trips;
}

/* Send regions to one rank are next to each other, and share a message. */
static void load_halo_messages(const tes_run_plan *plan, const round_trips *trips, int rank,
                               const sender *from, tes_load *loads)
{
    const tes_send_region *send_region = from->send_regions.at;
    double atoms = 0;
    for (int64_t k = 0; k < from->send_regions.count; k++) {
        atoms += from->atoms[k];
        if (k + 1 < from->send_regions.count && send_region[k + 1].rank == send_region[k].rank)
            continue;
        loads[send_region[k].rank].ghosts += atoms;
        const int whole = (int)fmin(ceil(atoms), INT32_MAX);
        const double places = tes_capacity_for(whole, tes_message_margin(whole));
        for (int trip = 0; trip < trips->count; trip++)
            tes_load_message(plan, TES_FLOW_HALO, rank, send_region[k].rank,
                             places * trips->reals[trip], loads);
        atoms = 0;
    }
}

void tes_dry_run(const tes_model *model, const tes_atom_record *atom_records,
                 const tes_run_plan *plan, tes_domain *domain, tes_load *loads)
{
    dry_run s = {model, atom_records, domain,
                 model->atoms < MOST_SAMPLES ? model->atoms : MOST_SAMPLES, NULL};
    if (plan->balances) balance(&s);

    const tes_halo_reach reach = tes_halo_reach_for(
        &model->box, tes_plan_halo_distance(model, plan), model->migration_radius);
    sender *senders = tes_allocate((size_t)domain->ranks, sizeof *senders);
    for (int rank = 0; rank < domain->ranks; rank++) {
        const tes_domain seen = tes_domain_of(domain, rank);
        tes_find_send_regions(&seen, &reach, model->migration_radius, &senders[rank].send_regions);
        senders[rank].atoms =
            tes_allocate((size_t)senders[rank].send_regions.count, sizeof(double));
    }
    const double weight = (double)model->atoms / (double)s.samples;
    for (int64_t k = 0; k < s.samples; k++) {
        const sample taken = take_sample(&s, k);
        const sender *from = &senders[taken.owner];
        loads[taken.owner].atoms += weight;
        for (int64_t o = 0; o < from->send_regions.count; o++)
            if (tes_send_region_holds(&from->send_regions.at[o], &reach, taken.atom))
                from->atoms[o] += weight;
    }
    const round_trips trips = round_trips_of(model, plan);
    for (int rank = 0; rank < domain->ranks; rank++) {
        load_halo_messages(plan, &trips, rank, &senders[rank], loads);
        free(senders[rank].send_regions.at);
        free(senders[rank].atoms);
    }
    free(senders);
}
