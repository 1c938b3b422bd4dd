/* These messages can speak of nm, since the LAMMPS reader makes the same checks first. */
#include "model/space.h"

#include <string.h>

/* Atom ids share a 64-bit sort key with a tile number. */
static const double MOST_ATOMS = 1e10;

/* In nm: more than two atoms can close in or part between repartitions. */
static const double OPEN_SLACK = 1.2;

/* Every pair is listed, so memory grows with the square of this. */
enum { MOST_ATOMS_WITHOUT_CUTOFF = 100000 };

static tes_status check_layer(const tes_input *input, const tes_model *model,
                              const tes_nonbonded *settings, tes_error *err)
{
    const tes_system *system = &input->system;
    const int64_t line = system->forces.at[settings->force].line;
    if (settings->method == TES_NO_CUTOFF && model->atoms > MOST_ATOMS_WITHOUT_CUTOFF)
        return TES_FAIL_AT(system, line,
                           "NoCutoff takes at most %d particles; use CutoffNonPeriodic",
                           MOST_ATOMS_WITHOUT_CUTOFF);
    if (settings->method < TES_CUTOFF_PERIODIC) return TES_OK;
    if (model->is_open)
        return TES_FAIL_AT(
            system, line, "%s",
            "a periodic nonbonded force beside one that is not periodic is not supported");
    if (2 * settings->cutoff > tes_box_width(&model->box))
        return TES_FAIL_AT(
            system, line,
            "the cutoff of %g nm is over half the box in %s, which is %g nm across; use "
            "a shorter cutoff or a larger box",
            settings->cutoff, input->state.path, tes_box_width(&model->box));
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

/* What ties a System to its box. */
static tes_status check_ties(const tes_input *input, const tes_model *model, tes_error *err)
{
    static const char OPEN[] =
        "needs a periodic box, which is not supported beside a nonbonded force that has none";
    const tes_system *system = &input->system;
    const tes_barostat *barostat = &system->controls.barostat;
    const bool tiled = tes_model_copy_count(model) > 1;
    if (model->is_open && barostat->kind != TES_NO_BAROSTAT)
        return TES_FAIL_AT(system, barostat->line, "a barostat %s", OPEN);
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.periodic && model->is_open)
            return TES_FAIL_AT(system, term->line, "usesPeriodic %s", OPEN);
        if (term->type.periodic && tiled && crosses_the_box(&input->state, term))
            return TES_FAIL_AT(system, term->line, "%s",
                               "--replicate cannot tile this periodic term, which crosses the box");
    }
    for (int64_t i = 0; i < system->particles.count; i++) {
        const tes_input_particle *particle = &system->particles.at[i];
        const int kind = particle->site ? system->sites.at[particle->site].kind : TES_SITE_AVERAGE;
        if (kind >= TES_SITE_SYMMETRY && tiled)
            return TES_FAIL_AT(system, particle->line, "%s",
                               "--replicate cannot tile a SymmetrySite");
        if (kind == TES_SITE_CRYSTAL && model->is_open)
            return TES_FAIL_AT(system, particle->line, "useBoxVectors %s", OPEN);
        if (kind == TES_SITE_CRYSTAL && barostat->kind == TES_FLEXIBLE)
            return TES_FAIL_AT(system, particle->line, "%s",
                               "useBoxVectors is not supported with a MonteCarloFlexibleBarostat");
    }
    return TES_OK;
}

static tes_status check_space(const tes_input *input, const tes_model *model, tes_error *err)
{
    if (model->is_open && tes_model_copy_count(model) > 1)
        return TES_FAIL(err, TES_EINPUT,
                        "--replicate cannot tile a nonbonded force that is not periodic");
    const bool is_too_long = tes_box_longest_edge(&model->box) > TES_LONGEST_EDGE;
    if (is_too_long && model->is_open)
        return TES_FAIL_AT(
            &input->state, input->state.positions_line,
            "the particles are spread too far for a box of %g nm, which is the limit",
            TES_LONGEST_EDGE);
    if (is_too_long && tes_model_copy_count(model) > 1)
        return TES_FAIL(err, TES_EINPUT,
                        "--replicate makes a box of over %g nm, which is the limit",
                        TES_LONGEST_EDGE);
    for (int k = 0; k < model->layers; k++)
        TES_TRY(check_layer(input, model, &model->layer[k].settings, err));
    return check_ties(input, model, err);
}

static tes_box replicated(const tes_box *box, const int copies[3])
{
    return tes_box_reduced(tes_box_stretched(box, copies[0], copies[1], copies[2]));
}

static tes_dvec extent_of(const tes_vectors *positions)
{
    tes_dvec low = positions->at[0], high = low;
    for (const tes_dvec *x = positions->at; x < positions->at + positions->count; x++) {
        low = (tes_dvec){fmin(low.x, x->x), fmin(low.y, x->y), fmin(low.z, x->z)};
        high = (tes_dvec){fmax(high.x, x->x), fmax(high.y, x->y), fmax(high.z, x->z)};
    }
    return tes_subtract(high, low);
}

static void multiply_mesh(tes_pinned_mesh *mesh, const int copies[3])
{
    for (int axis = 0; axis < 3; axis++)
        mesh->size[axis] = (int)fmin((double)mesh->size[axis] * copies[axis], INT32_MAX);
}

tes_status tes_lay_out_space(tes_input *input, const int copies[3], tes_model *model,
                             tes_error *err)
{
    const tes_system *system = &input->system;
    if ((double)system->particles.count * copies[0] * copies[1] * copies[2] > MOST_ATOMS)
        return TES_FAIL(err, TES_EINPUT, "--replicate makes over %g atoms, which is the limit",
                        MOST_ATOMS);
    memcpy(model->copies, copies, sizeof model->copies);
    model->atoms = system->particles.count * tes_model_copy_count(model);
    model->tile = input->state.box;
    model->default_box = replicated(&system->box, copies);
    model->layers = system->layers;
    for (int k = 0; k < model->layers; k++) {
        tes_nonbonded *settings = &model->layer[k].settings;
        *settings = system->nonbonded[k];
        multiply_mesh(&settings->mesh, copies);
        multiply_mesh(&settings->lj_mesh, copies);
        model->is_open |= settings->method < TES_CUTOFF_PERIODIC;
        if (settings->method == TES_NO_CUTOFF) settings->cutoff = 0;
    }
    if (model->is_open) {
        tes_model_enclose(model, extent_of(&input->state.positions));
        input->state.box = model->box;
    } else {
        model->box = replicated(&input->state.box, copies);
    }
    return check_space(input, model, err);
}

bool tes_model_enclose(tes_model *model, tes_dvec extent)
{
    static const double HEADROOM = 1.1;
    const double diameter = tes_length(extent) + OPEN_SLACK;
    double cutoff = 0;
    bool changed = false;
    for (tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++) {
        if (layer->settings.method == TES_NO_CUTOFF && layer->settings.cutoff < diameter) {
            layer->settings.cutoff = HEADROOM * diameter;
            changed = true;
        }
        cutoff = fmax(cutoff, layer->settings.cutoff);
    }
    double edge[3];
    for (int axis = 0; axis < 3; axis++) {
        const double needed = tes_component(extent, axis) + cutoff + OPEN_SLACK;
        edge[axis] = tes_component(model->box.edge[axis], axis);
        if (edge[axis] >= needed) continue;
        edge[axis] = HEADROOM * needed;
        changed = true;
    }
    model->box =
        tes_box_of((tes_dvec){edge[0], 0, 0}, (tes_dvec){0, edge[1], 0}, (tes_dvec){0, 0, edge[2]});
    return changed;
}
