/* The positions of a .gro file or a checkpoint, matched to the topology's molecules. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/checkpoint/stage.h"
#include "io/coordinates/reader.h"
#include "io/gromacs/parts.h"
#include "system/origin.h"

bool tes_is_read_in_pieces(const tes_gromacs *g, const tes_file *file)
{
    return g->options->takes_repeats && tes_can_read_in_pieces(file, g->top.atoms);
}

tes_status tes_open_gro_of_topology(const tes_gromacs *g, const tes_file *file, tes_gro *gro,
                                    tes_error *err)
{
    TES_TRY(tes_gro_open(gro, file, err));
    if (gro->atoms == g->top.atoms) return TES_OK;
    return TES_FAIL_AT(&gro->source, gro->source.line,
                       "this file has %" PRId64 " atoms, but the [ molecules ] of %s have %" PRId64,
                       gro->atoms, g->input->system.path, g->top.atoms);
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
                g->digest += tes_digest_atom(state->positions.count, vectors[0], vectors[1]);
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
    return TES_OK;
}

/* In a whole molecule, a term still crosses the box if it closes a ring around it. */
static tes_status find_rings(tes_molecule *molecule, const tes_state *state, const tes_dvec *x,
                             int64_t first, tes_error *err)
{
    for (int64_t k = 0; k < molecule->terms.count; k++) {
        const tes_top_term *term = &molecule->terms.at[k];
        for (int a = 1; a < tes_function_atoms(term->function) && !term->is_periodic; a++) {
            if (tes_is_nearest_image(&state->box,
                                     tes_subtract(x[term->atom[a]], x[term->atom[a - 1]])))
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
            !tes_is_nearest_image(&state->box, tes_subtract(x[r[k].place], x[r[k - 1].place])))
            return TES_FAIL(err, TES_EINPUT,
                            "%s: atom %" PRId64 " is part of a virtual site that closes a ring "
                            "around the box, which is not supported",
                            state->path, first + r[k].place + 1);
    return TES_OK;
}

/* Reads all atoms, or else only finds where they are. */
static tes_status read_gro(tes_gromacs *g, tes_gro *gro, bool in_pieces, tes_error *err)
{
    tes_state *state = &g->input->state;
    tes_dvec edge[3];
    tes_source_report_to(&gro->source, g->input->activity);
    if (in_pieces) {
        TES_TRY(tes_describe_gro(gro, &state->file, edge, err));
    } else {
        TES_TRY(read_atoms(g, gro, err));
        TES_TRY(tes_gro_read_box(gro, edge, err));
    }
    TES_TRY(tes_take_gro_box(gro, edge, &g->input->gromacs.box, err));
    state->file.box = state->box = tes_box_reduced(g->input->gromacs.box);
    return note_further_frames(g, &gro->source, err);
}

/* As in GROMACS, the .mdp file gives the step and the time. */
static tes_status read_checkpoint(tes_gromacs *g, const char *path, tes_error *err)
{
    tes_state *state = &g->input->state;
    TES_TRY(tes_read_stage(path, g->top.atoms, g->options->tiling, state,
                           &g->input->fingerprint[TES_STATE_FILE], err));
    state->step = 0;
    state->time = 0;
    g->input->gromacs.box = state->box;
    return TES_OK;
}

static tes_status read_held_molecules(tes_gromacs *g, tes_error *err)
{
    tes_state *state = &g->input->state;
    tes_coordinate_reader reader;
    tes_status status = tes_coordinates_open(&reader, &state->file, err);
    for (const tes_molecule_block *b = g->held.at;
         b < g->held.at + g->held.count && status == TES_OK; b++)
        status = tes_coordinates_append(&reader, b->first_atom,
                                        b->count * g->top.molecules.at[b->molecule].atoms.count,
                                        state, err);
    tes_coordinates_close(&reader);
    return status;
}

/* A checkpoint's molecules are whole already. */
static tes_status make_held_molecules_whole(tes_gromacs *g, tes_error *err)
{
    const tes_state *state = &g->input->state;
    tes_dvec *x = state->positions.at;
    for (const tes_molecule_block *b = g->held.at; b < g->held.at + g->held.count; b++) {
        tes_molecule *molecule = &g->top.molecules.at[b->molecule];
        for (int64_t copy = 0; copy < b->count; copy++, x += molecule->atoms.count) {
            if (state->file.kind != TES_SAVED_COORDINATES)
                tes_make_instance_whole(&g->repeats, &g->outline[b->molecule], &state->box, x);
            TES_TRY(
                find_rings(molecule, state, x, b->first_atom + copy * molecule->atoms.count, err));
        }
    }
    return TES_OK;
}

tes_status tes_read_coordinates(tes_gromacs *g, const tes_file *file, tes_error *err)
{
    tes_state *state = &g->input->state;
    state->path = file->name;
    const bool in_pieces = tes_is_read_in_pieces(g, file);
    if (tes_is_checkpoint(file)) {
        TES_TRY(read_checkpoint(g, file->name, err));
    } else {
        tes_gro gro;
        tes_status status = tes_open_gro_of_topology(g, file, &gro, err);
        if (status == TES_OK) status = read_gro(g, &gro, in_pieces, err);
        tes_source_close(&gro.source);
        TES_TRY(status);
    }
    tes_outline_molecules(g);
    (in_pieces ? tes_hold_each_type_once : tes_hold_all_molecules)(g);
    if (state->file.kind != TES_NO_COORDINATES) TES_TRY(read_held_molecules(g, err));
    state->positions_line = 3;
    state->velocities_line = state->velocities.count ? 3 : 0;
    g->input->system.box = state->box;
    TES_TRY(make_held_molecules_whole(g, err));
    if (in_pieces) tes_hand_over_repeats(g);
    return TES_OK;
}
