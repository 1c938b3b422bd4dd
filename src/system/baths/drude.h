/* A DrudeForce as terms, which are consecutive: a spring for each Drude particle, then the screened
 * pairs, then the anisotropies. A spring is a bond of length 0, from the parent to the Drude
 * particle. The terms keep what the input says, from which the rest is derived. All local. */
#ifndef TES_SYSTEM_BATHS_DRUDE_H
#define TES_SYSTEM_BATHS_DRUDE_H

#include "system/input.h"

/** A spring's parameters from the third on: charge, polarizability and the two anisotropies. A
 *  screened pair's third is Thole's factor. */
enum { TES_DRUDE_GIVEN = 2, TES_DRUDE_WIDTH = 4 };

/** Places among a term's atoms, past its size. A spring has there the atoms p2, p3 and p4 of its
 *  axes, or -1. The others have the numbers of springs, and an anisotropy then that of its axis. */
enum { TES_DRUDE_AXES = 2, TES_DRUDE_SPRINGS = 4 };

bool tes_is_drude_spring(const tes_system *system, const tes_input_term *term);

/** What is wrong with these parameters for a spring, or NULL. */
const char *tes_drude_fault(const tes_input_term *spring, const double given[TES_DRUDE_WIDTH]);

/** Derives the parameters that the kernels take, for all terms of one force. */
void tes_derive_drude_terms(tes_input_term *terms, int64_t count);

/** Adds the anisotropies of each DrudeForce that has been read, and derives its parameters. */
void tes_finish_drude_forces(tes_system *system);

#endif
