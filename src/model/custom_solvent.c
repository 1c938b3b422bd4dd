/* A CustomGBForce's expressions, as the programs of the stages in model/solvent.h. */
#include <stdlib.h>

#include "formula/derive.h"
#include "model/customs.h"

/* Nodes. The atoms' values after the first are written out in terms of that one. */
typedef struct {
    tes_draft *draft;
    tes_graph *graph;
    tes_solvent_form form;
    int32_t integrand[2]; /* Of a pair's first atom, and of its second. */
    int32_t value[TES_MOST_SOLVENT_VALUES];
    int32_t own_energy, pair_energy;
} sketch;

/* Counted from its first parameter. */
static int32_t trait(const sketch *s, int atom, int column)
{
    return tes_input_node(s->graph, TES_OWN + atom, TES_FIRST_PARAMETER + column);
}

static int32_t variable(const sketch *s, int number)
{
    return tes_input_node(s->graph, TES_VARIABLES, number);
}

/* It knows so many values. Particle 1 is the pair's atom `first`. */
static tes_status parse_pair(const sketch *s, const tes_definition *text, int values, int first,
                             int32_t *root, tes_error *err)
{
    const tes_custom *custom = s->draft->custom;
    tes_scope scope = tes_draft_inner_scope(s->draft);
    tes_draft_bind(&scope, "r", 0, variable(s, TES_DISTANCE));
    for (int particle = 0; particle < 2; particle++)
        for (int k = 0; k < s->form.parameters + values; k++) {
            const tes_definition *name = k < s->form.parameters
                                             ? &custom->item_parameters.at[k]
                                             : &custom->computed.at[k - s->form.parameters];
            tes_draft_bind(&scope, name->name, particle + 1, trait(s, particle ^ first, k));
        }
    const tes_status status = tes_draft_parse(s->draft, &scope, text, root, err);
    tes_inner_scope_free(&scope);
    if (status == TES_OK && text->summation == TES_OVER_INCLUDED && custom->exclusions.count > 0) {
        const int32_t included = variable(s, TES_PAIR_INCLUDED);
        *root = TES_NODE(s->graph, SELECT, included, *root, tes_constant_node(s->graph, 0));
    }
    return status;
}

static tes_status parse_atom(const sketch *s, const tes_definition *text, int values, int32_t *root,
                             tes_error *err)
{
    const tes_custom *custom = s->draft->custom;
    tes_scope scope = tes_draft_inner_scope(s->draft);
    for (int axis = 0; axis < 3; axis++)
        tes_draft_bind(&scope, (char[]){(char)('x' + axis), 0}, 0, variable(s, axis));
    for (int k = 0; k < s->form.parameters; k++)
        tes_draft_bind(&scope, custom->item_parameters.at[k].name, 0, trait(s, 0, k));
    for (int k = 0; k < values; k++)
        tes_draft_bind(&scope, custom->computed.at[k].name, 0, s->value[k]);
    const tes_status status = tes_draft_parse(s->draft, &scope, text, root, err);
    tes_inner_scope_free(&scope);
    return status;
}

static tes_status parse(sketch *s, tes_error *err)
{
    const tes_custom *custom = s->draft->custom;
    s->integrand[0] = s->integrand[1] = s->own_energy = s->pair_energy =
        tes_constant_node(s->graph, 0);
    s->value[0] = trait(s, 0, s->form.parameters);
    for (int first = 0; first < 2 && s->form.values > 0; first++)
        TES_TRY(parse_pair(s, custom->computed.at, 0, first, &s->integrand[first], err));
    for (int k = 1; k < s->form.values; k++)
        TES_TRY(parse_atom(s, &custom->computed.at[k], k, &s->value[k], err));
    for (int64_t k = 0; k < custom->energy_terms.count; k++) {
        const tes_definition *text = &custom->energy_terms.at[k];
        const bool is_own = text->summation == TES_OVER_ONE;
        int32_t term, *sum = is_own ? &s->own_energy : &s->pair_energy;
        TES_TRY(is_own ? parse_atom(s, text, s->form.values, &term, err)
                       : parse_pair(s, text, s->form.values, 0, &term, err));
        *sum = TES_NODE(s->graph, ADD, *sum, term);
    }
    return TES_OK;
}

static int32_t slope_of(const sketch *s, int32_t root, int32_t input, double factor)
{
    return tes_derive(s->graph, root, input, tes_constant_node(s->graph, factor));
}

/* The forces and the derivatives by parameters are those of `work`. */
static tes_program compile_pair(const sketch *s, int32_t energy, int32_t work, const int32_t *sums,
                                int count)
{
    const int32_t r = variable(s, TES_DISTANCE);
    int32_t root[TES_SOLVENT_OUTPUTS] = {tes_constant_node(s->graph, 1), energy};
    root[TES_SWEPT_FORCE] = tes_derive(
        s->graph, work, r, tes_scaled_node(s->graph, -1, tes_power_node(s->graph, r, -1)));
    for (int k = 0; k < count; k++) root[TES_SWEPT_SUMS + k] = sums[k];
    tes_draft_derive(s->draft, work, root + TES_SWEPT_SUMS + count);
    return tes_draft_compile(s->draft, root, TES_SWEPT_SUMS + count + s->form.derivatives, true);
}

static tes_program compile_values(const sketch *s)
{
    int32_t root[1 + TES_MOST_SOLVENT_VALUES] = {tes_constant_node(s->graph, 1)};
    const int32_t integral = variable(s, TES_FIRST_SUM);
    for (int k = 0; k < s->form.values; k++)
        root[1 + k] = tes_substitute(s->graph, s->value[k], s->value[0], integral);
    return tes_draft_compile(s->draft, root, 1 + s->form.values, false);
}

static tes_program compile_energies(const sketch *s)
{
    int32_t sums[2 * TES_MOST_SOLVENT_VALUES];
    for (int k = 0; k < 2 * s->form.sums; k++)
        sums[k] = slope_of(s, s->pair_energy,
                           trait(s, k / s->form.sums, s->form.parameters + k % s->form.sums), 1);
    return compile_pair(s, s->pair_energy, s->pair_energy, sums, 2 * s->form.sums);
}

/* To first order, the pairs' energy is each value times its sum. */
static tes_program compile_slopes(const sketch *s)
{
    int32_t root[TES_SOLVENT_OUTPUTS] = {tes_constant_node(s->graph, 1), s->own_energy};
    int32_t work = s->own_energy;
    for (int k = 0; k < s->form.values; k++) {
        const int32_t sum = variable(s, TES_FIRST_SUM + k);
        work = TES_NODE(s->graph, ADD, work, TES_NODE(s->graph, MULTIPLY, sum, s->value[k]));
    }
    for (int axis = 0; axis < 3; axis++)
        root[TES_SWEPT_FORCE + axis] = slope_of(s, work, variable(s, axis), -1);
    root[TES_SWEPT_SLOPE] = slope_of(s, work, s->value[0], 1);
    tes_draft_derive(s->draft, work, root + TES_SWEPT_DERIVATIVES);
    return tes_draft_compile(s->draft, root, TES_SWEPT_DERIVATIVES + s->form.derivatives, false);
}

/* And the whole energy is each integral times its slope. */
static tes_program compile_chain(const sketch *s)
{
    int32_t part[2];
    for (int atom = 0; atom < 2; atom++) {
        const int32_t slope = tes_input_node(s->graph, TES_OWN + atom, TES_SLOPE_TRAIT);
        part[atom] = TES_NODE(s->graph, MULTIPLY, slope, s->integrand[atom]);
    }
    const int32_t work = TES_NODE(s->graph, ADD, part[0], part[1]);
    return compile_pair(s, tes_constant_node(s->graph, 0), work, NULL, 0);
}

static bool names_coordinates(const sketch *s)
{
    const int32_t coordinate[] = {variable(s, 0), variable(s, 1), variable(s, 2)};
    bool *needed = tes_allocate((size_t)tes_graph_size(s->graph), sizeof *needed);
    int32_t root[1 + TES_MOST_SOLVENT_VALUES] = {s->own_energy};
    for (int k = 0; k < s->form.values; k++) root[1 + k] = s->value[k];
    tes_mark_needed(s->graph, root, 1 + s->form.values, needed);
    const bool names = needed[coordinate[0]] || needed[coordinate[1]] || needed[coordinate[2]];
    free(needed);
    return names;
}

static tes_status check_shape(const tes_draft *draft, tes_error *err)
{
    const tes_custom *custom = draft->custom;
    if (custom->item_parameters.count > TES_MOST_SOLVENT_PARAMETERS ||
        custom->computed.count > TES_MOST_SOLVENT_VALUES)
        return TES_DRAFT_FAIL(
            draft, "it may have at most %d per-particle parameters and %d computed values",
            TES_MOST_SOLVENT_PARAMETERS, TES_MOST_SOLVENT_VALUES);
    for (int k = 0; k < custom->computed.count; k++)
        if ((custom->computed.at[k].summation == TES_OVER_ONE) == (k == 0))
            return TES_DRAFT_FAIL(
                draft,
                "its first computed value must be a sum over pairs and the others "
                "SingleParticle, which %.64s is not",
                custom->computed.at[k].name);
    return TES_OK;
}

tes_status tes_compile_solvent(tes_draft *draft, bool counts, bool tiled, tes_solvent *solvent,
                               tes_error *err)
{
    TES_TRY(check_shape(draft, err));
    const int parameters = (int)draft->custom->item_parameters.count,
              values = (int)draft->custom->computed.count;
    solvent->form = (tes_solvent_form){.parameters = parameters,
                                       .values = values,
                                       .width = (parameters + values + 4) / 4 * 4,
                                       .sums = tes_max(values, 1),
                                       .is_custom = true,
                                       .derivatives = (int)draft->formulae->derivatives.count};
    sketch s = {.draft = draft, .graph = &draft->graph, .form = solvent->form};
    TES_TRY(parse(&s, err));
    if (!counts) return TES_OK;
    if (tiled && names_coordinates(&s))
        return TES_DRAFT_FAIL(draft, "%s",
                              "--replicate cannot tile a force that names coordinates");
    const int32_t zero = tes_constant_node(s.graph, 0);
    solvent->program[TES_SOLVENT_INTEGRALS] = compile_pair(&s, zero, zero, s.integrand, 2);
    solvent->program[TES_SOLVENT_VALUES] = compile_values(&s);
    solvent->program[TES_SOLVENT_ENERGIES] = compile_energies(&s);
    solvent->program[TES_SOLVENT_SLOPES] = compile_slopes(&s);
    solvent->program[TES_SOLVENT_CHAIN] = compile_chain(&s);
    return TES_OK;
}
