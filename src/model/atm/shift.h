/* How an ATMForce's expression answers to a change that both states share. Local. */
#ifndef TES_MODEL_ATM_SHIFT_H
#define TES_MODEL_ATM_SHIFT_H

#include "formula/graph.h"

/** Whether adding one number to all variables adds it to the root too, for any parameters. False
 *  also where that holds but cannot be shown. */
bool tes_follows_shift(const tes_graph *graph, int32_t root);

#endif
