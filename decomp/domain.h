/* The division of the box into one brick per rank, in fractional coordinates. All local.
 *
 * Walls are staggered: the box is cut into slices along the first axis, each slice into columns by
 * walls of its own, and each column into bricks likewise. */
#ifndef TES_DECOMP_DOMAIN_H
#define TES_DECOMP_DOMAIN_H

#include "pass/migrate.h"

/** All the bricks, as seen from one. Ranks are numbered with the last axis fastest. */
typedef struct {
    tes_box box;
    int bricks[3];
    /** Whether images along an axis arrive as ghosts. Otherwise the pair list holds them. */
    bool split[3];
    double *wall; /**< [rank][axis]: where each brick starts. */
    int rank, ranks;
    int place[3]; /**< May lie in a periodic image. */
} tes_domain;

/** With even walls, seen from rank 0. `loopback` splits even the axes that have one brick. */
tes_domain tes_domain_make(const tes_box *box, const int bricks[3], bool loopback);

/** The same bricks, with the same array of walls, seen from another. */
tes_domain tes_domain_of(const tes_domain *domain, int rank);

/** Whether any axis is split, so that steps send messages. */
bool tes_domain_exchanges(const tes_domain *domain);

/** Where the brick at `place` along an axis starts, within this one's slice and column. */
double tes_domain_wall(const tes_domain *domain, int axis, int place);

/** The rank at a place, which may lie in a periodic image. */
int tes_domain_rank_at(const tes_domain *domain, const int place[3]);

/** For tes_owner() on the host. */
tes_walls tes_domain_walls(const tes_domain *domain);

/** Releases the walls, of every view. Accepts a zeroed domain. */
void tes_domain_free(tes_domain *domain);

#endif
