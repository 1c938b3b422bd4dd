#include "model/atm/build.h"

#include <stdlib.h>

#include "model/atm/shift.h"

/* Passes have 32-bit counts, and several items for each displaced atom. */
enum { MOST_DISPLACED = 4000000 };

/* As in OpenMM, the first state has an offset only if the second has one. */
static tes_displacement displacement_of(const double *row, int state)
{
    const double *fixed = row + (state ? 0 : 3), *second = row + TES_OFFSET_PARTICLES,
                 *own = second + (state ? 0 : 2);
    if (second[0] < 0 || second[1] < 0)
        return (tes_displacement){{fixed[0], fixed[1], fixed[2]}, -1, -1};
    if (own[0] < 0 || own[1] < 0 || own[0] == own[1]) return (tes_displacement){{0, 0, 0}, -1, -1};
    return (tes_displacement){{0, 0, 0}, (int32_t)own[0], (int32_t)own[1]};
}

static void list_displaced(const tes_custom *custom, tes_atm *atm)
{
    for (int32_t i = 0; i < custom->lines.count; i++) {
        bool moves = false;
        for (int state = 0; state < TES_ATM_STATES; state++) {
            const tes_displacement by =
                displacement_of(custom->values.at + (int64_t)i * TES_DISPLACEMENT_WIDTH, state);
            moves |= by.to >= 0 || tes_length(by.fixed) > 0;
            atm->has_offsets |= by.to >= 0;
            atm->longest_fixed = fmax(atm->longest_fixed, tes_length(by.fixed));
        }
        if (moves) TES_APPEND(atm->ids, i);
    }
    atm->displaced = (int)atm->ids.count;
    for (int state = 0; state < TES_ATM_STATES; state++)
        for (int k = 0; k < atm->displaced; k++) {
            const double *row =
                custom->values.at + (int64_t)atm->ids.at[k] * TES_DISPLACEMENT_WIDTH;
            TES_APPEND(atm->displacements, displacement_of(row, state));
        }
}

tes_status tes_start_atm(const tes_compiler *compiler, int32_t energy, tes_error *err)
{
    const tes_system *system = &compiler->input->system;
    tes_atm *atm = &compiler->formulae->atm;
    if (compiler->copies > 1)
        return TES_COMPILER_FAIL(compiler, "%s", "--replicate cannot tile an ATMForce");
    *atm = (tes_atm){.exists = true,
                     .force = compiler->custom->force,
                     .descriptor = (int)compiler->formulae->terms.count - 1};
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        const tes_custom *custom = &system->custom_forces.at[k];
        atm->has_solvent |= custom->kind >= TES_CUSTOM_GB && system->forces.at[custom->force].atm;
    }
    atm->is_apart = atm->has_solvent || !tes_follows_shift(&compiler->graph, energy);
    list_displaced(compiler->custom, atm);
    if (atm->displaced <= MOST_DISPLACED) return TES_OK;
    return TES_COMPILER_FAIL(compiler, "it displaces over %d particles, which is the limit",
                             MOST_DISPLACED);
}

static bool any_is_displaced(const tes_atm *atm, const int32_t *atoms, int count)
{
    for (int a = 0; a < count; a++)
        if (tes_is_displaced(atm, atoms[a])) return true;
    return false;
}

/* Bonded terms share their kernels with the System's, so they cannot be evaluated apart there. */
bool tes_atm_takes_atoms(const tes_atm *atm, const int32_t *atoms, int count)
{
    return atm->is_apart || any_is_displaced(atm, atoms, count);
}

void tes_add_atm_term_of(tes_atm *atm, tes_atm_term term, const int32_t *atoms, int count)
{
    term.first_centre = (int32_t)atm->centres.count;
    for (int a = 0; a < count; a++) {
        TES_APPEND(atm->centres, ((tes_atm_centre){(int32_t)atm->members.count, 1}));
        TES_APPEND(atm->members, ((tes_atm_member){.place = atoms[a], .weight = 1}));
    }
    if (term.kind >= TES_TERM_CUSTOM)
        TES_APPEND(atm->custom_terms, term);
    else
        TES_APPEND(atm->standard_terms, term);
}

int tes_take_atm_groups(tes_atm *atm, const tes_custom *custom)
{
    bool is_taken = false;
    for (int64_t k = 0; k < custom->members.count; k++)
        is_taken |= tes_atm_takes_atoms(atm, &custom->members.at[k].atom, 1);
    if (!is_taken) return -1;
    const int first_group = (int)atm->centres.count;
    for (int64_t k = 0; k < custom->members.count; k++) {
        const tes_member *member = &custom->members.at[k];
        if (first_group + member->set == atm->centres.count)
            TES_APPEND(atm->centres, ((tes_atm_centre){(int32_t)atm->members.count, 0}));
        atm->centres.at[first_group + member->set].members++;
        TES_APPEND(atm->members,
                   ((tes_atm_member){.place = member->atom, .weight = member->weight}));
    }
    return first_group;
}

void tes_add_atm_centroid_term(tes_atm *atm, tes_atm_term term, int first_group,
                               const int32_t *groups, int count)
{
    term.first_centre = (int32_t)atm->centres.count;
    for (int a = 0; a < count; a++) {
        const tes_atm_centre centre = atm->centres.at[first_group + groups[a]];
        TES_APPEND(atm->centres, centre);
    }
    TES_APPEND(atm->custom_terms, term);
}

bool tes_atm_has_taken(const tes_system *system, const tes_model *model, const tes_input_term *term)
{
    const tes_atm *atm = &model->formulae.atm;
    const tes_term_type *type = &term->type;
    if (!atm->exists || type->kind >= TES_TERM_FRAME || !system->forces.at[type->force].atm)
        return false;
    if (type->kind != TES_TERM_EXCEPTION)
        return tes_atm_takes_atoms(atm, term->atom, tes_term_size(type->kind));
    return !model->nb_set[type->nb_set].gb.exists && any_is_displaced(atm, term->atom, 2);
}

/* The model's live offsets, as a linked list for each target. */
typedef struct {
    const tes_live_parameters *live;
    int32_t *first, *next; /* One more than an offset's index, or 0. */
} offset_lists;

static offset_lists list_offsets(const tes_live_parameters *live)
{
    const offset_lists lists = {live,
                                tes_allocate((size_t)live->offset_targets.count, sizeof(int32_t)),
                                tes_allocate((size_t)live->live_offsets.count, sizeof(int32_t))};
    for (int32_t k = (int32_t)live->live_offsets.count - 1; k >= 0; k--) {
        int32_t *first = &lists.first[live->live_offsets.at[k].offset_target];
        lists.next[k] = *first;
        *first = k + 1;
    }
    return lists;
}

/* `target` is one more than an offset target's index, or 0. */
static tes_atm_values values_of(tes_atm *atm, const offset_lists *lists, tes_input_nonbonded loaded,
                                int target)
{
    tes_atm_values values = {loaded, (int32_t)atm->offsets.count, 0};
    for (int32_t k = target ? lists->first[target - 1] : 0; k; k = lists->next[k - 1]) {
        TES_APPEND(atm->offsets, lists->live->live_offsets.at[k - 1]);
        values.offsets++;
    }
    return values;
}

static void take_exception(const tes_input_term *given, const offset_lists *lists, tes_model *model)
{
    tes_atm *atm = &model->formulae.atm;
    const tes_term_type *type = &given->type;
    const double *p = type->parameter;
    if (model->nb_set[type->nb_set].settings.method < TES_EWALD && p[0] == 0 && p[2] == 0 &&
        p[3] == 0)
        return;
    const tes_atm_term term = {
        .kind = TES_TERM_EXCEPTION,
        .periodic = type->periodic,
        .descriptor = type->nb_set,
        .values = values_of(atm, lists, (tes_input_nonbonded){p[0], p[1], p[2]}, (int)p[3])};
    tes_add_atm_term_of(atm, term, given->atom, 2);
}

static tes_status take_terms(const tes_system *system, const offset_lists *lists, tes_model *model,
                             tes_error *err)
{
    tes_rows rows = {0};
    tes_status status = TES_OK;
    for (int64_t k = 0; k < system->terms.count && status == TES_OK; k++) {
        const tes_input_term *given = &system->terms.at[k];
        if (!tes_atm_has_taken(system, model, given)) continue;
        if (given->type.kind == TES_TERM_EXCEPTION) {
            take_exception(given, lists, model);
            continue;
        }
        const tes_atm_term term = {
            .kind = given->type.kind,
            .periodic = given->type.periodic,
            .first_parameter =
                tes_enter_row(&rows, &model->formulae, given->type.parameter, TES_TERM_PARAMETERS)};
        tes_add_atm_term_of(&model->formulae.atm, term, given->atom, tes_term_size(term.kind));
        if (term.first_parameter < 0)
            status = TES_FAIL_AT(system, given->line,
                                 "the custom forces hold over %d numbers, which is the limit",
                                 TES_MOST_PARAMS);
    }
    tes_rows_free(&rows);
    return status;
}

/* Returns each atom's place, or -1. */
static int32_t *find_places(int64_t particles, tes_atm *atm)
{
    bool *is_needed = tes_allocate((size_t)particles, sizeof *is_needed);
    int32_t *place = tes_allocate((size_t)particles, sizeof *place);
    tes_displacement *const first = atm->displacements.at;
    for (int64_t k = 0; k < atm->members.count; k++) is_needed[atm->members.at[k].place] = true;
    for (int64_t k = 0; k < atm->displacements.count; k++)
        if (first[k].to >= 0) is_needed[first[k].to] = is_needed[first[k].from] = true;
    for (int32_t i = 0; i < particles; i++) {
        place[i] = -1;
        if (is_needed[i] && !tes_is_displaced(atm, i)) TES_APPEND(atm->ids, i);
    }
    for (int32_t k = 0; k < atm->ids.count; k++) place[atm->ids.at[k]] = k;
    for (int64_t k = 0; k < atm->members.count; k++)
        atm->members.at[k].place = place[atm->members.at[k].place];
    for (int64_t k = 0; k < atm->displacements.count; k++)
        if (first[k].to >= 0)
            first[k] = (tes_displacement){{0, 0, 0}, place[first[k].to], place[first[k].from]};
    free(is_needed);
    return place;
}

/* Sorts by the index in the table of atoms, and then by the excluded id. */
static int by_key(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void take_exclusions(const tes_system *system, const int32_t *place, tes_model *model)
{
    tes_atm *atm = &model->formulae.atm;
    TES_ARRAY(uint64_t) keys = {0};
    for (int64_t k = 0; k < system->terms.count; k++) {
        const tes_input_term *term = &system->terms.at[k];
        if (term->type.kind != TES_TERM_EXCEPTION || !tes_atm_has_taken(system, model, term))
            continue;
        for (int a = 0; a < 2; a++) {
            if (!tes_is_displaced(atm, term->atom[a])) continue;
            const int64_t index = term->type.nb_set * atm->ids.count + place[term->atom[a]];
            TES_APPEND(keys, (uint64_t)index << 32 | (uint32_t)term->atom[1 - a]);
        }
    }
    if (keys.count > 0) qsort(keys.at, (size_t)keys.count, sizeof *keys.at, by_key);
    for (int32_t k = 0; k < keys.count; k++) {
        tes_displaced_atom *own = &atm->atoms.at[keys.at[k] >> 32];
        if (own->exclusions++ == 0) own->first_exclusion = k;
        TES_APPEND(atm->exclusions, (int32_t)(keys.at[k] & UINT32_MAX));
    }
    free(keys.at);
}

/* A set's last custom type is that without pairs. */
static void take_atoms(tes_system *system, int nb_set, const offset_lists *lists, tes_model *model)
{
    tes_atm *atm = &model->formulae.atm;
    const tes_nb_set *set = &model->nb_set[nb_set];
    const bool is_taken = system->forces.at[set->settings.force].atm && !set->gb.exists;
    const int32_t no_type =
        set->formulae ? model->formulae.pairs.at[set->first_formula].descriptor.custom_types - 1
                      : 0;
    for (int place = 0; place < atm->ids.count; place++) {
        tes_displaced_atom own = {0};
        tes_input_nonbonded *given = &system->charges[nb_set].at[atm->ids.at[place]];
        tes_nb_index *index =
            is_taken ? &tes_nb_indices_of(system, nb_set)[atm->ids.at[place]] : NULL;
        if (index) {
            own.values = values_of(atm, lists, *given, index->offset_target);
            own.custom_type = index->custom_type;
        }
        TES_APPEND(atm->atoms, own);
        if (!index || place >= atm->displaced) continue;
        *given = (tes_input_nonbonded){0, 0, 0};
        *index = (tes_nb_index){.custom_type = no_type};
    }
}

/* An implicit solvent runs over one list of all pairs in both states. */
static tes_status check_solvent(const tes_system *system, const tes_model *model, tes_error *err)
{
    for (int k = 0; k < model->nb_sets; k++) {
        const tes_force *force = &system->forces.at[model->nb_set[k].settings.force];
        if (force->atm && model->nb_set[k].gb.exists &&
            model->nb_set[k].settings.method >= TES_CUTOFF_PERIODIC)
            return TES_FAIL_AT(system, force->line,
                               "a periodic %s is not supported inside an ATMForce", force->type);
    }
    return TES_OK;
}

/* Only the host can work out self terms and long-range corrections, and a common part that is
 * evaluated apart needs them at every step. */
static tes_status check_schedules(const tes_system *system, const tes_model *model, tes_error *err)
{
    const tes_formulae *formulae = &model->formulae;
    const tes_live_parameters *live = &model->live_parameters;
    for (int64_t s = 0; s < live->schedules.count && formulae->atm.is_apart; s++) {
        const int parameter = live->schedules.at[s].parameter;
        bool matters = false;
        for (const tes_offset *o = system->offsets.at;
             o < system->offsets.at + system->offsets.count; o++) {
            const tes_nonbonded *settings = &system->nonbonded[o->nb_set];
            matters |= o->parameter == parameter && !o->of_exception &&
                       settings->method >= TES_EWALD && system->forces.at[settings->force].atm;
        }
        for (int64_t k = 0; k < formulae->pairs.count; k++) {
            const tes_pair_formula *pair = &formulae->pairs.at[k];
            matters |= pair->has_tail && system->forces.at[pair->descriptor.force].atm &&
                       tes_program_reads(&formulae->code, &pair->program, parameter);
        }
        if (matters)
            return TES_FAIL_AT(system, system->forces.at[formulae->atm.force].line,
                               "--schedule is not supported for %s, which changes a self term or a "
                               "long-range correction inside an ATMForce whose energy is not of "
                               "the form u0 + f(u1 - u0)",
                               system->parameters.at[parameter].name);
    }
    return TES_OK;
}

tes_status tes_take_atm_states(tes_system *system, tes_model *model, tes_error *err)
{
    tes_atm *atm = &model->formulae.atm;
    if (!atm->exists) return TES_OK;
    TES_TRY(check_solvent(system, model, err));
    TES_TRY(check_schedules(system, model, err));
    const offset_lists lists = list_offsets(&model->live_parameters);
    const tes_status status = take_terms(system, &lists, model, err);
    int32_t *place = find_places(system->particles.count, atm);
    for (int nb_set = 0; nb_set < model->nb_sets; nb_set++)
        take_atoms(system, nb_set, &lists, model);
    take_exclusions(system, place, model);
    free(place);
    free(lists.first);
    free(lists.next);
    return status;
}

void tes_include_displaced_sources(tes_model *model)
{
    const tes_atm *atm = &model->formulae.atm;
    for (int k = 0; k < model->nb_sets; k++)
        for (int place = 0; place < atm->displaced; place++) {
            const tes_nb_params own =
                tes_nb_params_of(&atm->atoms.at[k * atm->ids.count + place].values.loaded);
            tes_moments_include(&model->nb_set[k].charge, own.charge, 1);
            tes_moments_include(&model->nb_set[k].root_c6, tes_nb_root_c6(own), 1);
        }
}
