/* A program can move atoms further within one time step than any list reaches. Such a step checks
 * the lists before each evaluation, and repartitions where it must. Collective. */
#ifndef TES_ENGINE_SCHEME_CHECKED_STEPS_H
#define TES_ENGINE_SCHEME_CHECKED_STEPS_H

#include "engine/simulation.h"

/** Waits for the device, and repartitions unless the lists miss no pair. */
TES_NODISCARD tes_status tes_check_lists(tes_simulation *sim, tes_error *err);

/** Makes a rollback return to the start of the time step, although that has repartitioned. Local.
 */
void tes_restore_backup(tes_simulation *sim);

#endif
