#include "model/offsets.h"

#include <stdlib.h>

#include "base/intern.h"
#include "model/dispersion.h"

/* A parameter that is scaled to nothing may come out this far below it. */
static const double ROUNDING = 1e-12;

static void add_offset(double *charge, double *sigma, double *epsilon,
                       const tes_input_nonbonded *scale, double value)
{
    *charge += value * scale->charge;
    *sigma += value * scale->sigma;
    *epsilon += value * scale->epsilon;
}

double tes_tail_of(const tes_system *system, int nb_set, int64_t copies)
{
    tes_input_nonbonded *atoms = TES_DUPLICATE(system->charges[nb_set]);
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->nb_set != nb_set || offset->of_exception) continue;
        tes_input_nonbonded *atom = &atoms[offset->target];
        add_offset(&atom->charge, &atom->sigma, &atom->epsilon, &offset->scale,
                   system->parameters.at[offset->parameter].default_value);
    }
    const double tail = tes_dispersion_coefficient(
        &system->nonbonded[nb_set], atoms, system->charges[nb_set].count, &system->repeats, copies);
    free(atoms);
    return tail;
}

static void find_target(tes_system *system, const tes_term_range *exceptions,
                        const tes_offset *offset, double *value[3])
{
    if (offset->of_exception) {
        double *p =
            system->terms.at[exceptions[offset->nb_set].first + offset->target].type.parameter;
        for (int k = 0; k < 3; k++) value[k] = p + k;
        return;
    }
    tes_input_nonbonded *atom = &system->charges[offset->nb_set].at[offset->target];
    value[0] = &atom->charge;
    value[1] = &atom->sigma;
    value[2] = &atom->epsilon;
}

typedef struct {
    tes_interner targets;
    TES_ARRAY(int64_t) first_offset; /* By offset target. */
} target_index;

static void add_live_offset(tes_system *system, int64_t k, target_index *index, tes_model *model)
{
    const tes_offset *offset = &system->offsets.at[k];
    const int32_t key[] = {offset->nb_set, offset->of_exception, offset->target};
    const tes_live_offset live_offset = {
        tes_intern(&index->targets, key, sizeof key), offset->parameter,
        system->parameters.at[offset->parameter].value, offset->scale};
    if (live_offset.offset_target == index->first_offset.count) TES_APPEND(index->first_offset, k);
    TES_APPEND(model->live_parameters.live_offsets, live_offset);
    model->nb_set[offset->nb_set].varies = true;
    if (offset->of_exception) return;
    tes_nb_index *nb_index = &tes_nb_indices_of(system, offset->nb_set)[offset->target];
    nb_index->offset_target = live_offset.offset_target + 1;
    nb_index->wants_lj |= offset->scale.epsilon != 0;
    model->nb_set[offset->nb_set].lj_varies |=
        offset->scale.epsilon != 0 || offset->scale.sigma != 0;
}

/* Of two offsets by one parameter on one target, OpenMM's Reference platform keeps the last. */
static void fold(tes_system *system, const tes_term_range *exceptions, tes_model *model)
{
    tes_interner seen = {0};
    target_index index = {0};
    double *value[3];
    for (int64_t k = system->offsets.count - 1; k >= 0; k--) {
        const tes_offset *offset = &system->offsets.at[k];
        const tes_parameter *parameter = &system->parameters.at[offset->parameter];
        const int64_t before = seen.ends.count;
        if (tes_intern(&seen, offset, offsetof(tes_offset, scale)) < before) continue;
        find_target(system, exceptions, offset, value);
        add_offset(value[0], value[1], value[2], &offset->scale, parameter->value);
        if (parameter->varies) add_live_offset(system, k, &index, model);
    }
    for (int64_t number = 0; number < index.first_offset.count; number++) {
        const tes_offset *offset = &system->offsets.at[index.first_offset.at[number]];
        find_target(system, exceptions, offset, value);
        const tes_offset_target offset_target = {offset->nb_set,
                                                 offset->of_exception ? -1 : offset->target,
                                                 {*value[0], *value[1], fmax(*value[2], 0)}};
        TES_APPEND(model->live_parameters.offset_targets, offset_target);
        if (offset->of_exception) value[0][3] = (double)number + 1;
    }
    free(tes_interner_finish(&index.targets));
    free(index.first_offset.at);
    free(tes_interner_finish(&seen));
}

static bool is_valid(double charge, double sigma, double epsilon)
{
    return isfinite(charge + sigma + epsilon) && fmin(sigma, epsilon) >= -ROUNDING;
}

bool tes_apply_live_offsets(const tes_live_parameters *live_parameters, const double *values,
                            tes_input_nonbonded *set)
{
    for (int64_t k = 0; k < live_parameters->offset_targets.count; k++)
        set[k] = live_parameters->offset_targets.at[k].loaded;
    for (int64_t k = 0; k < live_parameters->live_offsets.count; k++) {
        const tes_live_offset *live_offset = &live_parameters->live_offsets.at[k];
        tes_input_nonbonded *own = &set[live_offset->offset_target];
        if (!isnan(values[live_offset->parameter]))
            add_offset(&own->charge, &own->sigma, &own->epsilon, &live_offset->scale,
                       values[live_offset->parameter] - live_offset->loaded);
    }
    bool are_valid = true;
    for (int64_t k = 0; k < live_parameters->offset_targets.count; k++) {
        are_valid &= is_valid(set[k].charge, set[k].sigma, set[k].epsilon);
        set[k].epsilon = fmax(set[k].epsilon, 0);
    }
    return are_valid;
}

bool tes_offsets_hold(const tes_live_parameters *live_parameters, const double *values)
{
    tes_input_nonbonded *set =
        tes_allocate((size_t)live_parameters->offset_targets.count, sizeof *set);
    const bool hold = tes_apply_live_offsets(live_parameters, values, set);
    free(set);
    return hold;
}

tes_status tes_apply_offsets(tes_system *system, tes_model *model, tes_error *err)
{
    tes_term_range exceptions[TES_NB_SETS] = {{0}};
    for (int k = 0; k < system->nb_sets && system->offsets.count > 0; k++)
        exceptions[k] = tes_exceptions_of(system, k);
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->target >=
            (offset->of_exception ? exceptions[offset->nb_set].count : system->particles.count))
            return TES_FAIL_AT(system, offset->line, "there is no %s %d for this offset",
                               offset->of_exception ? "exception" : "particle", offset->target);
    }
    for (int nb_set = 0; nb_set < system->nb_sets; nb_set++)
        model->nb_set[nb_set].tail = tes_tail_of(system, nb_set, tes_model_copy_count(model));
    fold(system, exceptions, model);

    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        const tes_parameter *parameter = &system->parameters.at[offset->parameter];
        double *value[3];
        find_target(system, exceptions, offset, value);
        if (!is_valid(*value[0], *value[1], *value[2]))
            return TES_FAIL_AT(
                system, offset->line,
                "with %s = %g, this offset leaves a charge of %g, sigma %g and epsilon %g",
                parameter->name, parameter->value, *value[0], *value[1], *value[2]);
        *value[2] = fmax(*value[2], 0);
    }
    return TES_OK;
}
