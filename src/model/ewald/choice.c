#include "model/ewald/choice.h"

#include <stdlib.h>
#include <string.h>

#include "model/ewald/esp.h"
#include "model/ewald/levels.h"
#include "model/ewald/mesh_error.h"

/* Against converged sums for proteins, DNA, ions in water, a slab and a molten salt, ESP's error is
 * up to this much nearer its estimate than PME's is. */
static const double CALIBRATION = 1.2;

/* A crystal's error is that of a few wave vectors, which no estimate for a liquid sees. ESP is the
 * more accurate there only if its estimate is far below PME's. These bound the factors tried. */
enum { LEAST_CRYSTAL_MARGIN = 16, MOST_CRYSTAL_MARGIN = 128 };

/* The bandwidths tried. A window's bandwidth is per point of its width. */
enum { SPLITS = 49, WINDOWS = 9, SPACINGS = 100, LOWEST_ORDER = 4 };
static const double LOWEST_SPLIT_C = 5, SPLIT_C_STEP = 0.25;
static const double LOWEST_WINDOW_C = 2, WINDOW_C_STEP = 0.1;
static const double SPACING_RATIO = 0.98;

/* Shorter cutoffs are tried in steps of this fraction of the System's. */
static const double CUTOFF_STEP = 0.01;

typedef struct {
    const tes_model *model;
    int nb_set;
    double allowed, cutoff;
    double tail[SPLITS];
    tes_greens_function greens_function[SPLITS];
    tes_mesh_error cut[SPLITS];
    int order;
    tes_aliases aliases[WINDOWS];
} search;

typedef struct {
    double excess; /* The error over what is allowed. */
    double split_c, window_c;
} candidate;

static double excess_of(const search *s, tes_mesh_error error)
{
    return CALIBRATION * tes_force_error(s->model, s->nb_set, error) / s->allowed;
}

static double split_c(int split)
{
    return LOWEST_SPLIT_C + SPLIT_C_STEP * split;
}

static double window_c(const search *s, int window)
{
    return s->order * (LOWEST_WINDOW_C + WINDOW_C_STEP * window);
}

static candidate best_at(const search *s, double spacing)
{
    candidate best = {.excess = INFINITY};
    for (int split = 0; split < SPLITS && s->greens_function[split].band * spacing <= TES_PI;
         split++) {
        if (excess_of(s, s->cut[split]) > 1) continue;
        const tes_planes planes =
            tes_planes_of(s->model, s->nb_set, &s->greens_function[split], -1, spacing);
        for (int window = 0; window < WINDOWS; window++) {
            const double excess =
                excess_of(s, tes_add_alias_error(s->cut[split], &s->aliases[window], &planes, 3));
            if (excess < best.excess)
                best = (candidate){excess, split_c(split), window_c(s, window)};
        }
    }
    return best;
}

/* The widest spacing that passes, or 0. Finer is not always better, since a window's far aliases
 * weigh more on a fine grid, so this walks down rather than bisects. */
static double widest_spacing(const search *s)
{
    for (int step = 0; step < SPACINGS; step++) {
        const double spacing = TES_PI / s->greens_function[0].band * pow(SPACING_RATIO, step);
        if (best_at(s, spacing).excess <= 1) return spacing;
    }
    return 0;
}

/* The mesh's cost for each step, in picoseconds of an H100. */
static double cost_of(const tes_ewald_params *ewald, const tes_model *model)
{
    const double points = (double)ewald->size[0] * ewald->size[1] * ewald->size[2];
    return (double)model->atoms * (50 + 0.7 * pow(ewald->window.order, 3)) + 40 * points;
}

static double planned_length(const tes_model *model, int axis)
{
    return tes_length(model->box.edge[axis]) * (model->controls.barostat.kind ? TES_BOX_MARGIN : 1);
}

/* Even sizes are faster. */
static int points_for(double length, double spacing, int order)
{
    return 2 * tes_fft_size(fmax(length / spacing, order) / 2);
}

static void set_order(search *s, int order)
{
    s->order = order;
    for (int window = 0; window < WINDOWS; window++) {
        const tes_window tables = tes_esp_window(order, window_c(s, window));
        s->aliases[window] = tes_aliases_of(&tables);
    }
}

/* A split's shape does not depend on its cutoff. */
static void set_cutoff(search *s, double cutoff)
{
    s->cutoff = cutoff;
    for (int split = 0; split < SPLITS; split++) {
        s->greens_function[split].band = split_c(split) / cutoff;
        s->cut[split] = tes_split_error(s->tail[split], cutoff);
    }
}

/* To be released with free(). It allows the error of `pme` over the margin. */
static search *start_search(const tes_model *model, const tes_ewald_params *pme, double margin)
{
    search *s = tes_allocate(1, sizeof *s);
    s->model = model;
    s->nb_set = pme->nb_set;
    s->allowed = tes_force_error(model, s->nb_set, tes_ewald_error(model, pme)) / margin;
    for (int split = 0; split < SPLITS; split++) {
        s->greens_function[split] = tes_esp_greens_function(split_c(split), 1);
        s->tail[split] = tes_esp_tail(split_c(split));
    }
    set_cutoff(s, model->nb_set[s->nb_set].settings.cutoff);
    return s;
}

typedef struct {
    int size[3];
    double spacing; /* The widest of the three. */
} grid_shape;

static grid_shape grid_within(const search *s, double spacing)
{
    grid_shape grid = {0};
    for (int axis = 0; axis < 3; axis++) {
        const double length = planned_length(s->model, axis);
        grid.size[axis] = points_for(length, spacing, s->order);
        grid.spacing = fmax(grid.spacing, length / grid.size[axis]);
    }
    return grid;
}

/* False if the grid is too coarse. */
static bool best_on_grid(const search *s, grid_shape grid, bool single, tes_ewald_params *ewald)
{
    const candidate best = best_at(s, grid.spacing);
    if (best.excess > 1) return false;
    *ewald = tes_ewald_esp(s->cutoff, best.split_c, s->order, best.window_c, single);
    ewald->nb_set = s->nb_set;
    ewald->spacing = grid.spacing;
    memcpy(ewald->size, grid.size, sizeof grid.size);
    return true;
}

/* False if no grid is fine enough for this order. */
static bool best_of_order(search *s, int order, bool single, tes_ewald_params *ewald)
{
    set_order(s, order);
    const double widest = widest_spacing(s);
    return widest > 0 && best_on_grid(s, grid_within(s, widest), single, ewald);
}

/* Replaces `best` with the cheapest ESP parameters that are `margin` times as accurate, if those
 * cost less than `cost`, and says whether it did. */
static bool improve(const tes_model *model, bool single, double margin, double cost,
                    tes_ewald_params *best)
{
    search *s = start_search(model, best, margin);
    bool improved = false;
    for (int order = LOWEST_ORDER; order <= TES_WINDOW_ORDER; order++) {
        tes_ewald_params ewald;
        if (!best_of_order(s, order, single, &ewald) || cost_of(&ewald, model) >= cost) continue;
        *best = ewald;
        cost = cost_of(best, model);
        improved = true;
    }
    free(s);
    return improved;
}

tes_status tes_choose_ewald_params(const tes_model *model, int nb_set, tes_mesh_kind kind,
                                   bool single, tes_ewald_params *ewald, tes_error *err)
{
    const tes_nb_set *own = &model->nb_set[nb_set];
    *ewald = tes_ewald_pme(model, nb_set, single);
    if (own->settings.no_direct && own->settings.no_reciprocal) return TES_OK;
    const bool keep = (own->settings.mesh.alpha != 0 && !own->settings.mesh.is_only_accuracy) ||
                      own->settings.method == TES_EWALD;
    /* Each part on its own depends on the split. */
    const bool is_part =
        own->settings.no_direct || own->settings.no_reciprocal || own->settings.has_separate_parts;
    if (kind == TES_MESH_ESP && is_part)
        return TES_FAIL(
            err, TES_EINPUT,
            "--mesh esp needs both the direct and the reciprocal part of a NonbondedForce");
    if (kind == TES_MESH_PME || (kind == TES_MESH_AUTO && keep) || is_part ||
        own->charge.squares == 0)
        return TES_OK;
    if (model->structure.is_crystal) {
        for (int margin = MOST_CRYSTAL_MARGIN; margin >= LEAST_CRYSTAL_MARGIN; margin /= 2)
            if (improve(model, single, margin, cost_of(ewald, model), ewald)) return TES_OK;
        if (kind != TES_MESH_ESP) return TES_OK;
    }
    const double cost = kind == TES_MESH_AUTO ? cost_of(ewald, model) : INFINITY;
    if (!improve(model, single, 1, cost, ewald) && kind == TES_MESH_ESP)
        return TES_FAIL(
            err, TES_EINPUT,
            "--mesh esp cannot match the accuracy of this System's PME; use --mesh auto");
    return TES_OK;
}

static search *search_like(const tes_model *model, const tes_ewald_params *ewald, bool single)
{
    const tes_ewald_params pme = tes_ewald_pme(model, ewald->nb_set, single);
    return start_search(model, &pme, 1);
}

bool tes_set_esp_cutoff(const tes_model *model, double cutoff, bool single, tes_ewald_params *ewald)
{
    search *s = search_like(model, ewald, single);
    set_cutoff(s, cutoff);
    double cost = INFINITY;
    for (int order = LOWEST_ORDER; order <= TES_WINDOW_ORDER; order++) {
        tes_ewald_params found;
        if (!best_of_order(s, order, single, &found) || cost_of(&found, model) >= cost) continue;
        *ewald = found;
        cost = cost_of(ewald, model);
    }
    free(s);
    return cost < INFINITY;
}

typedef struct {
    grid_shape grid;
    int order;
    double cutoff, cost;
} priced_mesh;

static priced_mesh price(const tes_ewald_cost *cost, tes_ewald_params ewald, grid_shape grid,
                         int order, double cutoff)
{
    memcpy(ewald.size, grid.size, sizeof grid.size);
    ewald.window.order = order;
    ewald.split.cutoff_squared = tes_constant_make(cutoff * cutoff);
    return (priced_mesh){grid, order, cutoff, cost->of(cost->context, &ewald)};
}

/* Lowers the search's cutoff for as long as the grid suffices, and says whether it fell. */
static bool lower_cutoff(search *s, grid_shape grid, double step, double shortest)
{
    const double first = s->cutoff;
    double passed = first;
    while (passed - step > shortest - step / 2) {
        set_cutoff(s, passed - step);
        if (best_at(s, grid.spacing).excess > 1) break;
        passed = s->cutoff;
    }
    set_cutoff(s, passed);
    return passed < first;
}

/* Each finer grid gets the shortest cutoff that it allows, until even the shortest of all could not
 * pay for the grid. */
static void try_finer_grids(search *s, const tes_ewald_cost *cost, const tes_ewald_params *ewald,
                            priced_mesh *best)
{
    const double longest = s->model->nb_set[s->nb_set].settings.cutoff;
    const double shortest = TES_SHORTEST_COULOMB_SHARE * longest;
    set_cutoff(s, longest);
    const double widest = widest_spacing(s);
    for (double spacing = widest; spacing > TES_SHORTEST_COULOMB_SHARE * widest / 2;) {
        const grid_shape grid = grid_within(s, spacing);
        if (price(cost, *ewald, grid, s->order, shortest).cost >= best->cost) return;
        spacing = grid.spacing * SPACING_RATIO;
        if (!lower_cutoff(s, grid, CUTOFF_STEP * longest, shortest)) continue;
        const priced_mesh found = price(cost, *ewald, grid, s->order, s->cutoff);
        if (found.cost < best->cost) *best = found;
    }
}

bool tes_shorten_esp_cutoff(const tes_model *model, const tes_ewald_cost *cost, bool single,
                            tes_ewald_params *ewald)
{
    const double longest = model->nb_set[ewald->nb_set].settings.cutoff;
    const grid_shape grid = {{ewald->size[0], ewald->size[1], ewald->size[2]}, ewald->spacing};
    const int first_order = ewald->window.order;
    priced_mesh best = price(cost, *ewald, grid, first_order, longest);
    best.cost *= 1 - cost->least_gain;
    if (price(cost, *ewald, grid, first_order, TES_SHORTEST_COULOMB_SHARE * longest).cost >=
        best.cost)
        return false;

    search *s = search_like(model, ewald, single);
    for (int order = first_order; order <= TES_WINDOW_ORDER; order++) {
        set_order(s, order);
        try_finer_grids(s, cost, ewald, &best);
    }
    set_order(s, best.order);
    set_cutoff(s, best.cutoff);
    const bool is_shorter = best.cutoff < longest && best_on_grid(s, best.grid, single, ewald);
    free(s);
    return is_shorter;
}

void tes_ewald_follow_box(tes_ewald_params *ewald, const tes_model *model)
{
    for (int axis = 0; axis < 3 && ewald->spacing > 0; axis++) {
        const int size = points_for(planned_length(model, axis) * (1 - 1e-9), ewald->spacing,
                                    ewald->window.order);
        if (size > ewald->size[axis] || size <= 0.8 * ewald->size[axis]) ewald->size[axis] = size;
    }
    if (ewald->levels.count) tes_fit_levels(ewald, model);
}
