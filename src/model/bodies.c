#include "model/bodies.h"

#include <stdlib.h>

#include "base/union.h"
#include "model/custom_input.h"

typedef struct {
    TES_ARRAY(int32_t) start, body;
} run_table;

/* By a set's lowest atom. */
typedef struct {
    int32_t groups, atoms;
    int32_t number; /* One more than it, once it has one. */
    tes_dvec sum;
} body;

/* A centroid bond joins nothing, or a barostat would move a restrained membrane as one block. */
static void join_by_custom(const tes_custom *custom, int32_t *sets)
{
    for (int64_t k = 0; k < custom->atoms.count && custom->kind == TES_CUSTOM_BOND; k += 2)
        tes_sets_join(sets, custom->atoms.at[k], custom->atoms.at[k + 1]);
}

static void join_molecules(const tes_system *system, int nonbonded_forces, int32_t *sets)
{
    for (int64_t k = 0; k < system->customs.count; k++)
        join_by_custom(&system->customs.at[k], sets);
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind == TES_TERM_BOND ||
            (term->type.kind == TES_TERM_EXCEPTION && term->type.layer < nonbonded_forces))
            tes_sets_join(sets, term->atom[0], term->atom[1]);
    }
    for (int32_t i = 0; i < system->particles.count; i++)
        if (system->particles.at[i].site)
            for (const tes_site_record *r = tes_first_input(system, i); r->kind == TES_SITE_PARENT;
                 r++)
                tes_sets_join(sets, i, r->place);
}

/* A site in no convoy with its parents finds its molecule through the table. */
static bool is_listed(const tes_system *system, const tes_standing *of, tes_division division,
                      int32_t atom)
{
    return !system->particles.at[atom].site ||
           (division == TES_MOLECULES && of[atom].leader == atom);
}

static tes_bodies list_bodies(const tes_input *input, const tes_standing *of, tes_division division,
                              int32_t *sets, run_table *runs)
{
    const tes_system *system = &input->system;
    const tes_dvec *x = input->state.positions.at;
    tes_bodies found = {.first_run = (int)runs->start.count};
    body *all = tes_allocate((size_t)system->particles.count, sizeof *all);
    for (int32_t i = 0; i < system->particles.count; i++) {
        if (!is_listed(system, of, division, i)) continue;
        body *own = &all[tes_sets_find(sets, i)];
        own->groups += of[i].member == 0;
        if (system->particles.at[i].site) continue;
        found.count += own->atoms++ == 0;
        own->sum = tes_add(own->sum, x[i]);
    }
    for (int32_t i = 0; i < system->particles.count; i++) {
        if (!is_listed(system, of, division, i)) continue;
        body *own = &all[tes_sets_find(sets, i)];
        if (!system->particles.at[i].site)
            found.radius =
                fmax(found.radius, tes_length(tes_add_scaled(x[i], -1.0 / own->atoms, own->sum)));
        if (own->groups > 1 && !own->number) own->number = ++found.numbered;
        if (found.runs > 0 && runs->body.at[runs->body.count - 1] == own->number - 1) continue;
        TES_APPEND(runs->start, i);
        TES_APPEND(runs->body, own->number - 1);
        found.runs++;
    }
    free(all);
    return found;
}

void tes_find_bodies(const tes_input *input, const tes_grouping *grouping, tes_model *model)
{
    const tes_system *system = &input->system;
    int32_t *sets = tes_sets_make(system->particles.count);
    for (int64_t k = 0; k < system->constraints.count; k++) {
        const int32_t *atom = system->constraints.at[k].atom;
        if (system->particles.at[atom[0]].mass > 0) tes_sets_join(sets, atom[0], atom[1]);
    }
    run_table runs = {0};
    model->bodies[TES_CLUSTERS] = list_bodies(input, grouping->of, TES_CLUSTERS, sets, &runs);
    join_molecules(system, model->nonbonded_forces, sets);
    model->bodies[TES_MOLECULES] = list_bodies(input, grouping->of, TES_MOLECULES, sets, &runs);
    for (int k = 0; k < TES_DIVISIONS; k++) {
        tes_bodies *bodies = &model->bodies[k];
        bodies->count *= tes_model_copy_count(model);
        /* Such a site need not follow the box at all. */
        for (int64_t far = 0; far < grouping->far_sites.count; far++)
            bodies->radius = fmax(
                bodies->radius, tes_length(input->state.positions.at[grouping->far_sites.at[far]]));
    }
    TES_SET_TABLE(model, run_start, runs.start);
    TES_SET_TABLE(model, run_body, runs.body);
    free(runs.start.at);
    free(runs.body.at);
    free(sets);
}
