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

static double tail_of(const tes_system *system, int layer, int64_t copies)
{
    tes_input_nonbonded *atoms = TES_DUPLICATE(system->charges[layer]);
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->layer != layer || offset->of_exception) continue;
        tes_input_nonbonded *atom = &atoms[offset->target];
        add_offset(&atom->charge, &atom->sigma, &atom->epsilon, &offset->scale,
                   system->parameters.at[offset->parameter].standard);
    }
    const double tail = tes_dispersion_coefficient(&system->nonbonded[layer], atoms,
                                                   system->charges[layer].count, copies);
    free(atoms);
    return tail;
}

static void find_target(tes_system *system, const tes_term_range *exceptions,
                        const tes_offset *offset, double *value[3])
{
    if (offset->of_exception) {
        double *p =
            system->terms.at[exceptions[offset->layer].first + offset->target].type.parameter;
        for (int k = 0; k < 3; k++) value[k] = p + k;
        return;
    }
    tes_input_nonbonded *atom = &system->charges[offset->layer].at[offset->target];
    value[0] = &atom->charge;
    value[1] = &atom->sigma;
    value[2] = &atom->epsilon;
}

typedef struct {
    tes_interner targets;
    TES_ARRAY(int64_t) first_offset; /* By dial. */
} dial_book;

static void add_turn(tes_system *system, int64_t k, dial_book *book, tes_model *model)
{
    const tes_offset *offset = &system->offsets.at[k];
    const int32_t key[] = {offset->layer, offset->of_exception, offset->target};
    const tes_turn turn = {tes_intern(&book->targets, key, sizeof key), offset->parameter,
                           system->parameters.at[offset->parameter].value, offset->scale};
    if (turn.dial == book->first_offset.count) TES_APPEND(book->first_offset, k);
    TES_APPEND(model->variation.turns, turn);
    model->layer[offset->layer].varies = true;
    if (offset->of_exception) return;
    tes_role *role = &tes_roles_of(system, offset->layer)[offset->target];
    role->dial = turn.dial + 1;
    role->wants_lj |= offset->scale.epsilon != 0;
    model->layer[offset->layer].lj_varies |= offset->scale.epsilon != 0 || offset->scale.sigma != 0;
}

/* Of two offsets by one parameter on one target, OpenMM's Reference platform keeps the last. */
static void fold(tes_system *system, const tes_term_range *exceptions, tes_model *model)
{
    tes_interner seen = {0};
    dial_book book = {0};
    double *value[3];
    for (int64_t k = system->offsets.count - 1; k >= 0; k--) {
        const tes_offset *offset = &system->offsets.at[k];
        const tes_parameter *parameter = &system->parameters.at[offset->parameter];
        const int64_t before = seen.ends.count;
        if (tes_intern(&seen, offset, offsetof(tes_offset, scale)) < before) continue;
        find_target(system, exceptions, offset, value);
        add_offset(value[0], value[1], value[2], &offset->scale, parameter->value);
        if (parameter->varies) add_turn(system, k, &book, model);
    }
    for (int64_t number = 0; number < book.first_offset.count; number++) {
        const tes_offset *offset = &system->offsets.at[book.first_offset.at[number]];
        find_target(system, exceptions, offset, value);
        const tes_dial dial = {offset->layer,
                               offset->of_exception ? -1 : offset->target,
                               {*value[0], *value[1], fmax(*value[2], 0)}};
        TES_APPEND(model->variation.dials, dial);
        if (offset->of_exception) value[0][3] = (double)number + 1;
    }
    free(tes_interner_finish(&book.targets));
    free(book.first_offset.at);
    free(tes_interner_finish(&seen));
}

static bool is_sound(double charge, double sigma, double epsilon)
{
    return isfinite(charge + sigma + epsilon) && fmin(sigma, epsilon) >= -ROUNDING;
}

bool tes_turn_dials(const tes_variation *variation, const double *values, tes_input_nonbonded *set)
{
    for (int64_t k = 0; k < variation->dials.count; k++) set[k] = variation->dials.at[k].loaded;
    for (int64_t k = 0; k < variation->turns.count; k++) {
        const tes_turn *turn = &variation->turns.at[k];
        tes_input_nonbonded *own = &set[turn->dial];
        if (!isnan(values[turn->parameter]))
            add_offset(&own->charge, &own->sigma, &own->epsilon, &turn->scale,
                       values[turn->parameter] - turn->loaded);
    }
    bool are_sound = true;
    for (int64_t k = 0; k < variation->dials.count; k++) {
        are_sound &= is_sound(set[k].charge, set[k].sigma, set[k].epsilon);
        set[k].epsilon = fmax(set[k].epsilon, 0);
    }
    return are_sound;
}

bool tes_dials_hold(const tes_variation *variation, const double *values)
{
    tes_input_nonbonded *set = tes_allocate((size_t)variation->dials.count, sizeof *set);
    const bool hold = tes_turn_dials(variation, values, set);
    free(set);
    return hold;
}

tes_status tes_apply_offsets(tes_system *system, tes_model *model, tes_error *err)
{
    tes_term_range exceptions[TES_LAYERS] = {{0}};
    for (int k = 0; k < system->layers && system->offsets.count > 0; k++)
        exceptions[k] = tes_exceptions_of(system, k);
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->target >=
            (offset->of_exception ? exceptions[offset->layer].count : system->particles.count))
            return TES_FAIL_AT(system, offset->line, "there is no %s %d for this offset",
                               offset->of_exception ? "exception" : "particle", offset->target);
    }
    for (int layer = 0; layer < system->layers; layer++)
        model->layer[layer].tail = tail_of(system, layer, tes_model_copy_count(model));
    fold(system, exceptions, model);

    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        const tes_parameter *parameter = &system->parameters.at[offset->parameter];
        double *value[3];
        find_target(system, exceptions, offset, value);
        if (!is_sound(*value[0], *value[1], *value[2]))
            return TES_FAIL_AT(
                system, offset->line,
                "with %s = %g, this offset leaves a charge of %g, sigma %g and epsilon %g",
                parameter->name, parameter->value, *value[0], *value[1], *value[2]);
        *value[2] = fmax(*value[2], 0);
    }
    return TES_OK;
}
