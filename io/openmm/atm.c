/* ATMForce: the forces inside it, and its displacements. */
#include <inttypes.h>
#include <string.h>

#include "io/openmm/parts.h"
#include "system/checks.h"
#include "system/custom_input.h"

static const char *const INNER_CLASSES[] = {"NonbondedForce",
                                            "CustomNonbondedForce",
                                            "GBSAOBCForce",
                                            "CustomGBForce",
                                            "HarmonicBondForce",
                                            "HarmonicAngleForce",
                                            "PeriodicTorsionForce",
                                            "RBTorsionForce",
                                            "CMAPTorsionForce",
                                            "CustomBondForce",
                                            "CustomAngleForce",
                                            "CustomTorsionForce",
                                            "CustomExternalForce",
                                            "CustomCompoundBondForce",
                                            "CustomCentroidBondForce",
                                            "DrudeForce"};

/* Forces inside may have been read since the ATMForce began. */
static void return_to_atm(TES_UNUSED tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    reader->custom = reader->atm - 1;
}

static void read_inner_force(tes_xml *xml, void *context)
{
    const char *type = tes_xml_required_text(xml, "type");
    int known = 0;
    while (known < TES_COUNT_OF(INNER_CLASSES) && strcmp(INNER_CLASSES[known], type) != 0) known++;
    if (known == TES_COUNT_OF(INNER_CLASSES)) {
        tes_xml_fail(xml, "the force %.64s is not supported inside an ATMForce", type);
        return;
    }
    return_to_atm(xml, context);
    tes_read_force_in(xml, context, (tes_holder){.atm = tes_custom_of(context)->force + 1});
}

/* Older files have no type, and the oldest no offsets. */
static bool is_offset(tes_xml *xml)
{
    const char *type = tes_xml_text(xml, "type");
    if (!type) return tes_xml_integer_or(xml, "pj1", -1, INT32_MAX, -1) >= 0;
    if (strcmp(type, "offset") != 0 && strcmp(type, "fixed") != 0)
        tes_xml_fail(xml, "the displacement %.64s is not supported; use fixed or offset", type);
    return strcmp(type, "offset") == 0;
}

static void read_displacement(tes_xml *xml, void *context)
{
    static const char *const NAMES[TES_DISPLACEMENT_WIDTH] = {"d1x", "d1y", "d1z", "d0x", "d0y",
                                                              "d0z", "pj1", "pi1", "pj0", "pi0"};
    tes_custom *custom = tes_custom_of(context);
    const bool offset = is_offset(xml);
    for (int k = 0; k < TES_DISPLACEMENT_WIDTH; k++) {
        const bool is_particle = k >= TES_OFFSET_PARTICLES;
        double value = is_particle ? -1 : 0;
        if (is_particle != offset)
            tes_xml_text(xml, NAMES[k]); /* OpenMM writes both kinds, and reads one. */
        else
            value = offset ? (double)tes_xml_integer(xml, NAMES[k], -1, INT32_MAX)
                           : tes_xml_number(xml, NAMES[k]);
        TES_APPEND(custom->values, value);
    }
    TES_APPEND(custom->lines, tes_xml_line(xml));
}

static const tes_xml_rule PARAMETER[] = {{"Parameter", tes_read_custom_global, NULL}, {0}};
static const tes_xml_rule DERIVATIVE[] = {{"Parameter", tes_read_custom_derivative, NULL}, {0}};
static const tes_xml_rule WRAPPED_FORCE[] = {TES_LIST("Force", "Force", read_inner_force), {0}};
static const tes_xml_rule PARTICLE[] = {{"Particle", read_displacement, NULL}, {0}};
static const tes_xml_rule ATM_FORCE[] = {{"GlobalParameters", return_to_atm, PARAMETER},
                                         {"EnergyParameterDerivatives", return_to_atm, DERIVATIVE},
                                         {"Forces", NULL, WRAPPED_FORCE},
                                         {"Particles", return_to_atm, PARTICLE},
                                         {0}};

void tes_read_atm(tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    const tes_system *system = tes_system_of(context);
    if (system->forces.at[system->forces.count - 1].owner)
        tes_xml_fail(xml, "an ATMForce is not supported as a collective variable");
    if (reader->atm) tes_xml_fail(xml, "a second ATMForce in one System is not supported");
    tes_custom *custom = tes_start_custom(xml, context, TES_CUSTOM_ATM, 0, ATM_FORCE);
    tes_define(xml, &custom->variables, "u0");
    tes_define(xml, &custom->variables, "u1");
    reader->atm = reader->custom + 1;
}

/* As in OpenMM, the inner forces' derivatives by parameters do not count. */
tes_status tes_finish_atm(tes_system *system, const tes_reader *reader, tes_error *err)
{
    if (!reader->atm) return TES_OK;
    const tes_custom *atm = &system->custom_forces.at[reader->atm - 1];
    const int64_t line = system->forces.at[atm->force].line, atoms = system->particles.count;
    if (system->repeats.blocks.count)
        return TES_FAIL_AT(system, line, "%s",
                           "an ATMForce is not supported in a System with <Repeats>");
    if (atm->lines.count != atoms && atm->lines.count > 0)
        return TES_FAIL_AT(system, line,
                           "the ATMForce has %" PRId64 " particles, but the System has %" PRId64,
                           atm->lines.count, atoms);
    for (int64_t i = 0; i < atm->lines.count; i++) {
        const char *fault =
            tes_fault_of_displacement(atm->values.at + i * TES_DISPLACEMENT_WIDTH, atoms);
        if (fault) return TES_FAIL_AT(system, atm->lines.at[i], "%s", fault);
    }
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        tes_custom *custom = &system->custom_forces.at[k];
        if (system->forces.at[custom->force].atm) custom->derivatives.count = 0;
    }
    return TES_OK;
}
