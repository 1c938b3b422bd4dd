#include "system/gromacs_notes.h"

#include <stdlib.h>

tes_gro_label tes_gro_label_of(const tes_gromacs_notes *notes, int64_t index)
{
    const tes_label_block *low = notes->blocks.at, *last = low + notes->blocks.count - 1;
    index %= last->first_atom + last->count * last->atoms;
    for (const tes_label_block *high = last; low < high;) {
        const tes_label_block *middle = low + (high - low + 1) / 2;
        if (middle->first_atom <= index)
            low = middle;
        else
            high = middle - 1;
    }
    const int64_t within = index - low->first_atom;
    tes_gro_label label = notes->labels.at[low->first_label + within % low->atoms];
    if (low->first_residue)
        label.residue_number = (int32_t)((low->first_residue + within / low->atoms) % 1000000000);
    return label;
}

/* Adds whole edges to an edge, to bring its fractional tilt along `axis` nearest to another's. */
static tes_dvec tilt_like(const tes_box *box, const tes_box *other, tes_dvec edge, int number,
                          int axis)
{
    const double wanted =
        tes_component(other->edge[number], axis) / tes_component(other->edge[axis], axis);
    const double own = tes_component(edge, axis) / tes_component(box->edge[axis], axis);
    return tes_add_scaled(edge, round(wanted - own), box->edge[axis]);
}

tes_box tes_box_tilted_like(const tes_box *box, const tes_box *other)
{
    const tes_dvec b = tilt_like(box, other, box->edge[1], 1, 0);
    const tes_dvec c = tilt_like(box, other, box->edge[2], 2, 1);
    return tes_box_of(box->edge[0], b, tilt_like(box, other, c, 2, 0));
}

void tes_gromacs_notes_free(tes_gromacs_notes *notes)
{
    free(notes->labels.at);
    free(notes->blocks.at);
    *notes = (tes_gromacs_notes){0};
}
