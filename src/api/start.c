/* States that come as arrays, and the check of a System that has none yet. */
#include <stdlib.h>

#include "api/context.h"
#include "physics/random.h"
#include "setup/reading.h"
#include "setup/settings.h"
#include "system/custom_input.h"
#include "system/ellipsoid_input.h"
#include "system/origin.h"

static tes_vectors vectors_of(const double *values, int64_t count)
{
    tes_dvec *at =
        values ? tes_duplicate(values, count, sizeof *at) : tes_allocate((size_t)count, sizeof *at);
    return (tes_vectors){at, count, count};
}

static tes_status take_arrays(const tes_start *start, tes_input *input, tes_error *err)
{
    tes_state *state = &input->state;
    const int64_t atoms = input->system.particles.count;
    if (input->dialect != TES_OPENMM_DIALECT || state->path || !input->system.path)
        return TES_FAIL(err, TES_EINPUT, "arrays of positions need an OpenMM System, and no State");
    TES_TRY(tes_check_vectors(start->positions, atoms, "position of particle", err));
    TES_TRY(tes_check_vectors(start->velocities, atoms, "velocity of particle", err));
    state->box = input->system.box;
    if (start->box) TES_TRY(tes_take_box(start->box, &state->box, err));
    state->path = "the given state";
    state->positions = vectors_of(start->positions, atoms);
    state->positions_line = 1;
    if (start->velocities) state->velocities = vectors_of(start->velocities, atoms);
    state->velocities_line = start->velocities != NULL;
    tes_find_origin(state);
    input->fingerprint[TES_STATE_FILE] = tes_state_fingerprint(state);
    return TES_OK;
}

tes_status tes_take_start(const tes_start *start, tes_input *input, tes_error *err)
{
    tes_state *state = &input->state;
    if (start->positions) TES_TRY(take_arrays(start, input, err));
    if (!start->positions && (start->velocities || start->box))
        return TES_FAIL(err, TES_EINPUT, "arrays of velocities or of a box need positions too");
    if (!(start->flags & TES_AS_GIVEN_STATE)) return TES_OK;
    if (input->dialect != TES_OPENMM_DIALECT)
        return TES_FAIL(err, TES_EINPUT, "only OpenMM's input can have a state as given");
    state->fit = TES_UNMET;
    if (state->velocities_line) return TES_OK;
    free(state->velocities.at);
    state->velocities = vectors_of(NULL, state->positions.count);
    state->velocities_line = 1;
    return TES_OK;
}

static double periodic_cutoff(const tes_nonbonded *settings)
{
    return settings->method >= TES_CUTOFF_PERIODIC ? settings->cutoff : 0;
}

static double longest_periodic_cutoff(const tes_system *system)
{
    double cutoff = system->ellipsoids ? periodic_cutoff(&system->ellipsoids->settings) : 0;
    for (int k = 0; k < system->nb_sets; k++)
        cutoff = fmax(cutoff, periodic_cutoff(&system->nonbonded[k]));
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        cutoff = fmax(cutoff, periodic_cutoff(&system->custom_forces.at[k].settings));
    return cutoff;
}

/* Puts the particles along a path through a lattice of a liquid's density. Noise keeps any three
 * off one line. */
static tes_status invent_state(tes_input *input, tes_error *err)
{
    static const double SPACING = 0.2;
    const int64_t atoms = input->system.particles.count, side = (int64_t)cbrt((double)atoms) + 1;
    tes_dvec *positions = tes_allocate((size_t)atoms, sizeof *positions);
    for (int64_t i = 0; i < atoms; i++) {
        const int64_t row = i / side, plane = row / side;
        const tes_dvec site = {(double)(row % 2 ? side - 1 - i % side : i % side),
                               (double)(plane % 2 ? side - 1 - row % side : row % side),
                               (double)plane};
        const tes_dvec noise = tes_random_normal(1, 0, i, 0, TES_RANDOM_VELOCITY);
        positions[i] = tes_scale(SPACING, tes_add_scaled(site, 0.15, noise));
    }
    const double edge =
        fmax(SPACING * (double)side + 2, 2.1 * longest_periodic_cutoff(&input->system));
    const tes_start start = {TES_AS_GIVEN_STATE, (double *)positions, NULL,
                             (double[]){edge, 0, 0, 0, edge, 0, 0, 0, edge}};
    const tes_status status = tes_take_start(&start, input, err);
    input->state.fit = TES_ARBITRARY;
    free(positions);
    return status;
}

static tes_status check_system(const tes_file *files, int file_count, tes_options *options,
                               tes_input *input, tes_error *err)
{
    if (file_count < 1) return TES_FAIL(err, TES_EINPUT, "no input files are given");
    for (int k = 0; k < file_count; k++)
        if (!files[k].name) return TES_FAIL(err, TES_EINPUT, "every file needs a name");
    options->is_live = options->dynamics = true;
    TES_TRY(tes_read_input(files, file_count, options, input, err));
    if (input->dialect != TES_OPENMM_DIALECT || input->state.path || !input->system.path)
        return TES_FAIL(err, TES_EINPUT, "the check takes an OpenMM System, and no State");
    TES_TRY(invent_state(input, err));
    /* The plug-ins that collective variables stand for are given only to a context. */
    for (int64_t k = 0; k < input->system.forces.count; k++) input->system.forces.at[k].plugin = 0;
    options->dynamics =
        input->integrator.kind != TES_NO_INTEGRATOR || options->integrator != TES_NO_INTEGRATOR;
    for (int axis = 0; axis < 3; axis++) options->copies[axis] = 0;
    tes_model model;
    tes_integrator integrator;
    tes_atom_record *records;
    const tes_status status = tes_take_input(input, options, 0, &model, &integrator, &records, err);
    tes_model_free(&model);
    free(records);
    return status;
}

tes_status tes_check_system(const tes_file *files, int file_count, const char *const *options,
                            tes_error *err)
{
    TES_USE_C_LOCALE();
    tes_request request;
    tes_input input = tes_input_empty();
    tes_status status =
        tes_parse_context_options(options ? options : (const char *const[]){NULL}, &request, err);
    request.options.notices = NULL;
    if (status == TES_OK) status = check_system(files, file_count, &request.options, &input, err);
    tes_input_free(&input);
    tes_request_close(&request);
    return status;
}
