/* From an input to a model, stage by stage. */
#include <stdlib.h>

#include "model/bodies.h"
#include "model/custom_tail.h"
#include "model/customs.h"
#include "model/ellipsoid_rows.h"
#include "model/network.h"
#include "model/offsets.h"
#include "model/patterns.h"
#include "model/roll.h"
#include "model/space.h"
#include "model/tempo.h"

/* Of the roll and of the tables of bodies, whose sums have 32-bit counts. */
static const double MOST_SHARED = 1e8;

/* A force that is left out still joins molecules, so this comes after those are found. */
static void keep_groups(tes_system *system, uint32_t groups, tes_model *model)
{
    for (tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++) {
        tes_nonbonded *settings = &layer->settings;
        settings->no_direct |= !(groups >> system->forces.at[settings->force].group & 1);
        settings->no_reciprocal = !(groups >> settings->reciprocal_group & 1);
        if (settings->no_direct) layer->tail = 0;
    }
    int64_t kept = 0;
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_term_type *type = &system->terms.at[k].type;
        if (type->kind == TES_TERM_EXCEPTION ? !model->layer[type->layer].settings.no_direct
                                             : groups >> system->forces.at[type->force].group & 1)
            system->terms.at[kept++] = system->terms.at[k];
    }
    system->terms.count = kept;
    model->terms = kept * tes_model_copy_count(model);
}

static tes_parcel parcel_of(const tes_input *input, int32_t i, int32_t pattern)
{
    tes_parcel parcel = {.atom = {.id = i, .pattern = pattern},
                         .position = input->state.positions.at[i]};
    if (input->state.velocities.count && input->system.particles.at[i].mass > 0)
        parcel.velocity = input->state.velocities.at[i];
    if (input->system.layers) parcel.atom.nature = tes_nature_of(&input->system.charges[0].at[i]);
    return parcel;
}

static void sum_up(const tes_input *input, tes_model *model)
{
    const tes_system *system = &input->system;
    const int64_t copies = tes_model_copy_count(model);
    for (int64_t i = 0; i < system->particles.count; i++) {
        const tes_input_particle *particle = &system->particles.at[i];
        model->mass += (double)copies * particle->mass;
        model->moving_atoms += particle->mass > 0 ? copies : 0;
        model->sites += particle->site ? copies : 0;
        for (int k = 0; k < model->layers; k++) {
            const tes_nature nature = tes_nature_of(&system->charges[k].at[i]);
            tes_moments_include(&model->layer[k].charge, nature.charge, (double)copies);
            tes_moments_include(&model->layer[k].attraction, tes_nature_attraction(nature),
                                (double)copies);
        }
    }
    for (tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++) {
        layer->loaded[0] = layer->charge;
        layer->loaded[1] = layer->attraction;
    }
    model->structure = tes_structure_of(input, model->copies);
    model->tempo = tes_tempo_of(input, &model->formulae);
    model->time = input->state.time;
    model->step = input->state.step;
    model->chain = input->state.chain;
    model->has_velocities = input->state.velocities.count > 0;
    model->controls = system->controls;
    model->force_count = (int)system->forces.count;
    model->forces = TES_DUPLICATE(system->forces);
    model->parameter_count = (int)system->parameters.count;
    model->parameters = TES_DUPLICATE(system->parameters);
    TES_SET_TABLE(model, map_node, system->map_nodes);
}

static tes_status compress(tes_input *input, uint32_t groups, tes_grouping *grouping,
                           tes_model *model, tes_error *err)
{
    tes_system *system = &input->system;
    TES_TRY(tes_find_groups(system, grouping, model, err));
    TES_TRY(tes_find_convoys(input, grouping, model, err));
    tes_find_bodies(input, grouping, model);
    keep_groups(system, groups, model);
    tes_add_links(input, grouping, model);
    tes_typed_term *typed = tes_type_terms(input, grouping, model);
    tes_make_roll(system, grouping, typed, model);
    const tes_status status = tes_find_patterns(system, grouping, typed, model, err);
    free(typed);
    const int numbered =
        tes_max(model->bodies[TES_CLUSTERS].numbered, model->bodies[TES_MOLECULES].numbered);
    const int ties = tes_max(model->formulae.centres, (int)model->formulae.ties.count);
    if (status == TES_OK && (double)tes_max(tes_max(model->sizes.roll, numbered), ties) *
                                    (double)tes_model_copy_count(model) >
                                MOST_SHARED)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: every rank would hold over %g molecules, or atoms of far-reaching "
                        "sites and terms, which is the limit",
                        system->path, MOST_SHARED);
    return status;
}

tes_status tes_model_build(tes_input *input, const int copies[3], uint32_t groups, tes_model *model,
                           tes_parcel **parcels, tes_error *err)
{
    model->nonbonded_forces = input->system.layers;
    model->groups = groups;
    *parcels = NULL;

    TES_TRY(tes_take_customs(input, copies, groups, model, err));
    TES_TRY(tes_take_ellipsoids(input, copies, groups, model, err));
    TES_TRY(tes_lay_out_space(input, copies, model, err));
    TES_TRY(tes_apply_offsets(&input->system, model, err));
    TES_TRY(tes_check_tails(&input->system, model, err));

    const size_t atoms = (size_t)input->system.particles.count;
    tes_grouping grouping = {.of = tes_allocate(atoms, sizeof *grouping.of)};
    const tes_status status = compress(input, groups, &grouping, model, err);
    if (status == TES_OK) {
        tes_parcel *next = *parcels = tes_allocate(
            atoms, sizeof **parcels + (size_t)tes_model_baggage(model) * sizeof(tes_dvec));
        if (model->ellipsoids.is_rigid)
            tes_pack_baggage(input->system.ellipsoids, tes_baggage_of(model, *parcels));
        for (int32_t leader = 0; leader < (int32_t)atoms; leader++)
            for (int32_t i = leader; grouping.of[leader].leader == leader && i >= 0;
                 i = grouping.of[i].next)
                *next++ = parcel_of(input, i, grouping.of[i].pattern);
        sum_up(input, model);
    }
    free(grouping.of);
    free(grouping.far_sites.at);
    return status;
}
