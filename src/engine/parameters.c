/* Changing the global parameters of a live simulation. */
#include "pass/parameters.h"

#include <stdlib.h>

#include "engine/state.h"
#include "model/offsets.h"

void tes_queue_schedules(tes_simulation *sim)
{
    if (sim->customs.args.numbers.wide && sim->model.variation.schedules.count > 0)
        TES_EACH(&sim->local, schedule, (int)sim->model.variation.schedules.count,
                 sim->customs.schedule, sim->customs.args.numbers, sim->model.step);
}

static void hold(tes_model *model, int parameter, double value)
{
    model->parameters[parameter].value = model->formulae.numbers.at[parameter] = value;
}

void tes_follow_schedules(tes_simulation *sim, int64_t steps)
{
    for (int64_t k = 0; k < sim->model.variation.schedules.count; k++) {
        const tes_schedule *schedule = &sim->model.variation.schedules.at[k];
        hold(&sim->model, schedule->parameter, tes_scheduled_value(schedule, steps));
    }
}

static void upload_globals(tes_simulation *sim)
{
    const tes_numbers numbers = sim->customs.args.numbers;
    const int count = sim->model.parameter_count;
    if (numbers.wide) TES_COPY(sim->backend, numbers.wide, sim->model.formulae.numbers.at, count);
    if (!numbers.narrow) return;
    float *narrow = tes_allocate((size_t)count, sizeof *narrow);
    for (int k = 0; k < count; k++) narrow[k] = (float)sim->model.parameters[k].value;
    TES_COPY(sim->backend, numbers.narrow, narrow, count);
    free(narrow);
}

/* From the sums as loaded, so that the loaded parameters give them back exactly. */
static void renew_moments(tes_simulation *sim, const tes_nature *by_dial)
{
    tes_model *model = &sim->model;
    const double copies = (double)tes_model_copy_count(model);
    for (int k = 0; k < model->layers; k++) {
        model->layer[k].charge = model->layer[k].loaded[0];
        model->layer[k].attraction = model->layer[k].loaded[1];
    }
    for (int64_t k = 0; k < model->variation.dials.count; k++) {
        const tes_dial *dial = &model->variation.dials.at[k];
        const tes_nature old = tes_nature_of(&dial->loaded);
        const double from[] = {old.charge, tes_nature_attraction(old)},
                     to[] = {by_dial[k].charge, tes_nature_attraction(by_dial[k])};
        tes_moments *moments[] = {&model->layer[dial->layer].charge,
                                  &model->layer[dial->layer].attraction};
        for (int m = 0; m < 2 && dial->atom >= 0; m++) {
            if (from[m] == to[m]) continue;
            tes_moments_include(moments[m], from[m], -copies);
            tes_moments_include(moments[m], to[m], copies);
        }
    }
}

static void renew_tables(tes_model *model, const tes_input_nonbonded *set,
                         const tes_nature *by_dial)
{
    tes_topology *topology = &model->topology;
    for (tes_term_type *type = topology->term_type;
         type < topology->term_type + model->sizes.term_type; type++) {
        if (type->kind != TES_TERM_EXCEPTION || type->parameter[3] == 0) continue;
        const tes_input_nonbonded *own = &set[(int64_t)type->parameter[3] - 1];
        type->parameter[0] = own->charge;
        type->parameter[1] = own->sigma;
        type->parameter[2] = own->epsilon;
    }
    for (int k = 0; k < model->sizes.nature; k++) {
        const int dial = topology->pattern[model->patterns + k].role.dial - 1;
        if (dial >= 0) topology->nature[k] = by_dial[dial];
    }
    for (int64_t k = 0; k < model->variation.dials.count && model->sizes.roll > 0; k++) {
        const tes_dial *dial = &model->variation.dials.at[k];
        const int place = tes_last_at_most(topology->roll, model->sizes.roll, dial->atom);
        if (dial->layer == 0 && topology->roll[place] == dial->atom)
            topology->roll_nature[place] = by_dial[k];
    }
}

static void turn_dials(tes_simulation *sim)
{
    tes_model *model = &sim->model;
    tes_local *local = &sim->local;
    const size_t dials = (size_t)model->variation.dials.count;
    tes_input_nonbonded *set = tes_allocate(dials, sizeof *set);
    tes_nature *by_dial = tes_allocate(dials, sizeof *by_dial);
    tes_turn_dials(&model->variation, model->formulae.numbers.at, set);
    for (size_t k = 0; k < dials; k++) by_dial[k] = tes_nature_of(&set[k]);
    renew_moments(sim, by_dial);
    renew_tables(model, set, by_dial);

#define RENEW(name) \
    TES_COPY(sim->backend, local->view.topology.name, model->topology.name, model->sizes.name)
    RENEW(term_type);
    RENEW(nature);
    RENEW(roll_nature);
    TES_RESERVE(sim->backend, sim->customs.by_dial, dials);
    TES_COPY(sim->backend, sim->customs.by_dial, by_dial, dials);
    TES_EACH(local, renature, local->owned + local->ghosts, sim->customs.by_dial, local->owned);
    for (int k = 0; k < sim->layout.meshes; k++) {
        tes_mesh_follow_sources(&sim->mesh[k], local);
        tes_mesh_take_atoms(&sim->mesh[k], local);
    }
    tes_seat_plugins(sim);
    free(by_dial);
    free(set);
}

void tes_set_parameters(tes_simulation *sim, const double *values)
{
    for (int k = 0; k < sim->model.parameter_count; k++)
        if (!isnan(values[k])) hold(&sim->model, k, values[k]);
    upload_globals(sim);
    if (sim->model.variation.dials.count > 0) turn_dials(sim);
}

tes_status tes_simulation_set_parameters(tes_simulation *sim, const double *values, tes_error *err)
{
    TES_TRY(tes_check_partition(sim, err));
    if (!tes_dials_hold(&sim->model.variation, values))
        return TES_FAIL(err, TES_EINPUT, "an offset would take a sigma or an epsilon below 0");
    tes_set_parameters(sim, values);
    tes_pace_weigh(&sim->pace, &sim->model, sim->layout.rule);
    tes_broadcast(sim->comm, &sim->pace, sizeof sim->pace);
    sim->backend->moves++;
    return TES_OK;
}
