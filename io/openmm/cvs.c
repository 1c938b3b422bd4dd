/* CustomCVForce's collective variables, and the forces that measure a shape: RMSDForce, RGForce and
 * OrientationRestraintForce. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "io/openmm/parts.h"
#include "system/checks.h"
#include "system/custom_input.h"
#include "system/ellipsoid_input.h"

/* The elements from a CustomCVForce down to a force inside it. */
enum { LEVELS_TO_INNER_FORCE = 3 };

/* Forces inside have been read since the CustomCVForce that holds this element began. */
static tes_custom *return_to_owner(tes_xml *xml, void *context, int levels_up)
{
    tes_reader *reader = context;
    reader->custom = reader->cv_force_at[tes_xml_depth(xml) - levels_up];
    return tes_custom_of(context);
}

static void start_list(tes_xml *xml, void *context)
{
    return_to_owner(xml, context, 1);
}

static void start_variable(tes_xml *xml, void *context)
{
    tes_custom *owner = return_to_owner(xml, context, 2);
    const char *name = tes_xml_required_text(xml, "name");
    if (owner->variables.count == TES_MOST_CVS)
        tes_xml_fail(xml, "a CustomCVForce holds at most %d collective variables", TES_MOST_CVS);
    if (strlen(name) >= TES_NAME_BYTES)
        tes_xml_fail(xml, "a collective variable's name must be shorter than %d bytes",
                     TES_NAME_BYTES);
    tes_define(xml, &owner->variables, name);
    ((tes_reader *)context)->awaits_force_at[tes_xml_depth(xml)] = true;
}

static void read_inner_force(tes_xml *xml, void *context)
{
    bool *awaits = &((tes_reader *)context)->awaits_force_at[tes_xml_depth(xml) - 1];
    if (!*awaits) tes_xml_fail(xml, "a <CollectiveVariable> holds only one <Force>");
    *awaits = false;
    const tes_custom *owner = return_to_owner(xml, context, LEVELS_TO_INNER_FORCE);
    tes_read_force_in(
        xml, context,
        (tes_holder){.owner = owner->force + 1,
                     .variable = owner->variables.at[owner->variables.count - 1].name});
}

static const tes_xml_rule PARAMETER[] = {{"Parameter", tes_read_custom_global, NULL}, {0}};
static const tes_xml_rule DERIVATIVE[] = {{"Parameter", tes_read_custom_derivative, NULL}, {0}};
static const tes_xml_rule INNER_FORCE[] = {{"Force", read_inner_force, NULL}, {0}};
static const tes_xml_rule VARIABLE[] = {{"CollectiveVariable", start_variable, INNER_FORCE}, {0}};
static const tes_xml_rule CV_FORCE[] = {{"GlobalParameters", start_list, PARAMETER},
                                        {"EnergyParameterDerivatives", start_list, DERIVATIVE},
                                        {"CollectiveVariables", NULL, VARIABLE},
                                        {"Functions", start_list, TES_FUNCTION_RULES},
                                        {0}};

void tes_read_custom_cv(tes_xml *xml, void *context)
{
    tes_reader *reader = context;
    tes_start_custom(xml, context, TES_CUSTOM_CV, 0, CV_FORCE);
    reader->cv_force_at[tes_xml_depth(xml)] = reader->custom;
}

/* Tessera adds this class to OpenMM's. */
void tes_read_plugin_cv(tes_xml *xml, void *context)
{
    const tes_system *system = tes_system_of(context);
    tes_force *force = &system->forces.at[system->forces.count - 1];
    force->plugin = (int)tes_xml_integer(xml, "plugin", 0, INT32_MAX - 1) + 1;
    if (!force->owner) tes_xml_fail(xml, "a PluginForce can only be a collective variable");
}

static void read_reference(tes_xml *xml, void *context)
{
    const double row[TES_SHAPE_WIDTH] = {tes_read_any_number(xml, "x"),
                                         tes_read_any_number(xml, "y"),
                                         tes_read_any_number(xml, "z"), 0};
    tes_custom *custom = tes_custom_of(context);
    for (int k = 0; k < TES_SHAPE_WIDTH; k++) TES_APPEND(custom->values, row[k]);
}

static void read_chosen(tes_xml *xml, void *context)
{
    const tes_member member = {.atom = (int32_t)tes_xml_integer(xml, "index", 0, INT32_MAX),
                               .line = tes_xml_line(xml)};
    TES_APPEND(tes_custom_of(context)->members, member);
}

static const tes_xml_rule CHOSEN[] = {TES_LIST("Particles", "Particle", read_chosen), {0}};
static const tes_xml_rule FITTED[] = {TES_LIST("ReferencePositions", "Position", read_reference),
                                      TES_LIST("Particles", "Particle", read_chosen),
                                      {0}};

void tes_read_rmsd(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_BUILT_IN_RMSD, 0, FITTED);
}

void tes_read_gyration(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_BUILT_IN_GYRATION, 0, CHOSEN);
}

void tes_read_orientation(tes_xml *xml, void *context)
{
    tes_start_custom(xml, context, TES_BUILT_IN_ORIENTATION, 0, FITTED)->force_constant =
        tes_xml_number(xml, "k");
}

static tes_status check_chosen(const tes_system *system, const tes_custom *custom, tes_error *err)
{
    tes_interner seen = {0};
    tes_status status = TES_OK;
    for (int64_t k = 0; k < custom->members.count && status == TES_OK; k++) {
        const tes_member *member = &custom->members.at[k];
        status = tes_check_atoms(system, &member->atom, 1, member->line, err);
        if (tes_intern(&seen, &member->atom, sizeof member->atom) < k)
            status = TES_FAIL_AT(system, member->line, "particle %d is named twice", member->atom);
    }
    free(tes_interner_finish(&seen));
    return status;
}

/* No particles means all. With a reference they move into its rows, where updates can change them.
 */
static tes_status finish_shape(const tes_system *system, tes_custom *custom, tes_error *err)
{
    const int64_t atoms = system->particles.count;
    const tes_force *force = &system->forces.at[custom->force];
    TES_TRY(check_chosen(system, custom, err));
    const bool takes_all = custom->members.count == 0;
    for (int32_t i = 0; i < atoms && takes_all; i++)
        TES_APPEND(custom->members, (tes_member){.atom = i});
    if (custom->kind == TES_BUILT_IN_GYRATION) return TES_OK;
    if (custom->values.count != atoms * TES_SHAPE_WIDTH)
        return TES_FAIL_AT(system, force->line,
                           "the %s has %" PRId64 " reference positions, but needs one for each of "
                           "the System's %" PRId64 " particles",
                           force->type, custom->values.count / TES_SHAPE_WIDTH, atoms);
    for (int64_t k = 0; k < custom->members.count; k++)
        custom->values.at[(int64_t)custom->members.at[k].atom * TES_SHAPE_WIDTH + TES_IS_CHOSEN] =
            1;
    custom->members.count = 0;
    return TES_OK;
}

static tes_status check_variables(const tes_system *system, const tes_custom *custom,
                                  tes_error *err)
{
    int64_t found = 0;
    const tes_definition *variable = custom->variables.at;
    for (int64_t k = custom->force + 1; k < system->forces.count && found < custom->variables.count;
         k++) {
        const tes_force *force = &system->forces.at[k];
        found +=
            force->owner == custom->force + 1 && strcmp(force->name, variable[found].name) == 0;
    }
    if (found == custom->variables.count) return TES_OK;
    return TES_FAIL_AT(system, variable[found].line, "the collective variable %.64s has no <Force>",
                       variable[found].name);
}

/* The System's own forces then have OpenMM's indices. An ATMForce's follow the variables. */
static void put_inner_forces_last(tes_system *system)
{
    const int count = (int)system->forces.count;
    int32_t *moved = tes_allocate((size_t)count, sizeof *moved), next = 0;
    tes_force *before = TES_DUPLICATE(system->forces);
    for (int range = 0; range < 3; range++)
        for (int k = 0; k < count; k++) {
            if ((before[k].atm ? 2 : before[k].owner != 0) != range) continue;
            if (before[k].owner) before[k].owner = moved[before[k].owner - 1] + 1;
            if (before[k].atm) before[k].atm = moved[before[k].atm - 1] + 1;
            system->forces.at[moved[k] = next++] = before[k];
        }
#define RENUMBER(force) ((force) = moved[force])
    for (int64_t k = 0; k < system->terms.count; k++) RENUMBER(system->terms.at[k].type.force);
    for (int64_t k = 0; k < system->maps.count; k++) RENUMBER(system->maps.at[k].force);
    for (int k = 0; k < system->nb_sets; k++) RENUMBER(system->nonbonded[k].force);
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        tes_custom *custom = &system->custom_forces.at[k];
        RENUMBER(custom->force);
        if (custom->kind >= TES_CUSTOM_NONBONDED) custom->settings.force = custom->force;
    }
    if (system->ellipsoids) RENUMBER(system->ellipsoids->settings.force);
    free(before);
    free(moved);
}

/* A name that an earlier collective variable has gets a number. */
static void make_names_distinct(tes_system *system)
{
    enum { ROOM_FOR_NUMBER = 16 };
    tes_interner names = {0};
    TES_ARRAY(int) uses = {0};
    for (tes_force *force = system->forces.at; force < system->forces.at + system->forces.count;
         force++) {
        if (!force->owner) continue;
        const int32_t first = tes_intern(&names, force->name, strlen(force->name));
        char *end = force->name + strnlen(force->name, TES_NAME_BYTES - ROOM_FOR_NUMBER);
        for (int32_t number = first; uses.at && number < uses.count;) {
            snprintf(end, ROOM_FOR_NUMBER, "_%d", ++uses.at[first]);
            number = tes_intern(&names, force->name, strlen(force->name));
        }
        TES_APPEND(uses, 1);
    }
    free(uses.at);
    free(tes_interner_finish(&names));
}

tes_status tes_finish_cvs(tes_system *system, tes_error *err)
{
    bool has_inner_forces = false;
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        tes_custom *custom = &system->custom_forces.at[k];
        if (tes_is_shape(custom->kind)) TES_TRY(finish_shape(system, custom, err));
        if (custom->kind == TES_CUSTOM_CV) TES_TRY(check_variables(system, custom, err));
        has_inner_forces |= custom->variables.count > 0;
    }
    if (!has_inner_forces) return TES_OK;
    put_inner_forces_last(system);
    make_names_distinct(system);
    return TES_OK;
}
