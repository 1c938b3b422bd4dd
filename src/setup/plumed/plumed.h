/* PLUMED as a plug-in with TES_CALL_ONCE (see docs/plumed.md). It runs on rank 0. All local. */
#ifndef TES_SETUP_PLUMED_PLUMED_H
#define TES_SETUP_PLUMED_PLUMED_H

#include "setup/options.h"

/** Makes the entry's plug-in, which is to be closed also on failure. Rank 0 loads PLUMED and reads
 *  the input file. The options are borrowed. */
TES_NODISCARD tes_status tes_plumed_open(const tes_plumed_options *options, bool is_root,
                                         tes_plugin_entry *entry, tes_error *err);

/** On rank 0, before a model is built: refuses an input that PLUMED does not go with. */
TES_NODISCARD tes_status tes_plumed_take_input(const tes_plugin *plugin, const tes_options *options,
                                               const tes_input *input, tes_error *err);

#endif
