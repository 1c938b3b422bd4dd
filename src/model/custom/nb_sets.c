/* Which nonbonded set's pair lists a CustomNonbondedForce or an implicit solvent runs over. */
#include <stdlib.h>
#include <string.h>

#include "model/custom/compile.h"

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

static bool excludes_the_same(const tes_system *system, int nb_set, const pair_keys *wanted)
{
    pair_keys own = {0};
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind == TES_TERM_EXCEPTION && term->type.nb_set == nb_set)
            TES_APPEND(own, tes_pair_key(term->atom));
    }
    sort_keys(&own);
    const bool same =
        own.count == wanted->count &&
        (own.count == 0 || memcmp(own.at, wanted->at, (size_t)own.count * sizeof *own.at) == 0);
    free(own.at);
    return same;
}

/* A collective variable is evaluated by itself, and the sets inside an ATMForce lack the displaced
 * atoms. */
static bool can_share(const tes_compiler *compiler, int host, int guest)
{
    const tes_force *force = compiler->input->system.forces.at;
    const tes_atm *atm = &compiler->formulae->atm;
    return !tes_is_evaluated_apart(atm, &force[host]) &&
           !tes_is_evaluated_apart(atm, &force[guest]) && force[host].atm == force[guest].atm;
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

/* A GB force without exclusions ignores those of the nonbonded set that hosts it. */
static bool suits(const tes_compiler *compiler, int nb_set, const pair_keys *wanted,
                  uint32_t groups)
{
    const tes_system *system = &compiler->input->system;
    const tes_custom *custom = compiler->custom;
    const tes_nonbonded *host = &system->nonbonded[nb_set];
    const bool is_gb = custom->kind >= TES_CUSTOM_GB;
    if (!can_share(compiler, host->force, custom->force) ||
        !reaches(system, host, &custom->settings, groups) ||
        !tes_groups_go_together(system, system->forces.at[host->force].group,
                                system->forces.at[custom->force].group) ||
        (is_gb ? host->has_multipass : host->only_lists))
        return false;
    return (is_gb && wanted->count == 0) || excludes_the_same(system, nb_set, wanted);
}

static void add_nb_set(tes_system *system, const tes_custom *custom)
{
    const int nb_set = tes_add_nb_set(system, &custom->settings);
    system->nonbonded[nb_set].only_lists = custom->kind >= TES_CUSTOM_GB;
    /* One list of all pairs serves an implicit solvent in both states of an ATMForce. */
    if (custom->kind >= TES_CUSTOM_GB && system->forces.at[custom->force].atm &&
        custom->settings.method == TES_CUTOFF_OPEN)
        system->nonbonded[nb_set].method = TES_NO_CUTOFF;
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        tes_add_exclusion(system, nb_set, custom->exclusions.at[k].atom,
                          custom->exclusions.at[k].line);
}

/* Gives the force's cutoff to a nonbonded set that was added for another, if it then suits. Returns
 * that nonbonded set, or TES_NB_SETS. */
static int lengthen_nb_set(const tes_compiler *compiler, const pair_keys *wanted, uint32_t groups)
{
    tes_system *system = &compiler->input->system;
    const tes_custom *custom = compiler->custom;
    for (int nb_set = 0; nb_set < system->nb_sets; nb_set++) {
        tes_nonbonded *host = &system->nonbonded[nb_set];
        bool was_added = false;
        for (int64_t k = 0; k < system->custom_forces.count; k++)
            was_added |= system->custom_forces.at[k].force == host->force;
        if (!was_added || !can_share(compiler, host->force, custom->force) ||
            !tes_groups_go_together(system, system->forces.at[host->force].group,
                                    system->forces.at[custom->force].group))
            continue;
        const tes_nonbonded before = *host;
        host->cutoff = fmax(host->cutoff, custom->settings.cutoff);
        host->force = custom->force;
        if (suits(compiler, nb_set, wanted, groups)) return nb_set;
        *host = before;
    }
    return TES_NB_SETS;
}

tes_status tes_find_nb_set(const tes_compiler *compiler, uint32_t groups, int *nb_set,
                           tes_error *err)
{
    tes_system *system = &compiler->input->system;
    const tes_custom *custom = compiler->custom;
    *nb_set = 0;
    if (custom->joins_first_set) return TES_OK;
    pair_keys wanted = {0};
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        TES_APPEND(wanted, tes_pair_key(custom->exclusions.at[k].atom));
    sort_keys(&wanted);
    while (*nb_set < system->nb_sets && !suits(compiler, *nb_set, &wanted, groups)) ++*nb_set;
    if (*nb_set == TES_NB_SETS) *nb_set = lengthen_nb_set(compiler, &wanted, groups);
    free(wanted.at);
    if (*nb_set == TES_NB_SETS)
        return TES_COMPILER_FAIL(
            compiler, "%s for a pair list of its own, and a System has at most %d of those",
            !system->forces.at[custom->force].owner ? "its exclusions or its method call"
                                                    : "a collective variable of pairs calls",
            TES_NB_SETS);
    if (*nb_set == system->nb_sets) add_nb_set(system, custom);
    return TES_OK;
}
