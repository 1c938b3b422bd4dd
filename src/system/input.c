#include "system/input.h"

#include <stdlib.h>
#include <string.h>

#include "system/custom_input.h"
#include "system/ellipsoid_input.h"
#include "system/lammps_notes.h"
#include "system/scheme/input.h"

tes_input tes_input_empty(void)
{
    return (tes_input){.integrator = {.tolerance = 1e-5,
                                      .temperature = -1,
                                      .friction = 1,
                                      .beads = 3,
                                      .substeps = 3,
                                      .weights = 7,
                                      .groups = UINT32_MAX}};
}

void tes_input_free(tes_input *input)
{
    tes_system *system = &input->system;
    free(system->particles.at);
    free(system->sites.at);
    free(system->constraints.at);
    free(system->terms.at);
    free(system->map_nodes.at);
    free(system->maps.at);
    free(system->forces.at);
    for (int nb_set = 0; nb_set < TES_NB_SETS; nb_set++) {
        free(system->charges[nb_set].at);
        free(system->nb_indices[nb_set]);
    }
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        tes_custom_free(&system->custom_forces.at[k]);
    free(system->custom_forces.at);
    if (system->ellipsoids) {
        free(system->ellipsoids->particles.at);
        free(system->ellipsoids->exceptions.at);
        free(system->ellipsoids->pairs.at);
        free(system->ellipsoids->langevin_ramps.at);
        free(system->ellipsoids);
    }
    free(system->offsets.at);
    free(system->parameters.at);
    tes_repeats_free(&system->repeats);
    tes_survey_free(&input->state.survey);
    free(input->state.positions.at);
    free(input->state.velocities.at);
    free(input->state.parameters.at);
    tes_schemes_input_destroy(input->state.variables);
    tes_schemes_input_destroy(input->schemes);
    free(input->thermostated.at);
    tes_lammps_notes_destroy(input->lammps);
    tes_gromacs_notes_free(&input->gromacs);
    free(input->mdp_output.compressed_atoms.at);
    *input = tes_input_empty();
}

int64_t tes_system_atoms(const tes_system *system)
{
    const tes_repeats *repeats = &system->repeats;
    return repeats->blocks.count ? tes_end_of_block(&repeats->blocks.at[repeats->blocks.count - 1])
                                 : system->particles.count;
}

tes_term_range tes_exceptions_of(const tes_system *system, int nb_set)
{
    tes_term_range range = {0};
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_term_type *type = &system->terms.at[k].type;
        if (type->kind == TES_TERM_EXCEPTION && type->nb_set == nb_set && range.count++ == 0)
            range.first = k;
    }
    return range;
}

int tes_add_nb_set(tes_system *system, const tes_nonbonded *like)
{
    const int nb_set = system->nb_sets++;
    system->nonbonded[nb_set] = (tes_nonbonded){
        .force = like->force, .method = like->method, .cutoff = like->cutoff, .dielectric = 1};
    for (int64_t i = 0; i < system->particles.count; i++)
        TES_APPEND(system->charges[nb_set], (tes_input_nonbonded){0});
    return nb_set;
}

void tes_add_exclusion(tes_system *system, int nb_set, const int32_t atom[2], int64_t line)
{
    const tes_input_term term = {.type = {.kind = TES_TERM_EXCEPTION,
                                          .force = system->nonbonded[nb_set].force,
                                          .nb_set = nb_set},
                                 .atom = {atom[0], atom[1]},
                                 .line = line};
    TES_APPEND(system->terms, term);
}

uint64_t tes_pair_key(const int32_t atom[2])
{
    return (uint64_t)tes_min(atom[0], atom[1]) << 32 | (uint64_t)tes_max(atom[0], atom[1]);
}

tes_nb_index *tes_nb_indices_of(tes_system *system, int nb_set)
{
    if (!system->nb_indices[nb_set])
        system->nb_indices[nb_set] =
            tes_allocate((size_t)system->particles.count, sizeof(tes_nb_index));
    return system->nb_indices[nb_set];
}

int tes_find_parameter(const tes_parameters *parameters, const char *name)
{
    for (int k = 0; k < parameters->count; k++)
        if (strcmp(parameters->at[k].name, name) == 0) return k;
    return -1;
}

const char *tes_input_path(const tes_input *input, int file)
{
    const char *const paths[] = {input->system.path, input->state.path, input->integrator_path};
    return paths[file];
}
