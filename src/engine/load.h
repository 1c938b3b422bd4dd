/* What each rank holds, computes and sends in a step, counted without running it. All local. */
#ifndef TES_ENGINE_LOAD_H
#define TES_ENGINE_LOAD_H

#include "engine/layout.h"
#include "model/backend.h"

/** Each of these exchanges runs twice in a step: out, and back again. */
typedef enum { TES_FLOW_HALO, TES_FLOW_PIECES, TES_FLOW_TRANSPOSE, TES_FLOWS } tes_flow;

typedef struct {
    double atoms, ghosts;
    double brick_points, piece_points, transformed_points; /**< Of all meshes. */
    /** On the way out. */
    tes_traffic sent[TES_FLOWS][TES_LINK_KINDS], received[TES_FLOWS][TES_LINK_KINDS];
} tes_load;

/** Enters one message in the loads of both its ranks. */
void tes_load_message(const tes_layout *layout, tes_flow flow, int from, int to, double reals,
                      tes_load *loads);

/** Adds the meshes to every rank's load. */
void tes_load_mesh(const tes_model *model, const tes_layout *layout, const tes_domain *domain,
                   tes_load *loads);

/** All that one rank sends in a step, as tes_backend counts it. */
tes_traffic tes_load_traffic(const tes_model *model, const tes_layout *layout,
                             const tes_load *load);

#endif
