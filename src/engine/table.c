#include "engine/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* The prefix keeps a spreadsheet from taking a name for a formula, and two names apart. Readers
 * that go by lines and commas could not skip a quoted one of either. */
static void write_force_column(int index, const char *name, FILE *file)
{
    fprintf(file, ",force_%d_", index);
    for (const char *c = name; *c; c++)
        fputc(strchr(",\"#", *c) || iscntrl((unsigned char)*c) ? '_' : *c, file);
}

void tes_write_table_header(const tes_model *model, bool by_force, FILE *file)
{
    fputs("step,time,potential_energy,kinetic_energy,total_energy,temperature", file);
    if (!model->is_open)
        fputs(",volume,density,box_x,box_y,box_z,pressure,pressure_impulse,"
              "pressure_xx,pressure_yy,pressure_zz,pressure_xy,pressure_xz,pressure_yz",
              file);
    for (int k = 0; k < model->force_count && by_force; k++)
        write_force_column(k, model->forces[k].name, file);
    fputc('\n', file);
}

void tes_write_table_row(const tes_simulation *sim, const tes_energies *energies, bool by_force,
                         FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    fprintf(file, "%" PRId64 ",%.12g,%.12g,%.12g,%.12g,%.8g", tes_simulation_step(sim),
            tes_simulation_time(sim), energies->potential, energies->kinetic,
            energies->potential + energies->kinetic, energies->temperature);
    if (!model->is_open) {
        const tes_dvec *edge = model->box.edge;
        const double volume = tes_box_volume(&model->box);
        fprintf(file, ",%.10g,%.8g,%.8g,%.8g,%.8g,%.8g,%.6g", volume,
                model->mass / volume / TES_KG_PER_M3, edge[0].x, edge[1].y, edge[2].z,
                tes_scalar_pressure(energies->total_pressure),
                tes_scalar_pressure(energies->pressure.impulse));
        for (int k = 0; k < TES_TENSOR; k++)
            fprintf(file, ",%.8g", energies->total_pressure[k] / TES_BAR);
    }
    for (int k = 0; k < model->force_count && by_force; k++)
        fprintf(file, ",%.12g", energies->by_force[k]);
    fputc('\n', file);
}
