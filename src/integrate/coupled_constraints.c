#include "integrate/coupled_constraints.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"
#include "kernels/patch_solver.h"

/* Each digit costs several iterations. True positions far from the origin resolve no more than the
 * second. */
static const double LOOSEST = 1e-6, TIGHTEST = 1e-11;

/* The relative error with which a step starts. */
static const double USUAL_STRETCH = 1e-2;

enum { MOST_ITERATIONS = 1000, MOST_SETTLINGS = 300 };

tes_coupled_constraints tes_coupled_make(const tes_model *model, double tolerance)
{
    if (model->coupled_constraints == 0) return (tes_coupled_constraints){.tolerance = INFINITY};
    /* The angles between constraints change, and an eigenvalue past the upper bound would diverge.
     */
    tes_coupled_constraints coupled = {.exists = true,
                                       .tolerance = fmax(fmin(tolerance, LOOSEST), TIGHTEST),
                                       .eigenvalues = {0.85 * model->coupling_eigenvalues[0],
                                                       1.12 * model->coupling_eigenvalues[1]}};
    const double root = sqrt(coupled.eigenvalues[0] / coupled.eigenvalues[1]);
    coupled.iterations =
        2 + (int)(log(coupled.tolerance / USUAL_STRETCH) / log((1 - root) / (1 + root)));
    return coupled;
}

void tes_coupled_free(tes_coupled_constraints *coupled)
{
    for (int64_t k = 0; k < coupled->tables.count; k++)
        tes_summed_table_free(&coupled->tables.at[k].summed);
    free(coupled->tables.at);
}

static void upload_patches(tes_coupled_constraints *coupled, const tes_local *local)
{
    tes_backend *backend = local->backend;
    const tes_patches *all = &local->model->patches;
    const tes_patch_tables tables = {.patch = TES_UPLOAD(backend, all->patch),
                                     .atom = TES_UPLOAD(backend, all->atom),
                                     .constraint = TES_UPLOAD(backend, all->constraint),
                                     .link = TES_UPLOAD(backend, all->link),
                                     .run_start = TES_UPLOAD(backend, all->run_start),
                                     .run_first_patch = TES_UPLOAD(backend, all->run_first_patch),
                                     .run_patch = TES_UPLOAD(backend, all->run_patch),
                                     .runs = (int)all->run_start.count,
                                     .most_per_atom = all->most_per_atom,
                                     .atoms_per_copy = tes_model_atoms_per_copy(local->model)};
    TES_ARRAY(int32_t) sizes = {0};
    for (int64_t k = 0; k < all->patch.count; k++) TES_APPEND(sizes, all->patch.at[k].atoms);
    int32_t *uploaded = TES_UPLOAD(backend, sizes);
    free(sizes.at);
    for (int64_t k = 0; k < all->classes.count; k++) {
        const tes_patch_table table = {.rows = {.tables = tables, .patches = all->classes.at[k]},
                                       .sizes = uploaded + all->classes.at[k].first};
        TES_APPEND(coupled->tables, table);
    }
    if (local->domain.is_rehearsed) coupled->field.symmetry = tes_symmetry_of(local);
}

static int checked_count(int64_t count)
{
    if (count >= INT32_MAX)
        tes_abort("one rank would hold too many coupled constraints; use more ranks");
    return (int)count;
}

static int key_count(const tes_local *local, const tes_patch_rows *rows)
{
    return checked_count(rows->patches.count * tes_model_copy_count(local->model));
}

static void find_keys(tes_local *local, const void *context, uint64_t *key)
{
    const tes_patch_rows *rows = context;
    TES_EACH(local, patch_key, local->owned * rows->tables.most_per_atom, *rows,
             key_count(local, rows), key);
}

static void plan_table(tes_patch_table *own, tes_local *local)
{
    tes_backend *backend = local->backend;
    tes_patch_rows *rows = &own->rows;
    const tes_table_layout layout = {
        .rows = key_count(local, rows),
        .rows_per_copy = rows->patches.count,
        .row_bytes = (size_t)rows->patches.atoms * TES_PATCH_COLUMNS * sizeof(tes_dvec),
        .is_in_every_step = true,
        .sizes = {.list = own->sizes, .period = rows->patches.count},
        .items = checked_count((int64_t)local->owned * rows->tables.most_per_atom),
        .find_keys = find_keys,
        .context = rows};
    const bool was_split = rows->held.key != NULL;
    tes_plan_summed_table(&own->summed, local, &layout);
    rows->held = own->summed.held;
    /* Step graphs hold the counts of a table that is not summed whole. */
    if (was_split || rows->held.key) tes_invalidate_graphs(backend);

    const int64_t places = (int64_t)rows->held.count * rows->patches.atoms;
    checked_count(((int64_t)rows->held.count + own->summed.slots) * rows->patches.atoms * 3 *
                  TES_PATCH_COLUMNS);
    TES_RESERVE(backend, own->table, places * TES_PATCH_COLUMNS);
    if (!tes_patch_class_is_usual(rows->patches))
        own->work = tes_reserve(backend, own->work,
                                (size_t)rows->held.count * tes_patch_work_bytes(rows->patches));
    TES_RESERVE(backend, rows->atom_at, places);
    TES_ZERO(backend, rows->atom_at, places);
    tes_each(local, TES_PASS_enter_in_patch, rows, layout.items);
}

void tes_coupled_repartition(tes_coupled_constraints *coupled, tes_local *local)
{
    if (!coupled->exists) return;
    if (coupled->tables.count == 0) upload_patches(coupled, local);
    for (int64_t k = 0; k < coupled->tables.count; k++) plan_table(&coupled->tables.at[k], local);
    TES_RESERVE(local->backend, coupled->field.start, local->owned);
    TES_RESERVE(local->backend, coupled->field.value, local->owned);
    TES_RESERVE(local->backend, coupled->field.change, local->owned);
}

/* All tables are loaded before any is solved, since an atom can be in patches of two classes. */
static void queue_round(const tes_coupled_constraints *coupled, tes_local *local,
                        tes_patch_round *round)
{
    tes_load_patch_args *loaded = &round->loaded;
    const tes_patch_table *end = coupled->tables.at + coupled->tables.count;
    for (const tes_patch_table *own = coupled->tables.at; own < end; own++) {
        const int places = own->rows.patches.atoms;
        loaded->rows = own->rows;
        loaded->table = own->table;
        tes_each(local, TES_PASS_load_patch, loaded, own->rows.held.count * places);
        tes_sum_table(&own->summed, local, own->table, 3 * loaded->columns * places,
                      sizeof(double));
    }
    for (const tes_patch_table *own = coupled->tables.at; own < end; own++) {
        loaded->rows = own->rows;
        loaded->table = own->table;
        round->work = own->work;
        local->backend->ops->solve_patches(local->backend, &local->view, round);
    }
}

/* Chebyshev's recurrence (Saad, Iterative Methods for Sparse Linear Systems, 12.3), which needs no
 * sums over the ranks. `last` says what the last round does with the result. A round leaves the
 * core's neighbours right too, for the residual. */
static void solve(const tes_coupled_constraints *coupled, tes_local *local, int iterations,
                  const tes_patch_round *last)
{
    const int longest = tes_min(local->model->patches.overlap - 1, TES_LONGEST_ROUND);
    const double middle = (coupled->eigenvalues[1] + coupled->eigenvalues[0]) / 2,
                 half = coupled->eigenvalues[1] - middle;
    double ratio = half / middle, inertia = 0, gain = 1 / middle;
    tes_patch_round round = *last;
    for (int done = 0; done < iterations; done += round.iterations) {
        round.iterations = tes_min(iterations - done, longest);
        for (int k = 0; k < round.iterations; k++) {
            round.inertia[k] = inertia;
            round.gain[k] = gain;
            const double next = 1 / (2 * middle / half - ratio);
            inertia = next * ratio;
            gain = 2 * next / half;
            ratio = next;
        }
        const bool is_last = done + round.iterations == iterations;
        round.loaded.columns = done == 0 ? TES_PATCH_CHANGE : TES_PATCH_COLUMNS;
        round.corrects_atoms = is_last && last->corrects_atoms;
        round.residual = is_last ? last->residual : NULL;
        queue_round(coupled, local, &round);
    }
}

void tes_coupled_take_directions(const tes_coupled_constraints *coupled, tes_local *local)
{
    if (!coupled->exists) return;
    local->backend->ops->each_counted(local->backend, TES_PASS_coupled_start, &local->view,
                                      &coupled->field, tes_owned_count(local), NULL);
}

static void solve_velocities(const tes_coupled_constraints *coupled, tes_local *local, double kick,
                             bool roughly, bool corrects_atoms)
{
    tes_patch_round last = {.loaded.field = coupled->field, .corrects_atoms = corrects_atoms};
    last.loaded.field.kick = kick;
    solve(coupled, local, roughly ? (coupled->iterations + 1) / 2 : 3 * coupled->iterations, &last);
}

const tes_dvec *tes_coupled_project(const tes_coupled_constraints *coupled, tes_local *local,
                                    double kick)
{
    if (coupled->exists) solve_velocities(coupled, local, kick, false, false);
    return coupled->field.value;
}

void tes_coupled_correct_velocities(const tes_coupled_constraints *coupled, tes_local *local,
                                    double kick, bool roughly)
{
    if (coupled->exists) solve_velocities(coupled, local, kick, roughly, true);
}

static tes_patch_round position_round(const tes_coupled_constraints *coupled, double *residual)
{
    tes_patch_round last = {.loaded.field = coupled->field, .corrects_atoms = true};
    last.loaded.field.of_positions = true;
    last.residual = residual;
    return last;
}

void tes_coupled_correct_positions(const tes_coupled_constraints *coupled, tes_local *local,
                                   double inv_dt)
{
    if (!coupled->exists) return;
    tes_patch_round last = position_round(coupled, &local->view.step_state->residual);
    last.inv_dt = inv_dt;
    solve(coupled, local, coupled->iterations, &last);
}

bool tes_coupled_settle(const tes_coupled_constraints *coupled, tes_local *local)
{
    if (!coupled->exists) return true;
    /* Gauss-Newton steps. Far from the constraints the eigenvalue bounds are not known, and a whole
     * step may overshoot. */
    tes_patch_round last = position_round(coupled, local->totals);
    last.linear = true;
    tes_coupled_constraints far = *coupled;
    far.eigenvalues[1] *= 2;
    far.iterations = 8;
    double residual = 1;
    for (int settling = 0;
         settling < MOST_SETTLINGS && isfinite(residual) && residual > coupled->tolerance;
         settling++) {
        const tes_coupled_constraints *how = residual > USUAL_STRETCH ? &far : coupled;
        tes_coupled_take_directions(coupled, local);
        TES_ZERO(local->backend, local->totals, 1);
        solve(how, local, how->iterations, &last);
        TES_COPY(local->backend, &residual, local->totals, 1);
        tes_host_max(local->comm, &residual, 1);
    }
    return residual <= coupled->tolerance;
}

bool tes_coupled_review(tes_coupled_constraints *coupled, double residual)
{
    if (!coupled->exists) return false;
    const int before = coupled->iterations;
    if (residual > coupled->tolerance) {
        coupled->iterations += 1 + before / 3;
        if (residual > USUAL_STRETCH / 10) coupled->eigenvalues[1] *= 1.1;
    } else if (residual > coupled->tolerance / 3) {
        coupled->iterations += 1 + before / 20;
    } else if (residual < coupled->tolerance / 100) {
        coupled->iterations--;
    }
    coupled->iterations = tes_clamp(coupled->iterations, 2, MOST_ITERATIONS);
    return coupled->iterations != before;
}
