/* The solver of a multilevel mesh (see model/ewald/levels.h). A step takes one exchange, and
 * beyond a node the top grid's sum or relay beside it. No potential is sent back. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_SOLVER_H
#define TES_DECOMP_MESH_MULTILEVEL_SOLVER_H

#include "decomp/mesh/solver.h"

extern const tes_mesh_solver TES_MULTILEVEL_SOLVER;

#endif
