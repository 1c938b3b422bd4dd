/* CustomManyParticleForce and CustomHbondForce. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/openmm/parts.h"
#include "kernels/many_body.h"
#include "system/custom_input.h"

static double read_parameter(tes_xml *xml, int k)
{
    char name[32];
    snprintf(name, sizeof name, "param%d", k + 1);
    return tes_read_any_number(xml, name);
}

static void read_own_parameters(tes_xml *xml, tes_custom *custom)
{
    for (int k = 0; k < custom->item_parameters.count; k++)
        TES_APPEND(custom->values, read_parameter(xml, k));
    TES_APPEND(custom->lines, tes_xml_line(xml));
}

static void name_parameter(tes_xml *xml, void *context)
{
    tes_define(xml, &tes_custom_of(context)->item_parameters, tes_xml_required_text(xml, "name"));
}

static void name_acceptor_parameter(tes_xml *xml, void *context)
{
    tes_define(xml, &tes_custom_of(context)->acceptors.parameters,
               tes_xml_required_text(xml, "name"));
}

static void read_particle(tes_xml *xml, void *context)
{
    tes_custom *custom = tes_custom_of(context);
    TES_APPEND(custom->types, (int32_t)tes_xml_integer(xml, "type", INT32_MIN, INT32_MAX));
    read_own_parameters(xml, custom);
}

static void read_filter(tes_xml *xml, void *context)
{
    static const char SEPARATORS[] = ", ";
    tes_custom *custom = tes_custom_of(context);
    const int32_t place = (int32_t)tes_xml_integer(xml, "index", 0, custom->places - 1);
    for (int64_t k = 0; k < custom->filters.count; k++)
        if (custom->filters.at[k].place == place)
            tes_xml_fail(xml, "a second filter has the index %d", place);
    for (const char *at = tes_xml_required_text(xml, "types"); *(at += strspn(at, SEPARATORS));) {
        char *end;
        const long long type = strtoll(at, &end, 10);
        if (end == at || !strchr(SEPARATORS, *end) || type < INT32_MIN || type > INT32_MAX) {
            tes_xml_fail(xml, "types must be whole numbers with commas between them");
            return;
        }
        TES_APPEND(custom->filters, ((tes_type_filter){place, (int32_t)type}));
        at = end;
    }
}

/* Only a group's first particle must be there. */
static int32_t read_group_atom(tes_xml *xml, int a)
{
    return (int32_t)tes_xml_integer(xml, (char[]){'p', (char)('1' + a), 0}, a ? -1 : 0, INT32_MAX);
}

static void read_donor(tes_xml *xml, void *context)
{
    tes_custom *custom = tes_custom_of(context);
    for (int a = 0; a < TES_BODY_ATOMS; a++) TES_APPEND(custom->atoms, read_group_atom(xml, a));
    read_own_parameters(xml, custom);
}

static void read_acceptor(tes_xml *xml, void *context)
{
    tes_acceptors *acceptors = &tes_custom_of(context)->acceptors;
    for (int a = 0; a < TES_BODY_ATOMS; a++) TES_APPEND(acceptors->atoms, read_group_atom(xml, a));
    for (int k = 0; k < acceptors->parameters.count; k++)
        TES_APPEND(acceptors->values, read_parameter(xml, k));
    TES_APPEND(acceptors->lines, tes_xml_line(xml));
}

static void read_group_exclusion(tes_xml *xml, void *context)
{
    tes_exclusion exclusion = {.line = tes_xml_line(xml)};
    exclusion.atom[0] = (int32_t)tes_xml_integer(xml, "donor", 0, INT32_MAX);
    exclusion.atom[1] = (int32_t)tes_xml_integer(xml, "acceptor", 0, INT32_MAX);
    TES_APPEND(tes_custom_of(context)->exclusions, exclusion);
}

static const tes_xml_rule MANY_PARTICLE[] = {
    TES_LIST("PerParticleParameters", "Parameter", name_parameter),
    TES_LIST("GlobalParameters", "Parameter", tes_read_custom_global),
    TES_LIST("Particles", "Particle", read_particle),
    TES_LIST("Exclusions", "Exclusion", tes_read_custom_exclusion),
    TES_LIST("TypeFilters", "Filter", read_filter),
    {"Functions", NULL, TES_FUNCTION_RULES},
    {0}};

static const tes_xml_rule HBOND[] = {
    TES_LIST("PerDonorParameters", "Parameter", name_parameter),
    TES_LIST("PerAcceptorParameters", "Parameter", name_acceptor_parameter),
    TES_LIST("GlobalParameters", "Parameter", tes_read_custom_global),
    TES_LIST("Donors", "Donor", read_donor),
    TES_LIST("Acceptors", "Acceptor", read_acceptor),
    TES_LIST("Exclusions", "Exclusion", read_group_exclusion),
    {"Functions", NULL, TES_FUNCTION_RULES},
    {0}};

static tes_custom *start(tes_xml *xml, void *context, tes_custom_kind kind, int64_t places,
                         const tes_xml_rule *children)
{
    tes_custom *custom = tes_start_custom(xml, context, kind, places, children);
    tes_nonbonded *settings = &custom->settings;
    settings->force = custom->force;
    settings->method =
        (tes_method)tes_xml_integer(xml, "method", TES_NO_CUTOFF, TES_CUTOFF_PERIODIC);
    tes_read_cutoff(xml, settings);
    if (settings->switches) tes_xml_fail(xml, "this force has no switching function");
    custom->periodic = settings->method == TES_CUTOFF_PERIODIC;
    return custom;
}

void tes_read_custom_many_particle(tes_xml *xml, void *context)
{
    const int64_t places = tes_xml_integer(xml, "particlesPerSet", 1, TES_MOST_IN_SET);
    start(xml, context, TES_CUSTOM_MANY_PARTICLE, places, MANY_PARTICLE)->is_central =
        tes_xml_integer(xml, "permutationMode", 0, 1);
}

void tes_read_custom_hbond(tes_xml *xml, void *context)
{
    start(xml, context, TES_CUSTOM_HBOND, TES_BODY_ATOMS, HBOND);
}
