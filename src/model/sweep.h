/* A *sweep* walks a layer's pair list for a force that the pair kernel cannot hold: one whose atoms
 * have more to them than a point, and gather more than a force. */
#ifndef TES_MODEL_SWEEP_H
#define TES_MODEL_SWEEP_H

#include "model/forms.h"
#include "model/pair_list.h"

typedef struct {
    const tes_cluster *cluster;
    int centre; /**< The image that shifts nothing. */
    int force, owned;
    tes_constant cutoff_squared;
    unsigned yields;
    tes_numbers numbers;
} tes_sweep;

/** A bit for each of the cluster's atoms that an entry with a mask would meet, but for exclusions.
 */
TES_INLINE unsigned tes_entry_partners(const tes_sweep *sweep, const tes_pair_list *list,
                                       int cluster, uint32_t entry)
{
    const uint32_t slot = tes_entry_slot(list, entry);
    if (slot / TES_CLUSTER != (uint32_t)cluster ||
        entry - (slot << list->image_bits) != (uint32_t)sweep->centre)
        return (1U << TES_CLUSTER) - 1;
    const tes_cluster span = sweep->cluster[cluster];
    unsigned partners = 0;
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++)
        if (tes_cluster_probe(span, k) < tes_cluster_probe(span, (int)(slot % TES_CLUSTER)))
            partners |= 1U << k;
    return partners;
}

/* Rows of reals in fours, which start on 16 bytes. The compiler would take them one by one. What is
 * loaded must not change during the kernel. */

TES_GENERIC void tes_load_quads(const tes_real *from, int count, tes_real *to)
{
    TES_UNROLL
    for (int k = 0; k < count; k++) to[k] = from[k];
}

TES_GENERIC void tes_store_quads(const tes_real *from, int count, tes_real *to)
{
    TES_UNROLL
    for (int k = 0; k < count; k++) to[k] = from[k];
}

#ifdef __cplusplus
TES_INLINE void tes_load_quads(const float *from, int count, float *to)
{
    TES_UNROLL
    for (int k = 0; k < count; k += 4) {
        const float4 quad = __ldg((const float4 *)(from + k));
        to[k] = quad.x;
        to[k + 1] = quad.y;
        to[k + 2] = quad.z;
        to[k + 3] = quad.w;
    }
}

TES_INLINE void tes_store_quads(const float *from, int count, float *to)
{
    TES_UNROLL
    for (int k = 0; k < count; k += 4)
        *(float4 *)(to + k) = make_float4(from[k], from[k + 1], from[k + 2], from[k + 3]);
}
#endif

/** Of an atom's sums besides its force and torque. They are exact to 1e-9, and up to 8e6. */
TES_INLINE tes_grain tes_sweep_grain(void)
{
    const tes_grain grain = {0x1p-30F, 0x1p30F};
    return grain;
}

TES_INLINE void tes_book_sweep(const tes_view *view, const tes_sweep *sweep, int item,
                               double energy, const double *virial)
{
    if (sweep->yields & TES_ENERGIES)
        tes_book(view, tes_account_of(sweep->force, false), item, energy);
    if (sweep->yields & TES_VIRIALS) tes_book_tensor(view, TES_VIRIAL, item, virial);
}

#endif
