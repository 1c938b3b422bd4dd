#include "engine/report/describe.h"

#include <inttypes.h>
#include <string.h>

#include "engine/parts.h"
#include "model/ewald/mesh_error.h"
#include "model/schedules.h"
#include "setup/plugins.h"
#include "system/lammps_notes.h"

static double estimated_error(const tes_model *model, const tes_ewald_params *ewald)
{
    return tes_force_error(model, ewald->nb_set, tes_ewald_error(model, ewald));
}

static void describe_levels(const tes_levels *levels, FILE *file)
{
    for (int level = 1; level < levels->count; level++) {
        const int *halo = levels->stencil[level - 1].halo, *size = levels->size[level];
        fprintf(file,
                "mesh level   a stencil of %d x %d x %d points, then a grid of %d x %d x %d\n",
                2 * halo[0] + 1, 2 * halo[1] + 1, 2 * halo[2] + 1, size[0], size[1], size[2]);
    }
}

static void describe_mesh(const tes_model *model, const tes_ewald_params *ewald, FILE *file)
{
    const bool is_esp = ewald->split_c > 0;
    const bool of_charges = ewald->greens_function.kind != TES_DISPERSION;
    if (is_esp)
        fprintf(file, "mesh         ESP, bandwidths %g and %g", ewald->split_c, ewald->window_c);
    else if (ewald->waves[0])
        fprintf(file, "mesh         Ewald, alpha %.6g /nm, waves below %d, %d and %d",
                ewald->greens_function.alpha, ewald->waves[0], ewald->waves[1], ewald->waves[2]);
    else
        fprintf(file, "mesh         %s, alpha %.6g /nm", of_charges ? "PME" : "LJPME",
                ewald->greens_function.alpha);
    fprintf(file, ", order %d, %d x %d x %d points\n", ewald->window.order, ewald->size[0],
            ewald->size[1], ewald->size[2]);
    const double cutoff = sqrt(ewald->split.cutoff_squared.wide);
    if (is_esp && cutoff < model->nb_set[ewald->nb_set].settings.cutoff * (1 - 1e-9))
        fprintf(file, "Coulomb      cutoff %.4g nm, beyond which the mesh has all of it\n", cutoff);
    describe_levels(&ewald->levels, file);
    if (!of_charges || ewald->waves[0]) return;
    fprintf(file, "force error  about %.2g kJ/mol/nm by estimate", estimated_error(model, ewald));
    if (is_esp) {
        const tes_ewald_params pme = tes_ewald_pme(model, ewald->nb_set, true);
        fprintf(file, ", against %.2g for the System's PME", estimated_error(model, &pme));
    }
    if (model->structure.is_crystal)
        fputs("; the estimate assumes a liquid, and this is a crystal", file);
    fputc('\n', file);
}

static void describe_pairs(const tes_model *model, int number, const tes_list_tuning *list_tuning,
                           FILE *file)
{
    const tes_nb_set *nb_set = &model->nb_set[number];
    const tes_nonbonded *settings = &nb_set->settings;
    if (settings->no_direct) return;
    if (settings->method == TES_NO_CUTOFF) {
        fputs("pairs        all, without a cutoff", file);
    } else {
        fprintf(file, "pairs        cutoff %g nm", nb_set->stated_cutoff);
        if (settings->switches && settings->method != TES_LJPME)
            fprintf(file, ", switched from %g nm", settings->switch_from);
        if (settings->shifts) fputs(", shifted", file);
        if (settings->method < TES_EWALD && number < model->nonbonded_forces)
            fprintf(file, ", reaction field of dielectric %g", settings->dielectric);
        fprintf(file, ", list buffers %g and %g nm", list_tuning->inner.width,
                list_tuning->outer.width);
    }
    if (tes_nb_set_ignores_box(model, number)) fputs(", not periodic, on every rank", file);
    for (int k = 0; k < nb_set->formulae; k++)
        fprintf(file, "%s %d", k ? "," : "; runs custom force",
                model->formulae.pairs.at[nb_set->first_formula + k].descriptor.force);
    if (nb_set->gb.exists)
        fprintf(file, "; runs the implicit solvent of force %d", nb_set->gb.force);
    fputc('\n', file);
}

static void describe_many_bodies(const tes_model *model, const tes_list_tuning *list_tuning,
                                 FILE *file)
{
    for (int64_t k = 0; k < model->formulae.many_body.forces.count; k++) {
        const tes_many_body_force *force = &model->formulae.many_body.forces.at[k];
        fprintf(file, "many-body    force %d, ", force->force);
        if (isfinite(force->cutoff))
            fprintf(file, "cutoff %g nm, list buffer %g nm", force->cutoff,
                    list_tuning->outer.width);
        else
            fputs("without a cutoff", file);
        fputs(force->form.uses_table ? "; its atoms go to every rank\n" : "\n", file);
    }
}

static void describe_live_parameters(const tes_model *model, FILE *file)
{
    const tes_live_parameters *live_parameters = &model->live_parameters;
    for (int64_t k = 0; k < live_parameters->schedules.count; k++) {
        const tes_schedule *s = &live_parameters->schedules.at[k];
        fprintf(file, "schedule     %s from %.10g", tes_scheduled_name(model, s), s->value[0]);
        for (int leg = 0; leg < s->legs; leg++)
            fprintf(file, "%s to %.10g in %.10g steps", leg ? "," : "", s->value[leg + 1],
                    s->steps[leg + 1] - s->steps[leg]);
        fputc('\n', file);
    }
    for (int state = 0; state < live_parameters->states; state++) {
        const double *value = live_parameters->values.at + (int64_t)state * model->parameter_count;
        fprintf(file, "state %-6d", state);
        for (int k = 0; k < model->parameter_count; k++)
            if (!isnan(value[k])) fprintf(file, " %s=%.10g", model->parameters[k].name, value[k]);
        fputc('\n', file);
    }
}

static void describe_box(const tes_model *model, FILE *file)
{
    const tes_units units = tes_units_of(model->units);
    fprintf(file, "box         ");
    for (int axis = 0; axis < 3 && !model->is_open; axis++) {
        const tes_dvec edge = tes_scale(1 / units.length, model->box.edge[axis]);
        fprintf(file, " (%g, %g, %g)", edge.x, edge.y, edge.z);
    }
    fprintf(file, " %s\n", model->is_open ? "none" : units.name.length);
}

static void describe_script(const tes_model *model, const tes_run_plan *plan, FILE *file)
{
    const tes_list_tuning *list_tuning = &plan->list_tuning;
    const tes_lammps_notes *notes = model->lammps;
    const tes_units units = tes_units_of(model->units);
    const int64_t ellipsoids = tes_lammps_ellipsoid_count(notes) * tes_model_copy_count(model);
    fprintf(file,
            "system       %" PRId64 " ellipsoids and %" PRId64 " points of %" PRId64
            " type(s), in %s units\n",
            ellipsoids, model->atoms - ellipsoids, notes->diameters.count, units.name.style);
    if (tes_model_frozen_atoms(model))
        fprintf(file, "at rest      %" PRId64 " atoms, which no fix moves\n",
                tes_model_frozen_atoms(model));
    describe_box(model, file);
    fprintf(file, "pairs        %s, cutoff %g %s, list buffers %g and %g %s\n",
            model->forces[0].type, notes->cutoff, units.name.length,
            list_tuning->inner.width / units.length, list_tuning->outer.width / units.length,
            units.name.length);
}

static void describe_atm(const tes_model *model, FILE *file)
{
    const tes_atm *atm = &model->formulae.atm;
    if (!atm->exists) return;
    fprintf(file, "transfer     force %d displaces %d particles%s\n", atm->force, atm->displaced,
            atm->is_apart ? "; its forces are evaluated apart, which is slower" : "");
    for (int k = 0; k < model->force_count; k++)
        if (model->forces[k].atm)
            fprintf(file, "inner force  %d is a %s inside force %d\n", k, model->forces[k].type,
                    atm->force);
}

static void describe_molecules(const tes_model *model, const tes_run_plan *plan, FILE *file)
{
    fprintf(file,
            "system       %" PRId64 " atoms, %" PRId64 " constraints, %" PRId64
            " bonded terms and exceptions\n",
            model->atoms, model->constraints, model->terms);
    const int64_t frozen = tes_model_frozen_atoms(model);
    if (model->sites || frozen)
        fprintf(file, "without mass %" PRId64 " virtual sites, %" PRId64 " frozen atoms\n",
                model->sites, frozen);
    describe_box(model, file);
    if (!tes_suits_mixed_precision(model))
        fputs("lengths      past the range of mixed precision, so a GPU works in double\n", file);
    fputs("forces      ", file);
    const char *separator =
        model->dialect == TES_GROMACS_DIALECT ? "; " : " "; /* Those have blanks. */
    for (int k = 0; k < tes_listed_force_count(model); k++)
        fprintf(file, "%s%s", k ? separator : " ", model->forces[tes_listed_force(model, k)].type);
    fprintf(file, "\n");
    for (int k = 0; k < model->force_count; k++)
        if (model->forces[k].owner)
            fprintf(file, "variable     %s is force %d, a %s inside force %d\n",
                    model->forces[k].name, k, model->forces[k].type, model->forces[k].owner - 1);
    describe_atm(model, file);
    for (int k = 0; k < model->parameter_count; k++)
        fprintf(file, "parameter    %s = %.10g\n", model->parameters[k].name,
                model->parameters[k].value);
    describe_live_parameters(model, file);
    for (int k = 0; k < model->nb_sets; k++) describe_pairs(model, k, &plan->list_tuning, file);
    describe_many_bodies(model, &plan->list_tuning, file);
    if (model->formulae.centroid_terms.count > 0)
        fprintf(file, "centres      %" PRId64 ", summed over the ranks at every step\n",
                model->formulae.centres * tes_model_copy_count(model));
    for (int k = 0; k < plan->meshes; k++) describe_mesh(model, &plan->ewald[k], file);
}

void tes_describe_ranks(const tes_run_plan *plan, FILE *file)
{
    const int *bricks = plan->grid.bricks, *block = plan->grid.block;
    fprintf(file, "ranks        %d, as %d x %d x %d bricks", plan->machine.ranks, bricks[0],
            bricks[1], bricks[2]);
    if (plan->machine.ranks > plan->machine.per_node)
        fprintf(file, ", %d x %d x %d on each node", block[0], block[1], block[2]);
    if (plan->machine.ranks > 1)
        fputs(plan->balances ? "; boundaries move" : "; boundaries fixed", file);
    fputs(plan->loopback ? "; halos on every axis\n" : "\n", file);
    if (plan->transport != TES_TRANSPORT_AUTO)
        fprintf(file, "transport    %s%s\n",
                plan->transport == TES_TRANSPORT_DIRECT ? "direct within a node, otherwise " : "",
                plan->machine.is_gpu ? "NCCL" : "MPI");
    if (!plan->exchanges || plan->meshes == 0) return;
    static const char *const TOP_ROUTES[] = {
        [TES_TOP_IN_EXCHANGE] = "",
        [TES_TOP_BY_SUM] = ", and one all-reduce of the top grid",
        [TES_TOP_BY_RELAY] = ", and a relay of the top grid between the nodes"};
    if (tes_plan_mesh_strategy(plan) == TES_STRATEGY_MULTILEVEL)
        fprintf(file, "mesh shared  in levels: one exchange%s\n", TOP_ROUTES[plan->top_route]);
    else if (plan->slabs == 0)
        fputs("mesh shared  replicated: one all-reduce, and every rank transforms it\n", file);
    else
        fprintf(file, "mesh shared  as slabs, on %d of the ranks\n", plan->slabs);
}

void tes_describe_versions(const char *software, FILE *file)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(mpi, &(int){0});
    fprintf(file, TES_VERSION ", %.*s%s\n", (int)strcspn(mpi, ",\n"), mpi, software);
}

void tes_describe_link(const tes_link *link, FILE *file)
{
    fprintf(file, "%.3gus,%.3gus,%.3gGB/s", 1e6 * link->latency, 1e6 * link->per_message,
            1e-9 / link->per_byte);
}

static void describe_barostat(const tes_barostat *barostat, FILE *file)
{
    static const char *const KINDS[] = {"", "isotropic", "anisotropic", "membrane", "flexible"};
    if (barostat->kind == TES_NO_BAROSTAT) return;
    fprintf(file, "barostat     %s, %g", KINDS[barostat->kind], barostat->pressure[0].value);
    if (barostat->kind == TES_ANISOTROPIC)
        fprintf(file, ", %g and %g", barostat->pressure[1].value, barostat->pressure[2].value);
    else if (barostat->pressure[2].value != barostat->pressure[0].value)
        fprintf(file, " and along z %g", barostat->pressure[2].value);
    fprintf(file, " bar, %g K, every %d steps, ", barostat->temperature.value, barostat->every);
    if (barostat->rescales)
        fprintf(file, "by cell rescaling over %g ps\n", barostat->time);
    else
        fprintf(file, "by Monte Carlo moves of %s\n", barostat->by_atom ? "atoms" : "molecules");
}

const char *tes_simulation_describe_barostat(const tes_simulation *sim, FILE *file)
{
    const tes_barostat_state *state = &sim->stepper.barostat;
    if (state->tries == 0) return NULL;
    const double fraction = (double)state->successes / (double)state->tries;
    double step = 0;
    for (int k = 0; k < state->modes; k++) step = fmax(step, state->mode[k].step);
    fprintf(file, "barostat     %" PRId64 " moves, %.0f%% accepted, now of up to %.2g%% each\n",
            state->tries, 100 * fraction, 100 * step);
    /* Below this, a move changes the volume by less than a hundredth of one atom's. */
    const bool frozen =
        state->tries >= 40 && (fraction < 0.1 || step < 0.01 / (double)sim->model.atoms);
    return frozen ? "the barostat hardly changes the volume; a molecule that spans the box or is "
                    "held in place needs rigidScaling=\"0\" or --barostat rescale"
                  : NULL;
}

static void describe_seed(const tes_integrator *integrator, FILE *file)
{
    fprintf(file, "seed         %" PRIu64 "%s\n", integrator->seed ^ integrator->origin,
            integrator->uses_seed ? "" : ", which has no effect");
}

static void describe_fixes(const tes_simulation *sim, FILE *file)
{
    const tes_lammps_notes *notes = sim->model.lammps;
    const tes_units units = tes_units_of(sim->model.units);
    fprintf(file, "integrator   velocity Verlet, %g %s\n", sim->integrator.dt, units.name.time);
    for (int64_t k = 0; k < notes->thermostats.count; k++) {
        const tes_lammps_thermostat *thermostat = &notes->thermostats.at[k];
        fprintf(file, "thermostat   Langevin on %" PRId64 " atoms, %g",
                thermostat->atoms * tes_model_copy_count(&sim->model), thermostat->temperature[0]);
        if (thermostat->temperature[1] != thermostat->temperature[0])
            fprintf(file, " to (after %" PRId64 " steps) %g", notes->steps,
                    thermostat->temperature[1]);
        fprintf(file, " %s, damping %g %s", units.name.temperature, thermostat->damping,
                units.name.time);
        if (thermostat->angmom_factor > 0) fprintf(file, ", angmom %g", thermostat->angmom_factor);
        fputc('\n', file);
    }
    describe_seed(&sim->integrator, file);
}

static void describe_baths(const tes_simulation *sim, FILE *file)
{
    const tes_integrator *integrator = &sim->integrator;
    const tes_bath_settings *baths = &integrator->baths;
    for (int k = 0; k < 2 * baths->thermostats; k++) {
        const int64_t freedom = sim->model.baths.freedom[k];
        if (freedom == 0) continue;
        fprintf(file, "bath %-7d %g K, friction %g /ps, %" PRId64 " degrees of freedom%s", k,
                tes_bath_temperature(integrator, k), tes_bath_friction(integrator, k), freedom,
                k % 2 ? " within pairs" : "");
        if (tes_integrator_has(integrator->kind, TES_HAS_BATH_CHAINS))
            fprintf(file, ", chain of %d", baths->chain[k / 2].beads);
        fputc('\n', file);
    }
    if (sim->model.baths.pairs > 0)
        fprintf(file, baths->wall > 0 ? "hard wall    at %g nm\n" : "hard wall    none\n",
                baths->wall);
}

static void describe_integrator(const tes_simulation *sim, FILE *file)
{
    const tes_integrator *integrator = &sim->integrator;
    const tes_collisions *collisions = &sim->model.controls.collisions;
    fprintf(file, "integrator   %s, %g fs", tes_integrator_info_of(integrator->kind).title,
            1000 * integrator->dt);
    if (tes_integrator_has(integrator->kind, TES_HAS_THERMOSTAT) && !integrator->baths.thermostats)
        fprintf(file, ", %g K, friction %g /ps", integrator->temperature, integrator->friction);
    if (tes_integrator_has(integrator->kind, TES_HAS_CHAIN))
        fprintf(file, ", chain of %d", integrator->beads);
    if (integrator->kind == TES_CUSTOM_INTEGRATOR)
        fprintf(file, ", %d steps in its program", tes_current_scheme(&sim->scheme.run)->steps);
    if (sim->model.schemes.is_compound)
        fprintf(file, "; integrator %d of a CompoundIntegrator", sim->scheme.run.current);
    fputc('\n', file);
    describe_baths(sim, file);
    const tes_annealing *annealing = &integrator->annealing;
    for (int k = 0; k < annealing->points; k++)
        fprintf(file, "%s%g K at %g ps", k ? ", " : "annealing    ", annealing->temperature[k],
                annealing->time[k]);
    if (annealing->points) fputs(annealing->is_periodic ? ", and so again\n" : "\n", file);
    if (sim->plan.mesh_every > 1)
        fprintf(file, "mesh forces  as an impulse every %d steps\n", sim->plan.mesh_every);
    if (collisions->exists)
        fprintf(file, "thermostat   Andersen, %g K, %g /ps\n", collisions->temperature.value,
                (1 + collisions->repeats) * collisions->frequency.value);
    describe_barostat(&sim->model.controls.barostat, file);
    if (sim->stepper.coupled.exists)
        fprintf(file, "coupled      %" PRId64 " constraints, held to %g in %d iterations\n",
                sim->model.coupled_constraints, sim->stepper.coupled.tolerance,
                sim->stepper.coupled.iterations);
    if (!sim->model.has_velocities && sim->partition.steps == 0) {
        fprintf(file, "velocities   drawn at %g K%s", integrator->drawn.temperature,
                integrator->baths.thermostats ? ", or in a later bath at its own" : "");
        if (integrator->drawn.seed != integrator->seed)
            fprintf(file, ", with the seed %" PRIu64, integrator->drawn.seed ^ integrator->origin);
        fputc('\n', file);
    }
    describe_seed(integrator, file);
}

/* How each dialect of input is described, in the order of tes_dialect_id. */
static const struct {
    void (*system)(const tes_model *model, const tes_run_plan *plan, FILE *file);
    void (*dynamics)(const tes_simulation *sim, FILE *file);
} DESCRIBE[] = {{describe_molecules, describe_integrator},
                {describe_script, describe_fixes},
                {describe_molecules, describe_integrator}};
_Static_assert(TES_COUNT_OF(DESCRIBE) == TES_DIALECTS, "each dialect needs a row");

void tes_describe_system(const tes_model *model, const tes_run_plan *plan, FILE *file)
{
    DESCRIBE[model->dialect].system(model, plan, file);
}

void tes_simulation_describe(const tes_simulation *sim, FILE *file)
{
    const tes_run_plan *plan = &sim->plan;
    tes_describe_system(&sim->model, plan, file);
    if (sim->model.nb_sets + sim->model.formulae.many_body.forces.count > 0 &&
        sim->partition.steps > 0)
        fprintf(file,
                "lists        pruned every %d steps and built every %d, after %" PRId64 " steps\n",
                sim->list_tuning.prune_every, sim->list_tuning.list_interval, sim->partition.steps);
    if (sim->list_tuning.dt > 0) DESCRIBE[sim->model.dialect].dynamics(sim, file);
    for (int64_t k = 0; k < tes_plugin_count(sim->plugins); k++)
        fprintf(file, "plug-in      %s\n", sim->plugins->entries.at[k].plugin->name);
    fprintf(file, "device       %s, %s precision", sim->backend->hardware,
            sim->backend->real_bytes == sizeof(float) ? "mixed" : "double");
    if (plan->machine.is_gpu)
        fprintf(file, ", graphs %s, overlap %s", plan->uses_graphs ? "on" : "off",
                plan->overlaps ? "on" : "off");
    if (plan->deterministic) fputs(", deterministic", file);
    fputc('\n', file);
    if (plan->machine.is_gpu && sim->forces.compile_seconds > 0)
        fprintf(file, "kernels      of the custom forces ready in %.2f s\n",
                sim->forces.compile_seconds);
    tes_describe_ranks(plan, file);
}
