/* The forces of a System that have no energy: barostats, Andersen's thermostat and the
 * CMMotionRemover. */
#include <string.h>

#include "io/openmm/parts.h"

/* A remover whose period is a multiple of another's finds no momentum left, and is not kept. */
void tes_read_remover(tes_xml *xml, void *context)
{
    tes_controls *controls = &tes_system_of(context)->controls;
    const int every = (int)tes_xml_integer(xml, "frequency", 1, INT32_MAX);
    if (every == 0) return; /* The reader has failed. */
    int kept[2 + TES_FURTHER_REMOVERS] = {every}, count = 1;
    for (int k = -1; k < TES_FURTHER_REMOVERS; k++) {
        const int known = k < 0 ? controls->com_removal_every : controls->com_removal_also[k];
        if (known != 0 && every % known == 0) return;
        if (known % every != 0) kept[count++] = known;
    }
    if (count == TES_COUNT_OF(kept))
        tes_xml_fail(xml,
                     "at most %d CMMotionRemovers may have frequencies that do not divide "
                     "each other",
                     1 + TES_FURTHER_REMOVERS);
    controls->com_removal_every = every;
    memcpy(controls->com_removal_also, kept + 1, sizeof controls->com_removal_also);
}

static tes_setting read_setting(tes_xml *xml, void *context, const char *attribute,
                                const char *parameter)
{
    const double value = tes_xml_number(xml, attribute);
    return (tes_setting){value, 1 + tes_declare_parameter(xml, context, parameter, value)};
}

void tes_read_andersen(tes_xml *xml, void *context)
{
    tes_collisions *collisions = &tes_system_of(context)->controls.collisions;
    collisions->repeats += collisions->exists;
    collisions->exists = true;
    collisions->temperature = read_setting(xml, context, "temperature", "AndersenTemperature");
    collisions->frequency = read_setting(xml, context, "frequency", "AndersenCollisionFrequency");
    collisions->seed = collisions->seed << 1 ^ tes_read_seed(xml);
}

/* Reads what all barostats have. One whose frequency is 0 is switched off. */
static void finish_barostat(tes_xml *xml, void *context, tes_barostat barostat,
                            const char *temperature)
{
    tes_controls *controls = &tes_system_of(context)->controls;
    barostat.temperature = read_setting(xml, context, "temperature", temperature);
    barostat.every = (int)tes_xml_integer(xml, "frequency", 0, INT32_MAX);
    barostat.by_atom = !tes_xml_flag_or(xml, "rigidScaling", true);
    barostat.seed = tes_read_seed(xml);
    barostat.line = tes_xml_line(xml);
    if (barostat.every == 0) {
        tes_system_of(context)->idle_barostat = barostat;
        tes_system_of(context)->idle_barostats++;
        return;
    }
    if (controls->barostat.kind != TES_NO_BAROSTAT)
        tes_xml_fail(xml, "a second barostat is not supported");
    controls->barostat = barostat;
}

static tes_barostat with_one_pressure(tes_xml *xml, void *context, tes_barostat_kind kind,
                                      const char *parameter)
{
    const tes_setting pressure = read_setting(xml, context, "pressure", parameter);
    return (tes_barostat){.kind = kind, .pressure = {pressure, pressure, pressure}};
}

void tes_read_isotropic(tes_xml *xml, void *context)
{
    finish_barostat(xml, context,
                    with_one_pressure(xml, context, TES_ISOTROPIC, "MonteCarloPressure"),
                    "MonteCarloTemperature");
}

void tes_read_flexible(tes_xml *xml, void *context)
{
    finish_barostat(xml, context,
                    with_one_pressure(xml, context, TES_FLEXIBLE, "MonteCarloPressure"),
                    "MonteCarloTemperature");
}

void tes_read_anisotropic(tes_xml *xml, void *context)
{
    static const char *const NAMES[3][3] = {{"pressurex", "MonteCarloPressureX", "scalex"},
                                            {"pressurey", "MonteCarloPressureY", "scaley"},
                                            {"pressurez", "MonteCarloPressureZ", "scalez"}};
    tes_barostat barostat = {.kind = TES_ANISOTROPIC};
    for (int axis = 0; axis < 3; axis++) {
        barostat.pressure[axis] = read_setting(xml, context, NAMES[axis][0], NAMES[axis][1]);
        barostat.fixed[axis] = !tes_xml_flag_or(xml, NAMES[axis][2], true);
    }
    if (barostat.fixed[0] && barostat.fixed[1] && barostat.fixed[2])
        tes_xml_fail(xml, "this barostat scales no axis");
    finish_barostat(xml, context, barostat, "AnisotropicMonteCarloTemperature");
}

void tes_read_membrane(tes_xml *xml, void *context)
{
    tes_barostat barostat =
        with_one_pressure(xml, context, TES_MEMBRANE, "MembraneMonteCarloPressure");
    barostat.tension =
        read_setting(xml, context, "surfaceTension", "MembraneMonteCarloSurfaceTension");
    barostat.xy_apart = tes_xml_integer(xml, "xymode", 0, 1);
    barostat.z_mode = (tes_z_mode)tes_xml_integer(xml, "zmode", TES_Z_FREE, TES_Z_KEEPS_VOLUME);
    finish_barostat(xml, context, barostat, "MembraneMonteCarloTemperature");
}
