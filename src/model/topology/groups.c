#include "model/topology/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/intern.h"

/* The constraints on one atom. Past what a group can hold, they are only counted. */
typedef struct {
    int count;
    int32_t partner[TES_GROUP_CONSTRAINTS];
    const tes_input_constraint *constraint[TES_GROUP_CONSTRAINTS];
} atom_constraints;

static tes_status refuse(const tes_system *system, const tes_input_constraint *constraint,
                         const char *why, tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT, "%s:%" PRId64 ": the constraint on particles %d and %d %s",
                    system->path, constraint->line, constraint->atom[0], constraint->atom[1], why);
}

static const tes_input_constraint *constraint_between(const atom_constraints *atom, int32_t partner)
{
    for (int k = 0; k < atom->count; k++)
        if (atom->partner[k] == partner) return atom->constraint[k];
    return NULL;
}

/* As in OpenMM, a constraint between two particles without mass does nothing. */
static tes_status collect_constraints(const tes_system *system, atom_constraints *all,
                                      tes_interner *seen, int64_t *count, tes_error *err)
{
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const tes_input_constraint *constraint = &system->constraints.at[k];
        const int32_t *atom = constraint->atom;
        const int massless =
            (system->particles.at[atom[0]].mass == 0) + (system->particles.at[atom[1]].mass == 0);
        if (massless == 2) continue;
        if (massless == 1)
            return refuse(system, constraint, "joins one with mass to one without", err);
        const uint64_t pair = tes_pair_key(atom);
        const int64_t before = seen->ends.count;
        if (tes_intern(seen, &pair, sizeof pair) < before)
            return refuse(system, constraint, "is given twice", err);
        *count += tes_instances_of(&system->repeats, atom[0]);
        for (int end = 0; end < 2; end++) {
            atom_constraints *own = &all[atom[end]];
            if (own->count++ >= TES_GROUP_CONSTRAINTS) continue;
            own->partner[own->count - 1] = atom[1 - end];
            own->constraint[own->count - 1] = constraint;
        }
    }
    return TES_OK;
}

static bool is_triangle(const atom_constraints *all, int32_t atom)
{
    const int32_t *partner = all[atom].partner;
    return all[atom].count == 2 && all[partner[0]].count == 2 && all[partner[1]].count == 2 &&
           constraint_between(&all[partner[0]], partner[1]);
}

static bool is_star_centre(const atom_constraints *all, int32_t atom)
{
    if (all[atom].count > TES_GROUP_CONSTRAINTS) return false;
    for (int k = 0; k < all[atom].count; k++)
        if (all[all[atom].partner[k]].count != 1) return false;
    return true;
}

static bool is_apex(const tes_system *system, const atom_constraints *all, int32_t atom)
{
    const atom_constraints *apex = &all[atom];
    return apex->constraint[0]->length == apex->constraint[1]->length &&
           system->particles.at[apex->partner[0]].mass ==
               system->particles.at[apex->partner[1]].mass;
}

/* The anchor of the atom's group, or -1 if the group is neither a star nor a triangle. */
static int32_t anchor_of(const tes_system *system, const atom_constraints *all, int32_t atom)
{
    const int32_t *partner = all[atom].partner;
    if (is_triangle(all, atom)) {
        for (int k = 0; k < 2; k++)
            if (is_apex(system, all, partner[k])) return partner[k];
        return atom;
    }
    if (is_star_centre(all, atom)) return atom;
    return all[atom].count == 1 && is_star_centre(all, partner[0]) ? partner[0] : -1;
}

static tes_status describe(const tes_system *system, const atom_constraints *all, int32_t anchor,
                           tes_group_type *group_type, tes_error *err)
{
    const atom_constraints *centre = &all[anchor];
    *group_type = (tes_group_type){.constraint_kind = TES_GROUP_LONE + centre->count,
                                   .size = centre->count + 1};
    for (int a = 0; a < group_type->size; a++) {
        group_type->mass[a] = system->particles.at[a ? centre->partner[a - 1] : anchor].mass;
        group_type->inv_mass[a] = 1 / group_type->mass[a];
        group_type->root_inv_mass[a] = sqrt(group_type->inv_mass[a]);
        if (a > 0) group_type->length[a - 1] = centre->constraint[a - 1]->length;
    }
    if (!is_triangle(all, anchor)) return TES_OK;

    const tes_input_constraint *base =
        constraint_between(&all[centre->partner[0]], centre->partner[1]);
    const double *length = group_type->length;
    group_type->length[2] = base->length;
    if (length[2] >= length[0] + length[1] || length[2] <= fabs(length[0] - length[1]))
        return refuse(system, base, "closes a triangle whose sides enclose no area", err);
    group_type->constraint_kind =
        is_apex(system, all, anchor) ? TES_GROUP_SETTLE : TES_GROUP_TRIANGLE;
    if (group_type->constraint_kind == TES_GROUP_SETTLE)
        group_type->triangle =
            tes_triangle_make(group_type->mass[0], group_type->mass[1], length[0], length[2]);
    return TES_OK;
}

static tes_group_type lone_group_type(const tes_input_particle *particle, bool is_coupled)
{
    if (particle->mass == 0)
        return (tes_group_type){
            .constraint_kind = TES_GROUP_MASSLESS, .size = 1, .is_site = particle->site != 0};
    return (tes_group_type){.constraint_kind = TES_GROUP_LONE,
                            .size = 1,
                            .is_coupled = is_coupled,
                            .mass = {particle->mass},
                            .inv_mass = {1 / particle->mass},
                            .root_inv_mass = {sqrt(1 / particle->mass)}};
}

static tes_status assign_groups(const tes_system *system, const atom_constraints *all,
                                tes_interner *group_types, tes_group_assignment *of, tes_error *err)
{
    for (int32_t atom = 0; atom < system->particles.count; atom++) {
        if (of[atom].migration_size > 0) continue;
        int32_t anchor = anchor_of(system, all, atom);
        tes_group_type group_type = lone_group_type(&system->particles.at[atom], anchor < 0);
        if (anchor >= 0 && all[atom].count > 0)
            TES_TRY(describe(system, all, anchor, &group_type, err));
        else
            anchor = atom;
        const int32_t number = tes_intern(group_types, &group_type, sizeof group_type),
                      *partner = all[anchor].partner;
        for (int a = 0; a < group_type.size; a++)
            of[a ? partner[a - 1] : anchor] =
                (tes_group_assignment){.group_type = number,
                                       .anchor = anchor,
                                       .member = a,
                                       .leader = anchor,
                                       .next = a + 1 < group_type.size ? partner[a] : -1,
                                       .migration_index = a,
                                       .migration_size = group_type.size};
    }
    return TES_OK;
}

tes_status tes_find_groups(const tes_system *system, tes_grouping *grouping, tes_model *model,
                           tes_error *err)
{
    atom_constraints *all = tes_allocate((size_t)system->particles.count, sizeof *all);
    tes_interner seen = {0}, group_types = {0};
    tes_status status = collect_constraints(system, all, &seen, &model->constraints, err);
    model->constraints *= tes_model_copy_count(model);
    free(tes_interner_finish(&seen));
    if (status == TES_OK) status = assign_groups(system, all, &group_types, grouping->of, err);
    model->sizes.group_type = (int32_t)group_types.ends.count;
    model->topology.group_type = tes_interner_finish(&group_types);
    free(all);
    return status;
}
