/* Following a revision without building a model. */
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "formula/spline.h"
#include "model/cvs/shapes.h"
#include "model/offsets.h"
#include "model/revision.h"
#include "system/custom_input.h"

#define COPY_ONCE(array, from, size) \
    if (!(array).at) (array).at = tes_duplicate(from, (array).count = (size), sizeof *(array).at)

static bool are_finite(const double *values, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        if (!isfinite(values[k])) return false;
    return true;
}

/* Items with equal rows share a type, or a row of the parameter buffer. So that can be overwritten
 * only if all of them change alike. */
typedef struct {
    size_t bytes;
    int width;
    tes_interner before;
    TES_ARRAY(double) after;
} substitution;

static const double *substitute_for(const substitution *s, const double *row)
{
    const int32_t number = tes_intern_find(&s->before, row, s->bytes);
    return number < 0 || !s->after.at ? NULL : s->after.at + (int64_t)number * s->width;
}

static bool find_substitution(const tes_revision *revision, substitution *s)
{
    const tes_items *items = &revision->items;
    *s = (substitution){.bytes = (size_t)items->width * sizeof(double), .width = items->width};
    bool *has_changed = tes_allocate((size_t)items->count, sizeof *has_changed), holds = true;
    double *row = tes_allocate(s->bytes, 1);
    for (int64_t k = 0; k < revision->changed.count && holds; k++) {
        const int64_t item = revision->changed.at[k];
        const double *before = revision->before.at + k * s->width,
                     *known = substitute_for(s, before);
        tes_read_item(items, item, row);
        holds = !has_changed[item] && are_finite(before, s->width) && are_finite(row, s->width) &&
                (!known || memcmp(known, row, s->bytes) == 0);
        has_changed[item] = true;
        if (known) continue;
        tes_intern(&s->before, before, s->bytes);
        for (int column = 0; column < s->width; column++) TES_APPEND(s->after, row[column]);
    }
    for (int64_t item = 0; item < items->count && holds; item++) {
        if (has_changed[item]) continue;
        tes_read_item(items, item, row);
        holds = !substitute_for(s, row);
    }
    free(row);
    free(has_changed);
    return holds;
}

static bool has_exception_offsets(const tes_system *system, int force)
{
    for (int64_t k = 0; k < system->offsets.count; k++)
        if (system->offsets.at[k].of_exception &&
            system->nonbonded[system->offsets.at[k].nb_set].force == force)
            return true;
    return false;
}

static bool only_excludes(const double *exception)
{
    return exception[0] == 0 && exception[2] == 0;
}

/* Without a mesh, an exception that only excludes is no term. */
static bool stays_in_its_set(const tes_model *model, const tes_term_type *type, const double *after)
{
    if (type->kind == TES_TERM_BOND) return 3 * after[0] <= model->longest_term;
    return type->kind != TES_TERM_EXCEPTION ||
           model->nb_set[type->nb_set].settings.method >= TES_EWALD ||
           !only_excludes(type->parameter) || only_excludes(after);
}

static bool substitute_types(const tes_model *model, int force, const substitution *s,
                             tes_new_values *values)
{
    COPY_ONCE(values->term_types, model->topology.term_type, model->sizes.term_type);
    for (int k = 0; k < model->sizes.term_type; k++) {
        const tes_term_type *type = &model->topology.term_type[k];
        const bool is_own =
            type->force == force && (type->kind != TES_TERM_EXCEPTION ||
                                     model->nb_set[type->nb_set].settings.force == force);
        const double *after = is_own ? substitute_for(s, type->parameter) : NULL;
        if (!after) continue;
        if (!stays_in_its_set(model, type, after)) return false;
        memcpy(values->term_types.at[k].parameter, after, s->bytes);
    }
    return true;
}

static void substitute_row(const tes_formulae *formulae, int64_t first, const substitution *s,
                           tes_new_values *values)
{
    const double *after = substitute_for(s, formulae->params.at + first);
    if (after) memcpy(values->params.at + first, after, s->bytes);
}

static void substitute_cv_rows(const tes_formulae *formulae, const tes_cv_term *term, int64_t count,
                               int force, const substitution *s, tes_new_values *values)
{
    for (int64_t k = 0; k < count; k++)
        if (formulae->cvs.nodes.at[term[k].cv].force == force)
            substitute_row(formulae, term[k].first_parameter, s, values);
}

static void substitute_rows(const tes_model *model, int force, const substitution *s,
                            tes_new_values *values)
{
    const tes_formulae *formulae = &model->formulae;
    COPY_ONCE(values->params, formulae->params.at, formulae->params.count);
    for (int k = 0; k < model->sizes.term_type; k++) {
        const tes_term_type *type = &model->topology.term_type[k];
        if (type->kind >= TES_TERM_CUSTOM && type->force == force)
            substitute_row(formulae, (int64_t)type->parameter[1], s, values);
    }
    for (int64_t k = 0; k < formulae->centroid_terms.count; k++) {
        const tes_centroid_term *term = &formulae->centroid_terms.at[k];
        if (formulae->terms.at[term->descriptor].descriptor.force == force)
            substitute_row(formulae, term->first_parameter, s, values);
    }
    const tes_cvs *cvs = &formulae->cvs;
    substitute_cv_rows(formulae, cvs->standard_terms.at, cvs->standard_terms.count, force, s,
                       values);
    substitute_cv_rows(formulae, cvs->custom_terms.at, cvs->custom_terms.count, force, s, values);
}

static void substitute_body_rows(const tes_formulae *formulae, const tes_items *items,
                                 const substitution *s, tes_new_values *values)
{
    const tes_many_body_tables *tables = &formulae->many_body;
    for (int64_t f = 0; f < tables->forces.count; f++) {
        const tes_many_body_force *force = &tables->forces.at[f];
        const int first =
            force->first_item + (items->part == TES_PART_ACCEPTORS ? force->donors : 0);
        for (int64_t k = 0; k < items->count && force->force == items->force; k++)
            substitute_row(formulae, tables->items.at[first + k].row, s, values);
    }
}

static bool revise_terms(const tes_model *model, const tes_revision *revision,
                         tes_new_values *values)
{
    substitution s;
    bool holds = find_substitution(revision, &s);
    const tes_item_kind kind = revision->items.kind;
    const bool is_inner = model->forces[revision->items.force].owner;
    if (holds && (kind == TES_CUSTOM_ITEMS || (is_inner && kind != TES_NONBONDED_EXCEPTIONS))) {
        substitute_rows(model, revision->items.force, &s, values);
        substitute_body_rows(&model->formulae, &revision->items, &s, values);
    } else if (holds) {
        holds = substitute_types(model, revision->items.force, &s, values);
    }
    free(tes_interner_finish(&s.before));
    free(s.after.at);
    return holds;
}

/* A custom force of terms or a many-body one, or NULL. Those of pairs tabulate what their
 * parameters come to, and are compiled after all others. */
static const tes_custom *find_term_force(const tes_system *system, int force, int64_t *first_table)
{
    *first_table = 0;
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        const tes_custom *custom = &system->custom_forces.at[k];
        if (custom->force == force)
            return custom->kind < TES_CUSTOM_NONBONDED || tes_is_many_body(custom->kind) ? custom
                                                                                         : NULL;
        if (custom->kind != TES_CUSTOM_NONBONDED) *first_table += custom->functions.count;
    }
    return NULL;
}

static bool revise_function(const tes_model *model, const tes_system *system,
                            const tes_revision *revision, tes_new_values *values)
{
    int64_t first_table;
    const tes_custom *custom = find_term_force(system, revision->items.force, &first_table);
    if (!custom) return false;
    const int number = revision->items.part - TES_PART_FIRST_TABLE;
    const tes_definition *function = &custom->functions.at[number];
    if (!are_finite(function->values.at, function->values.count)) return false;
    COPY_ONCE(values->params, model->formulae.params.at, model->formulae.params.count);
    tes_fill_table(&model->formulae.code.table.at[first_table + number], function->values.at,
                   values->params.at);
    return true;
}

static bool revise_shape(const tes_model *model, const tes_system *system,
                         const tes_revision *revision, tes_new_values *values)
{
    const tes_custom *custom = find_term_force(system, revision->items.force, &(int64_t){0});
    const tes_cv *cv = model->formulae.cvs.nodes.at, *end = cv + model->formulae.cvs.nodes.count;
    while (cv < end && cv->force != revision->items.force) cv++;
    if (cv == end || !tes_shape_has_members(custom, &model->formulae.cvs,
                                            (int)(cv - model->formulae.cvs.nodes.at)))
        return false;
    COPY_ONCE(values->params, model->formulae.params.at, model->formulae.params.count);
    return tes_fill_shape(custom, values->params.at + cv->first_parameter);
}

static void replace_moments(tes_nb_set *set, tes_nb_params from, tes_nb_params to, double copies)
{
    const double before[] = {from.charge, tes_nb_root_c6(from)},
                 after[] = {to.charge, tes_nb_root_c6(to)};
    tes_moments *moments[] = {&set->charge, &set->root_c6, &set->loaded[0], &set->loaded[1]};
    for (int k = 0; k < TES_COUNT_OF(moments); k++) {
        if (before[k % 2] == after[k % 2]) continue;
        tes_moments_include(moments[k], before[k % 2], -copies);
        tes_moments_include(moments[k], after[k % 2], copies);
        moments[k]->squares = fmax(moments[k]->squares, 0);
        moments[k]->fourth_powers = fmax(moments[k]->fourth_powers, 0);
    }
}

/* A set without charges, or without Lennard-Jones, has neither the meshes nor the kernels. */
static bool gains_a_force(const tes_nb_set *before, const tes_nb_set *after)
{
    return (before->loaded[0].squares == 0 && after->loaded[0].squares > 0) ||
           (before->loaded[1].squares == 0 && after->loaded[1].squares > 0);
}

static bool revise_particles(const tes_model *model, const tes_system *system,
                             const tes_revision *revision, tes_new_values *values)
{
    if (revision->items.force != model->nb_set->settings.force) return false;
    const int64_t atoms = revision->items.count, copies = tes_model_copy_count(model);
    bool *is_taken = tes_allocate((size_t)atoms, sizeof *is_taken), holds = true,
         changes_lj = false;
    for (int64_t k = 0; k < system->offsets.count; k++)
        if (system->offsets.at[k].nb_set == 0 && !system->offsets.at[k].of_exception)
            is_taken[system->offsets.at[k].target] = true;
    tes_nb_set *set = &values->first_set;
    *set = model->nb_set[0];
    for (int64_t k = 0; k < revision->changed.count && holds; k++) {
        const int64_t id = revision->changed.at[k];
        const double *row = revision->before.at + 3 * k;
        const tes_input_nonbonded before = {row[0], row[1], row[2]},
                                  after = system->charges[0].at[id];
        const tes_revised_particle particle = {id, tes_nb_params_of(&after)};
        holds = !is_taken[id];
        is_taken[id] = true;
        TES_APPEND(values->particles, particle);
        replace_moments(set, tes_nb_params_of(&before), particle.nb_params, (double)copies);
        changes_lj |= before.sigma != after.sigma || before.epsilon != after.epsilon;
        if (before.epsilon == 0 && after.epsilon != 0)
            set->lj_share = fmin(set->lj_share + 1 / (double)atoms, 1);
    }
    free(is_taken);
    if (changes_lj && !set->settings.no_direct) set->tail = tes_tail_of(system, 0, copies);
    return holds && !gains_a_force(model->nb_set, set);
}

static bool revise(const tes_model *model, const tes_system *system, const tes_revision *revision,
                   tes_new_values *values)
{
    const int force = revision->items.force;
    if (model->forces[force].atm) return false;
    switch (revision->items.kind) {
    case TES_NONBONDED_PARTICLES: return revise_particles(model, system, revision, values);
    case TES_NONBONDED_EXCEPTIONS:
        return !has_exception_offsets(system, force) && revise_terms(model, revision, values);
    case TES_BONDED_TERMS:
    case TES_TORSION_TERMS: return revise_terms(model, revision, values);
    case TES_CUSTOM_ITEMS:
        return find_term_force(system, force, &(int64_t){0}) &&
               revise_terms(model, revision, values);
    case TES_FUNCTION_VALUES: return revise_function(model, system, revision, values);
    case TES_SHAPE_PARTICLES:
    case TES_SHAPE_FORCE_CONSTANT: return revise_shape(model, system, revision, values);
    case TES_MAP_VALUES:
        COPY_ONCE(values->map_nodes, system->map_nodes.at, system->map_nodes.count);
        return true;
    default: return false;
    }
}

bool tes_find_new_values(const tes_model *model, const tes_system *revised,
                         const tes_revision *revisions, int count, tes_new_values *values)
{
    tes_interner lists = {0};
    bool holds = true;
    for (int k = 0; k < count && holds; k++) {
        const int key[] = {revisions[k].items.force, revisions[k].items.part};
        holds = tes_intern(&lists, key, sizeof key) == k &&
                revise(model, revised, &revisions[k], values);
    }
    free(tes_interner_finish(&lists));
    return holds;
}

void tes_new_values_free(tes_new_values *values)
{
    free(values->term_types.at);
    free(values->map_nodes.at);
    free(values->params.at);
    free(values->particles.at);
}
