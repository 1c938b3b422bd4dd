#include "engine/scheme/snapshot.h"

#include "engine/parts.h"
#include "engine/scheme/variables.h"
#include "integrate/baths/chains.h"
#include "system/scheme/input.h"

static void write_variables(tes_simulation *sim, int member, tes_state_writer *writer)
{
    const tes_schemes *schemes = &sim->model.schemes;
    const tes_scheme_variable *all = schemes->variable.at;
    tes_shared_print(writer->file, "\t<IntegratorParameters version=\"1\">\n\t<GlobalVariables");
    for (int64_t k = 0; k < schemes->variable.count; k++)
        if (all[k].member == member && !all[k].is_per_dof && tes_state_can_hold(all[k].name))
            tes_shared_print(writer->file, " %s=\"%.17g\"", all[k].name,
                             *tes_global_variable(sim, &all[k]));
    tes_shared_print(writer->file, "/>\n\t<PerDofVariables>\n");
    for (int64_t k = 0; k < schemes->variable.count; k++) {
        if (all[k].member != member || !all[k].is_per_dof) continue;
        tes_collection c = tes_collect_variable(sim, &all[k], &writer->file->shares);
        while (tes_collection_next(&c))
            tes_state_per_dof(writer, all[k].name, c.piece.count, c.values);
    }
    tes_shared_print(writer->file, "\t</PerDofVariables>\n\t</IntegratorParameters>\n");
}

static void write_member(tes_simulation *sim, const tes_integrator *settings, int member,
                         tes_state_writer *writer)
{
    const tes_bath_chains chains = tes_get_bath_chains(&sim->stepper);
    if (settings->kind == TES_CUSTOM_INTEGRATOR)
        write_variables(sim, member, writer);
    else if (tes_integrator_has(settings->kind, TES_HAS_CHAIN))
        tes_state_chains(writer, &sim->partition.start_state.chain, &settings->beads, 1);
    else if (chains.count > 0)
        tes_state_chains(writer, chains.chain, chains.beads, chains.count);
    else if (sim->model.schemes.is_compound)
        tes_shared_print(writer->file, "\t<IntegratorParameters/>\n");
}

void tes_write_integrator_state(tes_simulation *sim, tes_state_writer *writer)
{
    const tes_schemes *schemes = &sim->model.schemes;
    if (!schemes->is_compound) {
        write_member(sim, &sim->integrator, 0, writer);
        return;
    }
    tes_shared_print(writer->file,
                     "\t<IntegratorParameters currentIntegrator=\"%d\" version=\"1\">\n",
                     tes_current_member(sim));
    for (int k = 0; k < schemes->member.count; k++)
        write_member(sim, &schemes->member.at[k].settings, k, writer);
    tes_shared_print(writer->file, "\t</IntegratorParameters>\n");
}
