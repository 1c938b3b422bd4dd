/* The pair forces. Lennard-Jones is the pair kernel's own where the parameters follow its mixing
 * rule, and otherwise a custom force that runs in the same kernel. */
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/parts.h"
#include "model/ewald/params.h"

/* Two tables for so many classes take 1 GiB. */
enum { MOST_CLASSES = 8192, LOWEST_ORDER = 4 };

/* Differences below this are those of rounding. */
static const double SAME = 1e-12;

static void mark_overridden(const tes_force_field *field, const int32_t *of_type,
                            bool *is_overridden)
{
    for (int64_t k = 0; k < field->overrides.count; k++) {
        uint64_t key;
        memcpy(&key, field->overridden.bytes.at + k * (int64_t)sizeof key, sizeof key);
        if (of_type[key >> 32] >= 0 && of_type[key & UINT32_MAX] >= 0)
            is_overridden[key >> 32] = is_overridden[key & UINT32_MAX] = true;
    }
}

/* Numbers the classes. Returns a type of each, to be released with free(). */
static int32_t *number_classes(const tes_top *top, tes_lj_classes *classes)
{
    const tes_force_field *field = &top->force_field;
    const size_t types = (size_t)field->types.count;
    int32_t *of_type = classes->of_type = tes_allocate(types, sizeof *of_type);
    for (size_t type = 0; type < types; type++) of_type[type] = -1;
    for (const tes_molecule *m = top->molecules.at; m < top->molecules.at + top->molecules.count;
         m++)
        for (int64_t i = 0; m->count > 0 && i < m->atoms.count; i++)
            of_type[m->atoms.at[i].type] = 0;
    bool *is_overridden = tes_allocate(types, sizeof *is_overridden);
    mark_overridden(field, of_type, is_overridden);

    tes_interner seen = {0};
    int32_t *example = tes_allocate(types, sizeof *example);
    for (int32_t type = 0; type < (int32_t)types; type++) {
        if (of_type[type] < 0) continue;
        const double key[] = {field->types.at[type].v, field->types.at[type].w,
                              is_overridden[type] ? type : -1};
        of_type[type] = tes_intern(&seen, key, sizeof key);
        example[of_type[type]] = type;
    }
    classes->count = (int)seen.ends.count;
    free(tes_interner_finish(&seen));
    free(is_overridden);
    return example;
}

static tes_status find_classes(tes_gromacs *g, tes_error *err)
{
    tes_lj_classes *classes = &g->classes;
    int32_t *example = number_classes(&g->top, classes);
    const int count = classes->count <= MOST_CLASSES ? classes->count : 0;
    classes->table = tes_allocate((size_t)count * (size_t)count, sizeof *classes->table);
    classes->own = tes_allocate((size_t)count, sizeof *classes->own);
    bool is_finite = true;
    for (int k = 0; k < count * count; k++) {
        classes->table[k] =
            tes_lj_between(&g->top.force_field, example[k / count], example[k % count]);
        is_finite &= isfinite(classes->table[k].c6 + classes->table[k].c12);
    }
    free(example);
    if (count == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: the atoms have over %d types that differ in Lennard-Jones, which is "
                        "the limit",
                        g->input->system.path, MOST_CLASSES);
    return is_finite
               ? TES_OK
               : TES_FAIL(err, TES_EINPUT,
                          "%s: a negative epsilon, C6 or C12 in [ atomtypes ] cannot be mixed",
                          g->input->system.path);
}

/* Gives each class its sigma and epsilon, if Lorentz and Berthelot's rule makes the table of them.
 */
static bool follows_mixing_rule(tes_lj_classes *classes)
{
    const int count = classes->count;
    tes_input_nonbonded *own = classes->own;
    bool follows = true;
    for (int k = 0; k < count && follows; k++)
        follows = tes_find_sigma_and_epsilon(classes->table[k * count + k], &own[k].sigma,
                                             &own[k].epsilon);
    for (int k = 0; k < count * count && follows; k++) {
        const tes_input_nonbonded *a = &own[k / count], *b = &own[k % count];
        const double sixth = pow((a->sigma + b->sigma) / 2, 6),
                     c6 = 4 * sqrt(a->epsilon * b->epsilon) * sixth;
        follows = fabs(classes->table[k].c6 - c6) <= SAME * c6 &&
                  fabs(classes->table[k].c12 - c6 * sixth) <= SAME * c6 * sixth;
    }
    if (!follows) memset(own, 0, (size_t)count * sizeof *own);
    return follows;
}

static void add_table(tes_custom *custom, const tes_lj_classes *classes, bool of_repulsion)
{
    const char *name = of_repulsion ? "repulsion" : "attraction";
    tes_definition function = {
        .name = tes_duplicate(name, (int64_t)strlen(name) + 1, 1),
        .table = {.kind = TES_DISCRETE, .axes = 2, .size = {classes->count, classes->count, 1}}};
    for (int k = 0; k < classes->count * classes->count; k++)
        TES_APPEND(function.values, of_repulsion ? classes->table[k].c12 : classes->table[k].c6);
    TES_APPEND(custom->functions, function);
}

static void write_power(const tes_lj_shape *shape, int power, char *text, size_t room)
{
    double abc[3];
    if (shape->modifier == TES_FORCE_SWITCH) {
        tes_find_force_switch(shape, power, abc);
        snprintf(text, room, "(1/r^%d-t^3*(%.17g+(%.17g)*t)-(%.17g))", power, abc[0], abc[1],
                 abc[2]);
    } else {
        snprintf(text, room, "(1/r^%d-%.17g)", power,
                 shape->modifier == TES_POTENTIAL_SHIFT ? pow(shape->cutoff, -power) : 0);
    }
}

/* Atoms without a Lennard-Jones term between them may coincide, as a Go site does with its parent.
 * Single precision would then make 0 times infinity, unless the pair is left out. */
static void add_custom_force(tes_gromacs *g, const tes_lj_shape *shape,
                             const tes_nonbonded *settings)
{
    const tes_lj_classes *classes = &g->classes;
    bool has_empty = false, has_only_attraction = false;
    for (int k = 0; k < classes->count * classes->count; k++) {
        has_empty |= classes->table[k].c12 == 0 && classes->table[k].c6 == 0;
        has_only_attraction |= classes->table[k].c12 == 0 && classes->table[k].c6 != 0;
    }
    char repulsion[128], attraction[128], expression[512];
    write_power(shape, 12, repulsion, sizeof repulsion);
    write_power(shape, 6, attraction, sizeof attraction);
    snprintf(expression, sizeof expression,
             "%s; lj=c12*%s-c6*%s; t=max(0,r-%.17g); c12=repulsion(type1,type2);"
             "c6=attraction(type1,type2)",
             !has_empty            ? "lj"
             : has_only_attraction ? "select(abs(c12)+abs(c6),lj,0)"
                                   : "select(c12,lj,0)",
             repulsion, attraction, shape->switch_from);
    g->lj_custom = (int)g->input->system.custom_forces.count;
    tes_custom *custom = tes_add_custom(g, "LJ (SR)", TES_CUSTOM_NONBONDED, expression, "type");
    custom->joins_first_set = true;
    custom->settings = (tes_nonbonded){.method = TES_CUTOFF_PERIODIC,
                                       .cutoff = settings->cutoff,
                                       .switches = settings->switches,
                                       .switch_from = settings->switch_from,
                                       .no_impulse = true};
    add_table(custom, classes, true);
    add_table(custom, classes, false);
}

static tes_lj_shape read_shape(tes_mdp *mdp)
{
    enum { CUT_OFF, SHIFT, SWITCH };
    const int type = tes_mdp_choice(mdp, "vdwtype", "Cut-off|Shift|Switch");
    const int modifier =
        tes_mdp_choice(mdp, "vdw-modifier",
                       "Potential-shift|None|Potential-switch|Force-switch|Potential-shift-Verlet");
    tes_lj_shape shape = {.modifier = (tes_modifier)(modifier % (TES_FORCE_SWITCH + 1)),
                          .cutoff = tes_mdp_number(mdp, "rvdw", 1, 0.01, 1000)};
    if (type != CUT_OFF) shape.modifier = type == SHIFT ? TES_FORCE_SWITCH : TES_POTENTIAL_SWITCH;
    if (shape.modifier < TES_POTENTIAL_SWITCH) return shape;
    shape.switch_from = tes_mdp_number(mdp, "rvdw-switch", 0, 0, 1000);
    if (shape.switch_from > shape.cutoff * (1 - 1e-6))
        tes_mdp_fail(mdp, "rvdw-switch", "must be below rvdw");
    return shape;
}

/* The x at which erfc(x) is the tolerance, by bisection. */
static double inverse_erfc(double tolerance)
{
    double low = 0, high = 10;
    for (int k = 0; k < 60; k++)
        *(erfc((low + high) / 2) > tolerance ? &low : &high) = (low + high) / 2;
    return low;
}

/* An Ewald sum does not depend on its cutoff, so the pairs take rvdw, and the mesh is scaled to
 * stay as accurate. */
static void read_mesh(tes_gromacs *g, double coulomb_cutoff, tes_nonbonded *settings)
{
    static const char *const SIZES[] = {"fourier-nx", "fourier-ny", "fourier-nz"};
    enum { MOST_POINTS = 1 << 20 };
    tes_mdp *mdp = &g->mdp;
    const int64_t order = tes_mdp_integer(mdp, "pme-order", 4, 3, 12);
    const double spacing = tes_mdp_number(mdp, "fourierspacing", 0.12, 0, 1000);
    tes_pinned_mesh *mesh = &settings->mesh;
    settings->method = TES_PME;
    *mesh = (tes_pinned_mesh){
        .alpha =
            inverse_erfc(tes_mdp_number(mdp, "ewald-rtol", 1e-5, 1e-20, 0.1)) / settings->cutoff,
        .order = tes_clamp((int)order, LOWEST_ORDER, TES_WINDOW_ORDER),
        .is_only_accuracy = true};
    if (mesh->order != order) tes_mdp_note(mdp, "pme-order", "is taken as %d", mesh->order);
    if (coulomb_cutoff != settings->cutoff)
        tes_mdp_note(mdp, "rcoulomb", "is taken as rvdw, with a PME grid that is as accurate");
    for (int axis = 0; axis < 3; axis++) {
        const int64_t given = tes_mdp_integer(mdp, SIZES[axis], 0, 0, MOST_POINTS);
        const double length = tes_length(g->input->gromacs.box.edge[axis]);
        const double points =
            (given ? (double)given : length / spacing) * coulomb_cutoff / settings->cutoff;
        if (!(points <= (double)MOST_POINTS))
            tes_mdp_fail(mdp, "fourierspacing", "is too fine for this box");
        mesh->size[axis] = tes_fft_size(fmin(fmax(points - 1e-6, 2 * mesh->order), MOST_POINTS));
    }
}

static void read_coulomb(tes_gromacs *g, tes_nonbonded *settings)
{
    enum { CUT_OFF, PME, REACTION_FIELD, REACTION_FIELD_ZERO, P3M };
    tes_mdp *mdp = &g->mdp;
    const int type =
        tes_mdp_choice(mdp, "coulombtype", "Cut-off|PME|Reaction-Field|Reaction-Field-zero|P3M-AD");
    const bool is_shifted =
        tes_mdp_choice(mdp, "coulomb-modifier", "Potential-shift|Potential-shift-Verlet|None") < 2;
    const double cutoff = tes_mdp_number(mdp, "rcoulomb", 1, 0.01, 1000);
    const double permittivity = tes_mdp_number(mdp, "epsilon-r", 1, 1e-3, 1e9);
    g->input->gromacs.permittivity = permittivity;
    if (type == P3M) tes_mdp_note(mdp, "coulombtype", "runs as PME");
    if (type == PME || type == P3M) {
        read_mesh(g, cutoff, settings);
        return;
    }
    if (cutoff != settings->cutoff)
        tes_mdp_fail(mdp, "rcoulomb", "must equal rvdw, which is %g, unless coulombtype is PME",
                     settings->cutoff);
    if (type == CUT_OFF && !is_shifted)
        tes_mdp_fail(mdp, "coulomb-modifier", "is not supported with a plain cutoff");
    const double outside =
        type == REACTION_FIELD ? tes_mdp_number(mdp, "epsilon-rf", 0, 0, 1e9) : 0;
    if (outside > 0 && outside < permittivity)
        tes_mdp_fail(mdp, "epsilon-rf", "must be at least epsilon-r, or 0 for infinity");
    settings->dielectric = type == CUT_OFF ? 1 : outside > 0 ? outside / permittivity : INFINITY;
    settings->field_reaches_exclusions = true;
}

tes_status tes_take_nonbonded(tes_gromacs *g, tes_error *err)
{
    tes_system *system = &g->input->system;
    const tes_lj_shape shape = read_shape(&g->mdp);
    tes_nonbonded *settings = &system->nonbonded[system->nb_sets++];
    *settings = (tes_nonbonded){.force = g->force[TES_F_EXCEPTION],
                                .method = TES_CUTOFF_PERIODIC,
                                .cutoff = shape.cutoff,
                                .dielectric = 1,
                                .switches = shape.modifier == TES_POTENTIAL_SWITCH,
                                .switch_from = shape.switch_from,
                                .shifts = shape.modifier == TES_POTENTIAL_SHIFT,
                                .no_impulse = true};
    read_coulomb(g, settings);
    const double width = tes_box_width(&g->input->state.box);
    if (g->options->copies == 1 && 2 * shape.cutoff > width)
        tes_mdp_fail(&g->mdp, "rvdw", "is over half the box in %s, which is %g nm across",
                     g->input->state.path, width);
    TES_TRY(tes_mdp_status(&g->mdp, err));
    TES_TRY(find_classes(g, err));
    settings->stated_tail = tes_dispersion_correction(g, &shape);
    g->lj_custom = -1;
    if (shape.modifier == TES_FORCE_SWITCH || !follows_mixing_rule(&g->classes))
        add_custom_force(g, &shape, settings);
    return TES_OK;
}
