/* Custom forces on a few atoms or centres at a time. A CustomCVForce is compiled as one term, whose
 * coordinates are its collective variables. */
#include <stdlib.h>
#include <string.h>

#include "formula/derive.h"
#include "formula/geometry.h"
#include "model/atm/build.h"
#include "model/custom/compile.h"
#include "model/cvs/pair_terms.h"
#include "model/cvs/trees.h"
#include "model/topology/typing.h"

/* An ATMForce's variables are its states' energies. */
static bool has_variables(const tes_custom *custom)
{
    return custom->kind == TES_CUSTOM_CV || custom->kind == TES_CUSTOM_ATM;
}

static int places_of(const tes_custom *custom)
{
    return has_variables(custom) ? (int)custom->variables.count / 3 + 1 : custom->places;
}

static void bind_variables(tes_compiler *compiler)
{
    for (int k = 0; k < compiler->custom->variables.count; k++)
        tes_compiler_bind(
            &compiler->scope, compiler->custom->variables.at[k].name, 0,
            tes_input_node(&compiler->graph, TES_VARIABLES, TES_FIRST_COORDINATE + k));
}

static void bind_geometry(tes_compiler *compiler)
{
    const tes_custom *custom = compiler->custom;
    tes_scope *scope = &compiler->scope;
    tes_point_nodes point[TES_MOST_PLACES];
    for (int a = 0; a < custom->places; a++) point[a] = tes_place_nodes(scope->graph, a);
    if (custom->kind <= TES_CUSTOM_TORSION) {
        tes_compiler_bind(scope, custom->kind == TES_CUSTOM_BOND ? "r" : "theta", 0,
                          tes_measure_node(scope->graph, point, custom->places, custom->periodic));
        return;
    }
    for (int k = 0; k < 9 && custom->names_box; k++)
        tes_compiler_bind(scope, (char[]){(char)('a' + k / 3), (char)('x' + k % 3), 0}, 0,
                          tes_input_node(scope->graph, TES_VARIABLES, k));
    const bool is_external = custom->kind == TES_CUSTOM_EXTERNAL;
    scope->geometry = is_external ? TES_PERIODIC_DISTANCE : TES_ALL_GEOMETRY;
    for (int a = 0; a < custom->places; a++) {
        for (int axis = 0; axis < 3; axis++)
            tes_compiler_bind(scope, (char[]){(char)('x' + axis), 0}, is_external ? 0 : a + 1,
                              point[a].along[axis]);
        if (!is_external)
            tes_compiler_bind(scope, custom->kind == TES_CUSTOM_CENTROID ? "g" : "p", a + 1,
                              tes_place_meaning(scope->graph, a));
    }
}

/* Finds the outputs from the energy to the forces. */
static void find_outputs(tes_compiler *compiler, int32_t energy, int32_t *root)
{
    tes_graph *graph = &compiler->graph;
    const int components = 3 * places_of(compiler->custom),
              variables = TES_FIRST_COORDINATE + components;
    root[TES_TERM_ENERGY] = energy;
    int32_t force[TES_FIRST_COORDINATE + 3 * TES_MOST_PLACES];
    tes_find_gradient(graph, tes_scaled_node(graph, -1, energy), variables, force);
    if (has_variables(compiler->custom))
        for (int k = 0; k < TES_TENSOR; k++)
            root[TES_TERM_VIRIAL + k] = tes_constant_node(graph, 0);
    else
        tes_virial_nodes(graph, force, variables, root + TES_TERM_VIRIAL);
    memcpy(root + TES_TERM_FORCES, force + TES_FIRST_COORDINATE, (size_t)components * sizeof *root);
}

/* Systems may have a force for each restraint, and those are then compiled once. */
static void share_program(const tes_compiler *compiler, tes_term_formula *formula)
{
    tes_formulae *formulae = compiler->formulae;
    tes_code *code = &formulae->code;
    const tes_program own = formula->program;
    for (int k = 0; k < own.outputs; k++) {
        const tes_node output = {.source = formula->descriptor.is_absolute,
                                 .index = code->output.at[own.first_output + k]};
        TES_APPEND(code->step, output);
    }
    const int32_t number = tes_intern(&compiler->programs->programs, code->step.at + own.first_step,
                                      (size_t)(own.steps + own.outputs) * sizeof(tes_node));
    const bool is_new = number == compiler->programs->first_descriptor.count;
    if (is_new) TES_APPEND(compiler->programs->first_descriptor, (int32_t)formulae->terms.count);
    formula->descriptor.program_id = compiler->programs->first_descriptor.at[number];
    code->step.count = own.first_step + (is_new ? own.steps : 0);
    if (!is_new) formula->program = formulae->terms.at[formula->descriptor.program_id].program;
}

int32_t tes_add_term_formula(tes_compiler *compiler, int32_t *root, int places, bool is_absolute,
                             unsigned passes)
{
    tes_formulae *formulae = compiler->formulae;
    const int first_derivative = TES_TERM_FORCES + 3 * places,
              outputs = first_derivative + (int)formulae->derivatives.count;
    root[0] = tes_constant_node(&compiler->graph, 1);
    tes_compiler_derive(compiler, root[TES_TERM_ENERGY], root + first_derivative);
    tes_term_formula formula = {
        .descriptor = {compiler->custom->force, places, .is_absolute = is_absolute},
        .program = tes_compiler_compile(compiler, root, outputs, false)};
    share_program(compiler, &formula);
    TES_APPEND(formulae->terms, formula);
    formulae->terms.at[formula.descriptor.program_id].passes |= passes;
    return (int32_t)formulae->terms.count - 1;
}

static void add_member(const tes_compiler *compiler, int centre, tes_member member)
{
    const tes_input_term term = {.type = {.kind = TES_TERM_MEMBER,
                                          .force = compiler->custom->force,
                                          .parameter = {centre, member.weight}},
                                 .atom = {member.atom},
                                 .line = member.line};
    TES_APPEND(compiler->input->system.terms, term);
}

typedef struct {
    tes_compiler *compiler;
    tes_term_formula *formula;
    int cv; /* The force's node among the collective variables, or -1. */
    int first_centre;
    int first_atm_group;     /* See tes_take_atm_groups(). */
    tes_interner lone_atoms; /* The atoms that are centres, for a force without groups. */
    tes_rows rows;           /* Like terms share their parameters, and so their type. */
} term_builder;

static void add_centroid_term(term_builder *p, int64_t item, int32_t first_parameter)
{
    const tes_custom *custom = p->compiler->custom;
    tes_formulae *formulae = p->compiler->formulae;
    const tes_centroid_term centroid_term = {(int32_t)formulae->terms.count - 1, first_parameter,
                                             (int32_t)formulae->centroid_members.count};
    TES_APPEND(formulae->centroid_terms, centroid_term);
    p->formula->passes |= 1U << TES_CUSTOM_CENTROID_TERMS;
    for (int a = 0; a < custom->places; a++) {
        const int32_t given = custom->atoms.at[item * custom->places + a];
        const int centre =
            p->first_centre + (custom->kind == TES_CUSTOM_CENTROID
                                   ? given
                                   : tes_intern(&p->lone_atoms, &given, sizeof given));
        if (centre == formulae->centres)
            add_member(p->compiler, formulae->centres++,
                       (tes_member){given, 0, 1, custom->lines.at[item]});
        TES_APPEND(formulae->centroid_members, centre);
    }
}

static tes_status add_cv_term(term_builder *p, int64_t item, int32_t first_parameter, bool tiled,
                              tes_error *err)
{
    const tes_custom *custom = p->compiler->custom;
    tes_formulae *formulae = p->compiler->formulae;
    const int32_t *given = custom->atoms.at + item * custom->places;
    const bool has_groups = custom->kind == TES_CUSTOM_CENTROID;
    if (tiled && custom->periodic &&
        (has_groups || !tes_cv_term_can_be_tiled(p->compiler->input, given, custom->places)))
        return TES_COMPILER_FAIL(p->compiler, "%s",
                                 "--replicate cannot tile its far-reaching periodic terms");
    int32_t centres[TES_MOST_PLACES];
    for (int a = 0; a < custom->places; a++)
        centres[a] = has_groups ? p->first_centre + given[a]
                                : tes_lone_cv_centre(&formulae->cvs, p->cv, &p->lone_atoms,
                                                     p->first_centre, given[a]);
    const tes_cv_term term = {.cv = p->cv,
                              .kind = TES_TERM_CUSTOM,
                              .descriptor = (int32_t)formulae->terms.count - 1,
                              .first_parameter = first_parameter};
    tes_add_cv_term_to(&formulae->cvs, term, centres, custom->places);
    p->formula->passes |= 1U << TES_CUSTOM_CV_TERMS;
    return TES_OK;
}

/* False if the term is not one that an ATMForce evaluates in each state. */
static bool add_atm_term(term_builder *p, int64_t item, int32_t first_parameter)
{
    const tes_custom *custom = p->compiler->custom;
    tes_formulae *formulae = p->compiler->formulae;
    const int32_t *given = custom->atoms.at + item * custom->places;
    const tes_atm_term term = {.kind = TES_TERM_CUSTOM,
                               .descriptor = (int32_t)formulae->terms.count - 1,
                               .first_parameter = first_parameter};
    if (p->first_atm_group >= 0)
        tes_add_atm_centroid_term(&formulae->atm, term, p->first_atm_group, given, custom->places);
    else if (p->compiler->input->system.forces.at[custom->force].atm &&
             custom->kind != TES_CUSTOM_CENTROID &&
             tes_atm_takes_atoms(&formulae->atm, given, custom->places))
        tes_add_atm_term_of(&formulae->atm, term, given, custom->places);
    else
        return false;
    p->formula->passes |= 1U << TES_CUSTOM_ATM_TERMS;
    return true;
}

static tes_status add_item(term_builder *p, int64_t item, bool tiled, tes_error *err)
{
    const tes_custom *custom = p->compiler->custom;
    tes_input *input = p->compiler->input;
    int32_t first_parameter;
    const int64_t count =
        custom->item_parameters.count * (custom->kind == TES_CUSTOM_PAIR_TERMS ? 2 : 1);
    TES_TRY(tes_compiler_enter_row(p->compiler, &p->rows,
                                   count ? custom->values.at + item * count : NULL, count,
                                   &first_parameter, err));
    if (p->cv >= 0) return add_cv_term(p, item, first_parameter, tiled, err);
    if (add_atm_term(p, item, first_parameter)) return TES_OK;
    if (custom->kind != TES_CUSTOM_CENTROID && custom->places <= TES_TERM_ATOMS) {
        tes_input_term term = {
            .type = {.kind = TES_TERM_CUSTOM + custom->places - 1,
                     .force = custom->force,
                     .parameter = {(double)p->compiler->formulae->terms.count - 1, first_parameter},
                     .periodic = custom->periodic},
            .line = custom->lines.at[item]};
        memcpy(term.atom, custom->atoms.at + item * custom->places,
               (size_t)custom->places * sizeof *term.atom);
        if (tes_term_is_near(input, &term)) {
            TES_APPEND(input->system.terms, term);
            p->formula->passes |= 1U << TES_CUSTOM_TERMS;
            return TES_OK;
        }
    }
    if (tiled && custom->periodic)
        return TES_COMPILER_FAIL(p->compiler, "%s",
                                 "--replicate cannot tile its far-reaching periodic terms");
    add_centroid_term(p, item, first_parameter);
    return TES_OK;
}

static tes_status add_items(tes_compiler *compiler, int descriptor_index, bool tiled,
                            tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    tes_formulae *formulae = compiler->formulae;
    const int cv = compiler->cv_of_force[custom->force];
    int *centres = cv >= 0 ? &formulae->cvs.centres : &formulae->centres;
    term_builder p = {.compiler = compiler,
                      .formula = &formulae->terms.at[descriptor_index],
                      .cv = cv,
                      .first_centre = *centres,
                      .first_atm_group = compiler->input->system.forces.at[custom->force].atm
                                             ? tes_take_atm_groups(&formulae->atm, custom)
                                             : -1};
    if (p.first_atm_group < 0) *centres += (int)custom->set_lines.count;
    for (int64_t k = 0; k < custom->members.count && p.first_atm_group < 0; k++) {
        const tes_member member = custom->members.at[k];
        if (cv >= 0)
            tes_add_cv_member(&formulae->cvs, cv, p.first_centre + member.set, member);
        else
            add_member(compiler, p.first_centre + member.set, member);
    }
    tes_status status = TES_OK;
    for (int64_t item = 0; item < custom->lines.count && status == TES_OK; item++)
        status = add_item(&p, item, tiled, err);
    free(tes_interner_finish(&p.lone_atoms));
    tes_rows_free(&p.rows);
    return status;
}

static tes_status parse(tes_compiler *compiler, int32_t *energy, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    if (custom->kind == TES_CUSTOM_PAIR_TERMS) return tes_parse_pair_term(compiler, energy, err);
    for (int k = 0; k < custom->item_parameters.count; k++)
        tes_compiler_bind(&compiler->scope, custom->item_parameters.at[k].name, 0,
                          tes_input_node(&compiler->graph, TES_OWN, k));
    (has_variables(custom) ? bind_variables : bind_geometry)(compiler);
    return tes_compiler_parse(compiler, &compiler->scope, NULL, energy, err);
}

tes_status tes_take_custom_terms(tes_compiler *compiler, bool counts, bool tiled, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    const bool is_of_cvs = has_variables(custom);
    int32_t energy;
    TES_TRY(parse(compiler, &energy, err));
    if (!counts || (custom->lines.count == 0 && !is_of_cvs)) return TES_OK;
    if (tiled && !is_of_cvs && compiler->scope.names_a_variable)
        return TES_COMPILER_FAIL(compiler, "%s",
                                 "--replicate cannot tile a force that names coordinates");

    const tes_formula_pass own_pass =
        custom->kind == TES_CUSTOM_ATM ? TES_ATM_WEIGHTS : TES_CV_TREES;
    int32_t root[TES_TERM_OUTPUTS];
    find_outputs(compiler, energy, root);
    const int32_t descriptor =
        tes_add_term_formula(compiler, root, places_of(custom), compiler->scope.names_a_variable,
                             is_of_cvs ? 1U << own_pass : 0);
    tes_formulae *formulae = compiler->formulae;
    if (!is_of_cvs)
        return add_items(compiler, formulae->terms.at[descriptor].descriptor.program_id, tiled,
                         err);
    if (custom->kind == TES_CUSTOM_ATM) return tes_start_atm(compiler, energy, err);
    formulae->cvs.nodes.at[compiler->cv_of_force[custom->force]].descriptor = descriptor;
    return TES_OK;
}
