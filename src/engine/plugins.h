/* The plug-ins of a command or a context. They outlive its simulations. Collective unless marked.
 */
#ifndef TES_ENGINE_PLUGINS_H
#define TES_ENGINE_PLUGINS_H

#include "engine/options.h"
#include "io/annex.h"

enum {
    TES_FIELDS_READ = 2 * TES_FIELD_INSTANT - 1,
    TES_FIELDS_ADDED = 2 * TES_FIELD_VIRIALS - TES_FIELD_FORCES
};

/** Fills in those that have a path, and checks all. Close them also on failure. */
TES_NODISCARD tes_status tes_plugins_open(tes_plugins *plugins, MPI_Comm comm, tes_error *err);

/** Accepts ones that were never opened. */
void tes_plugins_close(tes_plugins *plugins);

/** Whether it counts among the forces. Local, like the next two. */
bool tes_plugin_adds(const tes_plugin *plugin);

/** Refuses what the input cannot give or take, and appends their forces to the System's. */
TES_NODISCARD tes_status tes_plugins_join(const tes_options *options, tes_input *input,
                                          tes_error *err);

/** Unless `err` holds a failure already, makes it that of a plug-in's function, if that has failed.
 */
void tes_note_failure(const char *name, tes_status status, tes_error *said, tes_error *err);

/* These accept NULL for no plug-ins. */

/** Only the first call counts. */
TES_NODISCARD tes_status tes_plugins_start(tes_plugins *plugins, int64_t particles, int gpu,
                                           tes_error *err);

TES_NODISCARD tes_status tes_plugins_review(const tes_plugins *plugins, int64_t step,
                                            tes_error *err);

/** Adds their state to the annexes. */
TES_NODISCARD tes_status tes_plugins_save(const tes_plugins *plugins, tes_annexes *annexes,
                                          tes_error *err);

/** Every rank needs the annexes. */
TES_NODISCARD tes_status tes_plugins_load(const tes_plugins *plugins, tes_annexes *annexes,
                                          tes_error *err);

#endif
