/* Writing the present State. */
#include <inttypes.h>
#include <stdlib.h>

#include "engine/parts.h"
#include "engine/scheme/snapshot.h"
#include "io/gromacs/gro.h"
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
    tes_write_integrator_state(sim, &writer);
    const bool has_velocities = !is_minimum || model->has_velocities;
    tes_activity_add(sim->activity, 0, (1 + has_velocities) * tes_share_rounds(&file.shares));
    tes_collection c = tes_simulation_start_collection(sim, TES_POSITIONS, NULL, &file.shares);
    for (; tes_collection_next(&c); tes_activity_add(sim->activity, 1, 0))
        tes_state_positions(&writer, c.piece.count, c.values);
    if (has_velocities) {
        c = tes_simulation_start_collection(sim, TES_VELOCITIES, NULL, &file.shares);
        for (; tes_collection_next(&c); tes_activity_add(sim->activity, 1, 0))
            tes_state_velocities(&writer, c.piece.count, c.values);
    }
    tes_state_end(&writer);
    return tes_agree(sim->comm, tes_shared_file_close(&file, TES_OK, err), err);
}

typedef struct {
    const tes_gromacs_notes *notes;
    tes_gro_layout layout;
    tes_collection positions, velocities;
} gro_lines;

static char *print_gro_lines(const void *context, int first, int end, char *text)
{
    const gro_lines *lines = context;
    for (int k = first; k < end; k++, text += tes_gro_line_bytes(lines->layout)) {
        const int64_t index = lines->positions.piece.first + k;
        const tes_gro_label label = tes_gro_label_of(lines->notes, index);
        tes_dvec vectors[2] = {lines->positions.values[k]};
        if (lines->layout.has_velocities) vectors[1] = lines->velocities.values[k];
        tes_gro_format_atom(&label, index, vectors, lines->layout, text);
    }
    return text;
}

tes_status tes_simulation_write_gro(tes_simulation *sim, bool is_minimum, const tes_output *output,
                                    tes_error *err)
{
    const tes_model *model = &sim->model;
    tes_shared_file file;
    tes_simulation_share_file(sim, output, &file);
    tes_shared_print(&file, "%s t= %.5f step= %" PRId64 "\n%5" PRId64 "\n", model->gromacs.title,
                     tes_simulation_time(sim), tes_simulation_step(sim), model->atoms);
    gro_lines lines = {.notes = &model->gromacs,
                       .layout = {tes_gro_width_for(&model->box), !is_minimum}};
    lines.positions =
        tes_simulation_start_collection(sim, TES_WRAPPED_POSITIONS, NULL, &file.shares);
    if (!is_minimum)
        lines.velocities = tes_simulation_start_collection(sim, TES_VELOCITIES, NULL, &file.shares);
    tes_activity_add(sim->activity, 0, tes_share_rounds(&file.shares));
    for (;; tes_activity_add(sim->activity, 1, 0)) {
        if (!is_minimum) tes_collection_next(&lines.velocities);
        if (!tes_collection_next(&lines.positions)) break;
        tes_shared_append_lines(&file, print_gro_lines, &lines, lines.positions.piece.count,
                                tes_gro_line_bytes(lines.layout));
    }
    char line[TES_GRO_LINE_BYTES];
    const tes_box box = tes_box_tilted_like(&model->box, &model->gromacs.box);
    tes_gro_format_box(box.edge, line);
    tes_shared_print(&file, "%s", line);
    tes_shared_append(&file, NULL, 0);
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
