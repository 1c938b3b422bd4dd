/* DrudeForce, as the terms of system/baths/drude.h. */
#include "system/baths/drude.h"

#include "io/openmm/parts.h"

static tes_input_term term_of(tes_xml *xml, void *context, int32_t kind)
{
    return (tes_input_term){
        .type = {.kind = kind, .force = (int32_t)tes_system_of(context)->forces.count - 1},
        .line = tes_xml_line(xml)};
}

static void read_particle(tes_xml *xml, void *context)
{
    static const char *const ATOMS[] = {"p1", "p", "p2", "p3", "p4"};
    static const char *const NUMBERS[] = {"charge", "polarizability", "a12", "a34"};
    tes_reader *reader = context;
    tes_system *system = tes_system_of(context);
    tes_input_term spring = term_of(xml, context, TES_TERM_BOND);
    double *given = spring.type.parameter + TES_DRUDE_GIVEN;
    for (int k = 0; k < TES_COUNT_OF(ATOMS); k++)
        spring.atom[k] =
            (int32_t)tes_xml_integer(xml, ATOMS[k], k < TES_DRUDE_AXES ? 0 : -1, INT32_MAX);
    for (int k = 0; k < TES_DRUDE_WIDTH; k++) given[k] = tes_xml_number(xml, NUMBERS[k]);
    const char *fault = tes_drude_fault(&spring, given);
    if (fault) tes_xml_fail(xml, "%s", fault);
    if (spring.atom[0] == spring.atom[1])
        tes_xml_fail(xml, "the Drude particle %d is its own parent", spring.atom[0]);
    if (system->terms.count != reader->springs.first + reader->springs.count++)
        tes_xml_fail(xml, "a DrudeForce's <Particles> must come before its <ScreenedPairs>");
    TES_APPEND(system->terms, spring);
}

static void read_screened_pair(tes_xml *xml, void *context)
{
    const tes_reader *reader = context;
    tes_system *system = tes_system_of(context);
    tes_input_term pair = term_of(xml, context, TES_TERM_THOLE);
    int32_t *number = pair.atom + TES_DRUDE_SPRINGS;
    tes_read_atoms(xml, 2, number);
    pair.type.periodic = reader->periodic;
    pair.type.parameter[TES_DRUDE_GIVEN] = tes_xml_not_negative(xml, "thole");
    if (number[0] == number[1] || tes_max(number[0], number[1]) >= reader->springs.count)
        tes_xml_fail(xml,
                     "a screened pair needs two of the force's %d Drude particles, not %d and %d",
                     (int)reader->springs.count, number[0], number[1]);
    if (tes_xml_failed(xml)) return;
    for (int a = 0; a < 4; a++)
        pair.atom[a] = system->terms.at[reader->springs.first + number[a / 2]].atom[a % 2];
    TES_APPEND(system->terms, pair);
}

void tes_read_drude(tes_xml *xml, void *context)
{
    static const tes_xml_rule PARTICLE[] = {{"Particle", read_particle, NULL}, {0}};
    static const tes_xml_rule PAIR[] = {{"Pair", read_screened_pair, NULL}, {0}};
    static const tes_xml_rule CHILDREN[] = {
        {"Particles", NULL, PARTICLE}, {"ScreenedPairs", NULL, PAIR}, {0}};
    tes_reader *reader = context;
    reader->periodic = tes_xml_flag_or(xml, "usesPeriodic", false);
    reader->springs = (tes_term_range){tes_system_of(context)->terms.count, 0};
    tes_xml_expect(xml, CHILDREN);
}
