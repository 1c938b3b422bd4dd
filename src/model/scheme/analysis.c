#include "model/scheme/analysis.h"

#include <stdlib.h>

bool tes_step_spoils_forces(const tes_parsed_step *step)
{
    return step->kind == TES_CONSTRAIN_POSITIONS || step->target.kind == TES_OPERAND_POSITION ||
           step->target.kind == TES_OPERAND_PARAMETER;
}

/* The forms that an expression can have. From FORCE on, they depend on the force. All but OTHER and
 * NO_KICK may have a factor that is UNIFORM, and a KICK may have further terms without the force.
 */
typedef enum { UNIFORM, MASS, INVERSE_MASS, OTHER, FORCE, KICK, NO_KICK } form;

static form form_of_input(tes_node node)
{
    if (node.source != TES_VARIABLES) return UNIFORM;
    const int kind = tes_operand_of(node.index).kind;
    if (kind == TES_OPERAND_FORCE) return FORCE;
    return kind == TES_OPERAND_MASS ? MASS : OTHER;
}

static form form_of(const tes_graph *graph, tes_node node, const form *forms)
{
    if (node.operation == TES_OP_INPUT) return form_of_input(node);
    form highest = UNIFORM, lowest = NO_KICK;
    for (int k = 0; k < tes_argument_count(node.operation); k++) {
        highest = (form)tes_max((int)highest, (int)forms[node.argument[k]]);
        lowest = (form)tes_min((int)lowest, (int)forms[node.argument[k]]);
    }
    if (node.operation == TES_OP_MULTIPLY && lowest == UNIFORM) return highest;
    if (node.operation == TES_OP_MULTIPLY && lowest == INVERSE_MASS && highest == FORCE)
        return KICK;
    if (node.operation == TES_OP_DIVIDE && forms[node.argument[1]] == UNIFORM) return highest;
    if (node.operation == TES_OP_ADD && highest == KICK && lowest != FORCE) return KICK;
    if (node.operation == TES_OP_POWER && highest == MASS &&
        tes_is_constant(graph, node.argument[1], -1))
        return INVERSE_MASS;
    if (highest >= FORCE) return NO_KICK;
    return highest == UNIFORM && node.operation != TES_OP_TABLE ? UNIFORM : OTHER;
}

/* Whether the step sets v to something plus one multiple of f / m for all atoms and axes. */
static bool is_kick(const tes_parsed_step *step)
{
    if (step->target.kind != TES_OPERAND_VELOCITY) return false;
    form *forms = tes_allocate((size_t)tes_graph_size(&step->graph), sizeof *forms);
    for (int32_t n = 0; n < tes_graph_size(&step->graph); n++)
        forms[n] = form_of(&step->graph, tes_node_at(&step->graph, n), forms);
    const bool found = forms[step->root] == KICK;
    free(forms);
    return found;
}

/* Constraints on the velocities take out exactly what those terms add to a kick. */
bool tes_needs_constrained_terms(const tes_parsed_scheme *parsed)
{
    const tes_parsed_step *step = parsed->steps.at;
    for (int64_t k = 0; k < parsed->steps.count; k++) {
        const bool is_constrained =
            k + 1 < parsed->steps.count && step[k + 1].kind == TES_CONSTRAIN_VELOCITIES;
        if (step[k].needs_energy || (step[k].needs_force && !(is_constrained && is_kick(&step[k]))))
            return true;
    }
    return false;
}

/* Returns whether it has found another scalar. */
static bool spread_unforeseen(const tes_parsed_scheme *parsed, bool *by_step, bool *by_scalar)
{
    bool has_grown = false;
    int end_of_block = -1;
    for (int k = 0; k < parsed->steps.count; k++) {
        const tes_parsed_step *step = &parsed->steps.at[k];
        by_step[k] = step->kind == TES_COMPUTE_SUM || step->needs_energy || step->is_random;
        for (int64_t read = 0; read < step->scalars.count; read++)
            by_step[k] |= by_scalar[step->scalars.at[read]];
        if (by_step[k] && step->kind == TES_BEGIN_IF)
            end_of_block = tes_max(end_of_block, step->partner);
        if (step->target.kind < TES_OPERAND_SCALAR || !(by_step[k] || k < end_of_block)) continue;
        has_grown |= !by_scalar[step->target.index];
        by_scalar[step->target.index] = true;
    }
    return has_grown;
}

bool *tes_find_unforeseen_steps(const tes_parsed_scheme *parsed, int scalars)
{
    bool *by_step = tes_allocate((size_t)parsed->steps.count, sizeof *by_step),
         *by_scalar = tes_allocate((size_t)scalars, sizeof *by_scalar);
    while (spread_unforeseen(parsed, by_step, by_scalar)) continue;
    free(by_scalar);
    return by_step;
}

/* A block that the host can foresee costs nothing while it is skipped. One that it cannot makes it
 * wait, which is still better than to evaluate forces in vain. */
bool tes_block_suits_device(const tes_parsed_scheme *parsed, int first, bool is_unforeseen)
{
    bool is_spoilt = false;
    for (int k = first + 1; k < parsed->steps.at[first].partner; k++) {
        const tes_parsed_step *step = &parsed->steps.at[k];
        const bool evaluates = step->needs_force || step->needs_energy;
        const bool is_cheap = step->kind == TES_COMPUTE_GLOBAL || step->kind >= TES_BEGIN_IF;
        if (step->kind > TES_COMPUTE_SUM && step->kind != TES_BEGIN_IF &&
            step->kind != TES_END_BLOCK)
            return false;
        if (evaluates && is_spoilt) return false;
        is_spoilt |= tes_step_spoils_forces(step);
        if (!is_unforeseen && (evaluates || is_spoilt || !is_cheap)) return false;
    }
    return true;
}

/* Follows every path from an evaluation, into the next time step too. `visitor` holds, by action,
 * one more than the evaluation that last came by. */
static bool reaches_energy(const tes_schemes *schemes, const tes_scheme *scheme, int from,
                           int *visitor)
{
    TES_ARRAY(int) waiting = {0};
    TES_APPEND(waiting, from);
    bool found = false;
    while (waiting.count > 0 && !found) {
        int at = waiting.at[--waiting.count];
        if (at == scheme->end_action) at = scheme->first_action;
        if (visitor[at] == from + 1) continue;
        visitor[at] = from + 1;
        const tes_scheme_action *action = &schemes->action.at[at];
        found = action->needs_energy && action->index == schemes->action.at[from].index;
        if (action->kind >= TES_ACTION_BRANCH) TES_APPEND(waiting, action->target);
        const bool spoils =
            action->kind == TES_ACTION_KERNEL &&
            schemes->kernel.at[action->index].does & (TES_SETS_POSITIONS | TES_SETS_PARAMETERS);
        if (action->kind != TES_ACTION_JUMP && !spoils) TES_APPEND(waiting, at + 1);
    }
    free(waiting.at);
    return found;
}

void tes_find_wanted_energies(tes_schemes *schemes, const tes_scheme *scheme)
{
    int *visitor = tes_allocate((size_t)scheme->end_action, sizeof *visitor);
    for (int k = scheme->first_action; k < scheme->end_action && schemes->energy.count > 0; k++)
        if (schemes->action.at[k].kind == TES_ACTION_EVALUATE)
            schemes->action.at[k].wants_energy = reaches_energy(schemes, scheme, k, visitor);
    free(visitor);
}

void tes_find_momentum_kernel(tes_schemes *schemes, tes_scheme *scheme)
{
    tes_scheme_kernel *last = NULL;
    int end_of_block = 0;
    for (int k = scheme->first_action; k < scheme->end_action; k++) {
        const tes_scheme_action *action = &schemes->action.at[k];
        if (action->kind == TES_ACTION_BRANCH) end_of_block = tes_max(end_of_block, action->target);
        if (action->kind == TES_ACTION_UPDATE_STATE) last = NULL;
        if (action->kind == TES_ACTION_KERNEL &&
            schemes->kernel.at[action->index].does & TES_SETS_VELOCITIES)
            last = k < end_of_block ? NULL : &schemes->kernel.at[action->index];
    }
    if (!last) return;
    last->does |= TES_TALLIES_MOMENTUM;
    scheme->does |= TES_TALLIES_MOMENTUM;
}
