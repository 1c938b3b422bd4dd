/* The .mdp file's mass-repartition-factor. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/gromacs/topology.h"

typedef struct {
    int32_t bonds, partner;
    bool is_light;
} atom_bonds;

static void count_bond(atom_bonds *all, int32_t a, int32_t b)
{
    all[a].bonds++;
    all[b].bonds++;
    all[a].partner = b;
    all[b].partner = a;
}

static tes_status raise_atom(const tes_top *top, tes_molecule *m, int32_t i, const atom_bonds *own,
                             double least, tes_error *err)
{
    tes_top_atom *atom = &m->atoms.at[i], *partner = &m->atoms.at[own->partner];
    if (own->bonds == 0) {
        if (top->text.notices)
            fprintf(top->text.notices,
                    "tessera: warning: %s:%" PRId64 ": this atom has no bond, so "
                    "mass-repartition-factor leaves it at %g\n",
                    atom->place.path, atom->place.line, atom->mass);
        return TES_OK;
    }
    partner->mass -= least - atom->mass;
    atom->mass = least;
    if (own->bonds == 1 && partner->mass >= least) return TES_OK;
    return TES_FAIL_AT(&atom->place, atom->place.line,
                       "mass-repartition-factor cannot raise this atom to %g, since %s", least,
                       own->bonds > 1 ? "it has several bonds"
                                      : "its partner would fall below that");
}

static tes_status repartition(const tes_top *top, tes_molecule *m, double least, tes_error *err)
{
    atom_bonds *all = tes_allocate((size_t)m->atoms.count, sizeof *all);
    for (int64_t k = 0; k < m->terms.count; k++)
        if (tes_function_of(m->terms.at[k].function)->flags & TES_IS_CHEMICAL_BOND)
            count_bond(all, m->terms.at[k].atom[0], m->terms.at[k].atom[1]);
    for (int64_t k = 0; k < 2 * m->settles.count; k++)
        count_bond(all, m->settles.at[k / 2], m->settles.at[k / 2] + 1 + (int32_t)(k % 2));
    for (int64_t i = 0; i < m->atoms.count; i++)
        all[i].is_light = m->atoms.at[i].mass > 0 && m->atoms.at[i].mass < least;
    tes_status status = TES_OK;
    for (int32_t i = 0; i < m->atoms.count && status == TES_OK; i++)
        if (all[i].is_light) status = raise_atom(top, m, i, &all[i], least, err);
    free(all);
    return status;
}

tes_status tes_repartition_masses(tes_top *top, double factor, tes_error *err)
{
    tes_molecule *end = top->molecules.at + top->molecules.count;
    double least = INFINITY;
    for (const tes_molecule *m = top->molecules.at; m < end; m++)
        for (int64_t i = 0; m->count > 0 && i < m->atoms.count; i++)
            if (m->atoms.at[i].mass > 0) least = fmin(least, m->atoms.at[i].mass);
    for (tes_molecule *m = top->molecules.at; m < end; m++)
        if (m->count > 0) TES_TRY(repartition(top, m, factor * least, err));
    return TES_OK;
}
