/* The parameters and the atoms of RMSDForce, RGForce and OrientationRestraintForce. Local. */
#ifndef TES_MODEL_CVS_SHAPES_H
#define TES_MODEL_CVS_SHAPES_H

#include "model/custom/compile.h"

/** Checks a shape, and gives its node, if it has one, its parameters and members. */
TES_NODISCARD tes_status tes_take_shape(const tes_compiler *compiler, tes_error *err);

/** Whether a node's members are the particles that a shape has chosen. */
bool tes_shape_has_members(const tes_custom *custom, const tes_cvs *cvs, int node);

/** Writes a shape's parameters. False if a chosen particle's reference is not finite. */
bool tes_fill_shape(const tes_custom *custom, double *parameter);

#endif
