/* Nose-Hoover and Drude integrators, and their thermostats for parts of a System. */
#include "io/openmm/parts.h"

static tes_input *input_of(void *context)
{
    return ((tes_reader *)context)->input;
}

static tes_chain_settings read_chain_settings(tes_xml *xml)
{
    tes_chain_settings chain = {(int)tes_xml_integer(xml, "chainLength", 1, TES_LONGEST_CHAIN), 0,
                                0};
    chain.substeps = (int)tes_xml_integer(xml, "numMTS", 1, 1000);
    chain.weights = (int)tes_xml_integer(xml, "numYS", 1, TES_MOST_CHAIN_WEIGHTS);
    if (chain.weights % 2 == 0) tes_xml_fail(xml, "numYS must be 1, 3, 5 or 7");
    return chain;
}

static void add_thermostat(tes_xml *xml, tes_integrator *integrator)
{
    tes_bath_settings *baths = &integrator->baths;
    if (baths->thermostats == TES_MOST_THERMOSTATS) {
        tes_xml_fail(xml, "an integrator holds at most %d thermostats", TES_MOST_THERMOSTATS);
        return;
    }
    const int bath = 2 * baths->thermostats;
    baths->temperature[bath] = tes_xml_positive(xml, "temperature");
    baths->friction[bath] = tes_xml_positive(xml, "collisionFrequency");
    baths->temperature[bath + 1] = tes_xml_not_negative(xml, "relativeTemperature");
    baths->friction[bath + 1] = tes_xml_positive(xml, "relativeCollisionFrequency");
    baths->chain[baths->thermostats++] = read_chain_settings(xml);
    integrator->temperature = baths->temperature[0];
    integrator->friction = baths->friction[0];
}

static void read_thermostat(tes_xml *xml, void *context)
{
    add_thermostat(xml, &input_of(context)->integrator);
}

static void add_member(tes_xml *xml, tes_input *input, const char *first, const char *second)
{
    tes_thermostated member = {{(int32_t)tes_xml_integer(xml, first, 0, INT32_MAX), -1},
                               input->integrator.baths.thermostats - 1,
                               tes_xml_line(xml)};
    if (second) member.atom[1] = (int32_t)tes_xml_integer(xml, second, 0, INT32_MAX);
    TES_APPEND(input->thermostated, member);
}

static void read_particle(tes_xml *xml, void *context)
{
    add_member(xml, input_of(context), "index", NULL);
}

static void read_pair(tes_xml *xml, void *context)
{
    add_member(xml, input_of(context), "index1", "index2");
}

static const tes_xml_rule MEMBERS[] = {TES_LIST("ThermostatedAtoms", "Particle", read_particle),
                                       TES_LIST("ThermostatedPairs", "Pair", read_pair),
                                       {0}};
static const tes_xml_rule THERMOSTATS[] = {{"Thermostat", read_thermostat, MEMBERS}, {0}};

static double read_wall(tes_xml *xml, const char *name, double absent)
{
    return tes_xml_text(xml, name) ? tes_xml_not_negative(xml, name) : absent;
}

void tes_read_nose_hoover(tes_xml *xml, tes_integrator *integrator)
{
    integrator->baths.wall = read_wall(xml, "maximumPairDistance", 0);
    if (tes_xml_flag_or(xml, "hasSubsystemThermostats", false)) {
        integrator->kind = TES_SUBSYSTEM_NOSE_HOOVER;
        tes_xml_expect(xml, THERMOSTATS);
        return;
    }
    integrator->kind = TES_NOSE_HOOVER;
    integrator->temperature = tes_xml_positive(xml, "temperature");
    integrator->friction = tes_xml_positive(xml, "collisionFrequency");
    const tes_chain_settings chain = read_chain_settings(xml);
    integrator->beads = chain.beads;
    integrator->substeps = chain.substeps;
    integrator->weights = chain.weights;
}

/* OpenMM leaves the wall out of its XML. */
void tes_read_drude_langevin(tes_xml *xml, tes_integrator *integrator)
{
    integrator->kind = TES_DRUDE_LANGEVIN;
    integrator->temperature = tes_xml_not_negative(xml, "temperature");
    integrator->friction = tes_xml_not_negative(xml, "friction");
    integrator->seed = tes_read_seed(xml);
    integrator->baths = tes_default_drude_baths();
    integrator->baths.temperature[1] = tes_xml_not_negative(xml, "drudeTemperature");
    integrator->baths.friction[1] = tes_xml_not_negative(xml, "drudeFriction");
    integrator->baths.wall = read_wall(xml, "maxDrudeDistance", integrator->baths.wall);
}

void tes_read_drude_nose_hoover(tes_xml *xml, tes_integrator *integrator)
{
    integrator->kind = TES_DRUDE_NOSE_HOOVER;
    integrator->baths.wall = tes_xml_not_negative(xml, "maximumPairDistance");
    add_thermostat(xml, integrator);
}
