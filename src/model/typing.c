#include "model/typing.h"

#include "base/intern.h"

/* In nm. A wider halo is the cheaper way to hold a term up to this, or up to the cutoff. */
static const double LONGEST_NEAR_TERM = 1.2;

/* Every rank handles the whole roll, so many long terms are better served by a wide halo too. */
enum { MOST_FAR_TERMS = 1000 };

double tes_term_span(const tes_state *state, const tes_input_term *term, int32_t ends[2])
{
    const tes_dvec *position = state->positions.at;
    tes_dvec x[TES_TERM_ATOMS] = {{0, 0, 0}};
    double span = 0;
    ends[0] = ends[1] = term->atom[0];
    for (int a = 1; a < tes_term_size(term->type.kind); a++) {
        const tes_dvec step = tes_subtract(position[term->atom[a]], position[term->atom[a - 1]]);
        x[a] = tes_add(
            x[a - 1], term->type.periodic ? tes_box_nearest(&state->box, step, (int[3]){0}) : step);
        for (int b = 0; b < a; b++) {
            const double apart = tes_length(tes_subtract(x[a], x[b]));
            if (apart <= span) continue;
            span = apart;
            ends[0] = term->atom[b];
            ends[1] = term->atom[a];
        }
    }
    return span;
}

bool tes_term_is_near(const tes_input *input, const tes_input_term *term)
{
    double longest = LONGEST_NEAR_TERM;
    for (int k = 0; k < input->system.layers; k++)
        if (input->system.nonbonded[k].method != TES_NO_CUTOFF)
            longest = fmax(longest, input->system.nonbonded[k].cutoff);
    return tes_term_span(&input->state, term, (int32_t[2]){0}) <= longest;
}

static bool is_rigid(const tes_input_term *term, const tes_standing *of, const tes_shape *shapes)
{
    const int32_t i = term->atom[0], j = term->atom[1];
    if (tes_term_size(term->type.kind) != 2 || of[i].anchor != of[j].anchor) return false;
    const int layout = shapes[of[i].shape].layout;
    return of[i].member == 0 || of[j].member == 0 || layout == TES_LAYOUT_SETTLE ||
           layout == TES_LAYOUT_TRIANGLE;
}

static int set_of(const tes_input_term *term, const tes_standing *of, const tes_model *model)
{
    const tes_term_type *type = &term->type;
    if (type->kind == TES_TERM_MAP) return TES_SET_MAPS;
    if (type->kind == TES_TERM_LINK) return TES_SET_LINKS;
    if (type->kind == TES_TERM_FRAME) return TES_SET_FRAMES;
    if (type->kind == TES_TERM_MEMBER) return TES_SET_MEMBERS;
    if (type->kind >= TES_TERM_CUSTOM)
        return tes_term_size(type->kind) > 4 ? TES_SET_LONG_CUSTOM : TES_SET_CUSTOM;
    if (type->kind == TES_TERM_EXCEPTION) {
        const bool has_mesh = model->layer[type->layer].settings.method >= TES_EWALD;
        if (!has_mesh && type->parameter[0] == 0 && type->parameter[2] == 0 &&
            type->parameter[3] == 0)
            return TES_SET_NONE;
        if (type->layer > 0) return TES_SET_LAYER_1 + type->layer - 1;
    }
    return is_rigid(term, of, model->topology.shape) ? TES_SET_RIGID : TES_SET_COMMON;
}

tes_typed_term *tes_type_terms(const tes_input *input, const tes_grouping *grouping,
                               tes_model *model)
{
    const tes_input_term *term = input->system.terms.at;
    const int64_t terms = input->system.terms.count, copies = tes_model_copy_count(model);
    const double longest = fmax(tes_model_cutoff(model), LONGEST_NEAR_TERM);
    tes_typed_term *typed = tes_allocate((size_t)terms, sizeof *typed);
    tes_interner types = {0};
    int64_t far = 0;
    for (int64_t k = 0; k < terms; k++) {
        typed[k].type = tes_intern(&types, &term[k].type, sizeof term[k].type);
        model->has_periodic_terms |= term[k].type.periodic && term[k].type.kind < TES_TERM_CUSTOM;
        typed[k].set = (int16_t)set_of(&term[k], grouping->of, model);
        typed[k].is_far = typed[k].set == TES_SET_COMMON &&
                          tes_term_span(&input->state, &term[k], (int32_t[2]){0}) > longest;
        far += typed[k].is_far ? copies : 0;
    }
    for (int64_t k = 0; k < terms; k++) {
        typed[k].is_far &= far <= MOST_FAR_TERMS;
        if (typed[k].is_far) typed[k].set = TES_SET_NONE;
        if (typed[k].set != TES_SET_NONE) model->set_size[typed[k].set] += copies;
    }
    model->sizes.term_type = (int32_t)types.ends.count;
    model->topology.term_type = tes_interner_finish(&types);
    return typed;
}
