/* Gives the caller a value for every particle, in the input's units. */
#include <stdlib.h>

#include "api/context.h"
#include "setup/dialect.h"

/* Where a field goes: its vectors are scaled and shifted, and the first `taken` components of each
 * go into a row of `width` numbers. */
typedef struct {
    double *first;
    int width, taken;
    double scale;
    tes_dvec origin;
} columns;

static void fill(void *context, int64_t first, int count, const tes_dvec *values)
{
    const columns *to = context;
    for (int k = 0; k < count; k++)
        for (int axis = 0; axis < to->taken; axis++)
            to->first[(first + k) * to->width + axis] =
                tes_component(tes_add_scaled(to->origin, to->scale, values[k]), axis);
}

static void collect(tes_simulation *sim, uint32_t field, double *rows)
{
    const tes_model *model = tes_simulation_model(sim);
    const double length = tes_units_of(model->units).length;
    columns to = {.first = rows, .width = 3, .taken = 3, .scale = 1};
    tes_field from = TES_TORQUES;
    switch (field) {
    case TES_FIELD_POSITIONS:
        to.origin = tes_coordinate_origin(model);
        from = TES_POSITIONS, to.scale = 1 / length;
        break;
    case TES_FIELD_VELOCITIES: from = TES_VELOCITIES, to.scale = 1 / length; break;
    case TES_FIELD_FORCES: from = TES_FORCES, to.scale = length; break;
    case TES_FIELD_CHARGES:
        from = TES_FORCES, to.scale = sqrt(TES_COULOMB), to.width = to.taken = 1;
        break;
    case TES_FIELD_ORIENTATIONS:
        tes_simulation_collect(sim, TES_QUATERNION_SCALARS, fill,
                               &(columns){.first = rows, .width = 4, .taken = 1, .scale = 1});
        from = TES_QUATERNION_AXES, to.first = rows ? rows + 1 : NULL, to.width = 4;
        break;
    default: break;
    }
    tes_simulation_collect(sim, from, fill, &to);
}

/* A communicator is slow to make, and mostly no other rank than 0 asks. */
void tes_share_rows(MPI_Comm comm, double *rows, size_t count)
{
    int asks = rows && tes_rank(comm) != 0;
    MPI_Allreduce(MPI_IN_PLACE, &asks, 1, MPI_INT, MPI_MAX, comm);
    if (!asks) return;
    MPI_Comm receivers;
    MPI_Comm_split(comm, rows ? 0 : MPI_UNDEFINED, 0, &receivers);
    if (!rows) return;
    tes_broadcast(receivers, rows, count * sizeof *rows);
    MPI_Comm_free(&receivers);
}

void tes_deliver_field(const tes_context *context, tes_simulation *sim, uint32_t field,
                       double *values)
{
    const size_t width = field == TES_FIELD_CHARGES ? 1 : field == TES_FIELD_ORIENTATIONS ? 4 : 3;
    const size_t count = width * (size_t)context->state_cache.summary.particles;
    double *own = !values && tes_context_is_root(context) ? tes_allocate(count, sizeof *own) : NULL;
    double *rows = values ? values : own;
    collect(sim, field, rows);
    tes_share_rows(context->request.comm, rows, count);
    free(own);
}

tes_status tes_context_get(tes_context *context, uint32_t field, double *values, tes_error *err)
{
    TES_ENTER(context);
    const bool of_ellipsoids = field == TES_FIELD_TORQUES || field == TES_FIELD_ORIENTATIONS;
    if (!of_ellipsoids && field != TES_FIELD_POSITIONS && field != TES_FIELD_VELOCITIES &&
        field != TES_FIELD_FORCES)
        return TES_FAIL(err, TES_EINPUT, "the field %#x cannot be fetched", field);
    if (of_ellipsoids && !tes_simulation_model(context->sim)->ellipsoids.is_rigid)
        return TES_FAIL(
            err, TES_EINPUT,
            "only the rigid ellipsoids of a LAMMPS script have torques and orientations");
    if (field & (TES_FIELD_FORCES | TES_FIELD_TORQUES))
        TES_TRY(tes_state_cache_measure(context, err));
    tes_deliver_field(context, context->sim, field, values);
    return TES_OK;
}

tes_status tes_resolve_force(const tes_model *model, int *force, tes_error *err)
{
    if (*force != -1) return TES_OK;
    int found = 0;
    for (int k = 0; k < model->nonbonded_forces; k++) {
        const tes_force *own = &model->forces[model->nb_set[k].settings.force];
        if (own->owner || own->atm) continue;
        *force = model->nb_set[k].settings.force;
        found++;
    }
    if (found != 1)
        return TES_FAIL(err, TES_EINPUT,
                        "the System has %d NonbondedForces, so give a force's index", found);
    return TES_OK;
}

static tes_status find_nb_set(const tes_model *model, int force, int *nb_set, tes_error *err)
{
    TES_TRY(tes_resolve_force(model, &force, err));
    for (*nb_set = 0; *nb_set < model->nonbonded_forces; ++*nb_set)
        if (model->nb_set[*nb_set].settings.force == force) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "force %d is not a NonbondedForce", force);
}

tes_status tes_context_get_grid(const tes_context *context, int force, int dispersion,
                                double *alpha, int32_t size[3], tes_error *err)
{
    if (!context) return TES_FAIL(err, TES_EINPUT, "the context is NULL");
    const tes_model *model = tes_simulation_model(context->sim);
    const tes_run_plan *plan = tes_simulation_plan(context->sim);
    int nb_set;
    TES_TRY(find_nb_set(model, force, &nb_set, err));
    const tes_method method = model->nb_set[nb_set].settings.method;
    tes_ewald_params ewald = {0};
    if (dispersion ? method == TES_LJPME : method >= TES_EWALD)
        ewald = dispersion ? tes_ewald_ljpme(model, nb_set) : tes_ewald_pme(model, nb_set, false);
    for (const tes_ewald_params *own = plan->ewald; own < plan->ewald + plan->meshes; own++)
        if (own->nb_set == nb_set &&
            own->greens_function.kind == (dispersion ? TES_DISPERSION : TES_GAUSSIAN))
            ewald = *own;
    *alpha = ewald.greens_function.alpha;
    for (int axis = 0; axis < 3; axis++) size[axis] = ewald.size[axis];
    return TES_OK;
}

tes_status tes_context_get_charge_derivatives(tes_context *context, int force, double *values,
                                              tes_error *err)
{
    TES_ENTER(context);
    const tes_model *model = tes_simulation_model(context->sim);
    TES_TRY(tes_check_charge_derivatives(model, err));
    int nb_set;
    TES_TRY(find_nb_set(model, force, &nb_set, err));
    TES_TRY(tes_state_cache_measure(context, err)); /* This reports a state that has blown up. */
    context->state_cache.is_measured = context->state_cache.is_evaluated = false;
    tes_simulation_find_potentials(context->sim, nb_set);
    tes_deliver_field(context, context->sim, TES_FIELD_CHARGES, values);
    return TES_OK;
}
