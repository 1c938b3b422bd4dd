/* The variables of a context's CustomIntegrators, and the members of its CompoundIntegrator. */
#include <stdlib.h>
#include <string.h>

#include "api/context.h"
#include "engine/scheme/variables.h"

static tes_status find_variable(const tes_context *context, int index, bool is_per_dof,
                                const tes_scheme_variable **variable, tes_error *err)
{
    const tes_schemes *schemes = &tes_simulation_model(context->sim)->schemes;
    if (index < 0 || index >= schemes->variable.count)
        return TES_FAIL(err, TES_EINPUT, "the integrator has no variable %d", index);
    *variable = &schemes->variable.at[index];
    if ((*variable)->is_per_dof == is_per_dof) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s is not a %s variable", (*variable)->name,
                    is_per_dof ? "per-DOF" : "global");
}

tes_status tes_context_set_global_variable(tes_context *context, int variable, double value,
                                           tes_error *err)
{
    TES_ENTER(context);
    const tes_scheme_variable *own;
    TES_TRY(find_variable(context, variable, false, &own, err));
    *tes_global_variable(context->sim, own) = value;
    tes_follow_variables(context);
    return TES_OK;
}

tes_status tes_context_get_per_dof_variable(tes_context *context, int variable, double *values,
                                            tes_error *err)
{
    TES_ENTER(context);
    const tes_scheme_variable *own;
    TES_TRY(find_variable(context, variable, true, &own, err));
    const int64_t atoms = context->state_cache.summary.particles;
    tes_dvec *spare =
        !values && tes_context_is_root(context) ? tes_allocate((size_t)atoms, sizeof *spare) : NULL;
    tes_dvec *rows = values ? (tes_dvec *)values : spare;
    const tes_shares shares = {atoms, TES_LARGEST_PIECE, 1, 1};
    tes_collection c = tes_collect_variable(context->sim, own, &shares);
    while (tes_collection_next(&c))
        if (rows && c.piece.count > 0)
            memcpy(rows + c.piece.first, c.values, (size_t)c.piece.count * sizeof *rows);
    tes_share_rows(context->request.comm, (double *)rows, 3 * (size_t)atoms);
    free(spare);
    return TES_OK;
}

tes_status tes_context_set_per_dof_variable(tes_context *context, int variable,
                                            const double *values, tes_error *err)
{
    TES_ENTER(context);
    const tes_scheme_variable *own;
    TES_TRY(find_variable(context, variable, true, &own, err));
    TES_TRY(TES_ON_ROOT(
        context->request.comm,
        values ? TES_OK : TES_FAIL(err, TES_EINPUT, "%s is given no values", own->name), err));
    tes_set_per_dof_variable(context->sim, own, (const tes_dvec *)values);
    tes_follow_variables(context);
    return TES_OK;
}

/* The simulation keeps each member's settings, so those that the caller has set need no record. */
static tes_status select_member(tes_context *context, int index, tes_error *err)
{
    TES_TRY(tes_select_member(context->sim, index, err));
    for (int k = 0; k <= TES_SETTING_CONSTRAINT_TOLERANCE; k++) context->changes.setting[k] = NAN;
    tes_state_cache_renew(context);
    return TES_OK;
}

tes_status tes_context_select_integrator(tes_context *context, int index, tes_error *err)
{
    TES_ENTER(context);
    const tes_summary *summary = &context->state_cache.summary;
    if (index < 0 || index >= tes_max(summary->integrators, 1))
        return TES_FAIL(err, TES_EINPUT, "there is no CompoundIntegrator that has an integrator %d",
                        index);
    if (index == summary->integrator) return TES_OK;
    const int before = summary->integrator;
    const uint32_t groups = tes_groups_of_member(context->sim, index);
    TES_TRY(select_member(context, index, err));
    if (groups == tes_simulation_model(context->sim)->groups) return TES_OK;
    tes_changes changes = tes_changes_copy(context);
    changes.setting[TES_SETTING_FORCE_GROUPS] = groups;
    const tes_status status = tes_rebuild(context, &changes, err);
    if (status != TES_OK) (void)!select_member(context, before, &(tes_error){0});
    return status;
}
