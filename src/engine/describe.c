#include "engine/describe.h"

#include <inttypes.h>

#include "engine/state.h"
#include "model/mesh_error.h"

static double estimated_error(const tes_model *model, const tes_scheme *scheme)
{
    return tes_force_error(model, tes_scheme_error(model, scheme));
}

static void describe_mesh(const tes_model *model, const tes_scheme *scheme, FILE *file)
{
    const bool is_esp = scheme->split_c > 0;
    if (is_esp)
        fprintf(file, "mesh         ESP, bandwidths %g and %g", scheme->split_c, scheme->window_c);
    else
        fprintf(file, "mesh         PME, alpha %.6g /nm", scheme->spectrum.alpha);
    fprintf(file, ", order %d, %d x %d x %d points\n", scheme->window.order, scheme->size[0],
            scheme->size[1], scheme->size[2]);
    fprintf(file, "force error  about %.2g kJ/mol/nm by estimate", estimated_error(model, scheme));
    if (is_esp) {
        const tes_scheme pme = tes_scheme_pme(model, true);
        fprintf(file, ", against %.2g for the System's PME", estimated_error(model, &pme));
    }
    if (model->structure.is_crystal)
        fputs("; the estimate assumes a liquid, and this is a crystal", file);
    fputc('\n', file);
}

void tes_describe_system(const tes_model *model, const tes_layout *layout, FILE *file)
{
    fprintf(file,
            "system       %" PRId64 " atoms, %" PRId64 " constraints, %" PRId64
            " bonded terms and exceptions\n",
            model->atoms, model->constraints, model->terms);
    fprintf(file, "box         ");
    for (int axis = 0; axis < 3; axis++)
        fprintf(file, " (%g, %g, %g)", model->box.edge[axis].x, model->box.edge[axis].y,
                model->box.edge[axis].z);
    fprintf(file, " nm\nforces      ");
    for (int k = 0; k < model->force_count; k++) fprintf(file, " %s", model->forces[k].type);
    fprintf(file, "\n");
    if (model->nonbonded.force < 0) return;
    fprintf(file, "pairs        cutoff %g nm, list buffers %g and %g nm\n", model->nonbonded.cutoff,
            layout->pace.inner.width, layout->pace.outer.width);
    if (layout->has_mesh) describe_mesh(model, &layout->scheme, file);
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
    if (!layout->exchanges || !layout->has_mesh) return;
    if (layout->split.slabs == 0)
        fputs("mesh shared  replicated: one all-reduce, and every rank transforms it\n", file);
    else
        fprintf(file, "mesh shared  as slabs, on %d of the ranks\n", layout->split.slabs);
}

void tes_describe_link(const tes_link *link, FILE *file)
{
    fprintf(file, "%.3gus,%.3gus,%.3gGB/s", 1e6 * link->latency, 1e6 * link->per_message,
            1e-9 / link->per_byte);
}

static void describe_integrator(const tes_simulation *sim, FILE *file)
{
    const tes_integrator *integrator = &sim->integrator;
    if (sim->pace.dt == 0) return;
    if (integrator->kind == TES_VERLET)
        fprintf(file, "integrator   Verlet, %g fs\n", 1000 * integrator->dt);
    else
        fprintf(file, "integrator   LangevinMiddle, %g fs, %g K, friction %g /ps\n",
                1000 * integrator->dt, integrator->temperature, integrator->friction);
    if (!sim->model.has_velocities)
        fprintf(file, "velocities   drawn at %g K\n", integrator->temperature);
    fprintf(file, "seed         %" PRIu64 "\n", integrator->seed);
}

void tes_simulation_describe(const tes_simulation *sim, FILE *file)
{
    const tes_layout *layout = &sim->layout;
    tes_describe_system(&sim->model, layout, file);
    if (sim->model.nonbonded.force >= 0 && sim->steps > 0)
        fprintf(file,
                "lists        pruned every %d steps and built every %d, after step %" PRId64 "\n",
                sim->pace.prune_every, sim->pace.span, sim->steps);
    describe_integrator(sim, file);
    fprintf(file, "device       %s, %s precision", sim->backend->hardware,
            sim->backend->real_bytes == sizeof(float) ? "mixed" : "double");
    if (layout->machine.is_gpu)
        fprintf(file, ", graphs %s, overlap %s", layout->records ? "on" : "off",
                layout->overlaps ? "on" : "off");
    fputc('\n', file);
    tes_describe_ranks(layout, file);
}
