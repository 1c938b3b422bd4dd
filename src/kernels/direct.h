/* Direct exchange: a rank stores a message in an inbox in its peer's memory, and signals.
 *
 * An inbox is a row of slots, and a message is cut into a chunk for each. A slot counts its own
 * chunks, so a kernel's blocks need not meet, and a graph can be replayed. For the nth chunk:
 *
 *     sender                                  receiver
 *     waits until n - 1 is acknowledged
 *     stores the chunk and its checksum
 *     stores n, with release order     ---->  waits for n, with acquire order
 *                                             copies the chunk out, and checks its checksum
 *                                      <----  acknowledges n
 *
 * A rank reads only its own memory. The back ends supply the waiting and the sum over threads. */
#ifndef TES_KERNELS_DIRECT_H
#define TES_KERNELS_DIRECT_H

#include <string.h>

#include "base/portable.h"

enum { TES_CHUNK_BYTES = 1 << 15, TES_MOST_DIRECT_RANKS = 16 };

/** Starts as zeros. Each has a twin in the peer's inbox for this rank. */
typedef struct {
    uint64_t arrived, checksum, acknowledged; /**< Written by the peer. */
    uint64_t sent, received;                  /**< Written by this rank. */
    char TES_ALIGNED(128) payload[TES_CHUNK_BYTES];
} tes_inbox_slot;

/** A message, or one chunk of it. Its address and its size are multiples of 4. */
typedef struct {
    char *data;
    tes_inbox_slot *own, *twin; /**< The first that it uses. */
    int32_t bytes, peer;
} tes_direct_message;

/** At most one for each peer. */
typedef struct {
    int count, chunks;
    tes_direct_message at[TES_MOST_DIRECT_RANKS];
} tes_direct_messages;

/** Zeroed in a run, whose waits have no limit since a suspended job must go on. */
typedef struct {
    int64_t time_limit;    /**< Of a wait, in ns. */
    int64_t longest_delay; /**< Before each chunk is sent or received, in ns. Needs a limit. */
    uint64_t withheld;     /**< The chunks of this number are signalled, but not stored. */
    bool poisons;          /**< Whether a slot is overwritten once it has been read. */
} tes_direct_testing;

typedef enum { TES_NO_FAULT, TES_STALE_CHUNK, TES_LATE_PEER, TES_FAULT_KINDS } tes_direct_fault;

typedef struct tes_direct_exchange {
    tes_direct_messages sends, receives;
    /** In host memory: the first fault, plus TES_FAULT_KINDS times its peer. */
    volatile int32_t *fault;
    tes_direct_testing testing;
} tes_direct_exchange;

TES_INLINE int tes_chunks_in(int32_t bytes)
{
    return (bytes + TES_CHUNK_BYTES - 1) / TES_CHUNK_BYTES;
}

/** Chunks are numbered through all the messages. */
TES_INLINE tes_direct_message tes_chunk_at(const tes_direct_messages *messages, int number)
{
    const tes_direct_message *message = messages->at;
    for (; number >= tes_chunks_in(message->bytes); message++)
        number -= tes_chunks_in(message->bytes);
    const int before = number * TES_CHUNK_BYTES;
    const tes_direct_message chunk = {
        message->data + before, message->own + number, message->twin + number,
        tes_min(message->bytes - before, TES_CHUNK_BYTES), message->peer};
    return chunk;
}

TES_INLINE uint64_t tes_load_acquire(const uint64_t *counter)
{
#ifdef __CUDA_ARCH__
    uint64_t value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(counter) : "memory");
    return value;
#else
    return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
#endif
}

typedef struct TES_ALIGNED(16) {
    uint32_t word[4];
} tes_four_words;

/* On a GPU the loads pass the L1 cache, which does not see a peer's stores. */
TES_INLINE tes_four_words tes_load_four_words(const char *from)
{
#ifdef __CUDA_ARCH__
    const uint4 loaded = __ldcg((const uint4 *)from);
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
#else
    tes_four_words loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
#endif
}

TES_INLINE void tes_store_four_words(char *to, tes_four_words four)
{
#ifdef __CUDA_ARCH__
    *(uint4 *)to = make_uint4(four.word[0], four.word[1], four.word[2], four.word[3]);
#else
    memcpy(to, &four, sizeof four);
#endif
}

TES_INLINE uint32_t tes_copy_word(char *to, const char *from)
{
#ifdef __CUDA_ARCH__
    return *(uint32_t *)to = __ldcg((const uint32_t *)from);
#else
    uint32_t word;
    memcpy(&word, from, sizeof word);
    memcpy(to, &word, sizeof word);
    return word;
#endif
}

/* Each place has an odd weight of its own, so a changed word or a moved one changes the sum. */
TES_INLINE uint64_t tes_checksum_term(uint32_t word, int offset)
{
    return (uint64_t)word * ((uint32_t)offset * 0x9e3779b1u | 1);
}

/** Copies one thread's share of a chunk, and returns its share of the checksum. */
TES_INLINE uint64_t tes_copy_chunk(char *to, const char *from, int bytes, int thread, int threads)
{
    enum { IN_FLIGHT = 8, WIDE = sizeof(tes_four_words), NARROW = sizeof(uint32_t) };
    const int wide_bytes = ((uintptr_t)to | (uintptr_t)from) % WIDE == 0 ? bytes / WIDE * WIDE : 0;
    const int stride = WIDE * threads;
    uint64_t sum = 0;
    for (int first = WIDE * thread; first < wide_bytes; first += IN_FLIGHT * stride) {
        tes_four_words loaded[IN_FLIGHT] = {{{0}}};
        TES_UNROLL
        for (int k = 0; k < IN_FLIGHT; k++) {
            const int at = first + k * stride;
            if (at < wide_bytes) loaded[k] = tes_load_four_words(from + at);
        }
        TES_UNROLL
        for (int k = 0; k < IN_FLIGHT; k++) {
            const int at = first + k * stride;
            if (at < wide_bytes) tes_store_four_words(to + at, loaded[k]);
            TES_UNROLL
            for (int word = 0; word < 4; word++)
                sum += tes_checksum_term(loaded[k].word[word], at + NARROW * word);
        }
    }
    for (int at = wide_bytes + NARROW * thread; at < bytes; at += NARROW * threads)
        sum += tes_checksum_term(tes_copy_word(to + at, from + at), at);
    return sum;
}

/* With the chunk's number in it, an old chunk fails even beside its own old checksum. */
TES_INLINE uint64_t tes_checksum_of(uint64_t sum, uint64_t number, int bytes)
{
    return sum + (number * 2 * TES_CHUNK_BYTES + (uint64_t)bytes) * 0x9e3779b97f4a7c15u;
}

/** Where a sender copies its chunk to. */
TES_INLINE char *tes_chunk_destination(const tes_direct_exchange *exchange,
                                       const tes_direct_message *chunk, uint64_t number)
{
    return number == exchange->testing.withheld ? chunk->data : chunk->twin->payload;
}

/** For one thread, once all have stored their shares. */
TES_INLINE void tes_signal_chunk(const tes_direct_message *chunk, uint64_t number, uint64_t sum)
{
    uint64_t *arrived = &chunk->twin->arrived;
    chunk->twin->checksum = tes_checksum_of(sum, number, chunk->bytes);
#ifdef __CUDA_ARCH__
    asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(arrived), "l"(number) : "memory");
#else
    __atomic_store_n(arrived, number, __ATOMIC_RELEASE);
#endif
    chunk->own->sent = number;
}

TES_INLINE void tes_note_fault(const tes_direct_exchange *exchange, tes_direct_fault kind, int peer)
{
    if (*exchange->fault == 0) *exchange->fault = (int32_t)kind + TES_FAULT_KINDS * peer;
}

/** For one thread, once all have copied their shares out. A GPU needs no fence here, since the
 *  checksum has used all that was loaded. */
TES_INLINE void tes_acknowledge_chunk(const tes_direct_exchange *exchange,
                                      const tes_direct_message *chunk, uint64_t number,
                                      uint64_t sum)
{
    uint64_t *acknowledged = &chunk->twin->acknowledged;
    if (chunk->own->checksum != tes_checksum_of(sum, number, chunk->bytes))
        tes_note_fault(exchange, TES_STALE_CHUNK, chunk->peer);
#ifdef __CUDA_ARCH__
    asm volatile("st.relaxed.sys.u64 [%0], %1;" : : "l"(acknowledged), "l"(number) : "memory");
#else
    __atomic_store_n(acknowledged, number, __ATOMIC_RELEASE);
#endif
    chunk->own->received = number;
}

/** Whether a wait that has lasted so many ns is to end. Once one has, the later ones end at once.
 */
TES_INLINE bool tes_wait_has_failed(const tes_direct_exchange *exchange, int peer, int64_t waited)
{
    if (exchange->testing.time_limit == 0) return false;
    if (waited <= exchange->testing.time_limit)
        return *exchange->fault % TES_FAULT_KINDS == TES_LATE_PEER;
    tes_note_fault(exchange, TES_LATE_PEER, peer);
    return true;
}

/** A random delay in ns, from the clock. Most are short, so that any rank can get ahead. */
TES_INLINE int64_t tes_chunk_delay(const tes_direct_exchange *exchange, int64_t now)
{
    const uint64_t random = (uint64_t)now * 0x9e3779b97f4a7c15u;
    return exchange->testing.longest_delay >> (random >> 60);
}

#endif
