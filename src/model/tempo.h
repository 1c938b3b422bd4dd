/* The fastest motions of a System, which limit its time step. Local. */
#ifndef TES_MODEL_TEMPO_H
#define TES_MODEL_TEMPO_H

#include "model/model.h"

/** Of the forces that are kept. */
tes_tempo tes_tempo_of(const tes_input *input, const tes_formulae *formulae);

/** Whether the time step is too long for those. If so, stores why. */
bool tes_step_is_too_long(const tes_tempo *tempo, const tes_integrator *integrator, char *why,
                          size_t room);

#endif
