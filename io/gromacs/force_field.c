/* The sections before the first molecule type, and the look-up of parameters by types. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/topology.h"

enum { WILDCARD = -1, LARGEST_MAP = 1000, MOST_DIHEDRAL_TERMS = 64 };

tes_status tes_read_defaults(tes_top *top, tes_error *err)
{
    tes_force_field *field = &top->force_field;
    const int64_t count = top->text.words.count;
    if (field->has_defaults)
        return TES_TOP_FAIL(top, "%s",
                            "a second line of [ defaults ]; include one force field only");
    TES_TRY(tes_top_expect(top, 2, "the nonbonded function and the combination rule", err));
    int64_t function, rule;
    TES_TRY(tes_top_integer(top, 0, 1, 2, "the nonbonded function", &function, err));
    if (function == 2) return TES_TOP_FAIL(top, "%s", "Buckingham's potential is not supported");
    TES_TRY(tes_top_integer(top, 1, 1, 3, "the combination rule", &rule, err));
    const int generates = count > 2 ? tolower((unsigned char)*top->text.words.at[2]) : 'n';
    if (generates != 'y' && generates != 'n')
        return TES_TOP_FAIL(top, "%s", "gen-pairs, the third word, should be yes or no");
    double numbers[] = {1, 1, 12};
    TES_TRY(tes_top_numbers(top, 3, count < 6 ? count - 3 : 3, numbers, err));
    if (numbers[2] != 12)
        return TES_TOP_FAIL(top, "%s", "a repulsion's power other than 12 is not supported");
    field->has_defaults = true;
    field->rule = (int)rule;
    field->generates_pairs = generates == 'y';
    field->fudge_lj = numbers[0];
    field->fudge_qq = numbers[1];
    return TES_OK;
}

/* Two force fields that use one name for different things are a common mistake. */
static void warn_if_changed(tes_top *top, const double *before, const double *after, int count)
{
    bool has_changed = false;
    for (int k = 0; k < count; k++) has_changed |= before[k] != after[k];
    if (!has_changed || top->has_noted_change || !top->text.notices) return;
    top->has_noted_change = true;
    fprintf(top->text.notices,
            "tessera: warning: %s:%" PRId64
            ": this line, and any like it, replaces other parameters of the same types\n",
            top->text.place.path, top->text.place.line);
}

static bool is_letter(const tes_top *top, int word)
{
    return word < top->text.words.count && isalpha((unsigned char)top->text.words.at[word][0]) &&
           !top->text.words.at[word][1];
}

static int32_t bonded_type_of(tes_force_field *field, const char *name)
{
    return tes_intern(&field->bonded_type_names, name, strlen(name));
}

/* Only the particle's letter shows whether the bonded type and the atomic number are there. */
tes_status tes_read_atom_type(tes_top *top, tes_error *err)
{
    tes_force_field *field = &top->force_field;
    char *const *word = top->text.words.at;
    const int letter = is_letter(top, 5) ? 5 : is_letter(top, 3) ? 3 : 4;
    if (!is_letter(top, letter) || top->text.words.count < letter + 3)
        return TES_TOP_FAIL(top, "%s",
                            "an atom type needs its name, perhaps a bonded type and an atomic "
                            "number, its mass and charge, a letter such as A, and two numbers");
    double own[2], lj[2];
    TES_TRY(tes_top_numbers(top, letter - 2, 2, own, err));
    TES_TRY(tes_top_numbers(top, letter + 1, 2, lj, err));
    const bool has_bonded_type = letter == 5 || (letter == 4 && isalpha((unsigned char)*word[1]));
    const tes_top_type type = {own[0],
                               own[1],
                               lj[0],
                               lj[1],
                               bonded_type_of(field, word[has_bonded_type]),
                               (char)toupper((unsigned char)*word[letter])};
    const int32_t number = tes_intern(&field->type_names, word[0], strlen(word[0]));
    if (number == field->types.count) TES_APPEND(field->types, type);
    const tes_top_type *old = &field->types.at[number];
    warn_if_changed(top, (double[]){old->mass, old->charge, old->v, old->w},
                    (double[]){own[0], own[1], lj[0], lj[1]}, 4);
    field->types.at[number] = type;
    return TES_OK;
}

tes_lj_pair tes_lj_from(const tes_force_field *field, double v, double w)
{
    if (field->rule == 1) return (tes_lj_pair){v, w};
    const double sixth = pow(v, 6);
    return (tes_lj_pair){v < 0 ? 0 : 4 * w * sixth, 4 * w * sixth * sixth};
}

tes_status tes_read_override(tes_top *top, tes_error *err)
{
    tes_force_field *field = &top->force_field;
    TES_TRY(tes_top_expect(top, 5, "two atom types, the function 1 and two numbers", err));
    int32_t types[2];
    int64_t function;
    double value[2];
    for (int k = 0; k < 2; k++) TES_TRY(tes_top_type_index(top, k, &types[k], err));
    TES_TRY(tes_top_integer(top, 2, 1, 1, "the nonbonded function", &function, err));
    TES_TRY(tes_top_numbers(top, 3, 2, value, err));
    const uint64_t key = tes_pair_key(types);
    const int32_t number = tes_intern(&field->overridden, &key, sizeof key);
    const tes_lj_pair lj = tes_lj_from(field, value[0], value[1]);
    if (number == field->overrides.count) TES_APPEND(field->overrides, lj);
    tes_lj_pair *old = &field->overrides.at[number];
    warn_if_changed(top, (double[]){old->c6, old->c12}, (double[]){lj.c6, lj.c12}, 2);
    *old = lj;
    return TES_OK;
}

tes_lj_pair tes_lj_between(const tes_force_field *field, int32_t a, int32_t b)
{
    const uint64_t key = tes_pair_key((int32_t[]){a, b});
    const int32_t number = tes_intern_find(&field->overridden, &key, sizeof key);
    if (number >= 0) return field->overrides.at[number];
    const tes_top_type *s = &field->types.at[a], *t = &field->types.at[b];
    if (field->rule == 1) return (tes_lj_pair){sqrt(s->v * t->v), sqrt(s->w * t->w)};
    const double sigma = field->rule == 2 ? (fabs(s->v) + fabs(t->v)) / 2 : sqrt(fabs(s->v * t->v));
    return tes_lj_from(field, s->v < 0 || t->v < 0 ? -sigma : sigma, sqrt(s->w * t->w));
}

bool tes_find_sigma_and_epsilon(tes_lj_pair lj, double *sigma, double *epsilon)
{
    const bool has_well = lj.c6 > 0 && lj.c12 > 0;
    *sigma = has_well ? pow(lj.c12 / lj.c6, 1.0 / 6) : 0;
    *epsilon = has_well ? lj.c6 * lj.c6 / (4 * lj.c12) : 0;
    /* A trace of attraction would make a sigma that single precision cannot raise to the 12th. */
    return has_well ? *sigma < 10 && isfinite(*epsilon) : lj.c6 == 0 && lj.c12 == 0;
}

typedef struct {
    int32_t function, type[TES_TOP_TERM_ATOMS];
} table_key;

/* The key is the same in either direction, but for a map. */
static table_key key_of(tes_function_id function, const int32_t *types)
{
    const int count = tes_function_atoms(function);
    int first = 0;
    while (first < count / 2 && types[first] == types[count - 1 - first]) first++;
    const bool reverses = function != TES_F_CMAP && types[first] > types[count - 1 - first];
    table_key key = {.function =
                         function == TES_F_MULTIPLE_PROPER ? TES_F_PROPER : (int32_t)function};
    for (int k = 0; k < count; k++) key.type[k] = types[reverses ? count - 1 - k : k];
    return key;
}

/* Of a dihedral's entries, that with the fewest wildcards wins, and of those the first. */
const tes_top_entry *tes_find_entry(const tes_force_field *field, tes_function_id function,
                                    const int32_t *types)
{
    const bool is_dihedral = tes_function_of(function)->section == TES_IN_DIHEDRALS;
    int32_t best = -1, fewest = INT32_MAX;
    for (unsigned wild = 0; wild < (is_dihedral ? 16U : 1U); wild++) {
        const int wildcards = __builtin_popcount(wild);
        if (wildcards > fewest) continue;
        int32_t own[TES_TOP_TERM_ATOMS] = {0};
        for (int k = 0; k < tes_function_atoms(function); k++)
            own[k] = wild >> k & 1            ? WILDCARD
                     : function == TES_F_PAIR ? types[k]
                                              : field->types.at[types[k]].bonded_type;
        const table_key key = key_of(function, own);
        const int32_t found = tes_intern_find(&field->keys, &key, sizeof key);
        if (found < 0 || (wildcards == fewest && found > best)) continue;
        best = found;
        fewest = wildcards;
    }
    return best < 0 ? NULL : &field->entries.at[field->first_entry.at[best]];
}

static bool is_same_entry(const tes_top_entry *a, const tes_top_entry *b)
{
    for (int k = 0; k < TES_TERM_PARAMETERS; k++)
        if (a->value[k] != b->value[k]) return false;
    return true;
}

/* A line replaces an earlier one of its types, but adjacent ones of function 9 add up. */
static tes_status enter(tes_top *top, tes_function_id function, const int32_t *types,
                        tes_top_entry entry, tes_error *err)
{
    tes_force_field *field = &top->force_field;
    const table_key key = key_of(function, types);
    const int32_t number = tes_intern(&field->keys, &key, sizeof key);
    if (number == field->first_entry.count) {
        TES_APPEND(field->first_entry, (int32_t)field->entries.count);
    } else if (function != TES_F_MULTIPLE_PROPER) {
        if (function == TES_F_CMAP) return TES_OK; /* GROMACS takes the first. */
        tes_top_entry *old = &field->entries.at[field->first_entry.at[number]];
        warn_if_changed(top, old->value, entry.value, TES_TERM_PARAMETERS);
        *old = entry;
        return TES_OK;
    } else {
        tes_top_entry *last = &field->entries.at[field->first_entry.at[number]];
        int terms = 1;
        for (; !is_same_entry(last, &entry) && last->next; terms++)
            last = &field->entries.at[last->next - 1];
        if (is_same_entry(last, &entry)) return TES_OK;
        if (number != field->latest_key || terms == MOST_DIHEDRAL_TERMS)
            return TES_TOP_FAIL(top,
                                "these types have other parameters already; the terms of function "
                                "9 must stand on adjacent lines, at most %d of them",
                                MOST_DIHEDRAL_TERMS);
        last->next = (int32_t)field->entries.count + 1;
    }
    field->latest_key = number;
    TES_APPEND(field->entries, entry);
    return TES_OK;
}

/* The entry holds the map's number. */
static tes_status read_map(tes_top *top, tes_top_entry *entry, tes_error *err)
{
    enum { FIRST_VALUE = TES_TOP_TERM_ATOMS + 3 };
    tes_force_field *field = &top->force_field;
    TES_TRY(tes_top_expect(top, FIRST_VALUE, "five types, the function 1, and the grid", err));
    for (int k = 0; k < TES_TOP_TERM_ATOMS; k++)
        if (strchr(top->text.words.at[k], '-'))
            return TES_TOP_FAIL(top, "%s", "[ cmaptypes ] that name residues are not supported");
    int64_t size[2];
    for (int k = 0; k < 2; k++)
        TES_TRY(tes_top_integer(top, FIRST_VALUE - 2 + k, 2, LARGEST_MAP, "the grid's size",
                                &size[k], err));
    const int64_t points = size[0] * size[1], first = field->map_values.count;
    if (size[0] != size[1] || size[0] % 2 || top->text.words.count != FIRST_VALUE + points)
        return TES_TOP_FAIL(top, "%s",
                            "a map needs a square grid of even size, and a value for each point; "
                            "each of its lines but the last ends in a backslash");
    entry->value[0] = (double)field->maps.count;
    TES_APPEND(field->maps, ((tes_top_map){first, (int)size[0]}));
    for (int64_t k = 0; k < points; k++) TES_APPEND(field->map_values, 0);
    return tes_top_numbers(top, FIRST_VALUE, points, field->map_values.at + first, err);
}

/* Two names stand for a dihedral's middle atoms, or for the outer ones of function 2. */
static tes_status read_types(tes_top *top, tes_function_id function, int names, int32_t *types,
                             tes_error *err)
{
    const bool is_dihedral = tes_function_of(function)->section == TES_IN_DIHEDRALS;
    for (int k = 0; k < TES_TOP_TERM_ATOMS; k++) types[k] = WILDCARD;
    for (int k = 0; k < names; k++) {
        const char *name = top->text.words.at[k];
        const int place = !is_dihedral || names == 4   ? k
                          : function == TES_F_IMPROPER ? 3 * k
                                                       : k + 1;
        if (function == TES_F_PAIR)
            TES_TRY(tes_top_type_index(top, k, &types[place], err));
        else if (!is_dihedral || strcmp(name, "X") != 0)
            types[place] = bonded_type_of(&top->force_field, name);
    }
    return TES_OK;
}

tes_status tes_read_bonded_type(tes_top *top, tes_bonded_section section, tes_error *err)
{
    TES_TRY(tes_top_expect(top, 3, "the types, the function and its parameters", err));
    const char *third = top->text.words.at[2];
    const bool has_two_names =
        section == TES_IN_DIHEDRALS && isdigit((unsigned char)third[0]) && !third[1];
    const int names =
        has_two_names ? 2 : tes_function_atoms((tes_function_id)tes_find_function(section, 1));
    TES_TRY(tes_top_expect(top, names + 1, "the types, the function and its parameters", err));
    int64_t number;
    TES_TRY(tes_top_integer(top, names, 1, 99, "the number of a function", &number, err));
    const int found = tes_find_function(section, number);
    /* A molecule that uses another function is refused. */
    if (found < 0 || found == TES_F_CHARGED_PAIR) return TES_OK;

    const tes_function_id function = (tes_function_id)found;
    int32_t types[TES_TOP_TERM_ATOMS];
    tes_top_entry entry = {0};
    TES_TRY(read_types(top, function, names, types, err));
    TES_TRY(function == TES_F_CMAP
                ? read_map(top, &entry, err)
                : tes_top_parameters(top, names + 1, tes_function_of(function)->parameters,
                                     entry.value, err));
    return enter(top, function, types, entry, err);
}

void tes_force_field_free(tes_force_field *field)
{
    free(tes_interner_finish(&field->type_names));
    free(tes_interner_finish(&field->bonded_type_names));
    free(tes_interner_finish(&field->keys));
    free(tes_interner_finish(&field->overridden));
    free(field->types.at);
    free(field->first_entry.at);
    free(field->entries.at);
    free(field->overrides.at);
    free(field->maps.at);
    free(field->map_values.at);
}
