#include "io/gromacs/reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "io/gromacs/parts.h"
#include "system/origin.h"

/* Hands the .mdp file's -D and -I words to the preprocessor. */
static void take_flags(tes_gromacs *g, const char *key, char letter)
{
    const char *word = tes_mdp_text(&g->mdp, key);
    for (size_t length = 0; (length = tes_next_word(&word, length));) {
        if (length < 3 || word[0] != '-' || word[1] != letter) {
            tes_mdp_fail(&g->mdp, key, "should be words that start with -%c, as in %s", letter,
                         letter == 'D' ? "-DPOSRES -DPOSRES_FC=500" : "-I../toppar");
            return;
        }
        char *name = memcpy(tes_allocate(length, 1), word + 2, length - 2);
        const size_t name_length = strcspn(name, "=");
        if (letter == 'D')
            tes_define_macro(&g->top.text, name, name_length,
                             name + name_length + (name[name_length] == '='));
        else
            tes_add_include_folder(&g->top.text, name, length - 2, "");
        free(name);
    }
}

static tes_status read_molecules(tes_gromacs *g, const tes_file *file, tes_error *err)
{
    tes_mdp *mdp = &g->mdp;
    take_flags(g, "define", 'D');
    take_flags(g, "include", 'I');
    const int bonds = tes_mdp_choice(mdp, "constraints", "none|h-bonds|all-bonds");
    const double mass_factor = tes_mdp_number(mdp, "mass-repartition-factor", 1, 1, 1000);
    tes_mdp_flag(mdp, "periodic-molecules"); /* The coordinates show which are. */
    TES_TRY(tes_mdp_status(mdp, err));

    g->input->system.path = file->name;
    TES_TRY(tes_read_top(&g->top, file, err));
    if (mass_factor > 1) TES_TRY(tes_repartition_masses(&g->top, mass_factor, err));
    for (int64_t k = 0; k < g->top.molecules.count; k++)
        if (g->top.molecules.at[k].count > 0)
            TES_TRY(
                tes_complete_molecule(&g->top.molecules.at[k], (tes_constrained_bonds)bonds, err));
    return TES_OK;
}

/* A single point or a minimisation does not depend on how the file would couple the dynamics. */
static tes_status take_run(tes_gromacs *g, tes_error *err)
{
    tes_mdp *mdp = &g->mdp;
    const bool minimizes = tes_mdp_minimizes(mdp);
    const bool counts = minimizes ? g->options->minimizes : g->options->dynamics;
    TES_TRY(tes_mdp_status(mdp, err));
    if (!counts) mdp->notices = NULL;
    tes_take_dynamics(g);
    if (counts) TES_TRY(tes_mdp_status(mdp, err));
    tes_mdp_note_unused(mdp);
    if (mdp->fault.status != TES_OK || g->options->minimizes) {
        g->input->integrator = tes_input_empty().integrator;
        g->input->system.controls = (tes_controls){0};
    }
    return TES_OK;
}

static void take_fingerprints(const tes_gromacs *g)
{
    tes_input *input = g->input;
    const tes_reference *reference = &g->reference;
    input->fingerprint[TES_SYSTEM_FILE] =
        tes_digest_vectors(tes_digest_vectors(g->top.hash, reference->box.edge, 3),
                           reference->positions.at, reference->positions.count);
    input->fingerprint[TES_INTEGRATOR_FILE] = tes_mdp_fingerprint(&g->mdp);
    /* A checkpoint has its own, and a survey finds those of a .gro file that is not held. */
    if (input->state.file.kind == TES_NO_COORDINATES) tes_take_atoms_digest(input, g->digest);
}

static tes_status read_files(tes_gromacs *g, const tes_file *const *file, tes_error *err)
{
    g->input->integrator_path = file[TES_MDP_FILE]->name;
    TES_TRY(tes_read_mdp(&g->mdp, file[TES_MDP_FILE], err));
    tes_mdp_check_keys(&g->mdp);
    TES_TRY(read_molecules(g, file[TES_TOP_FILE], err));
    tes_make_labels(g);
    TES_TRY(tes_read_coordinates(g, file[TES_GRO_FILE], err));
    TES_TRY(tes_read_reference(g, file[TES_GRO_FILE], err));
    if (file[TES_NDX_FILE]) {
        g->input->gromacs.index_path = g->index_path = file[TES_NDX_FILE]->name;
        TES_TRY(tes_read_ndx(file[TES_NDX_FILE], g->top.atoms, &g->groups, err));
    }
    tes_add_bonded_forces(g);
    TES_TRY(tes_take_nonbonded(g, err));
    TES_TRY(take_run(g, err));
    if (g->input->state.velocities.count == 0) {
        g->input->state.chain = (tes_chain){0}; /* It belongs to the velocities. */
        g->input->state.chains = g->input->state.beads = 0;
    }
    tes_add_molecules(g);
    take_fingerprints(g);
    return TES_OK;
}

tes_status tes_read_gromacs(const tes_file *files, int count, const tes_gromacs_options *options,
                            tes_input *input, tes_error *err)
{
    const tes_file *by_kind[TES_GROMACS_FILES] = {NULL};
    TES_TRY(tes_sort_gromacs_files(files, count, by_kind, err));
    input->dialect = TES_GROMACS_DIALECT;
    tes_gromacs g = {.options = options,
                     .input = input,
                     .mdp.notices = options->notices,
                     .top.text.notices = options->notices};
    const tes_status status = read_files(&g, by_kind, err);
    tes_mdp_free(&g.mdp);
    tes_top_free(&g.top);
    tes_index_groups_free(&g.groups);
    free(g.classes.of_type);
    free(g.classes.table);
    free(g.classes.own);
    free(g.reference.positions.at);
    free(g.first_node);
    free(g.held.at);
    free(g.outline);
    tes_repeats_free(&g.repeats);
    return status;
}
