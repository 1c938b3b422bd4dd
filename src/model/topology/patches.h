/* Cuts the networks of coupled constraints into patches (see kernels/patch.h). Local. */
#ifndef TES_MODEL_TOPOLOGY_PATCHES_H
#define TES_MODEL_TOPOLOGY_PATCHES_H

#include "model/model.h"

/** The coupled constraints of a System, and each atom's links to them. */
typedef struct {
    const tes_system *system;
    TES_ARRAY(tes_input_constraint) constraints;
    int64_t *first_link; /**< By atom, and one more. */
    int32_t *link;       /**< Twice a constraint's number, plus the atom's end of it. */
} tes_constraint_network;

/** The atom at a link's other end. */
static inline int32_t tes_linked_atom(const tes_constraint_network *network, int64_t link)
{
    return network->constraints.at[network->link[link] / 2].atom[1 - network->link[link] % 2];
}

/** Fills zeroed patches. */
void tes_find_patches(const tes_constraint_network *network, tes_patches *patches);

#endif
