/* How a pass is declared (see model/pass_list.h). */
#ifndef TES_PASS_PASS_H
#define TES_PASS_PASS_H

#include "model/view.h"

/** Opens the function of pass `name`, with the parameters `view`, `args`, `item` and `tally`. */
#define TES_PASS(name)                                                           \
    TES_GENERIC void tes_##name##_item(TES_UNUSED const tes_view *view,          \
                                       TES_UNUSED const tes_##name##_args *args, \
                                       TES_UNUSED int item, TES_UNUSED double *tally)

/** Moves an atom by whole box edges, which its image count makes up for. */
TES_INLINE void tes_reimage(const tes_box *box, const int edges[3], tes_atom *atom,
                            tes_dvec *position)
{
    *position = tes_subtract(*position, tes_box_point(box, edges[0], edges[1], edges[2]));
    for (int axis = 0; axis < 3; axis++) atom->image[axis] += edges[axis];
}

/** Of a field of positions or velocities. It is exact up to 8192 nm or nm/ps. */
TES_INLINE tes_grain tes_field_grain(void)
{
    const tes_grain grain = {0x1p-40F, 0x1p40F};
    return grain;
}

#endif
