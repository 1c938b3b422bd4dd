#include "system/baths/drude.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"

enum { CHARGE, POLARIZABILITY, ANISOTROPY };

bool tes_is_drude_spring(const tes_system *system, const tes_input_term *term)
{
    return term->type.kind == TES_TERM_BOND &&
           strcmp(system->forces.at[term->type.force].type, "DrudeForce") == 0;
}

static bool has_axis(const tes_input_term *spring, int axis)
{
    const int32_t *atom = spring->atom + TES_DRUDE_AXES;
    return axis == 0 ? atom[0] >= 0 : atom[1] >= 0 && atom[2] >= 0;
}

/* The force constant along one of the two axes, or for axis 2 across both. */
static double stiffness_of(const tes_input_term *spring, const double *given, int axis)
{
    double share[3];
    for (int k = 0; k < 2; k++) share[k] = has_axis(spring, k) ? given[ANISOTROPY + k] : 1;
    share[2] = 3 - share[0] - share[1];
    return TES_COULOMB * given[CHARGE] * given[CHARGE] / (given[POLARIZABILITY] * share[axis]);
}

const char *tes_drude_fault(const tes_input_term *spring, const double given[TES_DRUDE_WIDTH])
{
    if (!(given[POLARIZABILITY] > 0)) return "a polarizability must be above 0";
    for (int axis = 0; axis < 3; axis++) {
        const double stiffness = stiffness_of(spring, given, axis);
        if (!isfinite(stiffness) || stiffness < 0)
            return "a charge must be finite, and the anisotropies above 0 with a sum below 3";
    }
    return NULL;
}

static const double *given_of(const tes_input_term *term)
{
    return term->type.parameter + TES_DRUDE_GIVEN;
}

void tes_derive_drude_terms(tes_input_term *terms, int64_t count)
{
    for (tes_input_term *term = terms; term < terms + count; term++) {
        double *parameter = term->type.parameter;
        if (term->type.kind == TES_TERM_BOND) {
            parameter[1] = stiffness_of(term, given_of(term), 2);
            continue;
        }
        const int32_t *number = term->atom + TES_DRUDE_SPRINGS;
        const tes_input_term *spring = &terms[number[0]];
        const double *own = given_of(spring);
        if (term->type.kind == TES_TERM_ANISOTROPY) {
            parameter[0] = stiffness_of(spring, own, number[1]) - stiffness_of(spring, own, 2);
            continue;
        }
        const double *other = given_of(&terms[number[1]]);
        parameter[0] = TES_COULOMB * own[CHARGE] * other[CHARGE];
        parameter[1] = *given_of(term) / pow(own[POLARIZABILITY] * other[POLARIZABILITY], 1.0 / 6);
    }
}

/* An axis counts in either direction, and a term may end on the atom that it starts with. */
static tes_input_term anisotropy_of(const tes_input_term *spring, int32_t number, int axis)
{
    const int32_t parent = spring->atom[0], *atom = spring->atom + TES_DRUDE_AXES;
    const int32_t from = axis ? atom[1] : atom[0], to = axis ? atom[2] : parent;
    return (tes_input_term){.type = {.kind = TES_TERM_ANISOTROPY, .force = spring->type.force},
                            .atom = {parent, spring->atom[1], from == parent ? to : from,
                                     from == parent ? from : to, number, axis},
                            .line = spring->line};
}

void tes_finish_drude_forces(tes_system *system)
{
    for (int64_t first = 0, end; first < system->terms.count; first = end) {
        const int force = system->terms.at[first].type.force;
        for (end = first; end < system->terms.count && system->terms.at[end].type.force == force;)
            end++;
        if (!tes_is_drude_spring(system, &system->terms.at[first])) continue;
        TES_ARRAY(tes_input_term) added = {0};
        for (int64_t k = first; k < end && system->terms.at[k].type.kind == TES_TERM_BOND; k++)
            for (int axis = 0; axis < 2; axis++)
                if (has_axis(&system->terms.at[k], axis))
                    TES_APPEND(added,
                               anisotropy_of(&system->terms.at[k], (int32_t)(k - first), axis));
        const int64_t later = system->terms.count - end;
        for (int64_t k = 0; k < added.count; k++) TES_APPEND(system->terms, added.at[k]);
        tes_input_term *all = system->terms.at;
        memmove(all + end + added.count, all + end, (size_t)later * sizeof *all);
        for (int64_t k = 0; k < added.count; k++) all[end++] = added.at[k];
        tes_derive_drude_terms(all + first, end - first);
        free(added.at);
    }
}
