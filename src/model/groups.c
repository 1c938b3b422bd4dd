#include "model/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/intern.h"

/* The constraints on one atom. Past what a group can hold, they are only counted. */
typedef struct {
    int count;
    int32_t partner[TES_GROUP_LINKS];
    const tes_input_constraint *constraint[TES_GROUP_LINKS];
} ties;

static tes_status refuse(const tes_system *system, const tes_input_constraint *constraint,
                         const char *why, tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT, "%s:%" PRId64 ": the constraint on particles %d and %d %s",
                    system->path, constraint->line, constraint->atom[0], constraint->atom[1], why);
}

static const tes_input_constraint *tie_between(const ties *atom, int32_t partner)
{
    for (int k = 0; k < atom->count; k++)
        if (atom->partner[k] == partner) return atom->constraint[k];
    return NULL;
}

/* As in OpenMM, a constraint between two particles without mass does nothing. */
static tes_status collect_ties(const tes_system *system, ties *all, tes_interner *seen,
                               tes_error *err)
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
        for (int end = 0; end < 2; end++) {
            ties *own = &all[atom[end]];
            if (own->count++ >= TES_GROUP_LINKS) continue;
            own->partner[own->count - 1] = atom[1 - end];
            own->constraint[own->count - 1] = constraint;
        }
    }
    return TES_OK;
}

static bool is_triangle(const ties *all, int32_t atom)
{
    const int32_t *partner = all[atom].partner;
    return all[atom].count == 2 && all[partner[0]].count == 2 && all[partner[1]].count == 2 &&
           tie_between(&all[partner[0]], partner[1]);
}

static bool is_star_centre(const ties *all, int32_t atom)
{
    if (all[atom].count > TES_GROUP_LINKS) return false;
    for (int k = 0; k < all[atom].count; k++)
        if (all[all[atom].partner[k]].count != 1) return false;
    return true;
}

static bool is_apex(const tes_system *system, const ties *all, int32_t atom)
{
    const ties *apex = &all[atom];
    return apex->constraint[0]->length == apex->constraint[1]->length &&
           system->particles.at[apex->partner[0]].mass ==
               system->particles.at[apex->partner[1]].mass;
}

/* The anchor of the atom's group, or -1 if the group is neither a star nor a triangle. */
static int32_t anchor_of(const tes_system *system, const ties *all, int32_t atom)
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

static tes_status describe(const tes_system *system, const ties *all, int32_t anchor,
                           tes_shape *shape, tes_error *err)
{
    const ties *centre = &all[anchor];
    *shape = (tes_shape){.layout = TES_LAYOUT_LONE + centre->count, .size = centre->count + 1};
    for (int a = 0; a < shape->size; a++) {
        shape->mass[a] = system->particles.at[a ? centre->partner[a - 1] : anchor].mass;
        shape->inv_mass[a] = 1 / shape->mass[a];
        shape->root_inv_mass[a] = sqrt(shape->inv_mass[a]);
        if (a > 0) shape->length[a - 1] = centre->constraint[a - 1]->length;
    }
    if (!is_triangle(all, anchor)) return TES_OK;

    const tes_input_constraint *base = tie_between(&all[centre->partner[0]], centre->partner[1]);
    const double *length = shape->length;
    shape->length[2] = base->length;
    if (length[2] >= length[0] + length[1] || length[2] <= fabs(length[0] - length[1]))
        return refuse(system, base, "closes a triangle whose sides enclose no area", err);
    shape->layout = is_apex(system, all, anchor) ? TES_LAYOUT_SETTLE : TES_LAYOUT_TRIANGLE;
    if (shape->layout == TES_LAYOUT_SETTLE)
        shape->triangle = tes_triangle_make(shape->mass[0], shape->mass[1], length[0], length[2]);
    return TES_OK;
}

static tes_shape lone_shape(const tes_input_particle *particle, bool is_linked)
{
    if (particle->mass == 0)
        return (tes_shape){
            .layout = TES_LAYOUT_MASSLESS, .size = 1, .is_site = particle->site != 0};
    return (tes_shape){.layout = TES_LAYOUT_LONE,
                       .size = 1,
                       .is_linked = is_linked,
                       .mass = {particle->mass},
                       .inv_mass = {1 / particle->mass},
                       .root_inv_mass = {sqrt(1 / particle->mass)}};
}

static tes_status assign_groups(const tes_system *system, const ties *all, tes_interner *shapes,
                                tes_standing *of, tes_error *err)
{
    for (int32_t atom = 0; atom < system->particles.count; atom++) {
        if (of[atom].convoy_size > 0) continue;
        int32_t anchor = anchor_of(system, all, atom);
        tes_shape shape = lone_shape(&system->particles.at[atom], anchor < 0);
        if (anchor >= 0 && all[atom].count > 0)
            TES_TRY(describe(system, all, anchor, &shape, err));
        else
            anchor = atom;
        const int32_t number = tes_intern(shapes, &shape, sizeof shape),
                      *partner = all[anchor].partner;
        for (int a = 0; a < shape.size; a++)
            of[a ? partner[a - 1] : anchor] =
                (tes_standing){.shape = number,
                               .anchor = anchor,
                               .member = a,
                               .leader = anchor,
                               .next = a + 1 < shape.size ? partner[a] : -1,
                               .seat = a,
                               .convoy_size = shape.size};
    }
    return TES_OK;
}

tes_status tes_find_groups(const tes_system *system, tes_grouping *grouping, tes_model *model,
                           tes_error *err)
{
    ties *all = tes_allocate((size_t)system->particles.count, sizeof *all);
    tes_interner seen = {0}, shapes = {0};
    tes_status status = collect_ties(system, all, &seen, err);
    model->constraints = seen.ends.count * tes_model_copy_count(model);
    free(tes_interner_finish(&seen));
    if (status == TES_OK) status = assign_groups(system, all, &shapes, grouping->of, err);
    model->sizes.shape = (int32_t)shapes.ends.count;
    model->topology.shape = tes_interner_finish(&shapes);
    free(all);
    return status;
}
