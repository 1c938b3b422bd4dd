#include <stdlib.h>

#include "base/intern.h"
#include "model/topology/groups.h"

enum { DEEPEST_NESTING = 32 };

/* In nm. A migration group's radius widens every halo. */
static const double WIDEST_MIGRATION_GROUP = 0.45;

/* Gives a site one more than the depth of its deepest parent, which is 0 for an ordinary atom. */
static tes_status find_depth(const tes_system *system, int32_t atom, int allowed, int8_t *depth,
                             tes_error *err)
{
    if (!system->particles.at[atom].site || depth[atom]) return TES_OK;
    int deepest = 0;
    for (const tes_site_record *r = tes_first_input(system, atom);
         r->kind == TES_SITE_PARENT && allowed > 0; r++) {
        TES_TRY(find_depth(system, r->place, allowed - 1, depth, err));
        deepest = tes_max(deepest, depth[r->place]);
    }
    if (allowed == 0 || deepest == DEEPEST_NESTING)
        return TES_FAIL_AT(system, system->particles.at[atom].line,
                           "the virtual site %d depends on itself, or nests over %d deep", atom,
                           DEEPEST_NESTING);
    depth[atom] = (int8_t)(deepest + 1);
    return TES_OK;
}

static double reach_from(const tes_input *input, const tes_group_assignment *of, int32_t origin,
                         int32_t leader)
{
    const tes_dvec *x = input->state.positions.at;
    double reach = 0;
    for (int32_t i = leader; i >= 0; i = of[i].next)
        reach = fmax(reach, tes_length(tes_subtract(x[i], x[origin])));
    return reach;
}

static void attach(tes_group_assignment *of, int32_t leader, int32_t other)
{
    if (other == leader) return;
    int32_t last = leader;
    while (of[last].next >= 0) last = of[last].next;
    of[last].next = other;
    const int32_t size = of[leader].migration_size + of[other].migration_size;
    for (int32_t i = leader, migration_index = 0; i >= 0; i = of[i].next) {
        of[i].leader = leader;
        of[i].migration_index = migration_index++;
        of[i].migration_size = size;
    }
}

bool tes_join_migration_groups(tes_group_assignment *of, int32_t atom, int32_t other)
{
    if (of[atom].leader != of[other].leader &&
        of[atom].migration_size + of[other].migration_size > TES_LARGEST_MIGRATION_GROUP)
        return false;
    attach(of, of[atom].leader, of[other].leader);
    return true;
}

/* Joins a site and its parents in one migration group, if that stays small. */
static bool join(const tes_input *input, tes_group_assignment *of, const bool *is_far, int32_t site)
{
    const tes_site_record *first = tes_first_input(&input->system, site), *r = first;
    const int32_t leader = of[first->place].leader;
    double reach = reach_from(input, of, leader, site);
    int size = 1;
    for (; r->kind == TES_SITE_PARENT; r++) {
        const int32_t other = of[r->place].leader;
        if (is_far[r->place]) return false;
        const tes_site_record *earlier = first;
        while (of[earlier->place].leader != other) earlier++;
        if (earlier == r) size += of[other].migration_size;
        reach = fmax(reach, reach_from(input, of, leader, other));
    }
    if (r->kind == TES_SITE_ROW || size > TES_LARGEST_MIGRATION_GROUP ||
        reach > WIDEST_MIGRATION_GROUP)
        return false;
    for (r = first; r->kind == TES_SITE_PARENT; r++) attach(of, leader, of[r->place].leader);
    attach(of, leader, site);
    return true;
}

static void join_all(const tes_input *input, const int8_t *depth, tes_grouping *grouping)
{
    const int64_t atoms = input->system.particles.count;
    bool *is_far = tes_allocate((size_t)atoms, sizeof *is_far), any = true;
    for (int level = 1; any; level++) {
        any = false;
        for (int32_t atom = 0; atom < atoms; atom++) {
            if (depth[atom] != level) continue;
            any = true;
            is_far[atom] = !join(input, grouping->of, is_far, atom);
            if (is_far[atom]) TES_APPEND(grouping->far_sites, atom);
        }
    }
    free(is_far);
}

/* Writes the site records. Migration groups that are alike share theirs. */
static void write_records(const tes_system *system, const int8_t *depth, tes_group_assignment *of,
                          tes_model *model)
{
    TES_ARRAY(tes_site_record) records = {0};
    tes_interner seen = {0};
    for (int32_t leader = 0; leader < system->particles.count; leader++) {
        if (of[leader].leader != leader || of[leader].next < 0) continue;
        records.count = 0;
        for (int level = 1, deepest = 1; level <= deepest; level++)
            for (int32_t i = leader; i >= 0; i = of[i].next) {
                deepest = tes_max(deepest, depth[i]);
                if (depth[i] != level) continue;
                const tes_site_record *site = &system->sites.at[system->particles.at[i].site];
                for (const tes_site_record *r = site - site->inputs; r <= site; r++) {
                    TES_APPEND(records, *r);
                    records.at[records.count - 1].place = of[r->place].migration_index;
                }
            }
        if (records.count == 0) continue;
        const int32_t number =
            tes_intern(&seen, records.at, (size_t)records.count * sizeof *records.at);
        of[leader].site_records = (int32_t)records.count;
        of[leader].first_site =
            (int32_t)(seen.ends.at[number] / (int64_t)sizeof *records.at - records.count);
    }
    model->sizes.site = (int32_t)(seen.bytes.count / (int64_t)sizeof *records.at);
    model->topology.site = tes_interner_finish(&seen);
    free(records.at);
}

/* The State's distances count too, since `energy` does not project the constraints. */
static double radius_of(const tes_input *input, const tes_group_assignment *of,
                        const tes_group_type *group_types)
{
    double radius = 0;
    for (int32_t i = 0; i < input->system.particles.count; i++) {
        if (of[i].leader == i) radius = fmax(radius, reach_from(input, of, i, i));
        if (of[i].member > 0)
            radius = fmax(radius, group_types[of[i].group_type].length[of[i].member - 1]);
    }
    return 1.001 * radius;
}

tes_status tes_find_migration_groups(const tes_input *input, tes_grouping *grouping,
                                     tes_model *model, tes_error *err)
{
    const tes_system *system = &input->system;
    int8_t *depth = tes_allocate((size_t)system->particles.count, sizeof *depth);
    tes_status status = TES_OK;
    for (int32_t atom = 0; atom < system->particles.count && status == TES_OK; atom++)
        status = find_depth(system, atom, DEEPEST_NESTING, depth, err);
    if (status == TES_OK) {
        join_all(input, depth, grouping);
        write_records(system, depth, grouping->of, model);
        model->migration_radius = radius_of(input, grouping->of, model->topology.group_type);
    }
    free(depth);
    return status;
}
