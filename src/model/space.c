/* This file's messages can speak of nm, since the LAMMPS reader makes the same checks first. */
#include "model/space.h"

#include <stdlib.h>
#include <string.h>

#include "model/topology/typing.h"
#include "system/custom_input.h"

/* Atom ids share a 64-bit sort key with a tile number. */
static const double MOST_ATOMS = 1e10;

/* In nm: more than two atoms can close in or part between repartitions. */
static const double OPEN_MARGIN = 1.2;

/* What has to grow with the atoms' bounds does so by this much more. */
static const double HEADROOM = 1.1;

/* Every pair is listed, so memory grows with the square of the count. */
enum { MOST_ATOMS_WITHOUT_CUTOFF = 100000 };

/* The pair search visits every image that a group of constrained atoms can reach. */
static const double MOST_WIDTHS_IN_CONSTRAINT = 20;

/* In nm. Boxes may grow in proportion to cutoffs past this. */
static const double LONGEST_MOLECULAR_CUTOFF = 25;

double tes_model_longest_edge(const tes_model *model)
{
    return fmin(TES_LONGEST_EDGE * fmax(1, tes_model_cutoff(model) / LONGEST_MOLECULAR_CUTOFF),
                TES_LONGEST_LENGTH);
}

/* Only a range that needs double precision widens the buffers, so that they use up none of mixed
 * precision's range. */
double tes_choose_buffer_scale(const tes_model *model)
{
    const double range = fmax(tes_model_halo_cutoff(model), model->longest_term / 3);
    return range > TES_LONGEST_MIXED_CUTOFF ? fmin(model->structure.length, range / 4) : 1;
}

static double open_margin_of(const tes_model *model)
{
    return OPEN_MARGIN * fmax(model->buffer_scale, 1);
}

bool tes_has_nonperiodic_pairs(const tes_system *system, const tes_model *model, int64_t atom)
{
    for (int k = 0; k < model->nb_sets; k++) {
        const tes_nonbonded *settings = &model->nb_set[k].settings;
        if (!tes_nb_set_ignores_box(model, k) || settings->no_direct) continue;
        if (k < model->nonbonded_forces || settings->has_multipass ||
            system->nb_indices[k][atom].wants_lj)
            return true;
    }
    return false;
}

static tes_status check_nonperiodic_nb_set(const tes_system *system, const tes_model *model,
                                           int nb_set, tes_error *err)
{
    const tes_nb_set *own = &model->nb_set[nb_set];
    const int64_t line = system->forces.at[own->settings.force].line;
    if (tes_model_copy_count(model) > 1)
        return TES_FAIL(err, TES_EINPUT,
                        "--replicate cannot tile a nonbonded force that is not periodic");
    if (!model->is_open && model->ellipsoids.exists && model->ellipsoids.nb_set == nb_set)
        return TES_FAIL_AT(
            system, line, "%s",
            "a GayBerneForce that is not periodic is not supported beside a periodic "
            "force or a barostat; use CutoffPeriodic");
    int64_t atoms = 0;
    for (int64_t i = 0; i < system->particles.count; i++)
        atoms += model->is_open || tes_has_nonperiodic_pairs(system, model, i);
    if (own->settings.cutoff < own->stated_cutoff && atoms > MOST_ATOMS_WITHOUT_CUTOFF)
        return TES_FAIL_AT(system, line,
                           "NoCutoff, or a cutoff beyond every distance, takes at most %d "
                           "particles; use CutoffNonPeriodic with a short cutoff",
                           MOST_ATOMS_WITHOUT_CUTOFF);
    return TES_OK;
}

static tes_status check_cutoff(const tes_input *input, const tes_model *model, int force,
                               double cutoff, tes_error *err)
{
    if (2 * cutoff <= tes_box_width(&model->box)) return TES_OK;
    return TES_FAIL_AT(&input->system, input->system.forces.at[force].line,
                       "the cutoff of %g nm is over half the box in %s, which is %g nm across; use "
                       "a shorter cutoff or a larger box",
                       cutoff, input->state.path, tes_box_width(&model->box));
}

static tes_status check_nb_set(const tes_input *input, const tes_model *model, int nb_set,
                               tes_error *err)
{
    const tes_system *system = &input->system;
    const tes_nonbonded *settings = &model->nb_set[nb_set].settings;
    const int64_t line = system->forces.at[settings->force].line;
    if (settings->method < TES_CUTOFF_PERIODIC)
        return check_nonperiodic_nb_set(system, model, nb_set, err);
    TES_TRY(check_cutoff(input, model, settings->force, settings->cutoff, err));
    if (settings->method == TES_EWALD &&
        (!tes_box_is_rectangular(&model->box) || system->controls.barostat.kind == TES_FLEXIBLE))
        return TES_FAIL_AT(system, line, "%s",
                           "the method Ewald needs a box that is and stays rectangular; use PME");
    return TES_OK;
}

static bool crosses_the_box(const tes_state *state, const tes_input_term *term)
{
    for (int a = 1; a < tes_term_size(term->type.kind); a++) {
        int edges[3];
        tes_box_nearest(&state->box,
                        tes_subtract(state->positions.at[term->atom[a]],
                                     state->positions.at[term->atom[a - 1]]),
                        edges);
        if (edges[0] || edges[1] || edges[2]) return true;
    }
    return false;
}

static tes_status check_terms_and_sites(const tes_input *input, const tes_model *model,
                                        tes_error *err)
{
    const tes_system *system = &input->system;
    const bool tiled = tes_model_copy_count(model) > 1;
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.periodic && tiled && crosses_the_box(&input->state, term))
            return TES_FAIL_AT(system, term->line, "%s",
                               "--replicate cannot tile this periodic term, which crosses the box");
    }
    for (int64_t k = 0; k < system->constraints.count && !model->is_open; k++) {
        const tes_input_constraint *constraint = &system->constraints.at[k];
        if (constraint->length > MOST_WIDTHS_IN_CONSTRAINT * tes_box_width(&model->box))
            return TES_FAIL_AT(
                system, constraint->line,
                "a constraint of %g nm is past the limit of %g times the box's width",
                constraint->length, MOST_WIDTHS_IN_CONSTRAINT);
    }
    for (int64_t i = 0; i < system->particles.count; i++) {
        const tes_input_particle *particle = &system->particles.at[i];
        const int kind = particle->site ? system->sites.at[particle->site].kind : TES_SITE_AVERAGE;
        if (kind >= TES_SITE_SYMMETRY && tiled)
            return TES_FAIL_AT(system, particle->line, "%s",
                               "--replicate cannot tile a SymmetrySite");
        if (kind == TES_SITE_CRYSTAL && system->controls.barostat.kind == TES_FLEXIBLE)
            return TES_FAIL_AT(system, particle->line, "%s",
                               "useBoxVectors is not supported with a MonteCarloFlexibleBarostat");
    }
    return TES_OK;
}

static tes_status check_space(const tes_input *input, const tes_model *model, tes_error *err)
{
    for (int k = 0; k < model->nb_sets; k++) TES_TRY(check_nb_set(input, model, k, err));
    for (int64_t k = 0; k < model->formulae.many_body.forces.count; k++) {
        const tes_many_body_force *force = &model->formulae.many_body.forces.at[k];
        if (force->form.is_periodic)
            TES_TRY(check_cutoff(input, model, force->force, force->cutoff, err));
    }
    const tes_barostat *barostat = &input->system.controls.barostat;
    if (model->is_open && barostat->kind != TES_NO_BAROSTAT)
        return TES_FAIL_AT(&input->system, barostat->line, "%s",
                           "a barostat needs a periodic box, but no force of this System uses one");
    const double limit = tes_model_longest_edge(model);
    if (tes_box_longest_edge(&model->box) <= limit) return check_terms_and_sites(input, model, err);
    if (model->is_open)
        return TES_FAIL_AT(
            &input->state, input->state.positions_line,
            "the particles are spread too far for a box of %g nm, which is the limit", limit);
    if (tes_model_copy_count(model) > 1)
        return TES_FAIL(err, TES_EINPUT,
                        "--replicate makes a box of over %g nm, which is the limit", limit);
    return TES_FAIL(
        err, TES_EINPUT,
        "%s: the box has an edge of over %g nm, which is the limit with a cutoff of %g nm",
        input->state.path, limit, tes_model_cutoff(model));
}

static bool has_periodic_custom(const tes_system *system)
{
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        const tes_custom *custom = &system->custom_forces.at[k];
        if (custom->periodic ||
            (custom->kind == TES_CUSTOM_EXTERNAL && strstr(custom->expression, "periodicdistance")))
            return true;
    }
    return false;
}

/* Expressions find their images in the State's box even in an open system, unless that changes. */
static bool needs_box(const tes_system *system)
{
    bool needs = system->controls.barostat.kind != TES_NO_BAROSTAT &&
                 (system->nb_sets == 0 || has_periodic_custom(system));
    for (int k = 0; k < system->nb_sets; k++)
        needs |= system->nonbonded[k].method >= TES_CUTOFF_PERIODIC;
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        const tes_custom *custom = &system->custom_forces.at[k];
        needs |= custom->periodic &&
                 (custom->kind == TES_CUSTOM_PAIR_TERMS || custom->kind == TES_CUSTOM_VOLUME ||
                  tes_is_many_body(custom->kind));
    }
    for (int64_t k = 0; k < system->terms.count; k++) needs |= system->terms.at[k].type.periodic;
    for (int64_t k = 0; k < system->sites.count; k++)
        needs |= system->sites.at[k].kind == TES_SITE_CRYSTAL;
    return needs;
}

/* A coarse-grained System without nonbonded forces tends to keep OpenMM's default box of 2 nm,
 * and the halo would then hold many images of each atom. */
static bool dwarfs_box(const tes_input *input)
{
    static const double MOST_WIDTHS = 10;
    const tes_system *system = &input->system;
    const double width = tes_box_width(&input->state.box);
    for (int64_t k = 0; k < system->constraints.count; k++)
        if (system->constraints.at[k].length > width) return true;
    for (int64_t k = 0; k < system->terms.count; k++)
        if (tes_term_span(&input->state, &system->terms.at[k]) > MOST_WIDTHS * width) return true;
    return false;
}

static tes_box replicated(const tes_box *box, const int copies[3])
{
    return tes_box_reduced(tes_box_stretched(box, copies[0], copies[1], copies[2]));
}

tes_dvec tes_size_of_bounds(const tes_dvec *positions, int64_t count)
{
    if (count == 0) return (tes_dvec){0, 0, 0};
    tes_dvec low = positions[0], high = low;
    for (const tes_dvec *x = positions; x < positions + count; x++) {
        low = (tes_dvec){fmin(low.x, x->x), fmin(low.y, x->y), fmin(low.z, x->z)};
        high = (tes_dvec){fmax(high.x, x->x), fmax(high.y, x->y), fmax(high.z, x->z)};
    }
    return tes_subtract(high, low);
}

static void cover_nonperiodic_pairs(const tes_input *input, tes_model *model)
{
    tes_vectors positions = {0};
    for (int64_t i = 0; i < input->system.particles.count; i++)
        if (tes_has_nonperiodic_pairs(&input->system, model, i))
            TES_APPEND(positions, input->state.positions.at[i]);
    tes_model_cover(model, tes_size_of_bounds(positions.at, positions.count));
    free(positions.at);
}

static void multiply_mesh(tes_pinned_mesh *mesh, const int copies[3])
{
    for (int axis = 0; axis < 3; axis++)
        mesh->size[axis] = (int)fmin((double)mesh->size[axis] * copies[axis], INT32_MAX);
}

tes_status tes_set_up_space(tes_input *input, const int copies[3], tes_model *model, tes_error *err)
{
    const tes_system *system = &input->system;
    if ((double)tes_system_atoms(system) * copies[0] * copies[1] * copies[2] > MOST_ATOMS)
        return TES_FAIL(err, TES_EINPUT, "--replicate makes over %g atoms, which is the limit",
                        MOST_ATOMS);
    memcpy(model->copies, copies, sizeof model->copies);
    model->atoms = tes_system_atoms(system) * tes_model_copy_count(model);
    model->tile = input->state.box;
    model->default_box = replicated(&system->box, copies);
    model->nb_sets = system->nb_sets;
    for (int k = 0; k < model->nb_sets; k++) {
        tes_nonbonded *settings = &model->nb_set[k].settings;
        *settings = system->nonbonded[k];
        multiply_mesh(&settings->mesh, copies);
        multiply_mesh(&settings->lj_mesh, copies);
        model->nb_set[k].stated_cutoff =
            settings->method == TES_NO_CUTOFF ? INFINITY : settings->cutoff;
        if (settings->method < TES_CUTOFF_PERIODIC) settings->cutoff = 0;
    }
    model->is_open =
        !needs_box(system) &&
        (model->nb_sets > 0 || (tes_model_copy_count(model) == 1 && dwarfs_box(input)));
    if (model->is_open) {
        const tes_vectors *positions = &input->state.positions;
        tes_model_enclose(model, tes_size_of_bounds(positions->at, positions->count));
        input->state.box = model->box;
    } else {
        model->box = replicated(&input->state.box, copies);
        cover_nonperiodic_pairs(input, model);
    }
    return check_space(input, model, err);
}

bool tes_model_cover(tes_model *model, tes_dvec extent)
{
    const tes_atm *atm = &model->formulae.atm;
    const double undisplaced = tes_length(extent) + open_margin_of(model);
    bool changed = false;
    for (tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets; nb_set++) {
        const double diameter = atm->has_solvent && nb_set->gb.exists
                                    ? tes_displaced_diameter(atm, undisplaced)
                                    : undisplaced;
        if (nb_set->settings.cutoff >= fmin(diameter, nb_set->stated_cutoff)) continue;
        nb_set->settings.cutoff = fmin(HEADROOM * diameter, nb_set->stated_cutoff);
        changed = true;
    }
    return changed;
}

bool tes_model_enclose(tes_model *model, tes_dvec extent)
{
    bool changed = tes_model_cover(model, extent);
    const double cutoff = tes_model_cutoff(model);
    double edge[3];
    for (int axis = 0; axis < 3; axis++) {
        const double needed = tes_component(extent, axis) + cutoff + open_margin_of(model);
        edge[axis] = tes_component(model->box.edge[axis], axis);
        if (edge[axis] >= needed) continue;
        edge[axis] = HEADROOM * needed;
        changed = true;
    }
    model->box =
        tes_box_of((tes_dvec){edge[0], 0, 0}, (tes_dvec){0, edge[1], 0}, (tes_dvec){0, 0, edge[2]});
    return changed;
}
