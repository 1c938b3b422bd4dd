/* The pair list, and the search that builds it.
 *
 * A list pairs each cluster of up to eight owned atoms with single atoms, each under an explicit
 * periodic shift. The outer list reaches far and lives until the next repartition. Every few steps
 * it is pruned to the inner list, which the pair kernel reads. */
#ifndef TES_KERNELS_PAIR_LIST_H
#define TES_KERNELS_PAIR_LIST_H

#include "kernels/view.h"

enum { TES_CLUSTER = 8, TES_CHUNK = 32 };

/** A position from the corner of the search grid, for searching only. */
typedef struct TES_ALIGNED(16) {
    float x, y, z;
    int32_t slot;
} tes_search_point;

/** The search grid: columns along z, cut into thin slices. Atoms up to `margin` outside count into
 *  the edge cells. */
typedef struct {
    tes_dvec corner;
    int count[3];
    float size[3]; /**< One cell's edges. */
    float margin;
} tes_cells;

/** A tag holds the low bits of an atom's id, and whether it has a Lennard-Jones term. */
enum { TES_TAG_LJ = 0x8000, TES_TAG_ID = 0x7fff };

/** Atoms sorted into cells. */
typedef struct {
    tes_cells cells;
    int32_t *start; /**< Each cell's first search point, and the count at the end. */
    tes_search_point *search_point;
    int32_t *atom; /**< By search point. */
    uint16_t *tag; /**< By search point. */
} tes_index;

/** Cluster c is `count` consecutive search points of the owned atoms, and slots 8c onwards. Atoms
 *  with a Lennard-Jones term take the first slots. */
typedef struct TES_ALIGNED(16) {
    int32_t first, count, lj;
    uint32_t order; /**< Four bits for each slot: which of the search points it holds. */
} tes_cluster;

TES_INLINE int tes_cluster_search_point(tes_cluster cluster, int place)
{
    return cluster.first + (int)(cluster.order >> 4 * place & 15);
}

/** The lattice vectors up to `reach` edges along each axis, numbered with the last axis fastest. */
typedef struct {
    int reach[3];
    int count, bits;
    tes_search_point *offset;
    void *shift; /**< The lattice vectors again, as tes_point. */
} tes_images;

/**
 * A run of one cluster's entries. An entry is a slot, shifted left, plus an image number.
 *
 * The pool holds, from `at`: one byte of mask for each entry of the first `masked` chunks, whose
 * bit k says that cluster atom k interacts with it; the outer entries; and room for the inner ones.
 * Entries with masks come first, and those without a Lennard-Jones term last. In the inner list,
 * those of the *shell* follow the chunks with masks: they are out of Coulomb's reach, and only near
 * the cluster's atoms that have a Lennard-Jones term.
 */
typedef struct TES_ALIGNED(16) {
    int64_t at;
    int32_t cluster;
    int16_t atoms, lj_atoms;
    int32_t masked;
    int32_t inner_at; /**< Where the inner entries start, counted from the outer ones. */
    int32_t inner_shell, inner_lj, inner_count; /**< Where each kind of entry ends. */
    int32_t outer_lj, outer_count;
    int32_t room;
} tes_segment;

typedef struct {
    int64_t segments, words; /**< What the last build needed, even if it ran out of room. */
    int64_t near;            /**< The entries within the search's room radius. */
    double inner_radius, coulomb_radius; /**< Of the inner list. The shell lies between. */
} tes_list_header;

typedef struct {
    tes_list_header *header;
    tes_segment *segment;
    uint32_t *pool;
    int64_t segment_capacity, word_capacity;
    const void *shift;
    int image_bits;
    bool has_shell;
} tes_pair_list;

typedef struct {
    bool has_full_room;  /**< Whether an inner list has room for all the outer entries. */
    int longest_segment; /**< If not 0, a GPU ends a segment near so many entries. */
} tes_list_layout;

typedef struct {
    const tes_cluster *cluster;
    int clusters;
    tes_index owned;
    tes_index targets; /**< The owned atoms again, or the ghosts. */
    bool half; /**< Whether the targets are the owned atoms, so that each pair shows up twice. */
    tes_images images;
    float outer_radius;
    float room_radius;   /**< The inner list gets room for what is this near at the build. */
    float coulomb_gap;   /**< Both are this much less for atoms without a Lennard-Jones term. */
    float close_radius;  /**< A GPU puts what is this near among the entries with masks. */
    int longest_segment; /**< See tes_list_layout. */
} tes_search;

TES_INLINE uint8_t *tes_segment_masks(const tes_pair_list *list, const tes_segment *segment)
{
    return (uint8_t *)(list->pool + segment->at);
}

TES_INLINE uint32_t *tes_segment_outer(const tes_pair_list *list, const tes_segment *segment)
{
    return list->pool + segment->at + (int64_t)segment->masked * (TES_CHUNK / 4);
}

/** Sectors of eight words keep a warp's loads aligned. */
TES_INLINE int tes_whole_sectors(int words)
{
    return (words + 7) / 8 * 8;
}

/** Takes room for a segment and enters it. False if the list is full; the header still counts it.
 *  Among owned atoms a cluster's last segment, perhaps empty, is `numbered` like the cluster, so
 *  that neighbours in the list are neighbours in space. Most clusters are near no ghost, and an
 *  empty segment still costs a launch, so any other is entered only if it has entries. */
TES_INLINE bool tes_segment_open(const tes_pair_list *list, int cluster, tes_cluster extent,
                                 int masked, int lj, int count, int near, bool numbered,
                                 tes_segment *segment)
{
    if (count == 0 && !numbered) return false;
    segment->cluster = cluster;
    segment->atoms = (int16_t)extent.count;
    segment->lj_atoms = (int16_t)extent.lj;
    segment->masked = (masked + TES_CHUNK - 1) / TES_CHUNK;
    segment->inner_at = segment->inner_shell = 0;
    segment->inner_lj = segment->outer_lj = lj;
    segment->inner_count = segment->outer_count = count;
    segment->room = tes_whole_sectors(tes_min(count, near + segment->masked * (TES_CHUNK / 2)));
    const int words = segment->masked * (TES_CHUNK / 4) + tes_whole_sectors(count) + segment->room;
    segment->at = tes_atomic_take(&list->header->words, words);
    tes_atomic_take(&list->header->near, near);
    const int64_t number = numbered ? cluster : tes_atomic_take(&list->header->segments, 1);
    if (number >= list->segment_capacity || segment->at + words > list->word_capacity) return false;
    list->segment[number] = *segment;
    return true;
}

/** Records a pruning. A segment whose inner entries outgrew their room runs on its outer ones. */
TES_INLINE void tes_segment_pruned(tes_segment *segment, int shell, int lj, int count)
{
    const bool fits = count <= segment->room;
    segment->inner_at = fits ? tes_whole_sectors(segment->outer_count) : 0;
    segment->inner_shell = fits ? shell : 0;
    segment->inner_lj = fits ? lj : segment->outer_lj;
    segment->inner_count = fits ? count : segment->outer_count;
}

TES_INLINE uint32_t tes_entry_slot(const tes_pair_list *list, uint32_t entry)
{
    return entry >> list->image_bits;
}

TES_GENERIC tes_point tes_entry_shift(const tes_pair_list *list, uint32_t entry)
{
    return ((const tes_point *)list->shift)[entry & ((1U << list->image_bits) - 1)];
}

#endif
