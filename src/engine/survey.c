#include "engine/survey.h"

#include <stdlib.h>
#include <string.h>

#include "decomp/outlets.h"
#include "decomp/walls.h"

enum { MOST_SAMPLES = 1 << 23 };

typedef struct {
    const tes_model *model;
    const tes_parcel *parcels;
    tes_domain *domain;
    int64_t samples;
} survey;

typedef struct {
    int owner;
    double leader[3], atom[3]; /* Fractional, with the leader in the box. */
} sample;

static sample take(const survey *s, int64_t number)
{
    const tes_model *model = s->model;
    const int64_t id = number * model->atoms / s->samples;
    const int64_t per_copy = tes_model_atoms_per_copy(model);
    const tes_parcel *atom = &s->parcels[id % per_copy];
    const tes_parcel *leader = atom - model->topology.pattern[atom->atom.pattern].seat;
    const tes_dvec offset = tes_model_copy_offset(model, id / per_copy);
    const tes_dvec at_leader = tes_add(leader->position, offset);
    const tes_dvec at_atom = tes_add(atom->position, offset);
    const tes_walls walls = tes_domain_walls(s->domain);
    int edges[3];
    sample taken = {.owner = tes_owner(&model->box, &walls, at_leader, edges)};
    for (int axis = 0; axis < 3; axis++) {
        taken.leader[axis] = tes_box_fraction(&model->box, axis, at_leader) - edges[axis];
        taken.atom[axis] = tes_box_fraction(&model->box, axis, at_atom) - edges[axis];
    }
    return taken;
}

static void count_work(void *context, int64_t *work)
{
    const survey *s = context;
    memset(work, 0, (size_t)s->domain->ranks * sizeof *work);
    for (int64_t k = 0; k < s->samples; k++) work[take(s, k).owner]++;
}

static void take_census(void *context, tes_census *census)
{
    const survey *s = context;
    const int ranks = s->domain->ranks;
    tes_census_args *args = tes_allocate((size_t)ranks, sizeof *args);
    for (int rank = 0; rank < ranks; rank++) {
        const tes_domain seen = tes_domain_of(s->domain, rank);
        census[rank] = (tes_census){0};
        args[rank] = tes_census_of(&seen, &census[rank]);
    }
    for (int64_t k = 0; k < s->samples; k++) {
        const sample taken = take(s, k);
        tes_census_add(&args[taken.owner], taken.leader, 1);
    }
    free(args);
}

static bool adopt(TES_UNUSED void *context)
{
    return true;
}

static void balance(survey *s)
{
    const int ranks = s->domain->ranks;
    int64_t *work = tes_allocate((size_t)ranks, sizeof *work);
    count_work(s, work);
    const double chance = s->samples < s->model->atoms ? 4 * sqrt(ranks / (double)s->samples) : 0;
    if (tes_imbalance(work, ranks) > TES_TOLERATED_IMBALANCE + chance)
        tes_settle_walls(s->domain, &(tes_surveyor){count_work, take_census, adopt, s});
    free(work);
}

typedef struct {
    tes_outlets outlets;
    double *atoms; /* By outlet. */
} exporter;

/* The reals that each of a step's round trips takes for a ghost, as the mean of the two ways. */
typedef struct {
    int count;
    double reals[3 + 2 * TES_LAYERS];
} round_trips;

static round_trips round_trips_of(const tes_model *model, const tes_layout *layout)
{
    const double wide = (double)sizeof(double) / (double)layout->machine.real_bytes;
    round_trips trips = {1, {TES_POINT_REALS}};
    for (const tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++) {
        const tes_solvent_form *form = &layer->solvent.form;
        if (form->values == 0) continue;
        trips.reals[trips.count++] = (wide + form->values) / 2;
        trips.reals[trips.count++] = (wide * form->sums + 1) / 2;
    }
    for (int k = 0; k < model->ellipsoids.exists + (model->set_size[TES_SET_FRAMES] > 0); k++)
        trips.reals[trips.count++] = (double)(TES_BULK + TES_FORCE_REALS) / 2;
    return trips;
}

/* Outlets to one rank are next to each other, and share a message. */
static void load_exports(const tes_layout *layout, const round_trips *trips, int rank,
                         const exporter *from, tes_load *loads)
{
    const tes_outlet *outlet = from->outlets.at;
    double atoms = 0;
    for (int64_t k = 0; k < from->outlets.count; k++) {
        atoms += from->atoms[k];
        if (k + 1 < from->outlets.count && outlet[k + 1].rank == outlet[k].rank) continue;
        loads[outlet[k].rank].ghosts += atoms;
        for (int trip = 0; trip < trips->count; trip++)
            tes_load_message(layout, TES_FLOW_HALO, rank, outlet[k].rank,
                             atoms * trips->reals[trip], loads);
        atoms = 0;
    }
}

void tes_survey(const tes_model *model, const tes_parcel *parcels, const tes_layout *layout,
                tes_domain *domain, tes_load *loads)
{
    survey s = {model, parcels, domain, model->atoms < MOST_SAMPLES ? model->atoms : MOST_SAMPLES};
    if (layout->balances) balance(&s);

    const tes_halo_reach reach = tes_halo_reach_for(
        &model->box, tes_layout_halo_distance(model, layout), model->convoy_radius);
    exporter *exporters = tes_allocate((size_t)domain->ranks, sizeof *exporters);
    for (int rank = 0; rank < domain->ranks; rank++) {
        const tes_domain seen = tes_domain_of(domain, rank);
        tes_find_outlets(&seen, &reach, model->convoy_radius, &exporters[rank].outlets);
        exporters[rank].atoms = tes_allocate((size_t)exporters[rank].outlets.count, sizeof(double));
    }
    const double weight = (double)model->atoms / (double)s.samples;
    for (int64_t k = 0; k < s.samples; k++) {
        const sample taken = take(&s, k);
        const exporter *from = &exporters[taken.owner];
        loads[taken.owner].atoms += weight;
        for (int64_t o = 0; o < from->outlets.count; o++)
            if (tes_outlet_wants(&from->outlets.at[o], &reach, taken.atom))
                from->atoms[o] += weight;
    }
    const round_trips trips = round_trips_of(model, layout);
    for (int rank = 0; rank < domain->ranks; rank++) {
        load_exports(layout, &trips, rank, &exporters[rank], loads);
        free(exporters[rank].outlets.at);
        free(exporters[rank].atoms);
    }
    free(exporters);
}
