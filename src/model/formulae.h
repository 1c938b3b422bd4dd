/* The custom forces of a model, compiled. All local. */
#ifndef TES_MODEL_FORMULAE_H
#define TES_MODEL_FORMULAE_H

#include "formula/program.h"
#include "kernels/cvs.h"
#include "kernels/descriptors.h"
#include "kernels/many_body.h"
#include "model/atm/atm.h"

/** The passes of kernels/pass/formulae.h, and their like in the folders beside it. */
typedef enum {
    TES_CUSTOM_TERMS,
    TES_CUSTOM_CENTROID_TERMS,
    TES_VOLUME_TERMS,
    TES_MANY_BODY_FORCES,
    TES_MANY_BODY_SUMS, /**< Those forces, and any outputs. */
    TES_CUSTOM_CV_TERMS,
    TES_CV_TREES,
    TES_CUSTOM_ATM_TERMS,
    TES_CUSTOM_ATM_PAIRS,
    TES_ATM_WEIGHTS,
    TES_FORMULA_PASSES
} tes_formula_pass;

typedef struct {
    tes_term_descriptor descriptor;
    tes_program program;
    /** A bit for each pass that evaluates the program, on the first descriptor that has it. */
    unsigned passes;
} tes_term_formula;

typedef struct {
    tes_pair_descriptor descriptor;
    tes_program program;
    int32_t first_population; /**< In `params`: each custom type's atoms in one copy. */
    bool has_groups, has_tail;
    bool is_polynomial; /**< Whether its force is one of formula/laurent.h. */
    int32_t first_tail_term, tail_terms;
} tes_pair_formula;

/** One term of a pair energy, summed over all pairs for the long-range correction. Each of its rows
 *  holds a weight, and then the program's inputs from TES_SHARED. */
typedef struct {
    tes_program program;
    int32_t row_width;
    int64_t first_row, rows; /**< `first_row` is an index of `tail_params`. */
} tes_tail_term;

/** The collective variables of one copy (see kernels/cvs.h). */
typedef struct {
    TES_ARRAY(tes_cv) nodes;
    TES_ARRAY(int32_t) roots;
    TES_ARRAY(int32_t) atoms; /**< The members' rising ids. */
    TES_ARRAY(tes_cv_member) members;
    TES_ARRAY(tes_cv_term) standard_terms, custom_terms;
    TES_ARRAY(int32_t) term_centres;
    int centres;
    int shared_sums, own_sums; /**< The nodes' own, in each of the two tables. */
} tes_cvs;

/** Fills the last batch of members with padding of this node. */
void tes_pad_cv_members(tes_cvs *cvs, int node);

/** The many-body forces of one copy (see kernels/many_body.h). */
typedef struct {
    TES_ARRAY(tes_many_body_force) forces;
    TES_ARRAY(tes_many_body_item) items;
    TES_ARRAY(int32_t) exclusions;
    TES_ARRAY(uint32_t) orders;
    TES_ARRAY(int32_t) table_atoms; /**< Rising ids. */
} tes_many_body_tables;

typedef struct {
    tes_code code;
    int longest; /**< The most steps of a program. */
    TES_ARRAY(double) params;
    TES_ARRAY(int32_t) derivatives; /**< The parameters that the energy is differentiated by. */
    TES_ARRAY(tes_term_formula) terms;
    TES_ARRAY(tes_pair_formula) pairs; /**< Sorted by nonbonded set. */
    int centres;                       /**< In one copy, as are the centroid terms. */
    TES_ARRAY(tes_centroid_term) centroid_terms;
    TES_ARRAY(int32_t) centroid_members;
    TES_ARRAY(int32_t) volume_terms; /**< The descriptors of the System's CustomVolumeForces. */
    tes_many_body_tables many_body;
    tes_cvs cvs;
    tes_atm atm;
    /* For long-range corrections, which only the host evaluates. */
    tes_code tail_code; /**< It uses the tables of `code`. */
    TES_ARRAY(tes_tail_term) tail_terms;
    TES_ARRAY(double) tail_params;
} tes_formulae;

/** Whether any pass or pair kernel evaluates formulae. */
bool tes_has_formulae(const tes_formulae *formulae);

/** Appends `count` zeros to the parameter buffer, from a multiple of four on. Returns where, or -1
 *  if there would be over TES_MOST_PARAMS. */
int32_t tes_reserve_params(tes_formulae *formulae, int64_t count);

/** Rows of the parameter buffer, of which equal ones are stored once. Zero-initialise it. */
typedef struct {
    tes_interner seen;
    TES_ARRAY(int32_t) first;
} tes_rows;

/** Stores a row, unless an equal one is there. Returns where it starts, or -1 if there would be
 *  over TES_MOST_PARAMS. */
int32_t tes_enter_row(tes_rows *rows, tes_formulae *formulae, const double *values, int64_t count);

void tes_rows_free(tes_rows *rows);

/** Room for a formula's outputs. */
enum {
    TES_TERM_OUTPUTS = TES_TERM_FORCES + 3 * TES_MOST_PLACES + TES_MOST_DERIVATIVES,
    TES_PAIR_OUTPUTS = TES_PAIR_DERIVATIVES + TES_MOST_DERIVATIVES
};

/** Evaluates one custom term. `work` has room for the longest program. */
void tes_run_term(const tes_formulae *formulae, const double *params, int descriptor_index,
                  int first_parameter, const double *variables, double *work, double *out);

/** Evaluates one custom pair, at any distance and without the switch. `work` has room for the
 *  longest program. False if the pair does not count. */
bool tes_run_pair(const tes_formulae *formulae, const double *params, const tes_pair_formula *pair,
                  const int custom_types[2], double r2, double inv_r, double *work, double *out);

#endif
