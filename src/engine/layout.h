/* Everything that is decided before the atoms are dealt out. A simulation and a plan both start
 * from it. Local. */
#ifndef TES_ENGINE_LAYOUT_H
#define TES_ENGINE_LAYOUT_H

#include "decomp/mesh_split.h"
#include "decomp/rank_grid.h"
#include "engine/options.h"
#include "engine/pace.h"

typedef struct {
    bool is_gpu;
    size_t real_bytes;
    int ranks, per_node;
    tes_link link[TES_LINK_KINDS];
} tes_machine;

/** A layer can have a mesh of charges and one of dispersion. */
enum { TES_MESHES = 2 * TES_LAYERS };

/** Plain data, so that it can be broadcast. */
typedef struct {
    tes_machine machine;
    tes_pair_rule rule[TES_LAYERS];
    tes_mesh_kind mesh_kind;
    int meshes;
    tes_scheme scheme[TES_MESHES];
    int slabs;     /**< Of every mesh; see tes_mesh_split. */
    tes_pace pace; /**< Before any motion has been seen. */
    tes_rank_grid grid;
    bool exchanges;  /**< Whether steps send messages. */
    bool mesh_leads; /**< Whether the mesh's chain of kernels takes longer than the pairs. */
    bool deterministic, loopback, balances, overlaps, records;
} tes_layout;

/** Fills in the precision and the links. `per_node` holds unless the options say otherwise. */
TES_NODISCARD tes_status tes_describe_machine(const tes_options *options, bool is_gpu, int ranks,
                                              int per_node, tes_machine *machine, tes_error *err);

/** With `dt` 0 nothing moves. */
TES_NODISCARD tes_status tes_choose_layout(const tes_model *model, const tes_options *options,
                                           const tes_machine *machine, double dt,
                                           tes_layout *layout, tes_error *err);

/** What the halo has to show, in nm, unless a bonded term needs more. */
double tes_layout_halo_distance(const tes_model *model, const tes_layout *layout);

tes_mesh_split tes_layout_split(const tes_model *model, const tes_layout *layout, int mesh);

/** Refuses meshes that are too large for a rank. */
TES_NODISCARD tes_status tes_check_meshes(const tes_layout *layout, tes_error *err);

#endif
