/* The custom forces of a model, compiled. All local. */
#ifndef TES_MODEL_FORMULAE_H
#define TES_MODEL_FORMULAE_H

#include "formula/program.h"
#include "model/forms.h"

typedef struct {
    tes_term_form form;
    tes_program program;
    bool has_terms, has_ties; /**< Of all forms of its shape, on the first of them. */
} tes_term_formula;

typedef struct {
    tes_pair_form form;
    tes_program program;
    int32_t first_population; /**< How many atoms of one copy each cast has. */
    bool has_groups, has_tail;
} tes_pair_formula;

typedef struct {
    tes_code code;
    int longest; /**< The most steps of a program. */
    TES_ARRAY(double) numbers;
    TES_ARRAY(int32_t) derivatives; /**< The parameters that the energy is differentiated by. */
    TES_ARRAY(tes_term_formula) terms;
    TES_ARRAY(tes_pair_formula) pairs; /**< By layer. */
    int centres;                       /**< Like the ties, of one copy. */
    TES_ARRAY(tes_tie) ties;
    TES_ARRAY(int32_t) tied;
} tes_formulae;

/** Appends so many zeros to the numbers, from a multiple of four on. Returns where, or -1 if there
 *  would be over TES_MOST_NUMBERS. */
int32_t tes_reserve_numbers(tes_formulae *formulae, int64_t count);

/** Rows of numbers, of which equal ones are stored once. Zero-initialise it. */
typedef struct {
    tes_interner seen;
    TES_ARRAY(int32_t) first;
} tes_rows;

/** Returns where the row starts, or -1 as above. */
int32_t tes_enter_row(tes_rows *rows, tes_formulae *formulae, const double *values, int64_t count);

void tes_rows_free(tes_rows *rows);

/** Room for a formula's outputs. */
enum {
    TES_TERM_OUTPUTS = TES_TERM_FORCES + 3 * TES_MOST_PLACES + TES_MOST_DERIVATIVES,
    TES_PAIR_OUTPUTS = TES_PAIR_DERIVATIVES + TES_MOST_DERIVATIVES
};

/* These take `work` for the longest program. */

void tes_run_term(const tes_formulae *formulae, const double *numbers, int form,
                  int first_parameter, const double *variables, double *work, double *out);

/** At any distance, and without the switch. False if the pair does not count. */
bool tes_run_pair(const tes_formulae *formulae, const double *numbers, const tes_pair_formula *pair,
                  const int casts[2], double r2, double inv_r, double *work, double *out);

/** The mean size of the energy's change between two distances, over a sample of the pairs. */
double tes_mean_pair_work(const tes_formulae *formulae, const tes_pair_formula *pair, double from,
                          double to);

#endif
