#include "model/topology/patches.h"

#include <stdlib.h>
#include <string.h>

#include "base/intern.h"
#include "base/union.h"

/* How far patches reach past their cores, in constraints, and their most atoms or constraints. */
typedef struct {
    int overlap, size;
} cut;

/* The first suits a protein, whose bonds take about twenty iterations. The others are for networks
 * that branch more. One that none suits stays whole. */
static const cut CUTS[] = {{24, TES_LARGEST_USUAL_PATCH / 2}, {24, TES_LARGEST_USUAL_PATCH},
                           {12, TES_LARGEST_USUAL_PATCH},     {6, TES_LARGEST_USUAL_PATCH},
                           {3, TES_LARGEST_USUAL_PATCH},      {2, TES_LARGEST_USUAL_PATCH}};

/* The most that overlaps may multiply a network's atoms by, and that padding may a class's. */
enum { MOST_OVERLAPPING = 4, MOST_PADDING = 3 };

typedef TES_ARRAY(int32_t) atom_list;

typedef struct {
    const tes_constraint_network *network;
    tes_patches *patches;
    tes_interner shapes;
    TES_ARRAY(tes_patch) by_shape;

    /* By atom. */
    bool *has_core;
    int8_t *reach; /* In the patch being made: one more than the overlap left there. Else 0. */
    int32_t *place;

    /* The patch being made. */
    atom_list core, atoms, waiting;
    int64_t constraints;
} cutter;

static void clear_patch(cutter *c)
{
    for (int64_t k = 0; k < c->atoms.count; k++) c->reach[c->atoms.at[k]] = 0;
    c->atoms.count = c->constraints = 0;
}

static void raise_reach(cutter *c, int32_t atom, int reach)
{
    const tes_constraint_network *network = c->network;
    if (c->reach[atom] >= reach) return;
    if (c->reach[atom] == 0) {
        TES_APPEND(c->atoms, atom);
        for (int64_t l = network->first_link[atom]; l < network->first_link[atom + 1]; l++)
            c->constraints += c->reach[tes_linked_atom(network, l)] > 0;
    }
    c->reach[atom] = (int8_t)reach;
    TES_APPEND(c->waiting, atom);
}

/* Adds all atoms within the overlap of some of the core's to the patch. */
static void surround(cutter *c, int64_t first_of_core, int overlap)
{
    const tes_constraint_network *network = c->network;
    c->waiting.count = 0;
    for (int64_t k = first_of_core; k < c->core.count; k++)
        raise_reach(c, c->core.at[k], overlap + 1);
    for (int64_t k = 0; k < c->waiting.count; k++) {
        const int32_t atom = c->waiting.at[k];
        for (int64_t l = network->first_link[atom]; l < network->first_link[atom + 1]; l++)
            raise_reach(c, tes_linked_atom(network, l), c->reach[atom] - 1);
    }
}

static int by_value(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Appends the patch's atoms and constraints to the tables, without their links. */
static tes_patch append_shape(cutter *c, int overlap)
{
    const tes_constraint_network *network = c->network;
    tes_patches *all = c->patches;
    if (!c->atoms.at) tes_abort("bug: a patch has no atoms");
    qsort(c->atoms.at, (size_t)c->atoms.count, sizeof *c->atoms.at, by_value);
    const tes_patch patch = {c->atoms.at[0], (int32_t)all->atom.count, (int32_t)c->atoms.count,
                             (int32_t)all->constraint.count, (int32_t)c->constraints};
    for (int32_t k = 0; k < patch.atoms; k++) c->place[c->atoms.at[k]] = k;
    for (int32_t k = 0; k < patch.atoms; k++) {
        const int32_t atom = c->atoms.at[k];
        const tes_patch_atom own = {.offset = atom - patch.first_id,
                                    .is_core = c->reach[atom] > overlap,
                                    .inv_mass = 1 / network->system->particles.at[atom].mass};
        TES_APPEND(all->atom, own);
        for (int64_t l = network->first_link[atom]; l < network->first_link[atom + 1]; l++) {
            const int32_t other = tes_linked_atom(network, l);
            const double length = network->constraints.at[network->link[l] / 2].length;
            if (other > atom && c->reach[other] > 0)
                TES_APPEND(all->constraint, ((tes_patch_constraint){k, c->place[other], length}));
        }
    }
    return patch;
}

static void append_links(tes_patches *all, const tes_patch *patch)
{
    tes_patch_atom *atom = all->atom.at + patch->first_atom;
    const tes_patch_constraint *constraint = all->constraint.at + patch->first_constraint;
    for (int32_t k = 0; k < 2 * patch->constraints; k++) {
        atom[k % 2 ? constraint[k / 2].head : constraint[k / 2].tail].links++;
        TES_APPEND(all->link, 0);
    }
    for (int32_t k = 0, end = 0; k < patch->atoms; k++) atom[k].first_link = end += atom[k].links;
    int32_t *link = all->link.at + 2 * (int64_t)patch->first_constraint;
    for (int32_t k = 0; k < 2 * patch->constraints; k++)
        link[--atom[k % 2 ? constraint[k / 2].head : constraint[k / 2].tail].first_link] = k;
}

static int32_t number_of_shape(cutter *c, const tes_patch *patch)
{
    const size_t bytes[] = {(size_t)patch->atoms * sizeof(tes_patch_atom),
                            (size_t)patch->constraints * sizeof(tes_patch_constraint)};
    char *shape = tes_allocate(bytes[0] + bytes[1], 1);
    memcpy(shape, c->patches->atom.at + patch->first_atom, bytes[0]);
    memcpy(shape + bytes[0], c->patches->constraint.at + patch->first_constraint, bytes[1]);
    const int32_t number = tes_intern(&c->shapes, shape, bytes[0] + bytes[1]);
    free(shape);
    return number;
}

static void keep_patch(cutter *c, int overlap)
{
    tes_patches *all = c->patches;
    tes_patch patch = append_shape(c, overlap);
    const int32_t shape = number_of_shape(c, &patch);
    if (shape == c->by_shape.count) {
        append_links(all, &patch);
        TES_APPEND(c->by_shape, patch);
    } else {
        all->atom.count = patch.first_atom;
        all->constraint.count = patch.first_constraint;
        patch.first_atom = c->by_shape.at[shape].first_atom;
        patch.first_constraint = c->by_shape.at[shape].first_constraint;
    }
    TES_APPEND(all->patch, patch);
}

/* Where a core has got to in taking its atoms' neighbours, and else the network's next atom. */
typedef struct {
    int64_t of_core, of_network;
} cursor;

/* The next atom for the core, or -1. */
static int32_t next_atom(const cutter *c, const atom_list *members, cursor *at)
{
    const tes_constraint_network *network = c->network;
    for (; at->of_core < c->core.count; at->of_core++) {
        const int32_t atom = c->core.at[at->of_core];
        for (int64_t l = network->first_link[atom]; l < network->first_link[atom + 1]; l++)
            if (!c->has_core[tes_linked_atom(network, l)]) return tes_linked_atom(network, l);
    }
    while (at->of_network < members->count && c->has_core[members->at[at->of_network]])
        at->of_network++;
    return at->of_network < members->count ? members->at[at->of_network] : -1;
}

/* Makes the next patch as large as the cut allows. Its core is empty if no atom fits. */
static void grow_patch(cutter *c, const atom_list *members, cut how, cursor *at)
{
    c->core.count = at->of_core = 0;
    for (int32_t atom = next_atom(c, members, at); atom >= 0; atom = next_atom(c, members, at)) {
        TES_APPEND(c->core, atom);
        surround(c, c->core.count - 1, how.overlap);
        if (c->atoms.count > how.size || c->constraints > how.size) {
            c->core.count--;
            clear_patch(c);
            surround(c, 0, how.overlap);
            return;
        }
        c->has_core[atom] = true;
    }
}

/* Whether the cut suits a network. */
static bool cut_network(cutter *c, const atom_list *members, cut how, bool keeps_patches)
{
    for (int64_t k = 0; k < members->count; k++) c->has_core[members->at[k]] = false;
    cursor at = {0, 0};
    for (int64_t left = members->count, atoms = 0; left > 0; left -= c->core.count) {
        grow_patch(c, members, how, &at);
        atoms += c->atoms.count;
        if (keeps_patches) keep_patch(c, how.overlap);
        if (keeps_patches && c->atoms.count > c->core.count)
            c->patches->overlap = tes_min(c->patches->overlap, how.overlap);
        clear_patch(c);
        if (c->core.count == 0 || atoms > MOST_OVERLAPPING * members->count) return false;
    }
    return true;
}

static void take_network(cutter *c, const atom_list *members)
{
    int64_t links = 0;
    for (const int32_t *atom = members->at; atom < members->at + members->count; atom++)
        links += c->network->first_link[*atom + 1] - c->network->first_link[*atom];
    const bool is_small = members->count <= CUTS[0].size && links / 2 <= CUTS[0].size;
    for (int k = 0; k < TES_COUNT_OF(CUTS) && !is_small; k++)
        if (cut_network(c, members, CUTS[k], false)) {
            cut_network(c, members, CUTS[k], true);
            return;
        }
    c->core.count = 0;
    for (int64_t k = 0; k < members->count; k++) TES_APPEND(c->core, members->at[k]);
    surround(c, 0, 0);
    keep_patch(c, 0);
    clear_patch(c);
}

static void take_networks(cutter *c, int32_t atoms)
{
    const tes_constraint_network *network = c->network;
    int32_t *sets = tes_sets_make(atoms), *next = tes_allocate((size_t)atoms, sizeof *next);
    for (int64_t k = 0; k < network->constraints.count; k++)
        tes_sets_join(sets, network->constraints.at[k].atom[0], network->constraints.at[k].atom[1]);
    /* Chains each network's atoms, rising from its lowest. No chain goes on to atom 0. */
    for (int32_t atom = atoms - 1; atom > 0; atom--) {
        const int32_t lowest = tes_sets_find(sets, atom);
        if (lowest == atom) continue;
        next[atom] = next[lowest];
        next[lowest] = atom;
    }
    atom_list members = {0};
    for (int32_t lowest = 0; lowest < atoms; lowest++) {
        if (sets[lowest] != lowest || next[lowest] == 0) continue;
        members.count = 0;
        TES_APPEND(members, lowest);
        for (int32_t atom = next[lowest]; atom != 0; atom = next[atom]) TES_APPEND(members, atom);
        take_network(c, &members);
    }
    free(members.at);
    free(next);
    free(sets);
}

static int size_of(const tes_patch *patch)
{
    return tes_max(patch->atoms, patch->constraints);
}

static int by_falling_size(const void *a, const void *b)
{
    const tes_patch *left = a, *right = b;
    if (size_of(left) != size_of(right)) return size_of(right) - size_of(left);
    return left->first_id != right->first_id ? left->first_id - right->first_id
                                             : left->first_atom - right->first_atom;
}

static void sort_into_classes(tes_patches *all)
{
    qsort(all->patch.at, (size_t)all->patch.count, sizeof *all->patch.at, by_falling_size);
    for (int next = 0; next < all->patch.count;) {
        tes_patch_class found = {.first = next};
        const int64_t largest = size_of(&all->patch.at[next]);
        for (int64_t total = 0; next < all->patch.count; next++, found.count++) {
            const tes_patch *patch = &all->patch.at[next];
            total += size_of(patch);
            if (largest * (found.count + 1) > MOST_PADDING * total ||
                (largest > TES_LARGEST_USUAL_PATCH && size_of(patch) <= TES_LARGEST_USUAL_PATCH))
                break;
            found.atoms = tes_max(found.atoms, patch->atoms);
            found.constraints = tes_max(found.constraints, patch->constraints);
        }
        TES_APPEND(all->classes, found);
    }
}

/* The System's molecules have their patches in turn. Each instance gets its own. */
static void repeat_patches(const tes_repeats *repeats, tes_patches *all)
{
    tes_patch *own = all->patch.at;
    const int64_t count = all->patch.count;
    memset(&all->patch, 0, sizeof all->patch);
    for (const tes_repeat *b = repeats->blocks.at; b < repeats->blocks.at + repeats->blocks.count;
         b++) {
        const tes_index_range particles = b->particles;
        int64_t first = 0, end = count;
        while (first < end) {
            const int64_t middle = (first + end) / 2;
            if (own[middle].first_id < particles.first)
                first = middle + 1;
            else
                end = middle;
        }
        for (; end < count && own[end].first_id < particles.first + particles.count; end++)
            for (int64_t k = 0; k < b->count; k++) {
                tes_patch patch = own[end];
                patch.first_id += (int32_t)(b->first_id + k * particles.count) - particles.first;
                TES_APPEND(all->patch, patch);
            }
    }
    free(own);
}

typedef struct {
    int32_t id, patch;
} membership;

static int by_id_then_falling_patch(const void *a, const void *b)
{
    const membership *left = a, *right = b;
    return left->id != right->id ? left->id - right->id : right->patch - left->patch;
}

static void list_runs(tes_patches *all)
{
    TES_ARRAY(membership) members = {0};
    for (const tes_patch *p = all->patch.at; p < all->patch.at + all->patch.count; p++)
        for (int32_t k = 0; k < p->atoms; k++)
            TES_APPEND(members, ((membership){p->first_id + all->atom.at[p->first_atom + k].offset,
                                              (int32_t)(p - all->patch.at)}));
    if (members.at)
        qsort(members.at, (size_t)members.count, sizeof *members.at, by_id_then_falling_patch);

    for (int64_t first = 0, count = 0, last_count = 0; first < members.count; first += count) {
        const membership *own = members.at + first;
        count = 1;
        while (first + count < members.count && own[count].id == own->id) count++;
        bool is_like_last = count == last_count;
        for (int64_t k = 0; k < count && is_like_last; k++)
            is_like_last = own[k].patch == own[k - count].patch;
        last_count = count;
        if (is_like_last) continue;
        TES_APPEND(all->run_start, own->id);
        TES_APPEND(all->run_first_patch, (int32_t)all->run_patch.count);
        for (int64_t k = 0; k < count; k++) TES_APPEND(all->run_patch, own[k].patch);
        all->most_per_atom = tes_max(all->most_per_atom, (int)count);
    }
    TES_APPEND(all->run_first_patch, (int32_t)all->run_patch.count);
    free(members.at);
}

void tes_find_patches(const tes_constraint_network *network, tes_patches *patches)
{
    const int32_t atoms = (int32_t)network->system->particles.count;
    cutter c = {.network = network,
                .patches = patches,
                .has_core = tes_allocate((size_t)atoms, sizeof *c.has_core),
                .reach = tes_allocate((size_t)atoms, sizeof *c.reach),
                .place = tes_allocate((size_t)atoms, sizeof *c.place)};
    patches->overlap = INT32_MAX;
    take_networks(&c, atoms);
    if (network->system->repeats.blocks.count) repeat_patches(&network->system->repeats, patches);
    sort_into_classes(patches);
    list_runs(patches);
    void *const arrays[] = {tes_interner_finish(&c.shapes),
                            c.by_shape.at,
                            c.has_core,
                            c.reach,
                            c.place,
                            c.core.at,
                            c.atoms.at,
                            c.waiting.at};
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) free(arrays[k]);
}
