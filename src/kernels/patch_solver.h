/* A round of Chebyshev iterations on one patch of coupled constraints, by a GPU block or a CPU
 * thread. Each atom adds up its own impulses, so no order of threads can change a bit. */
#ifndef TES_KERNELS_PATCH_SOLVER_H
#define TES_KERNELS_PATCH_SOLVER_H

#include "kernels/pass/constraints/coupled.h"

enum { TES_LONGEST_ROUND = 64 };

typedef struct tes_patch_round {
    tes_load_patch_args loaded;
    bool linear; /**< Restores only the lengths along the directions, which is always possible. */
    int iterations;
    double inertia[TES_LONGEST_ROUND], gain[TES_LONGEST_ROUND];
    bool corrects_atoms; /**< Or else the results go to the field's values and changes. */
    double inv_dt;       /**< What a correction to a position adds to the velocity. */
    double *residual;    /**< Unless NULL, is raised to the largest relative error of a length. */
    void *work;          /**< tes_patch_work_bytes() for each row, unless the class is usual. */
} tes_patch_round;

typedef struct {
    tes_dvec value, change;
    double inv_mass;
    int32_t first_link, links;
} tes_patch_atom_state;

/** What its equation needs besides `across`, the field's difference between its two atoms. */
typedef struct {
    tes_dvec direction;
    double inv_stiffness, wanted;
    int32_t tail, head;
} tes_patch_constraint_state;

/** The threads that work on a patch, and their memory. */
typedef struct {
    int thread, threads;
    /** Whether each has at most one atom and one constraint, whose states are its alone. */
    bool has_own_states;
    tes_dvec *value, *impulse; /**< By atom and by constraint, for all to read. */
    tes_patch_atom_state *atom;
    tes_patch_constraint_state *constraint;
} tes_patch_team;

static inline bool tes_patch_class_is_usual(tes_patch_class patches)
{
    return patches.atoms <= TES_LARGEST_USUAL_PATCH &&
           patches.constraints <= TES_LARGEST_USUAL_PATCH;
}

static inline size_t tes_patch_work_bytes(tes_patch_class patches)
{
    return (size_t)patches.atoms * (sizeof(tes_dvec) + sizeof(tes_patch_atom_state)) +
           (size_t)patches.constraints * (sizeof(tes_dvec) + sizeof(tes_patch_constraint_state));
}

/** A team that keeps everything in so many bytes. */
TES_INLINE tes_patch_team tes_patch_team_in(void *work, tes_patch_class patches, int thread,
                                            int threads)
{
    tes_dvec *value = (tes_dvec *)work, *impulse = value + patches.atoms;
    tes_patch_atom_state *atom = (tes_patch_atom_state *)(impulse + patches.constraints);
    const tes_patch_team team = {thread,
                                 threads,
                                 false,
                                 value,
                                 impulse,
                                 atom,
                                 (tes_patch_constraint_state *)(atom + patches.atoms)};
    return team;
}

TES_INLINE void tes_await_team(void)
{
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
}

TES_INLINE void tes_load_patch_states(const tes_patch_round *round, int row, tes_patch patch,
                                      const tes_patch_team *team)
{
    const tes_load_patch_args *loaded = &round->loaded;
    const tes_patch_atom *atoms = loaded->rows.tables.atom + patch.first_atom;
    for (int k = team->thread; k < patch.atoms; k += team->threads) {
        tes_patch_atom_state *own = &team->atom[team->has_own_states ? 0 : k];
        team->value[k] = own->value = *tes_patch_cell(loaded, row, TES_PATCH_VALUE, k);
        own->change = tes_vector(0.0, 0.0, 0.0);
        if (loaded->columns > TES_PATCH_CHANGE)
            own->change = *tes_patch_cell(loaded, row, TES_PATCH_CHANGE, k);
        own->inv_mass = atoms[k].inv_mass;
        own->first_link = 2 * patch.first_constraint + atoms[k].first_link;
        own->links = atoms[k].links;
    }
    const tes_dvec *start = tes_patch_cell(loaded, row, TES_PATCH_START, 0);
    for (int k = team->thread; k < patch.constraints; k += team->threads) {
        tes_patch_constraint_state *own = &team->constraint[team->has_own_states ? 0 : k];
        const tes_patch_constraint c = loaded->rows.tables.constraint[patch.first_constraint + k];
        own->tail = c.tail;
        own->head = c.head;
        own->direction = tes_subtract(start[c.head], start[c.tail]);
        const double square = tes_dot(own->direction, own->direction);
        own->inv_stiffness = 1 / ((atoms[c.tail].inv_mass + atoms[c.head].inv_mass) * square);
        own->wanted = round->linear                ? c.length * sqrt(square)
                      : loaded->field.of_positions ? c.length * c.length
                                                   : 0;
    }
}

TES_INLINE void tes_iterate_patch(const tes_patch_round *round, int iteration, tes_patch patch,
                                  const tes_patch_team *team)
{
    const bool is_quadratic = round->loaded.field.of_positions && !round->linear;
    for (int k = team->thread; k < patch.constraints; k += team->threads) {
        const tes_patch_constraint_state *own = &team->constraint[team->has_own_states ? 0 : k];
        const tes_dvec across = tes_subtract(team->value[own->head], team->value[own->tail]);
        const double residual = is_quadratic ? (own->wanted - tes_dot(across, across)) / 2
                                             : own->wanted - tes_dot(own->direction, across);
        team->impulse[k] = tes_scale(residual * own->inv_stiffness, own->direction);
    }
    tes_await_team();
    for (int k = team->thread; k < patch.atoms; k += team->threads) {
        tes_patch_atom_state *own = &team->atom[team->has_own_states ? 0 : k];
        const int32_t *link = round->loaded.rows.tables.link + own->first_link;
        tes_dvec sum = {0, 0, 0};
        for (int l = 0; l < own->links; l++)
            sum = tes_add_scaled(sum, link[l] & 1 ? 1.0 : -1.0, team->impulse[link[l] >> 1]);
        own->change = tes_add_scaled(tes_scale(round->inertia[iteration], own->change),
                                     round->gain[iteration] * own->inv_mass, sum);
        team->value[k] = own->value = tes_add(own->value, own->change);
    }
    tes_await_team();
}

TES_GENERIC void tes_store_patch_atom(const tes_view *view, const tes_patch_round *round, int atom,
                                      const tes_patch_atom_state *state)
{
    const tes_coupled_field *field = &round->loaded.field;
    if (!round->corrects_atoms) {
        field->value[atom] = state->value;
        field->change[atom] = state->change;
        return;
    }
    const tes_dvec correction =
        tes_subtract(state->value, TES_AS_REAL(tes_uncorrected_value)(view, field, atom));
    view->velocity[atom] =
        tes_add_scaled(view->velocity[atom], field->of_positions ? round->inv_dt : 1.0, correction);
    if (field->of_positions)
        TES_AS_REAL(tes_move_atom)(view, atom, tes_add(view->position[atom], correction));
}

/** The largest relative error among this thread's constraints of the core. */
TES_INLINE double tes_patch_residual(const tes_patch_tables *tables, tes_patch patch,
                                     const tes_patch_team *team)
{
    const tes_patch_atom *atoms = tables->atom + patch.first_atom;
    double largest = 0;
    for (int k = team->thread; k < patch.constraints; k += team->threads) {
        const tes_patch_constraint c = tables->constraint[patch.first_constraint + k];
        if (!atoms[c.tail].is_core) continue;
        const double error =
            fabs(tes_length(tes_subtract(team->value[c.head], team->value[c.tail])) / c.length - 1);
        largest = isnan(error) ? (double)INFINITY : fmax(largest, error);
    }
    return largest;
}

/** Takes one row through a round, and stores the core's owned atoms. Returns this thread's part of
 *  the residual, if that is wanted. */
TES_GENERIC double tes_solve_patch(const tes_view *view, const tes_patch_round *round, int row,
                                   const tes_patch_team *team)
{
    const tes_patch_rows *rows = &round->loaded.rows;
    const tes_patch patch = tes_patch_of_row(rows, row);
    tes_load_patch_states(round, row, patch, team);
    tes_await_team();
    for (int k = 0; k < round->iterations; k++) tes_iterate_patch(round, k, patch, team);
    for (int k = team->thread; k < patch.atoms; k += team->threads) {
        const int atom = rows->atom_at[row * rows->patches.atoms + k] - 1;
        if (atom >= 0 && rows->tables.atom[patch.first_atom + k].is_core)
            TES_AS_REAL(tes_store_patch_atom)(view, round, atom,
                                              &team->atom[team->has_own_states ? 0 : k]);
    }
    return round->residual ? tes_patch_residual(&rows->tables, patch, team) : 0;
}

#endif
