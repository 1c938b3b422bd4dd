/* The module of plug-ins: it packs the owned atoms' fields for them, and takes in what they add. */
#ifndef TES_FORCES_MODULES_PLUGINS_H
#define TES_FORCES_MODULES_PLUGINS_H

#include "forces/module.h"
#include "kernels/pass/plugins/fields.h"

extern const tes_force_module TES_PLUGIN_MODULE;

/** What turns a step's number into the time and box that plug-ins and contexts are told. Local. */
tes_time_origin tes_time_origin_of(const tes_model *model, double dt);

/** Collective. */
tes_plugin_units tes_plugin_units_of(const tes_forces *forces);

/** The place among the model's forces of a plug-in that adds any. Local. */
int tes_force_of_plugin(const tes_model *model, const tes_plugins *plugins, int64_t number);

/** Whether evaluations have a plug-in's force group at present. Local. */
bool tes_plugin_takes_part(const tes_forces *forces, const tes_plugin *plugin);

#endif
