/* Bonds, angles, torsions and torsion maps. */
#include "io/openmm/parts.h"
#include "system/maps.h"

enum { LARGEST_MAP = 1000 };

static void read_bond(tes_xml *xml, void *context)
{
    tes_read_term(
        xml, context,
        (tes_term_type){.kind = TES_TERM_BOND,
                        .parameter = {tes_xml_number(xml, "d"), tes_xml_number(xml, "k")}});
}

static void read_angle(tes_xml *xml, void *context)
{
    tes_read_term(
        xml, context,
        (tes_term_type){.kind = TES_TERM_ANGLE,
                        .parameter = {tes_xml_number(xml, "a"), tes_xml_number(xml, "k")}});
}

static void read_torsion(tes_xml *xml, void *context)
{
    const double periodicity = (double)tes_xml_integer(xml, "periodicity", -1000, 1000);
    tes_read_term(xml, context,
                  (tes_term_type){.kind = TES_TERM_TORSION,
                                  .parameter = {periodicity, tes_xml_number(xml, "phase"),
                                                tes_xml_number(xml, "k")}});
}

static void read_ryckaert(tes_xml *xml, void *context)
{
    tes_term_type type = {.kind = TES_TERM_RYCKAERT};
    for (int n = 0; n < 6; n++)
        type.parameter[n] = tes_xml_number(xml, (char[]){'c', (char)('0' + n), 0});
    tes_read_term(xml, context, type);
}

/* How many nodes the force's last map still lacks. */
static int64_t missing_nodes(const tes_reader *reader)
{
    if (reader->maps.count == 0) return 0;
    const tes_map_place last = reader->maps.at[reader->maps.count - 1];
    return last.first_node + last.size * last.size - reader->input->system.map_nodes.count;
}

static void check_last_map(tes_xml *xml, const tes_reader *reader)
{
    if (missing_nodes(reader) > 0)
        tes_xml_fail(xml, "the <Map> before this lacks %d of its energies",
                     (int)missing_nodes(reader));
}

static void start_map(tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    check_last_map(xml, reader);
    const tes_map_place map = {reader->input->system.map_nodes.count,
                               (int)tes_xml_integer(xml, "size", 2, LARGEST_MAP)};
    if (map.first_node + map.size * map.size > INT32_MAX)
        tes_xml_fail(xml, "the maps hold over 2^31 energies in all");
    TES_APPEND(reader->maps, map);
    tes_system *system = tes_system_of(context);
    TES_APPEND(system->maps,
               ((tes_input_map){map.first_node, map.size, (int)system->forces.count - 1}));
}

static void read_map_energy(tes_xml *xml, void *context)
{
    const tes_reader *reader = context;
    tes_system *system = tes_system_of(context);
    const tes_map_place map = reader->maps.at[reader->maps.count - 1];
    TES_APPEND(system->map_nodes, (tes_map_node){{{tes_read_any_number(xml, "e")}}});
    if (missing_nodes(reader) < 0)
        tes_xml_fail(xml, "a <Map> of size %d has only %d energies", map.size, map.size * map.size);
    if (missing_nodes(reader) == 0) tes_spline_map(system->map_nodes.at + map.first_node, map.size);
}

static void read_map_term(tes_xml *xml, void *context)
{
    const tes_reader *reader = context;
    const int64_t number = tes_xml_integer(xml, "map", 0, INT32_MAX);
    check_last_map(xml, reader);
    if (number >= reader->maps.count) {
        tes_xml_fail(xml, "there is no map %d: the force has %d", (int)number,
                     (int)reader->maps.count);
        return;
    }
    const tes_map_place map = reader->maps.at[number];
    tes_read_term(
        xml, context,
        (tes_term_type){.kind = TES_TERM_MAP, .parameter = {(double)map.first_node, map.size}});
}

static const tes_xml_rule BONDS[] = {TES_LIST("Bonds", "Bond", read_bond), {0}};
static const tes_xml_rule ANGLES[] = {TES_LIST("Angles", "Angle", read_angle), {0}};
static const tes_xml_rule TORSIONS[] = {TES_LIST("Torsions", "Torsion", read_torsion), {0}};
static const tes_xml_rule RYCKAERTS[] = {TES_LIST("Torsions", "Torsion", read_ryckaert), {0}};
static const tes_xml_rule ENERGIES[] = {{"Energy", read_map_energy, NULL}, {0}};
static const tes_xml_rule MAPS[] = {
    {"Maps", NULL, (const tes_xml_rule[]){{"Map", start_map, ENERGIES}, {0}}},
    TES_LIST("Torsions", "Torsion", read_map_term),
    {0}};

static void start_force(tes_xml *xml, tes_reader *reader, const tes_xml_rule *children)
{
    reader->periodic = tes_xml_flag_or(xml, "usesPeriodic", false);
    reader->maps.count = 0;
    tes_xml_expect(xml, children);
}

void tes_read_bonds(tes_xml *xml, void *context)
{
    start_force(xml, context, BONDS);
}

void tes_read_angles(tes_xml *xml, void *context)
{
    start_force(xml, context, ANGLES);
}

void tes_read_torsions(tes_xml *xml, void *context)
{
    start_force(xml, context, TORSIONS);
}

void tes_read_ryckaerts(tes_xml *xml, void *context)
{
    start_force(xml, context, RYCKAERTS);
}

void tes_read_maps(tes_xml *xml, void *context)
{
    start_force(xml, context, MAPS);
}
