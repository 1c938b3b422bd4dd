#include "model/atm/atm.h"

bool tes_is_displaced(const tes_atm *atm, int32_t atom)
{
    return atm->displaced > 0 &&
           atm->ids.at[tes_last_at_most(atm->ids.at, atm->displaced, atom)] == atom;
}

bool tes_is_evaluated_apart(const tes_atm *atm, const tes_force *force)
{
    return force->owner || (force->atm && atm->is_apart);
}

double tes_displaced_diameter(const tes_atm *atm, double diameter)
{
    return diameter + 2 * fmax(atm->longest_fixed, atm->has_offsets ? diameter : 0);
}
