/* The module of reciprocal space, for PME, ESP and LJPME: it spreads, has a mesh solver find the
 * potential, and gathers. */
#ifndef TES_FORCES_MODULES_MESH_H
#define TES_FORCES_MODULES_MESH_H

#include "decomp/mesh/solver.h"
#include "forces/module.h"

extern const tes_force_module TES_MESH_MODULE;

/** The plan's mesh of this number, once the domains have been planned. Local. */
const tes_mesh *tes_mesh_of(const tes_forces *forces, int number);

/** The like of a mesh inside an ATMForce, for the second state. Local. */
const tes_mesh *tes_second_mesh_of(const tes_forces *forces, int number);

/** The atoms with what they spread on a mesh as their charges. Local. */
tes_view tes_view_for_mesh(const tes_forces *forces, int number);

#endif
