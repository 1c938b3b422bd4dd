/* Steps gather in a *segment*, which runs as its evaluations, then one kernel over the atoms, then
 * one formula of global steps. A step that this order would give other inputs starts the next. */
#include "model/scheme/actions.h"

#include <stdlib.h>

#include "model/scheme/analysis.h"
#include "model/scheme/fusion.h"

/* The time to compile a formula grows faster than its length. */
enum { MOST_FUSED_NODES = 2000, MOST_STAGES = 32 };

typedef struct {
    tes_schemes *schemes;
    tes_scheme *scheme;
    bool has_coupled;
    int step;
    int guard; /* The scalar that says whether the present block runs, or -1. */

    uint64_t caches, energies; /* What the segment evaluates, and of that with energies. */
    tes_scheme_kernel kernel, global_kernel;
    tes_fusion per_dof, global;
} builder;

static int add_action(builder *b, tes_scheme_action action)
{
    action.step = b->step;
    TES_APPEND(b->schemes->action, action);
    return (int)b->schemes->action.count - 1;
}

static int add_kernel(builder *b, tes_scheme_kernel kernel)
{
    kernel.first_stage = (int32_t)b->schemes->stage.count - kernel.stages;
    TES_APPEND(b->schemes->kernel, kernel);
    return (int)b->schemes->kernel.count - 1;
}

static void end_formula(builder *b)
{
    if (b->per_dof.stores.count == 0) return;
    for (int64_t k = 0; k < b->per_dof.loads.count; k++) {
        if (b->per_dof.loads.at[k].kind == TES_OPERAND_POSITION)
            b->kernel.does |= TES_READS_POSITIONS;
        if (b->per_dof.loads.at[k].kind == TES_OPERAND_VELOCITY)
            b->kernel.does |= TES_READS_VELOCITIES;
    }
    tes_fusion_finish(&b->per_dof, b->schemes);
    b->kernel.stages++;
}

static void run_kernel(builder *b, tes_scheme_kernel *kernel)
{
    if (kernel->stages > 0)
        add_action(b, (tes_scheme_action){TES_ACTION_KERNEL, .index = add_kernel(b, *kernel)});
    b->scheme->does |= kernel->does;
    *kernel = (tes_scheme_kernel){0};
}

static void end_segment(builder *b)
{
    /* The integrator's groups come last, so that the forces that are most used stay in place. */
    for (int cache = TES_FORCE_CACHES - 1; cache >= 0; cache--)
        if (b->caches >> cache & 1)
            add_action(b, (tes_scheme_action){TES_ACTION_EVALUATE, cache,
                                              .needs_energy = b->energies >> cache & 1});
    b->caches = b->energies = 0;
    end_formula(b);
    run_kernel(b, &b->kernel);
    if (b->global.stores.count == 0) return;
    tes_fusion_finish(&b->global, b->schemes);
    b->global_kernel.stages = 1;
    b->global_kernel.does |= TES_IS_GLOBAL;
    run_kernel(b, &b->global_kernel);
}

static bool is_full(const builder *b)
{
    return tes_max(tes_graph_size(&b->per_dof.graph), tes_graph_size(&b->global.graph)) >
               MOST_FUSED_NODES ||
           b->kernel.stages >= MOST_STAGES || b->kernel.sums == TES_KERNEL_SUMS ||
           b->kernel.forces == TES_KERNEL_FORCES;
}

static bool must_follow_globals(const builder *b, const tes_parsed_step *step)
{
    if (step->kind != TES_COMPUTE_PER_DOF && step->kind != TES_COMPUTE_SUM) return false;
    for (int64_t k = 0; k < step->scalars.count; k++)
        if (tes_fusion_sets(&b->global, step->scalars.at[k])) return true;
    return step->kind == TES_COMPUTE_PER_DOF && b->guard >= 0 &&
           tes_fusion_sets(&b->global, b->guard);
}

static void make_room_for(builder *b, const tes_parsed_step *step)
{
    const bool evaluates = step->needs_force || step->needs_energy;
    const bool is_spoilt =
        (b->kernel.does | b->global_kernel.does) & (TES_SETS_POSITIONS | TES_SETS_PARAMETERS);
    if ((evaluates && is_spoilt) || is_full(b) || must_follow_globals(b, step)) end_segment(b);
    b->caches |= (uint64_t)evaluates << step->cache;
    b->energies |= (uint64_t)step->needs_energy << step->cache;
    b->scheme->read_forces |= (uint64_t)step->needs_force << step->cache;
}

static tes_fused_value evaluate_per_dof(builder *b, const tes_parsed_step *step)
{
    tes_scheme_kernel *kernel = &b->kernel;
    int force = 0;
    while (force < kernel->forces && kernel->force_cache[force] != step->cache) force++;
    if (step->needs_force && force == kernel->forces)
        kernel->force_cache[kernel->forces++] = step->cache;
    kernel->draws += step->is_random;
    return tes_fusion_evaluate(&b->per_dof, step, kernel->draws - 1, force);
}

static tes_fused_value evaluate_global(builder *b, const tes_parsed_step *step)
{
    b->global_kernel.draws += step->is_random;
    return tes_fusion_evaluate(&b->global, step, b->global_kernel.draws - 1, 0);
}

static tes_operand scalar(int index)
{
    return (tes_operand){TES_OPERAND_SCALAR, index};
}

static tes_fused_value zero(builder *b)
{
    return (tes_fused_value){.node = {tes_constant_node(&b->global.graph, 0)}};
}

static void assign_global(builder *b, tes_operand target, tes_fused_value value)
{
    tes_fusion_assign(&b->global, target, value, b->guard);
    b->scheme->sets_step_size |= target.index == TES_STEP_SIZE;
    if (target.kind != TES_OPERAND_PARAMETER) return;
    b->global_kernel.does |= TES_SETS_PARAMETERS;
    if (b->schemes->parameter_use.at[target.index - TES_FIRST_PARAMETER_SCALAR] ==
        TES_SET_THROUGH_HOST)
        b->global_kernel.does |= TES_SETS_HOST_PARAMETERS;
}

/* Returns the scalar that the kernel adds to. */
static tes_operand add_sum(builder *b, const tes_parsed_step *step)
{
    const tes_operand sum = {TES_OPERAND_SUM, b->kernel.sums++};
    tes_fusion_assign(&b->per_dof, sum, evaluate_per_dof(b, step), -1);
    return scalar(TES_FIRST_SUM_SCALAR + sum.index);
}

static void add_assignment(builder *b, const tes_parsed_step *step)
{
    make_room_for(b, step);
    if (step->kind == TES_COMPUTE_GLOBAL) {
        assign_global(b, step->target, evaluate_global(b, step));
    } else if (step->kind == TES_COMPUTE_SUM) {
        const tes_operand sum = add_sum(b, step);
        assign_global(b, step->target, tes_fusion_read(&b->global, sum));
        tes_fusion_assign(&b->global, sum, zero(b), -1);
    } else {
        tes_fusion_assign(&b->per_dof, step->target, evaluate_per_dof(b, step), b->guard);
        if (step->target.kind == TES_OPERAND_POSITION)
            b->kernel.does |= TES_READS_POSITIONS | TES_SETS_POSITIONS | TES_ENDS_UNCONSTRAINED;
        if (step->target.kind == TES_OPERAND_VELOCITY)
            b->kernel.does |= TES_READS_VELOCITIES | TES_SETS_VELOCITIES;
    }
}

static void add_constraints(builder *b, bool of_positions)
{
    if (is_full(b)) end_segment(b);
    end_formula(b);
    TES_APPEND(b->schemes->stage, ((tes_scheme_stage){.kind = of_positions ? TES_POSITION_STAGE
                                                                           : TES_VELOCITY_STAGE}));
    b->kernel.stages++;
    b->kernel.does |= TES_READS_POSITIONS;
    b->kernel.does |= of_positions
                          ? TES_CONSTRAINS_POSITIONS | TES_SETS_POSITIONS
                          : TES_CONSTRAINS_VELOCITIES | TES_READS_VELOCITIES | TES_SETS_VELOCITIES;
    if (of_positions) b->kernel.does &= ~(uint32_t)TES_ENDS_UNCONSTRAINED;
    if (b->has_coupled) end_segment(b);
}

/* Has the device store whether the condition holds, and the block around it runs. */
static int add_condition(builder *b, const tes_parsed_step *step)
{
    const tes_operand holds = scalar(tes_add_scalar(b->schemes, 0));
    make_room_for(b, step);
    const tes_fused_value value = evaluate_global(b, step);
    tes_fusion_assign(&b->global, holds, zero(b), -1);
    tes_fusion_assign(&b->global, holds, value, b->guard);
    return holds.index;
}

/* The host works out a condition that it can foresee, and else reads the device's result. */
static int add_branch(builder *b, const tes_parsed_step *step, bool is_unforeseen)
{
    const int holds = is_unforeseen ? add_condition(b, step) : -1;
    end_segment(b);
    tes_fusion_assign(&b->global, scalar(TES_FIRST_SUM_SCALAR),
                      is_unforeseen ? tes_fusion_read(&b->global, scalar(holds))
                                    : tes_fusion_evaluate(&b->global, step, 0, 0),
                      -1);
    tes_fusion_finish(&b->global, b->schemes);
    return add_action(
        b, (tes_scheme_action){TES_ACTION_BRANCH, .index = (int32_t)b->schemes->stage.count - 1});
}

/* What the end of a block needs to know of its beginning. */
typedef struct {
    int first_action, branch; /* The branch is -1 for a block that stays on the device. */
    int outer_guard;
} open_block;

static open_block begin_block(builder *b, const tes_parsed_scheme *parsed, bool is_unforeseen)
{
    const tes_parsed_step *step = &parsed->steps.at[b->step];
    open_block block = {.branch = -1, .outer_guard = b->guard};
    if (step->kind == TES_BEGIN_IF &&
        (b->guard >= 0 || tes_block_suits_device(parsed, b->step, is_unforeseen))) {
        b->guard = add_condition(b, step);
        return block;
    }
    if (step->kind == TES_BEGIN_WHILE) end_segment(b);
    block.first_action = (int)b->schemes->action.count;
    block.branch = add_branch(b, step, is_unforeseen);
    return block;
}

static void end_block(builder *b, open_block block, bool loops)
{
    b->guard = block.outer_guard;
    if (block.branch < 0) return;
    end_segment(b);
    if (loops) add_action(b, (tes_scheme_action){TES_ACTION_JUMP, .target = block.first_action});
    b->schemes->action.at[block.branch].target = (int32_t)b->schemes->action.count;
}

static void add_steps(builder *b, const tes_parsed_scheme *parsed)
{
    bool *is_unforeseen = tes_find_unforeseen_steps(parsed, (int)b->schemes->scalars.count);
    open_block *blocks = tes_allocate((size_t)parsed->steps.count, sizeof *blocks);
    for (b->step = 0; b->step < parsed->steps.count; b->step++) {
        const tes_parsed_step *step = &parsed->steps.at[b->step];
        if (step->kind <= TES_COMPUTE_SUM) {
            add_assignment(b, step);
        } else if (step->kind <= TES_CONSTRAIN_VELOCITIES) {
            add_constraints(b, step->kind == TES_CONSTRAIN_POSITIONS);
        } else if (step->kind == TES_UPDATE_STATE) {
            end_segment(b);
            add_action(b, (tes_scheme_action){.kind = TES_ACTION_UPDATE_STATE});
            b->scheme->updates_state = true;
        } else if (step->kind == TES_END_BLOCK) {
            end_block(b, blocks[step->partner],
                      parsed->steps.at[step->partner].kind == TES_BEGIN_WHILE);
        } else {
            blocks[b->step] = begin_block(b, parsed, is_unforeseen[b->step]);
        }
    }
    free(blocks);
    free(is_unforeseen);
}

/* As on OpenMM's GPU platforms, a time step counts for the step size that it ends with. */
static void count_time(builder *b)
{
    tes_fused_value time = tes_fusion_read(&b->global, scalar(TES_ELAPSED_TIME));
    time.node[0] = TES_NODE(&b->global.graph, ADD, time.node[0],
                            tes_fusion_read(&b->global, scalar(TES_STEP_SIZE)).node[0]);
    tes_fusion_assign(&b->global, scalar(TES_ELAPSED_TIME), time, -1);
}

void tes_make_actions(const tes_parsed_scheme *parsed, bool has_coupled, tes_schemes *schemes,
                      tes_scheme *scheme)
{
    builder b = {schemes,
                 scheme,
                 has_coupled,
                 .guard = -1,
                 .per_dof = {.axes = 3, .first_pseudo_table = parsed->first_pseudo_table},
                 .global = {.axes = 1, .first_pseudo_table = parsed->first_pseudo_table}};
    scheme->steps = (int32_t)parsed->steps.count;
    scheme->first_action = (int32_t)schemes->action.count;
    add_steps(&b, parsed);
    if (scheme->sets_step_size) count_time(&b);
    end_segment(&b);
    scheme->end_action = (int32_t)schemes->action.count;
    if (parsed->kinetic_energy.kind != TES_COMPUTE_SUM) return;
    add_sum(&b, &parsed->kinetic_energy);
    end_formula(&b);
    scheme->kinetic_kernel = add_kernel(&b, b.kernel);
}
