/* An ATMForce, as kernels see it.
 *
 * Its inner forces have a *common part*, which no displaced atom takes part in and which the usual
 * modules evaluate once, and a part for each of the two *states*. A state's part is evaluated
 * twice, in double precision: first for its energy, and then for its forces times the state's
 * *weight*, the derivative of the ATMForce's energy by the state's. So no sum ever holds a clash's
 * force. */
#ifndef TES_KERNELS_ATM_H
#define TES_KERNELS_ATM_H

#include "kernels/live_parameters.h"
#include "kernels/view.h"

enum { TES_ATM_STATES = 2 };

/** After the states, in arrays that have a third row: the common part, or no displacement. */
enum { TES_ATM_COMMON = TES_ATM_STATES, TES_ATM_ROWS };

/** The numbers in a sum of energies. Exact sums take them as limbs of 24 bits from 2^-72 on, which
 *  hold the Lennard-Jones energy of two atoms in one place. */
enum { TES_ATM_BINS = 16 };

/* A *place* is an index in the list of the atoms whose positions every rank gets: the displaced
 * atoms, and then those that share a term with one or define an offset. */

/** A fixed vector, or the offset between two places. */
typedef struct {
    tes_dvec fixed;
    int32_t to, from; /**< -1 unless it is an offset. */
} tes_displacement;

/** The parameters of a particle or an exception, with its offsets that vary. */
typedef struct {
    tes_input_nonbonded loaded;
    int32_t first_offset, offsets;
} tes_atm_values;

/** The atom of a place in one nonbonded set. Only a displaced one lists its exclusions. */
typedef struct {
    tes_atm_values values;
    int32_t first_exclusion, exclusions; /**< Rising ids. */
    int32_t custom_type, unused;
} tes_displaced_atom;

/** A term that is evaluated in each state. */
typedef struct {
    int32_t kind, periodic;
    int32_t descriptor;      /**< A custom term's, or an exception's nonbonded set. */
    int32_t first_parameter; /**< In the parameter buffer, but for an exception. */
    int32_t first_centre, unused;
    tes_atm_values values; /**< An exception's. */
} tes_atm_term;

/** One atom's part in a centre. A term's centres are single atoms, or a centroid bond's groups. */
typedef struct {
    int32_t place, unused;
    double weight;
} tes_atm_member;

typedef struct {
    int32_t first_member, members;
} tes_atm_centre;

typedef struct {
    tes_dvec value;
    double abs_sum; /**< See tes_force_add(). */
} tes_atm_force;

typedef struct {
    /** The states' energies, less any common part that the usual sums have. */
    double energy[TES_ATM_STATES];
    double weight[TES_ATM_STATES];
} tes_atm_result;

typedef struct {
    int displaced, places;
    int rank, ranks;
    const int32_t *id;                    /**< By place. They rise in each of the two ranges. */
    const tes_displacement *displacement; /**< By state, then displaced atom. */
    const tes_displaced_atom *atom;       /**< By nonbonded set, then place. */
    const int32_t *exclusion;
    const tes_live_offset *offset;
    const tes_atm_centre *centre;
    const tes_atm_member *member;
    int32_t *holder; /**< By place: one more than this rank's number for the atom, or 0. */

    /* Each evaluation renews these. */
    tes_dvec *position;       /**< True positions, by TES_ATM_ROWS and then place. */
    tes_dvec *lever_arm;      /**< By state, then place: the position less what a strain scales. */
    tes_nb_params *nb_params; /**< By nonbonded set, then place. */
    tes_atm_result *result;
    double *energy;       /**< By TES_ATM_ROWS, then bin. */
    tes_atm_force *force; /**< Times the weight, by state and then place. */

    /* Linked lists of the atoms in each cell of the box. An entry is one more than a displaced
     * atom's index by state and place, or than an owned atom's number after those. */
    int cells[3];
    int32_t *first_entry; /**< By TES_ATM_ROWS, then cell. */
    int32_t *next_entry;
} tes_atm_tables;

/** One round over the states' pairs or terms. */
typedef struct {
    tes_atm_tables tables;
    bool pushes;      /**< Whether it adds forces, or else energies. */
    bool with_virial; /**< Whether it adds the virial with the forces. */

    /* For terms. */
    const tes_atm_term *term;
    int terms;

    /* For pairs. */
    int nb_set;
    int lanes; /**< The items that share a displaced atom's cells. */
    bool is_periodic;
    double cutoff;
    const void *owned_arm; /**< The lever arms by slot. */

    /* The entries within the cutoff, by state and displaced atom. An atom that has more than there
     * is room for goes through the cells in each round. */
    int room;
    int32_t *neighbours; /**< Their count. NULL if none are listed. */
    int32_t *neighbour;
} tes_atm_round;

/** The place of a displaced atom, or -1. */
TES_INLINE int tes_displaced_place(const tes_atm_tables *tables, int64_t id)
{
    if (tables->displaced == 0) return -1;
    const int place = tes_last_at_most(tables->id, tables->displaced, id);
    return tables->id[place] == id ? place : -1;
}

TES_INLINE tes_input_nonbonded tes_atm_values_now(const tes_atm_tables *tables,
                                                  const tes_atm_values *values,
                                                  const double *params)
{
    return tes_apply_offsets_to(values->loaded, tables->offset + values->first_offset,
                                values->offsets, params);
}

TES_INLINE void tes_add_atm_energy(const tes_view *view, const tes_atm_tables *tables, int row,
                                   int item, double value)
{
    double *bin = tables->energy + row * TES_ATM_BINS;
    if (!TES_RARELY(view->quantum.size != 0)) {
        tes_atomic_add_crowded(bin + item / 32 % TES_ATM_BINS, value);
        return;
    }
    double size = 0x1p288, inverse = 0x1p-288;
    TES_NO_UNROLL
    for (int k = TES_ATM_BINS - 1; k >= 0 && value != 0; k--) {
        const double piece = rint(value * inverse) * size;
        if (piece != 0) tes_atomic_add(&bin[k], piece);
        value -= piece;
        size *= 0x1p-24;
        inverse *= 0x1p24;
    }
}

TES_INLINE tes_atm_force tes_no_atm_force(void)
{
    const tes_atm_force none = {{0, 0, 0}, 0};
    return none;
}

/** Adds to one item's own sum, which is exact in any order if there is a quantum. */
TES_INLINE void tes_collect_atm_force(const tes_view *view, tes_atm_force *sum, tes_dvec force)
{
    if (TES_RARELY(view->quantum.size != 0)) {
        force =
            tes_vector(tes_quantize(view->quantum, force.x), tes_quantize(view->quantum, force.y),
                       tes_quantize(view->quantum, force.z));
        sum->abs_sum += fmax(fabs(force.x), fmax(fabs(force.y), fabs(force.z)));
    }
    sum->value = tes_add(sum->value, force);
}

TES_INLINE void tes_merge_atm_force(const tes_atm_tables *tables, int state, int place,
                                    tes_atm_force part)
{
    tes_atm_force *sum = &tables->force[state * tables->places + place];
    tes_atomic_add_crowded(&sum->value.x, part.value.x);
    tes_atomic_add_crowded(&sum->value.y, part.value.y);
    tes_atomic_add_crowded(&sum->value.z, part.value.z);
    if (part.abs_sum != 0) tes_atomic_add(&sum->abs_sum, part.abs_sum);
}

TES_INLINE void tes_push_atm_place(const tes_view *view, const tes_atm_tables *tables, int state,
                                   int place, tes_dvec force)
{
    tes_atm_force part = tes_no_atm_force();
    tes_collect_atm_force(view, &part, force);
    tes_merge_atm_force(tables, state, place, part);
}

/** Whether a round has nothing to do in a state. One without weight adds no force, however large.
 */
TES_INLINE bool tes_skips_state(const tes_atm_round *round, int state)
{
    return round->pushes && round->tables.result->weight[state] == 0;
}

TES_INLINE int tes_atm_cell_count(const tes_atm_tables *tables)
{
    return tables->cells[0] * tables->cells[1] * tables->cells[2];
}

/** A coordinate along an edge in cells, from 0 up to their count. A NaN gives 0. */
TES_INLINE double tes_atm_cell_coordinate(const tes_view *view, const tes_atm_tables *tables,
                                          int axis, tes_dvec position)
{
    const double fraction = tes_box_fraction(view->box, axis, position);
    return fmin(fmax(fraction - floor(fraction), 0.0), 1 - 1e-12) * tables->cells[axis];
}

#endif
