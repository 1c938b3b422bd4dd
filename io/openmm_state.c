#include <stdio.h>
#include <string.h>

#include "io/openmm_parts.h"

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
    char *names = state_of(context)->parameters;
    for (int k = 0; tes_xml_attribute(xml, k); k++) {
        const size_t used = strlen(names);
        snprintf(names + used, TES_NAME_BYTES - used, "%s%s", used ? ", " : "",
                 tes_xml_attribute(xml, k));
    }
    tes_xml_skip(xml);
}

/* Results that OpenMM does not load either, and the state of integrators that are refused. */
static void skip(tes_xml *xml, TES_UNUSED void *context)
{
    tes_xml_skip(xml);
}

static const tes_xml_rule STATE[] = {
    {"PeriodicBoxVectors", NULL, TES_BOX_RULES},
    {"Positions", start_positions, (const tes_xml_rule[]){{"Position", read_position, NULL}, {0}}},
    {"Velocities", start_velocities,
     (const tes_xml_rule[]){{"Velocity", read_velocity, NULL}, {0}}},
    {"Parameters", read_parameters, NULL},
    {"Energies", skip, NULL},
    {"Forces", skip, NULL},
    {"IntegratorParameters", skip, NULL},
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
