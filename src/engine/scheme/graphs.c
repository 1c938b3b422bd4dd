#include "engine/scheme/graphs.h"

#include <stdlib.h>
#include <string.h>

#include "engine/list_interval.h"
#include "engine/parts.h"
#include "integrate/scheme/commands.h"

typedef struct {
    tes_scheme_run *run;
    const tes_scheme_command *first;
    int64_t count;
} span;

static void queue_span(void *context)
{
    const span *s = context;
    tes_queue_commands(s->run, s->first, s->count);
}

static bool is_known_as(const tes_simulation *sim, const tes_known_commands *known, const span *s)
{
    return known->count == s->count && known->graph_epoch == sim->backend->graph_epoch &&
           known->force_range == sim->forces.force_range &&
           memcmp(known->commands, s->first, (size_t)s->count * sizeof *s->first) == 0;
}

/* They take the place that has gone unused for longest. */
static void remember(tes_simulation *sim, const span *s)
{
    tes_known_commands *oldest = sim->scheme.known;
    for (int k = 1; k < TES_STEP_GRAPHS; k++)
        if (sim->scheme.known[k].last_use < oldest->last_use) oldest = &sim->scheme.known[k];
    free(oldest->commands);
    *oldest = (tes_known_commands){.commands = tes_duplicate(s->first, s->count, sizeof *s->first),
                                   .count = s->count,
                                   .graph_epoch = sim->backend->graph_epoch,
                                   .last_use = ++sim->scheme.uses,
                                   .force_range = sim->forces.force_range};
}

/* Commands run plainly the first time. That connects their peers and makes room for their arrays,
 * and spares the graphs of those that never come again. */
static void run_span(tes_simulation *sim, span s)
{
    tes_scheme_state *state = &sim->scheme;
    if (state->has_run_plain) tes_agree_on_graphs(sim);
    int number = 0;
    while (number < TES_STEP_GRAPHS && !is_known_as(sim, &state->known[number], &s)) number++;
    state->has_run_plain = number == TES_STEP_GRAPHS;
    if (state->has_run_plain) {
        queue_span(&s);
        remember(sim, &s);
        return;
    }
    tes_known_commands *known = &state->known[number];
    if (!known->is_recorded) sim->backend->ops->record(sim->backend, number, queue_span, &s);
    known->is_recorded = true;
    known->last_use = ++state->uses;
    sim->backend->ops->replay(sim->backend, number);
}

void tes_flush_commands(tes_simulation *sim, tes_graph_use use)
{
    tes_scheme_run *run = &sim->scheme.run;
    const int64_t count = run->commands.count;
    const tes_profile *profile = &sim->partition.profile;
    if (use == TES_WITHOUT_GRAPHS || !sim->plan.uses_graphs || profile->isolates ||
        profile->sampling) {
        tes_queue_commands(run, run->commands.at, count);
        sim->scheme.has_run_plain = true;
    } else {
        for (int64_t first = 0, k = 0; k < count; k++) {
            const bool ends_step = run->commands.at[k].kind == TES_COMMAND_END_STEP;
            if (k + 1 < count && !(ends_step && use == TES_GRAPH_FOR_EACH_STEP)) continue;
            run_span(sim, (span){run, run->commands.at + first, k + 1 - first});
            first = k + 1;
        }
    }
    run->commands.count = 0;
}
