/* Writing the present State. */
#include <stdlib.h>

#include "engine/state.h"
#include "io/lammps_writer.h"
#include "io/state_writer.h"

void tes_simulation_write_state(tes_simulation *sim, bool with_velocities, FILE *file)
{
    const tes_model *model = &sim->model;
    const tes_box box = tes_box_reduced(*tes_model_stated_box(model));
    tes_state_writer writer = {file, model->atoms};
    if (file) {
        tes_state_begin(&writer, &box, tes_simulation_step(sim), tes_simulation_time(sim));
        tes_state_parameters(&writer, model->parameters, model->parameter_count);
        if (sim->integrator.kind == TES_NOSE_HOOVER)
            tes_state_chain(&writer, &sim->start.clock.chain, sim->integrator.beads);
    }
    tes_simulation_collect(sim, TES_POSITIONS, tes_state_positions, &writer);
    if (with_velocities) tes_simulation_collect(sim, TES_VELOCITIES, tes_state_velocities, &writer);
    if (file) tes_state_end(&writer);
}

void tes_simulation_write_data(tes_simulation *sim, bool is_measured, FILE *file)
{
    tes_lammps_atoms atoms = {.count = sim->model.atoms, .step = tes_simulation_step(sim)};
    const struct {
        tes_dvec **values;
        tes_field field;
    } parts[] = {{&atoms.positions, TES_POSITIONS},
                 {&atoms.velocities, is_measured ? TES_PRESENT_VELOCITIES : TES_VELOCITIES},
                 {&atoms.spins, is_measured ? TES_PRESENT_SPINS : TES_SPINS},
                 {&atoms.axes, TES_QUATERNION_AXES},
                 {&atoms.scalars, TES_QUATERNION_SCALARS}};
    for (int k = 0; k < TES_COUNT_OF(parts); k++)
        *parts[k].values = tes_simulation_gather(sim, parts[k].field);
    if (file) tes_write_lammps_data(&sim->model, &atoms, file);
    for (int k = 0; k < TES_COUNT_OF(parts); k++) free(*parts[k].values);
}
