/* The division of the box into one brick per rank, in fractional coordinates. All local. */
#ifndef TES_DECOMP_DOMAIN_H
#define TES_DECOMP_DOMAIN_H

#include "physics/box.h"

/** Ranks are numbered with the last axis fastest. */
typedef struct {
    tes_box box;
    int bricks[3];
    int rank, ranks;
    int place[3];
} tes_domain;

/** The rank grid with the least halo, for halos `reach` nm thick. */
void tes_choose_bricks(const tes_box *box, int ranks, double reach, int bricks[3]);

tes_domain tes_domain_make(const tes_box *box, const int bricks[3], int rank);

/** Whether an axis has several bricks. Along any other, the pair list holds the periodic images. */
bool tes_domain_splits(const tes_domain *domain, int axis);

/** The fractional coordinate at which a brick starts. `place` may lie in a periodic image. */
double tes_domain_wall(const tes_domain *domain, int axis, int place);

/** The rank at a place, which may lie in a periodic image. */
int tes_domain_rank_at(const tes_domain *domain, const int place[3]);

#endif
