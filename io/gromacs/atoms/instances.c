/* Which molecules the System holds. A large one holds each type once (see system/repeats.h), apart
 * from molecules with terms of their own: restrained ones, and all up to the last that
 * [ intermolecular_interactions ] names. */
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/parts.h"

bool tes_has_position_restraints(const tes_molecule *molecule)
{
    for (int64_t k = 0; k < molecule->terms.count; k++)
        if (tes_function_of(molecule->terms.at[k].function)->section == TES_IN_POSITION_RESTRAINTS)
            return true;
    return false;
}

/* Lengthens the last links and sites by those of a molecule that starts so many atoms on. */
static void add_outline(tes_repeats *repeats, const tes_molecule *molecule, int32_t shift,
                        tes_repeat *outline)
{
    if (shift == 0)
        *outline = (tes_repeat){.links.first = (int32_t)repeats->links.count,
                                .sites.first = (int32_t)repeats->sites.count};
    for (int64_t k = 0; k < molecule->tree.count; k++) {
        const tes_tree_link link = molecule->tree.at[k];
        TES_APPEND(repeats->links, ((tes_atom_pair){shift + link.atom, shift + link.parent, 0}));
    }
    for (int64_t k = 0; k < molecule->site_order.count; k++) {
        const tes_site_record *site =
            &molecule->sites.at[molecule->atoms.at[molecule->site_order.at[k]].site];
        for (const tes_site_record *r = site - site->inputs; r <= site; r++) {
            TES_APPEND(repeats->sites, *r);
            repeats->sites.at[repeats->sites.count - 1].place += shift;
        }
    }
    outline->links.count = (int32_t)repeats->links.count - outline->links.first;
    outline->sites.count = (int32_t)repeats->sites.count - outline->sites.first;
    outline->particles.count = shift + (int32_t)molecule->atoms.count;
}

void tes_outline_molecules(tes_gromacs *g)
{
    const tes_top *top = &g->top;
    g->outline = tes_allocate((size_t)top->molecules.count, sizeof *g->outline);
    for (int64_t k = 0; k < top->molecules.count; k++)
        if (top->molecules.at[k].count > 0)
            add_outline(&g->repeats, &top->molecules.at[k], 0, &g->outline[k]);
}

void tes_hold_all_molecules(tes_gromacs *g)
{
    for (int64_t k = 0; k < g->top.blocks.count; k++) TES_APPEND(g->held, g->top.blocks.at[k]);
}

/* Has the System hold one molecule of a block, and returns its first particle. */
static int32_t hold(tes_gromacs *g, const tes_molecule_block *block, int64_t first_id)
{
    const tes_molecule *molecule = &g->top.molecules.at[block->molecule];
    const int32_t first = (int32_t)g->repeats.particles.count;
    TES_APPEND(g->held, ((tes_molecule_block){block->molecule, 1, first_id, block->line}));
    for (int64_t i = 0; i < molecule->atoms.count; i++) {
        tes_repeated_particle particle = {.first_id = (int32_t)(first_id + i)};
        memcpy(particle.name, molecule->atoms.at[i].label.name, TES_GRO_NAME_BYTES);
        TES_APPEND(g->repeats.particles, particle);
    }
    return first;
}

static void add_block(tes_repeats *repeats, tes_repeat block, int32_t first_particle,
                      int64_t first_id, int64_t count)
{
    block.particles.first = first_particle;
    block.first_id = first_id;
    block.count = count;
    TES_APPEND(repeats->blocks, block);
    for (int32_t k = 0; k < block.particles.count; k++)
        repeats->particles.at[first_particle + k].instances += (int32_t)count;
}

/* The molecules that terms join are one block, whose particles have their ids. Returns its end. */
static int64_t hold_joined_molecules(tes_gromacs *g)
{
    const tes_top *top = &g->top;
    int64_t last = -1, id = 0;
    for (int64_t k = 0; k < top->between.count; k++)
        for (int a = 0; a < tes_function_atoms(top->between.at[k].function); a++)
            if (top->between.at[k].atom[a] > last) last = top->between.at[k].atom[a];
    tes_repeat joined = {0};
    for (const tes_molecule_block *block = top->blocks.at; id <= last; block++) {
        const tes_molecule *molecule = &top->molecules.at[block->molecule];
        for (int64_t k = 0; k < block->count && id <= last; k++, id += molecule->atoms.count)
            add_outline(&g->repeats, molecule, hold(g, block, id), &joined);
    }
    if (id > 0) add_block(&g->repeats, joined, 0, 0, 1);
    return id;
}

void tes_hold_each_type_once(tes_gromacs *g)
{
    const tes_top *top = &g->top;
    const int64_t joined = hold_joined_molecules(g);
    struct {
        bool is_held, is_restrained;
        int32_t first;
    } *type = tes_allocate((size_t)top->molecules.count, sizeof *type);
    for (int64_t k = 0; k < top->molecules.count; k++)
        type[k].is_restrained = tes_has_position_restraints(&top->molecules.at[k]);
    for (const tes_molecule_block *b = top->blocks.at; b < top->blocks.at + top->blocks.count;
         b++) {
        const int32_t m = b->molecule;
        const int64_t atoms = top->molecules.at[m].atoms.count,
                      end = b->first_atom + b->count * atoms;
        for (int64_t id = b->first_atom > joined ? b->first_atom : joined, count; id < end;
             id += count * atoms) {
            if (!type[m].is_held) type[m].first = hold(g, b, id);
            type[m].is_held = !type[m].is_restrained;
            count = type[m].is_restrained ? 1 : (end - id) / atoms;
            add_block(&g->repeats, g->outline[m], type[m].first, id, count);
        }
    }
    free(type);
}

/* Lists the constraints, and any other two atoms that follow each other in a term. */
static tes_index_range list_pairs(tes_repeats *repeats, const tes_molecule *molecule)
{
    const int32_t first = (int32_t)repeats->pairs.count;
    tes_interner seen = {0};
    for (int of_constraints = 1; of_constraints >= molecule->is_periodic; of_constraints--)
        for (const tes_top_term *term = molecule->terms.at;
             term < molecule->terms.at + molecule->terms.count; term++) {
            if ((term->function == TES_F_CONSTRAINT) != of_constraints || term->is_periodic)
                continue;
            const bool holds = of_constraints && molecule->atoms.at[term->atom[0]].mass > 0;
            for (int a = 1; a < tes_function_atoms(term->function); a++) {
                const uint64_t key = tes_pair_key(term->atom + a - 1);
                const tes_atom_pair pair = {term->atom[a - 1], term->atom[a],
                                            holds ? term->value[0] : 0};
                if (tes_intern(&seen, &key, sizeof key) == repeats->pairs.count - first)
                    TES_APPEND(repeats->pairs, pair);
            }
        }
    free(tes_interner_finish(&seen));
    return (tes_index_range){first, (int32_t)repeats->pairs.count - first};
}

void tes_hand_over_repeats(tes_gromacs *g)
{
    tes_repeats *repeats = &g->repeats;
    const tes_molecule_block *block = g->top.blocks.at;
    for (tes_repeat *r = repeats->blocks.at; r < repeats->blocks.at + repeats->blocks.count; r++) {
        if (tes_instances_of(repeats, r->particles.first) == 1) continue;
        while (block + 1 < g->top.blocks.at + g->top.blocks.count &&
               block[1].first_atom <= r->first_id)
            block++;
        tes_index_range *pairs = &g->outline[block->molecule].pairs;
        if (pairs->count == 0) *pairs = list_pairs(repeats, &g->top.molecules.at[block->molecule]);
        r->pairs = *pairs;
    }
    g->input->system.repeats = *repeats;
    *repeats = (tes_repeats){0};
}
