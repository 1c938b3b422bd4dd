/* The global atoms (see kernels/topology.h). Their owners pack them, the ranks sum what is packed,
 * and each works out from the sum what concerns its own atoms. */
#ifndef TES_KERNELS_PASS_GLOBAL_ATOMS_H
#define TES_KERNELS_PASS_GLOBAL_ATOMS_H

#include "kernels/pass/sites.h"
#include "kernels/pass/summed_table.h"
#include "kernels/pass/terms.h"

/** The global atoms' arrays. Entries go by the copies of the system that this rank holds, then by
 * place in the list of global atoms. */
typedef struct {
    int places, terms, families; /**< The counts in one copy. */
    int64_t atoms_per_copy;
    tes_held_rows copies;
    int32_t *holder; /**< One more than this rank's number for the atom, or 0. */
    tes_dvec *position;
    void *force;
} tes_global_atoms;

/** An atom's place in the list of global atoms, or -1. */
TES_INLINE int tes_global_place(const tes_view *view, const tes_global_atoms *global_atoms,
                                int64_t id)
{
    const int64_t within = id % global_atoms->atoms_per_copy;
    const int place = tes_last_at_most(view->topology.global_atoms, global_atoms->places, within);
    return view->topology.global_atoms[place] == within ? place : -1;
}

typedef struct {
    tes_global_atoms global_atoms;
    int no_row;
    uint64_t *key;
} tes_global_atom_key_args;

/** For each owned atom: notes its copy, if it is a global atom. */
TES_PASS(global_atom_key)
{
    const int64_t id = view->atom[item].id;
    const bool is_global = tes_global_place(view, &args->global_atoms, id) >= 0;
    args->key[item] = (uint64_t)(is_global ? id / args->global_atoms.atoms_per_copy : args->no_row);
}

typedef tes_global_atoms tes_find_global_atoms_args;

/** For each owned atom: enters it in `holder`, which starts as zeros, if it is a global atom. */
TES_PASS(find_global_atoms)
{
    const int64_t id = view->atom[item].id;
    const int place = tes_global_place(view, args, id);
    if (place < 0) return;
    const int64_t copy = tes_held_row(&args->copies, id / args->atoms_per_copy);
    args->holder[copy * args->places + place] = item + 1;
}

typedef struct {
    tes_global_atoms global_atoms;
    bool forces; /**< Whether to move forces, or else positions. */
} tes_pack_global_atoms_args;

/** For each global atom: packs its true position or its force, or zero if another rank owns it. */
TES_PASS(pack_global_atoms)
{
    const int atom = args->global_atoms.holder[item] - 1;
    tes_force_sum *force = (tes_force_sum *)args->global_atoms.force + item;
    if (!args->forces)
        args->global_atoms.position[item] =
            atom < 0 ? tes_vector(0.0, 0.0, 0.0) : tes_true_position(view, atom);
    else if (atom < 0)
        tes_force_clear(force);
    else
        *force = ((const tes_force_sum *)view->force)[view->slot[atom]];
}

typedef tes_pack_global_atoms_args tes_unpack_global_atoms_args;

/** For each global atom that this rank owns: takes back its force, or a site's position. */
TES_PASS(unpack_global_atoms)
{
    const int atom = args->global_atoms.holder[item] - 1;
    if (atom < 0) return;
    if (args->forces)
        ((tes_force_sum *)view->force)[view->slot[atom]] =
            ((const tes_force_sum *)args->global_atoms.force)[item];
    else if (view->topology.group_type[tes_pattern_of(view, atom)->group_type].is_site)
        TES_AS_REAL(tes_move_atom)
    (view, atom, tes_subtract(args->global_atoms.position[item], tes_image_offset(view, atom)));
}

typedef struct {
    tes_global_atoms global_atoms;
    tes_pair_rule rule;
    unsigned outputs;
    int nb_set; /**< The nonbonded set whose terms to take. Bonded terms are the first set's. */
    bool takes_exceptions, takes_bonded;
} tes_far_term_args;

/** For each far term of each held copy: adds its forces on this rank's atoms. The owner of its
 * first atom adds it to the accumulator. */
TES_PASS(far_term)
{
    const tes_global_atoms *global_atoms = &args->global_atoms;
    const tes_far_term term = view->topology.far_term[item % global_atoms->terms];
    const tes_term_type *type = &view->topology.term_type[term.type];
    if (type->nb_set != args->nb_set || tes_skips_force(view, type->force)) return;
    if (!(type->kind == TES_TERM_EXCEPTION ? args->takes_exceptions : args->takes_bonded)) return;
    const int first = item / global_atoms->terms * global_atoms->places,
              size = tes_term_size(type->kind);
    const tes_dvec *position = global_atoms->position + first;
    tes_vec x[TES_RECORD_ATOMS], f[TES_RECORD_ATOMS];
    TES_UNROLL
    for (int a = 0; a < TES_RECORD_ATOMS; a++) {
        tes_dvec apart =
            tes_subtract(position[term.place[a < size ? a : 0]], position[term.place[0]]);
        int edges[3];
        if (type->periodic) apart = tes_box_nearest(view->box, apart, edges);
        x[a] = TES_AS_REAL(tes_narrow)(apart);
    }
    const tes_nb_params *nb_params =
        view->topology.global_nb_params + (int64_t)args->nb_set * global_atoms->places;
    const tes_nb_params a = nb_params[term.place[0]], b = nb_params[term.place[1]];
    const tes_real charge[2] = {(tes_real)a.charge, (tes_real)b.charge};
    const double c6 =
        args->rule.lj.form >= TES_LJ_MESHED ? tes_nb_root_c6(a) * tes_nb_root_c6(b) : 0;
    const unsigned outputs = global_atoms->holder[first + term.place[0]]
                                 ? args->outputs
                                 : args->outputs & TES_POTENTIALS;
    tes_image_term(view, type, TES_RECORD_ATOMS, x);
    tes_any_term_forces(view, &args->rule, type, outputs, item, x, charge, (tes_real)c6, f);
    TES_UNROLL
    for (int k = 0; k < TES_RECORD_ATOMS; k++) {
        const int atom = k < size ? global_atoms->holder[first + term.place[k]] - 1 : -1;
        if (atom >= 0) tes_push_slot(view, view->slot[atom], f[k]);
    }
}

/** Starts the loads of a family's own atoms together, where its loops would wait for each in turn.
 */
TES_INLINE void tes_prefetch_family(const tes_view *view, const tes_family *family)
{
    enum { AT_ONCE = 4 };
    int atom[AT_ONCE];
    TES_UNROLL
    for (int k = 0; k < AT_ONCE; k++) {
        const tes_site_record *r = &family->record[k < family->records ? k : 0];
        atom[k] = family->holder[(r->kind == TES_SITE_ROW ? family->record : r)->place] - 1;
    }
    TES_UNROLL
    for (int k = 0; k < AT_ONCE; k++) {
        TES_PREFETCH(&view->position[atom[k]]);
        TES_PREFETCH(&view->atom[atom[k]]);
        TES_PREFETCH(&view->slot[atom[k]]);
    }
}

typedef struct {
    tes_global_atoms global_atoms;
    bool placing;
    bool in_place; /**< Whether to work on the rank's own atoms, and not on the packed ones. */
    unsigned outputs;
} tes_far_sites_args;

/** For each family of far sites of each held copy: places the sites, or spreads their forces. The
 * owner of its last site adds the virial. */
TES_PASS(far_sites)
{
    const tes_global_atoms *global_atoms = &args->global_atoms;
    const int32_t *end = view->topology.family_end + item % global_atoms->families;
    const int first = item / global_atoms->families * global_atoms->places,
              begin = item % global_atoms->families ? end[-1] : 0;
    const tes_family family = {view->topology.far_site + begin,
                               *end - begin,
                               global_atoms->position + first,
                               {0, 0, 0},
                               (tes_force_sum *)global_atoms->force + first,
                               NULL,
                               args->in_place ? global_atoms->holder + first : NULL};
    if (args->in_place) tes_prefetch_family(view, &family);
    if (args->placing) {
        TES_AS_REAL(tes_place_sites)(view, &family);
        return;
    }
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_AS_REAL(tes_spread_sites)(view, &family, virial);
    if (args->outputs & TES_VIRIALS &&
        global_atoms->holder[first + family.record[family.records - 1].place])
        tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
}

#endif
