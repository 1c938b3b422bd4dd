#include "system/scheme/input.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

tes_scheme_input *tes_add_scheme_input(tes_schemes_input **all, int64_t line)
{
    if (!*all) *all = tes_allocate(1, sizeof **all);
    const tes_scheme_input member = {.settings = tes_input_empty().integrator, .line = line};
    TES_APPEND((*all)->members, member);
    return &(*all)->members.at[(*all)->members.count - 1];
}

bool tes_state_can_hold(const char *name)
{
    const unsigned char *c = (const unsigned char *)name;
    while (*c > 0x7f || isalpha(*c) || *c == '_' ||
           (c > (const unsigned char *)name && (isdigit(*c) || *c == '.' || *c == '-')))
        c++;
    return *name && !*c;
}

static char *copy_of(const char *text)
{
    return text ? tes_duplicate(text, (int64_t)strlen(text) + 1, 1) : NULL;
}

static void own_member(tes_scheme_input *member)
{
    tes_own_definitions(&member->globals);
    tes_own_definitions(&member->per_dof);
    tes_own_definitions(&member->functions);
    member->kinetic_energy = copy_of(member->kinetic_energy);
    member->computations.at = TES_DUPLICATE(member->computations);
    member->computations.capacity = member->computations.count;
    for (int64_t k = 0; k < member->computations.count; k++) {
        tes_computation *step = &member->computations.at[k];
        step->variable = copy_of(step->variable);
        step->expression = copy_of(step->expression);
    }
}

tes_schemes_input *tes_schemes_input_copy(const tes_schemes_input *all)
{
    if (!all) return NULL;
    tes_schemes_input *copy = tes_duplicate(all, 1, sizeof *all);
    copy->members.at = TES_DUPLICATE(all->members);
    copy->members.capacity = all->members.count;
    for (int64_t k = 0; k < all->members.count; k++) own_member(&copy->members.at[k]);
    return copy;
}

static void free_member(tes_scheme_input *member)
{
    tes_definitions_free(&member->globals);
    tes_definitions_free(&member->per_dof);
    tes_definitions_free(&member->functions);
    for (int64_t k = 0; k < member->computations.count; k++) {
        free(member->computations.at[k].variable);
        free(member->computations.at[k].expression);
    }
    free(member->computations.at);
    free(member->kinetic_energy);
}

void tes_schemes_input_destroy(tes_schemes_input *all)
{
    if (!all) return;
    for (int64_t k = 0; k < all->members.count; k++) free_member(&all->members.at[k]);
    free(all->members.at);
    free(all);
}
