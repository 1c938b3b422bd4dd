/* What the readers of OpenMM's objects share. Every handler's context is a tes_reader. */
#ifndef TES_IO_OPENMM_PARTS_H
#define TES_IO_OPENMM_PARTS_H

#include "io/openmm/tags.h"
#include "io/openmm/xml.h"
#include "system/scheme/input.h"

typedef struct {
    int64_t first_node;
    int size;
} tes_map_place;

typedef struct {
    tes_input *input;
    int64_t root_line;
    tes_box *box; /**< Of the object being read, until its edges are all there. */
    tes_dvec edge[3];
    unsigned edges_seen;

    /* Of the force being read. */
    bool periodic;
    TES_ARRAY(tes_map_place) maps;
    tes_term_range springs; /**< A DrudeForce's. */
    int64_t custom;         /**< Its index among the custom forces. */
    int64_t atm;            /**< One more than the ATMForce's index among those, or 0. */

    /* By the depth of an open element. */
    int64_t cv_force_at[TES_DEEPEST_TAG + 1];  /**< A CustomCVForce's index among those. */
    bool awaits_force_at[TES_DEEPEST_TAG + 1]; /**< Whether a <CollectiveVariable> is empty. */

    tes_scheme_input *scheme;   /**< The integrator being read, if it has a tes_scheme_input. */
    tes_definitions *functions; /**< Its tabulated functions. NULL for a force's. */
} tes_reader;

/** The children of <PeriodicBoxVectors>. */
extern const tes_xml_rule TES_BOX_RULES[];

/** Refuses a format newer than any known, whose meaning may have changed. */
void tes_read_version(tes_xml *xml, const char *type, int newest);

/** Reads a number that may be infinite or NaN, for values that need not reach the energy. */
double tes_read_any_number(tes_xml *xml, const char *name);

tes_dvec tes_read_vector(tes_xml *xml);

uint64_t tes_read_seed(tes_xml *xml);

/** Reads the attributes p1, p2... up to four. */
void tes_read_atoms(tes_xml *xml, int count, int32_t *atom);

tes_system *tes_system_of(void *context);

/** Adds a term of the force being read, whose atoms are the attributes p1, p2... */
void tes_read_term(tes_xml *xml, void *context, tes_term_type type);

/** Enters a global parameter with its default, and returns its index. */
int tes_declare_parameter(tes_xml *xml, void *context, const char *name, double default_value);

/** Enters a <Parameter> of <GlobalParameters>, and returns its index. */
int tes_read_global(tes_xml *xml, void *context);

/** The index of the global parameter that an attribute names. */
int tes_read_declared(tes_xml *xml, void *context, const char *attribute);

/** Reads the cutoff and the switch that go with the method. */
void tes_read_cutoff(tes_xml *xml, tes_nonbonded *settings);

/** The force that holds another, as in tes_force. */
typedef struct {
    int owner, atm;
    const char *variable; /**< With an `owner`, the name of the collective variable. */
} tes_holder;

/** Reads a <Force>. */
void tes_read_force_in(tes_xml *xml, void *context, tes_holder holder);

/** Adds a custom force, which is then the one being read, and expects these children. */
tes_custom *tes_start_custom(tes_xml *xml, void *context, tes_custom_kind kind, int64_t places,
                             const tes_xml_rule *children);

/** The custom force being read. */
tes_custom *tes_custom_of(void *context);

tes_definition *tes_define(tes_xml *xml, tes_definitions *definitions, const char *name);

/** For a custom force's <GlobalParameters>, <EnergyParameterDerivatives>, <Exclusions> and
 * <Functions>. */
tes_xml_handler tes_read_custom_global, tes_read_custom_derivative, tes_read_custom_exclusion;
extern const tes_xml_rule TES_FUNCTION_RULES[];

/** Reads a NoseHooverIntegrator's attributes, and expects any thermostats. */
void tes_read_nose_hoover(tes_xml *xml, tes_integrator *integrator);

void tes_read_drude_langevin(tes_xml *xml, tes_integrator *integrator);
void tes_read_drude_nose_hoover(tes_xml *xml, tes_integrator *integrator);

/** Checks any ATMForce. */
TES_NODISCARD tes_status tes_finish_atm(tes_system *system, const tes_reader *reader,
                                        tes_error *err);

/** Checks a System's collective variables and shapes, and puts the inner forces last. */
TES_NODISCARD tes_status tes_finish_cvs(tes_system *system, tes_error *err);

/** Checks a System that has <Repeats>, and completes them. */
TES_NODISCARD tes_status tes_finish_repeats(tes_system *system, tes_error *err);

/** Checks an input that has `schemes`, and gives it the current one as its integrator. */
TES_NODISCARD tes_status tes_finish_integrator(tes_input *input, int64_t line, tes_error *err);

/** The rule for a list of like elements. */
#define TES_LIST(outer, inner, handler)     \
    {                                       \
        outer, NULL, (const tes_xml_rule[]) \
        {                                   \
            {inner, handler, NULL}, {0}     \
        }                                   \
    }

tes_xml_handler tes_read_system, tes_read_repeat, tes_read_force, tes_read_state,
    tes_read_integrator;

/** These read into the reader's scheme: a CustomIntegrator's program, and <GlobalVariables>. */
tes_xml_handler tes_read_program, tes_read_global_variables;

/** The children of <PerDofVariables>. */
extern const tes_xml_rule TES_PER_DOF_RULES[];

/** The children of a <Particle> of the System. */
extern const tes_xml_rule TES_SITE_RULES[];

/* Each force's handler reads the attributes of a <Force>, which is the System's last, and expects
 * its children. */
tes_xml_handler tes_read_bonds, tes_read_angles, tes_read_torsions, tes_read_ryckaerts,
    tes_read_maps, tes_read_nonbonded, tes_read_remover, tes_read_andersen, tes_read_isotropic,
    tes_read_anisotropic, tes_read_membrane, tes_read_flexible, tes_read_custom_bonds,
    tes_read_custom_angles, tes_read_custom_torsions, tes_read_custom_external,
    tes_read_custom_compound, tes_read_custom_centroid, tes_read_custom_nonbonded,
    tes_read_custom_gb, tes_read_built_in_gb, tes_read_gay_berne, tes_read_drude,
    tes_read_custom_cv, tes_read_rmsd, tes_read_gyration, tes_read_orientation, tes_read_plugin_cv,
    tes_read_atm, tes_read_custom_many_particle, tes_read_custom_hbond, tes_read_custom_volume;

#endif
