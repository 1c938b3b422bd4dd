/* The rows of energy.csv. Local. */
#ifndef TES_ENGINE_TABLE_H
#define TES_ENGINE_TABLE_H

#include "engine/simulation.h"

void tes_write_table_header(const tes_model *model, FILE *file);

void tes_write_table_row(const tes_model *model, int64_t step, double time,
                         const tes_energies *energies, FILE *file);

#endif
