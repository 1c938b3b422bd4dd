#include <string.h>

#include "io/openmm_parts.h"

void tes_read_integrator(tes_xml *xml, void *context)
{
    tes_integrator *integrator = &((tes_reader *)context)->input->integrator;
    const char *type = tes_xml_text(xml, "type");
    /* Since OpenMM 8.2, LangevinIntegrator is LangevinMiddleIntegrator by another name. */
    if (strcmp(type, "LangevinMiddleIntegrator") == 0 || strcmp(type, "LangevinIntegrator") == 0) {
        integrator->kind = TES_LANGEVIN_MIDDLE;
        integrator->temperature = tes_xml_not_negative(xml, "temperature");
        integrator->friction = tes_xml_not_negative(xml, "friction");
        integrator->seed =
            (uint32_t)tes_xml_integer_or(xml, "randomSeed", INT32_MIN, UINT32_MAX, 0);
    } else if (strcmp(type, "VerletIntegrator") == 0) {
        integrator->kind = TES_VERLET;
    } else {
        tes_xml_fail(xml,
                     "the integrator %.64s is not supported; leave this file out, and give "
                     "--integrator, --dt and --temperature",
                     type);
    }
    tes_read_version(xml, type, 1);
    integrator->dt = tes_xml_positive(xml, "stepSize");
    integrator->tolerance = tes_xml_positive(xml, "constraintTolerance");
    integrator->groups =
        (uint32_t)tes_xml_integer_or(xml, "integrationForceGroups", INT32_MIN, UINT32_MAX, -1);
}
