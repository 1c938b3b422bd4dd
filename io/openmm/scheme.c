/* A CustomIntegrator's program, and its variables in an Integrator file or in a State. */
#include <string.h>

#include "io/openmm/parts.h"

enum { MOST_GLOBALS = 1000, MOST_PER_DOF = 250, MOST_COMPUTATIONS = 100000 };

static char *duplicate_text(const char *text)
{
    return tes_duplicate(text, (int64_t)strlen(text) + 1, 1);
}

static tes_scheme_input *scheme_of(void *context)
{
    return ((tes_reader *)context)->scheme;
}

static tes_definition *declare(tes_xml *xml, tes_definitions *variables, const char *name, int most)
{
    if (variables->count == most)
        tes_xml_fail(xml, "a CustomIntegrator holds at most %d variables of this kind", most);
    if (strlen(name) >= TES_NAME_BYTES)
        tes_xml_fail(xml, "a variable's name has at most %d bytes", TES_NAME_BYTES - 1);
    TES_APPEND(*variables,
               ((tes_definition){.name = duplicate_text(name), .line = tes_xml_line(xml)}));
    return &variables->at[variables->count - 1];
}

static void add_global(tes_xml *xml, void *context, const char *name, const char *attribute)
{
    tes_definition *global = declare(xml, &scheme_of(context)->globals, name, MOST_GLOBALS);
    TES_APPEND(global->values, tes_read_any_number(xml, attribute));
}

/* States, and Integrator files before version 3, have an attribute for each. */
void tes_read_global_variables(tes_xml *xml, void *context)
{
    for (int k = 0; tes_xml_attribute(xml, k); k++)
        add_global(xml, context, tes_xml_attribute(xml, k), tes_xml_attribute(xml, k));
}

static void read_global(tes_xml *xml, void *context)
{
    add_global(xml, context, tes_xml_required_text(xml, "name"), "value");
}

static void start_per_dof(tes_xml *xml, void *context)
{
    declare(xml, &scheme_of(context)->per_dof, tes_xml_name(xml), MOST_PER_DOF);
}

static void read_per_dof_value(tes_xml *xml, void *context)
{
    static const char *const AXES[] = {"x", "y", "z"};
    const tes_definitions *all = &scheme_of(context)->per_dof;
    for (int axis = 0; axis < 3; axis++)
        TES_APPEND(all->at[all->count - 1].values, tes_read_any_number(xml, AXES[axis]));
}

static void read_computation(tes_xml *xml, void *context)
{
    tes_scheme_input *scheme = scheme_of(context);
    if (scheme->computations.count == MOST_COMPUTATIONS)
        tes_xml_fail(xml, "a CustomIntegrator holds at most %d steps", MOST_COMPUTATIONS);
    const tes_computation step = {
        (tes_computation_kind)tes_xml_integer(xml, "computationType", 0, TES_END_BLOCK),
        duplicate_text(tes_xml_required_text(xml, "computationVariable")),
        duplicate_text(tes_xml_required_text(xml, "computationExpression")), tes_xml_line(xml)};
    TES_APPEND(scheme->computations, step);
}

const tes_xml_rule TES_PER_DOF_RULES[] = {
    {"*", start_per_dof, (const tes_xml_rule[]){{"Value", read_per_dof_value, NULL}, {0}}}, {0}};

static const tes_xml_rule PROGRAM[] = {
    {"GlobalVariables", tes_read_global_variables,
     (const tes_xml_rule[]){{"Variable", read_global, NULL}, {0}}},
    {"PerDofVariables", NULL, TES_PER_DOF_RULES},
    TES_LIST("Computations", "Computation", read_computation),
    {"Functions", NULL, TES_FUNCTION_RULES},
    {0}};

void tes_read_program(tes_xml *xml, void *context)
{
    const char *kinetic = tes_xml_text(xml, "kineticEnergyExpression");
    scheme_of(context)->kinetic_energy =
        duplicate_text(kinetic ? kinetic : TES_USUAL_KINETIC_ENERGY);
    tes_xml_expect(xml, PROGRAM);
}
