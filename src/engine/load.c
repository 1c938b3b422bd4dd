#include "engine/load.h"

static void add(tes_traffic *sum, tes_traffic more)
{
    sum->bytes += more.bytes;
    sum->messages += more.messages;
}

void tes_load_message(const tes_layout *layout, tes_flow flow, int from, int to, double reals,
                      tes_load *loads)
{
    const bool near = tes_node_of(&layout->grid, from) == tes_node_of(&layout->grid, to);
    const int link = near ? TES_WITHIN_NODE : TES_BETWEEN_NODES;
    const tes_traffic message = {reals * (double)layout->machine.real_bytes, reals > 0};
    add(&loads[from].sent[flow][link], message);
    add(&loads[to].received[flow][link], message);
}

static void load_brick(const tes_layout *layout, const tes_mesh_split *split,
                       const tes_domain *domain, tes_load *loads)
{
    const tes_brick brick = tes_brick_of(split, domain);
    tes_load *own = &loads[domain->rank];
    own->brick_points += (double)tes_brick_points(&brick);
    if (split->slabs == 0) {
        own->transformed_points = own->brick_points;
        return;
    }
    for (tes_overlap run = {0}; tes_next_overlap(split, &brick, &run);) {
        const int holder = tes_slab_holder(split, domain->ranks, run.slab);
        const double points = (double)tes_brick_row(&brick, run.planes, 0);
        loads[holder].piece_points += points;
        tes_load_message(layout, TES_FLOW_PIECES, domain->rank, holder, points, loads);
    }
}

static void load_slab(const tes_layout *layout, const tes_mesh_split *split, int slab,
                      tes_load *loads)
{
    const int ranks = layout->machine.ranks, holder = tes_slab_holder(split, ranks, slab);
    const int planes = tes_slab_share(split, 0, slab).count;
    const int rows = tes_slab_share(split, 1, slab).count;
    /* Two of the three axes are transformed in planes. */
    loads[holder].transformed_points +=
        (2.0 * planes * split->size[1] + (double)rows * split->size[0]) / 3 * split->size[2];
    for (int other = 0; other < split->slabs && planes > 0; other++)
        tes_load_message(layout, TES_FLOW_TRANSPOSE, holder, tes_slab_holder(split, ranks, other),
                         2 * (double)tes_transposed_modes(split, slab, other), loads);
}

void tes_load_mesh(const tes_model *model, const tes_layout *layout, const tes_domain *domain,
                   tes_load *loads)
{
    for (int mesh = 0; mesh < layout->meshes; mesh++) {
        const tes_mesh_split split = tes_layout_split(model, layout, mesh);
        for (int rank = 0; rank < domain->ranks; rank++) {
            const tes_domain seen = tes_domain_of(domain, rank);
            load_brick(layout, &split, &seen, loads);
        }
        for (int slab = 0; slab < split.slabs; slab++) load_slab(layout, &split, slab, loads);
    }
}

tes_traffic tes_load_traffic(const tes_model *model, const tes_layout *layout, const tes_load *load)
{
    tes_traffic traffic = {0};
    if (!layout->exchanges) return traffic;
    for (int flow = 0; flow < TES_FLOWS; flow++)
        for (int link = 0; link < TES_LINK_KINDS; link++) {
            add(&traffic, load->sent[flow][link]);
            add(&traffic, load->received[flow][link]);
        }
    if (model->controls.recentre_every) add(&traffic, (tes_traffic){3 * sizeof(double), 1});
    if (model->formulae.ties.count > 0)
        add(&traffic, (tes_traffic){(double)sizeof(tes_dvec) * model->formulae.centres *
                                        (double)tes_model_copy_count(model),
                                    1});
    if (layout->slabs == 0)
        add(&traffic,
            (tes_traffic){load->brick_points * (double)layout->machine.real_bytes, layout->meshes});
    return traffic;
}
