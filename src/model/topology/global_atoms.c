#include "model/topology/global_atoms.h"

#include <stdlib.h>

#include "base/union.h"
#include "model/space.h"

static int32_t place_of(const tes_model *model, int32_t atom)
{
    return tes_last_at_most(model->topology.global_atoms, model->sizes.global_atoms, atom);
}

static void list_atoms(const tes_system *system, const tes_grouping *grouping,
                       const tes_typed_term *typed, tes_model *model)
{
    bool *is_global = tes_allocate((size_t)system->particles.count, sizeof *is_global);
    for (int64_t k = 0; k < system->terms.count; k++)
        for (int a = 0; typed[k].is_far && a < tes_term_size(system->terms.at[k].type.kind); a++)
            is_global[system->terms.at[k].atom[a]] = true;
    for (int64_t k = 0; k < grouping->far_sites.count; k++) {
        const int32_t site = grouping->far_sites.at[k];
        is_global[site] = true;
        for (const tes_site_record *r = tes_first_input(system, site); r->kind == TES_SITE_PARENT;
             r++)
            is_global[r->place] = true;
    }
    TES_ARRAY(int32_t) ids = {0};
    TES_ARRAY(tes_nb_params) nb_params = {0};
    for (int32_t i = 0; i < system->particles.count; i++)
        if (is_global[i] || tes_has_nonperiodic_pairs(system, model, i)) TES_APPEND(ids, i);
    for (int nb_set = 0; nb_set < tes_max(system->nb_sets, 1); nb_set++)
        for (int64_t k = 0; k < ids.count; k++)
            TES_APPEND(nb_params, system->nb_sets
                                      ? tes_nb_params_of(&system->charges[nb_set].at[ids.at[k]])
                                      : (tes_nb_params){0});
    TES_SET_TABLE(model, global_atoms, ids);
    TES_SET_TABLE(model, global_nb_params, nb_params);
    free(ids.at);
    free(nb_params.at);
    free(is_global);
}

static void list_terms(const tes_system *system, const tes_typed_term *typed, tes_model *model)
{
    TES_ARRAY(tes_far_term) terms = {0};
    for (int64_t k = 0; k < system->terms.count; k++) {
        if (!typed[k].is_far) continue;
        tes_far_term term = {.type = typed[k].type};
        for (int a = 0; a < tes_term_size(system->terms.at[k].type.kind); a++)
            term.place[a] = place_of(model, system->terms.at[k].atom[a]);
        TES_APPEND(terms, term);
    }
    TES_SET_TABLE(model, far_term, terms);
    free(terms.at);
}

/* A family is a set of far sites that depend on each other. `order` indexes `far_sites`. */
typedef struct {
    int32_t family, order;
} family_member;

static int by_family_then_order(const void *a, const void *b)
{
    const family_member *left = a, *right = b;
    return left->family != right->family ? left->family - right->family
                                         : left->order - right->order;
}

static family_member *sort_into_families(const tes_system *system, const tes_grouping *grouping,
                                         const tes_model *model)
{
    const int32_t *site = grouping->far_sites.at, count = (int32_t)grouping->far_sites.count;
    int32_t *order = tes_allocate((size_t)model->sizes.global_atoms, sizeof *order),
            *sets = tes_sets_make(count);
    for (int32_t k = 0; k < count; k++) {
        order[place_of(model, site[k])] = k + 1;
        for (const tes_site_record *r = tes_first_input(system, site[k]);
             r->kind == TES_SITE_PARENT; r++)
            if (order[place_of(model, r->place)])
                tes_sets_join(sets, k, order[place_of(model, r->place)] - 1);
    }
    family_member *sorted = tes_allocate((size_t)count, sizeof *sorted);
    for (int32_t k = 0; k < count; k++) sorted[k] = (family_member){tes_sets_find(sets, k), k};
    qsort(sorted, (size_t)count, sizeof *sorted, by_family_then_order);
    free(sets);
    free(order);
    return sorted;
}

static void list_sites(const tes_system *system, const tes_grouping *grouping, tes_model *model)
{
    TES_ARRAY(tes_site_record) records = {0};
    TES_ARRAY(int32_t) ends = {0};
    family_member *sorted = sort_into_families(system, grouping, model);
    for (int64_t k = 0; k < grouping->far_sites.count; k++) {
        const tes_site_record *site =
            &system->sites.at[system->particles.at[grouping->far_sites.at[sorted[k].order]].site];
        for (const tes_site_record *r = site - site->inputs; r <= site; r++) {
            TES_APPEND(records, *r);
            records.at[records.count - 1].place = place_of(model, r->place);
        }
        if (k + 1 == grouping->far_sites.count || sorted[k + 1].family != sorted[k].family)
            TES_APPEND(ends, (int32_t)records.count);
    }
    TES_SET_TABLE(model, far_site, records);
    TES_SET_TABLE(model, family_end, ends);
    free(records.at);
    free(ends.at);
    free(sorted);
}

/* The tables of all instances. */
typedef struct {
    TES_ARRAY(int32_t) ids, source, family_ends;
    TES_ARRAY(tes_far_term) terms;
    TES_ARRAY(tes_site_record) sites;
} repeated_tables;

/* Adds a block's instances of the global atoms with the places from `first` to `end`. */
static void repeat_block(const tes_model *model, const tes_repeat *block, int32_t first,
                         int32_t end, repeated_tables *all)
{
    const tes_topology *own = &model->topology;
    const int32_t shift = (int32_t)all->ids.count - first, width = end - first;
    for (int64_t k = 0; k < block->count; k++)
        for (int32_t place = first; place < end; place++) {
            TES_APPEND(all->ids, (int32_t)(block->first_id + k * block->particles.count) +
                                     own->global_atoms[place] - block->particles.first);
            TES_APPEND(all->source, place);
        }
    for (const tes_far_term *t = own->far_term; t < own->far_term + model->sizes.far_term; t++)
        for (int32_t k = 0; k < block->count && t->place[0] >= first && t->place[0] < end; k++) {
            tes_far_term term = *t;
            for (int a = 0; a < tes_term_size(own->term_type[term.type].kind); a++)
                term.place[a] += shift + k * width;
            TES_APPEND(all->terms, term);
        }
    for (int32_t family = 0, start = 0; family < model->sizes.family_end;
         start = own->family_end[family++]) {
        const int32_t place = own->far_site[start].place;
        for (int32_t k = 0; k < block->count && place >= first && place < end; k++) {
            for (int32_t r = start; r < own->family_end[family]; r++) {
                TES_APPEND(all->sites, own->far_site[r]);
                all->sites.at[all->sites.count - 1].place += shift + k * width;
            }
            TES_APPEND(all->family_ends, (int32_t)all->sites.count);
        }
    }
}

/* The first place whose particle is this one or a later one. */
static int32_t place_from(const tes_model *model, int32_t particle)
{
    const int32_t place = place_of(model, particle);
    return place + (model->topology.global_atoms[place] < particle);
}

#define REPLACE_TABLE(name, array)                                        \
    (free(model->topology.name),                                          \
     model->topology.name = (array).at ? (array).at : tes_allocate(0, 1), \
     model->sizes.name = (int32_t)(array).count)

static void repeat_tables(const tes_repeats *repeats, tes_model *model)
{
    repeated_tables all = {0};
    for (const tes_repeat *b = repeats->blocks.at; b < repeats->blocks.at + repeats->blocks.count;
         b++) {
        const int32_t first = place_from(model, b->particles.first),
                      end = place_from(model, b->particles.first + b->particles.count);
        if (end > first) repeat_block(model, b, first, end, &all);
    }
    TES_ARRAY(tes_nb_params) nb_params = {0};
    for (int32_t start = 0; start < model->sizes.global_nb_params;
         start += model->sizes.global_atoms)
        for (int64_t k = 0; k < all.source.count; k++)
            TES_APPEND(nb_params, model->topology.global_nb_params[start + all.source.at[k]]);
    free(all.source.at);
    REPLACE_TABLE(global_atoms, all.ids);
    REPLACE_TABLE(global_nb_params, nb_params);
    REPLACE_TABLE(far_term, all.terms);
    REPLACE_TABLE(far_site, all.sites);
    REPLACE_TABLE(family_end, all.family_ends);
}

void tes_make_global_atoms(const tes_system *system, const tes_grouping *grouping,
                           const tes_typed_term *typed, tes_model *model)
{
    list_atoms(system, grouping, typed, model);
    list_terms(system, typed, model);
    list_sites(system, grouping, model);
    if (system->repeats.blocks.count && model->sizes.global_atoms)
        repeat_tables(&system->repeats, model);
}
