/* Telling the user which atoms are in trouble, and why. */
#include <inttypes.h>
#include <string.h>

#include "engine/evidence.h"
#include "model/lammps_notes.h"
#include "model/tempo.h"

/* In kJ/mol/nm: several times the largest thermal force of a stiff bond. */
static const double CLASHING_FORCE = 5e4;

/* In nm in one step: ten times a hydrogen's. */
static const double FLYING_MOVE = 0.05;

/* Until then, the input is a likelier cause than the time step. */
enum { FIRST_STEPS = 3 };

static void screen(tes_simulation *sim, tes_suspect_args args, double tally[TES_TALLIES])
{
    tes_tally_all(&sim->local, TES_PASS_suspect, &args, sim->local.owned, tally);
}

static tes_evidence examine_worst(tes_simulation *sim, double dt, int64_t group)
{
    double tally[TES_TALLIES];
    screen(sim, (tes_suspect_args){dt, 0, group}, tally);
    screen(sim, (tes_suspect_args){dt, tally[TES_WORST_SUSPECT], group}, tally);
    return tes_gather_evidence(sim, (int64_t)tally[TES_NAMED_SUSPECT] - 1);
}

static void name_atoms(const tes_clue *clue, tes_error *err)
{
    tes_error_add(err, clue->atoms == 1 ? "particle" : "particles");
    for (int a = 0; a < clue->atoms; a++)
        tes_error_add(err, "%s %" PRId64,
                      a == 0                ? ""
                      : a + 1 < clue->atoms ? ","
                                            : " and",
                      clue->id[a]);
}

static void name_strain(const tes_model *model, const tes_clue *clue, tes_error *err)
{
    name_atoms(clue, err);
    if (clue->is_pair)
        tes_error_add(err, " overlap, at %.3g nm", clue->span);
    else
        tes_error_add(err, " %s term of the %s", clue->atoms == 1 ? "strains its" : "strain their",
                      model->forces[clue->origin].type);
}

static bool is_undefined(const tes_model *model, const tes_clue *clue)
{
    return isinf(clue->force) && !(clue->is_pair && clue->span == 0) &&
           strncmp(model->forces[clue->origin].type, "Custom", 6) == 0;
}

static void name_cause(const tes_simulation *sim, const tes_evidence *e, tes_error *err)
{
    const tes_parcel *suspect = &e->witness[e->suspect];
    const bool is_early = sim->steps < FIRST_STEPS;
    const bool is_strained = e->clue[0].force > CLASHING_FORCE;
    char why[256];
    const bool is_hasty =
        sim->pace.dt > 0 &&
        tes_step_is_too_long(&sim->model.tempo, &sim->integrator, why, sizeof why);
    if (sim->steps == 0 && !is_hasty &&
        tes_length(suspect->velocity) * sim->pace.dt > FLYING_MOVE) {
        tes_error_add(err,
                      "particle %" PRId64 " starts at %.3g nm/ps; correct the State's velocities",
                      suspect->atom.id, tes_length(suspect->velocity));
    } else if (is_undefined(&sim->model, &e->clue[0])) {
        tes_error_add(err, "the expression of force %d (%s) has no finite value or slope for ",
                      e->clue[0].origin, sim->model.forces[e->clue[0].origin].name);
        name_atoms(&e->clue[0], err);
    } else if (is_hasty && !(is_early && is_strained)) {
        tes_error_add(err, "%s", why);
    } else if (is_strained) {
        name_strain(&sim->model, &e->clue[0], err);
        tes_error_add(err, is_early ? "; minimise the energy first"
                                    : "; check their parameters, minimise the energy first, or "
                                      "take a shorter time step");
    } else {
        tes_error_add(err, "the system is too hot for its time step; minimise the energy first, or "
                           "take a shorter one");
    }
}

static void list_evidence(const tes_simulation *sim, const tes_evidence *e, tes_error *err)
{
    const tes_parcel *suspect = &e->witness[e->suspect];
    tes_error_add(
        err,
        "\n  at step %" PRId64 ", particle %" PRId64
        " is at (%.3f, %.3f, %.3f) nm, with a speed of %.3g nm/ps and a force of %.3g kJ/mol/nm",
        tes_simulation_step(sim), suspect->atom.id, suspect->position.x, suspect->position.y,
        suspect->position.z, tes_length(suspect->velocity), tes_length(e->force[e->suspect]));
    if (e->clue[0].atoms == 0) return;
    tes_error_add(err, "\n  the largest terms on particle%s", e->witnesses > 1 ? "s" : "");
    for (int k = 0; k < e->witnesses; k++)
        tes_error_add(err, "%s %" PRId64, k ? "," : "", e->witness[k].atom.id);
    tes_error_add(err, ":");
    for (const tes_clue *clue = e->clue; clue < e->clue + TES_CLUES && clue->atoms; clue++) {
        tes_error_add(err, "\n  %10.3g kJ/mol/nm  force %d (%s), ", clue->force, clue->origin,
                      sim->model.forces[clue->origin].type);
        name_atoms(clue, err);
        if (clue->atoms == 2) tes_error_add(err, ", %.3g nm apart", clue->span);
    }
}

/* What the input calls a particle. Only rank 0 knows a script's ids. */
static int64_t id_of(const tes_simulation *sim, int64_t index)
{
    return sim->model.lammps ? tes_lammps_label_of(sim->model.lammps, index).id : index;
}

/* The thresholds above suit molecules, and mean nothing in a script's units. */
static void describe_in_script_terms(const tes_simulation *sim, const tes_evidence *e,
                                     tes_error *err)
{
    const tes_parcel *suspect = &e->witness[e->suspect];
    const tes_units units = tes_units_of(sim->model.units);
    const tes_dvec at =
        tes_add_scaled(sim->model.lammps->origin, 1 / units.length, suspect->position);
    tes_error_add(err,
                  "particles are too close, or too fast for the time step\n  at step %" PRId64
                  ", particle %" PRId64 " is at (%.6g, %.6g, %.6g) %s, with a speed of %.3g and a "
                  "force of %.3g",
                  tes_simulation_step(sim), id_of(sim, suspect->atom.id), at.x, at.y, at.z,
                  units.name.length, tes_length(suspect->velocity) / units.length,
                  tes_length(e->force[e->suspect]) * units.length);
}

static bool name_bad_contact(tes_simulation *sim, tes_error *err)
{
    int64_t id[2];
    const tes_contact_state state = tes_find_bad_contact(sim, id);
    if (state == TES_CONTACT_SOUND) return false;
    tes_error_add(err, "; particles %" PRId64 " and %" PRId64 " ", id_of(sim, id[0]),
                  id_of(sim, id[1]));
    if (state == TES_CONTACT_OVERLAPS)
        tes_error_add(err, "overlap so far that their energy has no meaning; %s",
                      sim->steps < FIRST_STEPS ? "move them apart" : "take a shorter time step");
    else
        tes_error_add(
            err, "have shapes or well depths whose sum is singular; make them less extreme%s",
            sim->backend->real_bytes == sizeof(float) ? ", or use --precision double" : "");
    return true;
}

static void name_suspect(tes_simulation *sim, int64_t group, tes_error *err)
{
    const int64_t coincident = tes_find_coincident(sim);
    const tes_evidence evidence = coincident >= 0 ? tes_gather_evidence(sim, coincident)
                                                  : examine_worst(sim, sim->pace.dt, group);
    tes_error_add(err, "; likely cause: ");
    if (sim->model.lammps) {
        describe_in_script_terms(sim, &evidence, err);
        return;
    }
    name_cause(sim, &evidence, err);
    list_evidence(sim, &evidence, err);
}

void tes_diagnose(tes_simulation *sim, int64_t group, tes_error *err)
{
    if (!name_bad_contact(sim, err)) name_suspect(sim, group, err);
    tes_broadcast(sim->comm, err, sizeof *err); /* Only rank 0 can put it in a script's terms. */
}

bool tes_simulation_find_clash(tes_simulation *sim, tes_error *finding)
{
    double tally[TES_TALLIES];
    screen(sim, (tes_suspect_args){0, CLASHING_FORCE, -1}, tally);
    if (tally[TES_SUSPECTS] == 0) return false;
    const tes_evidence evidence = examine_worst(sim, 0, -1);
    tes_error_set(finding, TES_OK,
                  "the force on %.0f particles is over %g kJ/mol/nm, and up to %.3g: ",
                  tally[TES_SUSPECTS], CLASHING_FORCE, tally[TES_WORST_SUSPECT]);
    name_strain(&sim->model, &evidence.clue[0], finding);
    tes_error_add(finding, "; minimise the energy first");
    return evidence.clue[0].atoms > 0;
}
