#include "plan/run_plan.h"

#include <inttypes.h>

#include "decomp/local.h"
#include "model/ewald/rule.h"
#include "plan/coulomb_cutoff.h"
#include "plan/mesh_strategy.h"

/* The atoms on an H100 whose pairs take as long as the mesh's chain. */
enum { FEW_ALONE = 150000, FEW_WITH_MESSAGES = 350000 };

/* A GPU has 32 hardware queues, and a step with branches takes three. */
enum { MOST_WITH_BRANCHES = 10 };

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

double tes_plan_halo_distance(const tes_model *model, const tes_run_plan *plan)
{
    return fmax(tes_model_halo_cutoff(model), tes_model_widest_set(model)) +
           plan->list_tuning.outer.width;
}

static tes_status choose_grid(const tes_model *model, const tes_options *options,
                              tes_run_plan *plan, tes_error *err)
{
    const int ranks = plan->machine.ranks, *forced = options->bricks;
    if (forced[0] && (double)forced[0] * forced[1] * forced[2] != ranks)
        return TES_FAIL(err, TES_EINPUT,
                        "--rank-grid %dx%dx%d does not fit the %d ranks of this job", forced[0],
                        forced[1], forced[2], ranks);
    if (model->atoms / ranks > TES_MOST_ATOMS_PER_RANK)
        return TES_FAIL(err, TES_EINPUT, "a rank holds at most %d atoms; use more ranks",
                        TES_MOST_ATOMS_PER_RANK);
    /* Moving boundaries crowd into the matter, so vacuum does not count. */
    const double reach = fmax(tes_plan_halo_distance(model, plan), 0.5);
    double extent[3];
    for (int axis = 0; axis < 3; axis++)
        extent[axis] = tes_box_height(&model->box, axis) * model->structure.filled[axis] / reach;
    plan->grid = tes_choose_rank_grid(extent, ranks, plan->machine.per_node, forced);
    return TES_OK;
}

tes_mesh_split tes_plan_mesh_split(const tes_model *model, const tes_run_plan *plan, int mesh)
{
    const tes_ewald_params *ewald = &plan->ewald[mesh];
    const double margin = model->migration_radius + tes_list_tuning_travel(&plan->list_tuning);
    return (tes_mesh_split){.size = {ewald->size[0], ewald->size[1], ewald->size[2]},
                            .order = ewald->window.order,
                            .margin = margin * (model->controls.barostat.kind ? TES_BOX_MARGIN : 1),
                            .slabs = plan->slabs,
                            .levels = ewald->levels.count ? &ewald->levels : NULL,
                            .top_route = plan->top_route,
                            .ranks = &plan->grid,
                            .holds_back_pairs = mesh == 0 && plan->holds_back_pairs};
}

/* The one exchange of levels waits less for a multiprocessor than the pairs would lose. */
bool tes_plan_reserves(const tes_run_plan *plan)
{
    return plan->exchanges && plan->mesh_leads &&
           tes_plan_mesh_strategy(plan) != TES_STRATEGY_MULTILEVEL;
}

bool tes_plan_sums_top_grid(const tes_run_plan *plan)
{
    return tes_plan_mesh_strategy(plan) == TES_STRATEGY_MULTILEVEL &&
           plan->top_route != TES_TOP_IN_EXCHANGE;
}

tes_strategy tes_plan_mesh_strategy(const tes_run_plan *plan)
{
    if (plan->meshes > 0 && plan->ewald[0].levels.count) return TES_STRATEGY_MULTILEVEL;
    return plan->slabs ? TES_STRATEGY_SLABS : TES_STRATEGY_REPLICATED;
}

const char *tes_strategy_name(tes_strategy strategy)
{
    static const char *const NAMES[] = {"auto", "replicated", "slabs", "multilevel"};
    return NAMES[strategy];
}

/* The points of a rank's largest transform, if the ranks share a mesh evenly. */
static double points_per_rank(const tes_run_plan *plan, const tes_ewald_params *ewald)
{
    const int *size = ewald->size;
    if (ewald->levels.count) return (double)size[0] * size[1] * size[2] / plan->machine.ranks;
    const double parts = tes_max(plan->slabs, 1);
    return fmax(ceil(size[0] / parts) * size[1], ceil(size[1] / parts) * size[0]) * size[2];
}

tes_status tes_check_meshes(const tes_run_plan *plan, tes_error *err)
{
    for (const tes_ewald_params *ewald = plan->ewald; ewald < plan->ewald + plan->meshes; ewald++) {
        const int *size = ewald->size;
        if (ewald->levels.is_too_coarse)
            return TES_FAIL(err, TES_EINPUT,
                            "no levels are as accurate as this mesh of %d x %d x %d points; use "
                            "--mesh-strategy slabs, or a larger ewaldTolerance",
                            size[0], size[1], size[2]);
        if (points_per_rank(plan, ewald) > MOST_POINTS_PER_RANK)
            return TES_FAIL(
                err, TES_EINPUT,
                "the mesh of %d x %d x %d points is past the limit of %g for each rank; "
                "use slabs on more ranks, a smaller box or a larger ewaldTolerance",
                size[0], size[1], size[2], MOST_POINTS_PER_RANK);
    }
    return TES_OK;
}

static void add_mesh(const tes_model *model, const tes_ewald_params *ewald, tes_run_plan *plan)
{
    const tes_nb_set *nb_set = &model->nb_set[ewald->nb_set];
    if (!nb_set->settings.no_reciprocal &&
        (nb_set->varies || tes_ewald_sources(ewald, model)->squares > 0))
        plan->ewald[plan->meshes++] = *ewald;
}

static tes_status choose_nb_set(const tes_model *model, tes_mesh_kind kind, int nb_set,
                                tes_run_plan *plan, tes_error *err)
{
    const tes_nonbonded *settings = &model->nb_set[nb_set].settings;
    const bool single = plan->machine.real_bytes == sizeof(float),
               has_mesh = settings->method >= TES_EWALD;
    tes_ewald_params charges, dispersion = {0};
    if (has_mesh) {
        TES_TRY(tes_choose_ewald_params(model, nb_set, kind, single, &charges, err));
        add_mesh(model, &charges, plan);
    }
    if (settings->method == TES_LJPME) {
        dispersion = tes_ewald_ljpme(model, nb_set);
        add_mesh(model, &dispersion, plan);
    }
    plan->rule[nb_set] = tes_make_rule(&model->nb_set[nb_set], has_mesh ? &charges.split : NULL,
                                       dispersion.greens_function.alpha, single);
    return TES_OK;
}

/* Limits the custom forces' operations, since the time to compile grows faster than their
 * number. */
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

/* The limit on terms also keeps periodic cutoffs to 10 nm, past which the coefficients of a mesh's
 * polynomials would underflow. */
bool tes_suits_mixed_precision(const tes_model *model)
{
    return tes_model_cutoff(model) <= TES_LONGEST_MIXED_CUTOFF &&
           model->longest_term <= TES_LONGEST_MIXED_TERM;
}

/* Few atoms leave the GPU idle, and a repartition's launches take as long as with many. So their
 * outer list is wider and lasts longer, and the slowest warp sets the pair kernel's time. */
static void suit_lists_to_few_atoms(const tes_model *model, tes_run_plan *plan)
{
    enum { FILL_A_GPU = 100000, TOO_FEW_CLUSTERS = 12000, SHORT_SEGMENT = 384 };
    static const double WIDEST = 0.6, EXPONENT = 0.25;
    const tes_buffer *outer = &plan->list_tuning.outer;
    if (model->atoms >= FILL_A_GPU || plan->list_tuning.strict || outer->width == 0) return;
    const double width = outer->width * pow((double)FILL_A_GPU / (double)model->atoms, EXPONENT);
    tes_list_tuning_widen(&plan->list_tuning, fmin(round(100 * width) / 100, WIDEST));
    plan->list_layout.has_full_room = true;
    if (model->atoms < TOO_FEW_CLUSTERS && !plan->saves_work)
        plan->list_layout.longest_segment = SHORT_SEGMENT;
}

tes_status tes_choose_run_plan(const tes_model *model, const tes_options *options,
                               const tes_machine *machine, double dt, tes_run_plan *plan,
                               tes_error *err)
{
    const bool exchanges = machine->ranks > 1 || options->loopback;
    /* A step of rigid ellipsoids without messages has nothing to run side by side, and a graph with
     * branches is slower. */
    const bool is_sequential = !exchanges && (model->ellipsoids.is_rigid ||
                                              options->simulations_per_gpu > MOST_WITH_BRANCHES);
    *plan = (tes_run_plan){
        .machine = *machine,
        .mesh_kind = options->mesh,
        .exchanges = exchanges,
        .deterministic = options->deterministic,
        .loopback = options->loopback,
        .balances = machine->ranks > 1 && !options->no_balance,
        .overlaps = machine->is_gpu && !options->no_overlap && !is_sequential,
        .cvs_run_aside = model->formulae.cvs.nodes.count > 0 && !tes_model_has_pair_cvs(model) &&
                         !model->formulae.atm.is_apart,
        .saves_work = machine->is_gpu && !exchanges && options->simulations_per_gpu > 1 &&
                      !options->deterministic,
        .uses_graphs = machine->is_gpu && !options->no_graphs,
    };
    if (!tes_suits_mixed_precision(model)) plan->machine.real_bytes = sizeof(double);
    /* A CV's own forces may be far smaller than the quantum of exact sums in single precision. */
    if (plan->deterministic && tes_model_has_pair_cvs(model))
        plan->machine.real_bytes = sizeof(double);
    if (machine->is_gpu) TES_TRY(check_formulae(model, err));
    const bool prefers_esp =
        options->mesh == TES_MESH_AUTO && options->strategy == TES_STRATEGY_MULTILEVEL;
    for (int nb_set = 0; nb_set < model->nb_sets; nb_set++)
        TES_TRY(choose_nb_set(model, prefers_esp ? TES_MESH_AUTO_WITH_LEVELS : options->mesh,
                              nb_set, plan, err));
    plan->mesh_every = plan->meshes > 0 ? tes_max(options->mesh_every, 1) : 1;
    plan->mesh_leads = plan->overlaps && plan->meshes > 0 &&
                       model->atoms / machine->ranks < (exchanges ? FEW_WITH_MESSAGES : FEW_ALONE);
    const bool exact_lists = options->lists == TES_LISTS_AUTO
                                 ? plan->machine.real_bytes == sizeof(double)
                                 : options->lists == TES_LISTS_EXACT;
    plan->list_tuning = tes_list_tuning_make(model, plan->rule, dt, exact_lists);
    if (machine->is_gpu && !exchanges) suit_lists_to_few_atoms(model, plan);
    TES_TRY(choose_grid(model, options, plan, err));
    TES_TRY(tes_take_stated_coulomb_cutoff(model, options, plan, err));
    TES_TRY(tes_choose_mesh_strategy(model, options, plan, err));
    if (!tes_choose_coulomb_cutoffs(model, options, plan)) return TES_OK;
    return tes_choose_mesh_strategy(model, options, plan, err);
}

const char *tes_plan_transport_name(const tes_run_plan *plan)
{
    if (plan->transport == TES_TRANSPORT_AUTO) return NULL;
    if (plan->transport == TES_TRANSPORT_DIRECT) return "direct";
    return plan->machine.is_gpu ? "nccl" : "mpi";
}

void tes_plan_follow_cutoffs(tes_run_plan *plan, const tes_model *model)
{
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].settings.method < TES_CUTOFF_PERIODIC)
            plan->rule[k] = tes_make_rule(&model->nb_set[k], NULL, 0, false);
}
