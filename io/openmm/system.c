#include "io/openmm/parts.h"
#include "model/model.h"

static void read_particle(tes_xml *xml, void *context)
{
    tes_system *system = tes_system_of(context);
    const tes_input_particle particle = {tes_xml_not_negative(xml, "mass"), tes_xml_line(xml), 0};
    if (system->particles.count == INT32_MAX)
        tes_xml_fail(xml, "a System holds under 2^31 particles");
    TES_APPEND(system->particles, particle);
}

static void read_constraint(tes_xml *xml, void *context)
{
    tes_input_constraint constraint = {.length = tes_xml_positive(xml, "d"),
                                       .line = tes_xml_line(xml)};
    tes_read_atoms(xml, 2, constraint.atom);
    if (constraint.length > TES_LONGEST_LENGTH)
        tes_xml_fail(xml, "a constraint of %g nm is past the limit of %g nm", constraint.length,
                     TES_LONGEST_LENGTH);
    TES_APPEND(tes_system_of(context)->constraints, constraint);
}

static const tes_xml_rule SYSTEM[] = {
    {"PeriodicBoxVectors", NULL, TES_BOX_RULES},
    {"Particles", NULL, (const tes_xml_rule[]){{"Particle", read_particle, TES_SITE_RULES}, {0}}},
    TES_LIST("Constraints", "Constraint", read_constraint),
    TES_LIST("Forces", "Force", tes_read_force),
    TES_LIST("Repeats", "Molecule", tes_read_repeat),
    {0}};

void tes_read_system(tes_xml *xml, void *context)
{
    tes_read_version(xml, "System", 1);
    ((tes_reader *)context)->box = &tes_system_of(context)->box;
    tes_xml_expect(xml, SYSTEM);
}
