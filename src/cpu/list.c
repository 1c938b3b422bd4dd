/* Builds the pair list, with one segment for each cluster. */
#include <stdlib.h>

#include "cpu/ops.h"
#include "model/search.h"

typedef TES_ARRAY(uint32_t) entries;

typedef struct {
    const tes_view *view;
    const tes_search *search;
    int cluster;
    tes_probe atom[TES_CLUSTER];
    entries masked, lj, plain;
    TES_ARRAY(uint8_t) masks;
    int near;
} draft;

static void consider(draft *d, int target, int image)
{
    const tes_search *search = d->search;
    const tes_probe probe = search->targets.probe[target];
    const float r2 = tes_nearest_squared(d->atom, probe, search->images.offset[image]);
    if (r2 >= search->outer_radius * search->outer_radius) return;
    d->near += r2 < search->room_radius * search->room_radius;

    unsigned mask = 0;
    for (int k = 0; k < TES_CLUSTER; k++)
        mask |= (unsigned)tes_target_meets(d->view, search, d->cluster, k, target, image) << k;
    const uint32_t entry = (uint32_t)probe.slot << search->images.bits | (uint32_t)image;
    if (mask != UINT8_MAX) {
        TES_APPEND(d->masked, entry);
        TES_APPEND(d->masks, (uint8_t)mask);
    } else if (search->targets.tag[target] & TES_TAG_LJ) {
        TES_APPEND(d->lj, entry);
    } else {
        TES_APPEND(d->plain, entry);
    }
}

static void search_image(draft *d, const tes_bounds *bounds, int image)
{
    const tes_search *search = d->search;
    const tes_bounds moved = tes_bounds_against(bounds, search->images.offset[image]);
    const tes_columns columns = tes_columns_near(search, &moved);
    const int first = tes_first_target(search, d->cluster, image);
    for (int column = 0; column < columns.count[0] * columns.count[1]; column++) {
        int begin;
        const int count = tes_column_run(search, &moved, &columns, column, first, &begin);
        for (int target = begin; target < begin + count; target++) consider(d, target, image);
    }
}

static uint32_t *put(uint32_t *to, const entries *from)
{
    for (int64_t k = 0; k < from->count; k++) *to++ = from->at[k];
    return to;
}

static void store(const draft *d, const tes_pair_list *list)
{
    const int lj = (int)(d->masked.count + d->lj.count), count = lj + (int)d->plain.count;
    tes_segment segment;
    if (!tes_segment_open(list, d->cluster, d->search->cluster[d->cluster], (int)d->masked.count,
                          lj, count, d->near, d->search->half, &segment))
        return;
    uint8_t *masks = tes_segment_masks(list, &segment);
    for (int k = 0; k < segment.masked * TES_CHUNK; k++)
        masks[k] = k < d->masks.count ? d->masks.at[k] : UINT8_MAX;
    put(put(put(tes_segment_outer(list, &segment), &d->masked), &d->lj), &d->plain);
}

void tes_build_list_cpu(TES_UNUSED tes_backend *backend, const tes_view *view,
                        const tes_search *search, const tes_pair_list *list)
{
    draft d = {.view = view, .search = search};
    for (d.cluster = 0; d.cluster < search->clusters; d.cluster++) {
        d.masked.count = d.lj.count = d.plain.count = d.masks.count = d.near = 0;
        const tes_bounds bounds = tes_cluster_load(search, d.cluster, d.atom);
        for (int image = 0; image < search->images.count; image++)
            if (tes_image_matters(search, &bounds, image)) search_image(&d, &bounds, image);
        store(&d, list);
    }
    free(d.masked.at);
    free(d.lj.at);
    free(d.plain.at);
    free(d.masks.at);
}
