#include "system/origin.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"

static uint64_t digest_number(uint64_t digest, double number)
{
    uint64_t bits;
    number += 0.0; /* Never -0. */
    memcpy(&bits, &number, sizeof bits);
    return tes_hash_word(digest, bits);
}

uint64_t tes_digest_step(int64_t step)
{
    return tes_hash_word(TES_EMPTY_HASH, (uint64_t)step);
}

uint64_t tes_digest_vectors(uint64_t digest, const tes_dvec *vectors, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        for (int axis = 0; axis < 3; axis++)
            digest = digest_number(digest, tes_component(vectors[k], axis));
    return digest;
}

void tes_find_origin(tes_state *state)
{
    state->origin += tes_digest_vectors(tes_digest_step(state->step), state->positions.at,
                                        state->positions.count);
    state->origin |= TES_ORIGIN_BIT;
}

uint64_t tes_digest_atom(int64_t id, tes_dvec position, tes_dvec velocity)
{
    const double numbers[] = {position.x + 0.0, position.y + 0.0, position.z + 0.0,
                              velocity.x + 0.0, velocity.y + 0.0, velocity.z + 0.0};
    uint64_t words[TES_COUNT_OF(numbers)], digest = tes_hash_mix(0, (uint64_t)id);
    memcpy(words, numbers, sizeof words);
    for (int k = 0; k < TES_COUNT_OF(words); k++) digest = tes_hash_mix(digest, words[k]);
    return digest;
}

void tes_take_atoms_digest(tes_input *input, uint64_t sum)
{
    tes_state *state = &input->state;
    state->origin = tes_hash_word(tes_digest_step(state->step), sum) | TES_ORIGIN_BIT;
    input->fingerprint[TES_STATE_FILE] = input->state_text_fingerprint =
        tes_digest_vectors(state->origin, state->box.edge, 3);
}

uint64_t tes_state_fingerprint(const tes_state *state)
{
    char time[32]; /* With the digits that States are written with. */
    snprintf(time, sizeof time, "%.15g", state->time);
    uint64_t digest = tes_hash_word(tes_digest_step(state->step), state->origin);
    tes_hash_past(&digest, time);
    digest = tes_digest_vectors(digest, state->box.edge, 3);
    if (!state->is_minimum)
        digest = tes_digest_vectors(digest, state->positions.at, state->positions.count);
    digest = tes_digest_vectors(digest, state->velocities.at, state->velocities.count);
    for (int k = 0; k < TES_LONGEST_CHAIN && state->chains == 1; k++)
        digest = digest_number(digest_number(digest, state->chain.position[k]),
                               state->chain.velocity[k]);
    for (int64_t k = 0; k < state->parameters.count; k++) { /* Summed, in any order. */
        uint64_t name = TES_EMPTY_HASH;
        tes_hash_past(&name, state->parameters.at[k].name);
        digest += digest_number(name, state->parameters.at[k].value);
    }
    return digest;
}
