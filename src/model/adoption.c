/* Giving a running model the types, patterns and parameters of one that has been built anew.
 *
 * Structs are compared by their bytes. Padding can only make equal ones look different, which costs
 * a new simulation. */
#include <string.h>

#include "model/revision.h"

static bool have_same_bytes(const void *a, const void *b, int64_t count, size_t size)
{
    return count == 0 || memcmp(a, b, (size_t)count * size) == 0;
}

#define SAME(member) have_same_bytes(&a->member, &b->member, 1, sizeof a->member)
#define SAME_ARRAY(member)                 \
    (a->member.count == b->member.count && \
     have_same_bytes(a->member.at, b->member.at, a->member.count, sizeof *a->member.at))
#define SAME_TABLE(name)               \
    (a->sizes.name == b->sizes.name && \
     have_same_bytes(a->topology.name, b->topology.name, a->sizes.name, sizeof *a->topology.name))

static bool have_same_terms(const tes_term_formula *a, const tes_term_formula *b)
{
    return SAME(descriptor) && SAME(program) && SAME(passes);
}

static bool have_same_pairs(const tes_pair_formula *a, const tes_pair_formula *b)
{
    return SAME(program) && SAME(descriptor.force) && SAME(descriptor.custom_types) &&
           SAME(descriptor.first_row) && SAME(descriptor.row_width) &&
           SAME(descriptor.first_shared) && SAME(descriptor.shared_width) &&
           SAME(descriptor.is_shorter) && SAME(descriptor.inv_shell);
}

static bool have_same_cvs(const tes_cvs *a, const tes_cvs *b)
{
    return SAME_ARRAY(nodes) && SAME_ARRAY(atoms) && SAME_ARRAY(members) &&
           SAME_ARRAY(standard_terms) && SAME_ARRAY(custom_terms) && SAME_ARRAY(term_centres);
}

/* An ATMForce's tables are overwritten where they are. */
static bool have_like_atm(const tes_model *a, const tes_model *b)
{
#define SAME_COUNT(member) (a->member.count == b->member.count) &&
    return TES_ATM_ARRAYS(SAME_COUNT) SAME(formulae.atm.displaced) && SAME(formulae.atm.is_apart);
}

/* A GPU's kernels are compiled from all this. */
static bool have_same_kernels(const tes_formulae *a, const tes_formulae *b)
{
    bool same = SAME_ARRAY(code.step) && SAME_ARRAY(code.output) && SAME_ARRAY(code.table) &&
                SAME(terms.count) && SAME(pairs.count) && SAME(centres) &&
                SAME(centroid_terms.count) && SAME_ARRAY(centroid_members) &&
                SAME_ARRAY(many_body.forces) && have_same_cvs(&a->cvs, &b->cvs);
    for (int64_t k = 0; same && k < a->terms.count; k++)
        same = have_same_terms(&a->terms.at[k], &b->terms.at[k]);
    for (int64_t k = 0; same && k < a->pairs.count; k++)
        same = have_same_pairs(&a->pairs.at[k], &b->pairs.at[k]);
    return same;
}

static bool have_same_forces(const tes_nb_set *a, const tes_nb_set *b)
{
    return (a->loaded[0].squares > 0) == (b->loaded[0].squares > 0) &&
           (a->loaded[1].squares > 0) == (b->loaded[1].squares > 0) && SAME(varies) &&
           SAME(lj_varies) && SAME(settings.no_direct) && SAME(settings.has_multipass) &&
           SAME(stated_cutoff) && SAME(first_formula) && SAME(formulae) && SAME(gb.exists) &&
           SAME(gb.program) && SAME(gb.descriptor.width) && SAME(gb.descriptor.sums);
}

bool tes_model_can_adopt(const tes_model *model, const tes_model *fresh)
{
    const tes_model *a = model, *b = fresh;
    bool same = SAME(nb_sets) && SAME(set_size) && SAME(has_periodic_terms) && SAME(is_open) &&
                SAME(buffer_scale) && b->longest_term <= a->longest_term &&
                SAME(ellipsoids.exists) && SAME(sizes.far_term) && SAME_TABLE(global_atoms) &&
                SAME_TABLE(group_type) && SAME_TABLE(run_start) && SAME_TABLE(run_scaling_group) &&
                have_same_kernels(&a->formulae, &b->formulae) && have_like_atm(a, b);
    for (int k = 0; same && k < a->nb_sets; k++)
        same = have_same_forces(&a->nb_set[k], &b->nb_set[k]);
    return same;
}

static void swap_bytes(void *a, void *b, size_t bytes)
{
    for (char *left = a, *right = b; bytes > 0; bytes--, left++, right++) {
        const char own = *left;
        *left = *right;
        *right = own;
    }
}

#define SWAP(member) swap_bytes(&model->member, &fresh->member, sizeof model->member)

void tes_model_adopt(tes_model *model, tes_model *fresh)
{
    SWAP(terms);
    SWAP(patterns);
    SWAP(sizes);
    SWAP(topology);
    SWAP(formulae);
    SWAP(dt_limit);
    SWAP(ellipsoids);
    SWAP(live_parameters.offset_targets);
    SWAP(live_parameters.live_offsets);
    for (int k = 0; k < model->nb_sets; k++) {
        fresh->nb_set[k].settings = model->nb_set[k].settings; /* An open cutoff may have grown. */
        model->nb_set[k] = fresh->nb_set[k];
    }
    for (int k = 0; k < model->parameter_count; k++)
        model->formulae.params.at[k] = model->parameters[k].value;
}
