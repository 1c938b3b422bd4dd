/* CustomCVForce, RMSDForce, RGForce and OrientationRestraintForce (see kernels/cvs.h). */
#ifndef TES_FORCES_MODULES_CVS_H
#define TES_FORCES_MODULES_CVS_H

#include "forces/module.h"

extern const tes_force_module TES_CV_MODULE;

/** Stores the last evaluation's value of each inner force, in the first copy. One outside the
 *  model's groups gets NaN. Local. */
void tes_read_cvs(const tes_forces *forces, double *values);

/** The innermost force to blame if, in the last evaluation, a tree had no finite energy or weights.
 *  Else -1. Collective. */
int tes_find_undefined_cv(const tes_forces *forces);

#endif
