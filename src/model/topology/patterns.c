#include "model/topology/patterns.h"

#include <stdlib.h>
#include <string.h>

#include "base/intern.h"

/* The terms that each atom is in. */
typedef struct {
    int64_t *start;
    int64_t *term;
} incidence;

typedef struct {
    const tes_system *system;
    const tes_typed_term *typed;
    int nb_sets; /* At least one, since even without pairs there are patterns. */
    incidence terms_of;
    tes_interner seen;
    TES_ARRAY(char) key;
    TES_ARRAY(tes_pattern) patterns[TES_NB_SETS];
    TES_ARRAY(tes_nb_params) nb_params[TES_NB_SETS];
    TES_ARRAY(tes_membership) memberships;
    TES_ARRAY(int32_t) exclusions;
} builder;

static int place_of(const tes_input_term *term, int32_t atom)
{
    int place = 0;
    while (term->atom[place] != atom) place++;
    return place;
}

static incidence index_terms(const tes_system *system)
{
    const int64_t atoms = system->particles.count;
    const tes_input_term *all = system->terms.at;
    int64_t *start = tes_allocate((size_t)atoms + 2, sizeof *start);
    for (int64_t k = 0; k < system->terms.count; k++)
        for (int a = 0; a < tes_term_size(all[k].type.kind); a++)
            start[all[k].atom[a] + 2] += place_of(&all[k], all[k].atom[a]) == a;
    for (int64_t i = 0; i <= atoms; i++) start[i + 1] += start[i];

    int64_t *term = tes_allocate((size_t)start[atoms + 1], sizeof *term);
    for (int64_t k = 0; k < system->terms.count; k++)
        for (int a = 0; a < tes_term_size(all[k].type.kind); a++)
            if (place_of(&all[k], all[k].atom[a]) == a) term[start[all[k].atom[a] + 1]++] = k;
    return (incidence){start, term};
}

static tes_membership membership_of(const builder *b, int64_t k, int32_t atom)
{
    const tes_input_term *term = &b->system->terms.at[k];
    tes_membership membership = {.type = b->typed[k].type,
                                 .own_place = (int16_t)place_of(term, atom),
                                 .set = b->typed[k].set};
    for (int a = 0; a < tes_term_size(term->type.kind); a++)
        membership.offset[a] = term->atom[a] - atom;
    return membership;
}

/* Adds the atom's memberships of the terms in which it is first, or of the others. Returns their
 * count. */
static int32_t add_memberships(builder *b, int32_t atom, bool is_first)
{
    const int64_t before = b->memberships.count;
    for (int64_t at = b->terms_of.start[atom]; at < b->terms_of.start[atom + 1]; at++) {
        const tes_membership membership = membership_of(b, b->terms_of.term[at], atom);
        if (membership.set != TES_SET_NONE && (membership.own_place == 0) == is_first)
            TES_APPEND(b->memberships, membership);
    }
    return (int32_t)(b->memberships.count - before);
}

/* The other atom of the atom's term number `at`, if that is an exception of this nonbonded set;
 * else -1. */
static int32_t excluded_by(const builder *b, int64_t at, int32_t atom, int nb_set)
{
    const tes_input_term *term = &b->system->terms.at[b->terms_of.term[at]];
    return term->type.kind == TES_TERM_EXCEPTION && term->type.nb_set == nb_set
               ? term->atom[term->atom[0] == atom]
               : -1;
}

static int compare_offsets(const void *a, const void *b)
{
    const int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

static tes_status add_exclusions(builder *b, int32_t atom, int nb_set, tes_pattern *pattern,
                                 tes_error *err)
{
    const int64_t *start = b->terms_of.start + atom;
    pattern->first_exclusion = (int32_t)b->exclusions.count;
    for (int64_t at = start[0]; at < start[1]; at++)
        if (excluded_by(b, at, atom, nb_set) >= 0)
            TES_APPEND(b->exclusions, excluded_by(b, at, atom, nb_set) - atom);
    pattern->exclusions = (int32_t)b->exclusions.count - pattern->first_exclusion;
    if (pattern->exclusions == 0) return TES_OK;

    int32_t *offset = b->exclusions.at + pattern->first_exclusion;
    qsort(offset, (size_t)pattern->exclusions, sizeof *offset, compare_offsets);
    for (int k = 1; k < pattern->exclusions; k++) {
        if (offset[k] != offset[k - 1]) continue;
        int64_t at = start[1] - 1;
        while (excluded_by(b, at, atom, nb_set) != atom + offset[k]) at--;
        return TES_FAIL_AT(b->system, b->system->terms.at[b->terms_of.term[at]].line,
                           "a second exception or exclusion for particles %d and %d", atom,
                           atom + offset[k]);
    }
    return TES_OK;
}

static void extend_key(builder *b, const void *data, size_t bytes)
{
    b->key.at = tes_make_room(b->key.at, &b->key.capacity, b->key.count + (int64_t)bytes, 1);
    memcpy(b->key.at + b->key.count, data, bytes);
    b->key.count += (int64_t)bytes;
}

/* Atoms with the same key share a pattern. */
static void make_key(builder *b, int32_t atom, const tes_pattern *pattern)
{
    const int64_t *start = b->terms_of.start + atom;
    b->key.count = 0;
    extend_key(b, pattern, sizeof *pattern);
    for (int nb_set = 1; nb_set < b->nb_sets; nb_set++)
        extend_key(b, &b->system->charges[nb_set].at[atom], sizeof(tes_input_nonbonded));
    for (int nb_set = 0; nb_set < b->nb_sets; nb_set++)
        if (b->system->nb_indices[nb_set])
            extend_key(b, &b->system->nb_indices[nb_set][atom], sizeof(tes_nb_index));
    for (int64_t at = start[0]; at < start[1]; at++) {
        const tes_membership membership = membership_of(b, b->terms_of.term[at], atom);
        extend_key(b, &membership, sizeof membership);
    }
}

static tes_status add_atom(builder *b, int32_t atom, tes_group_assignment *of, tes_error *err)
{
    tes_group_assignment *own = &of[atom];
    const int64_t *start = b->terms_of.start + atom;
    if (b->memberships.count + start[1] - start[0] >= INT32_MAX)
        return TES_FAIL(err, TES_EINPUT, "%s: the terms join over 2^31 distinct atoms in all",
                        b->system->path);
    tes_pattern pattern = {.group_type = own->group_type,
                           .member = own->member,
                           .migration_index = own->migration_index,
                           .migration_size = own->migration_size,
                           .first_site = own->first_site,
                           .site_records = own->site_records,
                           .thermostat = (int16_t)own->thermostat,
                           .is_first_of_pair = (int8_t)own->is_first_of_pair};
    if (own->partner)
        pattern.partner = (int8_t)(of[own->partner - 1].migration_index - own->migration_index);
    make_key(b, atom, &pattern);
    own->pattern = tes_intern(&b->seen, b->key.at, (size_t)b->key.count);
    if (own->pattern < b->patterns[0].count) return TES_OK;

    pattern.first_membership = (int32_t)b->memberships.count;
    pattern.first_atom_entries = add_memberships(b, atom, true);
    pattern.memberships = pattern.first_atom_entries + add_memberships(b, atom, false);
    for (int nb_set = 0; nb_set < b->nb_sets; nb_set++) {
        TES_TRY(add_exclusions(b, atom, nb_set, &pattern, err));
        pattern.nb_index =
            b->system->nb_indices[nb_set] ? b->system->nb_indices[nb_set][atom] : (tes_nb_index){0};
        TES_APPEND(b->patterns[nb_set], pattern);
        if (nb_set > 0)
            TES_APPEND(b->nb_params[nb_set],
                       tes_nb_params_of(&b->system->charges[nb_set].at[atom]));
    }
    return TES_OK;
}

tes_status tes_find_patterns(const tes_system *system, tes_grouping *grouping,
                             const tes_typed_term *typed, tes_model *model, tes_error *err)
{
    builder b = {.system = system,
                 .typed = typed,
                 .nb_sets = tes_max(system->nb_sets, 1),
                 .terms_of = index_terms(system)};
    tes_status status = TES_OK;
    for (int32_t atom = 0; atom < system->particles.count && status == TES_OK; atom++)
        status = add_atom(&b, atom, grouping->of, err);
    free(tes_interner_finish(&b.seen));

    model->patterns = (int)b.patterns[0].count;
    for (int nb_set = 1; nb_set < b.nb_sets; nb_set++)
        for (int64_t k = 0; k < b.nb_params[nb_set].count; k++) {
            TES_APPEND(b.patterns[0], b.patterns[nb_set].at[k]);
            TES_APPEND(b.nb_params[0], b.nb_params[nb_set].at[k]);
        }
    TES_SET_TABLE(model, pattern, b.patterns[0]);
    TES_SET_TABLE(model, nb_params, b.nb_params[0]);
    TES_SET_TABLE(model, membership, b.memberships);
    TES_SET_TABLE(model, exclusion, b.exclusions);
    for (int nb_set = 0; nb_set < b.nb_sets; nb_set++) {
        free(b.patterns[nb_set].at);
        free(b.nb_params[nb_set].at);
    }
    free(b.memberships.at);
    free(b.exclusions.at);
    free(b.key.at);
    free(b.terms_of.start);
    free(b.terms_of.term);
    return status;
}
