/* From an input to a model, stage by stage. */
#include <stdlib.h>

#include "model/atm/build.h"
#include "model/custom/compile.h"
#include "model/custom/ellipsoid_rows.h"
#include "model/custom/tail.h"
#include "model/cvs/trees.h"
#include "model/dt_limit.h"
#include "model/offsets.h"
#include "model/space.h"
#include "model/topology/baths.h"
#include "model/topology/coupled_constraints.h"
#include "model/topology/global_atoms.h"
#include "model/topology/patterns.h"
#include "model/topology/scaling_groups.h"
#include "system/exclusions.h"

/* The limit for the global atoms and the tables of scaling groups, whose sums have 32-bit
 * counts. */
static const double MOST_GLOBAL_ENTRIES = 1e8;

/* A force that is left out still joins molecules, as do the terms that collective variables and
 * an ATMForce have taken. So this comes after the molecules are found. */
static void keep_groups(tes_system *system, uint32_t groups, tes_model *model)
{
    for (tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets; nb_set++) {
        tes_nonbonded *settings = &nb_set->settings;
        settings->no_direct |= !(groups >> system->forces.at[settings->force].group & 1);
        settings->no_reciprocal = !(groups >> settings->reciprocal_group & 1);
        settings->has_separate_parts = !tes_groups_go_together(
            system, system->forces.at[settings->force].group, settings->reciprocal_group);
        if (!settings->no_direct) continue;
        nb_set->tail = 0;
        settings->stated_tail = (tes_stated_tail){0, 0, 0};
        settings->field_reaches_exclusions = false;
    }
    int64_t kept = 0, instances = 0;
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_term_type *type = &system->terms.at[k].type;
        const tes_force *force = &system->forces.at[type->force];
        if (tes_atm_has_taken(system, model, &system->terms.at[k])) continue;
        const bool is_taken = force->owner && type->kind != TES_TERM_FRAME;
        if (type->kind == TES_TERM_EXCEPTION ? !model->nb_set[type->nb_set].settings.no_direct
                                             : !is_taken && groups >> force->group & 1)
            system->terms.at[kept++] = system->terms.at[k];
    }
    system->terms.count = kept;
    for (int64_t k = 0; k < kept; k++)
        instances += tes_instances_of(&system->repeats, system->terms.at[k].atom[0]);
    model->terms = instances * tes_model_copy_count(model);
}

static tes_atom_record atom_record_of(const tes_input *input, int32_t i, int32_t pattern)
{
    tes_atom_record atom_record = {.atom = {.id = i, .pattern = pattern},
                                   .position = input->state.positions.at[i]};
    if (input->state.velocities.count && input->system.particles.at[i].mass > 0)
        atom_record.velocity = input->state.velocities.at[i];
    if (input->system.nb_sets)
        atom_record.atom.nb_params = tes_nb_params_of(&input->system.charges[0].at[i]);
    return atom_record;
}

static void sum_up(const tes_input *input, tes_model *model)
{
    const tes_system *system = &input->system;
    for (int64_t i = 0; i < system->particles.count; i++) {
        const int64_t instances = tes_instances_of(&system->repeats, i),
                      copies = instances * tes_model_copy_count(model);
        const tes_input_particle *particle = &system->particles.at[i];
        model->mass += (double)copies * particle->mass;
        model->moving_atoms += particle->mass > 0 ? copies : 0;
        model->sites += particle->site ? copies : 0;
        for (int k = 0; k < model->nb_sets; k++) {
            const tes_nb_params nb_params = tes_nb_params_of(&system->charges[k].at[i]);
            tes_moments_include(&model->nb_set[k].charge, nb_params.charge, (double)copies);
            tes_moments_include(&model->nb_set[k].root_c6, tes_nb_root_c6(nb_params),
                                (double)copies);
            model->nb_set[k].lj_share += nb_params.root_depth != 0
                                             ? (double)instances / (double)tes_system_atoms(system)
                                             : 0;
        }
    }
    tes_include_displaced_sources(model);
    for (tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets; nb_set++) {
        nb_set->loaded[0] = nb_set->charge;
        nb_set->loaded[1] = nb_set->root_c6;
        if (model->nb_sets > 1 || nb_set->formulae > 0 || nb_set->lj_varies) nb_set->lj_share = 1;
    }
    model->structure = tes_structure_of(input, model->copies);
    model->buffer_scale = tes_choose_buffer_scale(model);
    model->dt_limit = tes_dt_limit_of(input, &model->formulae);
    model->time = input->state.time;
    model->step = input->state.step;
    model->chain = input->state.chain;
    model->has_velocities = input->state.velocities.count > 0;
    model->controls = system->controls;
    model->force_count = (int)system->forces.count;
    model->forces = TES_DUPLICATE(system->forces);
    for (int k = model->force_count - 1; k >= 0; k--) {
        model->inner_forces += model->forces[k].owner != 0;
        model->atm_forces += model->forces[k].atm != 0;
        if (model->forces[k].owner || model->forces[k].atm) model->first_inner_force = k;
    }
    model->parameter_count = (int)system->parameters.count;
    model->parameters = TES_DUPLICATE(system->parameters);
    TES_SET_TABLE(model, map_node, system->map_nodes);
}

static tes_status compress(tes_input *input, uint32_t groups, tes_grouping *grouping,
                           tes_model *model, tes_error *err)
{
    tes_system *system = &input->system;
    TES_TRY(tes_find_groups(system, grouping, model, err));
    TES_TRY(tes_find_baths(input, grouping, model, err));
    TES_TRY(tes_find_migration_groups(input, grouping, model, err));
    tes_find_scaling_groups(input, grouping, model);
    keep_groups(system, groups, model);
    tes_find_coupled_constraints(input, grouping, model);
    tes_typed_term *typed = tes_type_terms(input, grouping, model);
    tes_make_global_atoms(system, grouping, typed, model);
    const tes_status status = tes_find_patterns(system, grouping, typed, model, err);
    free(typed);
    const int numbered = tes_max(model->scaling_groups[TES_CONSTRAINED_GROUPS].numbered,
                                 model->scaling_groups[TES_MOLECULES].numbered);
    const int centroid_terms =
        tes_max(model->formulae.centres, (int)model->formulae.centroid_terms.count);
    if (status == TES_OK &&
        (double)tes_max(tes_max(model->sizes.global_atoms, numbered), centroid_terms) *
                (double)tes_model_copy_count(model) >
            MOST_GLOBAL_ENTRIES)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: every rank would hold over %g molecules, or atoms of far-reaching "
                        "sites and terms, which is the limit",
                        system->path, MOST_GLOBAL_ENTRIES);
    return status;
}

tes_status tes_model_build(tes_input *input, const int copies[3], uint32_t groups, tes_model *model,
                           tes_atom_record **atom_records, tes_error *err)
{
    model->nonbonded_forces = input->system.nb_sets;
    model->groups = groups;
    model->separate_groups = input->system.separate_groups;
    groups |= model->separate_groups;
    *atom_records = NULL;

    TES_TRY(tes_drop_self_exclusions(&input->system, groups, err));
    TES_TRY(tes_take_custom_forces(input, copies, groups, model, err));
    TES_TRY(tes_take_ellipsoids(input, copies, groups, model, err));
    TES_TRY(tes_set_up_space(input, copies, model, err));
    TES_TRY(tes_apply_offsets(&input->system, model, err));
    TES_TRY(tes_check_tails(&input->system, model, err));
    TES_TRY(tes_check_cv_schedules(&input->system, model, err));
    TES_TRY(tes_take_atm_states(&input->system, model, err));

    const size_t atoms = (size_t)input->system.particles.count;
    tes_grouping grouping = {.of = tes_allocate(atoms, sizeof *grouping.of)};
    const tes_status status = compress(input, groups, &grouping, model, err);
    if (status == TES_OK) {
        tes_atom_record *next = *atom_records =
            tes_allocate(atoms, sizeof **atom_records +
                                    (size_t)tes_model_extras_width(model) * sizeof(tes_dvec));
        if (model->ellipsoids.is_rigid)
            tes_pack_extras(input->system.ellipsoids, tes_extras_of(model, *atom_records));
        for (int32_t leader = 0; leader < (int32_t)atoms; leader++)
            for (int32_t i = leader; grouping.of[leader].leader == leader && i >= 0;
                 i = grouping.of[i].next)
                *next++ = atom_record_of(input, i, grouping.of[i].pattern);
        sum_up(input, model);
    }
    free(grouping.of);
    free(grouping.far_sites.at);
    return status;
}
