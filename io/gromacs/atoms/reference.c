/* The reference positions of the position restraints. */
#include <stdlib.h>
#include <string.h>

#include "io/checkpoint/stage.h"
#include "io/coordinates/reader.h"
#include "io/gromacs/parts.h"

/* A .gro file that is read from its first atom to its last, unless `file` has a kind. */
typedef struct {
    tes_gro gro;
    tes_coordinate_file file;
    tes_coordinate_reader reader;
    tes_box box;
} source;

static bool is_restraint(const tes_top_term *term)
{
    return tes_function_of(term->function)->section == TES_IN_POSITION_RESTRAINTS;
}

static tes_status read_positions(source *from, int64_t first, int count, tes_dvec *x,
                                 tes_error *err)
{
    if (from->file.kind != TES_NO_COORDINATES) {
        TES_TRY(tes_coordinates_read(&from->reader, first, count, err));
        memcpy(x, from->reader.positions, (size_t)count * sizeof *x);
        return TES_OK;
    }
    for (int i = 0; i < count; i++) {
        tes_dvec vectors[2];
        TES_TRY(tes_gro_read_atom(&from->gro, NULL, vectors, err));
        x[i] = vectors[0];
    }
    return TES_OK;
}

/* Keeps the positions of one molecule's restraints. An atom counts once towards the centre of mass.
 */
static void take_molecule(tes_reference *reference, const tes_molecule *molecule, const tes_dvec *x,
                          double *mass)
{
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
}

static tes_status read_reference(tes_gromacs *g, source *from, tes_error *err)
{
    tes_reference *reference = &g->reference;
    double mass = 0;
    tes_status status = TES_OK;
    for (const tes_molecule_block *block = g->top.blocks.at;
         block < g->top.blocks.at + g->top.blocks.count; block++) {
        const tes_molecule *molecule = &g->top.molecules.at[block->molecule];
        if (from->file.kind != TES_NO_COORDINATES && !tes_has_position_restraints(molecule))
            continue;
        const int atoms = (int)molecule->atoms.count;
        tes_dvec *x = tes_allocate((size_t)atoms, sizeof *x);
        for (int64_t copy = 0; copy < block->count && status == TES_OK; copy++) {
            status = read_positions(from, block->first_atom + copy * atoms, atoms, x, err);
            take_molecule(reference, molecule, x, &mass);
        }
        free(x);
    }
    TES_TRY(status);
    if (reference->scaling == TES_FIXED_REFERENCE) return TES_OK;
    if (reference->scaling == TES_SCALED_CENTRE && mass == 0)
        tes_mdp_fail(&g->mdp, "refcoord-scaling", "needs a restrained atom with mass");
    reference->centre = tes_scale(tes_ratio_or_zero(1.0, mass), reference->centre);
    if (from->file.kind == TES_NO_COORDINATES) {
        tes_dvec edge[3];
        TES_TRY(tes_gro_read_box(&from->gro, edge, err));
        TES_TRY(tes_take_gro_box(&from->gro, edge, &from->box, err));
    }
    /* Its fractions must count along the same edges as those of the reduced box. */
    reference->box = tes_box_tilted_like(&from->box, &g->input->state.box);
    return TES_OK;
}

static bool has_restraints(const tes_top *top)
{
    for (const tes_molecule *m = top->molecules.at; m < top->molecules.at + top->molecules.count;
         m++)
        if (m->count > 0 && tes_has_position_restraints(m)) return true;
    return false;
}

static tes_status open_source(const tes_gromacs *g, const tes_file *file, source *from,
                              tes_error *err)
{
    const tes_state *state = &g->input->state;
    if (file->name == state->path && state->file.kind != TES_NO_COORDINATES) {
        from->file = state->file;
        from->box = g->input->gromacs.box;
    } else if (tes_is_checkpoint(file)) {
        return TES_FAIL(err, TES_EINPUT,
                        "--restraint-positions takes a .gro file, but %s is a checkpoint",
                        file->name);
    } else {
        TES_TRY(tes_open_gro_of_topology(g, file, &from->gro, err));
        if (!tes_is_read_in_pieces(g, file)) return TES_OK;
        tes_dvec edge[3];
        TES_TRY(tes_describe_gro(&from->gro, &from->file, edge, err));
        if (g->reference.scaling != TES_FIXED_REFERENCE)
            TES_TRY(tes_take_gro_box(&from->gro, edge, &from->box, err));
    }
    return tes_coordinates_open(&from->reader, &from->file, err);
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
    source from = {.reader.descriptor = -1};
    tes_status status = open_source(g, path ? &(tes_file){.name = path} : coordinates, &from, err);
    if (status == TES_OK) status = read_reference(g, &from, err);
    tes_coordinates_close(&from.reader);
    tes_source_close(&from.gro.source);
    return status;
}
