/* A model's box: the State's, tiled, or one that stands for none. Local. */
#ifndef TES_MODEL_SPACE_H
#define TES_MODEL_SPACE_H

#include "model/model.h"

/** Fills the model's boxes, copies and layers' settings, and checks that the forces suit that box.
 * An open System's State gets the box that stands for none. */
TES_NODISCARD tes_status tes_lay_out_space(tes_input *input, const int copies[3], tes_model *model,
                                           tes_error *err);

/** Lets an open model's box, and any cutoff that stands for none, grow to suit atoms whose bounds
 *  have this size. Says whether anything changed. */
bool tes_model_enclose(tes_model *model, tes_dvec extent);

#endif
