#include "model/cvs/trees.h"

#include <stdlib.h>
#include <string.h>

#include "system/ellipsoid_input.h"

/* The limits for all copies together. Passes and sums have 32-bit counts, and exact sums take
 * limbs. */
static const double MOST_MEMBERS = 2e9, MOST_SUMS = 1e8;

static tes_cv_kind kind_of_custom(tes_custom_kind kind)
{
    switch (kind) {
    case TES_CUSTOM_CV: return TES_CV_OF_CVS;
    case TES_BUILT_IN_RMSD: return TES_CV_RMSD;
    case TES_BUILT_IN_GYRATION: return TES_CV_GYRATION;
    case TES_BUILT_IN_ORIENTATION: return TES_CV_ORIENTATION;
    default: return kind >= TES_CUSTOM_NONBONDED ? TES_CV_OF_PAIRS : TES_CV_OF_TERMS;
    }
}

typedef struct {
    tes_cv_kind kind;
    bool asks_for_derivatives;
} force_traits;

static force_traits *traits_of_forces(const tes_system *system)
{
    force_traits *traits = tes_allocate((size_t)system->forces.count, sizeof *traits);
    for (int64_t k = 0; k < system->forces.count; k++)
        traits[k].kind = system->forces.at[k].plugin ? TES_CV_OF_PAIRS : TES_CV_OF_TERMS;
    for (int k = 0; k < system->nb_sets; k++)
        traits[system->nonbonded[k].force].kind = TES_CV_OF_PAIRS;
    if (system->ellipsoids) traits[system->ellipsoids->settings.force].kind = TES_CV_OF_PAIRS;
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        const tes_custom *custom = &system->custom_forces.at[k];
        traits[custom->force] =
            (force_traits){kind_of_custom(custom->kind), custom->derivatives.count > 0};
    }
    return traits;
}

/* As in OpenMM, a CV's derivatives count only if its CustomCVForce asks for some itself. */
static int32_t add_node(const force_traits *traits, int force, int parent, tes_formulae *formulae)
{
    tes_cvs *cvs = &formulae->cvs;
    tes_cv cv = {.kind = (int32_t)traits[force].kind,
                 .force = force,
                 .parent = parent,
                 .derives =
                     parent < 0 || (cvs->nodes.at[parent].derives &&
                                    traits[cvs->nodes.at[parent].force].asks_for_derivatives)};
    int *sums = cv.kind >= TES_CV_OF_PAIRS ? &cvs->shared_sums : &cvs->own_sums;
    cv.first_sum = *sums;
    *sums += tes_cv_is_shape(&cv) ? TES_SHAPE_SUMS
                                  : TES_CV_DERIVATIVES + (int)formulae->derivatives.count;
    const int32_t node = (int32_t)cvs->nodes.count;
    TES_APPEND(cvs->nodes, cv);
    if (parent < 0) TES_APPEND(cvs->roots, node);
    for (int above = node; above >= 0; above = cvs->nodes.at[above].parent)
        cvs->nodes.at[above].end = node + 1;
    return node;
}

/* The inner forces follow the System's in the order of the file, which is the nodes' too. */
int32_t *tes_list_cvs(const tes_system *system, uint32_t groups, tes_formulae *formulae)
{
    const tes_force *force = system->forces.at;
    const int count = (int)system->forces.count;
    force_traits *traits = traits_of_forces(system);
    int32_t *node = tes_allocate((size_t)count, sizeof *node);
    for (int k = 0; k < count; k++) node[k] = -1;
    int first_inner = 0;
    while (first_inner < count && !force[first_inner].owner) first_inner++;
    for (int root = 0, inner = first_inner; root < first_inner; root++) {
        const tes_cv_kind kind = traits[root].kind;
        if (kind == TES_CV_OF_TERMS || kind == TES_CV_OF_PAIRS) continue;
        const bool counts = groups >> force[root].group & 1;
        if (counts) node[root] = add_node(traits, root, -1, formulae);
        for (;
             inner < count && (force[inner].owner == root + 1 || force[inner].owner > first_inner);
             inner++)
            if (counts)
                node[inner] = add_node(traits, inner, node[force[inner].owner - 1], formulae);
    }
    free(traits);
    return node;
}

void tes_add_cv_term_to(tes_cvs *cvs, tes_cv_term term, const int32_t *centres, int places)
{
    term.first_place = (int32_t)cvs->term_centres.count;
    for (int a = 0; a < places; a++) TES_APPEND(cvs->term_centres, centres[a]);
    if (term.kind >= TES_TERM_CUSTOM)
        TES_APPEND(cvs->custom_terms, term);
    else
        TES_APPEND(cvs->standard_terms, term);
}

void tes_add_cv_member(tes_cvs *cvs, int cv, int centre, tes_member member)
{
    TES_APPEND(cvs->members,
               ((tes_cv_member){
                   .place = member.atom, .cv = cv, .index = centre, .weight = member.weight}));
}

int32_t tes_lone_cv_centre(tes_cvs *cvs, int cv, tes_interner *lone_atoms, int first_centre,
                           int32_t atom)
{
    const int32_t centre = first_centre + tes_intern(lone_atoms, &atom, sizeof atom);
    if (centre == cvs->centres)
        tes_add_cv_member(cvs, cv, cvs->centres++, (tes_member){.atom = atom, .weight = 1});
    return centre;
}

bool tes_cv_term_can_be_tiled(const tes_input *input, const int32_t *atoms, int size)
{
    const tes_dvec *position = input->state.positions.at;
    for (int a = 1; a < size; a++)
        if (tes_length(tes_subtract(position[atoms[a]], position[atoms[a - 1]])) >
            tes_box_width(&input->state.box) / 4)
            return false;
    return true;
}

/* Takes the terms of one force, from `*next` on. */
static tes_status take_standard_terms(const tes_compiler *compiler, const tes_input_term **next,
                                      tes_error *err)
{
    const tes_system *system = &compiler->input->system;
    tes_cvs *cvs = &compiler->formulae->cvs;
    const int force = (*next)->type.force, cv = compiler->cv_of_force[force],
              first_centre = cvs->centres;
    tes_interner lone_atoms = {0};
    tes_rows rows = {0};
    tes_status status = TES_OK;
    for (const tes_input_term *end = system->terms.at + system->terms.count;
         *next < end && (*next)->type.force == force && status == TES_OK; ++*next) {
        const tes_input_term *given = *next;
        const int size = tes_term_size(given->type.kind);
        const tes_cv_term term = {.cv = cv,
                                  .kind = given->type.kind,
                                  .periodic = given->type.periodic,
                                  .first_parameter =
                                      tes_enter_row(&rows, compiler->formulae,
                                                    given->type.parameter, TES_TERM_PARAMETERS)};
        int32_t centres[TES_TERM_ATOMS];
        for (int a = 0; a < size; a++)
            centres[a] = tes_lone_cv_centre(cvs, cv, &lone_atoms, first_centre, given->atom[a]);
        tes_add_cv_term_to(cvs, term, centres, size);
        if (term.first_parameter < 0)
            status = TES_FAIL_AT(system, given->line,
                                 "the custom forces hold over %d numbers, which is the limit",
                                 TES_MOST_PARAMS);
        else if (compiler->copies > 1 && term.periodic &&
                 !tes_cv_term_can_be_tiled(compiler->input, given->atom, size))
            status = TES_FAIL_AT(system, given->line, "%s",
                                 "--replicate cannot tile this far-reaching periodic term");
    }
    free(tes_interner_finish(&lone_atoms));
    tes_rows_free(&rows);
    return status;
}

/* Until here, a member's place has been its atom. */
static void list_atoms(int64_t particles, tes_cvs *cvs)
{
    int32_t *place = tes_allocate((size_t)particles, sizeof *place);
    tes_cv_member *const first = cvs->members.at, *const end = first + cvs->members.count;
    for (const tes_cv_member *member = first; member < end; member++)
        if (member->place >= 0) place[member->place] = 1;
    for (int32_t atom = 0; atom < particles; atom++) {
        if (!place[atom]) continue;
        place[atom] = (int32_t)cvs->atoms.count;
        TES_APPEND(cvs->atoms, atom);
    }
    for (tes_cv_member *member = first; member < end; member++)
        if (member->place >= 0) member->place = place[member->place];
    free(place);
}

static tes_status check_tiling(const tes_compiler *compiler, tes_error *err)
{
    const tes_system *system = &compiler->input->system;
    const tes_cvs *cvs = &compiler->formulae->cvs;
    for (int64_t k = 0; k < cvs->nodes.count && compiler->copies > 1; k++) {
        const tes_force *force = &system->forces.at[cvs->nodes.at[k].force];
        if (cvs->nodes.at[k].kind == TES_CV_OF_PAIRS)
            return TES_FAIL_AT(
                system, force->line,
                "--replicate cannot tile the collective variable %s, since a %s joins the copies",
                force->name, force->type);
    }
    const double items = (double)(cvs->members.count + cvs->term_centres.count),
                 sums = cvs->shared_sums + cvs->own_sums + 3.0 * cvs->centres;
    if (items * compiler->copies <= MOST_MEMBERS && sums * compiler->copies <= MOST_SUMS)
        return TES_OK;
    return TES_FAIL(
        err, TES_EINPUT,
        "%s: the collective variables would take over %g atoms or %g sums, which is the "
        "limit",
        system->path, MOST_MEMBERS, MOST_SUMS);
}

tes_status tes_finish_cv_trees(const tes_compiler *compiler, tes_error *err)
{
    const tes_system *system = &compiler->input->system;
    tes_cvs *cvs = &compiler->formulae->cvs;
    if (cvs->nodes.count == 0) return TES_OK;
    for (int64_t k = 0; k < system->terms.count;) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind != TES_TERM_EXCEPTION && compiler->cv_of_force[term->type.force] >= 0)
            TES_TRY(take_standard_terms(compiler, &term, err));
        else
            term++;
        k = term - system->terms.at;
    }
    tes_pad_cv_members(cvs, -1);
    if (cvs->members.count > 0) list_atoms(system->particles.count, cvs);
    return check_tiling(compiler, err);
}

/* Only the host can work out a long-range correction, and a CV needs it at every step. */
tes_status tes_check_cv_schedules(const tes_system *system, const tes_model *model, tes_error *err)
{
    const tes_formulae *formulae = &model->formulae;
    for (int64_t p = 0; p < formulae->pairs.count; p++) {
        const tes_pair_formula *pair = &formulae->pairs.at[p];
        const tes_force *force = &system->forces.at[pair->descriptor.force];
        for (int64_t k = 0; k < model->live_parameters.schedules.count; k++) {
            const int parameter = model->live_parameters.schedules.at[k].parameter;
            if (force->owner && pair->has_tail &&
                tes_program_reads(&formulae->code, &pair->program, parameter))
                return TES_FAIL_AT(system, force->line,
                                   "--schedule is not supported for %s, since the long-range "
                                   "correction of the collective variable %s depends on it",
                                   system->parameters.at[parameter].name, force->name);
        }
    }
    return TES_OK;
}
