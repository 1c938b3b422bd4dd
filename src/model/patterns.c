#include "model/patterns.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/intern.h"

/* The terms that each atom is in. */
typedef struct {
    int64_t *start;
    int64_t *term;
} incidence;

typedef struct {
    const tes_system *system;
    const tes_grouping *grouping;
    const tes_shape *shapes;
    incidence terms_of;
    int32_t *type_of;
    tes_interner seen;
    TES_ARRAY(tes_pattern) patterns;
    TES_ARRAY(tes_membership) memberships;
    TES_ARRAY(int32_t) exclusions;
} builder;

static incidence index_terms(const tes_system *system)
{
    const int64_t atoms = system->particles.count;
    int64_t *start = tes_allocate((size_t)atoms + 2, sizeof *start);
    for (int64_t k = 0; k < system->terms.count; k++)
        for (int a = 0; a < tes_term_size(system->terms.at[k].type.kind); a++)
            start[system->terms.at[k].atom[a] + 2]++;
    for (int64_t i = 0; i <= atoms; i++) start[i + 1] += start[i];

    int64_t *term = tes_allocate((size_t)start[atoms + 1], sizeof *term);
    for (int64_t k = 0; k < system->terms.count; k++)
        for (int a = 0; a < tes_term_size(system->terms.at[k].type.kind); a++)
            term[start[system->terms.at[k].atom[a] + 1]++] = k;
    return (incidence){start, term};
}

static bool is_rigid(const builder *b, const tes_input_term *term)
{
    const int32_t i = term->atom[0], j = term->atom[1];
    const int32_t *anchor = b->grouping->anchor;
    if (tes_term_size(term->type.kind) != 2 || anchor[i] != anchor[j]) return false;
    const int layout = b->shapes[b->grouping->shape[i]].layout;
    return anchor[i] == i || anchor[j] == j || layout == TES_LAYOUT_SETTLE ||
           layout == TES_LAYOUT_TRIANGLE;
}

static tes_membership membership_of(const builder *b, int64_t k, int32_t atom)
{
    const tes_input_term *term = &b->system->terms.at[k];
    tes_membership membership = {.type = b->type_of[k], .rigid = is_rigid(b, term)};
    for (int a = 0; a < tes_term_size(term->type.kind); a++) {
        membership.offset[a] = term->atom[a] - atom;
        if (term->atom[a] == atom) membership.role = (int16_t)a;
    }
    return membership;
}

static int ascending(const void *a, const void *b)
{
    const int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

static tes_status refuse_repeat(const builder *b, int32_t atom, int32_t partner, tes_error *err)
{
    int64_t line = 0;
    for (int64_t at = b->terms_of.start[atom]; at < b->terms_of.start[atom + 1]; at++) {
        const tes_input_term *term = &b->system->terms.at[b->terms_of.term[at]];
        if (term->type.kind == TES_TERM_EXCEPTION &&
            (term->atom[0] == partner || term->atom[1] == partner))
            line = term->line;
    }
    return TES_FAIL(err, TES_EINPUT, "%s:%" PRId64 ": a second exception for particles %d and %d",
                    b->system->path, line, atom, partner);
}

/* Completes a new pattern, whose memberships are in place. */
static tes_status add_exclusions(builder *b, int32_t atom, tes_pattern *pattern, tes_error *err)
{
    pattern->first_exclusion = (int32_t)b->exclusions.count;
    for (int64_t at = b->terms_of.start[atom]; at < b->terms_of.start[atom + 1]; at++) {
        const tes_input_term *term = &b->system->terms.at[b->terms_of.term[at]];
        if (term->type.kind != TES_TERM_EXCEPTION) continue;
        TES_APPEND(b->exclusions, term->atom[term->atom[0] == atom] - atom);
        pattern->exclusions++;
    }
    if (pattern->exclusions == 0) return TES_OK;

    int32_t *offset = b->exclusions.at + pattern->first_exclusion;
    qsort(offset, (size_t)pattern->exclusions, sizeof *offset, ascending);
    for (int k = 1; k < pattern->exclusions; k++)
        if (offset[k] == offset[k - 1]) return refuse_repeat(b, atom, atom + offset[k], err);
    return TES_OK;
}

static tes_status add_atom(builder *b, int32_t atom, int32_t *number, tes_error *err)
{
    const int64_t first = b->memberships.count;
    const int64_t count = b->terms_of.start[atom + 1] - b->terms_of.start[atom];
    if (first + count >= INT32_MAX)
        return TES_FAIL(err, TES_EINPUT, "%s: the terms join over 2^31 distinct atoms in all",
                        b->system->path);
    for (int64_t at = b->terms_of.start[atom]; at < b->terms_of.start[atom + 1]; at++)
        TES_APPEND(b->memberships, membership_of(b, b->terms_of.term[at], atom));

    /* The key is the memberships and one more record, for the update group. */
    const tes_membership group = {.type = b->grouping->shape[atom],
                                  .role = (int16_t)b->grouping->member[atom]};
    TES_APPEND(b->memberships, group);
    *number = tes_intern(&b->seen, b->memberships.at + first, (size_t)(count + 1) * sizeof group);
    const bool is_new = *number == b->patterns.count;
    b->memberships.count = is_new ? first + count : first;
    if (!is_new) return TES_OK;

    tes_pattern pattern = {.shape = group.type,
                           .member = group.role,
                           .first_membership = (int32_t)first,
                           .memberships = (int32_t)count};
    TES_TRY(add_exclusions(b, atom, &pattern, err));
    TES_APPEND(b->patterns, pattern);
    return TES_OK;
}

static int32_t *find_term_types(const tes_system *system, tes_model *model)
{
    int32_t *type_of = tes_allocate((size_t)system->terms.count, sizeof *type_of);
    tes_interner types = {0};
    for (int64_t k = 0; k < system->terms.count; k++)
        type_of[k] = tes_intern(&types, &system->terms.at[k].type, sizeof(tes_term_type));
    model->sizes.term_types = (int32_t)types.ends.count;
    model->topology.term_type = tes_interner_finish(&types);
    return type_of;
}

tes_status tes_find_patterns(const tes_system *system, const tes_grouping *grouping,
                             tes_model *model, int32_t *pattern_of, tes_error *err)
{
    builder b = {.system = system,
                 .grouping = grouping,
                 .shapes = model->topology.shape,
                 .terms_of = index_terms(system),
                 .type_of = find_term_types(system, model)};
    tes_status status = TES_OK;
    for (int32_t atom = 0; atom < system->particles.count && status == TES_OK; atom++)
        status = add_atom(&b, atom, &pattern_of[atom], err);

    for (int64_t k = 0; k < system->terms.count; k++)
        if (is_rigid(&b, &system->terms.at[k])) model->rigid_terms += tes_model_copy_count(model);
    model->topology.pattern = b.patterns.at;
    model->topology.membership = b.memberships.at;
    model->topology.exclusion = b.exclusions.at;
    model->sizes.patterns = (int32_t)b.patterns.count;
    model->sizes.memberships = (int32_t)b.memberships.count;
    model->sizes.exclusions = (int32_t)b.exclusions.count;
    free(tes_interner_finish(&b.seen));
    free(b.terms_of.start);
    free(b.terms_of.term);
    free(b.type_of);
    return status;
}
