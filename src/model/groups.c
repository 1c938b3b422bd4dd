#include "model/groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/intern.h"

/* The constraints on one atom. */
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

static const char NETWORK[] =
    "is part of a larger network, as AllBonds and HAngles make, which is not supported; constrain "
    "only water and bonds to hydrogen (HBonds)";

static const tes_input_constraint *tie_between(const ties *atom, int32_t partner)
{
    for (int k = 0; k < atom->count; k++)
        if (atom->partner[k] == partner) return atom->constraint[k];
    return NULL;
}

static tes_status collect_ties(const tes_system *system, ties *all, tes_error *err)
{
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const tes_input_constraint *constraint = &system->constraints.at[k];
        for (int end = 0; end < 2; end++) {
            ties *atom = &all[constraint->atom[end]];
            if (system->particles.at[constraint->atom[end]].mass == 0)
                return refuse(system, constraint, "holds a particle without mass", err);
            if (tie_between(atom, constraint->atom[1 - end]))
                return refuse(system, constraint, "is given twice", err);
            if (atom->count == TES_GROUP_LINKS) return refuse(system, constraint, NETWORK, err);
            atom->partner[atom->count] = constraint->atom[1 - end];
            atom->constraint[atom->count++] = constraint;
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
        shape->inv_mass[a] = shape->mass[a] > 0 ? 1 / shape->mass[a] : 0;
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

/* The State's distances count too, since `energy` does not project the constraints. */
static double radius_of(const tes_state *state, const ties *centre, int32_t anchor)
{
    double radius = 0;
    for (int k = 0; k < centre->count; k++) {
        const tes_dvec arm =
            tes_subtract(state->positions.at[centre->partner[k]], state->positions.at[anchor]);
        radius = fmax(radius, fmax(tes_length(arm), centre->constraint[k]->length));
    }
    return 1.001 * radius;
}

static tes_status assign_groups(const tes_input *input, const ties *all, tes_interner *shapes,
                                tes_grouping *grouping, double *radius, tes_error *err)
{
    const tes_system *system = &input->system;
    int32_t placed = 0;
    for (int32_t atom = 0; atom < system->particles.count; atom++) grouping->shape[atom] = -1;
    for (int32_t atom = 0; atom < system->particles.count; atom++) {
        if (grouping->shape[atom] >= 0) continue;
        const int32_t anchor = anchor_of(system, all, atom);
        if (anchor < 0) return refuse(system, all[atom].constraint[0], NETWORK, err);

        tes_shape shape;
        TES_TRY(describe(system, all, anchor, &shape, err));
        const int32_t number = tes_intern(shapes, &shape, sizeof shape);
        for (int a = 0; a < shape.size; a++) {
            const int32_t member = a ? all[anchor].partner[a - 1] : anchor;
            grouping->order[placed++] = member;
            grouping->shape[member] = number;
            grouping->anchor[member] = anchor;
            grouping->member[member] = a;
        }
        *radius = fmax(*radius, radius_of(&input->state, &all[anchor], anchor));
    }
    return TES_OK;
}

tes_status tes_find_groups(const tes_input *input, tes_grouping *grouping, tes_model *model,
                           tes_error *err)
{
    const size_t atoms = (size_t)input->system.particles.count;
    grouping->order = tes_allocate(atoms, sizeof *grouping->order);
    grouping->shape = tes_allocate(atoms, sizeof *grouping->shape);
    grouping->anchor = tes_allocate(atoms, sizeof *grouping->anchor);
    grouping->member = tes_allocate(atoms, sizeof *grouping->member);

    ties *all = tes_allocate(atoms, sizeof *all);
    tes_interner shapes = {0};
    tes_status status = collect_ties(&input->system, all, err);
    if (status == TES_OK)
        status = assign_groups(input, all, &shapes, grouping, &model->group_radius, err);
    model->sizes.shapes = (int32_t)shapes.ends.count;
    model->topology.shape = tes_interner_finish(&shapes);
    free(all);
    return status;
}

void tes_grouping_free(tes_grouping *grouping)
{
    free(grouping->order);
    free(grouping->shape);
    free(grouping->anchor);
    free(grouping->member);
}
