/* What a molecule type's lines imply: its exclusions, its constraints, and how it hangs together.
 */
#include <ctype.h>
#include <stdlib.h>

#include "base/union.h"
#include "io/gromacs/topology.h"

enum { DEEPEST_NESTING = 32 };

/* A molecule type may have this many exclusions, and this many more for each atom. */
enum { FREE_EXCLUSIONS = 1 << 21, EXCLUSIONS_PER_ATOM = 200 };

typedef TES_ARRAY(tes_tree_link) links;

/* Each atom's neighbours are those from its start to the next atom's. */
typedef struct {
    int64_t *start;
    int32_t *neighbour;
} graph;

static graph graph_of(const links *all, int64_t atoms)
{
    const graph g = {tes_allocate((size_t)atoms + 2, sizeof *g.start),
                     tes_allocate(2 * (size_t)all->count, sizeof *g.neighbour)};
    for (int64_t k = 0; k < all->count; k++) {
        g.start[all->at[k].atom + 2]++;
        g.start[all->at[k].parent + 2]++;
    }
    for (int64_t i = 0; i <= atoms; i++) g.start[i + 1] += g.start[i];
    for (int64_t k = 0; k < all->count; k++) {
        g.neighbour[g.start[all->at[k].atom + 1]++] = all->at[k].parent;
        g.neighbour[g.start[all->at[k].parent + 1]++] = all->at[k].atom;
    }
    return g;
}

/* Appends the atoms up to `depth` links from a root, nearest first, and gives them the mark. */
static void walk(const graph *g, int32_t root, int64_t depth, int32_t mark, int32_t *marks,
                 links *found)
{
    marks[root] = mark;
    int64_t next = found->count - 1; /* This one stands for the root. */
    for (int64_t level = 0; level < depth && next < found->count; level++)
        for (const int64_t end = found->count; next < end; next++) {
            const int32_t atom = level ? found->at[next].atom : root;
            for (int64_t k = g->start[atom]; k < g->start[atom + 1]; k++) {
                if (marks[g->neighbour[k]] == mark) continue;
                marks[g->neighbour[k]] = mark;
                TES_APPEND(*found, ((tes_tree_link){g->neighbour[k], atom}));
            }
        }
}

static tes_status exclude_neighbours(tes_molecule *m, tes_error *err)
{
    links bonds = {0}, near = {0};
    for (int64_t k = 0; k < m->terms.count; k++)
        if (tes_function_of(m->terms.at[k].function)->flags & TES_IS_CHEMICAL_BOND)
            TES_APPEND(bonds, ((tes_tree_link){m->terms.at[k].atom[0], m->terms.at[k].atom[1]}));
    const graph g = graph_of(&bonds, m->atoms.count);
    int32_t *marks = tes_allocate((size_t)m->atoms.count, sizeof *marks);
    const int64_t most =
        m->exclusions.count + FREE_EXCLUSIONS + EXCLUSIONS_PER_ATOM * m->atoms.count;
    for (int32_t i = 0; i < m->atoms.count && m->exclusions.count <= most; i++) {
        near.count = 0;
        walk(&g, i, m->exclusion_depth, i + 1, marks, &near);
        for (int64_t k = 0; k < near.count; k++)
            if (near.at[k].atom > i)
                TES_APPEND(m->exclusions, tes_pair_key((int32_t[]){i, near.at[k].atom}));
    }
    free(marks);
    free(g.start);
    free(g.neighbour);
    free(near.at);
    free(bonds.at);
    if (m->exclusions.count <= most) return TES_OK;
    const tes_place at = m->atoms.at[0].place;
    return TES_FAIL_AT(
        &at, at.line,
        "nrexcl gives %.60s over %d exclusions and %d for each atom, which is the limit", m->name,
        FREE_EXCLUSIONS, EXCLUSIONS_PER_ATOM);
}

static bool is_hydrogen(const tes_molecule *m, int32_t atom)
{
    return toupper((unsigned char)m->atoms.at[atom].label.name[0]) == 'H';
}

static bool becomes_constraint(const tes_molecule *m, const tes_top_term *term,
                               tes_constrained_bonds bonds)
{
    if (tes_function_of(term->function)->section == TES_IN_CONSTRAINTS) return true;
    return bonds != TES_NO_BONDS &&
           tes_function_of(term->function)->flags & TES_MAY_BE_CONSTRAINED &&
           (bonds == TES_ALL_BONDS || is_hydrogen(m, term->atom[0]) ||
            is_hydrogen(m, term->atom[1]));
}

static bool is_parent(const tes_molecule *m, int32_t atom, int32_t site)
{
    const int64_t record = m->atoms.at[site].site;
    for (int64_t k = 1; record && k <= m->sites.at[record].inputs; k++)
        if (m->sites.at[record - k].place == atom) return true;
    return false;
}

/* Stores whether a constraint is needed: it may repeat another, or tie a site to its parent. */
static tes_status check_constraint(const tes_molecule *m, const tes_top_term *term,
                                   const tes_top_term *earlier, bool *is_needed, tes_error *err)
{
    const int32_t a = term->atom[0], b = term->atom[1];
    const bool has_site = m->atoms.at[a].site || m->atoms.at[b].site;
    const char *problem = NULL;
    if (has_site && !is_parent(m, a, b) && !is_parent(m, b, a))
        problem = "cannot be constrained, since one is a virtual site";
    else if (!(term->value[0] > 0))
        problem = "need a length above 0 to be constrained";
    else if (earlier && earlier->value[0] != term->value[0])
        problem = "are constrained to another length already";
    *is_needed = !has_site && !earlier;
    return problem ? TES_FAIL_AT(&term->place, term->place.line, "atoms %d and %d %s", a + 1, b + 1,
                                 problem)
                   : TES_OK;
}

/* A constraint that is not needed is left as a connection. */
static tes_status constrain(tes_molecule *m, tes_constrained_bonds bonds, tes_error *err)
{
    tes_interner pairs = {0};
    const tes_top_term **first = tes_allocate((size_t)m->terms.count, sizeof *first); /* By pair. */
    tes_status status = TES_OK;
    for (int64_t k = 0; k < m->terms.count && status == TES_OK; k++) {
        tes_top_term *term = &m->terms.at[k];
        if (!becomes_constraint(m, term, bonds)) continue;
        const uint64_t key = tes_pair_key(term->atom);
        const int32_t number = tes_intern(&pairs, &key, sizeof key);
        bool is_needed;
        status = check_constraint(m, term, first[number], &is_needed, err);
        if (!first[number]) first[number] = term;
        term->function = is_needed ? TES_F_CONSTRAINT : TES_F_CONNECTION;
    }
    free(tes_interner_finish(&pairs));
    free(first);
    return status;
}

/* Appends a site to the order, after any parents that are sites. */
static tes_status order_site(tes_molecule *m, int32_t atom, int depth, bool *is_ordered,
                             tes_error *err)
{
    const tes_top_atom *own = &m->atoms.at[atom];
    if (!own->site || is_ordered[atom]) return TES_OK;
    if (depth == DEEPEST_NESTING)
        return TES_FAIL_AT(&own->place, own->place.line,
                           "this virtual site depends on itself, or nests over %d deep",
                           DEEPEST_NESTING);
    for (int64_t k = 1; k <= m->sites.at[own->site].inputs; k++)
        TES_TRY(order_site(m, m->sites.at[own->site - k].place, depth + 1, is_ordered, err));
    is_ordered[atom] = true;
    TES_APPEND(m->site_order, atom);
    return TES_OK;
}

static tes_status check_atoms(tes_molecule *m, tes_error *err)
{
    bool *is_ordered = tes_allocate((size_t)m->atoms.count, sizeof *is_ordered);
    tes_status status = TES_OK;
    for (int32_t i = 0; i < m->atoms.count && status == TES_OK; i++) {
        const tes_top_atom *atom = &m->atoms.at[i];
        if (atom->site ? atom->mass == 0 : atom->mass > 0)
            status = order_site(m, i, 0, is_ordered, err);
        else
            status = TES_FAIL_AT(&atom->place, atom->place.line, "this %s has a mass of %g",
                                 atom->site ? "virtual site should have none, but"
                                            : "atom is no virtual site, but",
                                 atom->mass);
    }
    free(is_ordered);
    return status;
}

static void join(int32_t *sets, links *forest, int32_t a, int32_t b)
{
    if (tes_sets_find(sets, a) == tes_sets_find(sets, b)) return;
    tes_sets_join(sets, a, b);
    TES_APPEND(*forest, ((tes_tree_link){a, b}));
}

/* The shortest links come first, since they are the surest guide to the nearest image: bonds
 * between atoms, then sites with their parents, and then all other terms. */
static void join_all(const tes_molecule *m, int32_t *sets, links *forest)
{
    const tes_top_term *end = m->terms.at + m->terms.count;
    for (const tes_top_term *term = m->terms.at; term < end; term++)
        if (tes_function_of(term->function)->flags & TES_IS_CHEMICAL_BOND &&
            !m->atoms.at[term->atom[0]].site && !m->atoms.at[term->atom[1]].site)
            join(sets, forest, term->atom[0], term->atom[1]);
    for (int64_t k = 1; k < m->sites.count; k++)
        if (!tes_is_site(&m->sites.at[k - 1]))
            join(sets, forest, m->sites.at[k - 1].place, m->sites.at[k].place);
    for (const tes_top_term *term = m->terms.at; term < end; term++)
        for (int a = 1; a < tes_function_atoms(term->function); a++)
            if (term->function != TES_F_EXTRA_PAIR)
                join(sets, forest, term->atom[a - 1], term->atom[a]);
}

static void find_tree(tes_molecule *m, int32_t *sets)
{
    links forest = {0}, tree = {0};
    join_all(m, sets, &forest);
    const graph g = graph_of(&forest, m->atoms.count);
    int32_t *marks = tes_allocate((size_t)m->atoms.count, sizeof *marks);
    for (int32_t i = 0; i < m->atoms.count; i++)
        if (!marks[i]) walk(&g, i, INT64_MAX, 1, marks, &tree);
    m->tree.at = tree.at;
    m->tree.count = m->tree.capacity = tree.count;
    free(marks);
    free(g.start);
    free(g.neighbour);
    free(forest.at);
}

/* Each exclusion becomes an exception, with the first listed pair of its atoms if that fits. */
static void make_exceptions(tes_molecule *m, int32_t *sets)
{
    tes_interner excluded = {0};
    for (int64_t k = 0; k < m->exclusions.count; k++)
        tes_intern(&excluded, &m->exclusions.at[k], sizeof(uint64_t));
    const int64_t count = excluded.ends.count;
    bool *has_pair = tes_allocate((size_t)count, sizeof *has_pair);
    for (int64_t k = 0; k < m->terms.count; k++) {
        tes_top_term *term = &m->terms.at[k];
        if (term->function != TES_F_EXTRA_PAIR) continue;
        const uint64_t key = tes_pair_key(term->atom);
        const int32_t number = tes_intern_find(&excluded, &key, sizeof key);
        double sigma, epsilon;
        if (number < 0 || has_pair[number] ||
            !tes_find_sigma_and_epsilon((tes_lj_pair){term->value[1], term->value[2]}, &sigma,
                                        &epsilon))
            continue;
        has_pair[number] = true;
        term->function = TES_F_EXCEPTION;
        term->value[1] = sigma;
        term->value[2] = epsilon;
    }
    uint64_t *keys = tes_interner_finish(&excluded);
    for (int64_t k = 0; k < count; k++) {
        const int32_t a = (int32_t)(keys[k] >> 32), b = (int32_t)(keys[k] & UINT32_MAX);
        if (!has_pair[k])
            TES_APPEND(m->terms, ((tes_top_term){.function = TES_F_EXCEPTION,
                                                 .atom = {a, b},
                                                 .place = m->atoms.at[a].place}));
    }
    for (int64_t k = 0; k < m->terms.count; k++) {
        tes_top_term *term = &m->terms.at[k];
        term->is_periodic =
            tes_function_atoms(term->function) == 2 &&
            tes_sets_find(sets, term->atom[0]) != tes_sets_find(sets, term->atom[1]);
    }
    free(keys);
    free(has_pair);
}

tes_status tes_complete_molecule(tes_molecule *molecule, tes_constrained_bonds bonds,
                                 tes_error *err)
{
    TES_TRY(check_atoms(molecule, err));
    TES_TRY(exclude_neighbours(molecule, err));
    TES_TRY(constrain(molecule, bonds, err));
    int32_t *sets = tes_sets_make(molecule->atoms.count);
    find_tree(molecule, sets);
    make_exceptions(molecule, sets);
    free(sets);
    return TES_OK;
}
