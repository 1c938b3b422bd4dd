#include "integrate/scheme/run.h"

#include <stdlib.h>
#include <string.h>

#include "forces/sums.h"
#include "kernels/pass/scheme/passes.h"

/* A barostat's move leaves its forces in place, for the program to use. */
static void renew_points(tes_stepper *stepper)
{
    TES_EACH_COUNTED(stepper->local, renew_point, tes_owned_count(stepper->local), 0);
}

const tes_integrator_ops TES_CUSTOM_INTEGRATOR_OPS = {.queue_update = renew_points,
                                                      .stores_counts = true};

uint32_t tes_groups_of_cache(const tes_model *model, int cache)
{
    return cache == 0 ? model->groups : 1U << (cache - 1);
}

/* Without any pairs, every evaluation counts as a use of the lists. */
static void classify_caches(tes_scheme_run *run)
{
    const tes_model *model = run->stepper->model;
    const tes_run_plan *plan = run->stepper->plan;
    uint32_t with_pairs = 0, with_mesh = 0;
    for (int k = 0; k < model->nb_sets; k++)
        if (!model->nb_set[k].settings.no_direct)
            with_pairs |= 1U << model->forces[model->nb_set[k].settings.force].group;
    for (int k = 0; k < plan->meshes; k++)
        with_mesh |= 1U << model->nb_set[plan->ewald[k].nb_set].settings.reciprocal_group;
    for (int cache = 0; cache < TES_FORCE_CACHES; cache++) {
        const uint32_t groups = tes_groups_of_cache(model, cache);
        run->list_caches |= (uint64_t)(!with_pairs || groups & with_pairs) << cache;
        run->mesh_caches |= (uint64_t)((groups & with_mesh) != 0) << cache;
    }
}

static void declare_members(tes_scheme_run *run, tes_registry *registry)
{
    const int64_t count = run->schemes->member.count;
    tes_integrator *all = run->settings;
    tes_declare(registry, "compound.current", TES_VALUE(run->current), TES_SAVED);
    tes_declare(registry, "compound.dt", TES_MEMBER_VALUES(all, dt, count), TES_SAVED);
    tes_declare(registry, "compound.tolerance", TES_MEMBER_VALUES(all, tolerance, count),
                TES_SAVED);
    tes_declare(registry, "compound.temperature", TES_MEMBER_VALUES(all, temperature, count),
                TES_SAVED);
    tes_declare(registry, "compound.friction", TES_MEMBER_VALUES(all, friction, count), TES_SAVED);
    tes_declare(registry, "compound.groups",
                (tes_values){&all->groups, TES_INT32, count, sizeof *all}, TES_SAVED);
}

static void declare_state(tes_scheme_run *run, tes_registry *registry)
{
    const tes_schemes *schemes = run->schemes;
    tes_declare(registry, "program.globals",
                (tes_values){run->scalars + TES_STEP_SIZE, TES_DOUBLE,
                             schemes->end_of_globals - TES_STEP_SIZE, 0},
                TES_SAVED);
    tes_declare(registry, "program.time", TES_VALUE(run->stepper->model->time), TES_SAVED);
    tes_declare(registry, "program.extra_updates", TES_VALUE(run->stepper->extra_updates),
                TES_SAVED | TES_ROLLED_BACK);
    if (schemes->columns > 0)
        run->first_column =
            tes_declare_per_atom(registry, "program.per_dof", schemes->columns, TES_SAVED);
    if (schemes->keeps_arms)
        run->arms_column = tes_declare_per_atom(registry, "program.arms", 1, 0);
    if (schemes->is_compound) declare_members(run, registry);
}

static void prepare_kernels(tes_scheme_run *run)
{
    tes_backend *backend = run->stepper->backend;
    if (run->has_kernels) return;
    const double start = MPI_Wtime();
    backend->ops->prepare_schemes(backend, run->schemes);
    run->stepper->forces->compile_seconds += MPI_Wtime() - start;
    run->has_kernels = true;
}

void tes_scheme_run_init(tes_scheme_run *run, tes_stepper *stepper, tes_registry *registry)
{
    const tes_schemes *schemes = &stepper->model->schemes;
    const size_t members = (size_t)schemes->member.count, longest = (size_t)schemes->longest;
    if (members == 0) return;
    *run = (tes_scheme_run){.stepper = stepper,
                            .schemes = schemes,
                            .current = schemes->current,
                            .settings = tes_allocate(members, sizeof *run->settings),
                            .scalars = TES_DUPLICATE(schemes->scalars),
                            .foreseen = TES_DUPLICATE(schemes->scalars),
                            .is_known = tes_allocate((size_t)schemes->scalars.count, sizeof(bool)),
                            .work = tes_allocate(3 * longest, sizeof *run->work),
                            .work_is_known = tes_allocate(2 * longest, sizeof(bool)),
                            .stored = TES_UPLOAD(stepper->backend, schemes->scalars),
                            .tables = TES_UPLOAD(stepper->backend, schemes->tables)};
    for (size_t k = 0; k < members; k++) run->settings[k] = schemes->member.at[k].settings;
    run->settings[run->current] = *stepper->integrator;
    if (stepper->model->controls.barostat.kind != TES_NO_BAROSTAT)
        TES_RESERVE(stepper->backend, run->start_box, 1);
    classify_caches(run);
    declare_state(run, registry);
    if (stepper->plan->list_tuning.dt > 0) prepare_kernels(run);
}

void tes_scheme_run_free(tes_scheme_run *run)
{
    free(run->settings);
    free(run->scalars);
    free(run->foreseen);
    free(run->is_known);
    free(run->work);
    free(run->work_is_known);
    free(run->commands.at);
}

void tes_follow_settings(tes_scheme_run *run)
{
    const tes_model *model = run->stepper->model;
    run->scalars[TES_STEP_SIZE] = run->stepper->integrator->dt;
    for (int k = 0; k < model->parameter_count; k++)
        run->scalars[TES_FIRST_PARAMETER_SCALAR + k] = model->parameters[k].value;
}

static double constant_term(tes_forces *forces, const tes_scheme_energy *energy)
{
    const tes_model *model = forces->model;
    double *sums = tes_allocate((size_t)tes_sum_count(model), sizeof *sums);
    tes_add_constant_terms(forces, sums);
    double term = energy->parameter < 0 ? tes_total_energy(model, sums) : 0;
    for (int k = 0; k < model->formulae.derivatives.count; k++)
        if (model->formulae.derivatives.at[k] == energy->parameter)
            term = sums[tes_first_derivative_index(model) + k];
    free(sums);
    return term;
}

/* Only the device knows the box after a barostat's move. So the terms are split into the part that
 * is fixed and the part that goes with one over the volume. */
static void find_constant_terms(tes_scheme_run *run, const tes_scheme_energy *energy)
{
    tes_forces *forces = run->stepper->forces;
    tes_model *model = forces->model;
    const tes_box box = model->box;
    tes_select_groups(forces, tes_groups_of_cache(model, energy->cache));
    const double whole = constant_term(forces, energy);
    model->box = tes_box_of(tes_scale(2, box.edge[0]), box.edge[1], box.edge[2]);
    const double varying = 2 * (whole - constant_term(forces, energy));
    model->box = box;
    tes_select_groups(forces, model->groups);
    run->foreseen[energy->scalar + 1] = whole - varying;
    run->foreseen[energy->scalar + 2] = varying * tes_box_volume(&box);
}

void tes_store_constant_terms(tes_scheme_run *run)
{
    for (int64_t k = 0; k < run->schemes->energy.count; k++) {
        const int first = run->schemes->energy.at[k].scalar + 1;
        find_constant_terms(run, &run->schemes->energy.at[k]);
        tes_store(run->stepper->local, run->stored + first, run->foreseen + first,
                  2 * sizeof(double));
    }
}

void tes_store_scalars(tes_scheme_run *run)
{
    const tes_schemes *schemes = run->schemes;
    const size_t count = (size_t)schemes->scalars.count;
    prepare_kernels(run);
    tes_follow_settings(run);
    memset(run->foreseen, 0, count * sizeof *run->foreseen);
    for (int k = TES_STEP_SIZE; k < schemes->end_of_globals; k++)
        run->foreseen[k] = run->scalars[k];
    for (size_t k = 0; k < count; k++) run->is_known[k] = true;
    run->are_all_known = true;
    for (int64_t k = 0; k < schemes->energy.count; k++)
        find_constant_terms(run, &schemes->energy.at[k]);
    tes_store(run->stepper->local, run->stored, run->foreseen, count * sizeof *run->foreseen);
}

void tes_follow_partition(tes_scheme_run *run)
{
    tes_local *local = run->stepper->local;
    const uint64_t read = tes_current_scheme(run)->read_forces;
    /* Another cache's forces, or a barostat's trial, take the slots. A buffer that another member
     * of a CompoundIntegrator has made is filled too, so it must keep up with the atoms. */
    const bool are_displaced =
        run->stepper->model->separate_groups != 0 || run->stepper->barostat.every != 0;
    for (int cache = 0; cache < TES_FORCE_CACHES; cache++)
        if ((are_displaced && read >> cache & 1) || run->kept_force[cache])
            run->kept_force[cache] = tes_reserve_reals(local->backend, run->kept_force[cache],
                                                       (int64_t)local->owned * TES_FORCE_REALS);
    if (run->start_box)
        tes_store(local, run->start_box, &run->stepper->partition->start_box, sizeof(tes_box));
}

/* The C library's functions may round differently on another rank's processor. */
static bool is_reproducible(int operation)
{
    return operation != TES_OP_POWER && (operation < TES_OP_EXP || operation > TES_OP_ERFC);
}

const double *tes_foresee(tes_scheme_run *run, const tes_scheme_stage *stage, const bool **is_known)
{
    const tes_code *code = &run->schemes->code;
    const tes_program *program = &stage->program;
    const int longest = run->schemes->longest;
    double *value = run->work, *out = value + longest;
    bool *known = run->work_is_known;
    const double *const inputs[TES_INPUT_SOURCES] = {out + longest, run->schemes->tables.at,
                                                     run->foreseen};
    tes_program_run(code, program, inputs, value, out);
    for (int k = 0; k < program->steps; k++) {
        const tes_node *node = &code->step.at[program->first_step + k];
        const int32_t *argument = node->argument;
        known[k] = node->operation == TES_OP_INPUT
                       ? node->source == TES_OWN && run->is_known[node->index]
                       : is_reproducible(node->operation);
        if (node->operation == TES_OP_SELECT)
            known[k] = known[argument[0]] && known[argument[value[argument[0]] != 0 ? 1 : 2]];
        else
            for (int a = 0; a < tes_argument_count(node->operation); a++)
                known[k] &= known[argument[a]];
    }
    for (int k = 1; k < program->outputs; k++)
        known[longest + k] = known[code->output.at[program->first_output + k]];
    *is_known = known + longest + 1;
    return out + 1;
}

void tes_request_scalars(tes_scheme_run *run)
{
    TES_START_DOWNLOAD(run->stepper->backend, run->download, run->stored,
                       run->schemes->scalars.count);
}

/* Rank 0's values hold, so that all ranks take the same way through the program. */
const double *tes_take_scalars(tes_scheme_run *run)
{
    const int64_t count = run->schemes->scalars.count;
    const double *own = TES_FINISH_DOWNLOAD(run->stepper->backend, run->download, double);
    for (int64_t k = 0; k < count; k++) {
        if (!run->is_known[k]) run->foreseen[k] = own[k];
        run->is_known[k] = true;
    }
    if (!run->are_all_known)
        tes_broadcast(run->stepper->local->comm, run->foreseen, (size_t)count * sizeof *own);
    run->are_all_known = true;
    return own;
}
