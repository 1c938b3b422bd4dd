/* The table of the forces that can be read, and what their readers share. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/openmm/parts.h"
#include "io/openmm/tags.h"
#include "system/custom_input.h"

enum { MOST_FORCES = 10000, MOST_PARAMETERS = 1000 };

typedef struct {
    const char *type;
    int newest_version;
    tes_xml_handler *read;
} force_class;

static const force_class CLASSES[] = {
    {"HarmonicBondForce", 2, tes_read_bonds},
    {"HarmonicAngleForce", 2, tes_read_angles},
    {"PeriodicTorsionForce", 2, tes_read_torsions},
    {"RBTorsionForce", 2, tes_read_ryckaerts},
    {"CMAPTorsionForce", 2, tes_read_maps},
    {"NonbondedForce", 4, tes_read_nonbonded},
    {"CustomBondForce", 3, tes_read_custom_bonds},
    {"CustomAngleForce", 3, tes_read_custom_angles},
    {"CustomTorsionForce", 3, tes_read_custom_torsions},
    {"CustomExternalForce", 1, tes_read_custom_external},
    {"CustomCompoundBondForce", 3, tes_read_custom_compound},
    {"CustomCentroidBondForce", 3, tes_read_custom_centroid},
    {"CustomNonbondedForce", 3, tes_read_custom_nonbonded},
    {"CustomGBForce", 2, tes_read_custom_gb},
    {"CustomManyParticleForce", 1, tes_read_custom_many_particle},
    {"CustomHbondForce", 1, tes_read_custom_hbond},
    {"CustomVolumeForce", 0, tes_read_custom_volume},
    {"GBSAOBCForce", 2, tes_read_built_in_gb},
    {"GayBerneForce", 1, tes_read_gay_berne},
    {"DrudeForce", 1, tes_read_drude},
    {"CustomCVForce", 0, tes_read_custom_cv},
    {"RMSDForce", 0, tes_read_rmsd},
    {"RGForce", 0, tes_read_gyration},
    {"OrientationRestraintForce", 0, tes_read_orientation},
    {"ATMForce", 0, tes_read_atm},
    {"PluginForce", 0, tes_read_plugin_cv},
    {"CMMotionRemover", 1, tes_read_remover},
    {"AndersenThermostat", 1, tes_read_andersen},
    {"MonteCarloBarostat", 1, tes_read_isotropic},
    {"MonteCarloAnisotropicBarostat", 1, tes_read_anisotropic},
    {"MonteCarloMembraneBarostat", 1, tes_read_membrane},
    {"MonteCarloFlexibleBarostat", 1, tes_read_flexible},
};

static const force_class *class_of(const char *type)
{
    for (int k = 0; k < TES_COUNT_OF(CLASSES); k++)
        if (strcmp(CLASSES[k].type, type) == 0) return &CLASSES[k];
    return NULL;
}

/* Whether the force being read is a custom one that uses the periodic box. */
static bool is_periodic_custom(const tes_system *system)
{
    if (system->custom_forces.count == 0) return false;
    const tes_custom *custom = &system->custom_forces.at[system->custom_forces.count - 1];
    return custom->force == system->forces.count - 1 &&
           (custom->periodic ||
            (custom->expression && strstr(custom->expression, "periodicdistance")));
}

void tes_read_force_in(tes_xml *xml, void *context, tes_holder holder)
{
    tes_system *system = tes_system_of(context);
    const char *type = tes_xml_text(xml, "type"), *name = tes_xml_text(xml, "name");
    const force_class *known = type ? class_of(type) : NULL;
    if (!known) {
        tes_xml_fail(xml, "the force %.64s is not supported", type ? type : "without a type");
        return;
    }
    tes_force force = {.group = (int)tes_xml_integer_or(xml, "forceGroup", 0, 31, 0),
                       .owner = holder.owner,
                       .atm = holder.atm,
                       .line = tes_xml_line(xml)};
    if (holder.atm) force.group = system->forces.at[holder.atm - 1].group;
    if (holder.owner) {
        name = holder.variable;
        force.group = system->forces.at[holder.owner - 1].group;
        if (!strstr(type, "Force"))
            tes_xml_fail(xml, "a %s has no energy, so it cannot be a collective variable", type);
    }
    snprintf(force.type, sizeof force.type, "%s", type);
    if (snprintf(force.name, sizeof force.name, "%s", name ? name : type) >= TES_NAME_BYTES)
        tes_xml_fail(xml, "a force's name must be shorter than %d bytes", TES_NAME_BYTES);
    if (system->forces.count == MOST_FORCES)
        tes_xml_fail(xml, "a System holds at most %d forces", MOST_FORCES);
    tes_read_version(xml, type, known->newest_version);
    TES_APPEND(system->forces, force);
    tes_xml_expect(xml, NULL);
    ((tes_reader *)context)->periodic = false;
    known->read(xml, context);
    system->forces.at[system->forces.count - 1].has_periodic_terms =
        ((tes_reader *)context)->periodic || is_periodic_custom(system);
}

void tes_read_force(tes_xml *xml, void *context)
{
    tes_read_force_in(xml, context, (tes_holder){0});
}

double tes_read_any_number(tes_xml *xml, const char *name)
{
    const char *text = tes_xml_required_text(xml, name);
    if (strpbrk(text, "nN")) { /* Only inf and nan have that letter. */
        char *end;
        const double value = strtod(text, &end);
        if (end != text && *end == '\0') return isnan(value) ? NAN : value;
    }
    return tes_xml_number(xml, name);
}

void tes_read_term(tes_xml *xml, void *context, tes_term_type type)
{
    static const char *const MAP_ATOMS[] = {"a1", "a2", "a3", "a4", "b1", "b2", "b3", "b4"};
    tes_system *system = tes_system_of(context);
    type.force = (int32_t)system->forces.count - 1;
    type.periodic = ((tes_reader *)context)->periodic;
    tes_input_term term = {.type = type, .line = tes_xml_line(xml)};
    if (type.kind != TES_TERM_MAP) tes_read_atoms(xml, tes_term_size(type.kind), term.atom);
    for (int a = 0; a < TES_TERM_ATOMS && type.kind == TES_TERM_MAP; a++)
        term.atom[a] = (int32_t)tes_xml_integer(xml, MAP_ATOMS[a], 0, INT32_MAX);
    TES_APPEND(system->terms, term);
}

int tes_declare_parameter(tes_xml *xml, void *context, const char *name, double default_value)
{
    tes_parameters *parameters = &tes_system_of(context)->parameters;
    const int known = tes_find_parameter(parameters, name);
    if (known >= 0 && parameters->at[known].default_value != default_value &&
        !(isnan(default_value) && isnan(parameters->at[known].default_value)))
        tes_xml_fail(xml, "the parameter %s has the default %g here, and %g before", name,
                     default_value, parameters->at[known].default_value);
    if (known >= 0) return known;

    tes_parameter parameter = {.value = default_value, .default_value = default_value};
    if (snprintf(parameter.name, sizeof parameter.name, "%s", name) >= TES_NAME_BYTES ||
        !tes_is_attribute_name(name))
        tes_xml_fail(
            xml, "a State cannot store a parameter named \"%.64s\"; use a word of under %d bytes",
            name, TES_NAME_BYTES);
    if (parameters->count == MOST_PARAMETERS)
        tes_xml_fail(xml, "a System holds at most %d global parameters", MOST_PARAMETERS);
    TES_APPEND(*parameters, parameter);
    return (int)parameters->count - 1;
}

int tes_read_global(tes_xml *xml, void *context)
{
    const char *name = tes_xml_required_text(xml, "name");
    return tes_declare_parameter(xml, context, name, tes_read_any_number(xml, "default"));
}

int tes_read_declared(tes_xml *xml, void *context, const char *attribute)
{
    const char *name = tes_xml_required_text(xml, attribute);
    const int index = tes_find_parameter(&tes_system_of(context)->parameters, name);
    if (index < 0)
        tes_xml_fail(xml, "\"%.64s\" is not among the <GlobalParameters> before this", name);
    return index;
}
