#include "model/lammps_notes.h"

#include <stdlib.h>

tes_lammps_label tes_lammps_label_of(const tes_lammps_notes *notes, int64_t index)
{
    const int64_t count = notes->atoms.count;
    tes_lammps_label label = notes->atoms.at[index % count];
    label.id += index / count * notes->atoms.at[count - 1].id;
    return label;
}

int64_t tes_lammps_bodies(const tes_lammps_notes *notes)
{
    int64_t bodies = 0;
    for (int64_t i = 0; i < notes->atoms.count; i++)
        bodies += notes->diameters.at[notes->atoms.at[i].type].x > 0;
    return bodies;
}

void tes_lammps_notes_destroy(tes_lammps_notes *notes)
{
    if (!notes) return;
    free(notes->atoms.at);
    free(notes->diameters.at);
    free(notes->coefficients.at);
    free(notes->baths.at);
    free(notes);
}
