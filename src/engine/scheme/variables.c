#include "engine/scheme/variables.h"

#include <stdlib.h>

#include "engine/live/controls.h"
#include "engine/parts.h"
#include "engine/start/constraints.h"
#include "forces/parameters.h"
#include "kernels/pass/scheme/passes.h"
#include "model/offsets.h"

/* Each chunk takes a pass over all owned atoms. */
enum { CHUNK = 1 << 20 };

void tes_schemes_init(tes_simulation *sim)
{
    tes_scheme_run_init(&sim->scheme.run, &sim->stepper, &sim->registry);
    if (sim->scheme.run.schemes)
        tes_declare(&sim->registry, "program.list_uses", TES_VALUE(sim->scheme.most_list_uses),
                    TES_SAVED);
}

void tes_schemes_free(tes_simulation *sim)
{
    tes_scheme_run_free(&sim->scheme.run);
    for (int k = 0; k < TES_STEP_GRAPHS; k++) free(sim->scheme.known[k].commands);
}

static tes_atom_extras column_of(const tes_simulation *sim, const tes_scheme_variable *variable)
{
    return tes_local_extras(&sim->partition.local, sim->scheme.run.first_column + variable->index);
}

/* The values repeat after `period` atoms. Unless all ranks have them, rank 0 sends them. */
static void fill(tes_simulation *sim, const tes_scheme_variable *variable, const tes_dvec *values,
                 int64_t period, bool is_everywhere)
{
    tes_local *local = &sim->partition.local;
    const size_t room = period < CHUNK ? (size_t)period : CHUNK;
    tes_dvec *staged = tes_scratch(local, room * sizeof *staged),
             *received = is_everywhere || local->domain.rank == 0
                             ? NULL
                             : tes_allocate(room, sizeof *staged);
    for (int64_t first = 0; first < period; first += CHUNK) {
        const int64_t count = period - first < CHUNK ? period - first : CHUNK;
        tes_dvec *chunk = received ? received : (tes_dvec *)values + first;
        if (!is_everywhere) tes_broadcast(sim->comm, chunk, (size_t)count * sizeof *chunk);
        TES_COPY(sim->backend, staged, chunk, count);
        TES_EACH(local, fill_column, local->owned, column_of(sim, variable), staged, first, count,
                 period);
    }
    free(received);
}

void tes_start_variables(tes_simulation *sim)
{
    const tes_schemes *schemes = &sim->model.schemes;
    for (int64_t k = 0; k < schemes->variable.count; k++) {
        const tes_scheme_variable *own = &schemes->variable.at[k];
        if (own->is_per_dof)
            fill(sim, own, schemes->vectors.at + own->first_vector, own->vectors, true);
    }
}

void tes_set_per_dof_variable(tes_simulation *sim, const tes_scheme_variable *variable,
                              const tes_dvec *values)
{
    fill(sim, variable, values, sim->model.atoms, false);
}

tes_collection tes_collect_variable(tes_simulation *sim, const tes_scheme_variable *variable,
                                    const tes_shares *shares)
{
    const tes_sample_args wanted = {.field = TES_GIVEN_FIELD, .given = column_of(sim, variable)};
    return tes_collection_start(&sim->partition.local, &wanted, NULL, shares);
}

double *tes_global_variable(tes_simulation *sim, const tes_scheme_variable *variable)
{
    return &sim->scheme.run.scalars[variable->index];
}

static tes_status set_force_parameters(tes_simulation *sim, const double *values, bool retunes,
                                       tes_error *err)
{
    const tes_live_parameters *live = &sim->model.live_parameters;
    if (!tes_offsets_hold(live, values))
        return TES_FAIL(
            err, TES_EUNSTABLE,
            "the CustomIntegrator has set a parameter so that an offset takes a sigma or "
            "an epsilon below 0");
    if (retunes) return tes_simulation_set_parameters(sim, values, err);
    tes_set_parameters(&sim->forces, values);
    if (live->offset_targets.count > 0) tes_invalidate_graphs(sim->backend);
    return TES_OK;
}

/* The device may have other values than the model, so those that look unchanged are set too. */
tes_status tes_apply_scheme_parameters(tes_simulation *sim, const double *scalars, bool retunes,
                                       tes_error *err)
{
    const tes_model *model = &sim->model;
    double *values =
        tes_duplicate(model->formulae.params.at, model->parameter_count, sizeof *values);
    bool sets_forces = false;
    tes_status status = TES_OK;
    for (int k = 0; k < model->parameter_count && status == TES_OK; k++) {
        const double value = scalars[TES_FIRST_PARAMETER_SCALAR + k];
        const tes_parameter *own = &model->parameters[k];
        if (!tes_schemes_set(&model->schemes, k)) continue;
        if (!isfinite(value)) {
            status = TES_FAIL(err, TES_EUNSTABLE, "the CustomIntegrator has set %s to %g",
                              own->name, value);
        } else if (own->varies) {
            values[k] = value;
            sets_forces = true;
        } else if (value != own->value) {
            tes_set_control_parameter(sim, k, values[k] = value);
        }
    }
    if (status == TES_OK && sets_forces) status = set_force_parameters(sim, values, retunes, err);
    free(values);
    return status;
}

int tes_current_member(const tes_simulation *sim)
{
    return sim->scheme.run.current;
}

uint32_t tes_groups_of_member(const tes_simulation *sim, int member)
{
    const tes_scheme_run *run = &sim->scheme.run;
    return member == run->current ? sim->model.groups : run->settings[member].groups;
}

/* The seed, and all that options add to an integrator, stay as they are. */
static void take_settings(tes_simulation *sim, double time)
{
    const tes_integrator *from = &sim->scheme.run.settings[sim->scheme.run.current];
    tes_integrator *own = &sim->integrator;
    own->kind = from->kind;
    own->temperature = from->temperature;
    own->friction = from->friction;
    own->beads = from->beads;
    own->substeps = from->substeps;
    own->weights = from->weights;
    sim->stepper.ops = tes_ops_of(own->kind);
    tes_set_constraint_tolerance(sim, from->tolerance);
    tes_take_step_size(sim, from->dt, time);
    tes_invalidate_graphs(sim->backend);
}

tes_status tes_select_member(tes_simulation *sim, int member, tes_error *err)
{
    tes_scheme_run *run = &sim->scheme.run;
    if (member == run->current) return TES_OK;
    if (sim->model.live_parameters.schedules.count > 0)
        return TES_FAIL(err, TES_EINPUT, "the integrator cannot change under a --schedule");
    TES_TRY(tes_check_partition(&sim->partition, err));
    TES_TRY(tes_simulation_end_interval(sim, err));
    run->settings[run->current] = sim->integrator;
    run->settings[run->current].groups = sim->model.groups;
    run->current = member;
    sim->scheme.most_list_uses = 0;
    take_settings(sim, tes_simulation_time(sim));
    tes_follow_velocities(sim); /* A program may not have kept the momentum up to date. */
    return TES_OK;
}

tes_status tes_resume_schemes(tes_simulation *sim, tes_error *err)
{
    tes_scheme_run *run = &sim->scheme.run;
    if (!run->schemes) return TES_OK;
    const double dt = run->scalars[TES_STEP_SIZE], first_time = sim->model.time;
    if (run->current < 0 || run->current >= run->schemes->member.count ||
        !isfinite(dt + first_time))
        return TES_FAIL(err, TES_EINPUT, "the checkpoint is damaged: its integrator is not valid");
    run->settings[run->current].dt = dt;
    if (run->schemes->is_compound) take_settings(sim, 0);
    tes_take_step_size(sim, dt, 0);
    sim->model.time = first_time;
    tes_forces_changed(&sim->forces, TES_CHANGED_CLOCK);
    return tes_apply_scheme_parameters(sim, run->scalars, true, err);
}
