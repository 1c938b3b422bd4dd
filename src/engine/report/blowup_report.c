#include "engine/report/blowup_report.h"

#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "engine/parts.h"
#include "kernels/pass/terms.h"

enum { CHUNK = 1 << 14 };

/* A bonded term that acts on one of the report's nearby atoms. */
typedef struct {
    int64_t type, id[TES_TERM_ATOMS];
} nearby_term;

typedef struct {
    tes_simulation *sim;
    int64_t id;
    tes_blowup_report found;
    tes_interner partners; /* The ids in the nearby terms. */

    tes_atom_record *partner;
    double *work; /* For the formulae. */
} report_builder;

static void fetch(const tes_local *local, int first, int count, tes_atom_record *atom_records)
{
    tes_atom *atom = tes_allocate((size_t)count, sizeof *atom);
    tes_dvec *vector = tes_allocate(2 * (size_t)count, sizeof *vector);
    TES_COPY(local->backend, atom, local->view.atom + first, count);
    TES_COPY(local->backend, vector, local->view.position + first, count);
    TES_COPY(local->backend, vector + count, local->view.velocity + first,
             tes_min(count, local->owned - first));
    const tes_view view = {.atom = atom, .position = vector, .box = (tes_box *)&local->domain.box};
    for (int k = 0; k < count; k++)
        atom_records[k] =
            (tes_atom_record){atom[k], tes_true_position(&view, k), vector[count + k]};
    free(vector);
    free(atom);
}

static void visit_atoms(report_builder *builder,
                        void (*visit)(report_builder *, int, const tes_atom_record *))
{
    const tes_local *local = &builder->sim->partition.local;
    tes_atom_record *chunk = tes_allocate(CHUNK, sizeof *chunk);
    for (int first = 0; first < local->owned; first += CHUNK) {
        const int count = tes_min(CHUNK, local->owned - first);
        fetch(local, first, count, chunk);
        for (int k = 0; k < count; k++) visit(builder, first + k, &chunk[k]);
    }
    free(chunk);
}

/* Gives all ranks the data that one rank has, where the others hold zeros. */
static void merge_over_ranks(const report_builder *builder, void *data, size_t bytes)
{
    MPI_Allreduce(MPI_IN_PLACE, data, (int)(bytes / sizeof(uint32_t)), MPI_UINT32_T, MPI_BOR,
                  builder->sim->comm);
}

static void gather_nearby_atoms(report_builder *builder, int index,
                                const tes_atom_record *atom_record)
{
    if (atom_record->atom.id != builder->id) return;
    tes_local *local = &builder->sim->partition.local;
    const tes_pattern *pattern = &local->model->topology.pattern[atom_record->atom.pattern];
    tes_blowup_report *report = &builder->found;
    report->worst_atom = pattern->migration_index % TES_NEARBY_ATOMS;
    report->nearby_atoms = tes_min(
        pattern->migration_size - pattern->migration_index + report->worst_atom, TES_NEARBY_ATOMS);
    fetch(local, index - report->worst_atom, report->nearby_atoms, report->nearby_atom);

    tes_sample forces[TES_NEARBY_ATOMS], *staged = tes_scratch(local, sizeof forces);
    TES_EACH(local, sample, report->nearby_atoms, .field = TES_FORCES,
             .first_atom = index - report->worst_atom, .sample = staged);
    TES_COPY(local->backend, &forces[0], staged, report->nearby_atoms);
    for (int k = 0; k < report->nearby_atoms; k++) report->force[k] = forces[k].value;
}

static bool is_nearby_atom(const tes_blowup_report *report, int64_t id)
{
    for (int k = 0; k < report->nearby_atoms; k++)
        if (report->nearby_atom[k].atom.id == id) return true;
    return false;
}

static void weigh(tes_large_term *kept, tes_large_term large_term)
{
    if (isnan(large_term.force)) large_term.force = INFINITY;
    int place = TES_LARGE_TERMS;
    for (; place > 0 && large_term.force > kept[place - 1].force; place--)
        if (place < TES_LARGE_TERMS) kept[place] = kept[place - 1];
    if (place < TES_LARGE_TERMS) kept[place] = large_term;
}

static tes_nb_params nb_params_in(const tes_model *model, int nb_set, const tes_atom *atom)
{
    return nb_set
               ? model->topology.nb_params[(int64_t)(nb_set - 1) * model->patterns + atom->pattern]
               : atom->nb_params;
}

static void weigh_custom_pairs(report_builder *builder, const tes_nb_set *nb_set,
                               const int custom_types[2], double r2, tes_large_term large_term)
{
    const tes_formulae *formulae = &builder->sim->model.formulae;
    double out[TES_PAIR_OUTPUTS];
    for (int k = 0; k < nb_set->formulae; k++) {
        const tes_pair_formula *pair = &formulae->pairs.at[nb_set->first_formula + k];
        if (!tes_pair_is_within(&pair->descriptor, r2) ||
            !tes_run_pair(formulae, formulae->params.at, pair, custom_types, r2,
                          1 / large_term.distance, builder->work, out))
            continue;
        tes_finish_pair(&pair->descriptor, r2, 1 / large_term.distance, 0, out);
        large_term.force =
            isfinite(out[TES_PAIR_ENERGY]) ? fabs(out[TES_PAIR_FORCE]) * large_term.distance : NAN;
        large_term.force_index = pair->descriptor.force;
        weigh(builder->found.large_term, large_term);
    }
}

static void weigh_pair(report_builder *builder, int nb_set, const tes_atom_record *own,
                       const tes_atom_record *other)
{
    const tes_model *model = &builder->sim->model;
    const tes_pair_rule *rule = &builder->sim->plan.rule[nb_set];
    tes_topology topology = model->topology;
    topology.pattern += (int64_t)nb_set * model->patterns;
    const tes_dvec apart = tes_subtract(other->position, own->position);
    const double r2 =
        tes_pair_distance_squared(model->nb_set[nb_set].settings.method < TES_CUTOFF_PERIODIC
                                      ? apart
                                      : tes_box_nearest(&model->box, apart, (int[3]){0}));
    if (r2 >= rule->cutoff_squared.wide || tes_excludes(&topology, &own->atom, other->atom.id))
        return;

    const tes_nb_params a = nb_params_in(model, nb_set, &own->atom),
                        b = nb_params_in(model, nb_set, &other->atom);
    const double inv_r = 1 / sqrt(r2), depth = a.root_depth * b.root_depth;
    double f_over_r = tes_coulomb_force(&rule->split, rule->split.terms, r2, inv_r,
                                        tes_acting_charges(rule, r2, a.charge * b.charge));
    if (depth != 0)
        f_over_r +=
            tes_lj_pair_force(&rule->lj, (int)rule->lj.form, r2, inv_r, a.half_sigma + b.half_sigma,
                              depth, tes_lj_c6(a.half_sigma, b.half_sigma, depth));
    const tes_large_term large_term = {
        fabs(f_over_r) / inv_r,        sqrt(r2), model->nb_set[nb_set].settings.force, true, 2,
        {own->atom.id, other->atom.id}};
    weigh(builder->found.large_term, large_term);
    const int custom_types[] = {topology.pattern[own->atom.pattern].nb_index.custom_type,
                                topology.pattern[other->atom.pattern].nb_index.custom_type};
    weigh_custom_pairs(builder, &model->nb_set[nb_set], custom_types, r2, large_term);
}

static void weigh_pairs_of(report_builder *builder, TES_UNUSED int index,
                           const tes_atom_record *atom_record)
{
    const tes_model *model = &builder->sim->model;
    const int64_t id = atom_record->atom.id;
    const int32_t number = tes_intern_find(&builder->partners, &id, sizeof id);
    if (number >= 0) builder->partner[number] = *atom_record;
    const bool is_own = is_nearby_atom(&builder->found, id);
    for (int k = 0; k < builder->found.nearby_atoms; k++)
        for (int nb_set = 0; nb_set < model->nb_sets; nb_set++)
            if (!model->nb_set[nb_set].settings.no_direct &&
                (!is_own || builder->found.nearby_atom[k].atom.id < id))
                weigh_pair(builder, nb_set, &builder->found.nearby_atom[k], atom_record);
}

static void add_nearby_term(report_builder *builder, tes_interner *terms, const nearby_term *term)
{
    const int size = tes_term_size(builder->sim->model.topology.term_type[term->type].kind);
    bool concerns = false;
    for (int a = 0; a < size; a++) concerns |= is_nearby_atom(&builder->found, term->id[a]);
    if (concerns) tes_intern(terms, term, sizeof *term);
    for (int a = 0; a < size && concerns; a++)
        tes_intern(&builder->partners, &term->id[a], sizeof term->id[a]);
}

static void find_nearby_terms(report_builder *builder, tes_interner *terms)
{
    const tes_model *model = &builder->sim->model;
    const tes_topology *topology = &model->topology;
    for (const tes_atom_record *nearby = builder->found.nearby_atom;
         nearby < builder->found.nearby_atom + builder->found.nearby_atoms; nearby++) {
        const tes_pattern *pattern = &topology->pattern[nearby->atom.pattern];
        for (int k = 0; k < pattern->memberships; k++) {
            const tes_membership *m = &topology->membership[pattern->first_membership + k];
            nearby_term term = {.type = m->type};
            for (int a = 0; a < tes_term_size(topology->term_type[m->type].kind); a++)
                term.id[a] = nearby->atom.id + m->offset[a];
            if (m->set != TES_SET_CONSTRAINED && m->set != TES_SET_MEMBERS &&
                m->set != TES_SET_FRAMES)
                add_nearby_term(builder, terms, &term);
        }
    }
    for (const tes_far_term *t = topology->far_term; t < topology->far_term + model->sizes.far_term;
         t++) {
        nearby_term term = {.type = t->type};
        for (int a = 0; a < TES_RECORD_ATOMS; a++)
            term.id[a] = builder->id - builder->id % tes_model_atoms_per_copy(model) +
                         topology->global_atoms[t->place[a]];
        add_nearby_term(builder, terms, &term);
    }
}

static void find_custom_forces(const report_builder *builder, const tes_term_type *type,
                               const tes_atom_record *const *atom, tes_dvec *f)
{
    const tes_model *model = &builder->sim->model;
    const int places = tes_term_size(type->kind);
    tes_dvec variables[3 + TES_TERM_ATOMS];
    memcpy(variables, tes_model_stated_box(model)->edge, sizeof model->box.edge);
    for (int a = 0; a < places; a++) variables[3 + a] = atom[a]->position;
    double out[TES_TERM_OUTPUTS];
    tes_run_term(&model->formulae, model->formulae.params.at, (int)type->parameter[0],
                 (int)type->parameter[1], (const double *)variables, builder->work, out);
    memcpy(f, out + TES_TERM_FORCES, (size_t)places * sizeof *f);
    for (int a = 0; a < places && !isfinite(out[TES_TERM_ENERGY]); a++) f[a].x = INFINITY;
}

static void weigh_term(report_builder *builder, const nearby_term *term)
{
    tes_model *model = &builder->sim->model;
    const tes_term_type *type = &model->topology.term_type[term->type];
    const tes_view view = {.box = &model->box};
    tes_large_term large_term = {.force_index = type->force,
                                 .is_pair = type->kind == TES_TERM_EXCEPTION,
                                 .atoms = tes_term_size(type->kind)};
    const tes_atom_record *atom[TES_TERM_ATOMS];
    tes_dvec x[TES_TERM_ATOMS], f[TES_TERM_ATOMS] = {{0}};
    for (int a = 0; a < TES_TERM_ATOMS; a++) {
        large_term.id[a] = term->id[a < large_term.atoms ? a : 0];
        atom[a] = &builder->partner[tes_intern_find(&builder->partners, &large_term.id[a],
                                                    sizeof large_term.id[a])];
        x[a] = tes_subtract(atom[a]->position, atom[0]->position);
    }
    tes_image_term(&view, type, large_term.atoms, x);
    large_term.distance = tes_length(x[1]);
    const double charge[] = {nb_params_in(model, type->nb_set, &atom[0]->atom).charge,
                             nb_params_in(model, type->nb_set, &atom[1]->atom).charge};
    if (type->kind >= TES_TERM_CUSTOM)
        find_custom_forces(builder, type, atom, f);
    else if (type->kind == TES_TERM_MAP)
        tes_map(x, model->topology.map_node + (int)type->parameter[0], (int)type->parameter[1], f);
    else
        tes_term_forces(&view, &builder->sim->plan.rule[type->nb_set], type, 0, 0, x, charge, 0, f);
    for (int a = 0; a < large_term.atoms; a++)
        if (is_nearby_atom(&builder->found, large_term.id[a]) &&
            !(tes_length(f[a]) <= large_term.force))
            large_term.force = tes_length(f[a]);
    weigh(builder->found.large_term, large_term);
}

static void merge_pairs(report_builder *builder)
{
    const int large_terms = TES_LARGE_TERMS * tes_rank_count(builder->sim->comm);
    tes_large_term *all = tes_allocate((size_t)large_terms, sizeof *all),
                   *own = builder->found.large_term;
    MPI_Allgather(own, sizeof builder->found.large_term, MPI_BYTE, all,
                  sizeof builder->found.large_term, MPI_BYTE, builder->sim->comm);
    memset(own, 0, sizeof builder->found.large_term);
    for (int k = 0; k < large_terms; k++) weigh(own, all[k]);
    free(all);
}

tes_blowup_report tes_gather_blowup_report(tes_simulation *sim, int64_t id)
{
    report_builder builder = {
        .sim = sim,
        .id = id,
        .work = tes_allocate((size_t)sim->model.formulae.longest, sizeof(double))};
    visit_atoms(&builder, gather_nearby_atoms);
    merge_over_ranks(&builder, &builder.found, sizeof builder.found);

    tes_interner terms = {0};
    find_nearby_terms(&builder, &terms);
    const size_t partners = (size_t)builder.partners.ends.count;
    builder.partner = tes_allocate(partners, sizeof *builder.partner);
    visit_atoms(&builder, weigh_pairs_of);
    merge_over_ranks(&builder, builder.partner, partners * sizeof *builder.partner);
    merge_pairs(&builder);

    const int64_t count = terms.ends.count;
    nearby_term *all = tes_interner_finish(&terms);
    for (int64_t k = 0; k < count; k++) weigh_term(&builder, &all[k]);
    free(all);
    free(builder.partner);
    free(builder.work);
    free(tes_interner_finish(&builder.partners));
    return builder.found;
}

static bool interact(tes_simulation *sim, const tes_atom_record *a, const tes_atom_record *b)
{
    report_builder builder = {
        .sim = sim, .work = tes_allocate((size_t)sim->model.formulae.longest, sizeof(double))};
    for (int nb_set = 0; nb_set < sim->model.nb_sets && a->atom.id != b->atom.id; nb_set++)
        if (!sim->model.nb_set[nb_set].settings.no_direct) weigh_pair(&builder, nb_set, a, b);
    free(builder.work);
    return builder.found.large_term[0].atoms > 0;
}

int64_t tes_find_coincident(tes_simulation *sim)
{
    enum { PLACES_PER_EDGE = 1 << 24 };
    const tes_local *local = &sim->partition.local;
    const int count = local->owned + local->ghosts;
    tes_atom_record *atom_record = tes_allocate((size_t)count, sizeof *atom_record);
    int32_t *last_at = tes_allocate((size_t)count, sizeof *last_at);
    fetch(local, 0, count, atom_record);
    tes_interner places = {0};
    int64_t id = -1;
    for (int k = 0; k < count; k++) {
        int32_t place[3];
        for (int axis = 0; axis < 3; axis++)
            place[axis] =
                (int32_t)(llrint(tes_box_fraction(&sim->model.box, axis, atom_record[k].position) *
                                 (double)PLACES_PER_EDGE) &
                          (PLACES_PER_EDGE - 1));
        int32_t *last = &last_at[tes_intern(&places, place, sizeof place)];
        if (*last && atom_record[k].atom.id > id &&
            interact(sim, &atom_record[k], &atom_record[*last - 1]))
            id = atom_record[k].atom.id;
        *last = k + 1;
    }
    free(tes_interner_finish(&places));
    free(last_at);
    free(atom_record);
    MPI_Allreduce(MPI_IN_PLACE, &id, 1, MPI_INT64_T, MPI_MAX, sim->comm);
    return id;
}
