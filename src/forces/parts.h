/* The parts of an evaluation, which a request can leave out. Local. */
#ifndef TES_FORCES_PARTS_H
#define TES_FORCES_PARTS_H

#include "model/model.h"

/** The parts' bits. Those of the nonbonded sets follow. */
enum {
    TES_BONDED_PART = 1, /**< The built-in terms, with the first nonbonded set's exceptions. */
    TES_MANY_BODY_PART = 2,
    TES_OTHER_PARTS = 4 /**< Every module that does not serve the nonbonded sets. */
};

/** A nonbonded set's pairs, exceptions and multi-pass forces. */
static inline uint32_t tes_direct_part(int nb_set)
{
    return 8U << nb_set;
}

static inline uint32_t tes_mesh_part_of_set(int nb_set)
{
    return tes_direct_part(TES_NB_SETS + nb_set);
}

/** The parts that add to a force's direct or reciprocal energy. */
uint32_t tes_parts_of_energy(const tes_model *model, int force, bool is_reciprocal);

/** The parts of the sets that another module evaluates apart, and so never leaves out. */
uint32_t tes_inner_parts(const tes_model *model);

/** Whether a force's direct or reciprocal energy can change with a global parameter. */
bool tes_energy_depends_on(const tes_model *model, int force, bool is_reciprocal, int parameter);

#endif
