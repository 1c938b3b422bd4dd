#include "forces/modules/body_lists.h"

#include <stdlib.h>

#include "kernels/pass/custom_forces.h"
#include "kernels/pass/many_body/lists.h"

/* Centres get so many lanes that these threads together fill a large GPU twice. */
enum { WANTED_LANE_BITS = 19, FEWEST_LANE_BITS = 2, MOST_LANE_BITS = 8, WARP = 32 };

enum { MOST_BUCKET_BITS = 26 };

/* The order of sums follows from these two numbers, so they depend on the model alone. */
static void choose_sizes(const tes_forces *forces, tes_many_body_part *part)
{
    const tes_many_body_force *force = &part->of;
    const int64_t copies = tes_model_copy_count(forces->model), ranks = forces->plan->machine.ranks,
                  centres = copies * (force->form.is_hbond ? force->donors : force->items),
                  targets = copies * (force->items - force->donors);
    part->bucket_bits = tes_clamp(tes_bits_for(force->form.uses_table ? targets : targets / ranks),
                                  TES_FEWEST_BUCKET_BITS, MOST_BUCKET_BITS);
    const int wanted =
        forces->backend->is_gpu ? WANTED_LANE_BITS - tes_bits_for(centres / ranks) : 0;
    part->lane_bits = tes_clamp(wanted, FEWEST_LANE_BITS, MOST_LANE_BITS);
    if (force->form.is_hbond) part->lane_bits = tes_min(part->lane_bits, tes_bits_for(targets));
}

void tes_body_lists_init(tes_body_lists *lists, tes_forces *forces)
{
    const tes_many_body_tables *tables = &forces->model->formulae.many_body;
    const int parts = lists->all.parts = (int)tables->forces.count;
    lists->part = tes_allocate((size_t)parts, sizeof *lists->part);
    lists->slots = -1;
    for (int k = 0; k < parts; k++) {
        tes_many_body_part *part = &lists->part[k];
        *part = (tes_many_body_part){.of = tables->forces.at[k], .first_bucket = lists->buckets};
        choose_sizes(forces, part);
        if (lists->buckets > INT32_MAX / 2)
            tes_abort("too many bodies on one rank; use more ranks");
        lists->buckets += 1 << part->bucket_bits;
    }
    TES_RESERVE(forces->backend, lists->start, lists->buckets + 1);
    TES_RESERVE(forces->backend, lists->longest, parts);
}

static int64_t bodies_of(const tes_forces *forces, const tes_many_body_force *force)
{
    return force->form.uses_table ? force->items * tes_model_copy_count(forces->model)
                                  : tes_slot_count(forces->local);
}

static int64_t round_up(int64_t count, int multiple)
{
    return (count + multiple - 1) / multiple * multiple;
}

static void *store(tes_forces *forces, const void *to, const void *host, size_t bytes)
{
    void *block = tes_reserve(forces->backend, (void *)to, bytes);
    forces->backend->ops->copy(forces->backend, block, host, bytes);
    return block;
}

static void reserve_bodies(tes_body_lists *lists, tes_backend *backend)
{
    tes_many_bodies *all = &lists->all;
    TES_RESERVE(backend, all->body, lists->bodies);
    TES_RESERVE(backend, all->table_body, all->table.size > 0 ? lists->bodies : 0);
    TES_RESERVE(backend, all->count, lists->bodies);
    TES_RESERVE(backend, all->near_count, lists->bodies);
    TES_RESERVE(backend, lists->position, lists->bodies);
    TES_RESERVE(backend, lists->target, lists->bodies);
}

/* Lays the forces' bodies, lanes and lists in a row. A warp's lanes are all of one force. */
static void lay_out(tes_body_lists *lists, tes_forces *forces)
{
    tes_many_bodies *all = &lists->all;
    const size_t parts = (size_t)all->parts;
    int32_t *first_body = tes_allocate(2 * parts, sizeof *first_body),
            *first_lane = first_body + parts;
    int64_t bodies = 0, lanes = 0, entries = 0, near = 0;
    for (int k = 0; k < all->parts; k++) {
        tes_many_body_part *part = &lists->part[k];
        const int64_t own = bodies_of(forces, &part->of),
                      centres = part->of.form.is_hbond
                                    ? part->of.donors * tes_model_copy_count(forces->model)
                                    : own;
        part->first_body = first_body[k] = (int32_t)bodies;
        part->centres = (int32_t)centres;
        part->first_entry = entries;
        part->first_near = near;
        first_lane[k] = (int32_t)lanes;
        bodies += own;
        lanes += round_up(centres << part->lane_bits, WARP);
        entries += round_up(centres, TES_INTERLEAVED) * part->room;
        near += part->of.form.is_hbond ? 0 : centres * part->room;
        if (ldexp((double)own, 3 * all->edge_bits) > 0x1p32 || bodies + lanes > INT32_MAX)
            tes_abort("too many bodies on one rank for the many-body forces' 32-bit lists");
    }
    lists->bodies = (int)bodies;
    lists->lanes = (int)lanes;
    all->part = store(forces, all->part, lists->part, parts * sizeof *lists->part);
    all->first_body = store(forces, all->first_body, first_body, parts * sizeof *first_body);
    all->first_lane = store(forces, all->first_lane, first_lane, parts * sizeof *first_lane);
    free(first_body);
    reserve_bodies(lists, forces->backend);
    TES_RESERVE(forces->backend, all->entry, entries);
    TES_RESERVE(forces->backend, all->near, near);
}

/* The bits for the edges of any image within reach, with their sign. */
static int edge_bits_for(const tes_body_lists *lists, const tes_forces *forces, double buffer)
{
    const tes_model *model = forces->model;
    int most = 0;
    for (const tes_many_body_part *part = lists->part; part < lists->part + lists->all.parts;
         part++)
        for (int axis = 0; axis < 3 && part->of.form.is_periodic; axis++) {
            const double reach = part->of.cutoff + buffer + 2 * model->migration_radius + 1e-5;
            most = tes_max(most, 1 + (int)(reach / tes_box_height(&model->box, axis)));
        }
    return tes_max(tes_bits_for(2 * most + 1), 1);
}

static bool has_slot_bodies(const tes_body_lists *lists)
{
    for (int k = 0; k < lists->all.parts; k++)
        if (!lists->part[k].of.form.uses_table) return true;
    return false;
}

/* Step graphs hold the counts of slots, and the entries' format. */
static void follow_slots(tes_body_lists *lists, tes_forces *forces, double buffer)
{
    tes_local *local = forces->local;
    const int64_t slots = has_slot_bodies(lists) ? tes_slot_count(local) : 0;
    const int edge_bits = tes_max(edge_bits_for(lists, forces, buffer), lists->all.edge_bits),
              owned_slots = slots > 0 ? local->owned_slots : 0;
    if (slots != lists->slots || edge_bits != lists->all.edge_bits ||
        owned_slots != lists->all.owned_slots) {
        lists->slots = slots;
        lists->all.edge_bits = edge_bits;
        lists->all.owned_slots = owned_slots;
        lay_out(lists, forces);
        TES_ZERO(forces->backend, TES_RESERVE(forces->backend, lists->atom_of, slots), slots);
        tes_invalidate_graphs(forces->backend);
    }
    if (slots > 0) TES_EACH(local, locate, local->owned + local->ghosts, lists->atom_of);
}

static void sort_targets(const tes_body_lists *lists, tes_forces *forces, tes_body_search *search)
{
    tes_local *local = forces->local;
    double radius = 0;
    for (int k = 0; k < lists->all.parts; k++)
        radius = fmax(radius, lists->part[k].of.cutoff + search->buffer);
    const tes_sorting *sorting = tes_sorting_in_scratch(local, lists->bodies);
    search->key = sorting->key;
    search->value = sorting->value;
    search->sorted = sorting->sorted_value;
    tes_each(local, TES_PASS_enter_body, search, lists->bodies);
    tes_sort_into_buckets(local, lists->bodies,
                          (tes_buckets){lists->buckets, 0,
                                        forces->model->structure.density * pow(radius, 3),
                                        lists->start});
    tes_each(local, TES_PASS_place_target, search, lists->bodies);
}

/* Gives more room to the lists that have run out of it. Returns whether any had. */
static bool make_room(tes_body_lists *lists, tes_forces *forces)
{
    int32_t *longest = tes_allocate((size_t)lists->all.parts, sizeof *longest);
    TES_COPY(forces->backend, longest, lists->longest, lists->all.parts);
    bool has_grown = false;
    for (int k = 0; k < lists->all.parts; k++) {
        if (longest[k] == 0) continue;
        lists->part[k].room = longest[k] + longest[k] / 8 + 8;
        has_grown = true;
    }
    free(longest);
    if (has_grown) lay_out(lists, forces);
    return has_grown;
}

void tes_build_body_lists(tes_body_lists *lists, tes_forces *forces)
{
    tes_local *local = forces->local;
    const double buffer = forces->plan->list_tuning.outer.width + 1e-6;
    const bool *split = local->domain.split;
    follow_slots(lists, forces, buffer);
    if (lists->bodies == 0) return;
    tes_body_search search = {.all = lists->all,
                              .buffer = buffer,
                              .overhang = forces->model->migration_radius,
                              .split = {split[0], split[1], split[2]},
                              .held = local->owned + local->ghosts,
                              .buckets = lists->buckets,
                              .atom_of = lists->atom_of,
                              .position = lists->position,
                              .start = lists->start,
                              .target = lists->target,
                              .longest = lists->longest};
    sort_targets(lists, forces, &search);
    do {
        search.all = lists->all;
        TES_ZERO(forces->backend, lists->longest, lists->all.parts);
        tes_each(local, TES_PASS_list_bodies, &search, lists->bodies);
    } while (make_room(lists, forces));
}

void tes_body_lists_free(tes_body_lists *lists)
{
    free(lists->part);
}
