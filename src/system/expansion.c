/* Each item is followed by its other instances, so the terms of a force stay together. */
#include "system/expansion.h"

#include <stdlib.h>

#include "system/custom_input.h"

const tes_repeat *tes_block_with_particle(const tes_system *system, int32_t particle)
{
    const tes_repeat *low = system->repeats.blocks.at,
                     *high = low + system->repeats.blocks.count - 1;
    while (low < high) {
        const tes_repeat *middle = low + (high - low + 1) / 2;
        if (middle->particles.first <= particle)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* What turns a block's particles into the ids of an instance. */
static int32_t shift_of(const tes_repeat *block, int64_t instance)
{
    return (int32_t)(block->first_id + instance * block->particles.count) - block->particles.first;
}

/* Makes `array` anew. Each item has `size` atoms at `member`, where `size` may depend on `item`. */
#define EXPAND(system, array, type, member, size)                                                \
    do {                                                                                         \
        type *const own = (array).at; /* NOLINT(bugprone-macro-parentheses): a declaration */    \
        const int64_t own_count = (array).count;                                                 \
        (array).at = NULL;                                                                       \
        (array).count = (array).capacity = 0;                                                    \
        for (int64_t k = 0; k < own_count; k++) {                                                \
            const tes_repeat *block = tes_block_with_particle(system, (&own[k].member)[0]);      \
            for (int64_t instance = 0; instance < block->count; instance++) {                    \
                type item = own[k];                                                              \
                for (int a = 0; a < (size); a++) (&item.member)[a] += shift_of(block, instance); \
                TES_APPEND(array, item);                                                         \
            }                                                                                    \
        }                                                                                        \
        free(own);                                                                               \
    } while (0)

static void append_item(const tes_custom *from, int64_t item, int32_t shift, tes_custom *to)
{
    const int64_t width = from->item_parameters.count;
    TES_APPEND(to->lines, from->lines.at[item]);
    for (int a = 0; a < from->places && from->kind < TES_CUSTOM_NONBONDED; a++)
        TES_APPEND(to->atoms, from->atoms.at[item * from->places + a] + shift);
    for (int64_t k = 0; k < width; k++) TES_APPEND(to->values, from->values.at[item * width + k]);
}

static void expand_custom(const tes_system *system, const int32_t *particle_of, tes_custom *custom)
{
    tes_custom all = {0};
    if (custom->kind >= TES_CUSTOM_NONBONDED)
        for (int64_t id = 0; id < tes_system_atoms(system); id++)
            append_item(custom, particle_of[id], 0, &all);
    for (int64_t item = 0; custom->kind < TES_CUSTOM_NONBONDED && item < custom->lines.count;
         item++) {
        const tes_repeat *block =
            tes_block_with_particle(system, custom->atoms.at[item * custom->places]);
        for (int64_t instance = 0; instance < block->count; instance++)
            append_item(custom, item, shift_of(block, instance), &all);
    }
    free(custom->lines.at);
    free(custom->atoms.at);
    free(custom->values.at);
    custom->lines = all.lines;
    custom->atoms = all.atoms;
    custom->values = all.values;
    EXPAND(system, custom->exclusions, tes_exclusion, atom[0], 2);
    EXPAND(system, custom->members, tes_member, atom, 1);
}

static void expand_particles(tes_system *system, const int32_t *particle_of)
{
    tes_system all = {0};
    for (int32_t id = 0; id < tes_system_atoms(system); id++) {
        tes_input_particle particle = system->particles.at[particle_of[id]];
        const int64_t site = particle.site;
        for (int64_t k = site ? site - system->sites.at[site].inputs : 1; k <= site; k++) {
            tes_site_record record = system->sites.at[k];
            record.place += id - particle_of[id];
            particle.site = all.sites.count;
            TES_APPEND(all.sites, record);
        }
        TES_APPEND(all.particles, particle);
        for (int k = 0; k < system->nb_sets; k++)
            TES_APPEND(all.charges[k], system->charges[k].at[particle_of[id]]);
    }
    free(system->particles.at);
    free(system->sites.at);
    system->particles = all.particles;
    system->sites = all.sites;
    for (int k = 0; k < system->nb_sets; k++) {
        free(system->charges[k].at);
        system->charges[k] = all.charges[k];
    }
}

void tes_expand_repeats(tes_system *system)
{
    const tes_repeats *repeats = &system->repeats;
    int32_t *particle_of = tes_allocate((size_t)tes_system_atoms(system), sizeof *particle_of);
    for (const tes_repeat *b = repeats->blocks.at; b < repeats->blocks.at + repeats->blocks.count;
         b++)
        for (int64_t id = b->first_id; id < tes_end_of_block(b); id++)
            particle_of[id] =
                b->particles.first + (int32_t)((id - b->first_id) % b->particles.count);
    EXPAND(system, system->constraints, tes_input_constraint, atom[0], 2);
    EXPAND(system, system->terms, tes_input_term, atom[0], tes_term_size(item.type.kind));
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        expand_custom(system, particle_of, &system->custom_forces.at[k]);
    expand_particles(system, particle_of);
    free(particle_of);
    tes_repeats_free(&system->repeats);
}
