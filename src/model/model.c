#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "system/lammps_notes.h"

void tes_moments_include(tes_moments *moments, double value, double copies)
{
    moments->sum += copies * value;
    moments->squares += copies * value * value;
    moments->fourth_powers += copies * pow(value, 4);
    moments->largest = fmax(moments->largest, fabs(value));
}

int tes_model_extras_width(const tes_model *model)
{
    return model->ellipsoids.is_rigid ? TES_RIGID_COLUMNS : 0;
}

tes_dvec *tes_extras_of(const tes_model *model, tes_atom_record *atom_records)
{
    return (tes_dvec *)(atom_records + tes_model_atoms_per_copy(model));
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
    const bool removes_com = model->controls.com_removal_every || model->ellipsoids.is_rigid;
    return 3 * (model->moving_atoms + model->ellipsoids.turning - removes_com) - model->constraints;
}

double tes_model_charge_scale(const tes_model *model)
{
    return model->dialect == TES_GROMACS_DIALECT ? sqrt(model->gromacs.permittivity) : 1;
}

tes_status tes_check_charge_derivatives(const tes_model *model, tes_error *err)
{
    for (int k = 0; k < model->nonbonded_forces; k++)
        if (model->forces[model->nb_set[k].settings.force].owner ||
            model->forces[model->nb_set[k].settings.force].atm)
            return TES_FAIL(err, TES_EINPUT,
                            "derivatives by the charges are not supported where a NonbondedForce "
                            "is a collective variable or inside an ATMForce");
    if (model->dialect != TES_GROMACS_DIALECT) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "derivatives by the charges are not supported for GROMACS input");
}

bool tes_model_has_multipass(const tes_model *model)
{
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].settings.has_multipass) return true;
    return false;
}

bool tes_model_has_pair_cvs(const tes_model *model)
{
    for (int64_t k = 0; k < model->formulae.cvs.nodes.count; k++)
        if (model->formulae.cvs.nodes.at[k].kind == TES_CV_OF_PAIRS) return true;
    return false;
}

int tes_find_atm_force(const tes_model *model)
{
    for (int k = 0; k < model->force_count; k++)
        if (strcmp(model->forces[k].type, "ATMForce") == 0) return k;
    return -1;
}

bool tes_counts_atm(const tes_model *model)
{
    const tes_atm *atm = &model->formulae.atm;
    return atm->exists && model->groups >> model->forces[atm->force].group & 1;
}

int tes_listed_force_count(const tes_model *model)
{
    return model->force_count - model->inner_forces - model->atm_forces;
}

int tes_listed_force(const tes_model *model, int listed)
{
    return listed < model->first_inner_force ? listed
                                             : listed + model->inner_forces + model->atm_forces;
}

const tes_force *tes_counted_cv(const tes_model *model, int cv)
{
    const tes_force *force = &model->forces[model->first_inner_force + cv];
    return model->groups >> force->group & 1 ? force : NULL;
}

const tes_box *tes_model_stated_box(const tes_model *model)
{
    return model->is_open ? &model->tile : &model->box;
}

double tes_model_cutoff(const tes_model *model)
{
    double cutoff = 0;
    for (const tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets;
         nb_set++)
        if (!nb_set->settings.no_direct) cutoff = fmax(cutoff, nb_set->settings.cutoff);
    const tes_many_body_tables *many_body = &model->formulae.many_body;
    for (int64_t k = 0; k < many_body->forces.count; k++)
        if (many_body->forces.at[k].inv_shell != 0)
            cutoff = fmax(cutoff, many_body->forces.at[k].cutoff);
    return cutoff;
}

double tes_model_periodic_cutoff(const tes_model *model)
{
    double cutoff = 0;
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].settings.method >= TES_CUTOFF_PERIODIC)
            cutoff = fmax(cutoff, model->nb_set[k].settings.cutoff);
    const tes_many_body_tables *many_body = &model->formulae.many_body;
    for (int64_t k = 0; k < many_body->forces.count; k++)
        if (many_body->forces.at[k].form.is_periodic)
            cutoff = fmax(cutoff, many_body->forces.at[k].cutoff);
    return cutoff;
}

/* Even where all of a set's distances are cut off, two of its particles can be on opposite sides of
 * the centre, and near each other through the box. */
double tes_model_widest_set(const tes_model *model)
{
    double widest = 0;
    for (int64_t k = 0; k < model->formulae.many_body.forces.count; k++) {
        const tes_many_body_force *force = &model->formulae.many_body.forces.at[k];
        if (!force->form.uses_table)
            widest = fmax(widest, tes_min(force->form.places - 1, 2) * force->cutoff);
    }
    return widest;
}

bool tes_nb_set_ignores_box(const tes_model *model, int nb_set)
{
    return !model->is_open && model->nb_set[nb_set].settings.method < TES_CUTOFF_PERIODIC;
}

double tes_model_halo_cutoff(const tes_model *model)
{
    double cutoff = 0;
    for (int k = 0; k < model->nb_sets; k++)
        if (!model->nb_set[k].settings.no_direct && !tes_nb_set_ignores_box(model, k))
            cutoff = fmax(cutoff, model->nb_set[k].settings.cutoff);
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
