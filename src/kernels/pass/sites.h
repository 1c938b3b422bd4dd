/* Placing virtual sites, and handing their forces to their parents. */
#ifndef TES_KERNELS_PASS_SITES_H
#define TES_KERNELS_PASS_SITES_H

#include "kernels/advance.h"
#include "kernels/pass/pass.h"

/** A family of sites: their records, each after those that it depends on, and the atoms that their
 *  places index. */
typedef struct {
    const tes_site_record *record;
    int records;
    tes_dvec *position;
    tes_dvec offset; /**< What makes the positions true ones. */
    void *force;
    const int32_t *slot; /**< Where each atom's force is, or NULL if at its place. */
    /** If not NULL, it stands for those four: by place, one more than the rank's own atom. */
    const int32_t *holder;
} tes_family;

TES_INLINE tes_dvec tes_family_position(const tes_view *view, const tes_family *family, int place)
{
    return family->holder ? tes_true_position(view, family->holder[place] - 1)
                          : tes_add(family->position[place], family->offset);
}

TES_INLINE void tes_sum_parents(const tes_view *view, const tes_family *family,
                                const tes_site_record *site, tes_dvec sum[3])
{
    sum[0] = sum[1] = sum[2] = tes_vector(0.0, 0.0, 0.0);
    for (const tes_site_record *r = site - site->inputs; r->kind == TES_SITE_PARENT; r++) {
        const tes_dvec x = tes_family_position(view, family, r->place);
        TES_UNROLL
        for (int k = 0; k < 3; k++) sum[k] = tes_add_scaled(sum[k], tes_component(r->value, k), x);
    }
}

TES_GENERIC void tes_place_sites(const tes_view *view, const tes_family *family)
{
    for (const tes_site_record *site = family->record; site < family->record + family->records;
         site++) {
        if (!tes_is_site(site)) continue;
        tes_dvec sum[3];
        tes_sum_parents(view, family, site, sum);
        const tes_dvec position = tes_site_position(site, view->box, sum);
        if (family->holder) {
            const int atom = family->holder[site->place] - 1;
            TES_AS_REAL(tes_move_atom)(view, atom,
                                       tes_subtract(position, tes_image_offset(view, atom)));
        } else {
            family->position[site->place] = tes_subtract(position, family->offset);
        }
    }
}

TES_GENERIC tes_force_sum *tes_family_force(const tes_view *view, const tes_family *family,
                                            int place)
{
    if (family->holder) return (tes_force_sum *)view->force + view->slot[family->holder[place] - 1];
    return (tes_force_sum *)family->force + (family->slot ? family->slot[place] : place);
}

/** Hands the sites' forces to their parents. Adds to `virial` what comes of a site following its
 *  parents, and not the box, under a strain. */
TES_GENERIC void tes_spread_sites(const tes_view *view, const tes_family *family, double *virial)
{
    for (int k = family->records - 1; k >= 0; k--) {
        const tes_site_record *site = &family->record[k];
        if (!tes_is_site(site)) continue;
        tes_force_sum *own = TES_AS_REAL(tes_family_force)(view, family, site->place);
        const tes_dvec force = tes_widen(tes_force_value(*own));
        own->x = own->y = own->z = 0; /* The absolute sum stays, since it has yet to be checked. */
        tes_dvec sum[3], on_sum[3];
        tes_sum_parents(view, family, site, sum);
        tes_site_forces(site, view->box, sum, force, on_sum);
        for (const tes_site_record *r = site - site->inputs; r->kind == TES_SITE_PARENT; r++) {
            const tes_dvec on_parent = tes_add_scaled(
                tes_add_scaled(tes_scale(r->value.x, on_sum[0]), r->value.y, on_sum[1]), r->value.z,
                on_sum[2]);
            tes_force_add(view->quantum, TES_AS_REAL(tes_family_force)(view, family, r->place),
                          TES_AS_REAL(tes_narrow)(on_parent));
        }
        if (site->kind == TES_SITE_CRYSTAL) continue;
        TES_UNROLL
        for (int s = 0; s < 3; s++) tes_add_outer(virial, on_sum[s], sum[s]);
        tes_add_outer(virial, tes_negate(force), tes_family_position(view, family, site->place));
    }
}

typedef struct {
    bool placing;
    unsigned outputs;
} tes_near_sites_args;

/** For each update group: places the sites or spreads their forces. A migration group's leader sees
 *  to all its sites. */
TES_PASS(near_sites)
{
    const int first = view->group[item].first_atom;
    const tes_pattern *pattern = tes_pattern_of(view, first);
    if (pattern->site_records == 0) return;
    const tes_family family = {view->topology.site + pattern->first_site,
                               pattern->site_records,
                               view->position + first,
                               tes_image_offset(view, first),
                               view->force,
                               view->slot + first,
                               NULL};
    if (args->placing) {
        TES_AS_REAL(tes_place_sites)(view, &family);
        for (int k = 0; k < family.records; k++) {
            const int atom = first + family.record[k].place;
            if (tes_is_site(&family.record[k]))
                TES_AS_REAL(tes_move_atom)(view, atom, view->position[atom]);
        }
        return;
    }
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    TES_AS_REAL(tes_spread_sites)(view, &family, virial);
    if (args->outputs & TES_VIRIALS) tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
}

#endif
