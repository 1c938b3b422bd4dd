/* Random numbers as a function of (seed, step, atom, purpose), so that they do not depend on which
 * rank holds the atom: Philox4x32-10 (Salmon et al., SC11). */
#ifndef TES_PHYSICS_RANDOM_H
#define TES_PHYSICS_RANDOM_H

#include "base/units.h"
#include "base/vector.h"

typedef enum {
    TES_RANDOM_THERMOSTAT,
    TES_RANDOM_VELOCITY,
    TES_RANDOM_COLLIDES,
    TES_RANDOM_COLLISION,
    TES_RANDOM_RESCALING,
    TES_RANDOM_BAROSTAT,
    TES_RANDOM_PERTURBATION,
    TES_RANDOM_PER_DOF,
    TES_RANDOM_GLOBAL
} tes_random_purpose;

/** Replaces the counter with its four random words. */
TES_INLINE void tes_philox(uint64_t seed, uint32_t word[4])
{
    uint32_t key0 = (uint32_t)seed, key1 = (uint32_t)(seed >> 32);
    TES_UNROLL
    for (int iteration = 0; iteration < 10; iteration++) {
        const uint64_t first = (uint64_t)0xD2511F53U * word[0];
        const uint64_t second = (uint64_t)0xCD9E8D57U * word[2];
        word[0] = (uint32_t)(second >> 32) ^ word[1] ^ key0;
        word[1] = (uint32_t)second;
        word[2] = (uint32_t)(first >> 32) ^ word[3] ^ key1;
        word[3] = (uint32_t)first;
        key0 += 0x9E3779B9U;
        key1 += 0xBB67AE85U;
    }
}

/** A normal pair from two words, by Box and Muller's method. Returns one and stores the other. */
TES_GENERIC tes_real tes_normal_pair(uint32_t radial, uint32_t angular, tes_real *other)
{
    const tes_real unit = (tes_real)(1.0 / 4294967296.0);
    const tes_real radius = sqrt(-2 * log(((tes_real)radial + (tes_real)0.5) * unit));
    const tes_real half_turns = 2 * unit * (tes_real)angular;
#ifdef __CUDA_ARCH__
    tes_real sine, cosine;
    sincospi(half_turns, &sine, &cosine);
#else
    const tes_real sine = sin((tes_real)TES_PI * half_turns);
    const tes_real cosine = cos((tes_real)TES_PI * half_turns);
#endif
    *other = radius * sine;
    return radius * cosine;
}

/** Four random words for an atom, which is named by the id of its update group's anchor and its
 *  place in that group. */
TES_INLINE void tes_random_words(uint64_t seed, int64_t step, int64_t anchor, int member,
                                 tes_random_purpose purpose, uint32_t word[4])
{
    word[0] = (uint32_t)anchor;
    word[1] = (uint32_t)(anchor >> 32) | (uint32_t)member << 16 | (uint32_t)purpose << 24;
    word[2] = (uint32_t)step;
    word[3] = (uint32_t)(step >> 32);
    tes_philox(seed, word);
}

/** A uniform random number between 0 and 1. */
TES_INLINE double tes_random_uniform(uint64_t seed, int64_t step, int64_t anchor, int member,
                                     tes_random_purpose purpose)
{
    uint32_t word[4];
    tes_random_words(seed, step, anchor, member, purpose, word);
    return ((double)word[0] + ((double)(word[1] >> 12) + 0.5) / 1048576.0) / 4294967296.0;
}

/** Three independent standard normal numbers. */
TES_GENERIC tes_dvec tes_random_normal(uint64_t seed, int64_t step, int64_t anchor, int member,
                                       tes_random_purpose purpose)
{
    uint32_t word[4];
    tes_random_words(seed, step, anchor, member, purpose, word);
    tes_vec normal;
    tes_real spare;
    normal.x = tes_normal_pair(word[0], word[1], &normal.y);
    normal.z = tes_normal_pair(word[2], word[3], &spare);
    return tes_widen(normal);
}

#endif
