/* <Repeats>, which Tessera adds to OpenMM's format. Its molecules have the System's particles in
 * turn, and each stands for so many consecutive instances. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/openmm/parts.h"
#include "system/checks.h"
#include "system/custom_input.h"
#include "system/expansion.h"

void tes_read_repeat(tes_xml *xml, void *context)
{
    tes_repeats *repeats = &tes_system_of(context)->repeats;
    tes_repeat block = {.count = tes_xml_integer(xml, "count", 1, INT32_MAX),
                        .particles.count =
                            (int32_t)tes_xml_integer(xml, "particles", 1, INT32_MAX)};
    if (tes_xml_failed(xml)) return;
    if (repeats->blocks.count > 0) {
        const tes_repeat *last = &repeats->blocks.at[repeats->blocks.count - 1];
        block.first_id = tes_end_of_block(last);
        block.particles.first = last->particles.first + last->particles.count;
    }
    if (tes_end_of_block(&block) >= INT32_MAX)
        tes_xml_fail(xml, "the molecules have over %d atoms, which is the limit", INT32_MAX - 1);
    else
        TES_APPEND(repeats->blocks, block);
}

static tes_status check_within(const tes_system *system, const int32_t *atom, int count,
                               int64_t line, tes_error *err)
{
    for (int a = 0; a < count; a++) {
        TES_TRY(tes_check_atoms(system, &atom[a], 1, line, err));
        if (tes_block_with_particle(system, atom[a]) != tes_block_with_particle(system, atom[0]))
            return TES_FAIL_AT(system, line,
                               "particles %d and %d are in different molecules of <Repeats>",
                               atom[0], atom[a]);
    }
    return TES_OK;
}

static tes_status refuse(const tes_system *system, int64_t line, const char *what, tes_error *err)
{
    return TES_FAIL_AT(system, line, "%s is not supported in a System with <Repeats>", what);
}

static tes_status check_custom(const tes_system *system, tes_custom *custom, tes_error *err)
{
    const tes_force *force = &system->forces.at[custom->force];
    if (custom->kind >= TES_CUSTOM_CENTROID && custom->kind != TES_CUSTOM_NONBONDED)
        return refuse(system, force->line, force->type, err);
    if (custom->kind == TES_CUSTOM_NONBONDED && custom->settings.method != TES_CUTOFF_PERIODIC)
        return refuse(system, force->line, "a nonbonded force that is not periodic", err);
    if (custom->places > TES_TERM_ATOMS)
        return refuse(system, force->line, "a bond of over 8 particles", err);
    TES_TRY(tes_check_custom(system, custom, err));
    for (int64_t k = 0; custom->kind < TES_CUSTOM_NONBONDED && k < custom->lines.count; k++)
        TES_TRY(check_within(system, custom->atoms.at + k * custom->places, custom->places,
                             custom->lines.at[k], err));
    for (int64_t k = 0; k < custom->exclusions.count; k++)
        TES_TRY(check_within(system, custom->exclusions.at[k].atom, 2,
                             custom->exclusions.at[k].line, err));
    return TES_OK;
}

static tes_status check_forces(const tes_system *system, tes_error *err)
{
    if (system->offsets.count)
        return refuse(system, system->offsets.at[0].line, "a parameter offset", err);
    if (system->ellipsoids) return refuse(system, 1, "a GayBerneForce", err);
    if (system->nb_sets == 0) return refuse(system, 1, "the lack of a NonbondedForce", err);
    for (int k = 0; k < system->nb_sets; k++) {
        const int64_t line = system->forces.at[system->nonbonded[k].force].line;
        if (system->nonbonded[k].method < TES_CUTOFF_PERIODIC)
            return refuse(system, line, "a nonbonded force that is not periodic", err);
        if (system->charges[k].count != system->particles.count)
            return TES_FAIL_AT(system, line, "%s",
                               "this force has another count of particles than the System");
    }
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        TES_TRY(check_custom(system, &system->custom_forces.at[k], err));
    for (const tes_input_term *t = system->terms.at; t < system->terms.at + system->terms.count;
         t++)
        TES_TRY(check_within(system, t->atom, tes_term_size(t->type.kind), t->line, err));
    return TES_OK;
}

static tes_status check_particles(const tes_system *system, tes_error *err)
{
    const tes_repeat *last = &system->repeats.blocks.at[system->repeats.blocks.count - 1];
    if (last->particles.first + last->particles.count != system->particles.count)
        return TES_FAIL(
            err, TES_EINPUT,
            "%s: the molecules of <Repeats> have %d particles, but the System has %" PRId64,
            system->path, last->particles.first + last->particles.count, system->particles.count);
    for (int32_t i = 0; i < system->particles.count; i++) {
        const tes_input_particle *particle = &system->particles.at[i];
        if (!particle->site) continue;
        const tes_site_record *site = &system->sites.at[particle->site];
        if (site->kind >= TES_SITE_SYMMETRY)
            return refuse(system, particle->line, "a SymmetrySite", err);
        for (const tes_site_record *parent = site - site->inputs; parent < site; parent++)
            TES_TRY(check_within(system, (int32_t[]){i, parent->place}, 2, particle->line, err));
    }
    for (int64_t k = 0; k < system->constraints.count; k++)
        TES_TRY(check_within(system, system->constraints.at[k].atom, 2,
                             system->constraints.at[k].line, err));
    return TES_OK;
}

/* Lists each block's constraints, by which a survey finds instances that are not whole. */
static void list_pairs(tes_system *system)
{
    tes_repeats *repeats = &system->repeats;
    for (int is_filling = 0; is_filling < 2; is_filling++) {
        for (int64_t k = 0, first = 0; k < repeats->blocks.count; k++) {
            tes_index_range *pairs = &repeats->blocks.at[k].pairs;
            first += pairs->count;
            *pairs = (tes_index_range){(int32_t)first - pairs->count, 0};
        }
        for (int64_t k = 0; k < system->constraints.count; k++) {
            const tes_input_constraint *c = &system->constraints.at[k];
            tes_repeat *block = repeats->blocks.at +
                                (tes_block_with_particle(system, c->atom[0]) - repeats->blocks.at);
            if (system->particles.at[c->atom[0]].mass == 0) continue;
            const tes_atom_pair pair = {c->atom[0] - block->particles.first,
                                        c->atom[1] - block->particles.first, c->length};
            if (is_filling)
                repeats->pairs.at[block->pairs.first + block->pairs.count] = pair;
            else
                TES_APPEND(repeats->pairs, pair);
            block->pairs.count++;
        }
    }
}

tes_status tes_finish_repeats(tes_system *system, tes_error *err)
{
    tes_repeats *repeats = &system->repeats;
    TES_TRY(check_particles(system, err));
    TES_TRY(check_forces(system, err));
    for (const tes_repeat *b = repeats->blocks.at; b < repeats->blocks.at + repeats->blocks.count;
         b++)
        for (int32_t k = 0; k < b->particles.count; k++)
            TES_APPEND(repeats->particles,
                       ((tes_repeated_particle){.instances = (int32_t)b->count,
                                                .first_id = (int32_t)b->first_id + k}));
    list_pairs(system);
    return TES_OK;
}
