#include "decomp/domain.h"

static double volume_with_halo(const tes_box *box, const int bricks[3], double reach)
{
    double volume = 1;
    for (int axis = 0; axis < 3; axis++)
        if (bricks[axis] > 1) volume *= 1 + 2 * reach * bricks[axis] / tes_box_height(box, axis);
    return volume;
}

void tes_choose_bricks(const tes_box *box, int ranks, double reach, int bricks[3])
{
    /* Ties go to the first axis, along which bricks line up with the mesh's slabs. */
    double least = INFINITY;
    for (int a = ranks; a >= 1; a--) {
        if (ranks % a != 0) continue;
        for (int b = ranks / a; b >= 1; b--) {
            if (ranks / a % b != 0) continue;
            const int tried[3] = {a, b, ranks / a / b};
            const double volume = volume_with_halo(box, tried, reach);
            if (volume >= least * (1 - 1e-9)) continue;
            least = volume;
            for (int axis = 0; axis < 3; axis++) bricks[axis] = tried[axis];
        }
    }
}

tes_domain tes_domain_make(const tes_box *box, const int bricks[3], int rank)
{
    return (tes_domain){
        .box = *box,
        .bricks = {bricks[0], bricks[1], bricks[2]},
        .rank = rank,
        .ranks = bricks[0] * bricks[1] * bricks[2],
        .place = {rank / bricks[2] / bricks[1], rank / bricks[2] % bricks[1], rank % bricks[2]},
    };
}

bool tes_domain_splits(const tes_domain *domain, int axis)
{
    return domain->bricks[axis] > 1;
}

double tes_domain_wall(const tes_domain *domain, int axis, int place)
{
    return (double)place / domain->bricks[axis];
}

int tes_domain_rank_at(const tes_domain *domain, const int place[3])
{
    int rank = 0;
    for (int axis = 0; axis < 3; axis++)
        rank = rank * domain->bricks[axis] + tes_modulo(place[axis], domain->bricks[axis]);
    return rank;
}
