/* The mesh across ranks. Each spreads into a brick of the grid; bricks are summed into slabs of x
 * planes, transformed, transposed into shares of the y rows, and transformed again. Shares may be
 * uneven or empty. */
#ifndef TES_DECOMP_SLABS_H
#define TES_DECOMP_SLABS_H

#include "decomp/local.h"
#include "pass/mesh.h"

typedef TES_ARRAY(tes_message) tes_messages;

typedef struct {
    tes_fft_shape shape;
    int first_row;

    tes_piece *piece;
    int pieces, piece_points;
    void *buffer; /**< For the pieces, and for the transpose. */
    tes_messages charges, potential, as_pieces;
    tes_messages as_planes, as_rows;
} tes_slabs;

/** The grid points that a rank's atoms can touch, if they stay within `margin` nm of its brick. */
tes_brick tes_brick_of(const tes_domain *domain, const int size[3], int order, double margin);

/** Plans the exchanges and makes the arrays of `shape`. `grid` has its brick's arrays. On one rank
 *  those are the whole grid, and nothing needs exchanging. Local. */
tes_slabs tes_slabs_make(tes_local *local, const tes_grid *grid, double margin);

/* These are collective, and only for a shape that is not whole. */
void tes_slabs_sum_charges(const tes_slabs *slabs, tes_local *local);
void tes_slabs_to_rows(const tes_slabs *slabs, tes_local *local);
void tes_slabs_to_planes(const tes_slabs *slabs, tes_local *local);
void tes_slabs_deal_potential(const tes_slabs *slabs, tes_local *local);

void tes_slabs_free(tes_slabs *slabs);

#endif
