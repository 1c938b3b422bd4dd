/* Choosing the Ewald method and its parameters. Local, and the same on every rank. */
#ifndef TES_MODEL_EWALD_CHOICE_H
#define TES_MODEL_EWALD_CHOICE_H

#include "model/ewald/params.h"

typedef enum {
    TES_MESH_AUTO,
    TES_MESH_PME,
    TES_MESH_ESP,
    /** Auto for a mesh with levels, which cannot be the System's own sum anyway. It is ESP wherever
     *  that is as accurate, since B-splines need far wider stencils. */
    TES_MESH_AUTO_WITH_LEVELS
} tes_mesh_kind;

/** Chooses the Ewald parameters for a nonbonded set's charges. ESP is the cheapest whose estimated
 *  error is within that of the System's own sum; it is refused if there is none. Auto is the
 *  cheaper of the two, but the System's own for plain Ewald and where the System pins its grid. A
 *  crystal gets the most accurate ESP that costs no more than that sum, if one is far more
 *  accurate. */
TES_NODISCARD tes_status tes_choose_ewald_params(const tes_model *model, int nb_set,
                                                 tes_mesh_kind kind, bool single,
                                                 tes_ewald_params *ewald, tes_error *err);

/** Coulomb's cutoff is at least this fraction of the System's. Nearer to a molecule's size, the
 *  error model no longer holds. */
#define TES_SHORTEST_COULOMB_SHARE 0.6

/** Replaces ESP parameters by those of another cutoff, again as accurate as the System's own sum.
 *  False if there are none. */
bool tes_set_esp_cutoff(const tes_model *model, double cutoff, bool single,
                        tes_ewald_params *ewald);

typedef struct {
    /** The cost of a step. Only the grid's size, the window's order and the split's cutoff vary. */
    double (*of)(void *context, const tes_ewald_params *ewald);
    void *context;
    double least_gain; /**< The fraction that a change has to save. */
} tes_ewald_cost;

/** Replaces ESP parameters by the cheapest with a shorter cutoff, as tes_set_esp_cutoff() does.
 *  False if none is cheaper. */
bool tes_shorten_esp_cutoff(const tes_model *model, const tes_ewald_cost *cost, bool single,
                            tes_ewald_params *ewald);

/** Under a barostat, meshes are planned for a box this many times as long. */
#define TES_BOX_MARGIN 1.02

/** Resizes an ESP grid that no longer suits the model's box. As in OpenMM, other grids keep their
 *  size. Any levels are fitted anew. */
void tes_ewald_follow_box(tes_ewald_params *ewald, const tes_model *model);

#endif
