/* Fills the System with a copy of its molecule type's particles and terms for each molecule that
 * it holds. */
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/parts.h"
#include "system/maps.h"

/* What follows a position restraint's own parameters: a point, and a fraction of each box edge. */
static const char REFERENCE_PARAMETERS[] = " x0 y0 z0 fa fb fc";

int tes_add_titled_force(tes_gromacs *g, const char *title)
{
    tes_system *system = &g->input->system;
    for (int k = 0; k < system->forces.count; k++)
        if (strcmp(system->forces.at[k].name, title) == 0) return k;
    tes_force force = {.line = g->top.blocks.at[0].line};
    snprintf(force.type, sizeof force.type, "%s", title);
    memcpy(force.name, force.type, sizeof force.name);
    TES_APPEND(system->forces, force);
    return (int)system->forces.count - 1;
}

static char *copy_of(const char *text, size_t length)
{
    return memcpy(tes_allocate(length + 1, 1), text, length);
}

static void name_parameters(tes_custom *custom, const char *names)
{
    for (size_t length = 0; (length = tes_next_word(&names, length));)
        TES_APPEND(custom->item_parameters, (tes_definition){.name = copy_of(names, length)});
}

tes_custom *tes_add_custom(tes_gromacs *g, const char *title, tes_custom_kind kind,
                           const char *expression, const char *parameters)
{
    tes_system *system = &g->input->system;
    tes_custom custom = {.force = tes_add_titled_force(g, title),
                         .kind = kind,
                         .expression = copy_of(expression, strlen(expression))};
    name_parameters(&custom, parameters);
    TES_APPEND(system->custom_forces, custom);
    return &system->custom_forces.at[system->custom_forces.count - 1];
}

static void add_force(tes_gromacs *g, tes_function_id id, bool is_periodic)
{
    static const tes_custom_kind BY_ATOMS[] = {TES_CUSTOM_EXTERNAL, TES_CUSTOM_BOND,
                                               TES_CUSTOM_ANGLE, TES_CUSTOM_TORSION};
    const tes_function *function = tes_function_of(id);
    g->force[id] = tes_add_titled_force(g, function->title);
    if (function->kind != TES_TERM_CUSTOM) return;
    const int atoms = tes_function_atoms(id);
    g->custom[id] = (int)g->input->system.custom_forces.count;
    tes_custom *custom = tes_add_custom(g, function->title,
                                        function->flags & TES_IS_COMPOUND ? TES_CUSTOM_COMPOUND
                                                                          : BY_ATOMS[atoms - 1],
                                        function->expression, function->parameters);
    custom->places = atoms;
    custom->periodic = is_periodic && atoms > 1;
    custom->names_box = atoms == 1;
    if (atoms == 1) name_parameters(custom, REFERENCE_PARAMETERS);
}

void tes_add_bonded_forces(tes_gromacs *g)
{
    const tes_top *top = &g->top;
    bool is_used[TES_FUNCTIONS] = {[TES_F_EXCEPTION] = true}, is_periodic[TES_FUNCTIONS] = {false};
    for (const tes_molecule *m = top->molecules.at; m < top->molecules.at + top->molecules.count;
         m++)
        for (int64_t k = 0; m->count > 0 && k < m->terms.count; k++) {
            is_used[m->terms.at[k].function] = true;
            is_periodic[m->terms.at[k].function] |= m->is_periodic || m->terms.at[k].is_periodic;
        }
    for (int64_t k = 0; k < top->between.count; k++)
        is_used[top->between.at[k].function] = is_periodic[top->between.at[k].function] = true;
    for (tes_function_id id = 0; id < TES_FUNCTIONS; id++)
        if (is_used[id] && tes_function_of(id)->title) add_force(g, id, is_periodic[id]);
    g->first_node = tes_allocate((size_t)top->force_field.maps.count, sizeof *g->first_node);
}

/* GROMACS's grid starts at -180 degrees and has the second angle fastest. The engine's starts at 0
 * and has the first. */
static void take_map(tes_gromacs *g, const tes_top_term *given, tes_input_term *term)
{
    tes_system *system = &g->input->system;
    const int64_t number = (int64_t)given->value[0];
    const tes_top_map map = g->top.force_field.maps.at[number];
    if (!g->first_node[number]) {
        const double *value = g->top.force_field.map_values.at + map.first_value;
        g->first_node[number] = system->map_nodes.count + 1;
        for (int k = 0; k < map.size * map.size; k++) {
            const int first = (k + map.size / 2) % map.size,
                      second = (k / map.size + map.size / 2) % map.size;
            TES_APPEND(system->map_nodes, (tes_map_node){{{value[first * map.size + second]}}});
        }
        tes_spline_map(system->map_nodes.at + g->first_node[number] - 1, map.size);
    }
    term->type.parameter[0] = (double)g->first_node[number] - 1;
    term->type.parameter[1] = map.size;
    memmove(term->atom + 4, term->atom + 1, 4 * sizeof *term->atom);
}

static void add_reference(tes_gromacs *g, tes_custom *custom)
{
    const tes_reference *reference = &g->reference;
    const tes_dvec position = reference->positions.at[g->references_used++];
    const tes_dvec scaled = reference->scaling == TES_SCALED_REFERENCE ? position
                            : reference->scaling == TES_SCALED_CENTRE  ? reference->centre
                                                                       : (tes_dvec){0, 0, 0};
    for (int axis = 0; axis < 3; axis++)
        TES_APPEND(custom->values, tes_component(tes_subtract(position, scaled), axis));
    for (int axis = 0; axis < 3; axis++)
        TES_APPEND(custom->values, tes_box_fraction(&reference->box, axis, scaled));
}

static void add_term(tes_gromacs *g, const tes_top_term *given, int32_t first, bool is_periodic,
                     int64_t line)
{
    tes_system *system = &g->input->system;
    const tes_function *function = tes_function_of(given->function);
    const int atoms = tes_function_atoms(given->function);
    tes_input_term term = {.type = {.kind = (int32_t)function->kind,
                                    .force = g->force[given->function],
                                    .periodic = is_periodic || given->is_periodic},
                           .line = line};
    memcpy(term.type.parameter, given->value, sizeof given->value);
    for (int a = 0; a < atoms; a++) term.atom[a] = first + given->atom[a];
    if (given->function == TES_F_EXCEPTION || given->function == TES_F_EXTRA_PAIR)
        term.type.parameter[0] /= g->input->gromacs.permittivity;
    if (given->function == TES_F_CMAP) take_map(g, given, &term);

    if (given->function == TES_F_CONSTRAINT) {
        TES_APPEND(system->constraints,
                   ((tes_input_constraint){{term.atom[0], term.atom[1]}, given->value[0], line}));
    } else if (function->kind == TES_TERM_CUSTOM) {
        tes_custom *custom = &system->custom_forces.at[g->custom[given->function]];
        TES_APPEND(custom->lines, line);
        for (int a = 0; a < atoms; a++) TES_APPEND(custom->atoms, term.atom[a]);
        for (int k = 0, count = tes_count_words(function->parameters); k < count; k++)
            TES_APPEND(custom->values, term.type.parameter[k]);
        if (function->section == TES_IN_POSITION_RESTRAINTS) add_reference(g, custom);
    } else if (function->title) {
        TES_APPEND(system->terms, term);
    }
}

static void append_molecule(tes_gromacs *g, const tes_molecule *molecule, int64_t line)
{
    tes_system *system = &g->input->system;
    const int32_t first = (int32_t)system->particles.count;
    const double charge_scale = 1 / sqrt(g->input->gromacs.permittivity);
    for (int64_t i = 0; i < molecule->atoms.count; i++) {
        const tes_top_atom *atom = &molecule->atoms.at[i];
        const int32_t lj_class = g->classes.of_type[atom->type];
        tes_input_nonbonded nonbonded = g->classes.own[lj_class];
        nonbonded.charge = charge_scale * atom->charge;
        TES_APPEND(system->particles,
                   ((tes_input_particle){atom->mass, line,
                                         atom->site ? system->sites.count + atom->site : 0}));
        TES_APPEND(system->charges[0], nonbonded);
        if (g->lj_custom < 0) continue;
        TES_APPEND(system->custom_forces.at[g->lj_custom].lines, line);
        TES_APPEND(system->custom_forces.at[g->lj_custom].values, lj_class);
    }
    for (int64_t k = 0; k < molecule->sites.count; k++) {
        tes_site_record record = molecule->sites.at[k];
        record.place += first;
        TES_APPEND(system->sites, record);
    }
    for (int64_t k = 0; k < molecule->terms.count; k++)
        add_term(g, &molecule->terms.at[k], first, molecule->is_periodic, line);
}

void tes_add_molecules(tes_gromacs *g)
{
    const tes_top *top = &g->top;
    for (const tes_molecule_block *b = g->held.at; b < g->held.at + g->held.count; b++)
        for (int64_t copy = 0; copy < b->count; copy++)
            append_molecule(g, &top->molecules.at[b->molecule], b->line);
    for (int64_t k = 0; k < top->between.count; k++)
        add_term(g, &top->between.at[k], 0, true, top->blocks.at[top->blocks.count - 1].line);
}
