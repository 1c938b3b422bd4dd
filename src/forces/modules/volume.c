/* The device evaluates these terms, since only it knows the box during a Monte Carlo move, and the
 * parameters that a CustomIntegrator sets. */
#include "forces/modules/volume.h"

#include "forces/modules/custom.h"
#include "kernels/pass/formula_args.h"

typedef struct {
    const int32_t *descriptor; /* By term, in the back end's memory. */
} volume_data;

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    const tes_formulae *formulae = &forces->model->formulae;
    if (formulae->volume_terms.count == 0) return NULL;
    const volume_data data = {TES_UPLOAD(forces->backend, formulae->volume_terms)};
    return tes_duplicate(&data, 1, sizeof data);
}

static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (stage != TES_STAGE_TERMS || forces->local->domain.rank != 0 ||
        !(request->outputs & (TES_ENERGIES | TES_VIRIALS)) || request->outputs & TES_POTENTIALS)
        return;
    tes_formula_args args = *tes_custom_args(forces);
    args.outputs = request->outputs;
    args.volume_descriptor = ((const volume_data *)self)->descriptor;
    const tes_item_count terms = {(int)forces->model->formulae.volume_terms.count, NULL};
    forces->backend->ops->formulae(forces->backend, TES_VOLUME_TERMS, &forces->local->view, &args,
                                   terms);
}

const tes_force_module TES_VOLUME_MODULE = {
    .create = create, .enqueue = enqueue, .stores_counts = true};
