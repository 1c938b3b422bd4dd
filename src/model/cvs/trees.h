/* Builds the model's collective variables (see kernels/cvs.h). Local. */
#ifndef TES_MODEL_CVS_TREES_H
#define TES_MODEL_CVS_TREES_H

#include "model/custom/compile.h"

/** Lists the nodes of the forces in `groups`, once the derivatives are known. Returns each force's
 *  node, or -1, to be released with free(). */
int32_t *tes_list_cvs(const tes_system *system, uint32_t groups, tes_formulae *formulae);

/** Adds a term of a CV, whose `places` centres are these. */
void tes_add_cv_term_to(tes_cvs *cvs, tes_cv_term term, const int32_t *centres, int places);

/** Adds an atom's part in a centre of a CV. */
void tes_add_cv_member(tes_cvs *cvs, int cv, int centre, tes_member member);

/** The centre that is just this atom. `lone_atoms` has the CV's so far, from `first_centre` on. */
int32_t tes_lone_cv_centre(tes_cvs *cvs, int cv, tes_interner *lone_atoms, int first_centre,
                           int32_t atom);

/** Takes the standard terms inside CVs, and completes the tables. */
TES_NODISCARD tes_status tes_finish_cv_trees(const tes_compiler *compiler, tes_error *err);

/** Whether a term lies so far within the box that tiling cannot change its images. */
bool tes_cv_term_can_be_tiled(const tes_input *input, const int32_t *atoms, int size);

/** Refuses schedules that the device could not follow. */
TES_NODISCARD tes_status tes_check_cv_schedules(const tes_system *system, const tes_model *model,
                                                tes_error *err);

#endif
