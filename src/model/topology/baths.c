#include "model/topology/baths.h"

#include <inttypes.h>
#include <string.h>

#include "system/baths/drude.h"

/* In nm. A migration group's radius widens every halo. */
static const double LONGEST_PAIR = 1.2;

typedef struct {
    const tes_input *input;
    const char *path; /* Of the file that lists the members. */
    tes_group_assignment *of;
    int64_t members[TES_MOST_THERMOSTATS]; /* Lone particles and pairs, in one copy. */
    tes_bath_contents *contents;
} assigning;

static double mass_of(const assigning *a, int32_t atom)
{
    return a->input->system.particles.at[atom].mass;
}

static tes_status enter(assigning *a, const tes_thermostated *member, int end, tes_error *err)
{
    const int32_t atom = member->atom[end];
    const tes_system *system = &a->input->system;
    if (atom >= system->particles.count)
        return TES_FAIL_AT(a, member->line, "there is no particle %d: the System has %" PRId64,
                           atom, system->particles.count);
    if (a->of[atom].thermostat)
        return TES_FAIL_AT(a, member->line, "particle %d is thermostated twice", atom);
    if (system->particles.at[atom].site || (end == 0 && mass_of(a, atom) == 0))
        return TES_FAIL_AT(a, member->line, "particle %d has no mass, so it cannot be thermostated",
                           atom);
    a->of[atom].thermostat = 1 + member->thermostat;
    return TES_OK;
}

static tes_status join_pair(assigning *a, const tes_thermostated *pair, tes_error *err)
{
    const int32_t *atom = pair->atom;
    const tes_state *state = &a->input->state;
    const double length =
        tes_length(tes_subtract(state->positions.at[atom[0]], state->positions.at[atom[1]]));
    if (length > LONGEST_PAIR && state->fit != TES_ARBITRARY)
        return TES_FAIL_AT(a, pair->line,
                           "particles %d and %d are a pair, but are %g nm apart in %s; molecules "
                           "must be whole, and a pair at most %g nm long",
                           atom[0], atom[1], length, state->path, LONGEST_PAIR);
    if (!tes_join_migration_groups(a->of, atom[1], atom[0]))
        return TES_FAIL_AT(a, pair->line,
                           "pairs and constraints join over %d particles around particle %d, which "
                           "is the limit",
                           TES_LARGEST_MIGRATION_GROUP, atom[0]);
    a->of[atom[0]].is_first_of_pair = true;
    for (int end = 0; end < 2; end++) a->of[atom[end]].partner = 1 + atom[1 - end];
    return TES_OK;
}

static tes_status add_member(assigning *a, const tes_thermostated *member, tes_error *err)
{
    const bool is_pair = member->atom[1] >= 0;
    for (int end = 0; end <= is_pair; end++) TES_TRY(enter(a, member, end, err));
    if (is_pair) TES_TRY(join_pair(a, member, err));
    const int64_t instances = tes_instances_of(&a->input->system.repeats, member->atom[0]);
    int64_t *freedom = a->contents->freedom + 2 * member->thermostat;
    a->members[member->thermostat] += instances;
    if (mass_of(a, member->atom[is_pair]) > 0) freedom[0] += 3 * instances;
    if (is_pair) freedom[1] += 3 * instances;
    if (is_pair) a->contents->pairs += instances;
    return TES_OK;
}

static tes_status add_all_others(assigning *a, tes_error *err)
{
    for (int32_t i = 0; i < a->input->system.particles.count; i++)
        if (!a->of[i].thermostat && mass_of(a, i) > 0)
            TES_TRY(add_member(a, &(tes_thermostated){.atom = {i, -1}}, err));
    return TES_OK;
}

/* As in OpenMM, a sole thermostat that lists nothing holds all particles. */
static tes_status add_listed(assigning *a, tes_error *err)
{
    const tes_input *input = a->input;
    const int thermostats = input->integrator.baths.thermostats;
    if (input->thermostated.count == 0 && thermostats == 1) return add_all_others(a, err);
    if (input->system.repeats.blocks.count)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: thermostats that list their particles do not go with <Repeats>",
                        a->path);
    for (int64_t k = 0; k < input->thermostated.count; k++)
        TES_TRY(add_member(a, &input->thermostated.at[k], err));
    for (int k = 0; k < thermostats; k++)
        if (a->members[k] == 0)
            return TES_FAIL(err, TES_EINPUT,
                            "%s: thermostat %d lists no particles, which stands for all, so it "
                            "must be the only one",
                            a->path, k);
    return TES_OK;
}

static tes_status add_drude_pairs(assigning *a, tes_error *err)
{
    const tes_system *system = &a->input->system;
    bool has_force = false;
    for (int64_t k = 0; k < system->forces.count; k++)
        has_force |= strcmp(system->forces.at[k].type, "DrudeForce") == 0;
    if (!has_force)
        return TES_FAIL(err, TES_EINPUT, "%s has no DrudeForce, which a Drude integrator needs",
                        system->path);
    a->path = system->path;
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (!tes_is_drude_spring(system, term)) continue;
        const tes_thermostated pair = {{term->atom[1], term->atom[0]}, 0, term->line};
        if (mass_of(a, pair.atom[0]) + mass_of(a, pair.atom[1]) > 0)
            TES_TRY(add_member(a, &pair, err));
    }
    return add_all_others(a, err);
}

static tes_status subtract_constraints(assigning *a, tes_error *err)
{
    const tes_system *system = &a->input->system;
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const tes_input_constraint *constraint = &system->constraints.at[k];
        const int32_t *atom = constraint->atom, thermostat = a->of[atom[0]].thermostat;
        if (mass_of(a, atom[0]) == 0) continue;
        if (thermostat != a->of[atom[1]].thermostat)
            return TES_FAIL_AT(system, constraint->line,
                               "a constraint joins particles %d and %d, so they need the same "
                               "thermostat",
                               atom[0], atom[1]);
        if (thermostat)
            a->contents->freedom[2 * thermostat - 2] -= tes_instances_of(&system->repeats, atom[0]);
    }
    return TES_OK;
}

static tes_status take_chains(const tes_input *input, tes_bath_contents *contents, tes_error *err)
{
    const tes_bath_settings *baths = &input->integrator.baths;
    const tes_bath_chains *saved = &input->state.bath_chains;
    if (!tes_integrator_has(input->integrator.kind, TES_HAS_BATH_CHAINS)) return TES_OK;
    bool fits = saved->count <= 2 * baths->thermostats;
    for (int k = 0; k < saved->count && fits; k++)
        fits = saved->beads[k] == 0 || saved->beads[k] == baths->chain[k / 2].beads;
    if (!fits)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: its Nose-Hoover chains are not of the Integrator's number and length",
                        input->state.path);
    memcpy(contents->first_chain, saved->chain, sizeof saved->chain);
    for (int k = 0; k < 2 * baths->thermostats; k++)
        if (contents->freedom[k] > 0 && (tes_bath_temperature(&input->integrator, k) == 0 ||
                                         tes_bath_friction(&input->integrator, k) == 0))
            return TES_FAIL(err, TES_EINPUT,
                            "a Nose-Hoover chain needs a temperature and a frequency above 0");
    return TES_OK;
}

tes_status tes_find_baths(const tes_input *input, tes_grouping *grouping, tes_model *model,
                          tes_error *err)
{
    const int thermostats = input->integrator.baths.thermostats;
    if (thermostats == 0) return TES_OK;
    assigning a = {input, input->integrator_path, grouping->of, .contents = &model->baths};
    TES_TRY(tes_integrator_has(input->integrator.kind, TES_IS_DRUDE) ? add_drude_pairs(&a, err)
                                                                     : add_listed(&a, err));
    TES_TRY(subtract_constraints(&a, err));

    /* As in OpenMM, a CMMotionRemover's degrees of freedom are those of the largest thermostat. */
    int largest = 0;
    for (int k = 1; k < thermostats; k++)
        if (a.members[k] > a.members[largest]) largest = k;
    model->baths.pairs *= tes_model_copy_count(model);
    for (int k = 0; k < 2 * thermostats; k++) {
        int64_t *freedom = &model->baths.freedom[k];
        *freedom *= tes_model_copy_count(model);
        if (k == 2 * largest && input->system.controls.com_removal_every) *freedom -= 3;
        if (*freedom < 0) *freedom = 0;
    }
    return take_chains(input, &model->baths, err);
}
