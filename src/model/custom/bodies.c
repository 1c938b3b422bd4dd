#include "model/custom/bodies.h"

#include <stdlib.h>

enum { MOST_ORDERS = 1 << 20, MASKS = 1 << TES_MOST_IN_SET };

/* The donors or the acceptors. */
typedef struct {
    int first_place, role;
    int64_t count, width;
    const int32_t *atoms;
    const double *values;
    const int64_t *lines;
} group_list;

static bool crosses_the_box(const tes_state *state, int32_t a, int32_t b)
{
    int edges[3];
    tes_box_nearest(&state->box, tes_subtract(state->positions.at[a], state->positions.at[b]),
                    edges);
    return edges[0] || edges[1] || edges[2];
}

static tes_status take_group_atoms(const tes_compiler *compiler, const tes_many_body_form *form,
                                   const group_list *list, int64_t k, int32_t *atom, tes_error *err)
{
    const tes_input *input = compiler->input;
    const char *noun = list->first_place ? "acceptor" : "donor";
    for (int a = 0; a < TES_BODY_ATOMS; a++) {
        atom[a] = -1;
        if (!(form->used >> (list->first_place + a) & 1)) continue;
        atom[a] = list->atoms[k * TES_BODY_ATOMS + a];
        if (atom[a] < 0)
            return TES_FAIL_AT(&input->system, list->lines[k],
                               "the force's energy uses %c%d, which this %s lacks", *noun, a + 1,
                               noun);
        if (compiler->copies > 1 && form->is_periodic &&
            crosses_the_box(&input->state, atom[a], atom[0]))
            return TES_FAIL_AT(&input->system, list->lines[k],
                               "--replicate cannot tile this %s, which crosses the box", noun);
    }
    return TES_OK;
}

static tes_status add_groups(const tes_compiler *compiler, const tes_many_body_form *form,
                             const group_list *list, tes_rows *rows, tes_error *err)
{
    for (int64_t k = 0; k < list->count; k++) {
        tes_many_body_item item = {.roles = (int16_t)list->role};
        TES_TRY(take_group_atoms(compiler, form, list, k, item.atom, err));
        TES_TRY(tes_compiler_enter_row(compiler, rows,
                                       list->width ? list->values + k * list->width : NULL,
                                       list->width, &item.row, err));
        TES_APPEND(compiler->formulae->many_body.items, item);
    }
    return TES_OK;
}

static tes_status add_hbond_groups(const tes_compiler *compiler, tes_many_body_force *force,
                                   tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    const tes_acceptors *acceptors = &custom->acceptors;
    const group_list lists[] = {
        {0, TES_IS_CENTRE, custom->lines.count, custom->item_parameters.count, custom->atoms.at,
         custom->values.at, custom->lines.at},
        {TES_BODY_ATOMS, TES_IS_TARGET, acceptors->lines.count, acceptors->parameters.count,
         acceptors->atoms.at, acceptors->values.at, acceptors->lines.at}};
    force->donors = (int32_t)custom->lines.count;
    tes_status status = TES_OK;
    for (int k = 0; k < 2 && status == TES_OK; k++) {
        tes_rows rows = {0}; /* The two lists share no rows, since an update may change just one. */
        status = add_groups(compiler, &force->form, &lists[k], &rows, err);
        tes_rows_free(&rows);
    }
    return status;
}

/* The places that the type filters let each type take, as bits. */
typedef struct {
    tes_interner types;
    TES_ARRAY(int) mask;
    int unfiltered;
} filters;

static filters filters_of(const tes_custom *custom)
{
    filters all = {.unfiltered = (1 << custom->places) - 1};
    for (int64_t k = 0; k < custom->filters.count; k++) {
        const tes_type_filter filter = custom->filters.at[k];
        const int32_t number = tes_intern(&all.types, &filter.type, sizeof filter.type);
        if (number == all.mask.count) TES_APPEND(all.mask, 0);
        all.mask.at[number] |= 1 << filter.place;
        all.unfiltered &= ~(1 << filter.place);
    }
    return all;
}

static int mask_of(const filters *all, int32_t type)
{
    const int32_t number = tes_intern_find(&all->types, &type, sizeof type);
    return all->unfiltered | (number < 0 || !all->mask.at ? 0 : all->mask.at[number]);
}

static int roles_of(const tes_many_body_form *form, int mask)
{
    if (form->places == 1) return TES_IS_CENTRE;
    if (!form->is_central) return mask ? TES_IS_CENTRE | TES_IS_TARGET : 0;
    return (mask & 1 ? TES_IS_CENTRE : 0) | (mask >> 1 ? TES_IS_TARGET : 0);
}

/* Types with the same mask are one class. */
static tes_status add_particles(const tes_compiler *compiler, tes_many_body_force *force,
                                int mask_of_class[MASKS], tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    const int64_t width = custom->item_parameters.count;
    filters all = filters_of(custom);
    bool leaves_out = false;
    tes_rows rows = {0};
    int class_of_mask[MASKS] = {0}; /* One more than the class. */
    tes_status status = TES_OK;
    for (int32_t k = 0; k < custom->lines.count && status == TES_OK; k++) {
        const int mask = mask_of(&all, custom->types.at[k]);
        leaves_out |= mask != (1 << custom->places) - 1;
        if (mask && !class_of_mask[mask]) {
            mask_of_class[force->classes] = mask;
            class_of_mask[mask] = ++force->classes;
            force->form.has_filters |= mask != (1 << custom->places) - 1;
        }
        tes_many_body_item item = {.atom = {mask ? k : -1, -1, -1},
                                   .type_class = (int16_t)tes_max(class_of_mask[mask] - 1, 0),
                                   .roles = (int16_t)roles_of(&force->form, mask)};
        status = tes_compiler_enter_row(
            compiler, &rows, width ? custom->values.at + k * width : NULL, width, &item.row, err);
        TES_APPEND(compiler->formulae->many_body.items, item);
    }
    tes_rows_free(&rows);
    free(tes_interner_finish(&all.types));
    free(all.mask.at);
    if (status != TES_OK || !leaves_out || custom->places > 1 + custom->is_central) return status;
    return TES_COMPILER_FAIL(compiler, "%s",
                             "OpenMM ignores the type filters of sets that have only one order, so "
                             "these are ambiguous; remove them, or use a per-particle parameter");
}

/* Permutes the particles from `place` on until each suits its place. Where several orders do, an
 * energy that is not symmetric depends on which comes first, so they are tried as in OpenMM: each
 * particle in turn trades with the one at `place`. */
// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as a set is large.
static bool find_order(const tes_many_body_form *form, const int *mask, int place, int *particle)
{
    if (place == form->places) return true;
    const int end = place == 0 && form->is_central ? 1 : form->places, before = particle[place];
    for (int k = place; k < end; k++) {
        const int other = particle[k];
        if (!(mask[other] >> place & 1)) continue;
        particle[k] = before;
        particle[place] = other;
        if (find_order(form, mask, place + 1, particle)) return true;
        particle[place] = before;
        particle[k] = other;
    }
    return false;
}

static tes_status add_orders(const tes_compiler *compiler, tes_many_body_force *force,
                             const int *mask_of_class, tes_error *err)
{
    tes_many_body_tables *tables = &compiler->formulae->many_body;
    const int places = force->form.places;
    const double orders = pow(force->classes, places);
    if (orders > (double)MOST_ORDERS)
        return TES_COMPILER_FAIL(
            compiler, "its type filters tell apart over %d kinds of set, which is the limit",
            MOST_ORDERS);
    force->first_order = (int32_t)tables->orders.count;
    for (int index = 0; index < orders; index++) {
        int mask[TES_MOST_IN_SET] = {0}, particle[TES_MOST_IN_SET] = {0};
        for (int rank = places - 1, rest = index; rank >= 0; rank--, rest /= force->classes) {
            mask[rank] = mask_of_class[rest % force->classes];
            particle[rank] = rank;
        }
        uint32_t order = find_order(&force->form, mask, 0, particle) ? 0 : TES_NO_ORDER;
        for (int place = 0; place < places; place++)
            order |= (uint32_t)place << 4 * particle[place];
        TES_APPEND(tables->orders, order);
    }
    return TES_OK;
}

/* An exclusion between two items, from one side. */
typedef struct {
    int32_t item, other;
    int64_t line;
} exclusion;

static int by_items_then_line(const void *a, const void *b)
{
    const exclusion *left = a, *right = b;
    if (left->item != right->item) return left->item - right->item;
    if (left->other != right->other) return left->other - right->other;
    return (left->line > right->line) - (left->line < right->line);
}

static tes_status add_exclusions(const tes_compiler *compiler, const tes_many_body_force *force,
                                 tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    tes_many_body_tables *tables = &compiler->formulae->many_body;
    TES_ARRAY(exclusion) all = {0};
    for (int64_t k = 0; k < custom->exclusions.count; k++) {
        const tes_exclusion given = custom->exclusions.at[k];
        const int32_t first = force->first_item + given.atom[0],
                      second = force->first_item + force->donors + given.atom[1];
        TES_APPEND(all, ((exclusion){first, second, given.line}));
        if (!force->form.is_hbond) TES_APPEND(all, ((exclusion){second, first, given.line}));
    }
    if (all.count > 0) qsort(all.at, (size_t)all.count, sizeof *all.at, by_items_then_line);
    tes_status status = TES_OK;
    for (int64_t k = 0; k < all.count && status == TES_OK; k++) {
        tes_many_body_item *item = &tables->items.at[all.at[k].item];
        if (item->exclusions++ == 0)
            item->first_exclusion = (int32_t)tables->exclusions.count;
        else if (k > 0 && all.at[k].other == all.at[k - 1].other)
            status = TES_FAIL_AT(&compiler->input->system, all.at[k].line, "%s",
                                 "this exclusion is repeated");
        TES_APPEND(tables->exclusions, all.at[k].other);
    }
    free(all.at);
    return status;
}

tes_status tes_add_bodies(const tes_compiler *compiler, tes_many_body_force *force, tes_error *err)
{
    const tes_many_body_tables *tables = &compiler->formulae->many_body;
    int mask_of_class[MASKS] = {0};
    force->first_item = (int32_t)tables->items.count;
    TES_TRY(force->form.is_hbond ? add_hbond_groups(compiler, force, err)
                                 : add_particles(compiler, force, mask_of_class, err));
    if (tables->items.count + tables->exclusions.count + 2 * compiler->custom->exclusions.count >
        INT32_MAX / 2)
        return TES_COMPILER_FAIL(
            compiler, "%s",
            "the many-body forces hold over 2^30 items and exclusions, which is the limit");
    force->items = (int32_t)tables->items.count - force->first_item;
    TES_TRY(add_exclusions(compiler, force, err));
    return force->form.has_filters ? add_orders(compiler, force, mask_of_class, err) : TES_OK;
}

void tes_list_table_atoms(int64_t particles, tes_many_body_tables *tables)
{
    if (tables->forces.count == 0) return;
    bool *is_used = tes_allocate((size_t)particles, sizeof *is_used);
    for (int64_t k = 0; k < tables->forces.count; k++) {
        const tes_many_body_force *force = &tables->forces.at[k];
        const tes_many_body_item *item = tables->items.at + force->first_item;
        for (int n = 0; n < force->items && force->form.uses_table; n++)
            for (int a = 0; a < TES_BODY_ATOMS; a++)
                if (item[n].atom[a] >= 0) is_used[item[n].atom[a]] = true;
    }
    for (int32_t id = 0; id < particles; id++)
        if (is_used[id]) TES_APPEND(tables->table_atoms, id);
    free(is_used);
}
