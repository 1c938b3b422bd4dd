#include "model/scheme_choice.h"

#include <stdlib.h>

#include "model/esp.h"
#include "model/mesh_error.h"

/* Against converged sums for proteins, DNA, ions in water, a slab and a molten salt, ESP's error is
 * up to this much nearer its estimate than PME's is. */
static const double CALIBRATION = 1.2;

/* A crystal's error is that of a few wave vectors, which no estimate for a liquid sees. ESP is the
 * more accurate there only if its estimate is far below PME's. These bound the factors tried. */
enum { LEAST_CRYSTAL_MARGIN = 16, MOST_CRYSTAL_MARGIN = 128 };

/* The bandwidths tried. A window's is per point of its width. */
enum { SPLITS = 49, WINDOWS = 9, SPACINGS = 100, LOWEST_ORDER = 4 };
static const double LOWEST_SPLIT_C = 5, SPLIT_C_STEP = 0.25;
static const double LOWEST_WINDOW_C = 2, WINDOW_C_STEP = 0.1;
static const double SPACING_RATIO = 0.98;

typedef struct {
    const tes_model *model;
    int layer;
    double allowed;
    tes_spectrum spectrum[SPLITS];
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
    return CALIBRATION * tes_force_error(s->model, s->layer, error) / s->allowed;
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
    for (int split = 0; split < SPLITS && s->spectrum[split].band * spacing <= TES_PI; split++) {
        if (excess_of(s, s->cut[split]) > 1) continue;
        const tes_planes planes =
            tes_planes_of(s->model, s->layer, &s->spectrum[split], -1, spacing);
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
        const double spacing = TES_PI / s->spectrum[0].band * pow(SPACING_RATIO, step);
        if (best_at(s, spacing).excess <= 1) return spacing;
    }
    return 0;
}

/* In picoseconds of an H100, for each step. */
static double cost_of(const tes_scheme *scheme, const tes_model *model)
{
    const double points = (double)scheme->size[0] * scheme->size[1] * scheme->size[2];
    return (double)model->atoms * (50 + 0.7 * pow(scheme->window.order, 3)) + 40 * points;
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

/* False if no grid is fine enough for this order. */
static bool best_of_order(search *s, int order, bool single, tes_scheme *scheme)
{
    s->order = order;
    for (int window = 0; window < WINDOWS; window++) {
        const tes_window tables = tes_esp_window(order, window_c(s, window));
        s->aliases[window] = tes_aliases_of(&tables);
    }
    const double widest = widest_spacing(s);
    if (widest == 0) return false;

    int size[3];
    double spacing = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double length = planned_length(s->model, axis);
        size[axis] = points_for(length, widest, order);
        spacing = fmax(spacing, length / size[axis]);
    }
    const candidate best = best_at(s, spacing);
    if (best.excess > 1) return false;
    *scheme = tes_scheme_esp(s->model->layer[s->layer].settings.cutoff, best.split_c, order,
                             best.window_c, single);
    scheme->layer = s->layer;
    scheme->spacing = spacing;
    for (int axis = 0; axis < 3; axis++) scheme->size[axis] = size[axis];
    return true;
}

/* Replaces `best` with the cheapest ESP scheme that is `margin` times as accurate, if that costs
 * less than `cost`, and says whether it did. */
static bool improve(const tes_model *model, bool single, double margin, double cost,
                    tes_scheme *best)
{
    search *s = tes_allocate(1, sizeof *s);
    s->model = model;
    s->layer = best->layer;
    const double cutoff = model->layer[s->layer].settings.cutoff;
    s->allowed = tes_force_error(model, s->layer, tes_scheme_error(model, best)) / margin;
    for (int split = 0; split < SPLITS; split++) {
        s->spectrum[split] = tes_esp_spectrum(split_c(split), cutoff);
        s->cut[split] = tes_split_error(tes_esp_tail(split_c(split)), cutoff);
    }
    bool improved = false;
    for (int order = LOWEST_ORDER; order <= TES_WINDOW_ORDER; order++) {
        tes_scheme scheme;
        if (!best_of_order(s, order, single, &scheme) || cost_of(&scheme, model) >= cost) continue;
        *best = scheme;
        cost = cost_of(best, model);
        improved = true;
    }
    free(s);
    return improved;
}

tes_status tes_choose_scheme(const tes_model *model, int layer, tes_mesh_kind kind, bool single,
                             tes_scheme *scheme, tes_error *err)
{
    const tes_layer *own = &model->layer[layer];
    *scheme = tes_scheme_pme(model, layer, single);
    const bool keep = own->settings.mesh.alpha != 0 || own->settings.method == TES_EWALD;
    /* Each part on its own depends on the split. */
    const bool is_part = own->settings.no_direct || own->settings.no_reciprocal;
    if (kind == TES_MESH_ESP && is_part)
        return TES_FAIL(
            err, TES_EINPUT,
            "--mesh esp needs both the direct and the reciprocal part of a NonbondedForce");
    if (kind == TES_MESH_PME || (kind == TES_MESH_AUTO && (keep || is_part)) ||
        own->charge.squares == 0)
        return TES_OK;
    if (model->structure.is_crystal) {
        for (int margin = MOST_CRYSTAL_MARGIN; margin >= LEAST_CRYSTAL_MARGIN; margin /= 2)
            if (improve(model, single, margin, cost_of(scheme, model), scheme)) return TES_OK;
        if (kind == TES_MESH_AUTO) return TES_OK;
    }
    const double cost = kind == TES_MESH_ESP ? INFINITY : cost_of(scheme, model);
    if (!improve(model, single, 1, cost, scheme) && kind == TES_MESH_ESP)
        return TES_FAIL(
            err, TES_EINPUT,
            "--mesh esp cannot match the accuracy of this System's PME; use --mesh auto");
    return TES_OK;
}

bool tes_scheme_follow_box(tes_scheme *scheme, const tes_model *model)
{
    bool changed = false;
    for (int axis = 0; axis < 3 && scheme->spacing > 0; axis++) {
        const int size = points_for(planned_length(model, axis) * (1 - 1e-9), scheme->spacing,
                                    scheme->window.order);
        if (size <= scheme->size[axis] && size > 0.8 * scheme->size[axis]) continue;
        scheme->size[axis] = size;
        changed = true;
    }
    return changed;
}
