#include "model/model.h"

#include <stdlib.h>

#include "base/units.h"
#include "model/lammps_notes.h"

tes_nature tes_nature_of(const tes_input_nonbonded *given)
{
    return (tes_nature){given->charge * sqrt(TES_COULOMB),
                        given->epsilon > 0 ? given->sigma / 2 : 0, sqrt(24 * given->epsilon)};
}

void tes_moments_include(tes_moments *moments, double value, double copies)
{
    moments->sum += copies * value;
    moments->squares += copies * value * value;
    moments->fourth_powers += copies * pow(value, 4);
    moments->largest = fmax(moments->largest, fabs(value));
}

int tes_model_baggage(const tes_model *model)
{
    return model->ellipsoids.is_rigid ? TES_RIGID_BAGGAGE : 0;
}

tes_dvec *tes_baggage_of(const tes_model *model, tes_parcel *parcels)
{
    return (tes_dvec *)(parcels + tes_model_atoms_per_copy(model));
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

int64_t tes_model_atoms_per_copy(const tes_model *model)
{
    return model->atoms / tes_model_copy_count(model);
}

int64_t tes_model_frozen_atoms(const tes_model *model)
{
    return model->atoms - model->moving_atoms - model->sites;
}

int64_t tes_model_degrees_of_freedom(const tes_model *model)
{
    const bool is_centred = model->controls.recentre_every || model->ellipsoids.is_rigid;
    return 3 * (model->moving_atoms + model->ellipsoids.turning - is_centred) - model->constraints;
}

bool tes_model_has_sweeps(const tes_model *model)
{
    for (int k = 0; k < model->layers; k++)
        if (model->layer[k].settings.has_sweep) return true;
    return false;
}

const tes_box *tes_model_stated_box(const tes_model *model)
{
    return model->is_open ? &model->tile : &model->box;
}

double tes_model_cutoff(const tes_model *model)
{
    double cutoff = 0;
    for (const tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++)
        if (!layer->settings.no_direct) cutoff = fmax(cutoff, layer->settings.cutoff);
    return cutoff;
}

void tes_model_free(tes_model *model)
{
    free(model->forces);
    free(model->parameters);
    tes_lammps_notes_destroy(model->lammps);
#define FREE_TABLE(type, name) free(model->topology.name);
    TES_TABLES(FREE_TABLE)
#define FREE_ARRAY(member) free(model->member.at);
    TES_MODEL_ARRAYS(FREE_ARRAY)
    *model = (tes_model){0};
}
