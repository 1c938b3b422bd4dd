/* Ewald summation with prolates (ESP): the tables of its split and its window. Local. */
#ifndef TES_MODEL_ESP_H
#define TES_MODEL_ESP_H

#include "model/scheme.h"

/** A grid can hold this if its spacing is at most pi cutoff / c. */
tes_spectrum tes_esp_spectrum(double c, double cutoff);

tes_window tes_esp_window(int order, double c);

/** What the split of bandwidth c cuts off, relative to its peak. */
double tes_esp_tail(double c);

/** Leaves the grid's size to the caller. `single` fits the split for single precision. */
tes_scheme tes_scheme_esp(double cutoff, double split_c, int order, double window_c, bool single);

#endif
