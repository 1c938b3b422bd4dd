#include "plan/many_body_load.h"

#include "kernels/pair_list.h"

/* The room in a list over its mean length, which follows the longest list in a liquid. */
static const double ROOM = 1.5;

static double list_length(const tes_model *model, const tes_run_plan *plan,
                          const tes_many_body_force *force)
{
    const double targets = (double)((force->items - force->donors) * tes_model_copy_count(model));
    const double radius = force->cutoff + plan->list_tuning.outer.width,
                 atoms = model->structure.density * 4 / 3 * TES_PI * pow(radius, 3);
    return targets * fmin(ROOM * atoms / (double)model->atoms, 1);
}

double tes_many_body_memory(const tes_model *model, const tes_run_plan *plan, const tes_load *load)
{
    const size_t body =
        sizeof(tes_body) + sizeof(tes_dvec) + sizeof(tes_search_point) + 4 * sizeof(int32_t);
    const double copies = (double)tes_model_copy_count(model);
    double bytes = tes_many_body_traffic(model, plan).bytes;
    for (int64_t k = 0; k < model->formulae.many_body.forces.count; k++) {
        const tes_many_body_force *force = &model->formulae.many_body.forces.at[k];
        const tes_many_body_form *form = &force->form;
        const double bodies = form->uses_table ? copies * force->items : load->atoms + load->ghosts,
                     lists = form->is_hbond ? copies * force->donors : 2 * bodies;
        bytes += bodies * (double)(body + (form->uses_table ? sizeof(tes_table_body) : 0)) +
                 lists * list_length(model, plan, force) * sizeof(uint32_t);
    }
    return bytes;
}

tes_traffic tes_many_body_traffic(const tes_model *model, const tes_run_plan *plan)
{
    const double atoms =
        (double)(model->formulae.many_body.table_atoms.count * tes_model_copy_count(model));
    const size_t each = sizeof(tes_dvec) + TES_FORCE_REALS * plan->machine.real_bytes;
    return (tes_traffic){(double)each * atoms, atoms > 0 ? 2 : 0};
}
