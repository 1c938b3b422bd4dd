#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "model/dispersion.h"
#include "model/patterns.h"
#include "model/validate.h"

/* Atom ids share a 64-bit sort key with a tile number. */
static const double MOST_ATOMS = 1e10;

static tes_box replicated(const tes_box *box, const int copies[3])
{
    return tes_box_make(tes_scale(copies[0], box->edge[0]), tes_scale(copies[1], box->edge[1]),
                        tes_scale(copies[2], box->edge[2]));
}

static tes_status replicate(const tes_input *input, const int copies[3], tes_model *model,
                            tes_error *err)
{
    const tes_system *system = &input->system;
    if ((double)system->particles.count * copies[0] * copies[1] * copies[2] > MOST_ATOMS)
        return TES_FAIL(err, TES_EINPUT, "--replicate makes over %g atoms, which is the limit",
                        MOST_ATOMS);
    memcpy(model->copies, copies, sizeof model->copies);
    model->tile = input->state.box;
    model->box = replicated(&input->state.box, copies);
    model->default_box = replicated(&system->box, copies);
    model->atoms = system->particles.count * tes_model_copy_count(model);
    model->constraints = system->constraints.count * tes_model_copy_count(model);
    model->terms = system->terms.count * tes_model_copy_count(model);
    model->nonbonded = system->nonbonded;
    for (int axis = 0; axis < 3; axis++)
        model->nonbonded.grid[axis] =
            (int)fmin((double)system->nonbonded.grid[axis] * copies[axis], INT32_MAX);
    return tes_validate_cutoff(input, &model->box, err);
}

static tes_parcel parcel_of(const tes_input *input, int32_t i, int32_t pattern)
{
    tes_parcel parcel = {.atom = {.id = i, .pattern = pattern},
                         .position = input->state.positions.at[i]};
    if (input->state.velocities.count) parcel.velocity = input->state.velocities.at[i];
    if (input->system.charges.count) {
        const tes_input_nonbonded *given = &input->system.charges.at[i];
        parcel.atom.charge = given->charge * sqrt(TES_COULOMB);
        parcel.atom.half_sigma = given->epsilon > 0 ? given->sigma / 2 : 0;
        parcel.atom.root_depth = sqrt(24 * given->epsilon);
    }
    return parcel;
}

static void sum_up(const tes_input *input, const tes_parcel *parcels, tes_model *model)
{
    const tes_system *system = &input->system;
    const double copies = (double)tes_model_copy_count(model);
    for (int64_t i = 0; i < system->particles.count; i++) {
        const double charge = parcels[i].atom.charge;
        model->mass += copies * system->particles.at[i].mass;
        model->attraction += copies * tes_atom_attraction(&parcels[i].atom);
        model->charge += copies * charge;
        model->charge_squares += copies * charge * charge;
        model->charge_fourth_powers += copies * pow(charge, 4);
        model->largest_charge = fmax(model->largest_charge, fabs(charge));
    }
    model->dispersion = tes_dispersion_coefficient(system, tes_model_copy_count(model));
    model->structure = tes_structure_of(input, model->copies);
    model->time = input->state.time;
    model->step = input->state.step;
    model->has_velocities = input->state.velocities.count > 0;
    model->recentre_every = system->recentre_every;
    model->force_count = (int)system->forces.count;
    model->forces = tes_allocate((size_t)model->force_count, sizeof *model->forces);
    for (int k = 0; k < model->force_count; k++) model->forces[k] = system->forces.at[k];
}

tes_status tes_model_build(const tes_input *input, const int copies[3], tes_model *model,
                           tes_parcel **parcels, tes_error *err)
{
    *model = (tes_model){0};
    *parcels = NULL;
    TES_TRY(tes_validate_input(input, err));
    TES_TRY(replicate(input, copies, model, err));

    const size_t atoms = (size_t)input->system.particles.count;
    int32_t *pattern_of = tes_allocate(atoms, sizeof *pattern_of);
    tes_grouping grouping;
    tes_status status = tes_find_groups(input, &grouping, model, err);
    if (status == TES_OK)
        status = tes_find_patterns(&input->system, &grouping, model, pattern_of, err);
    if (status == TES_OK) {
        *parcels = tes_allocate(atoms, sizeof **parcels);
        for (size_t k = 0; k < atoms; k++)
            (*parcels)[k] = parcel_of(input, grouping.order[k], pattern_of[grouping.order[k]]);
        sum_up(input, *parcels, model);
    }
    tes_grouping_free(&grouping);
    free(pattern_of);
    return status;
}

int64_t tes_model_copy_count(const tes_model *model)
{
    return (int64_t)model->copies[0] * model->copies[1] * model->copies[2];
}

tes_dvec tes_model_copy_offset(const tes_model *model, int64_t copy)
{
    const int *copies = model->copies;
    const int64_t row = copy / copies[2], plane = row / copies[1];
    return tes_box_point(&model->tile, (double)plane, (double)(row % copies[1]),
                         (double)(copy % copies[2]));
}

int64_t tes_model_degrees_of_freedom(const tes_model *model)
{
    return 3 * model->atoms - model->constraints - (model->recentre_every ? 3 : 0);
}

void tes_model_free(tes_model *model)
{
    free(model->forces);
    free(model->topology.pattern);
    free(model->topology.membership);
    free(model->topology.exclusion);
    free(model->topology.term_type);
    free(model->topology.shape);
    *model = (tes_model){0};
}
