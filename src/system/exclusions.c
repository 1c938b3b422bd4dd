#include "system/exclusions.h"

#include <stdlib.h>

#include "system/custom_input.h"

static bool is_self_exception(const tes_input_term *term, int nb_set)
{
    return term->type.kind == TES_TERM_EXCEPTION && term->type.nb_set == nb_set &&
           term->atom[0] == term->atom[1];
}

static tes_status fail_infinite(const tes_system *system, const tes_input_term *term, int64_t line,
                                tes_error *err)
{
    return TES_FAIL_AT(system, line,
                       "an exception of particle %d with itself must have no charge product and "
                       "no epsilon, or its energy is infinite",
                       term->atom[0]);
}

/* `new_index` has each exception's new number, or -1. An offset past the last one stays, for
 * tes_apply_offsets() to refuse. */
static tes_status renumber_offsets(tes_system *system, int nb_set, tes_term_range exceptions,
                                   const int32_t *new_index, bool counts, tes_error *err)
{
    int64_t kept = 0;
    for (int64_t k = 0; k < system->offsets.count; k++) {
        tes_offset offset = system->offsets.at[k];
        if (offset.nb_set == nb_set && offset.of_exception && offset.target < exceptions.count) {
            const tes_input_term *term = &system->terms.at[exceptions.first + offset.target];
            offset.target = new_index[offset.target];
            if (offset.target < 0 && counts &&
                (offset.scale.charge != 0 || offset.scale.epsilon != 0))
                return fail_infinite(system, term, offset.line, err);
        }
        if (offset.target >= 0) system->offsets.at[kept++] = offset;
    }
    system->offsets.count = kept;
    return TES_OK;
}

static tes_status drop_from_nb_set(tes_system *system, int nb_set, bool counts, tes_error *err)
{
    const tes_term_range exceptions = tes_exceptions_of(system, nb_set);
    int32_t *new_index = tes_allocate((size_t)exceptions.count, sizeof *new_index), kept_count = 0;
    tes_status status = TES_OK;
    for (int64_t k = 0; k < exceptions.count && status == TES_OK; k++) {
        const tes_input_term *term = &system->terms.at[exceptions.first + k];
        new_index[k] = is_self_exception(term, nb_set) ? -1 : kept_count++;
        if (new_index[k] < 0 && counts &&
            (term->type.parameter[0] != 0 || term->type.parameter[2] != 0))
            status = fail_infinite(system, term, term->line, err);
    }
    if (status == TES_OK)
        status = renumber_offsets(system, nb_set, exceptions, new_index, counts, err);
    free(new_index);
    if (status != TES_OK || kept_count == exceptions.count) return status;

    int64_t kept = 0;
    for (int64_t k = 0; k < system->terms.count; k++)
        if (!is_self_exception(&system->terms.at[k], nb_set))
            system->terms.at[kept++] = system->terms.at[k];
    system->terms.count = kept;
    return TES_OK;
}

static void drop_from_custom(tes_custom *custom)
{
    if (custom->kind == TES_CUSTOM_HBOND) return; /* Its exclusions number two different lists. */
    int64_t kept = 0;
    for (int64_t k = 0; k < custom->exclusions.count; k++) {
        const tes_exclusion exclusion = custom->exclusions.at[k];
        if (exclusion.atom[0] != exclusion.atom[1]) custom->exclusions.at[kept++] = exclusion;
    }
    custom->exclusions.count = kept;
}

tes_status tes_drop_self_exclusions(tes_system *system, uint32_t groups, tes_error *err)
{
    for (int nb_set = 0; nb_set < system->nb_sets; nb_set++) {
        const tes_nonbonded *settings = &system->nonbonded[nb_set];
        const bool counts =
            !settings->no_direct && groups >> system->forces.at[settings->force].group & 1;
        TES_TRY(drop_from_nb_set(system, nb_set, counts, err));
    }
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        drop_from_custom(&system->custom_forces.at[k]);
    return TES_OK;
}
