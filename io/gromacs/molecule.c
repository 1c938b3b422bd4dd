/* The sections of a molecule type, but for its virtual sites. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/topology.h"

tes_status tes_read_atom(tes_top *top, tes_molecule *molecule, tes_error *err)
{
    char *const *word = top->text.words.at;
    TES_TRY(tes_top_expect(top, 5,
                           "the atom's number and type, its residue's number and name, "
                           "and its own name",
                           err));
    if (strtoll(word[0], NULL, 10) != molecule->atoms.count + 1)
        return TES_TOP_FAIL(top,
                            "this should be atom %" PRId64 ", since atoms are numbered in order",
                            molecule->atoms.count + 1);
    tes_top_atom atom = {.place = top->text.place};
    TES_TRY(tes_top_type_index(top, 1, &atom.type, err));
    const tes_top_type *type = &top->force_field.types.at[atom.type];
    if (!strchr("AVD", type->particle))
        return TES_TOP_FAIL(top,
                            "the type %.60s is a particle of kind %c, such as a shell, which "
                            "is not supported",
                            word[1], type->particle);
    /* An insertion code may follow the residue's number. */
    atom.label.residue_number = (int32_t)(strtoll(word[2], NULL, 10) % 1000000000);
    snprintf(atom.label.residue, sizeof atom.label.residue, "%.5s", word[3]);
    snprintf(atom.label.name, sizeof atom.label.name, "%.5s", word[4]);
    double own[] = {type->charge, type->mass};
    const int64_t given = top->text.words.count - 6;
    TES_TRY(tes_top_numbers(top, 6, given < 2 ? given : 2, own, err));
    atom.charge = own[0];
    atom.mass = own[1];
    TES_APPEND(molecule->atoms, atom);
    return TES_OK;
}

tes_status tes_read_exclusions(tes_top *top, tes_molecule *molecule, tes_error *err)
{
    int32_t pair[2];
    for (int64_t k = 0; k < top->text.words.count; k++) {
        TES_TRY(tes_top_atom_index(top, k, molecule->atoms.count, &pair[k > 0], err));
        if (k > 0 && pair[0] != pair[1]) TES_APPEND(molecule->exclusions, tes_pair_key(pair));
    }
    return TES_OK;
}

tes_status tes_read_settle(tes_top *top, tes_molecule *molecule, tes_error *err)
{
    TES_TRY(tes_top_expect(top, 4, "the oxygen, the function 1, and the O-H and H-H lengths", err));
    int32_t oxygen;
    int64_t function;
    double length[2];
    TES_TRY(tes_top_atom_index(top, 0, molecule->atoms.count - 2, &oxygen, err));
    TES_TRY(tes_top_integer(top, 1, 1, 1, "the number of a function", &function, err));
    TES_TRY(tes_top_numbers(top, 2, 2, length, err));
    TES_APPEND(molecule->settles, oxygen);
    for (int k = 0; k < 3; k++)
        TES_APPEND(molecule->terms, ((tes_top_term){.function = TES_F_UNBONDED_CONSTRAINT,
                                                    .atom = {oxygen + k / 2, oxygen + (k ? 2 : 1)},
                                                    .value = {length[k / 2]},
                                                    .place = top->text.place}));
    return TES_OK;
}

/* Force fields list many dihedrals without energy, and CHARMM-GUI's last stages such restraints. */
static bool has_no_energy(const tes_top_term *term)
{
    const double *v = term->value;
    if (term->function == TES_F_POSITION_RESTRAINT) return v[0] == 0 && v[1] == 0 && v[2] == 0;
    return v[2] == 0 &&
           (tes_function_of(term->function)->kind == TES_TERM_TORSION ||
            term->function == TES_F_DIHEDRAL_RESTRAINT || term->function == TES_F_FLAT_RESTRAINT);
}

static tes_status add_term(const tes_top *top, tes_top_terms *terms, tes_top_term term,
                           tes_error *err)
{
    /* For each geometry, a bit for each axis along which it measures. */
    static const double AXES[] = {7, 3, 1, 2, 4, 6, 5, 3};
    double *v = term.value;
    term.function = tes_convert_parameters(term.function, v);
    if (tes_function_of(term.function)->kind == TES_TERM_TORSION &&
        (v[0] != round(v[0]) || fabs(v[0]) > 1000))
        return TES_TOP_FAIL(top, "the multiplicity is %g, but must be a whole number", v[0]);
    if (term.function == TES_F_FLAT_RESTRAINT) {
        if (v[0] != round(v[0]) || v[0] < 1 || v[0] > TES_COUNT_OF(AXES))
            return TES_TOP_FAIL(top, "the geometry is %g, but must be one of 1 to 8", v[0]);
        v[0] = AXES[(int)v[0] - 1];
    }
    if (term.function == TES_F_UREY_BRADLEY) {
        tes_top_term bond = term;
        bond.function = TES_F_UREY_BRADLEY_BOND;
        bond.atom[1] = term.atom[2];
        memcpy(bond.value, (double[]){v[2], v[3], 0, 0}, 4 * sizeof *v);
        if (v[3] != 0) TES_APPEND(*terms, bond);
        v[2] = v[3] = 0;
    }
    if (!has_no_energy(&term)) TES_APPEND(*terms, term);
    return TES_OK;
}

static tes_status fail_without_entry(const tes_top *top, const int32_t *types, int count,
                                     tes_error *err)
{
    const tes_interner *names = &top->force_field.type_names;
    const tes_status status = TES_TOP_FAIL(
        top, "%s", "this line has no parameters, and the force field none of its function for");
    for (int k = 0; k < count; k++) {
        const int64_t first = types[k] ? names->ends.at[types[k] - 1] : 0;
        tes_error_add(err, " %.*s", (int)(names->ends.at[types[k]] - first),
                      names->bytes.at + first);
    }
    return status;
}

static tes_status add_pair(tes_top *top, tes_molecule *molecule, tes_top_term term,
                           bool has_parameters, tes_error *err)
{
    const tes_force_field *field = &top->force_field;
    const tes_top_atom *a = &molecule->atoms.at[term.atom[0]],
                       *b = &molecule->atoms.at[term.atom[1]];
    const int32_t types[] = {a->type, b->type};
    const tes_top_entry *entry = tes_find_entry(field, TES_F_PAIR, types);
    const double *v = has_parameters || !entry ? term.value : entry->value;
    double charges = field->fudge_qq * a->charge * b->charge;
    if (term.function == TES_F_CHARGED_PAIR) {
        charges = v[0] * v[1] * v[2];
        v += 3;
    }
    tes_lj_pair lj = tes_lj_from(field, v[0], v[1]);
    if (!has_parameters && !entry) {
        if (!field->generates_pairs) return fail_without_entry(top, types, 2, err);
        lj = tes_lj_between(field, a->type, b->type);
        lj = (tes_lj_pair){field->fudge_lj * lj.c6, field->fudge_lj * lj.c12};
    }
    term.function = TES_F_EXTRA_PAIR;
    memcpy(term.value, (double[]){charges, lj.c6, lj.c12, 0, 0, 0}, sizeof term.value);
    TES_APPEND(molecule->terms, term);
    return TES_OK;
}

static tes_status add_by_types(tes_top *top, tes_molecule *molecule, tes_top_term term,
                               tes_error *err)
{
    const tes_force_field *field = &top->force_field;
    const int count = tes_function_atoms(term.function);
    int32_t types[TES_TOP_TERM_ATOMS] = {0};
    for (int k = 0; k < count; k++) types[k] = molecule->atoms.at[term.atom[k]].type;
    const tes_top_entry *entry = tes_find_entry(field, term.function, types);
    if (!entry) return fail_without_entry(top, types, count, err);
    for (; entry; entry = entry->next ? &field->entries.at[entry->next - 1] : NULL) {
        memcpy(term.value, entry->value, sizeof term.value);
        TES_TRY(add_term(top, &molecule->terms, term, err));
    }
    return TES_OK;
}

static tes_status read_atoms_and_function(const tes_top *top, int64_t atoms,
                                          tes_bonded_section section, tes_top_term *term,
                                          tes_error *err)
{
    const int count = tes_function_atoms((tes_function_id)tes_find_function(section, 1));
    if (top->text.words.count < count) return TES_TOP_FAIL(top, "this line needs %d atoms", count);
    for (int k = 0; k < count; k++) {
        TES_TRY(tes_top_atom_index(top, k, atoms, &term->atom[k], err));
        for (int other = 0; other < k; other++)
            if (term->atom[other] == term->atom[k])
                return TES_TOP_FAIL(top, "this line names atom %d twice", term->atom[k] + 1);
    }
    int64_t number = 1;
    if (top->text.words.count > count)
        TES_TRY(tes_top_integer(top, count, 1, 99, "the number of a function", &number, err));
    const int function = tes_find_function(section, number);
    if (function < 0)
        return TES_TOP_FAIL(top, "function %" PRId64 " of this section is not supported", number);
    term->function = (tes_function_id)function;
    return TES_OK;
}

tes_status tes_read_top_term(tes_top *top, tes_molecule *molecule, tes_bonded_section section,
                             tes_error *err)
{
    tes_top_term term = {.place = top->text.place, .is_periodic = !molecule};
    TES_TRY(read_atoms_and_function(top, molecule ? molecule->atoms.count : top->atoms, section,
                                    &term, err));
    const tes_function *function = tes_function_of(term.function);
    if (!molecule && (function->flags & TES_IS_CHEMICAL_BOND || !function->title ||
                      section == TES_IN_CMAP || section == TES_IN_POSITION_RESTRAINTS))
        return TES_TOP_FAIL(top, "%s",
                            "between molecules, only bonds of function 6 and 10, angles, dihedrals "
                            "and dihedral restraints are supported");
    const int first = tes_function_atoms(term.function) + 1;
    if (section == TES_IN_DIHEDRAL_RESTRAINTS && top->text.words.count == first + 5)
        return TES_TOP_FAIL(top, "%s",
                            "this is the format of GROMACS 4.5; give only the angle, its width and "
                            "the force constant");
    const bool is_by_types = molecule && section <= TES_IN_CMAP &&
                             term.function != TES_F_CONNECTION &&
                             term.function != TES_F_CHARGED_PAIR &&
                             (top->text.words.count <= first || section == TES_IN_CMAP);
    if (!is_by_types && *function->parameters)
        TES_TRY(tes_top_parameters(top, first, function->parameters, term.value, err));
    if (molecule && section == TES_IN_PAIRS)
        return add_pair(top, molecule, term, !is_by_types, err);
    return is_by_types ? add_by_types(top, molecule, term, err)
                       : add_term(top, molecule ? &molecule->terms : &top->between, term, err);
}
