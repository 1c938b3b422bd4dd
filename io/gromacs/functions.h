/* The functions that a topology's bonded sections can name, and how each is evaluated. */
#ifndef TES_IO_GROMACS_FUNCTIONS_H
#define TES_IO_GROMACS_FUNCTIONS_H

#include "system/custom_input.h"

typedef enum {
    TES_IN_BONDS,
    TES_IN_PAIRS,
    TES_IN_ANGLES,
    TES_IN_DIHEDRALS,
    TES_IN_CONSTRAINTS,
    TES_IN_CMAP,
    TES_IN_DIHEDRAL_RESTRAINTS,
    TES_IN_POSITION_RESTRAINTS,
    TES_IN_NO_SECTION /**< Functions that only stand for others. */
} tes_bonded_section;

/** In the order in which their energies are listed. */
typedef enum {
    TES_F_BOND,
    TES_F_G96_BOND,
    TES_F_MORSE,
    TES_F_CUBIC_BOND,
    TES_F_CONNECTION,
    TES_F_HARMONIC,
    TES_F_FENE,
    TES_F_RESTRAINING_BOND,
    TES_F_ANGLE,
    TES_F_G96_ANGLE,
    TES_F_CROSS_BOND_BOND,
    TES_F_CROSS_BOND_ANGLE,
    TES_F_UREY_BRADLEY,
    TES_F_UREY_BRADLEY_BOND,
    TES_F_QUARTIC_ANGLE,
    TES_F_RESTRICTED_ANGLE,
    TES_F_PROPER,
    TES_F_MULTIPLE_PROPER,
    TES_F_IMPROPER,
    TES_F_RYCKAERT,
    TES_F_PERIODIC_IMPROPER,
    TES_F_FOURIER,
    TES_F_RESTRICTED_DIHEDRAL,
    TES_F_BENDING_TORSION,
    TES_F_CMAP,
    TES_F_PAIR,
    TES_F_CHARGED_PAIR,
    TES_F_EXTRA_PAIR,
    TES_F_CONSTRAINT,
    TES_F_UNBONDED_CONSTRAINT,
    TES_F_DIHEDRAL_RESTRAINT,
    TES_F_POSITION_RESTRAINT,
    TES_F_FLAT_RESTRAINT,
    TES_F_EXCEPTION,
    TES_FUNCTIONS
} tes_function_id;

enum {
    TES_IS_CHEMICAL_BOND = 1, /**< It counts towards nrexcl. */
    TES_MAY_BE_CONSTRAINED = 2,
    TES_STARTS_WITH_ANGLE = 4,  /**< Its first parameter is in degrees, and is kept in radians. */
    TES_STARTS_WITH_COSINE = 8, /**< Likewise, and is kept as its cosine. */
    TES_IS_COMPOUND = 16        /**< Its expression names the atoms. */
};

typedef struct {
    tes_bonded_section section;
    int number;
    const char *title;      /**< Of its energy, as in GROMACS's log. NULL if it has none. */
    const char *parameters; /**< Their names, in the line's order. */
    unsigned flags;
    tes_term_kind kind; /**< Of its terms. For TES_TERM_CUSTOM, there is an expression. */
    const char *expression;
} tes_function;

const tes_function *tes_function_of(tes_function_id id);

/** The function with this number in a section, or -1. */
int tes_find_function(tes_bonded_section section, int64_t number);

int tes_function_atoms(tes_function_id id);

int tes_count_words(const char *text);

/** Turns a line's parameters into those of its terms. Returns the function that takes those. */
tes_function_id tes_convert_parameters(tes_function_id id, double value[TES_TERM_PARAMETERS]);

#endif
