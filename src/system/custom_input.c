#include "system/custom_input.h"

#include <inttypes.h>
#include <stdlib.h>

#include "formula/spline.h"
#include "system/checks.h"

/* How far the two ends of a periodic function may differ, as in OpenMM. */
static const double PERIODIC_TOLERANCE = 1e-8;

tes_status tes_check_function(const tes_system *system, const tes_definition *function,
                              tes_error *err)
{
    const tes_table *table = &function->table;
    const double *value = function->values.at;
    const int64_t points = tes_table_points(table);
    if (function->values.count != points)
        return TES_FAIL_AT(system, function->line,
                           "this function has %" PRId64 " values, but its sizes call for %" PRId64,
                           function->values.count, points);
    int64_t stride = 1;
    for (int axis = 0; axis < table->axes; stride *= table->size[axis++]) {
        const int least = table->kind == TES_DISCRETE ? 1 : 2, last = table->size[axis] - 1;
        if (last + 1 < least)
            return TES_FAIL_AT(system, function->line,
                               "this function needs at least %d along each axis", least);
        for (int64_t k = 0; k < points && table->kind == TES_PERIODIC_SPLINE; k++)
            if (k / stride % table->size[axis] == 0 &&
                fabs(value[k] - value[k + last * stride]) >
                    PERIODIC_TOLERANCE * fmax(1, fabs(value[k])))
                return TES_FAIL_AT(
                    system, function->line, "%s",
                    "a periodic function must end with the values that it starts with");
    }
    return TES_OK;
}

static tes_status normalise_weights(const tes_system *system, tes_custom *custom, tes_error *err)
{
    tes_member *member = custom->members.at;
    for (int64_t set = 0, first = 0, end = 0; set < custom->set_lines.count; set++, first = end) {
        double total = 0;
        int64_t given = 0;
        for (; end < custom->members.count && member[end].set == set; end++) {
            given += !isnan(member[end].weight);
            if (isnan(member[end].weight))
                member[end].weight = system->particles.at[member[end].atom].mass;
            total += member[end].weight;
        }
        if (total == 0 || (given > 0 && given < end - first))
            return TES_FAIL_AT(system, custom->set_lines.at[set], "%s",
                               total == 0 ? "the weights of this group add up to 0"
                                          : "only some particles of this group have a weight");
        for (int64_t k = first; k < end; k++) member[k].weight /= total;
    }
    return TES_OK;
}

static tes_status check_items(const tes_system *system, const tes_custom *custom, tes_error *err)
{
    const int64_t items = custom->lines.count, line = system->forces.at[custom->force].line;
    if (custom->values.count != items * custom->item_parameters.count)
        return TES_FAIL_AT(system, line, "%s", "this force names a parameter after its use");
    if (custom->kind >= TES_CUSTOM_NONBONDED && custom->kind != TES_CUSTOM_HBOND &&
        items != system->particles.count)
        return TES_FAIL_AT(system, line,
                           "the %s has %" PRId64 " particles, but the System has %" PRId64,
                           system->forces.at[custom->force].type, items, system->particles.count);
    for (int64_t k = 0; k < custom->atoms.count; k++) {
        const int64_t at = custom->lines.at[k / custom->places];
        if (custom->kind != TES_CUSTOM_CENTROID)
            TES_TRY(tes_check_atoms(system, &custom->atoms.at[k], 1, at, err));
        else if (custom->atoms.at[k] >= custom->set_lines.count)
            return TES_FAIL_AT(system, at, "there is no group %d: the force has %" PRId64,
                               custom->atoms.at[k], custom->set_lines.count);
    }
    return TES_OK;
}

const char *tes_fault_of_displacement(const double *row, int64_t particles)
{
    for (int k = 0; k < TES_OFFSET_PARTICLES; k++)
        if (!(fabs(row[k]) <= 1e5)) return "a displacement must be finite, and at most 1e5 nm";
    for (int k = TES_OFFSET_PARTICLES; k < TES_DISPLACEMENT_WIDTH; k++)
        if (!(row[k] >= -1 && row[k] < (double)particles && row[k] == floor(row[k])))
            return "an offset names a particle that the System lacks";
    return NULL;
}

static tes_status check_acceptors(const tes_system *system, const tes_custom *custom,
                                  tes_error *err)
{
    const tes_acceptors *acceptors = &custom->acceptors;
    if (acceptors->values.count != acceptors->lines.count * acceptors->parameters.count)
        return TES_FAIL_AT(system, system->forces.at[custom->force].line, "%s",
                           "this force names a parameter after its use");
    for (int64_t k = 0; k < acceptors->atoms.count; k++)
        TES_TRY(tes_check_atoms(system, &acceptors->atoms.at[k], 1,
                                acceptors->lines.at[k / custom->places], err));
    const int64_t count[] = {custom->lines.count, acceptors->lines.count};
    for (int64_t k = 0; k < 2 * custom->exclusions.count; k++) {
        const tes_exclusion *exclusion = &custom->exclusions.at[k / 2];
        if (exclusion->atom[k % 2] >= count[k % 2])
            return TES_FAIL_AT(system, exclusion->line, "there is no %s %d: the force has %" PRId64,
                               k % 2 ? "acceptor" : "donor", exclusion->atom[k % 2], count[k % 2]);
    }
    return TES_OK;
}

tes_status tes_check_custom(const tes_system *system, tes_custom *custom, tes_error *err)
{
    if (tes_is_shape(custom->kind) || custom->kind == TES_CUSTOM_ATM) return TES_OK;
    TES_TRY(check_items(system, custom, err));
    for (int64_t k = 0; k < custom->functions.count; k++)
        TES_TRY(tes_check_function(system, &custom->functions.at[k], err));
    if (custom->kind == TES_CUSTOM_HBOND) return check_acceptors(system, custom, err);
    for (int64_t k = 0; k < custom->members.count; k++)
        TES_TRY(tes_check_atoms(system, &custom->members.at[k].atom, 1, custom->members.at[k].line,
                                err));
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        for (int a = 0; a < 2; a++)
            TES_TRY(tes_check_atoms(system, &custom->exclusions.at[k].atom[a], 1,
                                    custom->exclusions.at[k].line, err));
    return custom->kind == TES_CUSTOM_CENTROID ? normalise_weights(system, custom, err) : TES_OK;
}

void tes_definitions_free(tes_definitions *definitions)
{
    for (int64_t k = 0; k < definitions->count; k++) {
        free(definitions->at[k].name);
        free(definitions->at[k].expression);
        free(definitions->at[k].values.at);
    }
    free(definitions->at);
}

void tes_custom_free(tes_custom *custom)
{
    free(custom->expression);
    tes_definitions_free(&custom->item_parameters);
    tes_definitions_free(&custom->computed);
    tes_definitions_free(&custom->functions);
    tes_definitions_free(&custom->energy_terms);
    tes_definitions_free(&custom->variables);
    free(custom->globals.at);
    free(custom->derivatives.at);
    free(custom->lines.at);
    free(custom->atoms.at);
    free(custom->values.at);
    free(custom->set_lines.at);
    free(custom->members.at);
    free(custom->exclusions.at);
    tes_definitions_free(&custom->acceptors.parameters);
    free(custom->acceptors.lines.at);
    free(custom->acceptors.atoms.at);
    free(custom->acceptors.values.at);
    free(custom->types.at);
    free(custom->filters.at);
}
