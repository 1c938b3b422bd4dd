/* A GROMACS topology: the force field's tables, each molecule type once, and their counts. All
 * local. */
#ifndef TES_IO_GROMACS_TOPOLOGY_H
#define TES_IO_GROMACS_TOPOLOGY_H

#include "io/gromacs/functions.h"
#include "io/gromacs/preprocessor.h"
#include "system/gromacs_notes.h"

enum { TES_TOP_TERM_ATOMS = 5 };

typedef struct {
    double c6, c12;
} tes_lj_pair;

typedef struct {
    double mass, charge;
    double v, w; /**< C6 and C12, or sigma and epsilon. */
    int32_t bonded_type;
    char particle;
} tes_top_type;

/** A function's parameters for some types. */
typedef struct {
    double value[TES_TERM_PARAMETERS];
    int32_t next; /**< One more than the entry of a dihedral's next term, or 0. */
} tes_top_entry;

typedef struct {
    int64_t first_value;
    int size;
} tes_top_map;

typedef struct {
    bool has_defaults, generates_pairs;
    int rule;
    double fudge_lj, fudge_qq;
    tes_interner type_names, bonded_type_names;
    TES_ARRAY(tes_top_type) types;
    tes_interner keys;              /**< A function and its types. */
    TES_ARRAY(int32_t) first_entry; /**< By key. */
    TES_ARRAY(tes_top_entry) entries;
    int32_t latest_key;
    tes_interner overridden; /**< Pairs of types in [ nonbond_params ]. */
    TES_ARRAY(tes_lj_pair) overrides;
    TES_ARRAY(tes_top_map) maps;
    TES_ARRAY(double) map_values;
} tes_force_field;

typedef struct {
    tes_gro_label label;
    int32_t type;
    double charge, mass;
    int64_t site; /**< As in tes_input_particle, among its molecule's records. */
    tes_place place;
} tes_top_atom;

typedef struct {
    tes_function_id function;
    int32_t atom[TES_TOP_TERM_ATOMS];
    bool is_periodic; /**< Whether nothing holds its atoms together. */
    double value[TES_TERM_PARAMETERS];
    tes_place place;
} tes_top_term;

typedef TES_ARRAY(tes_top_term) tes_top_terms;

typedef struct {
    int32_t atom, parent;
} tes_tree_link;

typedef struct {
    char *name;
    int exclusion_depth;
    /** Its first fault, which counts only if [ molecules ] uses it. NULL for none. */
    tes_error *fault;
    int64_t count;
    TES_ARRAY(tes_top_atom) atoms;
    /** A pair has its charge product, C6 and C12, until it is completed. */
    tes_top_terms terms;
    TES_ARRAY(tes_site_record) sites;
    TES_ARRAY(uint64_t) exclusions; /**< By tes_pair_key(). */
    TES_ARRAY(int32_t) settles;     /**< Each one's oxygen. */

    /* What tes_complete_molecule() adds. */
    TES_ARRAY(tes_tree_link) tree; /**< Each atom comes after its parent. */
    TES_ARRAY(int32_t) site_order; /**< Each site comes after its parents. */
    bool is_periodic;              /**< Whether its terms close a ring around the box. */
} tes_molecule;

typedef struct {
    int32_t molecule;
    int64_t count, first_atom, line;
} tes_molecule_block;

typedef struct {
    tes_preprocessor text;
    tes_force_field force_field;
    tes_interner molecule_names;
    TES_ARRAY(tes_molecule) molecules;
    TES_ARRAY(tes_molecule_block) blocks; /**< None is empty. */
    int64_t atoms;
    tes_top_terms between; /**< [ intermolecular_interactions ] */
    char title[TES_GRO_TITLE_BYTES];
    bool has_noted_product, has_noted_change;
    uint64_t hash; /**< Of all words but the title's. */
} tes_top;

/* topology.c */

/** Reads into a topology that is zeroed but for its preprocessor's macros, folders and notices.
 *  Free it also on failure. */
TES_NODISCARD tes_status tes_read_top(tes_top *top, const tes_file *file, tes_error *err);

void tes_top_free(tes_top *top);

/* fields.c: the words of the latest line. */

/** Fails at the latest line. */
#define TES_TOP_FAIL(top, format, ...) \
    TES_FAIL_AT(&(top)->text.place, (top)->text.place.line, format, __VA_ARGS__)

/** Fails with the line's `form` unless it has so many words. */
TES_NODISCARD tes_status tes_top_expect(const tes_top *top, int64_t words, const char *form,
                                        tes_error *err);

TES_NODISCARD tes_status tes_top_integer(const tes_top *top, int64_t word, int64_t least,
                                         int64_t most, const char *noun, int64_t *value,
                                         tes_error *err);

/** Reads `count` numbers from a word on. The line must have those words. */
TES_NODISCARD tes_status tes_top_numbers(tes_top *top, int64_t first, int64_t count, double *values,
                                         tes_error *err);

/** Reads the parameters of these names from a word on. Any further words are state B's. */
TES_NODISCARD tes_status tes_top_parameters(tes_top *top, int64_t first, const char *names,
                                            double *values, tes_error *err);

/** Reads the number of an atom among so many, and counts it from 0. */
TES_NODISCARD tes_status tes_top_atom_index(const tes_top *top, int64_t word, int64_t atoms,
                                            int32_t *index, tes_error *err);

/** Reads the name of an atom type. */
TES_NODISCARD tes_status tes_top_type_index(const tes_top *top, int64_t word, int32_t *type,
                                            tes_error *err);

/* force_field.c: each reader takes the latest line. */

TES_NODISCARD tes_status tes_read_defaults(tes_top *top, tes_error *err);
TES_NODISCARD tes_status tes_read_atom_type(tes_top *top, tes_error *err);
TES_NODISCARD tes_status tes_read_override(tes_top *top, tes_error *err);
TES_NODISCARD tes_status tes_read_bonded_type(tes_top *top, tes_bonded_section section,
                                              tes_error *err);

/** The first entry for a function and its atoms' types, or NULL. */
const tes_top_entry *tes_find_entry(const tes_force_field *field, tes_function_id function,
                                    const int32_t *types);

/** C6 and C12 from the two numbers of a line. */
tes_lj_pair tes_lj_from(const tes_force_field *field, double v, double w);

/** The ordinary Lennard-Jones parameters of two types. */
tes_lj_pair tes_lj_between(const tes_force_field *field, int32_t a, int32_t b);

/** Stores sigma and epsilon, if there are any that give this C6 and C12. */
bool tes_find_sigma_and_epsilon(tes_lj_pair lj, double *sigma, double *epsilon);

void tes_force_field_free(tes_force_field *field);

/* molecule.c and sites.c: each reader takes the latest line. */

TES_NODISCARD tes_status tes_read_atom(tes_top *top, tes_molecule *molecule, tes_error *err);
TES_NODISCARD tes_status tes_read_exclusions(tes_top *top, tes_molecule *molecule, tes_error *err);
TES_NODISCARD tes_status tes_read_settle(tes_top *top, tes_molecule *molecule, tes_error *err);

/** Without a molecule, the term is one of [ intermolecular_interactions ]. */
TES_NODISCARD tes_status tes_read_top_term(tes_top *top, tes_molecule *molecule,
                                           tes_bonded_section section, tes_error *err);

/** `parents` is 0 for [ virtual_sitesn ]. */
TES_NODISCARD tes_status tes_read_site(tes_top *top, tes_molecule *molecule, int parents,
                                       tes_error *err);

/* complete.c */

typedef enum { TES_NO_BONDS, TES_HYDROGEN_BONDS, TES_ALL_BONDS } tes_constrained_bonds;

/** Makes a molecule type's constraints, exceptions and tree, and orders its sites. */
TES_NODISCARD tes_status tes_complete_molecule(tes_molecule *molecule, tes_constrained_bonds bonds,
                                               tes_error *err);

/* masses.c */

/** Raises light atoms to `factor` times the least mass, at the cost of their bonds' other atoms.
 *  The molecules must not be completed yet. */
TES_NODISCARD tes_status tes_repartition_masses(tes_top *top, double factor, tes_error *err);

#endif
