#include "forces/parts.h"

static bool is_apart(const tes_model *model, int force)
{
    return tes_is_evaluated_apart(&model->formulae.atm, &model->forces[force]);
}

static bool runs_over_lists(const tes_model *model, const tes_nb_set *nb_set, int force)
{
    for (int k = 0; k < nb_set->formulae; k++)
        if (model->formulae.pairs.at[nb_set->first_formula + k].descriptor.force == force)
            return true;
    return nb_set->settings.force == force || (nb_set->gb.exists && nb_set->gb.force == force);
}

uint32_t tes_parts_of_energy(const tes_model *model, int force, bool is_reciprocal)
{
    if (is_apart(model, force)) return TES_OTHER_PARTS;
    uint32_t parts = 0;
    for (int k = 0; k < model->nb_sets; k++) {
        const bool is_own = model->nb_set[k].settings.force == force;
        if (is_reciprocal && is_own) parts |= tes_mesh_part_of_set(k);
        if (is_reciprocal || !runs_over_lists(model, &model->nb_set[k], force)) continue;
        parts |= tes_direct_part(k) | (is_own && k == 0 ? TES_BONDED_PART : 0);
    }
    const tes_many_body_tables *many_body = &model->formulae.many_body;
    for (int64_t k = 0; k < many_body->forces.count && !is_reciprocal; k++)
        if (many_body->forces.at[k].force == force) parts |= TES_MANY_BODY_PART;
    const bool has_other = model->forces[force].atm || (!parts && !is_reciprocal);
    return parts | (has_other ? TES_OTHER_PARTS : 0);
}

uint32_t tes_inner_parts(const tes_model *model)
{
    uint32_t parts = 0;
    for (int k = 0; k < model->nb_sets; k++)
        if (is_apart(model, model->nb_set[k].settings.force))
            parts |= tes_direct_part(k) | tes_mesh_part_of_set(k);
    return parts;
}

static bool changes_mesh(const tes_model *model, int force, int parameter)
{
    const tes_live_parameters *live = &model->live_parameters;
    for (int64_t k = 0; k < live->live_offsets.count; k++) {
        const tes_live_offset *offset = &live->live_offsets.at[k];
        const tes_offset_target *target = &live->offset_targets.at[offset->offset_target];
        const tes_nonbonded *settings = &model->nb_set[target->nb_set].settings;
        if (offset->parameter == parameter && settings->force == force && target->atom >= 0 &&
            (offset->scale.charge != 0 || settings->method == TES_LJPME))
            return true;
    }
    return false;
}

bool tes_energy_depends_on(const tes_model *model, int force, bool is_reciprocal, int parameter)
{
    if (!(model->parameters[parameter].users >> tes_min(force, 63) & 1)) return false;
    return !is_reciprocal || changes_mesh(model, force, parameter);
}
