/* The atoms as each NonbondedForce sees them. */
#ifndef TES_PASS_LAYERS_H
#define TES_PASS_LAYERS_H

#include "pass/pass.h"

/** `natures` are a layer's, by pattern, or NULL for the first layer. */
TES_INLINE tes_nature tes_nature_in(const tes_view *view, const tes_nature *natures, int atom)
{
    return natures ? natures[view->atom[atom].pattern] : view->atom[atom].nature;
}

typedef struct {
    const tes_nature *natures;
    void *point, *lj;
} tes_dress_args;

/** For each atom and ghost: fills its slot in a further layer. */
TES_PASS(dress)
{
    const tes_nature nature = tes_nature_in(view, args->natures, item);
    const int slot = view->slot[item];
    tes_point point = ((const tes_point *)view->point)[slot];
    point.charge = (tes_real)nature.charge;
    const tes_lj lj = {(tes_real)nature.half_sigma, (tes_real)nature.root_depth};
    ((tes_point *)args->point)[slot] = point;
    ((tes_lj *)args->lj)[slot] = lj;
}

typedef struct {
    const tes_nature *natures;
    bool attraction;
    void *source;
} tes_source_args;

/** For each owned atom: what it spreads on a mesh. */
TES_PASS(source)
{
    const tes_nature nature = tes_nature_in(view, args->natures, item);
    ((tes_real *)args->source)[item] =
        (tes_real)(args->attraction ? tes_nature_attraction(nature) : nature.charge);
}

#endif
