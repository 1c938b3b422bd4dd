/* The positions of a .gro file, matched to the topology's molecules. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/gro.h"
#include "io/gromacs/parts.h"
#include "model/validate.h"

static tes_status open_gro(const tes_gromacs *g, const tes_file *file, tes_gro *gro, tes_error *err)
{
    TES_TRY(tes_gro_open(gro, file, err));
    if (gro->atoms == g->top.atoms) return TES_OK;
    return TES_FAIL_AT(&gro->source, gro->source.line,
                       "this file has %" PRId64 " atoms, but the [ molecules ] of %s have %" PRId64,
                       gro->atoms, g->input->system.path, g->top.atoms);
}

static tes_status read_box(tes_gro *gro, tes_box *box, tes_error *err)
{
    tes_dvec edge[3];
    TES_TRY(tes_gro_read_box(gro, edge, err));
    tes_error fault;
    for (int axis = 0; axis < 3; axis++)
        if (tes_check_edge(axis, edge[axis], &fault) != TES_OK)
            return TES_FAIL_AT(&gro->source, gro->source.line, "%s", fault.message);
    *box = tes_box_of(edge[0], edge[1], edge[2]);
    return TES_OK;
}

static tes_status note_further_frames(const tes_gromacs *g, tes_source *source, tes_error *err)
{
    for (bool found = true; found && g->options->notices;) {
        TES_TRY(tes_source_read_line(source, &found, err));
        if (!source->text.at[strspn(source->text.at, " \t\x1a")]) continue;
        fprintf(g->options->notices, "tessera: note: %s:%" PRId64 ": only the first frame counts\n",
                source->path, source->line);
        break;
    }
    return TES_OK;
}

/* Names that differ most often mean that [ molecules ] is in another order than the coordinates. */
static tes_status read_atoms(tes_gromacs *g, tes_gro *gro, tes_error *err)
{
    tes_state *state = &g->input->state;
    tes_error first_misnamed = {0};
    int64_t misnamed = 0;
    for (const tes_molecule_block *block = g->top.blocks.at;
         block < g->top.blocks.at + g->top.blocks.count; block++) {
        const tes_molecule *molecule = &g->top.molecules.at[block->molecule];
        for (int64_t copy = 0; copy < block->count; copy++)
            for (int64_t i = 0; i < molecule->atoms.count; i++) {
                tes_gro_label label;
                tes_dvec vectors[2];
                TES_TRY(tes_gro_read_atom(gro, &label, vectors, err));
                TES_APPEND(state->positions, vectors[0]);
                if (gro->layout.has_velocities) TES_APPEND(state->velocities, vectors[1]);
                const char *name = molecule->atoms.at[i].label.name;
                if (strcmp(label.name, name) != 0 && misnamed++ == 0)
                    (void)TES_FAIL(&first_misnamed, TES_EINPUT,
                                   "%s:%" PRId64 ": this atom is named %s, but is %s of %.60s",
                                   state->path, gro->source.line, label.name, name, molecule->name);
            }
    }
    if (misnamed && g->options->notices)
        fprintf(g->options->notices,
                "tessera: warning: %s in the topology; %" PRId64 " name(s) differ, so check the "
                "order of [ molecules ]\n",
                first_misnamed.message, misnamed);
    TES_TRY(read_box(gro, &g->input->gromacs.box, err));
    return note_further_frames(g, &gro->source, err);
}

static void place_site(const tes_site_record *site, const tes_box *box, tes_dvec *x)
{
    const tes_site_record *first = site - site->inputs;
    const tes_dvec origin = x[first->place];
    tes_dvec sum[3] = {{0, 0, 0}};
    for (const tes_site_record *parent = first; parent < site; parent++)
        for (int k = 0; k < 3; k++)
            sum[k] = tes_add_scaled(sum[k], tes_component(parent->value, k),
                                    tes_subtract(x[parent->place], origin));
    x[site->place] = tes_add(origin, tes_site_position(site, box, sum));
}

static bool is_nearest(const tes_box *box, tes_dvec d, int edges[3])
{
    edges[0] = edges[1] = edges[2] = 0;
    if (4 * tes_dot(d, d) >= tes_box_width(box) * tes_box_width(box))
        tes_box_nearest(box, d, edges);
    return !edges[0] && !edges[1] && !edges[2];
}

void tes_make_whole(const tes_molecule *molecule, const tes_box *box, tes_dvec *x)
{
    for (int64_t k = 0; k < molecule->tree.count; k++) {
        const tes_tree_link link = molecule->tree.at[k];
        int edges[3];
        if (!is_nearest(box, tes_subtract(x[link.atom], x[link.parent]), edges))
            x[link.atom] = tes_add(x[link.atom], tes_box_point(box, edges[0], edges[1], edges[2]));
    }
    for (int64_t k = 0; k < molecule->site_order.count; k++)
        place_site(&molecule->sites.at[molecule->atoms.at[molecule->site_order.at[k]].site], box,
                   x);
}

/* In a whole molecule, a term still crosses the box if it closes a ring around it. */
static tes_status find_rings(tes_molecule *molecule, const tes_state *state, int64_t first,
                             tes_error *err)
{
    const tes_dvec *x = state->positions.at + first;
    for (int64_t k = 0; k < molecule->terms.count; k++) {
        const tes_top_term *term = &molecule->terms.at[k];
        for (int a = 1; a < tes_function_atoms(term->function) && !term->is_periodic; a++) {
            if (is_nearest(&state->box, tes_subtract(x[term->atom[a]], x[term->atom[a - 1]]),
                           (int[3]){0}))
                continue;
            molecule->is_periodic = true;
            if (term->function == TES_F_CONSTRAINT)
                return TES_FAIL_AT(&term->place, term->place.line,
                                   "this constraint closes a ring around the box at atom %" PRId64
                                   " of %s, which only bonds may do",
                                   first + term->atom[0] + 1, state->path);
        }
    }
    const tes_site_record *r = molecule->sites.at;
    for (int64_t k = 1; k < molecule->sites.count && molecule->is_periodic; k++)
        if (!tes_is_site(&r[k - 1]) &&
            !is_nearest(&state->box, tes_subtract(x[r[k].place], x[r[k - 1].place]), (int[3]){0}))
            return TES_FAIL(err, TES_EINPUT,
                            "%s: atom %" PRId64 " is part of a virtual site that closes a ring "
                            "around the box, which is not supported",
                            state->path, first + r[k].place + 1);
    return TES_OK;
}

tes_status tes_read_coordinates(tes_gromacs *g, const tes_file *file, tes_error *err)
{
    tes_state *state = &g->input->state;
    state->path = file->name;
    tes_gro gro;
    tes_status status = open_gro(g, file, &gro, err);
    if (status == TES_OK) status = read_atoms(g, &gro, err);
    tes_source_close(&gro.source);
    TES_TRY(status);
    state->positions_line = 3;
    state->velocities_line = state->velocities.count ? 3 : 0;
    g->input->system.box = state->box = tes_box_reduced(g->input->gromacs.box);
    for (const tes_molecule_block *block = g->top.blocks.at;
         block < g->top.blocks.at + g->top.blocks.count; block++) {
        tes_molecule *molecule = &g->top.molecules.at[block->molecule];
        for (int64_t copy = 0; copy < block->count; copy++) {
            const int64_t first = block->first_atom + copy * molecule->atoms.count;
            tes_make_whole(molecule, &state->box, state->positions.at + first);
            TES_TRY(find_rings(molecule, state, first, err));
        }
    }
    return TES_OK;
}

static bool is_restraint(const tes_top_term *term)
{
    return tes_function_of(term->function)->section == TES_IN_POSITION_RESTRAINTS;
}

/* Reads one molecule's positions into `x`, and keeps those of its restraints. An atom counts once
 * towards the centre of mass. */
static tes_status read_molecule(tes_reference *reference, tes_gro *gro,
                                const tes_molecule *molecule, tes_dvec *x, double *mass,
                                tes_error *err)
{
    for (int64_t i = 0; i < molecule->atoms.count; i++) {
        tes_dvec vectors[2];
        TES_TRY(tes_gro_read_atom(gro, NULL, vectors, err));
        x[i] = vectors[0];
    }
    bool *is_counted = NULL;
    for (int64_t k = 0; k < molecule->terms.count; k++) {
        if (!is_restraint(&molecule->terms.at[k])) continue;
        const int32_t i = molecule->terms.at[k].atom[0];
        TES_APPEND(reference->positions, x[i]);
        if (!is_counted)
            is_counted = tes_allocate((size_t)molecule->atoms.count, sizeof *is_counted);
        const double own = is_counted[i] ? 0 : molecule->atoms.at[i].mass;
        is_counted[i] = true;
        reference->centre = tes_add_scaled(reference->centre, own, x[i]);
        *mass += own;
    }
    free(is_counted);
    return TES_OK;
}

static tes_status read_reference(tes_gromacs *g, tes_gro *gro, tes_error *err)
{
    tes_reference *reference = &g->reference;
    double mass = 0;
    tes_status status = TES_OK;
    for (const tes_molecule_block *block = g->top.blocks.at;
         block < g->top.blocks.at + g->top.blocks.count; block++) {
        const tes_molecule *molecule = &g->top.molecules.at[block->molecule];
        tes_dvec *x = tes_allocate((size_t)molecule->atoms.count, sizeof *x);
        for (int64_t copy = 0; copy < block->count && status == TES_OK; copy++)
            status = read_molecule(reference, gro, molecule, x, &mass, err);
        free(x);
    }
    TES_TRY(status);
    if (reference->scaling == TES_FIXED_REFERENCE) return TES_OK;
    if (reference->scaling == TES_SCALED_CENTRE && mass == 0)
        tes_mdp_fail(&g->mdp, "refcoord-scaling", "needs a restrained atom with mass");
    reference->centre = tes_scale(tes_ratio_or_zero(1.0, mass), reference->centre);
    TES_TRY(read_box(gro, &reference->box, err));
    /* Its fractions must count along the same edges as those of the reduced box. */
    reference->box = tes_box_tilted_like(&reference->box, &g->input->state.box);
    return TES_OK;
}

static bool has_restraints(const tes_top *top)
{
    for (const tes_molecule *m = top->molecules.at; m < top->molecules.at + top->molecules.count;
         m++)
        for (int64_t k = 0; m->count > 0 && k < m->terms.count; k++)
            if (is_restraint(&m->terms.at[k])) return true;
    return false;
}

tes_status tes_read_reference(tes_gromacs *g, const tes_file *coordinates, tes_error *err)
{
    const char *path = g->options->restraint_positions;
    FILE *notices = g->options->notices;
    if (!has_restraints(&g->top)) {
        if (path && notices)
            fputs(
                "tessera: note: --restraint-positions has no effect, since no atom is restrained\n",
                notices);
        return TES_OK;
    }
    if (g->options->copies > 1)
        return TES_FAIL(err, TES_EINPUT, "--replicate cannot tile position restraints");
    if (!path && notices)
        fprintf(notices,
                "tessera: note: atoms are restrained to their positions in %s; "
                "--restraint-positions names another file\n",
                coordinates->name);
    g->reference.scaling =
        (tes_reference_scaling)tes_mdp_choice(&g->mdp, "refcoord-scaling", "no|all|com");
    tes_gro gro;
    tes_status status = open_gro(g, path ? &(tes_file){.name = path} : coordinates, &gro, err);
    if (status == TES_OK) status = read_reference(g, &gro, err);
    tes_source_close(&gro.source);
    return status;
}
