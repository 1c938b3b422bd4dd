/* A topology's sections, and its lists of molecule types and molecules. */
#include "io/gromacs/topology.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/choice.h"
#include "base/hash.h"

enum { DEEPEST_EXCLUSIONS = 100 };

/* In the order in which they must come, but that those from ATOMS to REFUSED make a molecule. */
typedef enum {
    SKIPPED,
    DEFAULTS,
    ATOM_TYPES,
    BONDED_TYPES,
    OVERRIDES,
    MOLECULE_TYPE,
    ATOMS,
    TERMS,
    EXCLUSIONS,
    SETTLES,
    SITES,
    REFUSED,
    SYSTEM,
    MOLECULES,
    BETWEEN
} section_kind;

typedef struct {
    const char *names; /* Without - and _. */
    section_kind kind;
    int detail; /* A tes_bonded_section, or a site's count of parents. */
} section;

static const section SECTIONS[] = {
    {"implicitgenbornparams|implicitsurfaceparams", SKIPPED, 0},
    {"defaults", DEFAULTS, 0},
    {"atomtypes", ATOM_TYPES, 0},
    {"bondtypes", BONDED_TYPES, TES_IN_BONDS},
    {"pairtypes", BONDED_TYPES, TES_IN_PAIRS},
    {"angletypes", BONDED_TYPES, TES_IN_ANGLES},
    {"dihedraltypes", BONDED_TYPES, TES_IN_DIHEDRALS},
    {"constrainttypes", BONDED_TYPES, TES_IN_CONSTRAINTS},
    {"cmaptypes", BONDED_TYPES, TES_IN_CMAP},
    {"nonbondparams", OVERRIDES, 0},
    {"moleculetype", MOLECULE_TYPE, 0},
    {"atoms", ATOMS, 0},
    {"bonds", TERMS, TES_IN_BONDS},
    {"pairs", TERMS, TES_IN_PAIRS},
    {"angles", TERMS, TES_IN_ANGLES},
    {"dihedrals", TERMS, TES_IN_DIHEDRALS},
    {"constraints", TERMS, TES_IN_CONSTRAINTS},
    {"cmap", TERMS, TES_IN_CMAP},
    {"dihedralrestraints", TERMS, TES_IN_DIHEDRAL_RESTRAINTS},
    {"positionrestraints", TERMS, TES_IN_POSITION_RESTRAINTS},
    {"exclusions", EXCLUSIONS, 0},
    {"settles", SETTLES, 0},
    {"virtualsites1|dummies1", SITES, 1},
    {"virtualsites2|dummies2", SITES, 2},
    {"virtualsites3|dummies3", SITES, 3},
    {"virtualsites4|dummies4", SITES, 4},
    {"virtualsitesn|dummiesn", SITES, 0},
    {"pairsnb|polarization|waterpolarization|tholepolarization|anglerestraints|anglerestraintsz|"
     "distancerestraints|orientationrestraints",
     REFUSED, 0},
    {"system", SYSTEM, 0},
    {"molecules", MOLECULES, 0},
    {"intermolecularinteractions", BETWEEN, 0},
};

typedef struct {
    tes_top *top;
    const section *section;
    char heading[64];
    bool is_between;
    int64_t main_line; /* The latest line of the main file. */
} reader;

static tes_molecule *latest_molecule(const tes_top *top)
{
    return &top->molecules.at[top->molecules.count - 1];
}

static tes_status check_order(const reader *r, tes_error *err)
{
    const tes_top *top = r->top;
    const section_kind kind = r->section->kind;
    const char *problem = NULL;
    if (kind > DEFAULTS && !top->force_field.has_defaults)
        problem = "comes before [ defaults ]; include the force field first";
    else if (kind > SKIPPED && kind < MOLECULE_TYPE && top->molecules.count > 0)
        problem = "must come before the first [ moleculetype ]";
    else if (kind > MOLECULE_TYPE && top->molecules.count == 0)
        problem = "must follow a [ moleculetype ]";
    else if (r->is_between && kind != TERMS && kind != REFUSED)
        problem = "cannot be part of [ intermolecular_interactions ]";
    return problem ? TES_TOP_FAIL(top, "[ %s ] %s", r->heading, problem) : TES_OK;
}

static tes_status read_heading(reader *r, tes_error *err)
{
    const tes_preprocessor *text = &r->top->text;
    char key[sizeof r->heading] = "";
    size_t length = 0, key_length = 0;
    bool is_closed = false;
    for (int64_t k = 0; k < text->words.count && !is_closed; k++)
        for (const char *c = text->words.at[k] + (k == 0); *c && !is_closed; c++) {
            is_closed = *c == ']';
            if (is_closed || length + 1 == sizeof key) continue;
            r->heading[length++] = *c;
            if (*c != '-' && *c != '_') key[key_length++] = *c;
        }
    r->heading[length] = '\0';
    for (r->section = SECTIONS; r->section < SECTIONS + TES_COUNT_OF(SECTIONS); r->section++) {
        if (tes_find_word_in_any_case(key, r->section->names) < 0) continue;
        TES_TRY(check_order(r, err));
        r->is_between |= r->section->kind == BETWEEN;
        return TES_OK;
    }
    return TES_TOP_FAIL(r->top, "the section [ %s ] is not known", r->heading);
}

static tes_status read_molecule_type(tes_top *top, tes_error *err)
{
    const char *name = top->text.words.at[0];
    TES_TRY(tes_top_expect(top, 2, "the molecule type's name and nrexcl", err));
    int64_t depth;
    TES_TRY(tes_top_integer(top, 1, 0, DEEPEST_EXCLUSIONS, "nrexcl", &depth, err));
    if (tes_intern(&top->molecule_names, name, strlen(name)) < top->molecules.count)
        return TES_TOP_FAIL(top, "there is a molecule type %.60s already", name);
    TES_APPEND(top->molecules,
               ((tes_molecule){.name = tes_duplicate(name, (int64_t)strlen(name) + 1, 1),
                               .exclusion_depth = (int)depth}));
    return TES_OK;
}

static tes_status read_molecule_line(const reader *r, tes_molecule *molecule, tes_error *err)
{
    switch (r->section->kind) {
    case ATOMS: return tes_read_atom(r->top, molecule, err);
    case TERMS:
        return tes_read_top_term(r->top, molecule, (tes_bonded_section)r->section->detail, err);
    case EXCLUSIONS: return tes_read_exclusions(r->top, molecule, err);
    case SETTLES: return tes_read_settle(r->top, molecule, err);
    case SITES: return tes_read_site(r->top, molecule, r->section->detail, err);
    default: return TES_TOP_FAIL(r->top, "[ %s ] is not supported", r->heading);
    }
}

/* A force field's files define many molecule types, whose faults matter only to their users. */
static tes_status read_or_keep_fault(const reader *r, tes_error *err)
{
    if (r->is_between) return read_molecule_line(r, NULL, err);
    tes_molecule *molecule = latest_molecule(r->top);
    tes_error fault;
    if (!molecule->fault && read_molecule_line(r, molecule, &fault) != TES_OK)
        molecule->fault = tes_duplicate(&fault, 1, sizeof fault);
    return TES_OK;
}

/* A name in another letter case will do, if only one has it. */
static int32_t find_molecule(const tes_top *top, const char *name)
{
    int32_t found = tes_intern_find(&top->molecule_names, name, strlen(name));
    if (found >= 0) return found;
    for (int32_t k = 0; k < top->molecules.count; k++) {
        if (strcasecmp(top->molecules.at[k].name, name) != 0) continue;
        if (found >= 0) return -1;
        found = k;
    }
    return found;
}

static tes_status read_block(const reader *r, tes_error *err)
{
    tes_top *top = r->top;
    TES_TRY(tes_top_expect(top, 2, "a molecule type's name and a count", err));
    const char *name = top->text.words.at[0];
    tes_molecule_block block = {find_molecule(top, name), 0, top->atoms, r->main_line};
    if (block.molecule < 0) return TES_TOP_FAIL(top, "there is no molecule type %.60s", name);
    TES_TRY(tes_top_integer(top, 1, 0, INT32_MAX, "a count of molecules", &block.count, err));
    if (block.count == 0) return TES_OK;
    tes_molecule *molecule = &top->molecules.at[block.molecule];
    if (molecule->fault) return TES_FAIL(err, TES_EINPUT, "%s", molecule->fault->message);
    if (molecule->atoms.count == 0)
        return TES_TOP_FAIL(top, "the molecule type %.60s has no atoms", name);
    molecule->count += block.count;
    top->atoms += block.count * molecule->atoms.count;
    if (top->atoms >= INT32_MAX)
        return TES_TOP_FAIL(top, "the molecules have over %d atoms, which is the limit",
                            INT32_MAX - 1);
    TES_APPEND(top->blocks, block);
    return TES_OK;
}

static void read_title(tes_top *top)
{
    if (top->title[0]) return;
    for (int64_t k = 0; k < top->text.words.count; k++) {
        const size_t used = strlen(top->title);
        snprintf(top->title + used, sizeof top->title - used, "%s%s", k ? " " : "",
                 top->text.words.at[k]);
    }
}

static tes_status read_line(reader *r, tes_error *err)
{
    tes_top *top = r->top;
    const bool is_heading = *top->text.words.at[0] == '[';
    const section_kind kind = r->section->kind;
    for (int64_t k = 0; k < top->text.words.count && (kind != SYSTEM || is_heading); k++)
        tes_hash_past(&top->hash, top->text.words.at[k]);
    if (is_heading) return read_heading(r, err);
    if (*top->text.words.at[0] == '*') return TES_OK; /* The banner of a force field. */
    if (kind > MOLECULE_TYPE && kind < SYSTEM && !r->is_between && top->blocks.count > 0)
        return TES_TOP_FAIL(top, "[ %s ] follows [ molecules ], so it is part of no molecule type",
                            r->heading);
    switch (kind) {
    case SKIPPED: return TES_OK;
    case DEFAULTS: return tes_read_defaults(top, err);
    case ATOM_TYPES: return tes_read_atom_type(top, err);
    case BONDED_TYPES:
        return tes_read_bonded_type(top, (tes_bonded_section)r->section->detail, err);
    case OVERRIDES: return tes_read_override(top, err);
    case MOLECULE_TYPE: return read_molecule_type(top, err);
    case SYSTEM: read_title(top); return TES_OK;
    case MOLECULES: return read_block(r, err);
    case BETWEEN: return TES_TOP_FAIL(top, "%s", "a section such as [ bonds ] must come first");
    default: return read_or_keep_fault(r, err);
    }
}

tes_status tes_read_top(tes_top *top, const tes_file *file, tes_error *err)
{
    reader r = {.top = top, .section = &SECTIONS[0]};
    top->hash = TES_EMPTY_HASH;
    TES_TRY(tes_preprocessor_open(&top->text, file, err));
    for (;;) {
        TES_TRY(tes_preprocessor_next(&top->text, err));
        if (top->text.words.count == 0) break;
        if (top->text.files.count > 0) r.main_line = top->text.files.at[0].line;
        TES_TRY(read_line(&r, err));
    }
    if (tes_is_defined(&top->text, "_FF_AMBER_LEAP_ATOM_REORDERING"))
        return TES_FAIL(err, TES_EINPUT,
                        "%s: its force field defines _FF_AMBER_LEAP_ATOM_REORDERING, which is not "
                        "supported",
                        file->name);
    if (top->atoms > 0) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s: there are no molecules in a section [ molecules ]",
                    file->name);
}

void tes_top_free(tes_top *top)
{
    for (int64_t k = 0; k < top->molecules.count; k++) {
        tes_molecule *molecule = &top->molecules.at[k];
        free(molecule->name);
        free(molecule->fault);
        free(molecule->atoms.at);
        free(molecule->terms.at);
        free(molecule->sites.at);
        free(molecule->exclusions.at);
        free(molecule->settles.at);
        free(molecule->tree.at);
        free(molecule->site_order.at);
    }
    free(top->molecules.at);
    free(top->blocks.at);
    free(top->between.at);
    free(tes_interner_finish(&top->molecule_names));
    tes_force_field_free(&top->force_field);
    tes_preprocessor_close(&top->text);
}
