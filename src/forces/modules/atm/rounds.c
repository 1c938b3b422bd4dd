/* The rounds over the pairs and terms of an ATMForce's states (see kernels/atm.h). */
#include "forces/modules/atm/parts.h"
#include "forces/modules/custom.h"
#include "kernels/pass/atm/standard.h"

/* With three cells to the cutoff, a displaced atom reaches about 7^3 of them, twice. */
enum { CELLS_IN_CUTOFF = 3, FEWEST_CELLS = 7, MOST_CELLS = 128, USUAL_STOPS = 704 };

/* A GPU gives each cell or neighbour a thread, unless the displaced atoms are enough to fill it. */
enum { FEW_DISPLACED = 1000, LANES_FOR_MANY = 64, LANES_ON_CPU = 2, WARP = 32 };

/* The most neighbours that are listed, of one atom and of all. */
enum { MOST_ROOM = 1024, MOST_LISTED = 1 << 24 };

/* Whether the displaced atoms have pairs in a set. */
static bool has_pairs(const tes_model *model, int nb_set)
{
    const tes_nb_set *set = &model->nb_set[nb_set];
    return tes_is_atm_set(model, nb_set) && !set->settings.no_direct && !set->gb.exists &&
           model->formulae.atm.displaced > 0;
}

/* Half as many again as the usual neighbours, in whole warps. 0 if that would be too many. */
static int room_for(const tes_model *model, double cutoff)
{
    const double usual = 4 * TES_PI / 3 * pow(cutoff, 3) * model->structure.density,
                 wanted = isfinite(usual) ? fmin(1.5 * usual, (double)model->atoms)
                                          : (double)model->atoms;
    if (wanted >= 1.5 * (double)MOST_ROOM) return 0;
    const int room = tes_min(((int)wanted / WARP + 1) * WARP, MOST_ROOM);
    return (int64_t)room * TES_ATM_STATES * model->formulae.atm.displaced <= MOST_LISTED ? room : 0;
}

/* Cells and room only decide the cost, so they stay as they are when the box changes. */
void tes_plan_atm_pairs(tes_forces *forces, tes_atm_data *data)
{
    const tes_model *model = forces->model;
    double cutoff = 0;
    for (int k = 0; k < model->nb_sets; k++) {
        if (!has_pairs(model, k)) continue;
        cutoff = fmax(cutoff, model->nb_set[k].stated_cutoff);
        data->room[k] = room_for(model, model->nb_set[k].stated_cutoff);
        TES_RESERVE(forces->backend, data->neighbour[k],
                    data->room[k] * TES_ATM_STATES * data->tables.displaced);
    }
    const double for_atoms = cbrt((double)model->atoms);
    for (int axis = 0; axis < 3; axis++) {
        const double wanted =
            isfinite(cutoff) && cutoff > 0
                ? (double)CELLS_IN_CUTOFF * tes_box_height(&model->box, axis) / cutoff
                : for_atoms;
        data->tables.cells[axis] =
            (int)fmin(fmax(fmin(wanted, 2 * for_atoms), FEWEST_CELLS), MOST_CELLS);
    }
}

void tes_queue_atm_formulae(tes_forces *forces, tes_formula_pass pass, const tes_view *view,
                            const tes_atm_round *round, unsigned outputs, int items)
{
    tes_formula_args args = *tes_custom_args(forces);
    args.atm = *round;
    args.atm_descriptor = forces->model->formulae.atm.descriptor;
    args.outputs = outputs;
    forces->backend->ops->formulae(forces->backend, pass, view, &args,
                                   (tes_item_count){items, NULL});
}

/* A cutoff that only bounds the undisplaced atoms' distances does not bound the states'. */
static tes_pair_rule rule_of(const tes_forces *forces, int nb_set)
{
    const tes_nb_set *set = &forces->model->nb_set[nb_set];
    tes_pair_rule rule = forces->plan->rule[nb_set];
    if (set->settings.cutoff < set->stated_cutoff)
        rule.cutoff_squared = rule.split.cutoff_squared =
            tes_constant_make(set->stated_cutoff * set->stated_cutoff);
    return rule;
}

/* Returns the items. */
static int choose_lanes(const tes_forces *forces, int stops, tes_atm_round *round)
{
    round->lanes = round->tables.displaced <= FEW_DISPLACED ? stops : LANES_FOR_MANY;
    if (!forces->backend->is_gpu) round->lanes = LANES_ON_CPU;
    return TES_ATM_STATES * round->tables.displaced * round->lanes;
}

static void queue_set(tes_forces *forces, const tes_atm_data *data, tes_atm_round round, int nb_set)
{
    tes_local *local = forces->local;
    const tes_nb_set *set = &forces->model->nb_set[nb_set];
    const tes_view view = tes_neighbours_view(&forces->partition->neighbours, local, nb_set);
    round.nb_set = nb_set;
    round.is_periodic = set->settings.method >= TES_CUTOFF_PERIODIC;
    round.cutoff = set->stated_cutoff;
    round.owned_arm = forces->lever_arm;
    round.room = data->room[nb_set];
    round.neighbour = data->neighbour[nb_set];
    if (round.room > 0)
        round.neighbours =
            data->neighbours + (int64_t)nb_set * TES_ATM_STATES * round.tables.displaced;
    if (round.room > 0 && !round.pushes) {
        const int items = choose_lanes(forces, USUAL_STOPS, &round);
        tes_each(local, TES_PASS_list_atm_neighbour, &round, items);
    }
    const int items = choose_lanes(forces, round.room > 0 ? round.room : USUAL_STOPS, &round);
    if (nb_set < forces->model->nonbonded_forces)
        TES_EACH(local, atm_pairs, items, round, rule_of(forces, nb_set),
                 tes_local_nb_params(local, nb_set));
    if (set->formulae > 0)
        tes_queue_atm_formulae(forces, TES_CUSTOM_ATM_PAIRS, &view, &round, 0, items);
}

void tes_queue_atm_pairs(tes_forces *forces, const tes_atm_data *data, tes_atm_round round)
{
    bool has_cells = round.pushes;
    for (int k = 0; k < forces->model->nb_sets; k++) {
        if (!has_pairs(forces->model, k)) continue;
        if (!has_cells)
            forces->backend->ops->each_counted(forces->backend, TES_PASS_enter_atm_partner,
                                               &forces->local->view, &round.tables,
                                               tes_owned_count(forces->local), NULL);
        has_cells = true;
        queue_set(forces, data, round, k);
    }
    tes_profile_mark(forces->profile, TES_PHASE_PAIRS);
}

/* The bonded terms go with the first launch for exceptions, if there is one. */
void tes_queue_atm_terms(tes_forces *forces, const tes_atm_data *data, tes_atm_round round)
{
    const tes_model *model = forces->model;
    const tes_atm *atm = &model->formulae.atm;
    round.term = data->standard_term;
    round.terms = (int)atm->standard_terms.count;
    bool takes_bonded = true;
    for (round.nb_set = 0; round.nb_set <= model->nonbonded_forces; round.nb_set++) {
        const bool is_set = round.nb_set < model->nonbonded_forces;
        if (is_set ? !has_pairs(model, round.nb_set) : !takes_bonded) continue;
        TES_EACH(forces->local, atm_term, TES_ATM_STATES * round.terms, round,
                 rule_of(forces, is_set ? round.nb_set : 0), forces->params.wide, takes_bonded);
        takes_bonded = false;
    }
    round.term = data->custom_term;
    round.terms = (int)atm->custom_terms.count;
    if (round.terms > 0)
        tes_queue_atm_formulae(forces, TES_CUSTOM_ATM_TERMS, &forces->local->view, &round, 0,
                               TES_ATM_STATES * round.terms);
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
}
