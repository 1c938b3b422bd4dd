/* A CustomIntegrator's kernels, interpreted. */
#include "cpu/ops.h"

void tes_prepare_schemes_cpu(tes_backend *backend, const tes_schemes *schemes)
{
    tes_interpreter *interpreter = tes_interpreter_of(backend);
    interpreter->schemes = schemes;
    TES_RESERVE(backend, interpreter->scheme_work, 3 * schemes->longest);
}

typedef struct {
    const tes_schemes *schemes;
    const tes_scheme_kernel *kernel;
    const tes_view *view;
    const tes_scheme_args *args;
    double *in, *work, *out;
} launch;

static void run_formula(const launch *l, const tes_scheme_stage *stage)
{
    const double *const inputs[TES_INPUT_SOURCES] = {l->in, l->args->tables, l->args->scalars};
    tes_program_run(&l->schemes->code, &stage->program, inputs, l->work, l->out);
}

static void run_globals(const launch *l)
{
    const tes_scheme_stage *stage = &l->schemes->stage.at[l->kernel->first_stage];
    const tes_operand *operand = l->schemes->operand.at;
    for (int k = 0; k < stage->loads; k++)
        l->in[k] = tes_global_draw(l->view, l->args, operand[stage->first_load + k]);
    run_formula(l, stage);
    for (int k = 0; k < stage->stores; k++)
        tes_store_global(l->args, operand[stage->first_store + k], l->out[1 + k]);
}

static void run_atom(const launch *l, const tes_scheme_stage *stage, const tes_scheme_atom *atom)
{
    const tes_operand *operand = l->schemes->operand.at;
    for (ptrdiff_t k = 0; k < stage->loads; k++)
        tes_load_operand(l->view, l->args, atom, operand[stage->first_load + k], l->in + 3 * k);
    run_formula(l, stage);
    for (ptrdiff_t k = 0; k < stage->stores; k++)
        tes_store_operand(l->args, atom, operand[stage->first_store + k], l->out + 1 + 3 * k,
                          l->args->scalars + TES_FIRST_SUM_SCALAR);
}

static void run_stages(const launch *l, tes_group group, int size, tes_dvec *position)
{
    const tes_view *view = l->view;
    const int first = group.first_atom;
    const tes_dvec offset = tes_image_offset(view, first);
    tes_dvec *velocity = view->velocity + first;
    tes_arms arms = {0};
    tes_start_arms(l->args, group, size, position, &arms);
    const tes_scheme_stage *stage = l->schemes->stage.at + l->kernel->first_stage,
                           *end = stage + l->kernel->stages;
    for (; stage < end; stage++) {
        if (stage->kind == TES_POSITION_STAGE)
            tes_constrain_group_positions(view, l->args, group, &arms, position);
        if (stage->kind == TES_VELOCITY_STAGE)
            tes_constrain_group_velocities(view, group, position, velocity);
        for (int a = 0; a < size && stage->kind == TES_FORMULA_STAGE; a++)
            run_atom(l, stage,
                     &(tes_scheme_atom){first + a, a, group, offset, position + a, velocity + a,
                                        tes_force_on(view, first + a)});
    }
    tes_finish_arms(l->args, group, size, &arms);
}

static void run_group(const launch *l, tes_group group)
{
    const tes_view *view = l->view;
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    const int first = group.first_atom;
    const bool has_mass = group_type->constraint_kind != TES_GROUP_MASSLESS;
    tes_dvec position[TES_GROUP_ATOMS] = {{0}}, *velocity = view->velocity + first;
    for (int a = 0; a < group_type->size; a++) {
        position[a] = view->position[first + a];
        if (has_mass && l->args->removes_com)
            velocity[a] = tes_subtract(velocity[a], view->step_state->com_velocity);
    }
    if (has_mass) run_stages(l, group, group_type->size, position);
    for (int a = 0; a < group_type->size; a++) {
        if (l->kernel->does & TES_TALLIES_MOMENTUM)
            tes_add_momentum(group_type->mass[a], velocity[a], view->step_state->momentum);
        if (!(l->kernel->does & TES_SETS_POSITIONS)) continue;
        tes_watch_move(view, l->args, first + a, position[a], l->args->watch);
        tes_move_atom(view, first + a, position[a]);
    }
}

void tes_scheme_kernel_cpu(tes_backend *backend, const tes_view *view, const tes_scheme_args *args,
                           tes_item_count groups, TES_UNUSED tes_item_count atoms)
{
    const tes_interpreter *interpreter = tes_interpreter_of(backend);
    const tes_schemes *schemes = interpreter->schemes;
    double *in = interpreter->scheme_work, *work = in + schemes->longest;
    const launch l = {
        schemes, &schemes->kernel.at[args->kernel], view, args, in, work, work + schemes->longest};
    if (l.kernel->does & TES_IS_GLOBAL)
        run_globals(&l);
    else
        for (int k = 0; k < tes_items_in(groups); k++) run_group(&l, view->group[k]);
}
