/* Compiles a CustomManyParticleForce or a CustomHbondForce (see kernels/many_body.h). */
#include <string.h>

#include "formula/derive.h"
#include "formula/geometry.h"
#include "model/custom/bodies.h"
#include "model/ewald/rule.h"

/* The table's sums, and the lists' entries, have 32-bit counts. */
static const double MOST_TABLE_BODIES = 5e7;

/* Without a cutoff every pair is listed. */
static const double MOST_PAIRS_WITHOUT_CUTOFF = 2.5e9;

static void bind_parameters(tes_compiler *compiler, const tes_definitions *parameters, int source,
                            int suffix)
{
    for (int k = 0; k < parameters->count; k++)
        tes_compiler_bind(&compiler->scope, parameters->at[k].name, suffix,
                          tes_input_node(&compiler->graph, source, k));
}

/* As in OpenMM, an acceptor's parameter hides a donor's of the same name. */
static void bind_names(tes_compiler *compiler)
{
    const tes_custom *custom = compiler->custom;
    tes_scope *scope = &compiler->scope;
    scope->geometry = TES_ALL_GEOMETRY;
    if (custom->kind == TES_CUSTOM_HBOND) {
        for (int a = 0; a < 2 * TES_BODY_ATOMS; a++)
            tes_bind_place(
                scope, (char[]){"da"[a / TES_BODY_ATOMS], (char)('1' + a % TES_BODY_ATOMS), 0}, a);
        bind_parameters(compiler, &custom->item_parameters, TES_OWN, 0);
        bind_parameters(compiler, &custom->acceptors.parameters, TES_OWN + 1, 0);
        return;
    }
    for (int a = 0; a < custom->places; a++) {
        tes_bind_place(scope, (char[]){'p', (char)('1' + a), 0}, a);
        bind_parameters(compiler, &custom->item_parameters, TES_OWN + a, a + 1);
        for (int axis = 0; axis < 3; axis++)
            tes_compiler_bind(scope, (char[]){(char)('x' + axis), 0}, a + 1,
                              tes_place_nodes(scope->graph, a).along[axis]);
    }
}

/* Without the first place's coordinates, its force is what balances the others. */
static void compile(tes_compiler *compiler, int32_t energy, tes_many_body_form *form)
{
    tes_graph *graph = &compiler->graph;
    int32_t root[TES_TERM_OUTPUTS], all[TES_FIRST_COORDINATE + 3 * TES_MOST_IN_SET];
    int32_t *force = all + TES_FIRST_COORDINATE;
    const int variables = TES_FIRST_COORDINATE + 3 * form->places;
    root[TES_TERM_ENERGY] = energy;
    tes_find_gradient(graph, tes_scaled_node(graph, -1, energy), variables, all);
    tes_virial_nodes(graph, all, variables, root + TES_TERM_VIRIAL);
    for (int k = 3; k < 3 * form->places && !form->is_absolute; k++)
        force[k % 3] = tes_difference_node(graph, force[k % 3], force[k]);
    memcpy(root + TES_TERM_FORCES, force, 3 * (size_t)form->places * sizeof *force);
    const int32_t descriptor =
        tes_add_term_formula(compiler, root, form->places, form->is_absolute,
                             1U << TES_MANY_BODY_FORCES | 1U << TES_MANY_BODY_SUMS);
    form->program_id = compiler->formulae->terms.at[descriptor].descriptor.program_id;
}

/* The first atoms of a donor and an acceptor are always used, by the cutoff. */
static int32_t used_places(tes_graph *graph, int32_t energy, const tes_many_body_form *form)
{
    if (!form->is_hbond) return (1 << form->places) - 1;
    int32_t used = 1 | 1 << TES_BODY_ATOMS;
    for (int a = 0; a < form->places; a++)
        used |= tes_needs_node(graph, energy, tes_place_nodes(graph, a).along[0]) << a;
    return used;
}

static tes_status check_size(const tes_compiler *compiler, const tes_many_body_force *force,
                             tes_error *err)
{
    const tes_many_body_form *form = &force->form;
    if (compiler->copies > 1 && (form->is_absolute || !form->is_periodic))
        return TES_COMPILER_FAIL(compiler, "--replicate cannot tile a force that %s",
                                 form->is_absolute ? "names coordinates" : "is not periodic");
    const tes_many_body_tables *tables = &compiler->formulae->many_body;
    if (form->uses_table && (double)tables->items.count * compiler->copies > MOST_TABLE_BODIES)
        return TES_COMPILER_FAIL(compiler,
                                 "every rank would hold over %g particles, donors and acceptors, "
                                 "which is the limit",
                                 MOST_TABLE_BODIES);
    double centres = 0, targets = 0;
    for (int k = 0; k < force->items; k++) {
        centres += (tables->items.at[force->first_item + k].roles & TES_IS_CENTRE) != 0;
        targets += (tables->items.at[force->first_item + k].roles & TES_IS_TARGET) != 0;
    }
    if (isfinite(force->cutoff) || centres * targets <= MOST_PAIRS_WITHOUT_CUTOFF) return TES_OK;
    return TES_COMPILER_FAIL(compiler, "NoCutoff takes at most %g pairs; use a cutoff",
                             MOST_PAIRS_WITHOUT_CUTOFF);
}

static bool has_sets(const tes_many_body_tables *tables, const tes_many_body_force *force)
{
    int roles = force->form.places == 1 ? TES_IS_TARGET : 0;
    for (int k = 0; k < force->items; k++) roles |= tables->items.at[force->first_item + k].roles;
    return roles == (TES_IS_CENTRE | TES_IS_TARGET);
}

static void add_force(tes_many_body_tables *tables, tes_many_body_force force)
{
    while (force.form_id < tables->forces.count &&
           memcmp(&tables->forces.at[force.form_id].form, &force.form, sizeof force.form) != 0)
        force.form_id++;
    TES_APPEND(tables->forces, force);
}

tes_status tes_take_many_body(tes_compiler *compiler, bool counts, tes_error *err)
{
    const tes_custom *custom = compiler->custom;
    const tes_system *system = &compiler->input->system;
    int32_t energy;
    bind_names(compiler);
    TES_TRY(tes_compiler_parse(compiler, &compiler->scope, NULL, &energy, err));
    if (!counts) return TES_OK;

    const bool is_hbond = custom->kind == TES_CUSTOM_HBOND,
               is_absolute = compiler->scope.names_a_variable,
               has_cutoff = custom->settings.method != TES_NO_CUTOFF,
               is_strained = custom->periodic || system->controls.barostat.kind != TES_NO_BAROSTAT;
    tes_many_body_force force = {
        .form = {.places = is_hbond ? 2 * TES_BODY_ATOMS : custom->places,
                 .is_hbond = is_hbond,
                 .is_central = custom->is_central,
                 .is_periodic = custom->periodic,
                 .is_absolute = is_absolute,
                 .has_exclusions = custom->exclusions.count > 0,
                 .uses_table = is_hbond || is_absolute || !custom->periodic},
        .force = custom->force,
        .is_inner = system->forces.at[custom->force].owner != 0,
        .cutoff = has_cutoff ? custom->settings.cutoff : INFINITY,
        .inv_shell = has_cutoff && is_strained ? tes_inv_shell(custom->settings.cutoff) : 0};
    force.form.has_impulse = force.inv_shell != 0;
    force.form.used = used_places(&compiler->graph, energy, &force.form);
    TES_TRY(tes_add_bodies(compiler, &force, err));
    TES_TRY(check_size(compiler, &force, err));
    if (!has_sets(&compiler->formulae->many_body, &force)) return TES_OK;

    compiler->scope.is_centred = !is_absolute;
    TES_TRY(tes_compiler_parse(compiler, &compiler->scope, NULL, &energy, err));
    compile(compiler, energy, &force.form);
    add_force(&compiler->formulae->many_body, force);
    return TES_OK;
}
