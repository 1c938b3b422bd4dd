/* Choosing the atoms that other ranks need as ghosts, and moving their data out and back. */
#ifndef TES_KERNELS_PASS_HALO_H
#define TES_KERNELS_PASS_HALO_H

#include "kernels/pass/pass.h"

/** A brick, or a periodic image of one, to which this rank sends ghosts. */
typedef struct {
    /** Fractional bounds, in this rank's frame; infinite along an axis that is not split. */
    double low[3], high[3];
    /** What a step takes from a point, in box edges: `edges`, and in a rehearsal the receiver's
     *  place too. */
    double shift[3];
    int edges[3]; /**< Taken from a position to bring it into the receiver's frame. */
    int rank;
} tes_send_region;

typedef struct {
    double distance;  /**< The reach from a brick's faces, in nm. */
    double height[3]; /**< The box's heights. */
    bool rectangular;
} tes_halo_reach;

/** Whether an atom is within reach of a send region. In a tilted box, some a little further
 *  pass. */
TES_INLINE bool tes_send_region_holds(const tes_send_region *region, const tes_halo_reach *reach,
                                      const double fraction[3])
{
    double gap2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double below = region->low[axis] - fraction[axis];
        const double outside = below > 0 ? below : fraction[axis] - region->high[axis];
        if (outside <= 0) continue;
        const double gap = outside * reach->height[axis];
        gap2 = gap * gap + (reach->rectangular ? gap2 : 0);
        if (gap2 > reach->distance * reach->distance) return false;
    }
    return true;
}

enum { TES_MARKS_PER_WORD = 32 };

/** Which owned atoms each send region wants copies of, as a row of words with a bit for each. The
 *  copies are numbered by send region, and then by atom. */
typedef struct {
    uint32_t *mark;
    int32_t *copies; /**< By word: how many bits are set, and after a scan its first copy. */
    int send_regions, words_per_row;
} tes_halo_marks;

typedef struct {
    const tes_send_region *send_region;
    tes_halo_reach reach;
    tes_halo_marks marks; /**< Zeroed. */
} tes_halo_select_args;

/** For each owned atom: marks it for each send region in reach. */
TES_PASS(halo_select)
{
    const tes_halo_marks *marks = &args->marks;
    double fraction[3];
    for (int axis = 0; axis < 3; axis++)
        fraction[axis] = tes_box_fraction(view->box, axis, view->position[item]);
    for (int k = 0; k < marks->send_regions; k++) {
        if (!tes_send_region_holds(&args->send_region[k], &args->reach, fraction)) continue;
        const int word = k * marks->words_per_row + item / TES_MARKS_PER_WORD;
        tes_atomic_set_bit(&marks->mark[word], item % TES_MARKS_PER_WORD);
        tes_atomic_count(&marks->copies[word], 1);
    }
}

/** Returns the atom of a copy, and stores its send region. */
TES_INLINE int tes_atom_of_copy(const tes_halo_marks *marks, int copy, int32_t *send_region)
{
    const int word =
        tes_last_at_most(marks->copies, marks->send_regions * marks->words_per_row, copy);
    const uint32_t mark = marks->mark[word];
    int bit = -1;
    for (int passed = marks->copies[word]; passed <= copy; passed += (int)(mark >> bit & 1)) bit++;
    *send_region = word / marks->words_per_row;
    return word % marks->words_per_row * TES_MARKS_PER_WORD + bit;
}

/** One message of a step: where its places start, and the atoms that fill the first of them. */
typedef struct {
    int32_t first_place, first_atom, atoms;
} tes_message_span;

/** The messages to or from all peers, in a row. Each has more places than atoms. */
typedef struct {
    const tes_message_span *span;
    int peers;
} tes_message_layout;

TES_INLINE int tes_peer_at_place(tes_message_layout layout, int place)
{
    int low = 0, high = layout.peers;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (layout.span[middle].first_place <= place)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/** The number of a place's atom among those of all the messages, or -1 for padding. */
TES_INLINE int tes_atom_at_place(tes_message_layout layout, int place)
{
    const tes_message_span span = layout.span[tes_peer_at_place(layout, place)];
    return place - span.first_place < span.atoms ? span.first_atom + place - span.first_place : -1;
}

/** A place in the messages that go out on every step: a copy of an owned atom, or padding. */
typedef struct TES_ALIGNED(8) {
    int32_t slot; /**< -1 for padding. */
    int32_t send_region;
} tes_export;

typedef struct {
    tes_message_layout layout;
    const tes_send_region *send_region;
    tes_halo_marks marks;
    tes_export *exported;
    tes_atom *atom;
    tes_dvec *position;
} tes_halo_introduce_args;

/** For each export: fills it, and packs without gaps all that the receiver needs to know of a new
 *  ghost. */
TES_PASS(halo_introduce)
{
    const int copy = tes_atom_at_place(args->layout, item);
    tes_export exported = {-1, 0};
    if (copy >= 0) {
        const int i = tes_atom_of_copy(&args->marks, copy, &exported.send_region);
        exported.slot = view->slot[i];
        args->atom[copy] = view->atom[i];
        args->position[copy] = view->position[i];
        tes_reimage(view->box, args->send_region[exported.send_region].edges, &args->atom[copy],
                    &args->position[copy]);
    }
    args->exported[item] = exported;
}

typedef struct {
    const tes_send_region *send_region;
    const tes_export *exported;
    void *buffer;
    int exports, ghost_slots;
    void *ghost_force;
} tes_halo_pack_args;

/** For each export: packs its point. For each of the ghosts' slots: clears its force. */
TES_PASS(halo_pack)
{
    if (item < args->ghost_slots) tes_force_clear((tes_force_sum *)args->ghost_force + item);
    if (item >= args->exports) return;
    const tes_export exported = args->exported[item];
    if (exported.slot < 0) return;
    const double *edges = args->send_region[exported.send_region].shift;
    const tes_dvec shift = tes_box_point(view->box, -edges[0], -edges[1], -edges[2]);
    ((tes_point *)args->buffer)[item] = tes_point_shift(
        ((const tes_point *)view->point)[exported.slot], tes_point_make(shift, (tes_real)0));
}

typedef struct {
    const tes_export *exported;
    const void *buffer;
} tes_halo_fold_args;

/** For each export: adds the force that came back. */
TES_PASS(halo_fold)
{
    const int slot = args->exported[item].slot;
    const tes_force_sum force = ((const tes_force_sum *)args->buffer)[item];
    if (slot >= 0) tes_force_merge((tes_force_sum *)view->force + slot, force);
}

/** A halo field: some columns of an array by slot, which cross the halo. */
typedef struct {
    void *at;
    int width, first, count;
    bool is_double; /**< Whether the values are double, or else in the working precision. */
} tes_halo_field;

typedef enum {
    TES_HALO_FIELD_COPY_OUT,
    TES_HALO_FIELD_MOVE_OUT,
    TES_HALO_FIELD_COPY_IN,
    TES_HALO_FIELD_ADD
} tes_halo_field_job;

typedef struct {
    tes_halo_field halo_field;
    tes_halo_field_job job;
    const tes_export *exported; /**< NULL for the ghosts, which start at `first_slot`. */
    int first_slot;
    void *buffer;
} tes_halo_field_args;

TES_GENERIC void tes_halo_move_value(tes_halo_field_job job, tes_real *cell, tes_real *packed)
{
    if (job <= TES_HALO_FIELD_MOVE_OUT) *packed = *cell;
    if (job == TES_HALO_FIELD_MOVE_OUT) *cell = 0;
    if (job == TES_HALO_FIELD_COPY_IN) *cell = *packed;
    if (job == TES_HALO_FIELD_ADD) tes_atomic_add(cell, *packed);
}

/** For each column of each export, or of each of the ghosts' slots: moves one value to or from the
 * buffer. */
TES_PASS(halo_field)
{
    const tes_halo_field *field = &args->halo_field;
    const int atom = item / field->count;
    const int64_t slot = args->exported ? args->exported[atom].slot : args->first_slot + atom;
    if (slot < 0) return;
    const int64_t cell = slot * field->width + field->first + item % field->count;
    if (field->is_double)
        tes_halo_move_value(args->job, (double *)field->at + cell, (double *)args->buffer + item);
    else
        tes_halo_move_value(args->job, (tes_real *)field->at + cell,
                            (tes_real *)args->buffer + item);
}

#endif
