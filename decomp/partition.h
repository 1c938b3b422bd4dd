/* What a repartition makes: this rank's atoms, ghosts, terms and neighbour lists. Local. */
#ifndef TES_DECOMP_PARTITION_H
#define TES_DECOMP_PARTITION_H

#include "backend/profile.h"
#include "backend/registry.h"
#include "decomp/claim.h"
#include "decomp/halo.h"
#include "decomp/neighbours.h"
#include "decomp/summed_table.h"
#include "kernels/pass/global_atoms.h"

/** How the ranks share the centres of one scaling unit's groups. */
typedef struct {
    tes_summed_table table;
    int64_t planned_at; /**< The count of migrations then. */
    int32_t *atoms;     /**< In the back end's memory: how many each group of a copy has. */
} tes_shared_centres;

typedef struct {
    tes_local local;
    tes_profile profile;
    tes_halo halo;
    double halo_distance; /**< The neighbour list's reach, or more once a term has needed it. */
    tes_terms terms[TES_SETS];
    tes_global_atoms global_atoms;
    tes_summed_table global_table; /**< Its rows are the copies' global atoms. */
    tes_neighbours neighbours;
    tes_tiling tiling;
    tes_centre *centre; /**< In the back end's memory: room for the scaling groups' centres. */
    tes_shared_centres shared_centres[TES_SCALING_UNITS];

    /* As of the last review, which is where the next steps start. */
    int64_t steps; /**< Since the input State. */
    tes_step_state start_state;

    tes_box start_box;   /**< At the last repartition. */
    tes_box planned_box; /**< What the meshes' sizes and the list tuning were last suited to. */
    tes_box tiled_box;   /**< What the tiles and the ranks' parts of the meshes were suited to. */
    bool has_jumped;     /**< Whether the atoms were put elsewhere since the last repartition. */
    tes_error breakdown; /**< How the last repartition failed, if it did. */

    double imbalance;           /**< Of the ranks' work, at the last repartition. */
    double incurable_imbalance; /**< What was left when the domain boundaries last moved. */
    int64_t next_balancing;     /**< The boundaries stay until this many steps. */
} tes_partition;

/** Starts without atoms. The arguments are borrowed, but for the domain's boundaries. */
void tes_partition_init(tes_partition *partition, MPI_Comm comm, const tes_model *model,
                        const tes_domain *domain, tes_registry *registry);

/** Releases what is not the back end's. Accepts a zeroed one. */
void tes_partition_free(tes_partition *partition);

/** The step's number at the last review, counted like the input State's. */
int64_t tes_partition_step(const tes_partition *partition);

/** Fails as the last repartition did. Nothing can be evaluated after such a failure. */
TES_NODISCARD tes_status tes_check_partition(const tes_partition *partition, tes_error *err);

/** Checks that a model's cutoffs and box are within the limits of the working precision. */
TES_NODISCARD tes_status tes_check_reach(const tes_partition *partition, const tes_model *model,
                                         tes_error *err);

/** What the domain boundaries are moved to make even. */
int64_t tes_partition_work(const tes_partition *partition);

/** Stores the counts that steps take, if repartitions change them. */
void tes_store_step_counts(tes_partition *partition);

/** The terms of a set, as steps count them. */
tes_item_count tes_term_count(const tes_partition *partition, tes_set set);

/** Returns the atoms and the step state to the last repartition. */
void tes_partition_roll_back(tes_partition *partition);

#endif
