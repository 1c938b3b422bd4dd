/* The passes of the custom terms and centroid terms. A back end includes this with its own
 * evaluator: the CPU interprets, and the GPU compiles the passes at run time. */
#ifndef TES_KERNELS_PASS_FORMULAE_H
#define TES_KERNELS_PASS_FORMULAE_H

#include "kernels/evaluation.h"
#include "kernels/pass/formula_args.h"

/** The evaluator, which each back end defines. It reads the variables, and hands its outputs to
 *  tes_take_outputs(). */
TES_INLINE void tes_evaluate_descriptor(const tes_formula_args *args, int descriptor_index,
                                        int first_parameter, tes_evaluation *e);

/** Evaluates a term whose positions are among the variables already, and adds its outputs to the
 *  accumulator. */
TES_INLINE void tes_evaluate_and_sum(const tes_view *view, const tes_formula_args *args,
                                     int descriptor_index, int first_parameter, unsigned outputs,
                                     int item, tes_evaluation *e)
{
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) tes_set_variables(e, 3 * axis, args->box->edge[axis]);
    tes_evaluate_descriptor(args, descriptor_index, first_parameter, e);
    if (outputs & TES_VIRIALS) tes_add_tensor_to_sums(view, TES_VIRIAL, item, e->virial);
    if (!(outputs & TES_ENERGIES)) return;
    tes_add_to_sum(view, tes_energy_index(args->descriptor[descriptor_index].force, false), item,
                   e->energy);
    TES_UNROLL
    for (int k = 0; k < TES_DERIVATIVES; k++)
        if (k < args->derivatives)
            tes_add_to_sum(view, args->first_derivative_index + k, item, e->derivative[k]);
}

/** What an atom's true position has beyond its place in the term. */
TES_INLINE tes_dvec tes_term_offset(const tes_view *view, const tes_term *record, int a, int atom)
{
    const int32_t *image = view->atom[atom].image;
    const int8_t *edges = record->edges[a];
    return tes_box_point(view->box, image[0] - edges[0], image[1] - edges[1], image[2] - edges[2]);
}

/** Converts positions that count from the first atom's to true ones. Only an owned atom's stored
 *  position is up to date. */
TES_INLINE void tes_make_absolute(const tes_view *view, const tes_formula_args *args,
                                  const tes_term *term, int places, tes_dvec *x)
{
    tes_dvec origin = {0, 0, 0};
    TES_UNROLL
    for (int a = 0; a < TES_PLACES && a < TES_TERM_ATOMS; a++) {
        if (a >= places) continue;
        const tes_term *record = term + a / TES_RECORD_ATOMS;
        const int atom = args->atom_of[record->slot[a % TES_RECORD_ATOMS]];
        x[a] = tes_add(x[a], tes_term_offset(view, record, a % TES_RECORD_ATOMS, atom));
        if (record->slot[a % TES_RECORD_ATOMS] < args->owned_slots)
            origin = tes_subtract(tes_true_position(view, atom), x[a]);
    }
    TES_UNROLL
    for (int a = 0; a < TES_PLACES && a < TES_TERM_ATOMS; a++)
        if (a < places) x[a] = tes_add(x[a], origin);
}

typedef tes_formula_args tes_custom_term_args, tes_centroid_term_args, tes_volume_term_args;

/** For each custom term: evaluates it, and adds its forces. */
TES_PASS(custom_term)
{
    const tes_term *term = args->term + (int64_t)item * args->records;
    const double *parameter = view->topology.term_type[term->type].parameter;
    const tes_term_descriptor descriptor = args->descriptor[(int)parameter[0]];
    if (tes_skips_force(view, descriptor.force)) return;
    const tes_point origin = TES_AS_REAL(tes_term_point)(view, term, 0);
    tes_dvec x[TES_TERM_ATOMS] = {{0, 0, 0}};
    TES_UNROLL
    for (int a = 1; a < TES_PLACES && a < TES_TERM_ATOMS; a++)
        if (a < descriptor.places)
            x[a] = tes_widen(
                tes_point_difference(TES_AS_REAL(tes_term_point)(view, term + a / TES_RECORD_ATOMS,
                                                                 a % TES_RECORD_ATOMS),
                                     origin));
    if (descriptor.is_absolute) tes_make_absolute(view, args, term, descriptor.places, x);

    tes_evaluation e;
    TES_UNROLL
    for (int a = 0; a < TES_PLACES && a < TES_TERM_ATOMS; a++)
        tes_set_variables(&e, TES_FIRST_COORDINATE + 3 * a, x[a]);
    tes_evaluate_and_sum(view, args, (int)parameter[0], (int)parameter[1], args->outputs, item, &e);
    TES_UNROLL
    for (int a = 0; a < TES_PLACES && a < TES_TERM_ATOMS; a++)
        if (a < descriptor.places)
            tes_push_slot(view, term[a / TES_RECORD_ATOMS].slot[a % TES_RECORD_ATOMS],
                          TES_AS_REAL(tes_narrow)(tes_force_at(&e, a)));
}

/** For each CustomVolumeForce: adds its outputs. */
TES_PASS(volume_term)
{
    const int descriptor = args->volume_descriptor[item];
    if (tes_skips_force(view, args->descriptor[descriptor].force)) return;
    tes_evaluation e;
    tes_evaluate_and_sum(view, args, descriptor, 0, args->outputs, item, &e);
}

/** For each centroid term of each held copy: adds its forces to the centres, which start with none.
 * Where ranks hold only some copies, a copy's first holder adds its outputs. */
TES_PASS(centroid_term)
{
    const tes_centroid_term term = args->centroid_term[item % args->centroid_terms];
    if (tes_skips_force(view, args->descriptor[term.descriptor].force)) return;
    const int places = args->descriptor[term.descriptor].places;
    const int32_t *members = args->centroid_members + term.first_place;
    const int copy = item / args->centroid_terms;
    const int64_t first = (int64_t)copy * args->centres.per_copy;
    const int32_t *is_first = args->centres.copies.is_first;
    const unsigned outputs = !is_first || is_first[copy] ? args->outputs : 0;
    tes_evaluation e;
    TES_UNROLL
    for (int a = 0; a < TES_PLACES; a++)
        if (a < places)
            tes_set_variables(&e, TES_FIRST_COORDINATE + 3 * a,
                              args->centres.position[first + members[a]]);
    tes_evaluate_and_sum(view, args, term.descriptor, term.first_parameter, outputs, item, &e);
    const tes_quantum quantum = {0x1p-20F, 0x1p20F}; /* Exact up to 8e9 kJ/mol/nm. */
    TES_UNROLL
    for (int a = 0; a < TES_PLACES; a++)
        if (a < places)
            tes_accumulate_vector(view, quantum, &args->centres.force[first + members[a]],
                                  tes_force_at(&e, a));
}

#endif
