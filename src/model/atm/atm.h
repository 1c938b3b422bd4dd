/* An ATMForce in a model (see kernels/atm.h). All local. */
#ifndef TES_MODEL_ATM_ATM_H
#define TES_MODEL_ATM_ATM_H

#include "kernels/atm.h"

/** Zero unless there is an ATMForce among the loaded groups. */
typedef struct {
    bool exists;
    /** Whether the common part is evaluated *apart* from the System's other forces, into forces and
     *  sums of its own. It need not be if the energy is the common part plus a function of the
     *  states' parts, as with any expression of the form u0 + f(u1 - u0). */
    bool is_apart;
    bool has_solvent; /**< Whether it holds an implicit solvent, which has no common part. */
    bool has_offsets;
    double longest_fixed; /**< The longest fixed displacement. */
    int force, descriptor;
    int displaced;

    /* The tables of tes_atm_tables. Until the places are known, ids stand for them. */
    TES_ARRAY(int32_t) ids, exclusions;
    TES_ARRAY(tes_displacement) displacements;
    TES_ARRAY(tes_displaced_atom) atoms;
    TES_ARRAY(tes_live_offset) offsets;
    TES_ARRAY(tes_atm_centre) centres;
    TES_ARRAY(tes_atm_member) members;
    TES_ARRAY(tes_atm_term) standard_terms, custom_terms;
} tes_atm;

/* X(member), for each of its arrays in a model. */
#define TES_ATM_ARRAYS(X)          \
    X(formulae.atm.ids)            \
    X(formulae.atm.exclusions)     \
    X(formulae.atm.displacements)  \
    X(formulae.atm.atoms)          \
    X(formulae.atm.offsets)        \
    X(formulae.atm.centres)        \
    X(formulae.atm.members)        \
    X(formulae.atm.standard_terms) \
    X(formulae.atm.custom_terms)

bool tes_is_displaced(const tes_atm *atm, int32_t atom);

/** Whether a force is evaluated by itself: a collective variable, or an ATMForce's common part. */
bool tes_is_evaluated_apart(const tes_atm *atm, const tes_force *force);

/** A bound on the distances in either state, given one on those of the undisplaced atoms. */
double tes_displaced_diameter(const tes_atm *atm, double diameter);

#endif
