/* A State's origin: a number that tells where its history began. It offsets every seed, so that
 * stages which start at the same step do not replay one noise. All local.
 *
 * It is the digest of the step and the positions, plus any key that the file has. Tessera writes
 * the key that hands a run's origin on, so an edit to the step or the positions gives a new one. */
#ifndef TES_SYSTEM_ORIGIN_H
#define TES_SYSTEM_ORIGIN_H

#include "system/input.h"

/** Set in every origin, and in no seed. So a checkpoint's seed shows whether it is offset. */
#define TES_ORIGIN_BIT (UINT64_C(1) << 63)

/** Starts a digest with a State's step. */
uint64_t tes_digest_step(int64_t step);

uint64_t tes_digest_vectors(uint64_t digest, const tes_dvec *vectors, int64_t count);

/** Turns the key that was read, or 0, into the origin. */
void tes_find_origin(tes_state *state);

/** A digest of an atom as a .gro file gives it. Those of all atoms are added, in any order.
 * Positions that have been made whole would not do, since compilers round those differently. */
uint64_t tes_digest_atom(int64_t id, tes_dvec position, tes_dvec velocity);

/** Gives the State its origin and its fingerprint from that sum, once its step and box are set. */
void tes_take_atoms_digest(tes_input *input, uint64_t sum);

/** A hash of all that a State holds. A minimum's origin stands for its positions, so two outputs of
 * one minimisation count as one State, however the ranks have rounded. */
uint64_t tes_state_fingerprint(const tes_state *state);

#endif
