/* Which layer's pair lists a CustomNonbondedForce or an implicit solvent runs over. */
#include <stdlib.h>
#include <string.h>

#include "model/customs.h"

typedef TES_ARRAY(uint64_t) pair_keys;

static int by_key(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void sort_keys(pair_keys *keys)
{
    if (keys->count > 0) qsort(keys->at, (size_t)keys->count, sizeof *keys->at, by_key);
}

static bool excludes_the_same(const tes_system *system, int layer, const pair_keys *wanted)
{
    pair_keys own = {0};
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind == TES_TERM_EXCEPTION && term->type.layer == layer)
            TES_APPEND(own, tes_pair_key(term->atom));
    }
    sort_keys(&own);
    const bool same =
        own.count == wanted->count &&
        (own.count == 0 || memcmp(own.at, wanted->at, (size_t)own.count * sizeof *own.at) == 0);
    free(own.at);
    return same;
}

static bool reaches(const tes_system *system, const tes_nonbonded *host, const tes_nonbonded *guest,
                    uint32_t groups)
{
    if (host->no_direct || !(groups >> system->forces.at[host->force].group & 1)) return false;
    if ((host->method >= TES_CUTOFF_PERIODIC) != (guest->method >= TES_CUTOFF_PERIODIC))
        return false;
    if (host->method == TES_NO_CUTOFF || guest->method == TES_NO_CUTOFF)
        return host->method == guest->method;
    return host->cutoff >= guest->cutoff;
}

/* A solvent without exclusions does not heed its host's. */
static bool suits(const tes_system *system, int layer, const tes_custom *custom,
                  const pair_keys *wanted, uint32_t groups)
{
    const tes_nonbonded *host = &system->nonbonded[layer];
    const bool is_solvent = custom->kind >= TES_CUSTOM_GB;
    if (!reaches(system, host, &custom->settings, groups) ||
        (is_solvent ? host->has_sweep : host->only_lists))
        return false;
    return (is_solvent && wanted->count == 0) || excludes_the_same(system, layer, wanted);
}

static void add_layer(tes_system *system, const tes_custom *custom)
{
    const int layer = tes_add_layer(system, &custom->settings);
    system->nonbonded[layer].only_lists = custom->kind >= TES_CUSTOM_GB;
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        tes_add_exclusion(system, layer, custom->exclusions.at[k].atom,
                          custom->exclusions.at[k].line);
}

tes_status tes_find_layer(const tes_draft *draft, uint32_t groups, int *layer, tes_error *err)
{
    tes_system *system = &draft->input->system;
    const tes_custom *custom = draft->custom;
    pair_keys wanted = {0};
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        TES_APPEND(wanted, tes_pair_key(custom->exclusions.at[k].atom));
    sort_keys(&wanted);
    *layer = 0;
    while (*layer < system->layers && !suits(system, *layer, custom, &wanted, groups)) ++*layer;
    free(wanted.at);
    if (*layer == TES_LAYERS)
        return TES_DRAFT_FAIL(draft,
                              "its exclusions or its cutoff call for a pair list of its own, and a "
                              "System has at most %d of those",
                              TES_LAYERS);
    if (*layer == system->layers) add_layer(system, custom);
    return TES_OK;
}
