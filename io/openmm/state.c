#include <stdio.h>
#include <string.h>

#include "io/openmm/parts.h"

static tes_state *state_of(void *context)
{
    return &((tes_reader *)context)->input->state;
}

static void start_positions(tes_xml *xml, void *context)
{
    state_of(context)->positions_line = tes_xml_line(xml);
}

static void start_velocities(tes_xml *xml, void *context)
{
    state_of(context)->velocities_line = tes_xml_line(xml);
}

static void read_position(tes_xml *xml, void *context)
{
    TES_APPEND(state_of(context)->positions, tes_read_vector(xml));
}

static void read_velocity(tes_xml *xml, void *context)
{
    TES_APPEND(state_of(context)->velocities, tes_read_vector(xml));
}

static void read_parameters(tes_xml *xml, void *context)
{
    tes_parameters *parameters = &state_of(context)->parameters;
    if (parameters->count) tes_xml_fail(xml, "the State has <Parameters> already");
    for (int k = 0; tes_xml_attribute(xml, k); k++) {
        tes_parameter parameter = {.value = tes_read_any_number(xml, tes_xml_attribute(xml, k))};
        snprintf(parameter.name, sizeof parameter.name, "%s", tes_xml_attribute(xml, k));
        TES_APPEND(*parameters, parameter);
    }
}

static void start_chain(tes_xml *xml, void *context)
{
    tes_state *state = state_of(context);
    if (state->chains == TES_BATHS)
        tes_xml_fail(xml, "a State holds at most %d Nose-Hoover chains", TES_BATHS);
    else
        state->bath_chains.count = ++state->chains;
}

static void read_bead(tes_xml *xml, void *context)
{
    tes_state *state = state_of(context);
    const int bead = tes_min(state->beads++, TES_LONGEST_CHAIN - 1);
    state->chain.position[bead] = tes_xml_number(xml, "position");
    state->chain.velocity[bead] = tes_xml_number(xml, "velocity");
    tes_bath_chains *all = &state->bath_chains;
    const int own = tes_min(all->beads[all->count - 1]++, TES_LONGEST_CHAIN - 1);
    all->chain[all->count - 1].position[own] = state->chain.position[bead];
    all->chain[all->count - 1].velocity[own] = state->chain.velocity[bead];
}

static void read_origin(tes_xml *xml, void *context)
{
    state_of(context)->origin = (uint64_t)tes_xml_integer(xml, "key", 0, INT64_MAX);
    state_of(context)->is_minimum = tes_xml_flag_or(xml, "minimized", false);
    tes_xml_leave_unhashed(xml);
}

/* Skips results that OpenMM does not load either, and the state of integrators that are refused. */
static void skip(tes_xml *xml, TES_UNUSED void *context)
{
    tes_xml_skip(xml);
}

/* Looks for a boost among a CustomIntegrator's variables, by the names in OpenMM's aMD integrators
 * and in gamd-openmm. */
static void read_integrator_variables(tes_xml *xml, void *context)
{
    static const char *const STARTS[] = {"alphaGroup", "alphaTotal", "threshold_energy", "Vmax"};
    bool *has_boost = &state_of(context)->has_boost;
    *has_boost |= tes_xml_text(xml, "alpha") && tes_xml_text(xml, "E");
    for (int k = 0; tes_xml_attribute(xml, k); k++)
        for (int s = 0; s < TES_COUNT_OF(STARTS); s++)
            *has_boost |= strncmp(tes_xml_attribute(xml, k), STARTS[s], strlen(STARTS[s])) == 0;
    tes_read_global_variables(xml, context);
}

static tes_xml_handler start_member_state;

static const tes_xml_rule INTEGRATOR_STATE[] = {
    {"GlobalVariables", read_integrator_variables, NULL},
    {"PerDofVariables", NULL, TES_PER_DOF_RULES},
    {"IntegratorParameters", start_member_state, INTEGRATOR_STATE},
    {"Chain", start_chain, (const tes_xml_rule[]){{"Bead", read_bead, NULL}, {0}}},
    {"*", skip, NULL},
    {0}};

static void start_integrator_state(tes_xml *xml, void *context)
{
    ((tes_reader *)context)->scheme =
        tes_add_scheme_input(&state_of(context)->variables, tes_xml_line(xml));
    for (int k = 0; tes_xml_attribute(xml, k); k++) tes_xml_text(xml, tes_xml_attribute(xml, k));
}

/* A CompoundIntegrator has no variables of its own, so its first member takes its place. */
static void start_member_state(tes_xml *xml, void *context)
{
    tes_schemes_input *all = state_of(context)->variables;
    if (all->is_compound)
        start_integrator_state(xml, context);
    else
        tes_xml_text(xml, "version");
    all->is_compound = true;
}

static const tes_xml_rule STATE[] = {
    {"PeriodicBoxVectors", NULL, TES_BOX_RULES},
    {"Positions", start_positions, (const tes_xml_rule[]){{"Position", read_position, NULL}, {0}}},
    {"Velocities", start_velocities,
     (const tes_xml_rule[]){{"Velocity", read_velocity, NULL}, {0}}},
    {"Parameters", read_parameters, NULL},
    {"Origin", read_origin, NULL},
    {"Energies", skip, NULL},
    {"Forces", skip, NULL},
    {"IntegratorParameters", start_integrator_state, INTEGRATOR_STATE},
    {0}};

void tes_read_state(tes_xml *xml, void *context)
{
    tes_state *state = state_of(context);
    tes_read_version(xml, "State", 1);
    state->time = tes_xml_number(xml, "time");
    state->step = tes_xml_integer_or(xml, "stepCount", 0, INT64_MAX / 2, 0);
    ((tes_reader *)context)->box = &state->box;
    tes_xml_expect(xml, STATE);
}
