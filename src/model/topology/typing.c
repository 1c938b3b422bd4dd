#include "model/topology/typing.h"

#include <stdlib.h>

#include "base/intern.h"
#include "base/union.h"

/* In nm. A wider halo is the cheaper way to hold a term up to this, or up to the cutoff. */
static const double LONGEST_NEAR_TERM = 1.2;

/* Every rank handles all global atoms, so many long terms are better served by a wide halo too. */
enum { MOST_FAR_TERMS = 1000 };

/* Exceptions between molecules can drift to any length, which no halo could follow. */
enum { MOST_UNBONDED_EXCEPTIONS = 20000 };

/* A term in the halo may stretch to this many times the longest that the input suggests. */
static const double STRETCH = 3;

double tes_term_span(const tes_state *state, const tes_input_term *term)
{
    const tes_dvec *position = state->positions.at;
    tes_dvec x[TES_TERM_ATOMS] = {{0, 0, 0}};
    double span = 0;
    for (int a = 1; a < tes_term_size(term->type.kind); a++) {
        const tes_dvec step = tes_subtract(position[term->atom[a]], position[term->atom[a - 1]]);
        x[a] = tes_add(
            x[a - 1], term->type.periodic ? tes_box_nearest(&state->box, step, (int[3]){0}) : step);
        for (int b = 0; b < a; b++) span = fmax(span, tes_length(tes_subtract(x[a], x[b])));
    }
    return span;
}

/* A cutoff that is not periodic may be long only to stand for none. */
static double longest_near_term(const tes_system *system)
{
    double longest = LONGEST_NEAR_TERM;
    for (const tes_nonbonded *own = system->nonbonded; own < system->nonbonded + system->nb_sets;
         own++) {
        if (own->method >= TES_CUTOFF_PERIODIC) longest = fmax(longest, own->cutoff);
        if (own->method == TES_CUTOFF_OPEN)
            longest = fmax(longest, fmin(own->cutoff, TES_LONGEST_MIXED_TERM / STRETCH));
    }
    return longest;
}

bool tes_term_is_near(const tes_input *input, const tes_input_term *term)
{
    return tes_instances_of(&input->system.repeats, term->atom[0]) > 1 ||
           tes_term_span(&input->state, term) <= longest_near_term(&input->system);
}

static bool is_constrained(const tes_input_term *term, const tes_group_assignment *of,
                           const tes_group_type *group_types)
{
    const int32_t i = term->atom[0], j = term->atom[1];
    if (tes_term_size(term->type.kind) != 2 || of[i].anchor != of[j].anchor) return false;
    const int constraint_kind = group_types[of[i].group_type].constraint_kind;
    return of[i].member == 0 || of[j].member == 0 || constraint_kind == TES_GROUP_SETTLE ||
           constraint_kind == TES_GROUP_TRIANGLE;
}

static bool feels_field(const tes_system *system, const tes_input_term *exception)
{
    const tes_input_nonbonded *atom = system->charges[exception->type.nb_set].at;
    return system->nonbonded[exception->type.nb_set].field_reaches_exclusions &&
           atom[exception->atom[0]].charge != 0 && atom[exception->atom[1]].charge != 0;
}

static int set_of(const tes_system *system, const tes_input_term *term,
                  const tes_group_assignment *of, const tes_model *model)
{
    const tes_term_type *type = &term->type;
    if (type->kind == TES_TERM_MAP) return TES_SET_MAPS;
    if (type->kind == TES_TERM_FRAME) return TES_SET_FRAMES;
    if (type->kind == TES_TERM_MEMBER) return TES_SET_MEMBERS;
    if (type->kind >= TES_TERM_CUSTOM)
        return tes_term_size(type->kind) > 4 ? TES_SET_LONG_CUSTOM : TES_SET_CUSTOM;
    if (type->kind == TES_TERM_EXCEPTION) {
        const bool has_mesh = model->nb_set[type->nb_set].settings.method >= TES_EWALD;
        if (!has_mesh && type->parameter[0] == 0 && type->parameter[2] == 0 &&
            type->parameter[3] == 0 && !feels_field(system, term))
            return TES_SET_NONE;
        if (type->nb_set > 0 ||
            tes_is_evaluated_apart(&model->formulae.atm, &system->forces.at[type->force]))
            return TES_SET_EXCEPTIONS + type->nb_set;
    }
    return !system->needs_constrained_terms && is_constrained(term, of, model->topology.group_type)
               ? TES_SET_CONSTRAINED
               : TES_SET_COMMON;
}

/* The sets of atoms that anything but exceptions holds together. Frozen atoms are one set. */
static int32_t *find_bonded_sets(const tes_system *system)
{
    int32_t *sets = tes_sets_make(system->particles.count), frozen = -1;
    for (int64_t k = 0; k < system->constraints.count; k++)
        tes_sets_join(sets, system->constraints.at[k].atom[0], system->constraints.at[k].atom[1]);
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        for (int a = 1; term->type.kind != TES_TERM_EXCEPTION && a < tes_term_size(term->type.kind);
             a++)
            tes_sets_join(sets, term->atom[0], term->atom[a]);
    }
    for (int32_t i = 0; i < system->particles.count; i++) {
        if (system->particles.at[i].site) {
            tes_sets_join(sets, i, tes_first_input(system, i)->place);
        } else if (system->particles.at[i].mass == 0) {
            if (frozen < 0) frozen = i;
            tes_sets_join(sets, i, frozen);
        }
    }
    return sets;
}

/* Why a term might be a far one, whose atoms are global. */
typedef enum { STAYS_NEAR, IS_LONG, IS_UNBONDED, IS_BEYOND_HALO, REASONS } reason;

static void choose_far_terms(const tes_input *input, const tes_model *model, tes_typed_term *typed)
{
    const tes_system *system = &input->system;
    const double widest_halo = fmax(longest_near_term(system), TES_LONGEST_MIXED_TERM / STRETCH);
    const double halo = fmin(fmax(tes_model_halo_cutoff(model), LONGEST_NEAR_TERM), widest_halo);
    int32_t *sets = find_bonded_sets(system);
    uint8_t *why = tes_allocate((size_t)system->terms.count, sizeof *why);
    int64_t count[REASONS] = {0};
    for (int64_t k = 0; k < system->terms.count; k++) {
        if (typed[k].set != TES_SET_COMMON && typed[k].set < TES_SET_EXCEPTIONS) continue;
        const tes_input_term *term = &system->terms.at[k];
        const double span = tes_term_span(&input->state, term);
        if (span > halo) why[k] = IS_LONG;
        if (term->type.kind == TES_TERM_EXCEPTION) {
            if (tes_sets_find(sets, term->atom[0]) != tes_sets_find(sets, term->atom[1]))
                why[k] = IS_UNBONDED;
            if (span > widest_halo) why[k] = IS_BEYOND_HALO;
        }
        count[why[k]] +=
            tes_model_copy_count(model) * tes_instances_of(&system->repeats, term->atom[0]);
    }
    const bool goes[REASONS] = {[IS_LONG] = count[IS_LONG] <= MOST_FAR_TERMS,
                                [IS_UNBONDED] = count[IS_UNBONDED] <= MOST_UNBONDED_EXCEPTIONS,
                                [IS_BEYOND_HALO] = true};
    for (int64_t k = 0; k < system->terms.count; k++) {
        typed[k].is_far = goes[why[k]];
        if (typed[k].is_far) typed[k].set = TES_SET_NONE;
    }
    free(why);
    free(sets);
}

static double find_longest_term(const tes_input *input, const tes_typed_term *typed,
                                const tes_patches *patches)
{
    double longest = longest_near_term(&input->system);
    for (int64_t k = 0; k < input->system.terms.count; k++) {
        const tes_input_term *term = &input->system.terms.at[k];
        if (typed[k].set == TES_SET_NONE) continue;
        longest = fmax(longest, tes_term_span(&input->state, term));
        if (term->type.kind == TES_TERM_BOND) longest = fmax(longest, term->type.parameter[0]);
    }
    for (int64_t k = 0; k < patches->constraint.count; k++)
        longest = fmax(longest, patches->constraint.at[k].length);
    return fmax(STRETCH * longest, TES_LONGEST_MIXED_TERM);
}

tes_typed_term *tes_type_terms(const tes_input *input, const tes_grouping *grouping,
                               tes_model *model)
{
    const tes_input_term *term = input->system.terms.at;
    const int64_t terms = input->system.terms.count, copies = tes_model_copy_count(model);
    tes_typed_term *typed = tes_allocate((size_t)terms, sizeof *typed);
    tes_interner types = {0};
    for (int64_t k = 0; k < terms; k++) {
        typed[k].type = tes_intern(&types, &term[k].type, sizeof term[k].type);
        model->has_periodic_terms |= term[k].type.periodic && term[k].type.kind < TES_TERM_CUSTOM;
        model->has_drude_terms |=
            term[k].type.kind == TES_TERM_ANISOTROPY || term[k].type.kind == TES_TERM_THOLE;
        typed[k].set = (int16_t)set_of(&input->system, &term[k], grouping->of, model);
    }
    choose_far_terms(input, model, typed);
    for (int64_t k = 0; k < terms; k++)
        if (typed[k].set != TES_SET_NONE)
            model->set_size[typed[k].set] +=
                copies * tes_instances_of(&input->system.repeats, term[k].atom[0]);
    model->longest_term = find_longest_term(input, typed, &model->patches);
    model->sizes.term_type = (int32_t)types.ends.count;
    model->topology.term_type = tes_interner_finish(&types);
    return typed;
}
