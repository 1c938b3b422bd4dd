/* Takes ellipsoids from the input into the model. Local. */
#ifndef TES_MODEL_ELLIPSOID_ROWS_H
#define TES_MODEL_ELLIPSOID_ROWS_H

#include "model/ellipsoid_input.h"
#include "model/model.h"

/** Gives the System a layer and frames for them, and the model their rows. Rigid ones that nothing
 *  moves lose their mass. */
TES_NODISCARD tes_status tes_take_ellipsoids(tes_input *input, const int copies[3], uint32_t groups,
                                             tes_model *model, tes_error *err);

/** Of rigid ones. */
void tes_pack_baggage(const tes_ellipsoid_input *ellipsoids, tes_dvec *baggage);

#endif
