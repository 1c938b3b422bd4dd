#include "engine/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decomp/local.h"
#include "engine/forecast.h"
#include "model/rule.h"

/* The atoms on an H100 whose pairs take as long as the mesh's chain. */
enum { FEW_ALONE = 150000, FEW_WITH_MESSAGES = 350000 };

/* Stated, not measured: NCCL over an H100's NVLink, and over a 400 Gb/s port for each GPU. */
static const tes_link USUAL_LINKS[TES_LINK_KINDS] = {{10e-6, 0.5e-6, 1 / 300e9},
                                                     {20e-6, 1e-6, 1 / 40e9}};

/* Keeps every count of reals on a rank, complex ones too, within 32 bits. */
static const double MOST_POINTS_PER_RANK = 1e9;

tes_status tes_describe_machine(const tes_options *options, bool is_gpu, int ranks, int per_node,
                                tes_machine *machine, tes_error *err)
{
    const bool mixed = is_gpu && options->precision != TES_PRECISION_DOUBLE;
    *machine = (tes_machine){
        .is_gpu = is_gpu,
        .real_bytes = mixed ? sizeof(float) : sizeof(double),
        .ranks = ranks,
        .per_node = options->ranks_per_node ? tes_min(options->ranks_per_node, ranks) : per_node,
    };
    for (int kind = 0; kind < TES_LINK_KINDS; kind++)
        machine->link[kind] =
            options->link[kind].per_byte > 0 ? options->link[kind] : USUAL_LINKS[kind];
    if (ranks % machine->per_node != 0)
        return TES_FAIL(err, TES_EINPUT, "--ranks-per-node %d does not divide the %d ranks",
                        machine->per_node, ranks);
    return TES_OK;
}

double tes_layout_halo_distance(const tes_model *model, const tes_layout *layout)
{
    return tes_model_cutoff(model) + layout->pace.outer.width;
}

static tes_status choose_grid(const tes_model *model, const tes_options *options,
                              tes_layout *layout, tes_error *err)
{
    const int ranks = layout->machine.ranks, *forced = options->bricks;
    if (forced[0] && (double)forced[0] * forced[1] * forced[2] != ranks)
        return TES_FAIL(err, TES_EINPUT,
                        "--rank-grid %dx%dx%d does not fit the %d ranks of this job", forced[0],
                        forced[1], forced[2], ranks);
    if (model->atoms / ranks > TES_MOST_ATOMS_PER_RANK)
        return TES_FAIL(err, TES_EINPUT, "a rank holds at most %d atoms; use more ranks",
                        TES_MOST_ATOMS_PER_RANK);
    /* Moving walls crowd into the matter, so vacuum does not count. */
    const double reach = fmax(tes_layout_halo_distance(model, layout), 0.5);
    double extent[3];
    for (int axis = 0; axis < 3; axis++)
        extent[axis] = tes_box_height(&model->box, axis) * model->structure.filled[axis] / reach;
    layout->grid = tes_choose_rank_grid(extent, ranks, layout->machine.per_node, forced);
    return TES_OK;
}

tes_mesh_split tes_layout_split(const tes_model *model, const tes_layout *layout, int mesh)
{
    const tes_scheme *scheme = &layout->scheme[mesh];
    const double margin = model->convoy_radius + tes_pace_travel(&layout->pace);
    return (tes_mesh_split){.size = {scheme->size[0], scheme->size[1], scheme->size[2]},
                            .order = scheme->window.order,
                            .margin = margin * (model->controls.barostat.kind ? TES_BOX_MARGIN : 1),
                            .slabs = layout->slabs};
}

tes_status tes_check_meshes(const tes_layout *layout, tes_error *err)
{
    const double parts = tes_max(layout->slabs, 1);
    for (int mesh = 0; mesh < layout->meshes; mesh++) {
        const int *size = layout->scheme[mesh].size;
        if (fmax(ceil(size[0] / parts) * size[1], ceil(size[1] / parts) * size[0]) * size[2] >
            MOST_POINTS_PER_RANK)
            return TES_FAIL(
                err, TES_EINPUT,
                "the mesh of %d x %d x %d points is past the limit of %g for each rank; "
                "use slabs on more ranks, a smaller box or a larger ewaldTolerance",
                size[0], size[1], size[2], MOST_POINTS_PER_RANK);
    }
    return TES_OK;
}

/* A chain that hides behind the pairs still counts a little, since the links may be slower. */
static double mesh_cost(const tes_model *model, const tes_layout *layout, const tes_domain *domain)
{
    tes_error unused;
    if (tes_check_meshes(layout, &unused) != TES_OK) return INFINITY;
    tes_load *loads = tes_allocate((size_t)domain->ranks, sizeof *loads);
    for (int rank = 0; rank < domain->ranks; rank++)
        loads[rank].atoms = (double)model->atoms / domain->ranks;
    tes_load_mesh(model, layout, domain, loads);
    const tes_forecast forecast = tes_forecast_step(model, layout, loads);
    free(loads);
    return forecast.step + forecast.mesh_chain / 10;
}

/* The next lower count that is the least for the thickness of its thickest slab. */
static int fewer_slabs(int slabs, int planes)
{
    if (slabs <= 1) return slabs - 1;
    const int thickest = tes_max((planes + slabs - 2) / (slabs - 1), 1);
    return (planes + thickest - 1) / thickest;
}

/* Tries the most slabs that have any work, fewer and fewer, and at last `fewest`. */
static int cheapest_slabs(const tes_model *model, tes_layout layout, int fewest)
{
    tes_domain domain = tes_domain_make(&model->box, layout.grid.bricks, layout.loopback);
    int *slabs = &layout.slabs;
    const int planes = tes_max(layout.scheme[0].size[0], layout.scheme[0].size[1]);
    int best = tes_min(domain.ranks, planes);
    double least = INFINITY;
    for (*slabs = best; *slabs >= fewest; *slabs = fewer_slabs(*slabs, planes)) {
        const double cost = mesh_cost(model, &layout, &domain);
        if (cost >= least) continue;
        least = cost;
        best = *slabs;
    }
    tes_domain_free(&domain);
    return best;
}

static tes_status choose_split(const tes_model *model, const tes_options *options,
                               tes_layout *layout, tes_error *err)
{
    const bool replicated = options->strategy == TES_STRATEGY_REPLICATED;
    if (options->slabs && replicated)
        return TES_FAIL(err, TES_EINPUT, "--slabs does not go with --mesh-strategy replicated");
    if (options->slabs > layout->machine.ranks)
        return TES_FAIL(err, TES_EINPUT, "--slabs %d is more than the %d ranks", options->slabs,
                        layout->machine.ranks);

    /* A rank on its own has the whole mesh, whatever that is called. */
    const bool sliced = options->strategy == TES_STRATEGY_SLABS || options->loopback;
    if (layout->exchanges && layout->meshes > 0 && !replicated)
        layout->slabs = options->slabs ? options->slabs : cheapest_slabs(model, *layout, sliced);
    return tes_check_meshes(layout, err);
}

static void add_mesh(const tes_model *model, const tes_scheme *scheme, tes_layout *layout)
{
    const tes_layer *layer = &model->layer[scheme->layer];
    if (!layer->settings.no_reciprocal &&
        (layer->varies || tes_scheme_sources(scheme, model)->squares > 0))
        layout->scheme[layout->meshes++] = *scheme;
}

static tes_status choose_layer(const tes_model *model, tes_mesh_kind kind, int layer,
                               tes_layout *layout, tes_error *err)
{
    const tes_nonbonded *settings = &model->layer[layer].settings;
    const bool single = layout->machine.real_bytes == sizeof(float),
               has_mesh = settings->method >= TES_EWALD;
    tes_scheme charges, dispersion = {0};
    if (has_mesh) {
        TES_TRY(tes_choose_scheme(model, layer, kind, single, &charges, err));
        add_mesh(model, &charges, layout);
    }
    if (settings->method == TES_LJPME) {
        dispersion = tes_scheme_ljpme(model, layer);
        add_mesh(model, &dispersion, layout);
    }
    layout->rule[layer] = tes_make_rule(settings, has_mesh ? &charges.split : NULL,
                                        dispersion.spectrum.alpha, single);
    return TES_OK;
}

/* The time to compile them grows faster than their number. */
static tes_status check_formulae(const tes_model *model, tes_error *err)
{
    enum { MOST_OPERATIONS = 20000 };
    if (model->formulae.code.step.count <= MOST_OPERATIONS) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "the distinct expressions and their derivatives come to %" PRId64
                    " operations, but the limit on a GPU is %d; join forces that differ only in "
                    "their constants, or use --device cpu",
                    model->formulae.code.step.count, MOST_OPERATIONS);
}

tes_status tes_choose_layout(const tes_model *model, const tes_options *options,
                             const tes_machine *machine, double dt, tes_layout *layout,
                             tes_error *err)
{
    const bool exchanges = machine->ranks > 1 || options->loopback;
    /* Such a step has nothing to run side by side, and a graph with branches is slower. */
    const bool is_one_chain = model->ellipsoids.is_rigid && !exchanges;
    *layout = (tes_layout){
        .machine = *machine,
        .mesh_kind = options->mesh,
        .exchanges = exchanges,
        .deterministic = options->deterministic,
        .loopback = options->loopback,
        .balances = machine->ranks > 1 && !options->no_balance,
        .overlaps = machine->is_gpu && !options->no_overlap && !is_one_chain,
        .records = machine->is_gpu && !options->no_graphs,
    };
    if (machine->is_gpu) TES_TRY(check_formulae(model, err));
    for (int layer = 0; layer < model->layers; layer++)
        TES_TRY(choose_layer(model, options->mesh, layer, layout, err));
    layout->mesh_leads =
        layout->overlaps && layout->meshes > 0 &&
        model->atoms / machine->ranks < (exchanges ? FEW_WITH_MESSAGES : FEW_ALONE);
    layout->pace = tes_pace_make(model, layout->rule, dt, machine->real_bytes == sizeof(double));
    TES_TRY(choose_grid(model, options, layout, err));
    return choose_split(model, options, layout, err);
}
