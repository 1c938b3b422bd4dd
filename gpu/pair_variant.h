/* What tells the pair kernel's variants apart, for the code that chooses among them. */
#ifndef TES_GPU_PAIR_VARIANT_H
#define TES_GPU_PAIR_VARIANT_H

#include "model/meeting.h"

enum { TES_PAIR_WARPS = 2, TES_SWEEP_THREADS = 32 * TES_PAIR_WARPS, TES_MOST_UNROLLED_TERMS = 14 };

/** In place of a variant's terms or form: it is read from the rule. */
enum { TES_ANY = -1 };

/** A report has the virial and the exact energy of a split that is a polynomial. */
typedef enum {
    TES_YIELD_FORCES,
    TES_YIELD_ROUNDED_FORCES,
    TES_YIELD_FITTED_ENERGY,
    TES_YIELD_VIRIAL,
    TES_YIELD_REPORT,
    TES_YIELD_ALL_ASKED
} tes_pair_yield;

/** In single precision. */
static inline bool tes_rule_unrolls(const tes_pair_rule *rule)
{
    return rule->split.terms > 0 && rule->split.terms <= TES_MOST_UNROLLED_TERMS &&
           rule->lj.form != TES_LJ_MESHED;
}

/** The least variant that serves, a report aside. */
static inline tes_pair_yield tes_pair_yield_for(const tes_pair_rule *rule, bool wide,
                                                unsigned yields, bool rounds)
{
    if (!yields && !rounds) return TES_YIELD_FORCES;
    if (wide || !tes_rule_unrolls(rule)) return TES_YIELD_ALL_ASKED;
    if (!yields) return TES_YIELD_ROUNDED_FORCES;
    if (yields == TES_ENERGIES) return TES_YIELD_FITTED_ENERGY;
    return yields == TES_VIRIALS ? TES_YIELD_VIRIAL : TES_YIELD_ALL_ASKED;
}

#endif
