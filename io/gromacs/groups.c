/* Atoms' names, and the groups that an .mdp file can name without an index file. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/choice.h"
#include "io/gromacs/parts.h"
#include "io/selection/names.h"

/* What an atom is, as bits. */
enum {
    PROTEIN = 1,
    DNA = 2,
    RNA = 4,
    WATER = 8,
    ION = 16,
    OTHER = 32,
    ANY_RESIDUE = 63,
};

static bool is_among(const char *name, const char *choices)
{
    return tes_find_word_in_any_case(name, choices) >= 0;
}

static bool is_in_class(const tes_gro_label *label, const char *atom_class)
{
    tes_atom_names names = {0};
    tes_set_name(names.atom, label->name, sizeof label->name);
    tes_set_name(names.residue, label->residue, sizeof label->residue);
    return tes_is_in_class(&names, tes_find_word(atom_class, TES_ATOM_CLASSES));
}

static unsigned kind_of(const tes_gro_label *label)
{
    if (is_in_class(label, "protein")) return PROTEIN;
    if (is_in_class(label, "nucleic")) return label->residue[0] == 'D' ? DNA : RNA;
    if (is_in_class(label, "water")) return WATER;
    return is_in_class(label, "ions") ? ION : OTHER;
}

typedef struct {
    const char *name;
    unsigned residues;
    bool is_heavy;
    const char *atoms; /* Or NULL for all. */
} default_group;

static const default_group DEFAULTS[] = {
    {"System", ANY_RESIDUE, false, NULL},
    {"Protein", PROTEIN, false, NULL},
    {"Protein-H", PROTEIN, true, NULL},
    {"C-alpha", PROTEIN, false, "CA"},
    {"Backbone", PROTEIN, false, "N|CA|C"},
    {"MainChain", PROTEIN, false, "N|CA|C|O|O1|O2|OC1|OC2|OT|OXT"},
    {"non-Protein", ANY_RESIDUE & ~PROTEIN, false, NULL},
    {"DNA", DNA, false, NULL},
    {"RNA", RNA, false, NULL},
    {"Water", WATER, false, NULL},
    {"SOL", WATER, false, NULL},
    {"non-Water", ANY_RESIDUE & ~WATER, false, NULL},
    {"Ion", ION, false, NULL},
    {"Water_and_ions", WATER | ION, false, NULL},
    {"Other", OTHER, false, NULL},
};

/* A residue's name stands for a group too. */
static bool is_member(const tes_gro_label *label, const char *group)
{
    if (strcasecmp(label->residue, group) == 0) return true;
    for (const default_group *d = DEFAULTS; d < DEFAULTS + TES_COUNT_OF(DEFAULTS); d++)
        if (strcasecmp(d->name, group) == 0)
            return kind_of(label) & d->residues &&
                   !(d->is_heavy && is_in_class(label, "hydrogen")) &&
                   (!d->atoms || is_among(label->name, d->atoms));
    return false;
}

static void find_default_group(const tes_gromacs_notes *notes, const char *name,
                               tes_id_ranges *atoms)
{
    tes_id_ranges own = {0};
    for (const tes_label_block *block = notes->blocks.at;
         block < notes->blocks.at + notes->blocks.count; block++) {
        own.count = 0;
        for (int64_t i = 0; i < block->atoms; i++)
            if (is_member(&notes->labels.at[block->first_label + i], name))
                tes_append_range(&own, (tes_id_range){i, i + 1});
        for (int64_t copy = 0; copy < block->count && own.count > 0; copy++) {
            const int64_t first = block->first_atom + copy * block->atoms;
            for (int64_t k = 0; k < own.count; k++)
                tes_append_range(atoms,
                                 (tes_id_range){first + own.at[k].first, first + own.at[k].end});
        }
    }
    free(own.at);
}

static const tes_id_ranges *find_group(tes_gromacs *g, const char *key, const char *name)
{
    const tes_index_group *known = tes_find_index_group(&g->groups, name);
    if (known) return &known->atoms;
    tes_id_ranges *atoms = tes_add_index_group(&g->groups, name);
    find_default_group(&g->input->gromacs, name, atoms);
    if (atoms->count == 0)
        tes_mdp_fail(&g->mdp, key, "names the group %s, which %s %s", name,
                     g->index_path ? "is not in" : "needs",
                     g->index_path ? g->index_path : "an index file (.ndx)");
    return atoms;
}

int64_t tes_gather_groups(tes_gromacs *g, const char *key, tes_id_ranges *atoms, int64_t *size)
{
    enum { MOST_GROUPS = 256 };
    const char *word = tes_mdp_text(&g->mdp, key);
    int64_t count = 0;
    *size = 0;
    for (size_t length = 0;
         (length = tes_next_word(&word, length)) && g->mdp.fault.status == TES_OK;) {
        char name[TES_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)length, word);
        const tes_id_ranges *own = find_group(g, key, name);
        for (int64_t k = 0; k < own->count; k++) TES_APPEND(*atoms, own->at[k]);
        *size += tes_count_in_ranges(own);
        if (++count > MOST_GROUPS)
            tes_mdp_fail(&g->mdp, key, "has over %d groups, which is the limit", MOST_GROUPS);
    }
    tes_join_ranges(atoms);
    return count;
}

static bool has_one_residue(const tes_molecule *molecule)
{
    for (int64_t i = 1; i < molecule->atoms.count; i++)
        if (molecule->atoms.at[i].label.residue_number !=
            molecule->atoms.at[0].label.residue_number)
            return false;
    return true;
}

/* As in GROMACS, molecules of one residue are numbered after the residues of all others. */
void tes_make_labels(tes_gromacs *g)
{
    const tes_top *top = &g->top;
    tes_gromacs_notes *notes = &g->input->gromacs;
    struct {
        int32_t first_label;
        bool is_renumbered;
    } *by_molecule = tes_allocate((size_t)top->molecules.count, sizeof *by_molecule);
    int64_t last_residue = 0;
    for (int64_t k = 0; k < top->molecules.count; k++) {
        const tes_molecule *molecule = &top->molecules.at[k];
        by_molecule[k].first_label = (int32_t)notes->labels.count;
        by_molecule[k].is_renumbered = has_one_residue(molecule);
        for (int64_t i = 0; molecule->count > 0 && i < molecule->atoms.count; i++) {
            const tes_gro_label label = molecule->atoms.at[i].label;
            TES_APPEND(notes->labels, label);
            if (!by_molecule[k].is_renumbered && label.residue_number > last_residue)
                last_residue = label.residue_number;
        }
    }
    for (const tes_molecule_block *b = top->blocks.at; b < top->blocks.at + top->blocks.count;
         b++) {
        const bool is_renumbered = by_molecule[b->molecule].is_renumbered;
        TES_APPEND(notes->blocks,
                   ((tes_label_block){b->first_atom, b->count, by_molecule[b->molecule].first_label,
                                      (int32_t)top->molecules.at[b->molecule].atoms.count,
                                      is_renumbered ? last_residue + 1 : 0}));
        last_residue += is_renumbered ? b->count : 0;
    }
    free(by_molecule);
    memcpy(notes->title, top->title, sizeof notes->title);
}
