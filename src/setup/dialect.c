#include "setup/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "io/checkpoint/stage.h"
#include "io/gromacs/reader.h"
#include "io/lammps/reader.h"
#include "io/openmm/reader.h"
#include "setup/seed.h"
#include "system/lammps_notes.h"

static bool stands_for_state(const tes_file *file)
{
    return tes_is_gro_file(file) || tes_is_checkpoint(file);
}

static tes_status read_openmm(const tes_file *files, int file_count, TES_UNUSED int recognised,
                              const tes_options *options, tes_input *input, tes_error *err)
{
    tes_file *others = tes_allocate((size_t)file_count, sizeof *others);
    int count = 0, copies[3];
    for (int k = 0; k < file_count; k++)
        if (!stands_for_state(&files[k])) others[count++] = files[k];
    tes_status status = tes_read_openmm(others, count, input, err);
    free(others);
    for (int axis = 0; axis < 3; axis++) copies[axis] = tes_max(options->copies[axis], 1);
    for (int k = 0; k < file_count && count < file_count && status == TES_OK; k++)
        if (stands_for_state(&files[k]))
            status =
                tes_read_in_place_of_state(&files[k], copies, options->takes_repeats, input, err);
    return status == TES_OK && count == file_count ? tes_expand_for_state(input, err) : status;
}

static const tes_dialect OPENMM = {
    .read = read_openmm,
    .noun = "System",
    .file_kinds = TES_OPENMM_FILE_KINDS,
    .velocity_remedy = "--draw-velocities",
    .has_molecules = true,
    .can_set_state = true,
};

static bool recognises_lammps(const tes_file *file)
{
    return !file->text && tes_lammps_kind_of(file->name) != TES_NOT_LAMMPS;
}

static tes_status check_script_options(const tes_options *o, const char *script, tes_error *err)
{
    static const char LANGEVIN[] = "use fix langevin", FIXED[] = "the box stays as it is",
                      NONE[] = "it has no global parameters";
    const struct {
        bool is_given;
        const char *name, *advice;
    } refused[] = {
        {o->minimizes, "minimize", "relax the system in LAMMPS, or under fix langevin"},
        {o->integrator != TES_NO_INTEGRATOR, "--integrator", "its fixes choose that"},
        {o->dt > 0, "--dt", "use its command timestep"},
        {o->has_temperature, "--temperature", "use fix langevin or velocity create"},
        {o->draws_velocities, "--draw-velocities", "use velocity create"},
        {o->has_friction, "--friction", LANGEVIN},
        {o->has_drude_temperature || o->has_drude_friction || o->has_drude_wall,
         "an option for Drude pairs", "it has none"},
        {o->has_pressure, "--pressure", FIXED},
        {o->barostat != TES_AS_GIVEN && o->barostat != TES_CONSTANT_VOLUME, "--barostat", FIXED},
        {o->barostat_time > 0, "--barostat-time", FIXED},
        {o->parameters.count > 0, "--set", NONE},
        {o->schedules.count > 0, "--schedule", NONE},
        {o->states != NULL, "--states", NONE},
        {o->groups != 0, "--groups", "it has no force groups"},
    };
    for (int k = 0; k < TES_COUNT_OF(refused); k++)
        if (refused[k].is_given)
            return TES_FAIL(err, TES_EINPUT, "%s does not go with the LAMMPS script %s; %s",
                            refused[k].name, script, refused[k].advice);
    return TES_OK;
}

static tes_status read_lammps(const tes_file *files, int file_count, int recognised,
                              const tes_options *options, tes_input *input, tes_error *err)
{
    const char *path = files[recognised].name;
    if (tes_lammps_kind_of(path) == TES_LAMMPS_DATA)
        return TES_FAIL(err, TES_EINPUT,
                        "%s is a LAMMPS data file; give only the script that reads it", path);
    if (file_count > 1)
        return TES_FAIL(err, TES_EINPUT,
                        "%s is a LAMMPS script, which must be the only file, but %s is given too",
                        path, files[recognised ? 0 : 1].name);
    TES_TRY(check_script_options(options, path, err));
    tes_lammps_options own = {
        .dynamics = options->dynamics, .seed = options->seed, .notices = options->notices};
    for (int axis = 0; axis < 3; axis++) own.copies[axis] = tes_max(options->copies[axis], 1);
    if (options->has_seed && own.seed == 0) TES_TRY(tes_pick_seed(&own.seed, err));
    input->reader_seed = own.seed;
    return tes_read_lammps(path, &own, input, err);
}

static tes_run_defaults lammps_run_defaults(const tes_input *input)
{
    const tes_lammps_notes *notes = input->lammps;
    return (tes_run_defaults){notes->steps, notes->report_every,
                              .trajectory_every = notes->trajectory_every};
}

static const char *lammps_data_path(const tes_model *model)
{
    return model->lammps ? model->lammps->data_path : NULL;
}

static tes_dvec lammps_origin(const tes_model *model)
{
    return model->lammps ? model->lammps->origin : (tes_dvec){0, 0, 0};
}

static int64_t lammps_id(const tes_model *model, int64_t index)
{
    return model->lammps ? tes_lammps_label_of(model->lammps, index).id : index;
}

/* The model has no mass for the atoms that no fix moves. */
static double lammps_mass(const tes_model *model)
{
    if (!model->lammps) return model->mass;
    return model->lammps->mass * tes_units_of(model->units).mass *
           (double)tes_model_copy_count(model);
}

static const char *const LAMMPS_FILE_KINDS[TES_INPUT_FILES] = {"script", "data file", "script"};

static const tes_dialect LAMMPS = {
    .recognises = recognises_lammps,
    .read = read_lammps,
    .run_defaults = lammps_run_defaults,
    .always_has_seed = true,
    .noun = "LAMMPS script",
    .file_kinds = LAMMPS_FILE_KINDS,
    .velocity_remedy = "velocity create",
    .no_length_remedy = "has no run command; add one, or give --steps",
    .has_rotation = true,
    .chooses_units = true,
    .included_path = lammps_data_path,
    .coordinate_origin = lammps_origin,
    .particle_id = lammps_id,
    .total_mass = lammps_mass,
};

static tes_status read_gromacs(const tes_file *files, int file_count, TES_UNUSED int recognised,
                               const tes_options *options, tes_input *input, tes_error *err)
{
    tes_gromacs_options own = {.copies = 1,
                               .dynamics = options->dynamics,
                               .minimizes = options->minimizes,
                               .has_temperature = options->has_temperature,
                               .restraint_positions = options->restraint_positions,
                               .notices = options->notices};
    own.takes_repeats = options->takes_repeats;
    for (int axis = 0; axis < 3; axis++)
        own.copies *= own.tiling[axis] = tes_max(options->copies[axis], 1);
    return tes_read_gromacs(files, file_count, &own, input, err);
}

static tes_run_defaults gromacs_run_defaults(const tes_input *input)
{
    const tes_mdp_output *output = &input->mdp_output;
    const tes_id_ranges *atoms = &output->compressed_atoms;
    tes_run_defaults defaults = {.steps = input->gromacs.steps,
                                 .report_every = output->report_every,
                                 .trajectory_every = output->compressed_every};
    if (output->compressed_every)
        defaults.trajectory[defaults.trajectories++] =
            (tes_trajectory_options){.name = "trajectory.xtc",
                                     .every = output->compressed_every,
                                     .precision = output->precision,
                                     .ranges = atoms->count ? atoms->at : NULL,
                                     .range_count = atoms->count};
    if (output->positions_every || output->velocities_every || output->forces_every)
        defaults.trajectory[defaults.trajectories++] =
            (tes_trajectory_options){.name = "trajectory.trr",
                                     .every = output->positions_every,
                                     .velocities_every = output->velocities_every,
                                     .forces_every = output->forces_every};
    return defaults;
}

static tes_status visit_gromacs_names(const void *source, tes_name_visitor *visitor, void *context,
                                      TES_UNUSED tes_error *err)
{
    const tes_model *model = source;
    const int64_t atoms = tes_model_atoms_per_copy(model);
    tes_atom_names names = {0};
    for (int64_t i = 0; i < atoms; i++) {
        const tes_gro_label label = tes_gro_label_of(&model->gromacs, i);
        memcpy(names.atom, label.name, sizeof label.name);
        memcpy(names.residue, label.residue, sizeof label.residue);
        visitor(context, &names, label.residue_number);
    }
    return TES_OK;
}

static tes_name_source gromacs_names(const tes_model *model)
{
    return (tes_name_source){visit_gromacs_names, model};
}

static tes_index_file gromacs_index(const tes_model *model)
{
    return (tes_index_file){model->gromacs.index_path, tes_model_atoms_per_copy(model)};
}

static const char *const GROMACS_FILE_KINDS[TES_INPUT_FILES] = {"topology", "structure",
                                                                ".mdp file"};

static const tes_dialect GROMACS = {
    .recognises = tes_is_gromacs_file,
    .read = read_gromacs,
    .run_defaults = gromacs_run_defaults,
    .noun = "GROMACS topology",
    .file_kinds = GROMACS_FILE_KINDS,
    .velocity_remedy = "gen-vel = yes",
    .no_length_remedy = "has an .mdp file with nsteps = -1; give --steps or --time",
    .input_names = gromacs_names,
    .input_index = gromacs_index,
    .has_molecules = true,
    .can_set_state = true,
};

const tes_dialect *tes_dialect_of(tes_dialect_id id)
{
    static const tes_dialect *const ROWS[] = {[TES_OPENMM_DIALECT] = &OPENMM,
                                              [TES_LAMMPS_DIALECT] = &LAMMPS,
                                              [TES_GROMACS_DIALECT] = &GROMACS};
    _Static_assert(TES_COUNT_OF(ROWS) == TES_DIALECTS, "each dialect needs a row");
    return ROWS[id];
}

const char *tes_included_path(const tes_model *model)
{
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    return dialect->included_path ? dialect->included_path(model) : NULL;
}

tes_dvec tes_coordinate_origin(const tes_model *model)
{
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    return dialect->coordinate_origin ? dialect->coordinate_origin(model) : (tes_dvec){0, 0, 0};
}

int64_t tes_particle_id(const tes_model *model, int64_t index)
{
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    return dialect->particle_id ? dialect->particle_id(model, index) : index;
}

double tes_total_mass(const tes_model *model)
{
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    return dialect->total_mass ? dialect->total_mass(model) : model->mass;
}

tes_name_source tes_input_names(const tes_model *model)
{
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    return dialect->input_names ? dialect->input_names(model) : (tes_name_source){0};
}

tes_index_file tes_input_index(const tes_model *model)
{
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    return dialect->input_index ? dialect->input_index(model) : (tes_index_file){0};
}
