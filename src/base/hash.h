/* 64-bit hashes, mostly FNV-1a, for telling whether two inputs are the same. Checkpoints store
 * their values. */
#ifndef TES_BASE_HASH_H
#define TES_BASE_HASH_H

#include "base/portable.h"

#define TES_EMPTY_HASH UINT64_C(0xcbf29ce484222325)

static inline uint64_t tes_hash_byte(uint64_t hash, unsigned char byte)
{
    return (hash ^ byte) * UINT64_C(0x100000001b3);
}

/** Hashes a string with its terminator, and returns the address after that. */
static inline const char *tes_hash_past(uint64_t *hash, const char *text)
{
    uint64_t sum = *hash;
    do sum = tes_hash_byte(sum, (unsigned char)*text);
    while (*text++);
    *hash = sum;
    return text;
}

/** Hashes a 64-bit word, low byte first. */
static inline uint64_t tes_hash_word(uint64_t hash, uint64_t word)
{
    for (int k = 0; k < 8; k++) hash = tes_hash_byte(hash, (unsigned char)(word >> 8 * k));
    return hash;
}

/** Hashes a word in one step of SplitMix64, after which every bit depends on all. */
static inline uint64_t tes_hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

#endif
