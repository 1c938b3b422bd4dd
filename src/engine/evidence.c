#include "engine/evidence.h"

#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "pass/terms.h"

enum { CHUNK = 1 << 14 };

/* A term with a witness among its atoms. */
typedef struct {
    int64_t type, id[TES_TERM_ATOMS];
} lead;

typedef struct {
    tes_simulation *sim;
    int64_t id;
    tes_evidence found;
    tes_interner partners; /* The ids in the leads. */

    tes_parcel *partner;
    double *work; /* For the formulae. */
} inquiry;

static void fetch(const tes_local *local, int first, int count, tes_parcel *parcels)
{
    tes_atom *atom = tes_allocate((size_t)count, sizeof *atom);
    tes_dvec *vector = tes_allocate(2 * (size_t)count, sizeof *vector);
    TES_COPY(local->backend, atom, local->view.atom + first, count);
    TES_COPY(local->backend, vector, local->view.position + first, count);
    TES_COPY(local->backend, vector + count, local->view.velocity + first,
             tes_min(count, local->owned - first));
    const tes_view view = {.atom = atom, .position = vector, .box = (tes_box *)&local->domain.box};
    for (int k = 0; k < count; k++)
        parcels[k] = (tes_parcel){atom[k], tes_true_position(&view, k), vector[count + k]};
    free(vector);
    free(atom);
}

static void visit_atoms(inquiry *q, void (*visit)(inquiry *, int, const tes_parcel *))
{
    const tes_local *local = &q->sim->local;
    tes_parcel *chunk = tes_allocate(CHUNK, sizeof *chunk);
    for (int first = 0; first < local->owned; first += CHUNK) {
        const int count = tes_min(CHUNK, local->owned - first);
        fetch(local, first, count, chunk);
        for (int k = 0; k < count; k++) visit(q, first + k, &chunk[k]);
    }
    free(chunk);
}

/* For data that one rank has, where the others hold zeros. */
static void pool(const inquiry *q, void *data, size_t bytes)
{
    MPI_Allreduce(MPI_IN_PLACE, data, (int)(bytes / sizeof(uint32_t)), MPI_UINT32_T, MPI_BOR,
                  q->sim->comm);
}

static void call_witnesses(inquiry *q, int index, const tes_parcel *parcel)
{
    if (parcel->atom.id != q->id) return;
    tes_local *local = &q->sim->local;
    const tes_pattern *pattern = &local->model->topology.pattern[parcel->atom.pattern];
    tes_evidence *e = &q->found;
    e->suspect = pattern->seat % TES_WITNESSES;
    e->witnesses = tes_min(pattern->convoy_size - pattern->seat + e->suspect, TES_WITNESSES);
    fetch(local, index - e->suspect, e->witnesses, e->witness);

    tes_sample forces[TES_WITNESSES], *staged = tes_scratch(local, sizeof forces);
    TES_EACH(local, sample, e->witnesses, .field = TES_FORCES, .first_atom = index - e->suspect,
             .sample = staged);
    TES_COPY(local->backend, &forces[0], staged, e->witnesses);
    for (int k = 0; k < e->witnesses; k++) e->force[k] = forces[k].value;
}

static bool is_witness(const tes_evidence *e, int64_t id)
{
    for (int k = 0; k < e->witnesses; k++)
        if (e->witness[k].atom.id == id) return true;
    return false;
}

static void weigh(tes_clue *kept, tes_clue clue)
{
    if (isnan(clue.force)) clue.force = INFINITY;
    int place = TES_CLUES;
    for (; place > 0 && clue.force > kept[place - 1].force; place--)
        if (place < TES_CLUES) kept[place] = kept[place - 1];
    if (place < TES_CLUES) kept[place] = clue;
}

static tes_nature nature_in(const tes_model *model, int layer, const tes_atom *atom)
{
    return layer ? model->topology.nature[(int64_t)(layer - 1) * model->patterns + atom->pattern]
                 : atom->nature;
}

static void weigh_custom_pairs(inquiry *q, const tes_layer *layer, const int casts[2], double r2,
                               tes_clue clue)
{
    const tes_formulae *formulae = &q->sim->model.formulae;
    double out[TES_PAIR_OUTPUTS];
    for (int k = 0; k < layer->formulae; k++) {
        const tes_pair_formula *pair = &formulae->pairs.at[layer->first_formula + k];
        if (!tes_pair_is_within(&pair->form, r2) ||
            !tes_run_pair(formulae, formulae->numbers.at, pair, casts, r2, 1 / clue.span, q->work,
                          out))
            continue;
        tes_finish_pair(&pair->form, r2, 1 / clue.span, 0, out);
        clue.force = isfinite(out[TES_PAIR_ENERGY]) ? fabs(out[TES_PAIR_FORCE]) * clue.span : NAN;
        clue.origin = pair->form.force;
        weigh(q->found.clue, clue);
    }
}

static void weigh_pair(inquiry *q, int layer, const tes_parcel *own, const tes_parcel *other)
{
    const tes_model *model = &q->sim->model;
    const tes_pair_rule *rule = &q->sim->layout.rule[layer];
    tes_topology topology = model->topology;
    topology.pattern += (int64_t)layer * model->patterns;
    const double r2 = tes_pair_distance_squared(
        tes_box_nearest(&model->box, tes_subtract(other->position, own->position), (int[3]){0}));
    if (r2 >= rule->split.cutoff_squared.wide ||
        tes_excludes(&topology, &own->atom, other->atom.id))
        return;

    const tes_nature a = nature_in(model, layer, &own->atom),
                     b = nature_in(model, layer, &other->atom);
    const double inv_r = 1 / sqrt(r2), depth = a.root_depth * b.root_depth;
    double f_over_r =
        tes_coulomb_force(&rule->split, rule->split.terms, r2, inv_r, a.charge * b.charge);
    if (depth != 0)
        f_over_r +=
            tes_lj_pair_force(&rule->lj, (int)rule->lj.form, r2, inv_r, a.half_sigma + b.half_sigma,
                              depth, tes_lj_c6(a.half_sigma, b.half_sigma, depth));
    const tes_clue clue = {
        fabs(f_over_r) / inv_r,        sqrt(r2), model->layer[layer].settings.force, true, 2,
        {own->atom.id, other->atom.id}};
    weigh(q->found.clue, clue);
    const int casts[] = {topology.pattern[own->atom.pattern].role.cast,
                         topology.pattern[other->atom.pattern].role.cast};
    weigh_custom_pairs(q, &model->layer[layer], casts, r2, clue);
}

static void question(inquiry *q, TES_UNUSED int index, const tes_parcel *parcel)
{
    const tes_model *model = &q->sim->model;
    const int64_t id = parcel->atom.id;
    const int32_t number = tes_intern_find(&q->partners, &id, sizeof id);
    if (number >= 0) q->partner[number] = *parcel;
    const bool is_own = is_witness(&q->found, id);
    for (int k = 0; k < q->found.witnesses; k++)
        for (int layer = 0; layer < model->layers; layer++)
            if (!model->layer[layer].settings.no_direct &&
                (!is_own || q->found.witness[k].atom.id < id))
                weigh_pair(q, layer, &q->found.witness[k], parcel);
}

static void add_lead(inquiry *q, tes_interner *leads, const lead *l)
{
    const int size = tes_term_size(q->sim->model.topology.term_type[l->type].kind);
    bool concerns = false;
    for (int a = 0; a < size; a++) concerns |= is_witness(&q->found, l->id[a]);
    if (concerns) tes_intern(leads, l, sizeof *l);
    for (int a = 0; a < size && concerns; a++) tes_intern(&q->partners, &l->id[a], sizeof l->id[a]);
}

static void find_leads(inquiry *q, tes_interner *leads)
{
    const tes_model *model = &q->sim->model;
    const tes_topology *topology = &model->topology;
    for (const tes_parcel *w = q->found.witness; w < q->found.witness + q->found.witnesses; w++) {
        const tes_pattern *pattern = &topology->pattern[w->atom.pattern];
        for (int k = 0; k < pattern->memberships; k++) {
            const tes_membership *m = &topology->membership[pattern->first_membership + k];
            lead l = {.type = m->type};
            for (int a = 0; a < tes_term_size(topology->term_type[m->type].kind); a++)
                l.id[a] = w->atom.id + m->offset[a];
            if (m->set != TES_SET_LINKS && m->set != TES_SET_RIGID && m->set != TES_SET_MEMBERS &&
                m->set != TES_SET_FRAMES)
                add_lead(q, leads, &l);
        }
    }
    for (const tes_far_term *t = topology->far_term; t < topology->far_term + model->sizes.far_term;
         t++) {
        lead l = {.type = t->type};
        for (int a = 0; a < TES_RECORD_ATOMS; a++)
            l.id[a] = q->id - q->id % tes_model_atoms_per_copy(model) + topology->roll[t->place[a]];
        add_lead(q, leads, &l);
    }
}

static void find_custom_forces(const inquiry *q, const tes_term_type *type,
                               const tes_parcel *const *atom, tes_dvec *f)
{
    const tes_model *model = &q->sim->model;
    const int places = tes_term_size(type->kind);
    tes_dvec variables[3 + TES_TERM_ATOMS];
    memcpy(variables, tes_model_stated_box(model)->edge, sizeof model->box.edge);
    for (int a = 0; a < places; a++) variables[3 + a] = atom[a]->position;
    double out[TES_TERM_OUTPUTS];
    tes_run_term(&model->formulae, model->formulae.numbers.at, (int)type->parameter[0],
                 (int)type->parameter[1], (const double *)variables, q->work, out);
    memcpy(f, out + TES_TERM_FORCES, (size_t)places * sizeof *f);
    for (int a = 0; a < places && !isfinite(out[TES_TERM_ENERGY]); a++) f[a].x = INFINITY;
}

static void weigh_term(inquiry *q, const lead *l)
{
    tes_model *model = &q->sim->model;
    const tes_term_type *type = &model->topology.term_type[l->type];
    const tes_view view = {.box = &model->box};
    tes_clue clue = {.origin = type->force,
                     .is_pair = type->kind == TES_TERM_EXCEPTION,
                     .atoms = tes_term_size(type->kind)};
    const tes_parcel *atom[TES_TERM_ATOMS];
    tes_dvec x[TES_TERM_ATOMS], f[TES_TERM_ATOMS] = {{0}};
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        clue.id[a] = l->id[a < clue.atoms ? a : 0];
        atom[a] = &q->partner[tes_intern_find(&q->partners, &clue.id[a], sizeof clue.id[a])];
        x[a] = tes_subtract(atom[a]->position, atom[0]->position);
    }
    tes_image_term(&view, type, clue.atoms, x);
    clue.span = tes_length(x[1]);
    const double charge[] = {nature_in(model, type->layer, &atom[0]->atom).charge,
                             nature_in(model, type->layer, &atom[1]->atom).charge};
    if (type->kind >= TES_TERM_CUSTOM)
        find_custom_forces(q, type, atom, f);
    else if (type->kind == TES_TERM_MAP)
        tes_map(x, model->topology.map_node + (int)type->parameter[0], (int)type->parameter[1], f);
    else
        tes_term_forces(&view, &q->sim->layout.rule[type->layer], type, 0, 0, x, charge, 0, f);
    for (int a = 0; a < clue.atoms; a++)
        if (is_witness(&q->found, clue.id[a]) && !(tes_length(f[a]) <= clue.force))
            clue.force = tes_length(f[a]);
    weigh(q->found.clue, clue);
}

static void pool_pairs(inquiry *q)
{
    const int clues = TES_CLUES * tes_rank_count(q->sim->comm);
    tes_clue *all = tes_allocate((size_t)clues, sizeof *all), *own = q->found.clue;
    MPI_Allgather(own, sizeof q->found.clue, MPI_BYTE, all, sizeof q->found.clue, MPI_BYTE,
                  q->sim->comm);
    memset(own, 0, sizeof q->found.clue);
    for (int k = 0; k < clues; k++) weigh(own, all[k]);
    free(all);
}

tes_evidence tes_gather_evidence(tes_simulation *sim, int64_t id)
{
    inquiry q = {.sim = sim,
                 .id = id,
                 .work = tes_allocate((size_t)sim->model.formulae.longest, sizeof(double))};
    visit_atoms(&q, call_witnesses);
    pool(&q, &q.found, sizeof q.found);

    tes_interner leads = {0};
    find_leads(&q, &leads);
    const size_t partners = (size_t)q.partners.ends.count;
    q.partner = tes_allocate(partners, sizeof *q.partner);
    visit_atoms(&q, question);
    pool(&q, q.partner, partners * sizeof *q.partner);
    pool_pairs(&q);

    const int64_t count = leads.ends.count;
    lead *all = tes_interner_finish(&leads);
    for (int64_t k = 0; k < count; k++) weigh_term(&q, &all[k]);
    free(all);
    free(q.partner);
    free(q.work);
    free(tes_interner_finish(&q.partners));
    return q.found;
}

static bool interact(tes_simulation *sim, const tes_parcel *a, const tes_parcel *b)
{
    inquiry q = {.sim = sim,
                 .work = tes_allocate((size_t)sim->model.formulae.longest, sizeof(double))};
    for (int layer = 0; layer < sim->model.layers && a->atom.id != b->atom.id; layer++)
        if (!sim->model.layer[layer].settings.no_direct) weigh_pair(&q, layer, a, b);
    free(q.work);
    return q.found.clue[0].atoms > 0;
}

int64_t tes_find_coincident(tes_simulation *sim)
{
    enum { PLACES_PER_EDGE = 1 << 24 };
    const tes_local *local = &sim->local;
    const int count = local->owned + local->ghosts;
    tes_parcel *parcel = tes_allocate((size_t)count, sizeof *parcel);
    int32_t *last_at = tes_allocate((size_t)count, sizeof *last_at);
    fetch(local, 0, count, parcel);
    tes_interner places = {0};
    int64_t id = -1;
    for (int k = 0; k < count; k++) {
        int32_t place[3];
        for (int axis = 0; axis < 3; axis++)
            place[axis] =
                (int32_t)(llrint(tes_box_fraction(&sim->model.box, axis, parcel[k].position) *
                                 (double)PLACES_PER_EDGE) &
                          (PLACES_PER_EDGE - 1));
        int32_t *last = &last_at[tes_intern(&places, place, sizeof place)];
        if (*last && parcel[k].atom.id > id && interact(sim, &parcel[k], &parcel[*last - 1]))
            id = parcel[k].atom.id;
        *last = k + 1;
    }
    free(tes_interner_finish(&places));
    free(last_at);
    free(parcel);
    MPI_Allreduce(MPI_IN_PLACE, &id, 1, MPI_INT64_T, MPI_MAX, sim->comm);
    return id;
}
