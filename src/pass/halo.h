/* Choosing the atoms that other ranks need as ghosts, and moving their data out and back. */
#ifndef TES_PASS_HALO_H
#define TES_PASS_HALO_H

#include "pass/pass.h"

/** A brick, or a periodic image of one, to which this rank sends ghosts. */
typedef struct {
    double low[3], high[3]; /**< Fractional, in this rank's frame; infinite along a whole axis. */
    int edges[3];           /**< Taken from a position to bring it into the receiver's frame. */
    int rank;
} tes_outlet;

typedef struct {
    double distance;  /**< From a brick's faces, in nm. */
    double height[3]; /**< Of the box. */
    bool rectangular;
} tes_halo_reach;

/** Whether an atom is within reach of an outlet. In a tilted box, some a little further pass. */
TES_INLINE bool tes_outlet_wants(const tes_outlet *outlet, const tes_halo_reach *reach,
                                 const double fraction[3])
{
    double gap2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double below = outlet->low[axis] - fraction[axis];
        const double outside = below > 0 ? below : fraction[axis] - outlet->high[axis];
        if (outside <= 0) continue;
        const double gap = outside * reach->height[axis];
        gap2 = gap * gap + (reach->rectangular ? gap2 : 0);
        if (gap2 > reach->distance * reach->distance) return false;
    }
    return true;
}

typedef struct {
    const tes_outlet *outlet;
    int outlets;
    tes_halo_reach reach;
    int32_t *copies; /**< By atom: receives how many outlets want it, or gives its first copy. */
    uint64_t *key;   /**< Receives each copy's outlet. NULL to count. */
    int32_t *value;
} tes_halo_select_args;

/** For each owned atom. */
TES_PASS(halo_select)
{
    double fraction[3];
    for (int axis = 0; axis < 3; axis++)
        fraction[axis] = tes_box_fraction(view->box, axis, view->position[item]);
    int copies = 0;
    for (int k = 0; k < args->outlets; k++) {
        if (!tes_outlet_wants(&args->outlet[k], &args->reach, fraction)) continue;
        if (args->key) {
            args->key[args->copies[item] + copies] = (uint64_t)k;
            args->value[args->copies[item] + copies] = item;
        }
        copies++;
    }
    if (!args->key) args->copies[item] = copies;
}

/** One copy of an owned atom that goes out on every step. */
typedef struct TES_ALIGNED(8) {
    int32_t slot, outlet;
} tes_export;

typedef struct {
    const tes_outlet *outlet;
    const uint64_t *outlet_of;
    const int32_t *source;
    tes_export *exported;
    tes_atom *atom;
    tes_dvec *position;
} tes_halo_introduce_args;

/** For each copy: packs all that the receiver needs to know of a new ghost. */
TES_PASS(halo_introduce)
{
    const int i = args->source[item];
    const tes_export exported = {view->slot[i], (int32_t)args->outlet_of[item]};
    args->exported[item] = exported;
    args->atom[item] = view->atom[i];
    args->position[item] = view->position[i];
    tes_reimage(view->box, args->outlet[exported.outlet].edges, &args->atom[item],
                &args->position[item]);
}

typedef struct {
    const tes_outlet *outlet;
    const tes_export *exported;
    void *buffer;
} tes_halo_pack_args;

/** For each copy: packs its point. */
TES_PASS(halo_pack)
{
    const tes_export exported = args->exported[item];
    const int *edges = args->outlet[exported.outlet].edges;
    const tes_dvec shift = tes_box_point(view->box, -edges[0], -edges[1], -edges[2]);
    ((tes_point *)args->buffer)[item] = tes_point_shift(
        ((const tes_point *)view->point)[exported.slot], tes_point_make(shift, (tes_real)0));
}

typedef tes_halo_pack_args tes_halo_fold_args;

/** For each copy: adds the force that came back. */
TES_PASS(halo_fold)
{
    tes_force_merge((tes_force_sum *)view->force + args->exported[item].slot,
                    ((const tes_force_sum *)args->buffer)[item]);
}

typedef struct {
    const tes_export *exported;
    tes_dvec *field, *buffer;
    bool packing;
} tes_halo_vector_args;

/** For each copy: packs its vector from a field by slot, or adds what came back. */
TES_PASS(halo_vector)
{
    tes_dvec *own = &args->field[args->exported[item].slot];
    if (args->packing)
        args->buffer[item] = *own;
    else
        tes_accumulate_vector(view, tes_field_grain(), own, args->buffer[item]);
}

/** Some columns of an array by slot. */
typedef struct {
    void *at;
    int width, first, count;
    bool is_double; /**< Or else in the working precision. */
} tes_sheet;

typedef enum {
    TES_SHEET_COPY_OUT,
    TES_SHEET_MOVE_OUT,
    TES_SHEET_COPY_IN,
    TES_SHEET_ADD
} tes_sheet_job;

typedef struct {
    tes_sheet sheet;
    tes_sheet_job job;
    const tes_export *exported; /**< NULL for the ghosts, from this slot on. */
    int first_slot;
    void *buffer;
} tes_halo_sheet_args;

TES_GENERIC void tes_trade_cell(tes_sheet_job job, tes_real *cell, tes_real *packed)
{
    if (job <= TES_SHEET_MOVE_OUT) *packed = *cell;
    if (job == TES_SHEET_MOVE_OUT) *cell = 0;
    if (job == TES_SHEET_COPY_IN) *cell = *packed;
    if (job == TES_SHEET_ADD) tes_atomic_add(cell, *packed);
}

/** For each column of each copy, or of each ghost. */
TES_PASS(halo_sheet)
{
    const tes_sheet *sheet = &args->sheet;
    const int atom = item / sheet->count;
    const int64_t slot = args->exported ? args->exported[atom].slot : args->first_slot + atom;
    const int64_t cell = slot * sheet->width + sheet->first + item % sheet->count;
    if (sheet->is_double)
        tes_trade_cell(args->job, (double *)sheet->at + cell, (double *)args->buffer + item);
    else
        tes_trade_cell(args->job, (tes_real *)sheet->at + cell, (tes_real *)args->buffer + item);
}

#endif
