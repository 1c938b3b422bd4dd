#include <inttypes.h>

#include "engine/state.h"

static void describe_forces(const tes_simulation *sim, FILE *file)
{
    const tes_model *model = &sim->model;
    fprintf(file, "forces      ");
    for (int k = 0; k < model->force_count; k++) fprintf(file, " %s", model->forces[k].type);
    fprintf(file, "\n");
    if (model->nonbonded.force < 0) return;
    const tes_scheme *scheme = &sim->scheme;
    fprintf(file, "pairs        cutoff %g nm, list buffers %g and %g nm\n", model->nonbonded.cutoff,
            sim->pace.inner.width, sim->pace.outer.width);
    fprintf(file, "mesh         PME, alpha %.6g /nm, order %d, %d x %d x %d points\n",
            scheme->split.alpha.wide, scheme->window.order, scheme->size[0], scheme->size[1],
            scheme->size[2]);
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
    const tes_model *model = &sim->model;
    const tes_domain *domain = &sim->local.domain;
    fprintf(file, "system       %" PRId64 " atoms, %" PRId64 " constraints, %" PRId64
                  " bonded terms and exceptions\n",
            model->atoms, model->constraints, model->terms);
    fprintf(file, "box         ");
    for (int axis = 0; axis < 3; axis++)
        fprintf(file, " (%g, %g, %g)", model->box.edge[axis].x, model->box.edge[axis].y,
                model->box.edge[axis].z);
    fprintf(file, " nm\n");
    describe_forces(sim, file);
    describe_integrator(sim, file);
    fprintf(file, "device       %s, %s precision\n", sim->backend->hardware,
            sim->backend->real_bytes == sizeof(float) ? "mixed" : "double");
    fprintf(file, "ranks        %d, as %d x %d x %d bricks\n", domain->ranks, domain->bricks[0],
            domain->bricks[1], domain->bricks[2]);
}
