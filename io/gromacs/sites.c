/* Virtual sites, each as weights of its parents in three sums (see physics/sites.h). */
#include <inttypes.h>
#include <stdlib.h>

#include "io/gromacs/topology.h"

typedef struct {
    tes_site_kind kind;
    tes_dvec value, weight[4];
} recipe;

static const struct {
    int parents, function;
    const char *parameters;
} KINDS[] = {{1, 1, ""},    {2, 1, "a"},       {2, 2, "d"},     {3, 1, "a b"},
             {3, 2, "a d"}, {3, 3, "theta d"}, {3, 4, "a b c"}, {4, 2, "a b c"}};

static recipe recipe_of(int parents, int64_t function, const double *p)
{
    const double a = p[0], b = p[1], c = p[2], angle = a * TES_PI / 180;
    if (function == 1)
        return (recipe){TES_SITE_AVERAGE, {0, 0, 0}, {{1 - a - b, 0, 0}, {a, 0, 0}, {b, 0, 0}}};
    if (parents == 2) return (recipe){TES_SITE_LOCAL, {a, 0, 0}, {{1, -1, 0}, {0, 1, 0}}};
    if (parents == 4)
        return (recipe){
            TES_SITE_LOCAL, {0, 0, c}, {{1, 1 - a, 1 - b}, {0, -1, -1}, {0, a, 0}, {0, 0, b}}};
    if (function == 2)
        return (recipe){TES_SITE_LOCAL, {b, 0, 0}, {{1, -1, 0}, {0, 1 - a, 0}, {0, a, 0}}};
    if (function == 3)
        return (recipe){TES_SITE_LOCAL,
                        {b * cos(angle), b * sin(angle), 0},
                        {{1, -1, 0}, {0, 1, -1}, {0, 0, 1}}};
    return (recipe){TES_SITE_CROSS, {c, 0, 0}, {{1 - a - b, -1, -1}, {a, 1, 0}, {b, 0, 1}}};
}

static tes_status add_parent(const tes_top *top, tes_molecule *molecule, int64_t word,
                             tes_dvec weight, tes_error *err)
{
    tes_site_record parent = {.kind = TES_SITE_PARENT, .value = weight};
    TES_TRY(tes_top_atom_index(top, word, molecule->atoms.count, &parent.place, err));
    TES_APPEND(molecule->sites, parent);
    return TES_OK;
}

static tes_status read_fixed_site(tes_top *top, tes_molecule *molecule, int parents,
                                  tes_site_record *site, tes_error *err)
{
    TES_TRY(tes_top_expect(top, parents + 1, "the site, its parents and the function", err));
    int64_t function = 1;
    if (top->text.words.count > parents + 1)
        TES_TRY(
            tes_top_integer(top, parents + 1, -99, 99, "the number of a function", &function, err));
    int kind = 0;
    while (kind < TES_COUNT_OF(KINDS) &&
           (KINDS[kind].parents != parents || KINDS[kind].function != llabs(function)))
        kind++;
    if (kind == TES_COUNT_OF(KINDS))
        return TES_TOP_FAIL(top, "function %" PRId64 " of this section is not supported", function);
    if (function < 0 || (parents > 1 && top->text.words.count <= parents + 2))
        return TES_TOP_FAIL(top, "%s",
                            "a virtual site without parameters, as from pdb2gmx -vsite, is not "
                            "supported; mass-repartition-factor also allows longer steps");
    double value[3] = {0};
    if (parents > 1)
        TES_TRY(tes_top_parameters(top, parents + 2, KINDS[kind].parameters, value, err));
    const recipe own = recipe_of(parents, function, value);
    for (int k = 0; k < parents; k++) TES_TRY(add_parent(top, molecule, k + 1, own.weight[k], err));
    site->kind = (int32_t)own.kind;
    site->value = own.value;
    return TES_OK;
}

static tes_status read_centre(tes_top *top, tes_molecule *molecule, tes_error *err)
{
    enum { OF_GEOMETRY = 1, OF_MASS, OF_WEIGHTS };
    TES_TRY(tes_top_expect(top, 3, "the site, the function and the parents", err));
    int64_t function;
    TES_TRY(tes_top_integer(top, 1, OF_GEOMETRY, OF_WEIGHTS, "the number of a function", &function,
                            err));
    const int64_t first = molecule->sites.count, stride = function == OF_WEIGHTS ? 2 : 1;
    if (top->text.words.count % stride)
        return TES_TOP_FAIL(top, "%s", "each parent needs a weight");
    double total = 0;
    for (int64_t word = 2; word < top->text.words.count; word += stride) {
        TES_TRY(add_parent(top, molecule, word, (tes_dvec){1, 0, 0}, err));
        tes_site_record *parent = &molecule->sites.at[molecule->sites.count - 1];
        if (function == OF_MASS) parent->value.x = molecule->atoms.at[parent->place].mass;
        if (function == OF_WEIGHTS)
            TES_TRY(tes_top_numbers(top, word + 1, 1, &parent->value.x, err));
        total += parent->value.x;
    }
    if (total == 0) return TES_TOP_FAIL(top, "%s", "the parents' weights add up to 0");
    for (int64_t k = first; k < molecule->sites.count; k++) molecule->sites.at[k].value.x /= total;
    return TES_OK;
}

tes_status tes_read_site(tes_top *top, tes_molecule *molecule, int parents, tes_error *err)
{
    tes_site_record site = {.kind = TES_SITE_AVERAGE};
    TES_TRY(tes_top_atom_index(top, 0, molecule->atoms.count, &site.place, err));
    tes_top_atom *atom = &molecule->atoms.at[site.place];
    if (atom->site) return TES_TOP_FAIL(top, "atom %d is a virtual site already", site.place + 1);
    const int64_t first = molecule->sites.count;
    TES_TRY(parents ? read_fixed_site(top, molecule, parents, &site, err)
                    : read_centre(top, molecule, err));
    site.inputs = molecule->sites.count - first;
    atom->site = molecule->sites.count;
    TES_APPEND(molecule->sites, site);
    return TES_OK;
}
