#include "backend/capacity.h"

/* A capacity shrinks once this many margins are free, so that noise alone never moves it back. */
enum { MOST_FREE_MARGINS = 4 };

/* The atoms in a region of water vary by about 0.6 times the root of their number, so this is five
 * standard deviations. */
int tes_message_margin(int atoms)
{
    return 4 + (int)(3 * sqrt(atoms));
}

/* Idle threads cost next to nothing, and a solute that drifts into a brick brings many terms. */
int tes_launch_margin(int items)
{
    return 256 + items / 8;
}

int tes_capacity_for(int count, int margin)
{
    if (count == 0) return 0;
    return count < INT32_MAX - margin ? count + margin : INT32_MAX;
}

void tes_fit_capacity(tes_backend *backend, int *capacity, int count, int margin)
{
    if (count <= *capacity && *capacity - count <= (int64_t)MOST_FREE_MARGINS * margin) return;
    *capacity = tes_capacity_for(count, margin);
    tes_invalidate_graphs(backend);
}
