#include "engine/sites.h"

static int copies_of(const tes_local *local, int each)
{
    return each ? each * (int)tes_model_copy_count(local->model) : 0;
}

void tes_roll_call(tes_roll *roll, tes_local *local)
{
    const tes_model *model = local->model;
    if (model->sizes.roll == 0) return;
    roll->places = model->sizes.roll;
    roll->terms = model->sizes.far_term;
    roll->families = model->sizes.family_end;
    roll->atoms_per_copy = tes_model_atoms_per_copy(model);
    const int entries = copies_of(local, roll->places);
    TES_RESERVE(local->backend, roll->holder, entries);
    TES_RESERVE(local->backend, roll->position, entries);
    roll->force =
        tes_reserve_reals(local->backend, roll->force, (int64_t)entries * TES_FORCE_REALS);
    TES_ZERO(local->backend, roll->holder, entries);
    tes_each(local, TES_PASS_call_roll, roll, local->owned);
}

void tes_roll_share_positions(const tes_roll *roll, tes_local *local)
{
    const int entries = copies_of(local, roll->places);
    if (entries == 0) return;
    TES_EACH(local, post, entries, *roll, false);
    tes_local_sum(local, &roll->position->x, 3 * entries);
}

/* A far site may depend on a near one, and never the other way round. */
void tes_place_all_sites(const tes_roll *roll, tes_local *local)
{
    if (local->model->sizes.site > 0) TES_EACH(local, near_sites, local->groups, true, 0);
    if (roll->families == 0) return;
    tes_roll_share_positions(roll, local);
    TES_EACH(local, far_sites, copies_of(local, roll->families), *roll, true, 0);
    TES_EACH(local, fetch, copies_of(local, roll->places), *roll, false);
}

void tes_spread_all_sites(const tes_roll *roll, tes_local *local, unsigned yields)
{
    if (roll->families > 0) {
        const int entries = copies_of(local, roll->places);
        TES_EACH(local, post, entries, *roll, true);
        if (tes_domain_exchanges(&local->domain))
            tes_sum(local->backend, roll->force, roll->force, entries * TES_FORCE_REALS,
                    local->backend->real_bytes);
        TES_EACH(local, far_sites, copies_of(local, roll->families), *roll, false, yields);
        TES_EACH(local, fetch, entries, *roll, true);
    }
    if (local->model->sizes.site > 0) TES_EACH(local, near_sites, local->groups, false, yields);
}
