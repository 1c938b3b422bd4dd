#include "engine/describe.h"

#include <inttypes.h>
#include <string.h>

#include "engine/state.h"
#include "model/lammps_notes.h"
#include "model/mesh_error.h"

static double estimated_error(const tes_model *model, const tes_scheme *scheme)
{
    return tes_force_error(model, scheme->layer, tes_scheme_error(model, scheme));
}

static void describe_mesh(const tes_model *model, const tes_scheme *scheme, FILE *file)
{
    const bool is_esp = scheme->split_c > 0;
    const bool of_charges = scheme->spectrum.kind != TES_DISPERSION;
    if (is_esp)
        fprintf(file, "mesh         ESP, bandwidths %g and %g", scheme->split_c, scheme->window_c);
    else if (scheme->waves[0])
        fprintf(file, "mesh         Ewald, alpha %.6g /nm, waves below %d, %d and %d",
                scheme->spectrum.alpha, scheme->waves[0], scheme->waves[1], scheme->waves[2]);
    else
        fprintf(file, "mesh         %s, alpha %.6g /nm", of_charges ? "PME" : "LJPME",
                scheme->spectrum.alpha);
    fprintf(file, ", order %d, %d x %d x %d points\n", scheme->window.order, scheme->size[0],
            scheme->size[1], scheme->size[2]);
    if (!of_charges || scheme->waves[0]) return;
    fprintf(file, "force error  about %.2g kJ/mol/nm by estimate", estimated_error(model, scheme));
    if (is_esp) {
        const tes_scheme pme = tes_scheme_pme(model, scheme->layer, true);
        fprintf(file, ", against %.2g for the System's PME", estimated_error(model, &pme));
    }
    if (model->structure.is_crystal)
        fputs("; the estimate assumes a liquid, and this is a crystal", file);
    fputc('\n', file);
}

static void describe_pairs(const tes_model *model, int number, const tes_pace *pace, FILE *file)
{
    const tes_layer *layer = &model->layer[number];
    const tes_nonbonded *settings = &layer->settings;
    if (settings->no_direct) return;
    if (settings->method == TES_NO_CUTOFF) {
        fputs("pairs        all, without a cutoff", file);
    } else {
        fprintf(file, "pairs        cutoff %g nm", settings->cutoff);
        if (settings->switches && settings->method != TES_LJPME)
            fprintf(file, ", switched from %g nm", settings->switch_from);
        if (settings->method < TES_EWALD && number < model->nonbonded_forces)
            fprintf(file, ", reaction field of dielectric %g", settings->dielectric);
        fprintf(file, ", list buffers %g and %g nm", pace->inner.width, pace->outer.width);
    }
    for (int k = 0; k < layer->formulae; k++)
        fprintf(file, "%s %d", k ? "," : "; runs custom force",
                model->formulae.pairs.at[layer->first_formula + k].form.force);
    if (layer->solvent.exists)
        fprintf(file, "; runs the solvent of force %d", layer->solvent.force);
    fputc('\n', file);
}

static void describe_variation(const tes_model *model, FILE *file)
{
    const tes_variation *variation = &model->variation;
    for (int64_t k = 0; k < variation->schedules.count; k++) {
        const tes_schedule *s = &variation->schedules.at[k];
        fprintf(file, "schedule     %s from %.10g to %.10g in %.10g steps\n",
                model->parameters[s->parameter].name, s->from, s->to, s->steps);
    }
    for (int state = 0; state < variation->states; state++) {
        const double *value = variation->values.at + (int64_t)state * model->parameter_count;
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

static void describe_script(const tes_model *model, const tes_pace *pace, FILE *file)
{
    const tes_lammps_notes *notes = model->lammps;
    const tes_units units = tes_units_of(model->units);
    const int64_t bodies = tes_lammps_bodies(notes) * tes_model_copy_count(model);
    fprintf(file,
            "system       %" PRId64 " ellipsoids and %" PRId64 " points of %" PRId64
            " type(s), in %s units\n",
            bodies, model->atoms - bodies, notes->diameters.count, units.name.style);
    if (tes_model_frozen_atoms(model))
        fprintf(file, "at rest      %" PRId64 " atoms, which no fix moves\n",
                tes_model_frozen_atoms(model));
    describe_box(model, file);
    fprintf(file, "pairs        %s, cutoff %g %s, list buffers %g and %g %s\n",
            model->forces[0].type, notes->cutoff, units.name.length,
            pace->inner.width / units.length, pace->outer.width / units.length, units.name.length);
}

void tes_describe_system(const tes_model *model, const tes_layout *layout, FILE *file)
{
    if (model->lammps) {
        describe_script(model, &layout->pace, file);
        return;
    }
    fprintf(file,
            "system       %" PRId64 " atoms, %" PRId64 " constraints, %" PRId64
            " bonded terms and exceptions\n",
            model->atoms, model->constraints, model->terms);
    const int64_t frozen = tes_model_frozen_atoms(model);
    if (model->sites || frozen)
        fprintf(file, "without mass %" PRId64 " virtual sites, %" PRId64 " frozen atoms\n",
                model->sites, frozen);
    describe_box(model, file);
    fputs("forces      ", file);
    for (int k = 0; k < model->force_count; k++) fprintf(file, " %s", model->forces[k].type);
    fprintf(file, "\n");
    for (int k = 0; k < model->parameter_count; k++)
        fprintf(file, "parameter    %s = %.10g\n", model->parameters[k].name,
                model->parameters[k].value);
    describe_variation(model, file);
    for (int k = 0; k < model->layers; k++) describe_pairs(model, k, &layout->pace, file);
    if (model->formulae.ties.count > 0)
        fprintf(file, "centres      %" PRId64 ", summed over the ranks at every step\n",
                model->formulae.centres * tes_model_copy_count(model));
    for (int k = 0; k < layout->meshes; k++) describe_mesh(model, &layout->scheme[k], file);
}

void tes_describe_ranks(const tes_layout *layout, FILE *file)
{
    const int *bricks = layout->grid.bricks, *block = layout->grid.block;
    fprintf(file, "ranks        %d, as %d x %d x %d bricks", layout->machine.ranks, bricks[0],
            bricks[1], bricks[2]);
    if (layout->machine.ranks > layout->machine.per_node)
        fprintf(file, ", %d x %d x %d on each node", block[0], block[1], block[2]);
    if (layout->machine.ranks > 1) fputs(layout->balances ? "; walls move" : "; walls fixed", file);
    fputs(layout->loopback ? "; halos on every axis\n" : "\n", file);
    if (!layout->exchanges || layout->meshes == 0) return;
    if (layout->slabs == 0)
        fputs("mesh shared  replicated: one all-reduce, and every rank transforms it\n", file);
    else
        fprintf(file, "mesh shared  as slabs, on %d of the ranks\n", layout->slabs);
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
    fprintf(file, " bar, %g K, every %d steps, ", barostat->temperature.value, barostat->every);
    if (barostat->rescales)
        fprintf(file, "by cell rescaling over %g ps\n", barostat->time);
    else
        fprintf(file, "by Monte Carlo moves of %s\n", barostat->by_atom ? "atoms" : "molecules");
}

const char *tes_simulation_describe_barostat(const tes_simulation *sim, FILE *file)
{
    const tes_piston *piston = &sim->piston;
    if (piston->tries == 0) return NULL;
    const double share = (double)piston->successes / (double)piston->tries;
    double step = 0;
    for (int k = 0; k < piston->modes; k++) step = fmax(step, piston->mode[k].step);
    fprintf(file, "barostat     %" PRId64 " moves, %.0f%% accepted, now of up to %.2g%% each\n",
            piston->tries, 100 * share, 100 * step);
    /* Below this, a move changes the volume by less than a hundredth of one atom's. */
    const bool frozen =
        piston->tries >= 40 && (share < 0.1 || step < 0.01 / (double)sim->model.atoms);
    return frozen ? "the barostat hardly changes the volume; a molecule that spans the box or is "
                    "held in place needs rigidScaling=\"0\" or --barostat rescale"
                  : NULL;
}

static void describe_fixes(const tes_simulation *sim, FILE *file)
{
    const tes_lammps_notes *notes = sim->model.lammps;
    const tes_units units = tes_units_of(sim->model.units);
    fprintf(file, "integrator   velocity Verlet, %g %s\n", sim->integrator.dt, units.name.time);
    for (int64_t k = 0; k < notes->baths.count; k++) {
        const tes_lammps_bath *bath = &notes->baths.at[k];
        fprintf(file, "thermostat   Langevin on %" PRId64 " atoms, %g",
                bath->atoms * tes_model_copy_count(&sim->model), bath->temperature[0]);
        if (bath->temperature[1] != bath->temperature[0])
            fprintf(file, " to (after %" PRId64 " steps) %g", notes->steps, bath->temperature[1]);
        fprintf(file, " %s, damping %g %s", units.name.temperature, bath->damping, units.name.time);
        if (bath->spin_factor > 0) fprintf(file, ", angmom %g", bath->spin_factor);
        fputc('\n', file);
    }
    fprintf(file, "seed         %" PRIu64 "\n", sim->integrator.seed);
}

static void describe_integrator(const tes_simulation *sim, FILE *file)
{
    static const char *const KINDS[] = {
        "", "Verlet", "LangevinMiddle", "Nose-Hoover", "Brownian", "stochastic velocity rescaling"};
    const tes_integrator *integrator = &sim->integrator;
    const tes_collisions *collisions = &sim->model.controls.collisions;
    fprintf(file, "integrator   %s, %g fs", KINDS[integrator->kind], 1000 * integrator->dt);
    if (integrator->kind != TES_VERLET)
        fprintf(file, ", %g K, friction %g /ps", integrator->temperature, integrator->friction);
    if (integrator->kind == TES_NOSE_HOOVER) fprintf(file, ", chain of %d", integrator->beads);
    fputc('\n', file);
    if (collisions->exists)
        fprintf(file, "thermostat   Andersen, %g K, %g /ps\n", collisions->temperature.value,
                collisions->frequency.value);
    describe_barostat(&sim->model.controls.barostat, file);
    if (sim->network.exists)
        fprintf(file, "networks     %" PRId64 " constraints, held to %g in %d iterations\n",
                sim->model.set_size[TES_SET_LINKS], sim->network.tolerance,
                sim->network.iterations);
    if (!sim->model.has_velocities && sim->steps == 0)
        fprintf(file, "velocities   drawn at %g K\n", integrator->temperature);
    fprintf(file, "seed         %" PRIu64 "\n", integrator->seed);
}

void tes_simulation_describe(const tes_simulation *sim, FILE *file)
{
    const tes_layout *layout = &sim->layout;
    tes_describe_system(&sim->model, layout, file);
    if (sim->model.layers > 0 && sim->steps > 0)
        fprintf(file,
                "lists        pruned every %d steps and built every %d, after %" PRId64 " steps\n",
                sim->pace.prune_every, sim->pace.span, sim->steps);
    if (sim->pace.dt > 0) (sim->model.lammps ? describe_fixes : describe_integrator)(sim, file);
    for (int64_t k = 0; k < tes_plugin_count(sim->lending.plugins); k++)
        fprintf(file, "plug-in      %s\n", sim->lending.plugins->entries.at[k].plugin->name);
    fprintf(file, "device       %s, %s precision", sim->backend->hardware,
            sim->backend->real_bytes == sizeof(float) ? "mixed" : "double");
    if (layout->machine.is_gpu)
        fprintf(file, ", graphs %s, overlap %s", layout->records ? "on" : "off",
                layout->overlaps ? "on" : "off");
    if (layout->deterministic) fputs(", deterministic", file);
    fputc('\n', file);
    if (layout->machine.is_gpu && sim->customs.preparation > 0)
        fprintf(file, "kernels      of the custom forces ready in %.2f s\n",
                sim->customs.preparation);
    tes_describe_ranks(layout, file);
}
