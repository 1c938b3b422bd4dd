#include "engine/table.h"

#include <inttypes.h>

void tes_write_table_header(const tes_model *model, FILE *file)
{
    fputs("step,time,potential_energy,kinetic_energy,total_energy,temperature", file);
    if (!model->is_open)
        fputs(",volume,density,box_x,box_y,box_z,pressure,pressure_impulse,"
              "pressure_xx,pressure_yy,pressure_zz,pressure_xy,pressure_xz,pressure_yz",
              file);
    fputc('\n', file);
}

void tes_write_table_row(const tes_model *model, int64_t step, double time,
                         const tes_energies *energies, FILE *file)
{
    fprintf(file, "%" PRId64 ",%.12g,%.12g,%.12g,%.12g,%.8g", step, time, energies->potential,
            energies->kinetic, energies->potential + energies->kinetic, energies->temperature);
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
    fputc('\n', file);
}
