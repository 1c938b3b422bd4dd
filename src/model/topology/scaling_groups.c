#include "model/topology/scaling_groups.h"

#include <stdlib.h>

#include "base/union.h"
#include "system/custom_input.h"

typedef struct {
    TES_ARRAY(int32_t) start, scaling_group;
} run_table;

/* One scaling group, indexed by its lowest atom. */
typedef struct {
    int32_t groups, atoms;
    int32_t number; /* One more than the group's number, once it has one. */
    tes_dvec sum;
} scaling_group;

/* A centroid bond joins nothing, or a barostat would move a restrained membrane as one block. */
static void join_by_custom(const tes_custom *custom, int32_t *sets)
{
    for (int64_t k = 0; k < custom->atoms.count && custom->kind == TES_CUSTOM_BOND; k += 2)
        tes_sets_join(sets, custom->atoms.at[k], custom->atoms.at[k + 1]);
}

/* As in OpenMM, exceptions join nothing: their particles may drift apart, and a barostat that took
 * them for one molecule would give too small a volume. */
static void join_molecules(const tes_system *system, int32_t *sets)
{
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        join_by_custom(&system->custom_forces.at[k], sets);
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind == TES_TERM_BOND) tes_sets_join(sets, term->atom[0], term->atom[1]);
    }
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const int32_t *atom = system->constraints.at[k].atom;
        tes_sets_join(sets, atom[0], atom[1]); /* Also where both are frozen. */
    }
    for (int32_t i = 0; i < system->particles.count; i++)
        if (system->particles.at[i].site)
            for (const tes_site_record *r = tes_first_input(system, i); r->kind == TES_SITE_PARENT;
                 r++)
                tes_sets_join(sets, i, r->place);
}

/* A site in no migration group with its parents finds its molecule through the table. */
static bool is_listed(const tes_system *system, const tes_group_assignment *of,
                      tes_scaling_unit scaling_unit, int32_t atom)
{
    return !system->particles.at[atom].site ||
           (scaling_unit == TES_MOLECULES && of[atom].leader == atom);
}

enum { UNLISTED = -2 };

/* Adds the runs of some particles, whose groups have these numbers. Their instance has ids and
 * numbers that are so much higher. */
static void add_runs(const int32_t *number, tes_index_range particles, int32_t id_shift,
                     int32_t number_shift, tes_scaling_groups *found, run_table *runs)
{
    for (int32_t i = particles.first; i < particles.first + particles.count; i++) {
        if (number[i] == UNLISTED) continue;
        const int32_t own = number[i] < 0 ? -1 : number[i] + number_shift;
        if (found->runs > 0 && runs->scaling_group.at[runs->scaling_group.count - 1] == own)
            continue;
        TES_APPEND(runs->start, i + id_shift);
        TES_APPEND(runs->scaling_group, own);
        found->runs++;
    }
}

/* A molecule's groups have consecutive numbers, and each instance gets numbers of its own. */
static void add_repeated_runs(const tes_repeats *repeats, const int32_t *number,
                              tes_scaling_groups *found, run_table *runs)
{
    found->numbered = 0;
    for (const tes_repeat *b = repeats->blocks.at; b < repeats->blocks.at + repeats->blocks.count;
         b++) {
        const tes_index_range own = b->particles;
        int32_t lowest = INT32_MAX, highest = -1;
        for (int32_t i = own.first; i < own.first + own.count; i++) {
            if (number[i] >= 0) lowest = tes_min(lowest, number[i]);
            highest = tes_max(highest, number[i]);
        }
        for (int64_t k = 0; k < (highest < 0 ? 1 : b->count); k++) {
            add_runs(number, own, (int32_t)(b->first_id + k * own.count) - own.first,
                     found->numbered - lowest, found, runs);
            if (highest >= 0) found->numbered += highest - lowest + 1;
        }
    }
}

static tes_scaling_groups list_scaling_groups(const tes_input *input,
                                              const tes_group_assignment *of,
                                              tes_scaling_unit scaling_unit, int32_t *sets,
                                              run_table *runs)
{
    const tes_system *system = &input->system;
    const tes_dvec *x = input->state.positions.at;
    tes_scaling_groups found = {.first_run = (int)runs->start.count};
    int32_t *number = tes_allocate((size_t)system->particles.count, sizeof *number);
    scaling_group *all = tes_allocate((size_t)system->particles.count, sizeof *all);
    for (int32_t i = 0; i < system->particles.count; i++) {
        if (!is_listed(system, of, scaling_unit, i)) continue;
        scaling_group *own = &all[tes_sets_find(sets, i)];
        own->groups += of[i].member == 0;
        if (system->particles.at[i].site) continue;
        if (own->atoms++ == 0) found.count += tes_instances_of(&system->repeats, i);
        own->sum = tes_add(own->sum, x[i]);
    }
    for (int32_t i = 0; i < system->particles.count; i++) {
        number[i] = UNLISTED;
        if (!is_listed(system, of, scaling_unit, i)) continue;
        scaling_group *own = &all[tes_sets_find(sets, i)];
        if (!system->particles.at[i].site)
            found.radius =
                fmax(found.radius, tes_length(tes_add_scaled(x[i], -1.0 / own->atoms, own->sum)));
        if (own->groups > 1 && !own->number) own->number = ++found.numbered;
        number[i] = own->number - 1;
    }
    if (system->repeats.blocks.count)
        add_repeated_runs(&system->repeats, number, &found, runs);
    else
        add_runs(number, (tes_index_range){0, (int32_t)system->particles.count}, 0, 0, &found,
                 runs);
    free(number);
    free(all);
    return found;
}

/* How far a site may be from the parents that it follows. A SymmetrySite need not follow the box at
 * all, so its distance is the origin's. */
static double lever_of(const tes_input *input, int32_t site)
{
    const tes_dvec *x = input->state.positions.at;
    const tes_site_record *r = tes_first_input(&input->system, site);
    double lever = 0;
    for (; r->kind == TES_SITE_PARENT; r++)
        lever = fmax(lever, tes_length(tes_subtract(x[site], x[r->place])));
    return r->kind == TES_SITE_ROW ? tes_length(x[site]) : lever;
}

void tes_find_scaling_groups(const tes_input *input, const tes_grouping *grouping, tes_model *model)
{
    const tes_system *system = &input->system;
    int32_t *sets = tes_sets_make(system->particles.count);
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const int32_t *atom = system->constraints.at[k].atom;
        if (system->particles.at[atom[0]].mass > 0) tes_sets_join(sets, atom[0], atom[1]);
    }
    run_table runs = {0};
    model->scaling_groups[TES_CONSTRAINED_GROUPS] =
        list_scaling_groups(input, grouping->of, TES_CONSTRAINED_GROUPS, sets, &runs);
    join_molecules(system, sets);
    model->scaling_groups[TES_MOLECULES] =
        list_scaling_groups(input, grouping->of, TES_MOLECULES, sets, &runs);
    double lever = 0;
    for (int64_t far = 0; far < grouping->far_sites.count; far++)
        lever = fmax(lever, lever_of(input, grouping->far_sites.at[far]));
    for (int k = 0; k < TES_SCALING_UNITS; k++) {
        tes_scaling_groups *scaling_groups = &model->scaling_groups[k];
        scaling_groups->count *= tes_model_copy_count(model);
        /* Other instances of a flexible group may be wider than the State's. */
        if (scaling_groups->numbered > 0)
            scaling_groups->radius =
                fmax(scaling_groups->radius, input->state.survey.molecule_radius);
        scaling_groups->radius += lever;
    }
    TES_SET_TABLE(model, run_start, runs.start);
    TES_SET_TABLE(model, run_scaling_group, runs.scaling_group);
    free(runs.start.at);
    free(runs.scaling_group.at);
    free(sets);
}
