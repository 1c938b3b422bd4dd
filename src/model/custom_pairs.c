/* The CustomNonbondedForces of one layer: their casts, formulae and tables. */
#include <stdlib.h>
#include <string.h>

#include "formula/derive.h"
#include "formula/hoist.h"
#include "model/customs.h"
#include "model/rule.h"

/* Past this, a table for every two casts would outgrow the caches, and is not made. */
enum { MOST_TABULATED_CASTS = 512 };

/* Shares of the cutoff, or of 1 nm, at which pairs are tried out. */
static const double TRIALS[] = {0.31, 0.57, 0.83};

typedef struct {
    tes_role *role;
    int casts;
    int32_t *first_atom;
    int32_t first_population;
    bool *is_active; /* Whether any of the forces acts on the cast. */
} casting;

/* Atoms stay together as long as their keys are the same. */
static void refine(tes_role *role, int64_t atoms, const tes_custom *custom)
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
        memcpy(key, (int32_t[]){role[i].cast, sets[i]}, sizeof *key);
        for (size_t k = 0; k < width; k++) key[k + 1] = custom->values.at[(size_t)i * width + k];
        role[i].cast = tes_intern(&seen, key, (width + 1) * sizeof *key);
    }
    free(tes_interner_finish(&seen));
    free(sets);
    free(key);
}

static tes_status find_casts(const tes_draft *drafts, int count, casting *c, tes_error *err)
{
    const int64_t atoms = drafts->input->system.particles.count;
    for (int k = 0; k < count; k++) refine(c->role, atoms, drafts[k].custom);
    c->first_atom = tes_allocate((size_t)atoms, sizeof *c->first_atom);
    for (int32_t i = 0; i < atoms; i++)
        if (c->role[i].cast == c->casts) c->first_atom[c->casts++] = i;
    c->is_active = tes_allocate((size_t)c->casts, sizeof *c->is_active);
    TES_TRY(tes_draft_reserve(drafts, c->casts, &c->first_population, err));
    for (int64_t i = 0; i < atoms; i++)
        drafts->formulae->numbers.at[c->first_population + c->role[i].cast]++;
    return TES_OK;
}

/* A row holds the parameters, and then a 1 for each set that the cast is in. */
static tes_status fill_rows(const tes_draft *draft, const casting *c, tes_pair_form *form,
                            tes_error *err)
{
    const tes_custom *custom = draft->custom;
    const int64_t parameters = custom->item_parameters.count,
                  width = parameters + custom->set_lines.count;
    form->row_width = (int32_t)width;
    TES_TRY(tes_draft_reserve(draft, form->casts * width, &form->first_row, err));
    double *rows = draft->formulae->numbers.at + form->first_row;
    for (int64_t cast = 0; cast < form->casts; cast++)
        for (int64_t k = 0; k < parameters; k++)
            rows[cast * width + k] = custom->values.at[c->first_atom[cast] * parameters + k];
    for (int64_t k = 0; k < custom->members.count; k++) {
        const tes_member *member = &custom->members.at[k];
        rows[c->role[member->atom].cast * width + parameters + member->set] = 1;
    }
    return TES_OK;
}

/* Computed values know the parameters by their plain names, and nothing of the distance. */
static tes_status bind_particle(tes_draft *draft, int particle, tes_error *err)
{
    const tes_custom *custom = draft->custom;
    tes_scope own = tes_draft_inner_scope(draft);
    for (int k = 0; k < custom->item_parameters.count; k++) {
        const int32_t node = tes_input_node(own.graph, TES_OWN + particle, k);
        tes_draft_bind(&own, custom->item_parameters.at[k].name, 0, node);
        tes_draft_bind(&draft->scope, custom->item_parameters.at[k].name, particle + 1, node);
    }
    tes_status status = TES_OK;
    for (int k = 0; k < custom->computed.count && status == TES_OK; k++) {
        int32_t node;
        status = tes_draft_parse(draft, &own, &custom->computed.at[k], &node, err);
        tes_draft_bind(&draft->scope, custom->computed.at[k].name, particle + 1, node);
    }
    tes_inner_scope_free(&own);
    return status;
}

static tes_status parse(tes_draft *draft, int32_t *energy, tes_error *err)
{
    TES_TRY(tes_draft_open(draft, err));
    for (int particle = 0; particle < 2; particle++) TES_TRY(bind_particle(draft, particle, err));
    tes_draft_bind(&draft->scope, "r", 0,
                   tes_input_node(&draft->graph, TES_VARIABLES, TES_DISTANCE));
    return tes_draft_parse(draft, &draft->scope, NULL, energy, err);
}

/* How many interaction groups hold the pair. */
static int32_t multiplicity(tes_graph *graph, const tes_custom *custom)
{
    int32_t sum = tes_constant_node(graph, custom->set_lines.count == 0);
    for (int set = 0; set < custom->set_lines.count; set += 2) {
        const int first = (int)custom->item_parameters.count + set;
        int32_t way[2];
        for (int k = 0; k < 2; k++) {
            const int32_t own = tes_input_node(graph, TES_OWN, first + k);
            way[k] = TES_NODE(graph, MULTIPLY, own, tes_input_node(graph, TES_OTHER, first + !k));
        }
        sum = TES_NODE(graph, ADD, sum, TES_NODE(graph, MAX, way[0], way[1]));
    }
    return sum;
}

static tes_status fill_shared(tes_draft *draft, int32_t *nodes, int count, tes_pair_form *form,
                              tes_error *err)
{
    const int64_t casts = form->casts, width = count > 2 ? (count + 3) / 4 * 4 : count;
    form->shared_width = (int32_t)width;
    TES_TRY(tes_draft_reserve(draft, casts * casts * width, &form->first_shared, err));
    tes_code code = {.table.at = TES_DUPLICATE(draft->formulae->code.table)};
    int32_t *roots = tes_allocate((size_t)count + 1, sizeof *roots);
    roots[0] = tes_constant_node(&draft->graph, 1);
    memcpy(roots + 1, nodes, (size_t)count * sizeof *roots);
    const tes_program program = tes_program_make(&draft->graph, roots, count + 1, false, &code);
    double *numbers = draft->formulae->numbers.at,
           *work = tes_allocate((size_t)program.steps + (size_t)count + 1, sizeof *work),
           *out = work + program.steps;
    for (int k = 0; k < casts * casts; k++) {
        const double *bank[TES_BANKS];
        tes_find_pair_banks(form, numbers, k / form->casts, k % form->casts, NULL, bank);
        tes_program_run(&code, &program, bank, work, out);
        memcpy(numbers + form->first_shared + k * width, out + 1, (size_t)count * sizeof *out);
    }
    free(work);
    free(roots);
    tes_code_free(&code);
    return TES_OK;
}

static tes_status compile(tes_draft *draft, int32_t energy, tes_pair_formula *pair, tes_error *err)
{
    tes_graph *graph = &draft->graph;
    const int32_t r = tes_input_node(graph, TES_VARIABLES, TES_DISTANCE);
    const int count = TES_PAIR_DERIVATIVES + (int)draft->formulae->derivatives.count;
    int32_t root[TES_PAIR_OUTPUTS] = {multiplicity(graph, draft->custom)};
    root[TES_PAIR_ENERGY] = energy = TES_NODE(graph, MULTIPLY, root[0], energy);
    root[TES_PAIR_FORCE] = tes_derive(graph, energy, r, r);
    root[TES_PAIR_IMPULSE] =
        pair->form.inv_shell == 0
            ? tes_constant_node(graph, 0)
            : tes_substitute(graph, energy, r,
                             tes_constant_node(graph, pair->form.cutoff * (1 - 1e-12)));
    tes_draft_derive(draft, energy, root + TES_PAIR_DERIVATIVES);

    int32_t *shared = NULL;
    const int width = pair->form.casts <= MOST_TABULATED_CASTS
                          ? tes_hoist_shared(graph, root, count, &shared)
                          : 0;
    const tes_status status = width ? fill_shared(draft, shared, width, &pair->form, err) : TES_OK;
    free(shared);
    pair->program = tes_draft_compile(draft, root, count, true);
    return status;
}

typedef struct {
    const tes_formulae *formulae;
    const tes_pair_formula *pair;
    double *work;
} trial;

/* NaN if the force is not finite either. */
static double try_pair(const trial *t, int own, int other, int distance)
{
    const double r =
        TRIALS[distance] * (t->pair->form.cutoff > 0 ? fmin(t->pair->form.cutoff, 1) : 1);
    double out[TES_PAIR_OUTPUTS];
    if (!tes_run_pair(t->formulae, t->formulae->numbers.at, t->pair, (int[]){own, other}, r * r,
                      1 / r, t->work, out))
        return 0;
    return isfinite(out[TES_PAIR_FORCE]) ? out[TES_PAIR_ENERGY] : NAN;
}

static bool vanishes(const trial *t, int own, int other)
{
    const double *bank[TES_BANKS];
    tes_find_pair_banks(&t->pair->form, t->formulae->numbers.at, own, other, NULL, bank);
    return tes_program_vanishes(&t->formulae->code, &t->pair->program, bank, t->work,
                                TES_PAIR_ENERGY) &&
           try_pair(t, own, other, 0) == 0;
}

static tes_status check_symmetry(const tes_draft *draft, const trial *t, const casting *c,
                                 tes_error *err)
{
    const int casts = t->pair->form.casts, stride = 1 + (casts - 1) / MOST_TABULATED_CASTS;
    for (int own = 0; own < casts; own += stride)
        for (int other = own + 1; other < casts; other += stride) {
            const int distance = (own + other) % TES_COUNT_OF(TRIALS);
            const double one = try_pair(t, own, other, distance),
                         two = try_pair(t, other, own, distance);
            if (tes_is_asymmetric(one, two))
                return TES_DRAFT_FAIL(draft,
                                      "its energy must be the same for two particles in either "
                                      "order, but is %g and %g for particles %d and %d",
                                      one, two, c->first_atom[own], c->first_atom[other]);
        }
    return TES_OK;
}

static tes_status try_out(const tes_draft *draft, const tes_pair_formula *pair, casting *c,
                          tes_error *err)
{
    const trial t = {draft->formulae, pair,
                     tes_allocate((size_t)pair->program.steps, sizeof(double))};
    const int casts = pair->form.casts;
    for (int own = 0; own < casts; own++)
        for (int other = 0; other < casts && !c->is_active[own]; other++)
            c->is_active[own] = casts > MOST_TABULATED_CASTS || !vanishes(&t, own, other);
    const tes_status status = check_symmetry(draft, &t, c, err);
    free(t.work);
    return status;
}

static tes_pair_formula outline(const tes_custom *custom, const tes_nonbonded *layer,
                                const casting *c)
{
    const tes_nonbonded *own = &custom->settings;
    const double cutoff = own->method == TES_NO_CUTOFF ? 0 : own->cutoff;
    const bool is_periodic = own->method == TES_CUTOFF_PERIODIC;
    return (tes_pair_formula){
        .form = {.force = custom->force,
                 .casts = c->casts,
                 .is_shorter = cutoff > 0 && cutoff < layer->cutoff,
                 .cutoff = cutoff,
                 .switch_from = own->switches ? own->switch_from : 0,
                 .inv_switch_width = own->switches ? 1 / (cutoff - own->switch_from) : 0,
                 .inv_shell = is_periodic && !own->switches ? tes_inv_shell(cutoff) : 0},
        .first_population = c->first_population,
        .has_groups = custom->set_lines.count > 0,
        .has_tail = is_periodic && own->dispersion_correction};
}

static tes_status take_force(tes_draft *draft, int layer, casting *c, tes_error *err)
{
    int32_t energy;
    TES_TRY(parse(draft, &energy, err));
    if (!c->role) return TES_OK;
    if (draft->formulae->pairs.count == TES_MOST_PAIR_FORMS)
        return TES_DRAFT_FAIL(draft, "a System holds at most %d CustomNonbondedForces",
                              TES_MOST_PAIR_FORMS);
    tes_pair_formula pair = outline(draft->custom, &draft->input->system.nonbonded[layer], c);
    TES_TRY(fill_rows(draft, c, &pair.form, err));
    TES_TRY(compile(draft, energy, &pair, err));
    TES_APPEND(draft->formulae->pairs, pair);
    return try_out(draft, &pair, c, err);
}

tes_status tes_take_custom_pairs(tes_draft *drafts, int count, int layer, tes_error *err)
{
    tes_system *system = &drafts->input->system;
    casting c = {.role = layer < 0 ? NULL : tes_roles_of(system, layer)};
    tes_status status = c.role ? find_casts(drafts, count, &c, err) : TES_OK;
    for (int k = 0; k < count && status == TES_OK; k++) {
        status = take_force(&drafts[k], layer, &c, err);
        tes_draft_close(&drafts[k]);
    }
    for (int64_t i = 0; i < system->particles.count && c.role; i++)
        c.role[i].wants_lj |= c.is_active[c.role[i].cast];
    free(c.first_atom);
    free(c.is_active);
    return status;
}
