/* Builds the pair list, with one segment for each cluster. */
#include <stdlib.h>

#include "cpu/ops.h"
#include "kernels/search.h"

typedef TES_ARRAY(uint32_t) entries;

typedef struct {
    const tes_view *view;
    const tes_search *search;
    int cluster;
    tes_search_point atom[TES_CLUSTER];
    entries masked, lj, plain;
    TES_ARRAY(uint8_t) masks;
    int near;
} list_builder;

static void consider(list_builder *builder, int target, int image)
{
    const tes_search *search = builder->search;
    const tes_search_point search_point = search->targets.search_point[target];
    const float r2 = tes_nearest_squared(builder->atom, search_point, search->images.offset[image]);
    const unsigned tag = search->targets.tag[target];
    if (r2 >= tes_reach_squared(search, search->outer_radius, tag)) return;
    builder->near += r2 < tes_reach_squared(search, search->room_radius, tag);

    unsigned mask = 0;
    for (int k = 0; k < TES_CLUSTER; k++)
        mask |= (unsigned)tes_target_interacts(builder->view, search, builder->cluster, k, target,
                                               image)
                << k;
    const uint32_t entry = (uint32_t)search_point.slot << search->images.bits | (uint32_t)image;
    if (mask != UINT8_MAX) {
        TES_APPEND(builder->masked, entry);
        TES_APPEND(builder->masks, (uint8_t)mask);
    } else if (tag & TES_TAG_LJ) {
        TES_APPEND(builder->lj, entry);
    } else {
        TES_APPEND(builder->plain, entry);
    }
}

static void search_image(list_builder *builder, const tes_bounds *bounds, int image)
{
    const tes_search *search = builder->search;
    const tes_bounds moved = tes_bounds_against(bounds, search->images.offset[image]);
    const tes_columns columns = tes_columns_near(search, &moved);
    const int first = tes_first_target(search, builder->cluster, image);
    for (int column = 0; column < columns.count[0] * columns.count[1]; column++) {
        int begin;
        const int count = tes_column_run(search, &moved, &columns, column, first, &begin);
        for (int target = begin; target < begin + count; target++) consider(builder, target, image);
    }
}

static uint32_t *put(uint32_t *to, const entries *from)
{
    for (int64_t k = 0; k < from->count; k++) *to++ = from->at[k];
    return to;
}

static void store(const list_builder *builder, const tes_pair_list *list)
{
    const int lj = (int)(builder->masked.count + builder->lj.count),
              count = lj + (int)builder->plain.count;
    tes_segment segment;
    if (!tes_segment_open(list, builder->cluster, builder->search->cluster[builder->cluster],
                          (int)builder->masked.count, lj, count, builder->near,
                          builder->search->half, &segment))
        return;
    uint8_t *masks = tes_segment_masks(list, &segment);
    for (int k = 0; k < segment.masked * TES_CHUNK; k++)
        masks[k] = k < builder->masks.count ? builder->masks.at[k] : UINT8_MAX;
    put(put(put(tes_segment_outer(list, &segment), &builder->masked), &builder->lj),
        &builder->plain);
}

void tes_build_list_cpu(TES_UNUSED tes_backend *backend, const tes_view *view,
                        const tes_search *search, const tes_pair_list *list)
{
    list_builder builder = {.view = view, .search = search};
    for (builder.cluster = 0; builder.cluster < search->clusters; builder.cluster++) {
        builder.masked.count = builder.lj.count = builder.plain.count = builder.masks.count =
            builder.near = 0;
        const tes_bounds bounds = tes_cluster_load(search, builder.cluster, builder.atom);
        for (int image = 0; image < search->images.count; image++)
            if (tes_image_matters(search, &bounds, image)) search_image(&builder, &bounds, image);
        store(&builder, list);
    }
    free(builder.masked.at);
    free(builder.lj.at);
    free(builder.plain.at);
    free(builder.masks.at);
}
