/* Writing the present State. */
#include <stdlib.h>

#include "engine/parts.h"
#include "io/lammps/writer.h"
#include "io/openmm/state_writer.h"

/* OpenMM's getParameters() fails on a State without the element, so an empty one stays. */
static void write_carried_parameters(const tes_state_writer *writer, const tes_model *model)
{
    tes_parameters carried = {0};
    for (int k = 0; k < model->parameter_count; k++)
        if (model->parameters[k].is_carried) TES_APPEND(carried, model->parameters[k]);
    if (model->parameter_count > 0) tes_state_parameters(writer, carried.at, (int)carried.count);
    free(carried.at);
}

tes_status tes_simulation_write_state(tes_simulation *sim, uint64_t origin, bool is_minimum,
                                      const tes_output *output, tes_error *err)
{
    const tes_model *model = &sim->model;
    const tes_box box = tes_box_reduced(*tes_model_stated_box(model));
    tes_shared_file file;
    tes_simulation_share_file(sim, output, &file);
    tes_state_writer writer = {&file, origin, .is_minimum = is_minimum};
    tes_state_begin(&writer, &box, tes_simulation_step(sim), tes_simulation_time(sim));
    write_carried_parameters(&writer, model);
    if (tes_integrator_has(sim->integrator.kind, TES_HAS_CHAIN))
        tes_state_chain(&writer, &sim->partition.start_state.chain, sim->integrator.beads);
    tes_collection c = tes_simulation_start_collection(sim, TES_POSITIONS, NULL, &file.shares);
    while (tes_collection_next(&c)) tes_state_positions(&writer, c.piece.count, c.values);
    if (!is_minimum || model->has_velocities) {
        c = tes_simulation_start_collection(sim, TES_VELOCITIES, NULL, &file.shares);
        while (tes_collection_next(&c)) tes_state_velocities(&writer, c.piece.count, c.values);
    }
    tes_state_end(&writer);
    return tes_agree(sim->comm, tes_shared_file_close(&file, TES_OK, err), err);
}

void tes_simulation_write_data(tes_simulation *sim, bool is_measured, FILE *file)
{
    tes_lammps_atoms atoms = {.count = sim->model.atoms, .step = tes_simulation_step(sim)};
    const struct {
        tes_dvec **values;
        tes_field field;
    } parts[] = {{&atoms.positions, TES_POSITIONS},
                 {&atoms.velocities, is_measured ? TES_PRESENT_VELOCITIES : TES_VELOCITIES},
                 {&atoms.angmoms, is_measured ? TES_PRESENT_ANGMOMS : TES_ANGMOMS},
                 {&atoms.axes, TES_QUATERNION_AXES},
                 {&atoms.scalars, TES_QUATERNION_SCALARS}};
    for (int k = 0; k < TES_COUNT_OF(parts); k++)
        *parts[k].values = tes_simulation_gather(sim, parts[k].field);
    if (file) tes_write_lammps_data(&sim->model, &atoms, file);
    for (int k = 0; k < TES_COUNT_OF(parts); k++) free(*parts[k].values);
}
