#include "engine/report/diagnosis.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/parts.h"
#include "engine/report/blowup_report.h"
#include "forces/evaluate.h"
#include "forces/modules/cvs.h"
#include "forces/modules/ellipsoids.h"
#include "model/dt_limit.h"
#include "setup/dialect.h"

/* In kJ/mol/nm: several times the largest thermal force of a stiff bond. */
static const double CLASHING_FORCE = 5e4;

/* In nm in one step: ten times a hydrogen's. */
static const double FLYING_MOVE = 0.05;

/* In so many first steps, the input is a likelier cause than the time step. */
enum { FIRST_STEPS = 3 };

static void tally_worst_atom(tes_simulation *sim, tes_worst_atom_args args,
                             double tally[TES_TALLIES])
{
    tes_tally_all(&sim->partition.local, TES_PASS_worst_atom, &args, sim->partition.local.owned,
                  tally);
}

static tes_blowup_report examine_worst(tes_simulation *sim, double dt, int64_t group)
{
    double tally[TES_TALLIES];
    tally_worst_atom(sim, (tes_worst_atom_args){dt, 0, group}, tally);
    tally_worst_atom(sim, (tes_worst_atom_args){dt, tally[TES_WORST_ATOM], group}, tally);
    return tes_gather_blowup_report(sim, (int64_t)tally[TES_NAMED_ATOM] - 1);
}

static void name_atoms(const tes_large_term *large_term, tes_error *err)
{
    tes_error_add(err, large_term->atoms == 1 ? "particle" : "particles");
    for (int a = 0; a < large_term->atoms; a++)
        tes_error_add(err, "%s %" PRId64,
                      a == 0                      ? ""
                      : a + 1 < large_term->atoms ? ","
                                                  : " and",
                      large_term->id[a]);
}

static void name_strain(const tes_model *model, const tes_large_term *large_term, tes_error *err)
{
    name_atoms(large_term, err);
    if (large_term->is_pair)
        tes_error_add(err, " overlap, at %.3g nm", large_term->distance);
    else
        tes_error_add(err, " %s term of the %s",
                      large_term->atoms == 1 ? "strains its" : "strain their",
                      model->forces[large_term->force_index].type);
}

static bool is_undefined(const tes_model *model, const tes_large_term *large_term)
{
    return isinf(large_term->force) && !(large_term->is_pair && large_term->distance == 0) &&
           strncmp(model->forces[large_term->force_index].type, "Custom", 6) == 0;
}

static void name_cause(const tes_simulation *sim, const tes_blowup_report *report, tes_error *err)
{
    const tes_atom_record *worst_atom = &report->nearby_atom[report->worst_atom];
    const bool is_early = sim->partition.steps < FIRST_STEPS;
    const bool is_strained = report->large_term[0].force > CLASHING_FORCE;
    char why[256];
    const bool is_hasty =
        sim->list_tuning.dt > 0 &&
        tes_step_is_too_long(&sim->model.dt_limit, &sim->integrator, why, sizeof why);
    if (sim->partition.steps == 0 && !is_hasty &&
        tes_length(worst_atom->velocity) * sim->list_tuning.dt > FLYING_MOVE) {
        tes_error_add(err,
                      "particle %" PRId64 " starts at %.3g nm/ps; correct the State's velocities",
                      worst_atom->atom.id, tes_length(worst_atom->velocity));
    } else if (is_undefined(&sim->model, &report->large_term[0])) {
        tes_error_add(err, "the expression of force %d (%s) has no finite value or slope for ",
                      report->large_term[0].force_index,
                      sim->model.forces[report->large_term[0].force_index].name);
        name_atoms(&report->large_term[0], err);
    } else if (sim->model.singular_atom && !is_strained) {
        tes_error_add(err,
                      "the constraints around particle %d are singular: they depend on each other "
                      "and lie in one plane or line, so they cannot resist a move out of it; keep "
                      "three of that body's particles, and make the rest virtual sites",
                      sim->model.singular_atom - 1);
    } else if (is_hasty && !(is_early && is_strained)) {
        tes_error_add(err, "%s", why);
    } else if (is_strained) {
        name_strain(&sim->model, &report->large_term[0], err);
        tes_error_add(err, is_early ? "; minimise the energy first"
                                    : "; check their parameters, minimise the energy first, or "
                                      "take a shorter time step");
    } else {
        tes_error_add(err, "the system is too hot for its time step; minimise the energy first, or "
                           "take a shorter one");
    }
}

static void list_terms(const tes_simulation *sim, const tes_blowup_report *report, tes_error *err)
{
    const tes_atom_record *worst_atom = &report->nearby_atom[report->worst_atom];
    tes_error_add(
        err,
        "\n  at step %" PRId64 ", particle %" PRId64
        " is at (%.3f, %.3f, %.3f) nm, with a speed of %.3g nm/ps and a force of %.3g kJ/mol/nm",
        tes_simulation_step(sim), worst_atom->atom.id, worst_atom->position.x,
        worst_atom->position.y, worst_atom->position.z, tes_length(worst_atom->velocity),
        tes_length(report->force[report->worst_atom]));
    if (report->large_term[0].atoms == 0) return;
    tes_error_add(err, "\n  the largest terms on particle%s", report->nearby_atoms > 1 ? "s" : "");
    for (int k = 0; k < report->nearby_atoms; k++)
        tes_error_add(err, "%s %" PRId64, k ? "," : "", report->nearby_atom[k].atom.id);
    tes_error_add(err, ":");
    for (const tes_large_term *large_term = report->large_term;
         large_term < report->large_term + TES_LARGE_TERMS && large_term->atoms; large_term++) {
        tes_error_add(err, "\n  %10.3g kJ/mol/nm  force %d (%s), ", large_term->force,
                      large_term->force_index, sim->model.forces[large_term->force_index].type);
        name_atoms(large_term, err);
        if (large_term->atoms == 2) tes_error_add(err, ", %.3g nm apart", large_term->distance);
    }
}

/* CLASHING_FORCE and FLYING_MOVE suit molecules, and mean nothing in a script's units. */
static void describe_in_script_terms(const tes_simulation *sim, const tes_blowup_report *report,
                                     tes_error *err)
{
    const tes_atom_record *worst_atom = &report->nearby_atom[report->worst_atom];
    const tes_units units = tes_units_of(sim->model.units);
    const tes_dvec at =
        tes_add_scaled(tes_coordinate_origin(&sim->model), 1 / units.length, worst_atom->position);
    tes_error_add(err,
                  "particles are too close, or too fast for the time step\n  at step %" PRId64
                  ", particle %" PRId64 " is at (%.6g, %.6g, %.6g) %s, with a speed of %.3g and a "
                  "force of %.3g",
                  tes_simulation_step(sim), tes_particle_id(&sim->model, worst_atom->atom.id), at.x,
                  at.y, at.z, units.name.length, tes_length(worst_atom->velocity) / units.length,
                  tes_length(report->force[report->worst_atom]) * units.length);
}

static bool name_bad_contact(tes_simulation *sim, tes_error *err)
{
    int64_t id[2];
    const tes_contact_state state = tes_find_bad_contact(&sim->forces, id);
    if (state == TES_CONTACT_VALID) return false;
    tes_error_add(err, "; particles %" PRId64 " and %" PRId64 " ",
                  tes_particle_id(&sim->model, id[0]), tes_particle_id(&sim->model, id[1]));
    if (state == TES_CONTACT_OVERLAPS)
        tes_error_add(err, "overlap so far that their energy has no meaning; %s",
                      sim->partition.steps < FIRST_STEPS ? "move them apart"
                                                         : "take a shorter time step");
    else
        tes_error_add(
            err, "have shapes or well depths whose sum is singular; make them less extreme%s",
            sim->backend->real_bytes == sizeof(float) ? ", or use --precision double" : "");
    return true;
}

static bool name_undefined_cv(const tes_simulation *sim, tes_error *err)
{
    const int force = tes_find_undefined_cv(&sim->forces);
    if (force < 0) return false;
    const tes_force *own = &sim->model.forces[force];
    if (own->owner)
        tes_error_add(err, "; the collective variable %s", own->name);
    else
        tes_error_add(err, "; force %d (%s)", force, own->name);
    tes_error_add(err, " has no finite value or slope");
    return true;
}

static void name_worst_atom(tes_simulation *sim, int64_t group, tes_error *err)
{
    const int64_t coincident = tes_find_coincident(sim);
    const tes_blowup_report report = coincident >= 0
                                         ? tes_gather_blowup_report(sim, coincident)
                                         : examine_worst(sim, sim->list_tuning.dt, group);
    tes_error_add(err, "; likely cause: ");
    if (!tes_dialect_of(sim->model.dialect)->has_molecules) {
        describe_in_script_terms(sim, &report, err);
        return;
    }
    name_cause(sim, &report, err);
    list_terms(sim, &report, err);
}

/* The lists of terms lack the displaced particles', so a clash in a state shows only here. */
static void add_transfer(tes_simulation *sim, tes_error *err)
{
    if (!tes_counts_atm(&sim->model)) return;
    double *sums = tes_evaluate(&sim->forces, TES_ENERGIES | TES_UNFITTED);
    const tes_atm_energies found = tes_read_atm_energies(&sim->forces, sums);
    free(sums);
    tes_error_add(err,
                  "\n  the ATMForce has u0 = %.6g and u1 = %.6g kJ/mol; the terms of its displaced "
                  "particles are not listed",
                  found.u0, found.u1);
}

void tes_diagnose(tes_simulation *sim, int64_t group, tes_error *err)
{
    if (!name_bad_contact(sim, err) && !name_undefined_cv(sim, err))
        name_worst_atom(sim, group, err);
    add_transfer(sim, err);
    tes_broadcast(sim->comm, err, sizeof *err); /* Only rank 0 can put it in a script's terms. */
}

bool tes_simulation_find_clash(tes_simulation *sim, tes_error *finding)
{
    double tally[TES_TALLIES];
    tally_worst_atom(sim, (tes_worst_atom_args){0, CLASHING_FORCE, -1}, tally);
    if (tally[TES_ATOMS_OVER_LEAST] == 0) return false;
    const tes_blowup_report report = examine_worst(sim, 0, -1);
    tes_error_set(finding, TES_OK,
                  "the force on %.0f particles is over %g kJ/mol/nm, and up to %.3g: ",
                  tally[TES_ATOMS_OVER_LEAST], CLASHING_FORCE, tally[TES_WORST_ATOM]);
    name_strain(&sim->model, &report.large_term[0], finding);
    tes_error_add(finding, "; minimise the energy first");
    return report.large_term[0].atoms > 0;
}
