#include "plan/load.h"

#include "decomp/mesh/solver.h"
#include "plan/many_body_load.h"

static void add(tes_traffic *sum, tes_traffic more)
{
    sum->bytes += more.bytes;
    sum->messages += more.messages;
}

void tes_load_message(const tes_run_plan *plan, tes_flow flow, int from, int to, double reals,
                      tes_load *loads)
{
    const bool near = tes_node_of(&plan->grid, from) == tes_node_of(&plan->grid, to);
    const int link = near ? TES_WITHIN_NODE : TES_BETWEEN_NODES;
    const tes_traffic message = {reals * (double)plan->machine.real_bytes, reals > 0};
    add(&loads[from].sent[flow][link], message);
    add(&loads[to].received[flow][link], message);
}

typedef struct {
    const tes_run_plan *plan;
    tes_load *loads;
} mesh_loads;

static void enter_message(void *context, tes_flow flow, int from, int to, double reals)
{
    const mesh_loads *all = context;
    tes_load_message(all->plan, flow, from, to, reals, all->loads);
}

static void enter_sum(void *context, int rank, double reals)
{
    const mesh_loads *all = context;
    add(&all->loads[rank].mesh_sums,
        (tes_traffic){reals * (double)all->plan->machine.real_bytes, 1});
}

static void enter_work(void *context, int rank, double transformed_points, double piece_points)
{
    tes_load *load = &((mesh_loads *)context)->loads[rank];
    load->transformed_points += transformed_points;
    load->piece_points += piece_points;
}

void tes_load_mesh(const tes_model *model, const tes_run_plan *plan, const tes_domain *domain,
                   tes_load *loads)
{
    const tes_mesh_meter meter = {enter_message, enter_sum, enter_work, &(mesh_loads){plan, loads}};
    for (int mesh = 0; mesh < plan->meshes; mesh++) {
        const tes_mesh_split split = tes_plan_mesh_split(model, plan, mesh);
        for (int rank = 0; rank < domain->ranks; rank++) {
            const tes_domain seen = tes_domain_of(domain, rank);
            const tes_brick brick = tes_brick_of(&split, &seen);
            loads[rank].brick_points += (double)tes_brick_points(&brick);
        }
        tes_mesh_solver_for(&split)->traffic(&split, domain, &meter);
    }
}

/* A rank's even share of the atoms, with a halo that is half of the shell around its brick. That
 * is enough to tell how much of the links is left for the mesh. */
static tes_load even_load(const tes_model *model, const tes_run_plan *plan,
                          const tes_domain *domain)
{
    enum { HALO_PEERS = 13 };
    static const double OFF_NODE = 0.75;
    const tes_machine *machine = &plan->machine;
    double widened = 1;
    for (int axis = 0; axis < 3; axis++)
        if (domain->split[axis])
            widened *= 1 + 2 * tes_plan_halo_distance(model, plan) * domain->bricks[axis] /
                               tes_box_height(&model->box, axis);
    tes_load load = {.atoms = (double)model->atoms / domain->ranks};
    load.ghosts = load.atoms * (widened - 1) / 2;
    const double far = machine->ranks > machine->per_node ? OFF_NODE : 0;
    for (int kind = 0; kind < TES_LINK_KINDS; kind++) {
        const double share = kind == TES_BETWEEN_NODES ? far : 1 - far;
        load.sent[TES_FLOW_HALO][kind] = load.received[TES_FLOW_HALO][kind] =
            (tes_traffic){share * load.ghosts * (double)(TES_POINT_REALS * machine->real_bytes),
                          share * tes_min(domain->ranks - 1, HALO_PEERS)};
    }
    return load;
}

tes_load *tes_even_loads(const tes_model *model, const tes_run_plan *plan, const tes_domain *domain)
{
    tes_load *loads = tes_allocate((size_t)domain->ranks, sizeof *loads);
    const tes_load even = even_load(model, plan, domain);
    for (int rank = 0; rank < domain->ranks; rank++) loads[rank] = even;
    tes_load_mesh(model, plan, domain, loads);
    return loads;
}

tes_traffic tes_load_traffic(const tes_model *model, const tes_run_plan *plan, const tes_load *load)
{
    tes_traffic traffic = {0};
    if (!plan->exchanges) return traffic;
    const bool has_levels = tes_plan_mesh_strategy(plan) == TES_STRATEGY_MULTILEVEL;
    tes_traffic mesh = load->mesh_sums;
    for (int flow = 0; flow < TES_FLOWS; flow++)
        for (int link = 0; link < TES_LINK_KINDS; link++) {
            tes_traffic *sum = flow == TES_FLOW_HALO ? &traffic : &mesh;
            add(sum, load->sent[flow][link]);
            /* Levels send no potential back. */
            if (flow == TES_FLOW_HALO || !has_levels) add(sum, load->received[flow][link]);
        }
    if (model->controls.com_removal_every) add(&traffic, (tes_traffic){3 * sizeof(double), 1});
    if (model->formulae.centroid_terms.count > 0)
        add(&traffic, (tes_traffic){(double)sizeof(tes_dvec) * model->formulae.centres *
                                        (double)tes_model_copy_count(model),
                                    1});
    add(&traffic, tes_many_body_traffic(model, plan));
    const tes_cvs *cvs = &model->formulae.cvs;
    const double cv_sums =
        (cvs->shared_sums + 3.0 * cvs->centres) * (plan->deterministic ? TES_LIMBS : 1);
    if (cv_sums > 0)
        add(&traffic,
            (tes_traffic){sizeof(double) * cv_sums * (double)tes_model_copy_count(model), 1});
    add(&traffic, (tes_traffic){mesh.bytes / plan->mesh_every, mesh.messages / plan->mesh_every});
    return traffic;
}
