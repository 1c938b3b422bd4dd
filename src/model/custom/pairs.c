/* The CustomNonbondedForces of one nonbonded set: their custom types, formulae and tables. */
#include <stdlib.h>
#include <string.h>

#include "formula/derive.h"
#include "formula/hoist.h"
#include "formula/laurent.h"
#include "model/custom/compile.h"
#include "model/custom/symmetry.h"
#include "model/custom/tail_terms.h"
#include "model/ewald/rule.h"

/* Past this, a table for every two custom types would outgrow the caches, and is not made. */
enum { MOST_TABULATED_CUSTOM_TYPES = 512 };

/* The fraction of the cutoff, or of 1 nm, at which pairs are tried out. */
static const double TRIAL_DISTANCE = 0.31;

typedef struct {
    tes_nb_index *nb_index;
    int custom_types;
    int32_t *first_atom;
    int32_t first_population;
    bool *is_active; /* Whether any of the forces acts on the custom type. */
    bool has_absent; /* Whether the last type has no pairs. It is for an ATMForce's displaced atoms.
                      */
} type_table;

/* Splits the custom types by one more force: atoms keep a common type as long as their parameters
 * and interaction groups are the same. */
static void refine(tes_nb_index *nb_index, int64_t atoms, const tes_custom *custom)
{
    tes_interner seen = {0};
    const size_t width = (size_t)custom->item_parameters.count;
    double *key = tes_allocate(width + 1, sizeof *key);
    int32_t *sets = tes_allocate((size_t)atoms, sizeof *sets);
    for (int64_t k = 0; k < custom->members.count; k++) {
        const tes_member *member = &custom->members.at[k];
        sets[member->atom] = 1 + tes_intern(&seen, (int32_t[]){sets[member->atom], member->set},
                                            2 * sizeof(int32_t));
    }
    free(tes_interner_finish(&seen));
    seen = (tes_interner){0};
    for (int64_t i = 0; i < atoms; i++) {
        memcpy(key, (int32_t[]){nb_index[i].custom_type, sets[i]}, sizeof *key);
        for (size_t k = 0; k < width; k++) key[k + 1] = custom->values.at[(size_t)i * width + k];
        nb_index[i].custom_type = tes_intern(&seen, key, (width + 1) * sizeof *key);
    }
    free(tes_interner_finish(&seen));
    free(sets);
    free(key);
}

static tes_status find_custom_types(const tes_compiler *compilers, int count, type_table *c,
                                    tes_error *err)
{
    const int64_t atoms = compilers->input->system.particles.count;
    for (int k = 0; k < count; k++) refine(c->nb_index, atoms, compilers[k].custom);
    c->first_atom = tes_allocate((size_t)atoms + 1, sizeof *c->first_atom);
    for (int32_t i = 0; i < atoms; i++)
        if (c->nb_index[i].custom_type == c->custom_types) c->first_atom[c->custom_types++] = i;
    c->has_absent = compilers->input->system.forces.at[compilers->custom->force].atm &&
                    compilers->formulae->atm.displaced > 0;
    c->custom_types += c->has_absent;
    c->is_active = tes_allocate((size_t)c->custom_types, sizeof *c->is_active);
    TES_TRY(tes_compiler_reserve(compilers, c->custom_types, &c->first_population, err));
    for (int64_t i = 0; i < atoms; i++)
        compilers->formulae->params.at[c->first_population + c->nb_index[i].custom_type] +=
            (double)tes_instances_of(&compilers->input->system.repeats, i);
    return TES_OK;
}

/* A row holds the parameters, whether the type is present if one is not, and then one number for
 * the interaction groups, if any. */
static tes_status fill_rows(const tes_compiler *compiler, const type_table *c,
                            tes_pair_descriptor *descriptor, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    const int64_t parameters = custom->item_parameters.count,
                  width = parameters + c->has_absent + (custom->set_lines.count > 0);
    descriptor->row_width = (int32_t)width;
    TES_TRY(tes_compiler_reserve(compiler, descriptor->custom_types * width, &descriptor->first_row,
                                 err));
    double *rows = compiler->formulae->params.at + descriptor->first_row;
    for (int64_t custom_type = 0; custom_type < descriptor->custom_types; custom_type++)
        for (int64_t k = 0; k < parameters; k++)
            rows[custom_type * width + k] =
                custom->values.at[c->first_atom[custom_type] * parameters + k];
    for (int64_t custom_type = 0; c->has_absent && custom_type < c->custom_types - 1; custom_type++)
        rows[custom_type * width + parameters] = 1;
    return TES_OK;
}

/* Computed values know the parameters by their plain names, and nothing of the distance. */
tes_status tes_bind_particle(tes_compiler *compiler, int particle, int source, int first,
                             tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    tes_scope own = tes_compiler_inner_scope(compiler);
    for (int k = 0; k < custom->item_parameters.count; k++) {
        const int32_t node = tes_input_node(own.graph, source, first + k);
        tes_compiler_bind(&own, custom->item_parameters.at[k].name, 0, node);
        tes_compiler_bind(&compiler->scope, custom->item_parameters.at[k].name, particle + 1, node);
    }
    tes_status status = TES_OK;
    for (int k = 0; k < custom->computed.count && status == TES_OK; k++) {
        int32_t node;
        status = tes_compiler_parse(compiler, &own, &custom->computed.at[k], &node, err);
        tes_compiler_bind(&compiler->scope, custom->computed.at[k].name, particle + 1, node);
    }
    tes_inner_scope_free(&own);
    return status;
}

static tes_status parse(tes_compiler *compiler, int32_t *energy, tes_error *err)
{
    TES_TRY(tes_compiler_open(compiler, err));
    for (int particle = 0; particle < 2; particle++)
        TES_TRY(tes_bind_particle(compiler, particle, TES_OWN + particle, 0, err));
    tes_compiler_bind(&compiler->scope, "r", 0,
                      tes_input_node(&compiler->graph, TES_VARIABLES, TES_DISTANCE));
    return tes_compiler_parse(compiler, &compiler->scope, NULL, energy, err);
}

/* Evaluates nodes for every two custom types, into rows of `width` values. */
static void tabulate(tes_compiler *compiler, const tes_pair_descriptor *descriptor,
                     const int32_t *nodes, int count, int64_t width, double *rows)
{
    tes_code code = {.table.at = TES_DUPLICATE(compiler->formulae->code.table)};
    int32_t *roots = tes_allocate((size_t)count + 1, sizeof *roots);
    roots[0] = tes_constant_node(&compiler->graph, 1);
    memcpy(roots + 1, nodes, (size_t)count * sizeof *roots);
    const tes_program program = tes_program_make(&compiler->graph, roots, count + 1, false, &code);
    double *work = tes_allocate((size_t)program.steps + (size_t)count + 1, sizeof *work),
           *out = work + program.steps;
    const int custom_types = descriptor->custom_types;
    for (int k = 0; k < custom_types * custom_types; k++) {
        const double *inputs[TES_INPUT_SOURCES];
        tes_find_pair_inputs(descriptor, compiler->formulae->params.at, k / custom_types,
                             k % custom_types, NULL, inputs);
        tes_program_run(&code, &program, inputs, work, out);
        memcpy(rows + k * width, out + 1, (size_t)count * sizeof *out);
    }
    free(work);
    free(roots);
    tes_code_free(&code);
}

static tes_status fill_shared(tes_compiler *compiler, const int32_t *nodes, int count,
                              tes_pair_descriptor *descriptor, tes_error *err)
{
    const int64_t custom_types = descriptor->custom_types,
                  width = count > 2 ? (count + 3) / 4 * 4 : count;
    descriptor->shared_width = (int32_t)width;
    TES_TRY(tes_compiler_reserve(compiler, custom_types * custom_types * width,
                                 &descriptor->first_shared, err));
    tabulate(compiler, descriptor, nodes, count, width,
             compiler->formulae->params.at + descriptor->first_shared);
    return TES_OK;
}

/* Whether the force has a polynomial that is accurate for all pairs. */
static bool find_polynomial(tes_compiler *compiler, const tes_pair_descriptor *descriptor,
                            int32_t force, tes_laurent *found)
{
    if (descriptor->cutoff == 0 ||
        !tes_find_laurent(&compiler->graph, force, descriptor->cutoff, found))
        return false;
    const int width = TES_COUNT_OF(found->coefficient);
    const int64_t pairs = (int64_t)descriptor->custom_types * descriptor->custom_types;
    double *rows = tes_allocate((size_t)(pairs * width), sizeof *rows);
    tabulate(compiler, descriptor, found->coefficient, width, width, rows);
    int64_t k = 0;
    while (k < pairs && tes_laurent_is_accurate(found, rows + k * width)) k++;
    free(rows);
    return k == pairs;
}

/* Moves what depends on the two custom types alone from the roots into a table. */
static tes_status take_out_shared(tes_compiler *compiler, int32_t *root, int count,
                                  tes_pair_formula *pair, tes_error *err)
{
    tes_pair_descriptor *descriptor = &pair->descriptor;
    if (descriptor->custom_types > MOST_TABULATED_CUSTOM_TYPES) return TES_OK;
    tes_laurent force = {0};
    pair->is_polynomial = find_polynomial(compiler, descriptor, root[TES_PAIR_FORCE], &force);
    if (pair->is_polynomial) root[TES_PAIR_FORCE] = tes_laurent_node(&compiler->graph, &force);
    int32_t *shared = NULL;
    const int width =
        tes_hoist_shared(&compiler->graph, root, count, force.coefficient,
                         pair->is_polynomial ? TES_COUNT_OF(force.coefficient) : 0, &shared);
    const tes_status status =
        width ? fill_shared(compiler, shared, width, descriptor, err) : TES_OK;
    free(shared);
    return status;
}

static bool is_shifted_distance(const tes_graph *graph, int32_t node, int32_t r)
{
    double factor;
    node = tes_split_factor(graph, node, &factor);
    if (node < 0 || tes_node_at(graph, node).operation != TES_OP_ADD) return false;
    for (int k = 0; k < 2; k++) {
        const int32_t term = tes_split_factor(graph, tes_node_at(graph, node).argument[k], &factor);
        if (term < 0) continue;
        const tes_node own = tes_node_at(graph, term);
        const bool is_scaled = own.operation == TES_OP_DIVIDE || own.operation == TES_OP_MULTIPLY;
        if (term == r || (is_scaled && (own.argument[0] == r || own.argument[1] == r))) return true;
    }
    return false;
}

/* Whether the energy divides by something like r - a, or r / sigma - a. */
static bool has_pole(const tes_graph *graph, int32_t energy, int32_t r)
{
    bool *needed = tes_allocate((size_t)tes_graph_size(graph), sizeof *needed), found = false;
    tes_mark_needed(graph, &energy, 1, needed);
    for (int32_t n = 0; n <= energy && !found; n++) {
        const tes_node node = tes_node_at(graph, n);
        const bool is_inverse =
            node.operation == TES_OP_POWER && tes_node_at(graph, node.argument[1]).value < 0;
        found = needed[n] && (is_inverse || node.operation == TES_OP_DIVIDE) &&
                is_shifted_distance(graph, node.argument[!is_inverse], r);
    }
    free(needed);
    return found;
}

/* A pair counts so many times as the node `multiplicity` says. */
static tes_status compile(tes_compiler *compiler, int32_t multiplicity, int32_t energy,
                          tes_pair_formula *pair, tes_error *err)
{
    tes_graph *graph = &compiler->graph;
    const int32_t r = tes_input_node(graph, TES_VARIABLES, TES_DISTANCE);
    const int count = TES_PAIR_DERIVATIVES + (int)compiler->formulae->derivatives.count;
    int32_t root[TES_PAIR_OUTPUTS] = {multiplicity};
    root[TES_PAIR_ENERGY] = energy = TES_NODE(graph, MULTIPLY, root[0], energy);
    root[TES_PAIR_FORCE] = tes_derive(graph, energy, r, r);
    pair->descriptor.has_pole = pair->descriptor.cutoff > 0 && has_pole(graph, energy, r);
    const double inside =
        pair->descriptor.cutoff * (1 - (pair->descriptor.has_pole ? 1e-6 : 1e-12));
    root[TES_PAIR_IMPULSE] =
        pair->descriptor.inv_shell == 0
            ? tes_constant_node(graph, 0)
            : tes_substitute(graph, energy, r, tes_constant_node(graph, inside));
    tes_compiler_derive(compiler, energy, root + TES_PAIR_DERIVATIVES);
    const tes_status status = take_out_shared(compiler, root, count, pair, err);
    pair->program = tes_compiler_compile(compiler, root, count, true);
    return status;
}

typedef struct {
    const tes_formulae *formulae;
    const tes_pair_formula *pair;
    double *work;
} trial;

/* The pair's energy at the trial distance, or NaN if its force is not finite. */
static double try_pair(const trial *t, int own, int other)
{
    const double r =
        TRIAL_DISTANCE * (t->pair->descriptor.cutoff > 0 ? fmin(t->pair->descriptor.cutoff, 1) : 1);
    double out[TES_PAIR_OUTPUTS];
    if (!tes_run_pair(t->formulae, t->formulae->params.at, t->pair, (int[]){own, other}, r * r,
                      1 / r, t->work, out))
        return 0;
    return isfinite(out[TES_PAIR_FORCE]) ? out[TES_PAIR_ENERGY] : NAN;
}

static bool vanishes(const trial *t, int own, int other)
{
    const double *inputs[TES_INPUT_SOURCES];
    tes_find_pair_inputs(&t->pair->descriptor, t->formulae->params.at, own, other, NULL, inputs);
    return tes_program_vanishes(&t->formulae->code, &t->pair->program, inputs, t->work,
                                TES_PAIR_ENERGY) &&
           try_pair(t, own, other) == 0;
}

static tes_status symmetrise(tes_compiler *compiler, const tes_pair_descriptor *descriptor,
                             const type_table *c, int32_t multiplicity, int32_t *energy,
                             tes_error *err)
{
    tes_sample samples[MOST_TABULATED_CUSTOM_TYPES];
    const int count = tes_min(descriptor->custom_types, MOST_TABULATED_CUSTOM_TYPES);
    for (int k = 0; k < count; k++) {
        const int64_t custom_type = (int64_t)k * descriptor->custom_types / count;
        samples[k] = (tes_sample){c->first_atom[custom_type],
                                  compiler->formulae->params.at + descriptor->first_row +
                                      custom_type * descriptor->row_width};
    }
    return tes_symmetrise(compiler, samples, count, multiplicity, energy, err);
}

static void find_active(const tes_compiler *compiler, const tes_pair_formula *pair, type_table *c)
{
    const trial t = {compiler->formulae, pair,
                     tes_allocate((size_t)pair->program.steps, sizeof(double))};
    const int custom_types = pair->descriptor.custom_types;
    for (int own = 0; own < custom_types; own++)
        for (int other = 0; other < custom_types && !c->is_active[own]; other++)
            c->is_active[own] =
                custom_types > MOST_TABULATED_CUSTOM_TYPES || !vanishes(&t, own, other);
    free(t.work);
}

static tes_pair_formula initial_formula(const tes_custom *custom, const tes_nonbonded *nb_set,
                                        const type_table *c)
{
    const tes_nonbonded *own = &custom->settings;
    const double cutoff = own->method == TES_NO_CUTOFF ? 0 : own->cutoff;
    const bool is_periodic = own->method == TES_CUTOFF_PERIODIC,
               has_step =
                   cutoff > 0 && cutoff < TES_LONGEST_LENGTH && !own->switches && !own->no_impulse;
    return (tes_pair_formula){
        .descriptor = {.force = custom->force,
                       .custom_types = c->custom_types,
                       .is_shorter = cutoff > 0 && cutoff < nb_set->cutoff,
                       .cutoff = cutoff,
                       .switch_from = own->switches ? own->switch_from : 0,
                       .inv_switch_width = own->switches ? 1 / (cutoff - own->switch_from) : 0,
                       .inv_shell = has_step ? tes_inv_shell(cutoff) : 0},
        .first_population = c->first_population,
        .has_groups = custom->set_lines.count > 0,
        .has_tail = is_periodic && own->dispersion_correction};
}

static tes_status make_formula(tes_compiler *compiler, int32_t energy, const type_table *c,
                               const tes_group_members *members, tes_pair_formula *pair,
                               tes_error *err)
{
    TES_TRY(fill_rows(compiler, c, &pair->descriptor, err));
    int32_t multiplicity = tes_constant_node(&compiler->graph, 1);
    if (pair->has_groups)
        TES_TRY(tes_count_groups(compiler, members, &pair->descriptor, &multiplicity, err));
    TES_TRY(symmetrise(compiler, &pair->descriptor, c, multiplicity, &energy, err));
    if (pair->has_tail) TES_TRY(tes_make_tail_terms(compiler, energy, members, pair, err));
    for (int source = TES_OWN; source <= TES_OTHER && c->has_absent; source++) {
        const int32_t is_present =
            tes_input_node(&compiler->graph, source, (int)compiler->custom->item_parameters.count);
        multiplicity = TES_NODE(&compiler->graph, MULTIPLY, multiplicity, is_present);
    }
    return compile(compiler, multiplicity, energy, pair, err);
}

static tes_status take_force(tes_compiler *compiler, int nb_set, type_table *c, tes_error *err)
{
    int32_t energy;
    TES_TRY(parse(compiler, &energy, err));
    if (!c->nb_index) return TES_OK;
    if (compiler->formulae->pairs.count == TES_MOST_CUSTOM_PAIR_FORCES)
        return TES_COMPILER_FAIL(compiler, "a System holds at most %d CustomNonbondedForces",
                                 TES_MOST_CUSTOM_PAIR_FORCES);
    tes_pair_formula pair =
        initial_formula(compiler->custom, &compiler->input->system.nonbonded[nb_set], c);
    const tes_group_members members =
        tes_list_group_members(compiler->custom, c->nb_index, c->custom_types);
    const tes_status status = make_formula(compiler, energy, c, &members, &pair, err);
    free(members.at);
    if (status != TES_OK) return status;
    TES_APPEND(compiler->formulae->pairs, pair);
    find_active(compiler, &pair, c);
    return TES_OK;
}

tes_status tes_take_custom_pairs(tes_compiler *compilers, int count, int nb_set, tes_error *err)
{
    tes_system *system = &compilers->input->system;
    type_table c = {.nb_index = nb_set < 0 ? NULL : tes_nb_indices_of(system, nb_set)};
    tes_status status = c.nb_index ? find_custom_types(compilers, count, &c, err) : TES_OK;
    for (int k = 0; k < count && status == TES_OK; k++) {
        status = take_force(&compilers[k], nb_set, &c, err);
        tes_compiler_close(&compilers[k]);
    }
    for (int64_t i = 0; i < system->particles.count && c.nb_index; i++)
        c.nb_index[i].wants_lj |= c.is_active[c.nb_index[i].custom_type];
    free(c.first_atom);
    free(c.is_active);
    return status;
}
