/* The run plan: everything that is decided before the atoms are distributed. A simulation and a
 * projection both start from it. Local. */
#ifndef TES_PLAN_RUN_PLAN_H
#define TES_PLAN_RUN_PLAN_H

#include "decomp/mesh/split.h"
#include "decomp/mpi/rank_grid.h"
#include "kernels/pair_list.h"
#include "plan/list_tuning.h"
#include "setup/options.h"

typedef struct {
    bool is_gpu;
    bool is_rehearsed; /**< Whether one process stands for all the ranks. */
    size_t real_bytes;
    int ranks, per_node;
    tes_link link[TES_LINK_KINDS];
} tes_machine;

/** A nonbonded set can have a mesh of charges and one of dispersion. */
enum { TES_MESHES = 2 * TES_NB_SETS };

/** A run plan is plain data, so that it can be broadcast. */
typedef struct {
    tes_machine machine;
    tes_pair_rule rule[TES_NB_SETS];
    tes_mesh_kind mesh_kind;
    int meshes;
    tes_ewald_params ewald[TES_MESHES];
    int mesh_every; /**< The steps from one impulse of the meshes to the next; 1 without any. */
    int slabs;      /**< Of every mesh; see tes_mesh_split. */
    tes_list_tuning list_tuning; /**< Before any motion has been seen. */
    tes_list_layout list_layout;
    tes_rank_grid grid;
    bool exchanges; /**< Whether steps send messages. */
    /** Whether to round otherwise than a lone run, where that is less work for a shared GPU. */
    bool saves_work;
    bool mesh_leads;    /**< Whether the mesh's chain of kernels takes longer than the pairs. */
    bool cvs_run_aside; /**< Whether there are collective variables, on a stream of their own. */
    tes_top_route top_route;
    bool holds_back_pairs; /**< For both, see tes_mesh_split. */
    bool deterministic, loopback, balances, overlaps, uses_graphs;
    /** What a simulation has settled on. Auto where no message really travels. */
    tes_transport_kind transport;
} tes_run_plan;

/** Fills in the precision and the links. `per_node` holds unless the options say otherwise. */
TES_NODISCARD tes_status tes_describe_machine(const tes_options *options, bool is_gpu, int ranks,
                                              int per_node, tes_machine *machine, tes_error *err);

/** Whether the model's lengths are within the range of fixed-point positions. */
bool tes_suits_mixed_precision(const tes_model *model);

/** Chooses the run plan. With `dt` 0 nothing moves. A model that does not suit mixed precision gets
 *  double. */
TES_NODISCARD tes_status tes_choose_run_plan(const tes_model *model, const tes_options *options,
                                             const tes_machine *machine, double dt,
                                             tes_run_plan *plan, tes_error *err);

/** How far the halo has to reach, in nm, unless a bonded term needs more. */
double tes_plan_halo_distance(const tes_model *model, const tes_run_plan *plan);

tes_mesh_split tes_plan_mesh_split(const tes_model *model, const tes_run_plan *plan, int mesh);

/** How the ranks share the meshes. Never auto. */
tes_strategy tes_plan_mesh_strategy(const tes_run_plan *plan);

/** Whether the pair kernel leaves some multiprocessors to the mesh's messages. */
bool tes_plan_reserves(const tes_run_plan *plan);

/** Whether there is a top grid that travels on a stream of its own. */
bool tes_plan_sums_top_grid(const tes_run_plan *plan);

/** As --mesh-strategy has it. */
const char *tes_strategy_name(tes_strategy strategy);

/** "direct", "nccl" or "mpi", or NULL where no message really travels. */
const char *tes_plan_transport_name(const tes_run_plan *plan);

/** Refuses meshes that are too large for a rank, and levels that are too coarse for their mesh. */
TES_NODISCARD tes_status tes_check_meshes(const tes_run_plan *plan, tes_error *err);

/** Renews the pair rules, after the model's cutoffs that are not periodic have changed. */
void tes_plan_follow_cutoffs(tes_run_plan *plan, const tes_model *model);

#endif
