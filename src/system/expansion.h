/* Turns a System whose molecules repeat (see system/repeats.h) into one that holds every atom. */
#ifndef TES_SYSTEM_EXPANSION_H
#define TES_SYSTEM_EXPANSION_H

#include "system/input.h"

/** The block that has a particle. The blocks must have the System's particles in turn, each once.
 *  Local. */
const tes_repeat *tes_block_with_particle(const tes_system *system, int32_t particle);

/** The blocks must be as above, and no term or site may reach out of its own. Local. */
void tes_expand_repeats(tes_system *system);

#endif
