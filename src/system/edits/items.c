/* Where a System keeps the parameters of each class of force. */
#include <inttypes.h>
#include <string.h>

#include "system/baths/drude.h"
#include "system/custom_input.h"
#include "system/edits/edits.h"
#include "system/ellipsoid_input.h"

enum { NONBONDED_WIDTH = 3, ELLIPSOID_WIDTH = 8 };

static bool take(tes_items *items, tes_item_kind kind, int width, void *first, int64_t count,
                 size_t stride)
{
    items->kind = kind;
    items->width = width;
    items->first = first;
    items->count = count;
    items->stride = stride;
    return true;
}

/* A force's terms are consecutive as they are read from XML. */
static bool take_terms(const tes_system *system, tes_items *items, tes_item_kind kind, int width)
{
    tes_input_term *first = NULL;
    int64_t count = 0;
    for (int64_t k = 0; k < system->terms.count; k++)
        if (system->terms.at[k].type.force == items->force && count++ == 0)
            first = &system->terms.at[k];
    return take(items, kind, width, first ? first->type.parameter : NULL, count, sizeof *first);
}

static bool take_offsets(const tes_system *system, int nb_set, tes_items *items)
{
    const bool of_exception = items->part == TES_PART_EXCEPTION_OFFSETS;
    tes_offset *first = NULL;
    int64_t count = 0;
    for (int64_t k = 0; k < system->offsets.count; k++) {
        tes_offset *offset = &system->offsets.at[k];
        if (offset->nb_set != nb_set || offset->of_exception != of_exception) continue;
        if (count++ == 0) first = offset;
    }
    return take(items, TES_NONBONDED_OFFSETS, NONBONDED_WIDTH, first ? &first->scale : NULL, count,
                sizeof *first);
}

static bool find_nonbonded(const tes_system *system, int nb_set, tes_items *items)
{
    if (items->part == TES_PART_ITEMS)
        return take(items, TES_NONBONDED_PARTICLES, NONBONDED_WIDTH, system->charges[nb_set].at,
                    system->charges[nb_set].count, sizeof(tes_input_nonbonded));
    if (items->part == TES_PART_EXCEPTIONS)
        return take_terms(system, items, TES_NONBONDED_EXCEPTIONS, NONBONDED_WIDTH);
    return (items->part == TES_PART_PARTICLE_OFFSETS ||
            items->part == TES_PART_EXCEPTION_OFFSETS) &&
           take_offsets(system, nb_set, items);
}

static bool find_shape(tes_custom *custom, tes_items *items)
{
    if (items->part == TES_PART_ITEMS && custom->kind != TES_BUILT_IN_GYRATION)
        return take(items, TES_SHAPE_PARTICLES, TES_SHAPE_WIDTH, custom->values.at,
                    custom->values.count / TES_SHAPE_WIDTH, TES_SHAPE_WIDTH * sizeof(double));
    return items->part == TES_PART_FORCE_CONSTANT && custom->kind == TES_BUILT_IN_ORIENTATION &&
           take(items, TES_SHAPE_FORCE_CONSTANT, 1, &custom->force_constant, 1, sizeof(double));
}

static bool find_custom(tes_custom *custom, tes_items *items)
{
    if (tes_is_shape(custom->kind)) return find_shape(custom, items);
    if (custom->kind == TES_CUSTOM_ATM)
        return items->part == TES_PART_ITEMS &&
               take(items, TES_DISPLACEMENTS, TES_DISPLACEMENT_WIDTH, custom->values.at,
                    custom->lines.count, TES_DISPLACEMENT_WIDTH * sizeof(double));
    const int width = (int)custom->item_parameters.count,
              table = items->part - TES_PART_FIRST_TABLE;
    if (items->part == TES_PART_ITEMS)
        return take(items, custom->kind == TES_BUILT_IN_GB ? TES_BORN_PARTICLES : TES_CUSTOM_ITEMS,
                    width, custom->values.at, custom->lines.count, (size_t)width * sizeof(double));
    const tes_acceptors *acceptors = &custom->acceptors;
    if (items->part == TES_PART_ACCEPTORS && custom->kind == TES_CUSTOM_HBOND)
        return take(items, TES_CUSTOM_ITEMS, (int)acceptors->parameters.count, acceptors->values.at,
                    acceptors->lines.count, (size_t)acceptors->parameters.count * sizeof(double));
    return table >= 0 && table < custom->functions.count &&
           take(items, TES_FUNCTION_VALUES, 1, custom->functions.at[table].values.at,
                custom->functions.at[table].values.count, sizeof(double));
}

static bool find_ellipsoids(const tes_ellipsoid_input *all, tes_items *items)
{
    if (items->part == TES_PART_ITEMS)
        return take(items, TES_ELLIPSOID_PARTICLES, ELLIPSOID_WIDTH, all->particles.at,
                    all->particles.count, sizeof *all->particles.at);
    return items->part == TES_PART_EXCEPTIONS &&
           take(items, TES_ELLIPSOID_EXCEPTIONS, 2,
                all->exceptions.count ? &all->exceptions.at->sigma : NULL, all->exceptions.count,
                sizeof *all->exceptions.at);
}

static bool find_maps(const tes_system *system, tes_items *items)
{
    for (int64_t k = 0; k < system->maps.count; k++)
        if (system->maps.at[k].force == items->force && items->map_count++ == 0)
            items->maps = &system->maps.at[k];
    if (items->part == TES_PART_ITEMS) return take_terms(system, items, TES_MAP_TERMS, 1);
    const int table = items->part - TES_PART_FIRST_TABLE;
    if (table < 0 || table >= items->map_count) return false;
    items->maps += table;
    return take(items, TES_MAP_VALUES, 1, system->map_nodes.at + items->maps->first_node,
                (int64_t)items->maps->size * items->maps->size, sizeof(tes_map_node));
}

/* Its screened pairs count as its exceptions. */
static bool find_drudes(const tes_system *system, tes_items *items)
{
    const bool of_pairs = items->part == TES_PART_EXCEPTIONS;
    double *first = NULL;
    int64_t count = 0;
    for (int64_t k = 0; k < system->terms.count; k++) {
        tes_input_term *term = &system->terms.at[k];
        if (term->type.force != items->force) continue;
        if (items->term_count++ == 0) items->terms = term;
        if (term->type.kind == (of_pairs ? TES_TERM_THOLE : TES_TERM_BOND) && count++ == 0)
            first = term->type.parameter + TES_DRUDE_GIVEN;
    }
    return (of_pairs || items->part == TES_PART_ITEMS) &&
           take(items, of_pairs ? TES_DRUDE_PAIRS : TES_DRUDE_PARTICLES,
                of_pairs ? 1 : TES_DRUDE_WIDTH, first, count, sizeof *items->terms);
}

static bool find(const tes_system *system, tes_items *items)
{
    static const struct {
        const char *type;
        tes_item_kind kind;
        int width;
    } BONDED[] = {{"HarmonicBondForce", TES_BONDED_TERMS, 2},
                  {"HarmonicAngleForce", TES_BONDED_TERMS, 2},
                  {"PeriodicTorsionForce", TES_TORSION_TERMS, 3},
                  {"RBTorsionForce", TES_BONDED_TERMS, 6}};
    const char *type = system->forces.at[items->force].type;
    for (int nb_set = 0; nb_set < system->nb_sets; nb_set++)
        if (system->nonbonded[nb_set].force == items->force)
            return find_nonbonded(system, nb_set, items);
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        if (system->custom_forces.at[k].force == items->force)
            return find_custom(&system->custom_forces.at[k], items);
    if (strcmp(type, "GayBerneForce") == 0) return find_ellipsoids(system->ellipsoids, items);
    if (strcmp(type, "DrudeForce") == 0) return find_drudes(system, items);
    if (strcmp(type, "CMAPTorsionForce") == 0) return find_maps(system, items);
    for (int k = 0; k < TES_COUNT_OF(BONDED) && items->part == TES_PART_ITEMS; k++)
        if (strcmp(type, BONDED[k].type) == 0)
            return take_terms(system, items, BONDED[k].kind, BONDED[k].width);
    return false;
}

tes_status tes_find_items(const tes_system *system, int64_t force, int64_t part, tes_items *items,
                          tes_error *err)
{
    if (force < 0 || force >= system->forces.count)
        return TES_FAIL(err, TES_EINPUT, "there is no force %" PRId64 ": the System has %" PRId64,
                        force, system->forces.count);
    *items = (tes_items){.force = (int)force, .part = (int)part};
    if (part >= 0 && part <= INT32_MAX && find(system, items)) return TES_OK;
    tes_error_set(err, TES_EINPUT, "force %" PRId64 " (%s) has no ", force,
                  system->forces.at[force].type);
    if (part >= TES_PART_FIRST_TABLE)
        tes_error_add(err, "table %" PRId64, part - TES_PART_FIRST_TABLE);
    else
        tes_error_add(err, "%s",
                      part == TES_PART_ITEMS            ? "particles or terms to update"
                      : part == TES_PART_EXCEPTIONS     ? "exceptions"
                      : part == TES_PART_FORCE_CONSTANT ? "force constant"
                      : part == TES_PART_ACCEPTORS      ? "acceptors"
                                                        : "offsets");
    return TES_EINPUT;
}
