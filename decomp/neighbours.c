#include "decomp/neighbours.h"

#include <float.h>

#include "kernels/pass/cluster.h"
#include "kernels/pass/nb_sets.h"

enum { SLICES_PER_WIDTH = 4 };

/* Clusters loosen as their atoms move, so an inner list grows by about this much in radius (nm). */
static const double INNER_GROWTH = 0.04;

/* In nm. Pairs too close for the GB polynomial slow their whole warp, so they are listed side
 * by side, with those that may get that close. */
static const double CLOSING_IN = 0.12;

/* In nm. Fixed-point differences have to hold a cluster's size on top of the cutoff. */
static const double WIDEST_MIXED_CLUSTER = 2;

/* The edge of a cube that holds one cluster. */
static double cluster_width(const tes_local *local)
{
    const double width = cbrt((double)TES_CLUSTER / local->model->structure.density);
    return local->backend->real_bytes == sizeof(float) ? fmin(width, WIDEST_MIXED_CLUSTER) : width;
}

/* The Cartesian bounds of the brick, widened on each axis by `pad` nm. */
static void brick_bounds(const tes_domain *domain, const double pad[3], double low[3],
                         double high[3])
{
    for (int axis = 0; axis < 3; axis++) low[axis] = high[axis] = 0;
    for (int edge = 0; edge < 3; edge++) {
        const double extra = pad[edge] / tes_box_height(&domain->box, edge);
        const double from = tes_domain_boundary(domain, edge, domain->place[edge]) - extra;
        const double to = tes_domain_boundary(domain, edge, domain->place[edge] + 1) + extra;
        for (int axis = 0; axis < 3; axis++) {
            const double along = tes_component(domain->box.edge[edge], axis);
            low[axis] += fmin(from * along, to * along);
            high[axis] += fmax(from * along, to * along);
        }
    }
}

/* What a search point's single precision may cost a distance. */
static double rounding(const tes_box *box)
{
    return 1e-5 + 16 * FLT_EPSILON * (box->edge[0].x + box->edge[1].y + box->edge[2].z);
}

static tes_cells choose_cells(const tes_local *local, const double pad[3], double margin, int atoms)
{
    double low[3], high[3], count[3];
    brick_bounds(&local->domain, pad, low, high);
    /* A mostly empty brick gets coarser cells, so that memory follows the atoms. */
    const double most = fmin(16.0 * atoms + 65536, 1 << 28);
    double width = cluster_width(local);
    do {
        for (int axis = 0; axis < 3; axis++)
            count[axis] = fmax(
                1, round((high[axis] - low[axis]) / width * (axis == 2 ? SLICES_PER_WIDTH : 1)));
        width *= 1.25;
    } while (count[0] * count[1] * count[2] > most);

    tes_cells cells = {.corner = {low[0], low[1], low[2]},
                       .margin = (float)(margin + rounding(&local->domain.box))};
    for (int axis = 0; axis < 3; axis++) {
        cells.count[axis] = (int)count[axis];
        cells.size[axis] = (float)((high[axis] - low[axis]) / count[axis]);
    }
    return cells;
}

/* By the time that the ghosts are sorted, the pool holds a pair list. */
static void fill_index(tes_index *index, tes_local *local, int first_atom, int atoms)
{
    tes_backend *backend = local->backend;
    const int cells = index->cells.count[0] * index->cells.count[1] * index->cells.count[2];
    TES_RESERVE(backend, index->start, cells + 1);
    TES_RESERVE(backend, index->search_point, atoms);
    TES_RESERVE(backend, index->atom, atoms);
    TES_RESERVE(backend, index->tag, atoms);
    const tes_sorting *sorting =
        first_atom > 0 ? tes_sorting_in_scratch(local, atoms) : tes_sorting_for(local, atoms);
    TES_EACH(local, cell_key, atoms, index->cells, first_atom, sorting->key, sorting->value);
    const float *size = index->cells.size;
    const double usual_atoms = local->model->structure.density * size[0] * size[1] * size[2];
    tes_sort_into_buckets(local, atoms,
                          (tes_buckets){cells, TES_HEIGHT_BITS, usual_atoms, index->start});
    TES_EACH(local, search_point, atoms, *index, sorting->sorted_value, first_atom > 0,
             local->model->nb_sets > 1,
             local->model->nb_set->formulae > 0 || local->model->nb_set->lj_varies);
}

void tes_neighbours_assign_slots(tes_neighbours *neighbours, tes_local *local)
{
    tes_index *index = &neighbours->index[TES_WITH_OWNED];
    const double no_pad[3] = {0, 0, 0};
    index->cells = choose_cells(local, no_pad, local->model->migration_radius, local->owned);
    fill_index(index, local, 0, local->owned);

    const int columns = index->cells.count[0] * index->cells.count[1];
    tes_cut_column_args args = {.index = *index,
                                .widest = (float)(2.5 * cluster_width(local)),
                                .clusters = tes_counts_for(local, columns)};
    tes_each(local, TES_PASS_cut_column, &args, columns);
    neighbours->clusters = tes_scan_counts(local, columns);
    args.cluster = TES_RESERVE(local->backend, neighbours->cluster, neighbours->clusters);
    tes_each(local, TES_PASS_cut_column, &args, columns);

    tes_local_fit_clusters(local, neighbours->clusters);
    TES_EACH(local, assign_slot, local->owned_slots, *index, neighbours->cluster,
             neighbours->clusters);
}

static void check_entries(int64_t slots, int image_bits)
{
    if (ldexp((double)slots, image_bits) > 0x1p32)
        tes_abort("too many atoms on one rank for the pair list's 32-bit entries; use more ranks");
}

static void plan_images(tes_images *images, tes_local *local, double radius)
{
    const tes_domain *domain = &local->domain;
    double count = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double apart = radius + 2 * local->model->migration_radius;
        images->reach[axis] =
            domain->split[axis] ? 0 : 1 + (int)(apart / tes_box_height(&domain->box, axis));
        count *= 2 * images->reach[axis] + 1;
    }
    check_entries(local->owned_slots, tes_bits_for((int64_t)count));
    if (images->count != (int)count) /* Multi-pass kernels take the central image's number. */
        tes_invalidate_graphs(local->backend);
    images->count = (int)count;
    images->bits = tes_bits_for(images->count);
    TES_RESERVE(local->backend, images->offset, images->count);
    images->shift =
        tes_reserve_reals(local->backend, images->shift, (int64_t)images->count * TES_POINT_REALS);
    tes_each(local, TES_PASS_image, images, images->count);
}

static bool has_list(const tes_neighbours *neighbours, const tes_model *model, int nb_set,
                     int partners)
{
    return neighbours->in_use[partners] && !model->nb_set[nb_set].settings.no_direct &&
           !tes_nb_set_ignores_box(model, nb_set);
}

static tes_search search_for(const tes_neighbours *neighbours, const tes_model *model, int number,
                             int partners)
{
    const tes_nb_set *nb_set = &model->nb_set[number];
    const double far = sqrt(nb_set->gb.descriptor.far_squared.wide);
    const double room_width = neighbours->layout.has_full_room
                                  ? neighbours->outer_width
                                  : neighbours->inner_width + INNER_GROWTH;
    return (tes_search){
        .cluster = neighbours->cluster,
        .clusters = neighbours->clusters,
        .owned = neighbours->index[TES_WITH_OWNED],
        .targets = neighbours->index[partners],
        .half = partners == TES_WITH_OWNED,
        .images = neighbours->images,
        .outer_radius = (float)(nb_set->settings.cutoff + neighbours->outer_width),
        .room_radius = (float)(nb_set->settings.cutoff + room_width),
        .coulomb_gap = (float)neighbours->coulomb_gap[number],
        .close_radius = far > 0 ? (float)(far + CLOSING_IN) : 0,
        .longest_segment = neighbours->layout.longest_segment,
    };
}

static void start_build(tes_neighbours *neighbours, tes_local *local, int nb_set, int partners)
{
    tes_backend *backend = local->backend;
    const tes_search search = search_for(neighbours, local->model, nb_set, partners);
    const tes_view view = tes_neighbours_view(neighbours, local, nb_set);
    tes_pair_list *list = &neighbours->list[nb_set][partners];
    list->shift = search.images.shift;
    list->image_bits = search.images.bits;
    list->has_shell = search.coulomb_gap > 0;
    TES_RESERVE(backend, list->header, 1);
    if (nb_set == 0 && search.half)
        list->pool = local->pool =
            tes_reserve(backend, local->pool, (size_t)list->word_capacity * sizeof *list->pool);
    else
        TES_RESERVE(backend, list->pool, list->word_capacity);
    const double radius =
        local->model->nb_set[nb_set].settings.cutoff + neighbours->inner_width + 1e-5;
    const tes_list_header header = {.segments = search.half ? search.clusters : 0,
                                    .inner_radius = radius,
                                    .coulomb_radius = radius - neighbours->coulomb_gap[nb_set]};
    tes_store(local, list->header, &header, sizeof header);
    backend->ops->build_list(backend, &view, &search, list);
    TES_START_DOWNLOAD(backend, neighbours->built[nb_set][partners], list->header, 1);
}

/* A build that runs out of room still counts what it needs, so a second one fits. Returns the
 * header's `near`. */
static int64_t finish_build(tes_neighbours *neighbours, tes_local *local, int nb_set, int partners)
{
    tes_backend *backend = local->backend;
    tes_pair_list *list = &neighbours->list[nb_set][partners];
    for (;;) {
        const tes_list_header header =
            *TES_FINISH_DOWNLOAD(backend, neighbours->built[nb_set][partners], tes_list_header);
        if (header.segments <= list->segment_capacity && header.words <= list->word_capacity)
            return header.near;

        list->segment_capacity = header.segments + header.segments / 32 + 64;
        list->word_capacity =
            header.words + header.words / 128 + 64 * (int64_t)sqrt((double)header.words);
        TES_RESERVE(backend, list->segment, list->segment_capacity);
        tes_invalidate_graphs(backend); /* Step graphs hold the old capacity. */
        start_build(neighbours, local, nb_set, partners);
    }
}

static void set_use(tes_neighbours *neighbours, tes_local *local, int partners, bool is_in_use)
{
    if (neighbours->in_use[partners] != is_in_use) tes_invalidate_graphs(local->backend);
    neighbours->in_use[partners] = is_in_use;
}

static void start_builds(tes_neighbours *neighbours, tes_local *local, int partners)
{
    for (int nb_set = 0; nb_set < local->model->nb_sets; nb_set++)
        if (has_list(neighbours, local->model, nb_set, partners))
            start_build(neighbours, local, nb_set, partners);
}

void tes_neighbours_list_owned(tes_neighbours *neighbours, tes_local *local, double outer_width,
                               double inner_width)
{
    const double cutoff = tes_model_halo_cutoff(local->model);
    if (cutoff == 0) return;
    neighbours->outer_width = outer_width + rounding(&local->domain.box);
    neighbours->inner_width = inner_width;
    plan_images(&neighbours->images, local, cutoff + neighbours->outer_width);
    set_use(neighbours, local, TES_WITH_OWNED, local->owned > 0);
    start_builds(neighbours, local, TES_WITH_OWNED);
}

/* Only padding keeps these zeros. */
static void make_further_slots(tes_neighbours *neighbours, tes_local *local, int nb_set)
{
    tes_backend *backend = local->backend;
    const size_t bytes = (size_t)tes_slot_count(local) * backend->real_bytes;
    neighbours->point[nb_set] =
        tes_reserve(backend, neighbours->point[nb_set], bytes * TES_POINT_REALS);
    neighbours->lj[nb_set] = tes_reserve(backend, neighbours->lj[nb_set], bytes * TES_LJ_REALS);
    backend->ops->zero(backend, neighbours->point[nb_set], bytes * TES_POINT_REALS);
    backend->ops->zero(backend, neighbours->lj[nb_set], bytes * TES_LJ_REALS);
}

void tes_neighbours_take_ghosts(tes_neighbours *neighbours, tes_local *local, double halo_reach)
{
    const tes_model *model = local->model;
    if (tes_model_halo_cutoff(model) == 0) return;
    check_entries(tes_slot_count(local), neighbours->images.bits);
    for (int nb_set = 1; nb_set < model->nb_sets; nb_set++)
        if (!model->nb_set[nb_set].settings.no_direct && !tes_nb_set_ignores_box(model, nb_set))
            make_further_slots(neighbours, local, nb_set);
    set_use(neighbours, local, TES_WITH_GHOSTS, local->owned > 0 && local->ghosts > 0);
    if (!neighbours->in_use[TES_WITH_GHOSTS]) return;
    tes_index *index = &neighbours->index[TES_WITH_GHOSTS];
    double pad[3];
    for (int axis = 0; axis < 3; axis++)
        pad[axis] = local->domain.split[axis] ? halo_reach : model->migration_radius;
    index->cells = choose_cells(local, pad, 0, local->ghosts);
    fill_index(index, local, local->owned, local->ghosts);
}

void tes_neighbours_list_ghosts(tes_neighbours *neighbours, tes_local *local)
{
    start_builds(neighbours, local, TES_WITH_GHOSTS);
}

void tes_neighbours_finish_lists(tes_neighbours *neighbours, tes_local *local)
{
    neighbours->work = 0;
    for (int nb_set = 0; nb_set < local->model->nb_sets; nb_set++)
        for (int partners = TES_WITH_OWNED; partners <= TES_WITH_GHOSTS; partners++)
            if (has_list(neighbours, local->model, nb_set, partners))
                neighbours->work += finish_build(neighbours, local, nb_set, partners);
}

void tes_neighbours_follow_box(const tes_neighbours *neighbours, tes_local *local)
{
    tes_each(local, TES_PASS_image, &neighbours->images, neighbours->images.count);
}

tes_view tes_neighbours_view(const tes_neighbours *neighbours, const tes_local *local, int nb_set)
{
    tes_view view = local->view;
    if (nb_set == 0) return view;
    view.topology.pattern += (int64_t)nb_set * local->model->patterns;
    view.point = neighbours->point[nb_set];
    view.lj = neighbours->lj[nb_set];
    return view;
}

void tes_neighbours_copy_nb_set(const tes_neighbours *neighbours, tes_local *local, int nb_set)
{
    TES_EACH_COUNTED(local, copy_nb_set, tes_held_count(local), tes_local_nb_params(local, nb_set),
                     neighbours->point[nb_set], neighbours->lj[nb_set]);
}
