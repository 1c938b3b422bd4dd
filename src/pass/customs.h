/* What the custom forces need besides their formulae. */
#ifndef TES_PASS_CUSTOMS_H
#define TES_PASS_CUSTOMS_H

#include "pass/terms.h"

typedef struct {
    int32_t *by_slot;
} tes_cast_args;

/** For each atom and ghost, in a layer's view: notes its cast. */
TES_PASS(cast)
{
    args->by_slot[view->slot[item]] = tes_pattern_of(view, item)->role.cast;
}

typedef tes_cast_args tes_locate_args;

/** For each atom and ghost: notes its number. */
TES_PASS(locate)
{
    args->by_slot[view->slot[item]] = item;
}

/** The centres of all copies. */
typedef struct {
    int per_copy;
    int64_t atoms_per_copy;
    tes_dvec *position, *force;
} tes_centres;

typedef struct {
    const tes_term *term;
    const int32_t *atom_of; /**< By slot. */
    tes_centres centres;
    bool takes_force; /**< Or else adds its position. */
} tes_member_args;

/** For each atom's part in a centre. */
TES_PASS(member)
{
    const tes_term *term = &args->term[item];
    const double *parameter = view->topology.term_type[term->type].parameter;
    const int atom = args->atom_of[term->slot[0]];
    const int64_t centre =
        view->atom[atom].id / args->centres.atoms_per_copy * args->centres.per_copy +
        (int)parameter[0];
    if (args->takes_force) {
        tes_push_slot(
            view, term->slot[0],
            TES_AS_REAL(tes_narrow)(tes_scale(parameter[1], args->centres.force[centre])));
        return;
    }
    const tes_dvec position = tes_true_position(view, atom);
    tes_dvec *sum = &args->centres.position[centre];
    if (view->grain.size != 0) {
        tes_accumulate_vector(view, tes_field_grain(), sum, tes_scale(parameter[1], position));
        return;
    }
    tes_atomic_add_crowded(&sum->x, parameter[1] * position.x);
    tes_atomic_add_crowded(&sum->y, parameter[1] * position.y);
    tes_atomic_add_crowded(&sum->z, parameter[1] * position.z);
}

#endif
