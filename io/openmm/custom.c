/* The custom forces with their tabulated functions, and GBSAOBCForce, which is held like one. */
#include <stdio.h>
#include <string.h>

#include "io/openmm/parts.h"
#include "kernels/descriptors.h"
#include "physics/born.h"
#include "system/custom_input.h"

enum { MOST_NAMES = 1000, LONGEST_AXIS = 1 << 20 };

tes_custom *tes_custom_of(void *context)
{
    return &tes_system_of(context)->custom_forces.at[((tes_reader *)context)->custom];
}

static char *duplicate_text(const char *text)
{
    return tes_duplicate(text, (int64_t)strlen(text) + 1, 1);
}

static char *copy_text(tes_xml *xml, const char *attribute)
{
    return duplicate_text(tes_xml_required_text(xml, attribute));
}

tes_definition *tes_define(tes_xml *xml, tes_definitions *definitions, const char *name)
{
    if (definitions->count == MOST_NAMES)
        tes_xml_fail(xml, "a force holds at most %d of <%s>", MOST_NAMES, tes_xml_name(xml));
    TES_APPEND(*definitions,
               ((tes_definition){.name = duplicate_text(name), .line = tes_xml_line(xml)}));
    return &definitions->at[definitions->count - 1];
}

static tes_definition *define(tes_xml *xml, tes_definitions *definitions)
{
    return tes_define(xml, definitions, tes_xml_required_text(xml, "name"));
}

static void read_item_parameter(tes_xml *xml, void *context)
{
    define(xml, &tes_custom_of(context)->item_parameters);
}

static void read_computed(tes_xml *xml, void *context)
{
    define(xml, &tes_custom_of(context)->computed)->expression = copy_text(xml, "expression");
}

static void read_summed(tes_xml *xml, tes_definition *definition)
{
    definition->expression = copy_text(xml, "expression");
    definition->summation = (tes_summation)tes_xml_integer(xml, "type", TES_OVER_ONE, TES_OVER_ALL);
}

static void read_summed_value(tes_xml *xml, void *context)
{
    read_summed(xml, define(xml, &tes_custom_of(context)->computed));
}

static void read_energy_term(tes_xml *xml, void *context)
{
    tes_definitions *terms = &tes_custom_of(context)->energy_terms;
    char name[32];
    snprintf(name, sizeof name, "energy term %d", (int)terms->count);
    read_summed(xml, tes_define(xml, terms, name));
}

static void read_gb_particle(tes_xml *xml, void *context)
{
    tes_custom *custom = tes_custom_of(context);
    const double radius = tes_xml_number(xml, "r");
    if (radius <= TES_BORN_OFFSET)
        tes_xml_fail(xml, "the radius must be over the offset of %g nm", TES_BORN_OFFSET);
    TES_APPEND(custom->values, tes_xml_number(xml, "q"));
    TES_APPEND(custom->values, radius);
    TES_APPEND(custom->values, tes_xml_not_negative(xml, "scale"));
    TES_APPEND(custom->lines, tes_xml_line(xml));
}

void tes_read_custom_global(tes_xml *xml, void *context)
{
    TES_APPEND(tes_custom_of(context)->globals, tes_read_global(xml, context));
}

void tes_read_custom_derivative(tes_xml *xml, void *context)
{
    TES_APPEND(tes_custom_of(context)->derivatives, tes_read_declared(xml, context, "name"));
}

static void read_item(tes_xml *xml, void *context)
{
    tes_custom *custom = tes_custom_of(context);
    char name[32] = "index";
    for (int k = 0; k < custom->places; k++) {
        if (custom->kind != TES_CUSTOM_EXTERNAL)
            snprintf(name, sizeof name, "%c%d", custom->kind == TES_CUSTOM_CENTROID ? 'g' : 'p',
                     k + 1);
        TES_APPEND(custom->atoms, (int32_t)tes_xml_integer(xml, name, 0, INT32_MAX));
    }
    for (int k = 0; k < custom->item_parameters.count; k++) {
        snprintf(name, sizeof name, "param%d", k + 1);
        TES_APPEND(custom->values, tes_read_any_number(xml, name));
    }
    TES_APPEND(custom->lines, tes_xml_line(xml));
}

void tes_read_custom_exclusion(tes_xml *xml, void *context)
{
    tes_exclusion exclusion = {.line = tes_xml_line(xml)};
    tes_read_atoms(xml, 2, exclusion.atom);
    TES_APPEND(tes_custom_of(context)->exclusions, exclusion);
}

static void start_set(tes_xml *xml, void *context)
{
    TES_APPEND(tes_custom_of(context)->set_lines, tes_xml_line(xml));
}

static void start_interaction_group(tes_xml *xml, void *context)
{
    start_set(xml, context);
    start_set(xml, context);
}

/* Adds a particle to the set that is `back` before the last. */
static void add_member(tes_xml *xml, void *context, const char *attribute, int back, double weight)
{
    tes_custom *custom = tes_custom_of(context);
    const tes_member member = {(int32_t)tes_xml_integer(xml, attribute, 0, INT32_MAX),
                               (int32_t)custom->set_lines.count - 1 - back, weight,
                               tes_xml_line(xml)};
    TES_APPEND(custom->members, member);
}

static void read_weighted(tes_xml *xml, void *context)
{
    add_member(xml, context, "p", 0, tes_xml_number_or(xml, "weight", NAN));
}

static void read_first_member(tes_xml *xml, void *context)
{
    add_member(xml, context, "index", 1, 1);
}

static void read_second_member(tes_xml *xml, void *context)
{
    add_member(xml, context, "index", 0, 1);
}

static void read_axis(tes_xml *xml, tes_table *table, int axis)
{
    static const char *const NAMES[][3] = {{"xsize", "xmin", "xmax"},
                                           {"ysize", "ymin", "ymax"},
                                           {"zsize", "zmin", "zmax"},
                                           {NULL, "min", "max"}};
    const char *const *name = NAMES[table->axes == 1 ? 3 : axis];
    table->size[axis] = name[0] ? (int32_t)tes_xml_integer(xml, name[0], 1, LONGEST_AXIS) : 0;
    if (table->kind == TES_DISCRETE) return;
    table->low[axis] = tes_xml_number(xml, name[1]);
    table->high[axis] = tes_xml_number(xml, name[2]);
    if (table->low[axis] >= table->high[axis])
        tes_xml_fail(xml, "%s must lie below %s", name[1], name[2]);
}

static tes_definitions *functions_of(void *context)
{
    tes_definitions *of_integrator = ((tes_reader *)context)->functions;
    return of_integrator ? of_integrator : &tes_custom_of(context)->functions;
}

/* The oldest files have only the Continuous1DFunction, without a type. */
static void start_function(tes_xml *xml, void *context)
{
    static const char *const TYPES[] = {"Continuous1DFunction", "Continuous2DFunction",
                                        "Continuous3DFunction", "Discrete1DFunction",
                                        "Discrete2DFunction",   "Discrete3DFunction"};
    tes_table *table = &define(xml, functions_of(context))->table;
    const char *type = tes_xml_text(xml, "type");
    int known = 0;
    while (type && known < TES_COUNT_OF(TYPES) && strcmp(TYPES[known], type) != 0) known++;
    if (known == TES_COUNT_OF(TYPES)) {
        tes_xml_fail(xml, "the function %.64s is not supported", type);
        return;
    }
    if (type) tes_read_version(xml, type, known < 3 ? 2 : 1);
    *table = (tes_table){.axes = known % 3 + 1, .size = {1, 1, 1}};
    if (known < 3)
        table->kind = tes_xml_flag_or(xml, "periodic", false) ? TES_PERIODIC_SPLINE : TES_SPLINE;
    for (int axis = 0; axis < table->axes; axis++) read_axis(xml, table, axis);
}

static void read_function_value(tes_xml *xml, void *context)
{
    const tes_definitions *functions = functions_of(context);
    tes_definition *function = &functions->at[functions->count - 1];
    TES_APPEND(function->values, tes_read_any_number(xml, "v"));
    if (function->values.count > TES_MOST_PARAMS)
        tes_xml_fail(xml, "a function holds at most %d values", TES_MOST_PARAMS);
    if (function->table.axes == 1) function->table.size[0]++;
}

static const tes_xml_rule VALUES[] = {TES_LIST("Values", "Value", read_function_value), {0}};
const tes_xml_rule TES_FUNCTION_RULES[] = {{"Function", start_function, VALUES}, {0}};
static const tes_xml_rule WEIGHTED[] = {{"Particle", read_weighted, NULL}, {0}};
static const tes_xml_rule GROUP[] = {{"Group", start_set, WEIGHTED}, {0}};
static const tes_xml_rule SETS[] = {TES_LIST("Set1", "Particle", read_first_member),
                                    TES_LIST("Set2", "Particle", read_second_member),
                                    {0}};
static const tes_xml_rule INTERACTION[] = {{"InteractionGroup", start_interaction_group, SETS},
                                           {0}};

#define ITEMS(item)                                                                      \
    TES_LIST("Per" item "Parameters", "Parameter", read_item_parameter),                 \
        TES_LIST("GlobalParameters", "Parameter", tes_read_custom_global),               \
        TES_LIST("EnergyParameterDerivatives", "Parameter", tes_read_custom_derivative), \
        TES_LIST(item "s", item, read_item)

static const tes_xml_rule BONDS[] = {ITEMS("Bond"), {0}};
static const tes_xml_rule ANGLES[] = {ITEMS("Angle"), {0}};
static const tes_xml_rule TORSIONS[] = {ITEMS("Torsion"), {0}};
static const tes_xml_rule EXTERNAL[] = {ITEMS("Particle"), {0}};
static const tes_xml_rule COMPOUND[] = {
    ITEMS("Bond"), {"Functions", NULL, TES_FUNCTION_RULES}, {0}};
static const tes_xml_rule CENTROID[] = {
    ITEMS("Bond"), {"Functions", NULL, TES_FUNCTION_RULES}, {"Groups", NULL, GROUP}, {0}};
static const tes_xml_rule NONBONDED[] = {
    ITEMS("Particle"),
    {"Functions", NULL, TES_FUNCTION_RULES},
    {"InteractionGroups", NULL, INTERACTION},
    TES_LIST("ComputedValues", "Value", read_computed),
    TES_LIST("Exclusions", "Exclusion", tes_read_custom_exclusion),
    {0}};
static const tes_xml_rule CUSTOM_GB[] = {
    ITEMS("Particle"),
    {"Functions", NULL, TES_FUNCTION_RULES},
    TES_LIST("ComputedValues", "Value", read_summed_value),
    TES_LIST("EnergyTerms", "Term", read_energy_term),
    TES_LIST("Exclusions", "Exclusion", tes_read_custom_exclusion),
    {0}};
static const tes_xml_rule VOLUME[] = {
    TES_LIST("GlobalParameters", "Parameter", tes_read_custom_global), {0}};
static const tes_xml_rule BUILT_IN_GB[] = {TES_LIST("Particles", "Particle", read_gb_particle),
                                           {0}};

tes_custom *tes_start_custom(tes_xml *xml, void *context, tes_custom_kind kind, int64_t places,
                             const tes_xml_rule *children)
{
    tes_system *system = tes_system_of(context);
    const bool may_be_periodic = kind != TES_CUSTOM_EXTERNAL && kind <= TES_CUSTOM_CENTROID;
    const tes_custom custom = {
        .force = (int)system->forces.count - 1,
        .places = (int)places,
        .kind = kind,
        .periodic = may_be_periodic && tes_xml_flag_or(xml, "usesPeriodic", false),
        .expression =
            kind < TES_CUSTOM_GB && !tes_is_shape(kind) ? copy_text(xml, "energy") : NULL};
    ((tes_reader *)context)->custom = system->custom_forces.count;
    TES_APPEND(system->custom_forces, custom);
    tes_xml_expect(xml, children);
    return tes_custom_of(context);
}

void tes_read_custom_bonds(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_BOND, 2, BONDS);
}

void tes_read_custom_angles(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_ANGLE, 3, ANGLES);
}

void tes_read_custom_torsions(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_TORSION, 4, TORSIONS);
}

void tes_read_custom_external(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_EXTERNAL, 1, EXTERNAL);
}

void tes_read_custom_compound(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_COMPOUND,
                     tes_xml_integer(xml, "particles", 1, TES_MOST_PLACES), COMPOUND);
}

void tes_read_custom_centroid(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_CENTROID,
                     tes_xml_integer(xml, "groups", 1, TES_MOST_PLACES), CENTROID);
}

void tes_read_custom_volume(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_CUSTOM_VOLUME, 0, VOLUME)->periodic = true;
}

static tes_custom *start_pairs(tes_xml *xml, void *context, tes_custom_kind kind,
                               const tes_xml_rule *children)
{
    tes_custom *custom = tes_start_custom(xml, context, kind, 0, children);
    tes_nonbonded *settings = &custom->settings;
    settings->force = custom->force;
    settings->method =
        (tes_method)tes_xml_integer(xml, "method", TES_NO_CUTOFF, TES_CUTOFF_PERIODIC);
    tes_read_cutoff(xml, settings);
    if (kind >= TES_CUSTOM_GB && settings->switches)
        tes_xml_fail(xml, "an implicit solvent has no switching function");
    return custom;
}

void tes_read_custom_nonbonded(tes_xml *xml, void *context)
{
    start_pairs(xml, context, TES_CUSTOM_NONBONDED, NONBONDED)->settings.dispersion_correction =
        tes_xml_flag_or(xml, "useLongRangeCorrection", false);
}

void tes_read_custom_gb(tes_xml *xml, void *context)
{
    start_pairs(xml, context, TES_CUSTOM_GB, CUSTOM_GB);
}

void tes_read_built_in_gb(tes_xml *xml, void *context)
{
    static const char *const NAMES[] = {"q", "r", "scale"};
    static const double SURFACE_ENERGY_OF_VERSION_1 = 2.25936;
    tes_custom *custom = start_pairs(xml, context, TES_BUILT_IN_GB, BUILT_IN_GB);
    for (int k = 0; k < TES_COUNT_OF(NAMES); k++)
        tes_define(xml, &custom->item_parameters, NAMES[k]);
    custom->solute_dielectric = tes_xml_positive(xml, "soluteDielectric");
    custom->solvent_dielectric = tes_xml_positive(xml, "solventDielectric");
    custom->surface_energy =
        tes_xml_number_or(xml, "surfaceAreaEnergy", SURFACE_ENERGY_OF_VERSION_1);
}
