/* Building a model spoils its input, so one that is needed again is copied first. */
#include <string.h>

#include "system/custom_input.h"
#include "system/ellipsoid_input.h"
#include "system/lammps_notes.h"
#include "system/scheme/input.h"

/* Each OWN_ macro gives a member of a shallow copy memory of its own. */
#define OWN_ARRAY(array) ((array).capacity = (array).count, (array).at = TES_DUPLICATE(array))
#define OWN_ITEMS(items, count) \
    ((items) = (items) ? tes_duplicate(items, count, sizeof *(items)) : NULL)
#define OWN_TEXT(text) OWN_ITEMS(text, (int64_t)strlen(text) + 1)

void tes_own_definitions(tes_definitions *definitions)
{
    OWN_ARRAY(*definitions);
    for (tes_definition *d = definitions->at; d < definitions->at + definitions->count; d++) {
        OWN_TEXT(d->name);
        OWN_TEXT(d->expression);
        OWN_ARRAY(d->values);
    }
}

static void own_custom(tes_custom *custom)
{
    OWN_TEXT(custom->expression);
    tes_own_definitions(&custom->item_parameters);
    tes_own_definitions(&custom->computed);
    tes_own_definitions(&custom->functions);
    tes_own_definitions(&custom->energy_terms);
    tes_own_definitions(&custom->variables);
    OWN_ARRAY(custom->globals);
    OWN_ARRAY(custom->derivatives);
    OWN_ARRAY(custom->lines);
    OWN_ARRAY(custom->atoms);
    OWN_ARRAY(custom->values);
    OWN_ARRAY(custom->set_lines);
    OWN_ARRAY(custom->members);
    OWN_ARRAY(custom->exclusions);
    tes_own_definitions(&custom->acceptors.parameters);
    OWN_ARRAY(custom->acceptors.lines);
    OWN_ARRAY(custom->acceptors.atoms);
    OWN_ARRAY(custom->acceptors.values);
    OWN_ARRAY(custom->types);
    OWN_ARRAY(custom->filters);
}

static void own_system(tes_system *system)
{
    OWN_ARRAY(system->particles);
    OWN_ARRAY(system->sites);
    OWN_ARRAY(system->constraints);
    OWN_ARRAY(system->terms);
    OWN_ARRAY(system->map_nodes);
    OWN_ARRAY(system->maps);
    OWN_ARRAY(system->forces);
    OWN_ARRAY(system->offsets);
    system->repeats = tes_repeats_copy(&system->repeats);
    OWN_ARRAY(system->parameters);
    for (int nb_set = 0; nb_set < TES_NB_SETS; nb_set++) {
        OWN_ARRAY(system->charges[nb_set]);
        OWN_ITEMS(system->nb_indices[nb_set], system->particles.count);
    }
    OWN_ARRAY(system->custom_forces);
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        own_custom(&system->custom_forces.at[k]);
    OWN_ITEMS(system->ellipsoids, 1);
    if (!system->ellipsoids) return;
    OWN_ARRAY(system->ellipsoids->particles);
    OWN_ARRAY(system->ellipsoids->exceptions);
    OWN_ARRAY(system->ellipsoids->pairs);
    OWN_ARRAY(system->ellipsoids->langevin_ramps);
}

tes_input tes_input_copy(const tes_input *input)
{
    tes_input copy = *input;
    own_system(&copy.system);
    OWN_ARRAY(copy.state.positions);
    OWN_ARRAY(copy.state.velocities);
    OWN_ARRAY(copy.state.parameters);
    copy.state.variables = tes_schemes_input_copy(copy.state.variables);
    copy.schemes = tes_schemes_input_copy(copy.schemes);
    OWN_ARRAY(copy.thermostated);
    OWN_ARRAY(copy.gromacs.labels);
    OWN_ARRAY(copy.gromacs.blocks);
    OWN_ARRAY(copy.mdp_output.compressed_atoms);
    OWN_ARRAY(copy.state.survey.atoms);
    for (int axis = 0; axis < 3; axis++) OWN_ARRAY(copy.state.survey.slices[axis]);
    OWN_ITEMS(copy.lammps, 1);
    if (!copy.lammps) return copy;
    OWN_ARRAY(copy.lammps->atoms);
    OWN_ARRAY(copy.lammps->diameters);
    OWN_ARRAY(copy.lammps->coefficients);
    OWN_ARRAY(copy.lammps->thermostats);
    return copy;
}
