#include "model/validate.h"

#include <inttypes.h>

#include "model/topology/groups.h"
#include "system/checks.h"
#include "system/custom_input.h"
#include "system/ellipsoid_input.h"

/* In nm. Past this, a molecule is more likely cut by the box than bent. */
static const double LARGEST_DISTORTION = 0.5;

/* In nm. Constraints that are further from being met would widen every halo past use. */
static const double LARGEST_MISFIT = 10;

static tes_status check_counts(const tes_system *system, const tes_state *state, tes_error *err)
{
    const int64_t atoms = system->particles.count;
    if (atoms == 0)
        return TES_FAIL(err, TES_EINPUT, "%s: the System has no particles", system->path);
    for (int k = 0; k < system->nb_sets; k++)
        if (system->charges[k].count != atoms)
            return TES_FAIL_AT(system, system->forces.at[system->nonbonded[k].force].line,
                               "the NonbondedForce has %" PRId64
                               " particles, but the System has %" PRId64,
                               system->charges[k].count, atoms);
    if (state->positions_line == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: the State has no positions; save it from getState(positions=True)",
                        state->path);
    if (state->positions.count != atoms)
        return TES_FAIL_AT(state, state->positions_line,
                           "the State has %" PRId64 " positions, but the System in %s has %" PRId64
                           " particles",
                           state->positions.count, system->path, atoms);
    if (state->velocities_line != 0 && state->velocities.count != atoms)
        return TES_FAIL_AT(state, state->velocities_line,
                           "the State has %" PRId64 " velocities, but the System in %s has %" PRId64
                           " particles",
                           state->velocities.count, system->path, atoms);
    return TES_OK;
}

tes_status tes_check_edge(int axis, tes_dvec edge, tes_error *err)
{
    if (tes_component(edge, axis) < TES_SHORTEST_EDGE || tes_length(edge) > TES_LONGEST_LENGTH)
        return TES_FAIL(err, TES_EINPUT, "a box must measure from %g to %g nm along each axis",
                        TES_SHORTEST_EDGE, TES_LONGEST_LENGTH);
    if ((axis == 0 && edge.y != 0) || (axis < 2 && edge.z != 0))
        return TES_FAIL(err, TES_EINPUT, "box vector A must lie along x, and B in the xy plane");
    return TES_OK;
}

static double distance(const tes_state *state, int32_t a, int32_t b)
{
    return tes_length(tes_subtract(state->positions.at[a], state->positions.at[b]));
}

static tes_status check_term(const tes_input *input, const tes_input_term *term, tes_error *err)
{
    const int size = tes_term_size(term->type.kind);
    /* A map's two dihedrals share atoms. A term may end on the atom that it starts with, as a
     * torsion around a ring of three does; any other repeat leaves its angle undefined. */
    for (int first = 0; first < size; first += 4)
        for (int skip = 0; skip < 2; skip++)
            TES_TRY(tes_check_atoms(&input->system, term->atom + first + skip, tes_min(size, 4) - 1,
                                    term->line, err));
    return TES_OK;
}

static tes_status check_site(const tes_system *system, int32_t atom, tes_error *err)
{
    const tes_input_particle *particle = &system->particles.at[atom];
    if (particle->mass != 0)
        return TES_FAIL_AT(system, particle->line, "the virtual site %d has a mass", atom);
    for (const tes_site_record *r = tes_first_input(system, atom); r->kind == TES_SITE_PARENT; r++)
        TES_TRY(tes_check_atoms(system, &r->place, 1, particle->line, err));
    return TES_OK;
}

bool tes_suits_constraint(double apart, double length, bool distorted)
{
    return apart <= 2 * length + (distorted ? LARGEST_DISTORTION : 0) &&
           apart >= length / (distorted ? 1000 : 2);
}

static bool fits(double apart, double length, tes_constraint_fit fit)
{
    if (fit == TES_UNMET) return apart <= 2 * length + LARGEST_MISFIT;
    return tes_suits_constraint(apart, length, fit == TES_DISTORTED);
}

static tes_status check_constraint(const tes_input *input, const tes_input_constraint *constraint,
                                   tes_error *err)
{
    const int32_t *atom = constraint->atom;
    const double apart = distance(&input->state, atom[0], atom[1]);
    if (!fits(apart, constraint->length, input->state.fit) &&
        input->system.particles.at[atom[0]].mass > 0)
        return TES_FAIL_AT(
            &input->system, constraint->line,
            "particles %d and %d are constrained to %g nm, but are %g nm apart in %s; "
            "molecules must be whole, and the State must belong to this System",
            atom[0], atom[1], constraint->length, apart, input->state.path);
    return TES_OK;
}

static tes_status check_frame(const tes_input *input, int32_t atom, tes_error *err)
{
    const tes_input_ellipsoid *own = &input->system.ellipsoids->particles.at[atom];
    if (own->frame[0] < 0) return TES_OK;
    const bool has_y = own->frame[1] >= 0;
    const tes_input_term term = {.type.kind = has_y ? TES_TERM_FRAME : TES_TERM_BOND,
                                 .atom = {atom, own->frame[0], own->frame[1]},
                                 .line = own->line};
    TES_TRY(tes_check_atoms(&input->system, term.atom, 2 + has_y, own->line, err));
    TES_TRY(check_term(input, &term, err));
    const tes_dvec *x = input->state.positions.at;
    const tes_dvec along = tes_subtract(x[atom], x[own->frame[0]]);
    const tes_dvec normal =
        has_y ? tes_cross(along, tes_subtract(x[atom], x[own->frame[1]])) : along;
    if (tes_length(normal) > 0) return TES_OK;
    return TES_FAIL_AT(&input->system, own->line,
                       "particle %d has no orientation in %s, since its frame's particles %s", atom,
                       input->state.path, has_y ? "lie on one line" : "coincide");
}

static tes_status check_ellipsoids(const tes_input *input, tes_error *err)
{
    const tes_system *system = &input->system;
    const tes_ellipsoid_input *all = system->ellipsoids;
    if (all->particles.count != system->particles.count)
        return TES_FAIL_AT(system, system->forces.at[all->settings.force].line,
                           "the GayBerneForce has %" PRId64
                           " particles, but the System has %" PRId64,
                           all->particles.count, system->particles.count);
    for (int32_t i = 0; i < all->particles.count; i++) TES_TRY(check_frame(input, i, err));
    for (int64_t k = 0; k < all->exceptions.count; k++)
        TES_TRY(tes_check_atoms(system, all->exceptions.at[k].atom, 2, all->exceptions.at[k].line,
                                err));
    return TES_OK;
}

static tes_status check_range(const tes_state *state, tes_error *err)
{
    for (int64_t i = 0; i < state->positions.count; i++)
        for (int axis = 0; axis < 3; axis++)
            if (fabs(tes_box_fraction(&state->box, axis, state->positions.at[i])) >
                TES_MOST_BOX_LENGTHS)
                return TES_FAIL_AT(state, state->positions_line,
                                   "particle %" PRId64 " lies over 1e9 box lengths from the origin",
                                   i);
    return TES_OK;
}

static tes_status check_geometry(const tes_input *input, tes_error *err)
{
    const tes_system *system = &input->system;
    TES_TRY(check_range(&input->state, err));
    for (int64_t k = 0; k < system->constraints.count && input->state.fit != TES_ARBITRARY; k++)
        TES_TRY(check_constraint(input, &system->constraints.at[k], err));
    return system->ellipsoids ? check_ellipsoids(input, err) : TES_OK;
}

tes_status tes_validate_positions(const tes_input *input, const char *name, const tes_box *box,
                                  const tes_dvec *positions, tes_error *err)
{
    tes_input moved = *input;
    moved.state =
        (tes_state){.path = name,
                    .box = *box,
                    .positions = {(tes_dvec *)positions, input->system.particles.count, 0},
                    .positions_line = 1,
                    .fit = input->state.fit};
    return check_geometry(&moved, err);
}

tes_status tes_validate_input(tes_input *input, bool distorted, tes_error *err)
{
    const tes_system *system = &input->system;
    if (!system->path || !input->state.path)
        return TES_FAIL(err, TES_EINPUT,
                        "none of the files is an OpenMM %s; give a System and a State",
                        system->path ? "State" : "System");
    TES_TRY(check_counts(system, &input->state, err));
    for (int32_t i = 0; i < system->particles.count; i++)
        if (system->particles.at[i].site) TES_TRY(check_site(system, i, err));
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        TES_TRY(tes_check_custom(system, &system->custom_forces.at[k], err));
    for (int64_t k = 0; k < system->terms.count; k++)
        TES_TRY(check_term(input, &system->terms.at[k], err));
    for (int64_t k = 0; k < system->constraints.count; k++)
        TES_TRY(tes_check_atoms(system, system->constraints.at[k].atom, 2,
                                system->constraints.at[k].line, err));
    if (distorted && input->state.fit == TES_NEARLY_MET) input->state.fit = TES_DISTORTED;
    return check_geometry(input, err);
}

tes_status tes_validate_dynamics(const tes_input *input, tes_error *err)
{
    const tes_integrator *integrator = &input->integrator;
    if (integrator->kind == TES_NO_INTEGRATOR && input->dialect == TES_GROMACS_DIALECT)
        return TES_FAIL(err, TES_EINPUT, "%s asks for a minimisation, which takes no time steps",
                        input->integrator_path);
    if (integrator->kind == TES_NO_INTEGRATOR)
        return TES_FAIL(
            err, TES_EINPUT,
            "none of the files is an OpenMM Integrator; give one, or --integrator and --dt");
    if (integrator->temperature < 0 && tes_integrator_has(integrator->kind, TES_HAS_THERMOSTAT))
        return TES_FAIL(err, TES_EINPUT, "this integrator needs --temperature");
    if (integrator->temperature < 0 && input->state.velocities_line == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "%s has no velocities, and the integrator no temperature to draw them at; "
                        "give --temperature",
                        input->state.path);
    if (tes_integrator_has(integrator->kind, TES_IS_OVERDAMPED) && integrator->friction == 0)
        return TES_FAIL(err, TES_EINPUT, "Brownian dynamics needs a friction above 0");
    if (tes_integrator_has(integrator->kind, TES_HAS_CHAIN) && integrator->temperature == 0)
        return TES_FAIL(err, TES_EINPUT, "a Nose-Hoover chain needs a temperature above 0");
    if (tes_integrator_has(integrator->kind, TES_HAS_CHAIN) && input->state.chains &&
        (input->state.chains > 1 || input->state.beads != integrator->beads))
        return TES_FAIL(err, TES_EINPUT,
                        "%s: its <IntegratorParameters> are not those of one chain of length %d",
                        input->state.path, integrator->beads);
    return TES_OK;
}
