/* The plug-ins of a command or a context, which outlive its simulations. Functions are collective
 * unless marked. */
#ifndef TES_SETUP_PLUGINS_H
#define TES_SETUP_PLUGINS_H

#include "io/checkpoint/sections.h"
#include "model/model.h"
#include "setup/options.h"

enum {
    TES_FIELDS_READ = 2 * TES_FIELD_INSTANT - 1,
    TES_FIELDS_ADDED = 2 * TES_FIELD_VIRIALS - TES_FIELD_FORCES
};

/** Loads the plug-ins that have a path, and checks all. Close them also on failure. */
TES_NODISCARD tes_status tes_plugins_open(tes_plugins *plugins, MPI_Comm comm, tes_error *err);

/** Closes the plug-ins. Accepts ones that were never opened. */
void tes_plugins_close(tes_plugins *plugins);

/** Whether a plug-in adds forces, torques, energies or virials, and so counts among the forces.
 * Local. */
bool tes_plugin_adds(const tes_plugin *plugin);

/** Refuses plug-ins that need what the input cannot give or take, and appends their forces to the
 * System's. Local. */
TES_NODISCARD tes_status tes_plugins_add_to_system(const tes_options *options, tes_input *input,
                                                   tes_error *err);

/** If a plug-in's function has failed, passes on what it `reported` in `err`, unless that holds a
 * failure already. Local. */
void tes_note_failure(const char *name, tes_status status, tes_error *reported, tes_error *err);

/* The functions below accept NULL for no plug-ins. */

/** Calls each plug-in's `start`, the first time only. */
TES_NODISCARD tes_status tes_plugins_start(tes_plugins *plugins, const tes_model *model,
                                           const tes_integrator *integrator, int gpu,
                                           tes_error *err);

/** Tells each plug-in that the steps before `step` are final. Gives TES_STOPPED if one asks for
 * that. */
TES_NODISCARD tes_status tes_plugins_review(const tes_plugins *plugins, int64_t step,
                                            tes_error *err);

/** Adds the plug-ins' state to a checkpoint's sections. */
TES_NODISCARD tes_status tes_plugins_save(const tes_plugins *plugins, tes_sections *sections,
                                          tes_error *err);

/** Gives the plug-ins their saved state back. Every rank needs the sections. */
TES_NODISCARD tes_status tes_plugins_load(const tes_plugins *plugins, tes_sections *sections,
                                          tes_error *err);

#endif
