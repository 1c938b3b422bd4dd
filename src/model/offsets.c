#include "model/offsets.h"

#include <stdlib.h>

#include "base/intern.h"
#include "model/dispersion.h"

/* A parameter that is scaled to nothing may come out this far below it. */
static const double ROUNDING = 1e-12;

/* A layer's exceptions are consecutive terms. */
typedef struct {
    int64_t first, count;
} term_range;

static void add_offset(double *charge, double *sigma, double *epsilon, const tes_offset *offset,
                       double value)
{
    *charge += value * offset->scale.charge;
    *sigma += value * offset->scale.sigma;
    *epsilon += value * offset->scale.epsilon;
}

static double tail_of(const tes_system *system, int layer, int64_t copies)
{
    tes_input_nonbonded *atoms = TES_DUPLICATE(system->charges[layer]);
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->layer != layer || offset->of_exception) continue;
        tes_input_nonbonded *atom = &atoms[offset->target];
        add_offset(&atom->charge, &atom->sigma, &atom->epsilon, offset,
                   system->parameters.at[offset->parameter].standard);
    }
    const double tail = tes_dispersion_coefficient(&system->nonbonded[layer], atoms,
                                                   system->charges[layer].count, copies);
    free(atoms);
    return tail;
}

static void find_target(tes_system *system, const term_range *exceptions, const tes_offset *offset,
                        double *value[3])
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

/* Of two offsets by one parameter on one target, OpenMM's Reference platform keeps the last. */
static void fold(tes_system *system, const term_range *exceptions)
{
    tes_interner seen = {0};
    for (int64_t k = system->offsets.count - 1; k >= 0; k--) {
        const tes_offset *offset = &system->offsets.at[k];
        const int64_t before = seen.ends.count;
        if (tes_intern(&seen, offset, offsetof(tes_offset, scale)) < before) continue;
        double *value[3];
        find_target(system, exceptions, offset, value);
        add_offset(value[0], value[1], value[2], offset,
                   system->parameters.at[offset->parameter].value);
    }
    free(tes_interner_finish(&seen));
}

tes_status tes_apply_offsets(tes_system *system, tes_model *model, tes_error *err)
{
    term_range exceptions[TES_LAYERS] = {{0}};
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_term_type *type = &system->terms.at[k].type;
        if (type->kind == TES_TERM_EXCEPTION && exceptions[type->layer].count++ == 0)
            exceptions[type->layer].first = k;
    }
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->target >=
            (offset->of_exception ? exceptions[offset->layer].count : system->particles.count))
            return TES_FAIL_AT(system, offset->line, "there is no %s %d for this offset",
                               offset->of_exception ? "exception" : "particle", offset->target);
    }
    for (int layer = 0; layer < system->layers; layer++)
        model->layer[layer].tail = tail_of(system, layer, tes_model_copy_count(model));
    fold(system, exceptions);

    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        const tes_parameter *parameter = &system->parameters.at[offset->parameter];
        double *value[3];
        find_target(system, exceptions, offset, value);
        if (!isfinite(*value[0] + *value[1] + *value[2]) || fmin(*value[1], *value[2]) < -ROUNDING)
            return TES_FAIL_AT(
                system, offset->line,
                "with %s = %g, this offset leaves a charge of %g, sigma %g and epsilon %g",
                parameter->name, parameter->value, *value[0], *value[1], *value[2]);
        *value[2] = fmax(*value[2], 0);
    }
    return TES_OK;
}
