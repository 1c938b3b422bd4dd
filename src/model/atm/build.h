/* Takes the parts of an ATMForce's states out of its inner forces, and leaves the common part in
 * the System. All local, and in the order of their use. */
#ifndef TES_MODEL_ATM_BUILD_H
#define TES_MODEL_ATM_BUILD_H

#include "model/custom/compile.h"

/** Lists the displaced atoms of an ATMForce that counts, given its parsed expression. */
TES_NODISCARD tes_status tes_start_atm(const tes_compiler *compiler, int32_t energy,
                                       tes_error *err);

/** Whether an inner force's term on these atoms is evaluated in each state. */
bool tes_atm_takes_atoms(const tes_atm *atm, const int32_t *atoms, int count);

/** Adds a term whose centres are these single atoms. */
void tes_add_atm_term_of(tes_atm *atm, tes_atm_term term, const int32_t *atoms, int count);

/** Adds the groups of an inner CustomCentroidBondForce if its terms are evaluated in each state,
 *  and returns the first one's centre. Else returns -1. */
int tes_take_atm_groups(tes_atm *atm, const tes_custom *custom);

/** Adds a custom term among those groups. */
void tes_add_atm_centroid_term(tes_atm *atm, tes_atm_term term, int first_group,
                               const int32_t *groups, int count);

/** Takes the standard terms and the displaced atoms' nonbonded parameters, once the offsets have
 *  been applied. Those atoms then have no pairs in the System. */
TES_NODISCARD tes_status tes_take_atm_states(tes_system *system, tes_model *model, tes_error *err);

/** Whether one of the System's terms has been taken. It still joins molecules. */
bool tes_atm_has_taken(const tes_system *system, const tes_model *model,
                       const tes_input_term *term);

/** Adds the displaced atoms to the sums of what the meshes spread. */
void tes_include_displaced_sources(tes_model *model);

#endif
