#include "engine/reading.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "io/lammps.h"
#include "io/openmm.h"

tes_status tes_pick_seed(uint64_t *seed, tes_error *err)
{
    do {
        if (getentropy(seed, sizeof *seed) != 0)
            return TES_FAIL(err, TES_EIO, "cannot pick a seed (%s); give --seed", strerror(errno));
        *seed >>= 11; /* So that it survives a trip through a double. */
    } while (*seed == 0);
    return TES_OK;
}

static tes_status check_options(const tes_options *o, const char *script, tes_error *err)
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
        {o->has_friction, "--friction", LANGEVIN},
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

static tes_status read_script(const char *path, const tes_options *options, tes_input *input,
                              tes_error *err)
{
    TES_TRY(check_options(options, path, err));
    tes_lammps_options own = {
        .dynamics = options->dynamics, .seed = options->seed, .notices = options->notices};
    for (int axis = 0; axis < 3; axis++) own.copies[axis] = tes_max(options->copies[axis], 1);
    if (options->has_seed && own.seed == 0) TES_TRY(tes_pick_seed(&own.seed, err));
    return tes_read_lammps(path, &own, input, err);
}

tes_status tes_read_input(const tes_file *files, int file_count, const tes_options *options,
                          tes_input *input, tes_error *err)
{
    for (int k = 0; k < file_count; k++) {
        const tes_lammps_kind kind =
            files[k].text ? TES_NOT_LAMMPS : tes_lammps_kind_of(files[k].name);
        if (kind == TES_LAMMPS_DATA)
            return TES_FAIL(err, TES_EINPUT,
                            "%s is a LAMMPS data file; give only the script that reads it",
                            files[k].name);
        if (kind == TES_LAMMPS_SCRIPT && file_count > 1)
            return TES_FAIL(err, TES_EINPUT,
                            "%s is a LAMMPS script, which must be the only file, but %s is given "
                            "too",
                            files[k].name, files[k ? 0 : 1].name);
        if (kind == TES_LAMMPS_SCRIPT) return read_script(files[k].name, options, input, err);
    }
    return tes_read_openmm(files, file_count, input, err);
}
