#include "system/edits/edits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "physics/born.h"
#include "system/baths/drude.h"
#include "system/custom_input.h"
#include "system/ellipsoid_input.h"
#include "system/maps.h"

enum { HIGHEST_PERIODICITY = 1000 };

static void *place_of(const tes_items *items, int64_t item)
{
    return items->first + (size_t)item * items->stride;
}

static size_t row_bytes(const tes_items *items)
{
    return (size_t)items->width * sizeof(double);
}

void tes_read_item(const tes_items *items, int64_t item, double *row)
{
    if (items->width == 0) return;
    const double *numbers = place_of(items, item);
    const tes_input_ellipsoid *ellipsoid = place_of(items, item);
    if (items->kind == TES_MAP_TERMS) {
        int map = 0;
        while ((double)items->maps[map].first_node != numbers[0]) map++;
        row[0] = map;
    } else if (items->kind == TES_ELLIPSOID_PARTICLES) {
        row[0] = ellipsoid->sigma;
        row[1] = ellipsoid->epsilon;
        for (int axis = 0; axis < 3; axis++) {
            row[2 + axis] = 2 * ellipsoid->radius[axis];
            row[5 + axis] = ellipsoid->depth[axis];
        }
    } else {
        memcpy(row, numbers, row_bytes(items));
    }
}

static void write_item(const tes_items *items, int64_t item, const double *row)
{
    double *numbers = place_of(items, item);
    tes_input_ellipsoid *ellipsoid = place_of(items, item);
    if (items->kind == TES_MAP_TERMS) {
        numbers[0] = (double)items->maps[(int)row[0]].first_node;
        numbers[1] = items->maps[(int)row[0]].size;
    } else if (items->kind == TES_ELLIPSOID_PARTICLES) {
        ellipsoid->sigma = row[0];
        ellipsoid->epsilon = row[1];
        for (int axis = 0; axis < 3; axis++) {
            ellipsoid->radius[axis] = row[2 + axis] / 2;
            ellipsoid->depth[axis] = row[5 + axis];
        }
    } else {
        memcpy(numbers, row, row_bytes(items));
    }
}

static void finish_writing(const tes_items *items)
{
    if (items->kind == TES_MAP_VALUES) tes_spline_map(place_of(items, 0), items->maps->size);
    if (items->terms) tes_derive_drude_terms(items->terms, items->term_count);
}

static bool are_finite(const double *values, int count)
{
    for (int k = 0; k < count; k++)
        if (!isfinite(values[k])) return false;
    return true;
}

static bool is_whole(double value, double least, double most)
{
    return value >= least && value <= most && value == floor(value);
}

static const char *fault_of_pair(double sigma, double epsilon)
{
    return isfinite(sigma) && isfinite(epsilon) && sigma >= 0 && epsilon >= 0
               ? NULL
               : "sigma and epsilon must be finite, and not negative";
}

static const char *fault_of_ellipsoid(const tes_input_ellipsoid *own, const double *row)
{
    const double *size = row + 2, *depth = row + 5;
    for (int k = 0; k < 6; k++)
        if (!(isfinite(size[k]) && size[k] > 0)) return "diameters and depths must be above 0";
    if (own->frame[0] < 0 && (size[0] != size[1] || depth[0] != depth[1]))
        return "a particle that is no sphere needs an xparticle";
    if (own->frame[1] < 0 && (size[1] != size[2] || depth[1] != depth[2]))
        return "a particle whose y and z axes differ needs a yparticle";
    return fault_of_pair(row[0], row[1]);
}

/* What is wrong with a row, or NULL. */
static const char *fault_of(const tes_items *items, int64_t item, const double *row)
{
    switch (items->kind) {
    case TES_NONBONDED_PARTICLES:
    case TES_NONBONDED_EXCEPTIONS:
        return isfinite(row[0]) ? fault_of_pair(row[1], row[2]) : "a charge must be finite";
    case TES_DISPLACEMENTS: return tes_fault_of_displacement(row, items->count);
    case TES_MAP_TERMS:
        return is_whole(row[0], 0, items->map_count - 1) ? NULL : "the force has no such map";
    case TES_ELLIPSOID_PARTICLES: return fault_of_ellipsoid(place_of(items, item), row);
    case TES_ELLIPSOID_EXCEPTIONS: return fault_of_pair(row[0], row[1]);
    case TES_DRUDE_PARTICLES: return tes_drude_fault(&items->terms[item], row);
    case TES_DRUDE_PAIRS:
        if (row[0] < 0) return "Thole's factor must not be negative";
        break;
    case TES_MAP_VALUES:
    case TES_CUSTOM_ITEMS:
    case TES_FUNCTION_VALUES: return NULL;
    case TES_SHAPE_PARTICLES:
        if (!is_whole(row[TES_IS_CHOSEN], 0, 1))
            return "a particle is chosen by 1, or left out by 0";
        if (row[TES_IS_CHOSEN] == 0) return NULL;
        break;
    case TES_TORSION_TERMS:
        if (!is_whole(row[0], -HIGHEST_PERIODICITY, HIGHEST_PERIODICITY))
            return "a periodicity must be whole, and at most 1000";
        break;
    case TES_BORN_PARTICLES:
        if (row[1] <= TES_BORN_OFFSET || row[2] < 0)
            return "a radius must be over the offset of 0.009 nm, and a scale not negative";
        break;
    default: break;
    }
    return are_finite(row, items->width) ? NULL : "its parameters must be finite";
}

static const char *noun_of(const tes_items *items)
{
    if (items->part >= TES_PART_FIRST_TABLE) return "table value";
    if (items->part == TES_PART_FORCE_CONSTANT) return "force constant";
    if (items->part == TES_PART_ACCEPTORS) return "acceptor";
    if (items->part >= TES_PART_PARTICLE_OFFSETS) return "offset";
    if (items->part == TES_PART_EXCEPTIONS) return "exception";
    return items->kind == TES_NONBONDED_PARTICLES ? "particle" : "item";
}

static tes_status check_index(const tes_items *items, int64_t item, tes_error *err)
{
    if (item >= 0 && item < items->count) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "force %d has no %s %" PRId64 "; it has %" PRId64,
                    items->force, noun_of(items), item, items->count);
}

static tes_status check_and_write(const tes_items *items, int64_t item, const double *row,
                                  tes_error *err)
{
    const char *fault = fault_of(items, item, row);
    if (!fault) {
        write_item(items, item, row);
        return TES_OK;
    }
    tes_error_set(err, TES_EINPUT, "%s %" PRId64 " of force %d is given", noun_of(items), item,
                  items->force);
    for (int k = 0; k < items->width; k++) tes_error_add(err, " %g,", row[k]);
    tes_error_add(err, " but %s", fault);
    return TES_EINPUT;
}

tes_status tes_revise(tes_revision *revision, const int64_t *indices, const double *rows,
                      int64_t count, tes_error *err)
{
    const tes_items *items = &revision->items;
    double *before = tes_allocate((size_t)items->width, sizeof *before);
    tes_status status = TES_OK;
    for (int64_t k = 0; k < count && status == TES_OK; k++) {
        const int64_t item = indices ? indices[k] : k;
        status = check_index(items, item, err);
        if (status != TES_OK || items->width == 0) continue;
        tes_read_item(items, item, before);
        if (memcmp(before, rows + k * items->width, row_bytes(items)) == 0) continue;
        TES_APPEND(revision->changed, item);
        for (int column = 0; column < items->width; column++)
            TES_APPEND(revision->before, before[column]);
        status = check_and_write(items, item, rows + k * items->width, err);
    }
    if (revision->changed.count > 0) finish_writing(items);
    free(before);
    return status;
}

void tes_undo_revision(const tes_revision *revision)
{
    const tes_items *items = &revision->items;
    for (int64_t k = revision->changed.count - 1; k >= 0; k--)
        write_item(items, revision->changed.at[k], revision->before.at + k * items->width);
    if (revision->changed.count > 0) finish_writing(items);
}

void tes_revision_free(tes_revision *revision)
{
    free(revision->changed.at);
    free(revision->before.at);
}

/* False if the force has no such part. */
static bool add_differences(const tes_system *original, const tes_system *revised, int force,
                            int part, tes_edits *edits)
{
    tes_items old, items;
    tes_error unused;
    if (tes_find_items(original, force, part, &old, &unused) != TES_OK ||
        tes_find_items(revised, force, part, &items, &unused) != TES_OK)
        return false;
    double *row = tes_allocate(2 * (size_t)items.width, sizeof *row), *before = row + items.width;
    for (int64_t item = 0; item < items.count; item++) {
        tes_read_item(&old, item, before);
        tes_read_item(&items, item, row);
        if (memcmp(before, row, row_bytes(&items)) == 0) continue;
        for (int column = 0; column < items.width; column++)
            TES_APPEND(*edits, ((tes_edit){force, part, item, column, row[column]}));
    }
    free(row);
    return true;
}

tes_edits tes_edits_between(const tes_system *original, const tes_system *revised)
{
    static const int PARTS[] = {TES_PART_ITEMS,
                                TES_PART_EXCEPTIONS,
                                TES_PART_PARTICLE_OFFSETS,
                                TES_PART_EXCEPTION_OFFSETS,
                                TES_PART_FORCE_CONSTANT,
                                TES_PART_ACCEPTORS};
    tes_edits edits = {0};
    for (int force = 0; force < original->forces.count; force++) {
        for (int k = 0; k < TES_COUNT_OF(PARTS); k++)
            add_differences(original, revised, force, PARTS[k], &edits);
        int table = TES_PART_FIRST_TABLE;
        while (add_differences(original, revised, force, table, &edits)) table++;
    }
    return edits;
}

/* Applies the edits from `*next` on that belong to one list. */
static tes_status apply_to_list(const tes_items *items, const tes_edit **next, const tes_edit *end,
                                double *row, tes_error *err)
{
    const tes_edit *edit = *next;
    while (edit < end && edit->force == items->force && edit->part == items->part) {
        const tes_edit *first = edit;
        TES_TRY(check_index(items, first->item, err));
        tes_read_item(items, first->item, row);
        for (; edit < end && memcmp(edit, first, offsetof(tes_edit, column)) == 0; edit++) {
            if (edit->column < 0 || edit->column >= items->width)
                return TES_FAIL(err, TES_EINPUT, "force %d has no parameter %" PRId64, items->force,
                                edit->column);
            row[edit->column] = edit->value;
        }
        TES_TRY(check_and_write(items, first->item, row, err));
    }
    *next = edit;
    finish_writing(items);
    return TES_OK;
}

tes_status tes_apply_edits(const tes_edit *edits, int64_t count, tes_system *system, tes_error *err)
{
    if (count == 0) return TES_OK;
    for (const tes_edit *next = edits, *end = edits + count; next < end;) {
        tes_items items;
        TES_TRY(tes_find_items(system, next->force, next->part, &items, err));
        double *row = tes_allocate((size_t)items.width, sizeof *row);
        const tes_status status = apply_to_list(&items, &next, end, row, err);
        free(row);
        TES_TRY(status);
    }
    return TES_OK;
}
