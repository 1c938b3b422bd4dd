#include "run/formats.h"

static tes_status write_openmm_state(tes_simulation *sim, TES_UNUSED bool is_measured,
                                     const tes_output *output, tes_error *err)
{
    return tes_simulation_write_state(sim, tes_simulation_integrator(sim)->origin, false, output,
                                      err);
}

static tes_status write_gromacs_state(tes_simulation *sim, TES_UNUSED bool is_measured,
                                      const tes_output *output, tes_error *err)
{
    return tes_simulation_write_gro(sim, false, output, err);
}

static tes_status write_lammps_state(tes_simulation *sim, bool is_measured,
                                     const tes_output *output, TES_UNUSED tes_error *err)
{
    tes_simulation_write_data(sim, is_measured, output->file);
    return TES_OK;
}

/* A DCD keeps the script's own unit of length, as in the files that LAMMPS writes. */
static void label_lammps_trajectory(const tes_simulation *sim, tes_trajectory *trajectory)
{
    const tes_model *model = tes_simulation_model(sim);
    if (model->lammps) trajectory->cell = tes_lammps_cell_of(model);
    trajectory->length_unit = tes_units_of(model->units).length;
    trajectory->time_unit = tes_units_of(model->units).ps;
    trajectory->origin = trajectory->cell.origin;
    tes_broadcast(tes_simulation_comm(sim), &trajectory->origin, sizeof trajectory->origin);
}

const tes_state_names TES_SAVED_STATES = {"final.checkpoint", "final.previous.checkpoint",
                                          "last-good.checkpoint"};

static const tes_run_formats OPENMM = {
    .states = {"final.xml", "final.previous.xml", "last-good.xml"},
    .write_state = write_openmm_state,
    .keeps_input_state = true,
    .full_trajectory = {.format = &TES_TRR,
                        .velocity_fields = 1U << TES_VELOCITIES,
                        .force_fields = 1U << TES_FORCES},
};

static const tes_run_formats LAMMPS = {
    .states = {"final.data", "final.previous.data", "last-good.data"},
    .write_state = write_lammps_state,
    .full_trajectory = {.format = &TES_DUMP,
                        .is_always_written = true,
                        .fields = 1U << TES_POSITIONS | 1U << TES_QUATERNION_AXES |
                                  1U << TES_QUATERNION_SCALARS,
                        .velocity_fields = 1U << TES_PRESENT_VELOCITIES | 1U << TES_PRESENT_ANGMOMS,
                        .force_fields = 1U << TES_FORCES | 1U << TES_TORQUES},
    .label_trajectory = label_lammps_trajectory,
    .frames_advice = "its frames are in trajectory.dump and trajectory.dcd",
};

static const tes_run_formats GROMACS = {
    .states = {"final.gro", "final.previous.gro", "last-good.gro"},
    .write_state = write_gromacs_state,
    .full_trajectory = {.format = &TES_TRR,
                        .velocity_fields = 1U << TES_VELOCITIES,
                        .force_fields = 1U << TES_FORCES},
};

const tes_run_formats *tes_run_formats_of(tes_dialect_id dialect)
{
    static const tes_run_formats *const ROWS[] = {[TES_OPENMM_DIALECT] = &OPENMM,
                                                  [TES_LAMMPS_DIALECT] = &LAMMPS,
                                                  [TES_GROMACS_DIALECT] = &GROMACS};
    _Static_assert(TES_COUNT_OF(ROWS) == TES_DIALECTS, "each dialect needs a row");
    return ROWS[dialect];
}
