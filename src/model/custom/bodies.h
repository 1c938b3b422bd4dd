/* The items, exclusions and type filters of a many-body force (see kernels/many_body.h). Local. */
#ifndef TES_MODEL_CUSTOM_BODIES_H
#define TES_MODEL_CUSTOM_BODIES_H

#include "model/custom/compile.h"

/** Adds them to the model's tables, and completes the force, whose form says which places are
 *  used. */
TES_NODISCARD tes_status tes_add_bodies(const tes_compiler *compiler, tes_many_body_force *force,
                                        tes_error *err);

/** Lists the table's atoms, once all forces have been added. */
void tes_list_table_atoms(int64_t particles, tes_many_body_tables *tables);

#endif
