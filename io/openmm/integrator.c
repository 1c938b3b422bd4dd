#include <string.h>

#include "io/openmm/parts.h"

enum { MOST_MEMBERS = 100, MOST_COLUMNS = 1000 };

/* Another integrator is advised only where it would sample the same ensemble. */
static const char *advice_on(const char *type)
{
    if (strncmp(type, "Variable", 8) == 0)
        return "; for a fixed step, leave this file out, and give --integrator, --dt and "
               "--temperature";
    return "";
}

/* The reader's scheme must be the integrator's, if that is a CustomIntegrator. */
static void read_settings(tes_xml *xml, void *context, const char *type, tes_integrator *integrator)
{
    const bool brownian = strcmp(type, "BrownianIntegrator") == 0;
    /* Since OpenMM 8.2, LangevinIntegrator is LangevinMiddleIntegrator by another name. */
    if (brownian || strcmp(type, "LangevinMiddleIntegrator") == 0 ||
        strcmp(type, "LangevinIntegrator") == 0) {
        integrator->kind = brownian ? TES_BROWNIAN : TES_LANGEVIN_MIDDLE;
        integrator->temperature = tes_xml_not_negative(xml, "temperature");
        integrator->friction = tes_xml_not_negative(xml, "friction");
        integrator->seed = tes_read_seed(xml);
    } else if (strcmp(type, "NoseHooverIntegrator") == 0) {
        tes_read_nose_hoover(xml, integrator);
    } else if (strcmp(type, "DrudeLangevinIntegrator") == 0) {
        tes_read_drude_langevin(xml, integrator);
    } else if (strcmp(type, "DrudeNoseHooverIntegrator") == 0) {
        tes_read_drude_nose_hoover(xml, integrator);
    } else if (strcmp(type, "VerletIntegrator") == 0) {
        integrator->kind = TES_VERLET;
    } else if (strcmp(type, "CustomIntegrator") == 0) {
        integrator->kind = TES_CUSTOM_INTEGRATOR;
        integrator->seed = tes_read_seed(xml);
        tes_read_program(xml, context);
    } else {
        tes_xml_fail(xml, "the integrator %.64s is not supported%s", type, advice_on(type));
    }
    tes_read_version(xml, type, integrator->kind == TES_CUSTOM_INTEGRATOR ? 3 : 1);
    integrator->dt = tes_xml_positive(xml, "stepSize");
    integrator->tolerance = tes_xml_positive(xml, "constraintTolerance");
    integrator->groups =
        (uint32_t)tes_xml_integer_or(xml, "integrationForceGroups", INT32_MIN, UINT32_MAX, -1);
}

static void read_member(tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    const char *type = tes_xml_required_text(xml, "type");
    reader->scheme = tes_add_scheme_input(&reader->input->schemes, tes_xml_line(xml));
    reader->functions = &reader->scheme->functions;
    if (reader->input->schemes->members.count > MOST_MEMBERS)
        tes_xml_fail(xml, "a CompoundIntegrator holds at most %d integrators", MOST_MEMBERS);
    if (strcmp(type, "CompoundIntegrator") == 0)
        tes_xml_fail(xml, "a CompoundIntegrator within another is not supported");
    read_settings(xml, context, type, &reader->scheme->settings);
    const tes_integrator_info info = tes_integrator_info_of(reader->scheme->settings.kind);
    if (info.flags & TES_HAS_BATHS)
        tes_xml_fail(xml, "%s within a CompoundIntegrator is not supported", info.title);
}

void tes_read_integrator(tes_xml *xml, void *context)
{
    static const tes_xml_rule MEMBERS[] = {{"Integrator", read_member, NULL}, {0}};
    tes_input *input = ((tes_reader *)context)->input;
    const char *type = tes_xml_text(xml, "type");
    if (strcmp(type, "CustomIntegrator") == 0) {
        read_member(xml, context);
    } else if (strcmp(type, "CompoundIntegrator") == 0) {
        tes_read_version(xml, type, 1);
        input->schemes = tes_allocate(1, sizeof *input->schemes);
        input->schemes->is_compound = true;
        input->schemes->current = (int)tes_xml_integer(xml, "currentIntegrator", 0, MOST_MEMBERS);
        tes_xml_expect(xml, MEMBERS);
    } else {
        read_settings(xml, context, type, &input->integrator);
    }
}

/* All members draw from one seed, since no two of them take the same step. */
tes_status tes_finish_integrator(tes_input *input, int64_t line, tes_error *err)
{
    const tes_schemes_input *all = input->schemes;
    const struct {
        const char *path;
    } file = {input->integrator_path};
    if (all->current >= all->members.count)
        return TES_FAIL_AT(&file, line, "the CompoundIntegrator has no integrator %d",
                           all->current);
    input->integrator = all->members.at[all->current].settings;
    int chains = 0, columns = 0;
    for (const tes_scheme_input *own = all->members.at; own < all->members.at + all->members.count;
         own++) {
        if (input->integrator.seed == 0) input->integrator.seed = own->settings.seed;
        chains += own->settings.kind == TES_NOSE_HOOVER;
        columns += (int)own->per_dof.count;
    }
    if (columns > MOST_COLUMNS)
        return TES_FAIL_AT(&file, line, "the integrators hold at most %d per-DOF variables",
                           MOST_COLUMNS);
    if (chains <= 1) return TES_OK;
    return TES_FAIL_AT(&file, line, "%s",
                       "a CompoundIntegrator with several NoseHooverIntegrators is not supported");
}
