#include "model/ewald/rule.h"

#include "base/fit.h"

/* The error of the fit to the dispersion's smooth force, as a fraction of its value at r = 0. */
static const double LJ_FIT_ERROR = 3e-5;

/* The depth of the impulse's shell, in nm. A deeper shell would blur a liquid's structure, and a
 * thinner one add noise. With cutoffs of tens of nm, it is at least this fraction of the cutoff. */
static const double IMPULSE_SHELL = 0.02, THINNEST_SHELL = 0.002;

static tes_split reaction_field(const tes_nb_set *nb_set)
{
    const tes_nonbonded *settings = &nb_set->settings;
    const double cutoff = nb_set->stated_cutoff, e = settings->dielectric;
    tes_split split = {.cutoff_squared = tes_constant_make(settings->cutoff * settings->cutoff),
                       .terms = 1,
                       .smooth_terms = 2};
    if (settings->method == TES_NO_CUTOFF) return split;
    const double k = isinf(e) ? 0.5 / pow(cutoff, 3) : (e - 1) / ((2 * e + 1) * pow(cutoff, 3));
    const double shift = isinf(e) ? 1.5 / cutoff : 3 * e / ((2 * e + 1) * cutoff);
    split.force[0] = tes_constant_make(2 * k);
    split.smooth[0] = split.integral[0] = tes_constant_make(shift);
    split.smooth[1] = split.integral[1] = tes_constant_make(-k);
    return split;
}

static double smooth_force(const void *context, double offset)
{
    const tes_lj_rule *rule = context;
    double f_over_r;
    tes_lj_smooth(rule, fmax(rule->centre.wide + offset, 0), &f_over_r);
    return f_over_r;
}

static void mesh_dispersion(tes_lj_rule *rule, double cutoff, double beta, bool single)
{
    const double centre = cutoff * cutoff / 2;
    double unused, coefficient[TES_LJ_TERMS];
    rule->centre = tes_constant_make(centre);
    rule->beta_squared = tes_constant_make(beta * beta);
    rule->smooth_at_cutoff = tes_constant_make(tes_lj_smooth(rule, cutoff * cutoff, &unused));
    const double error = tes_fit(smooth_force, rule, centre, TES_LJ_TERMS, coefficient);
    for (int k = 0; k < TES_LJ_TERMS; k++) rule->force[k] = tes_constant_make(coefficient[k]);
    tes_integrate_force(rule->force, TES_LJ_TERMS, centre, rule->smooth_at_cutoff.wide,
                        rule->integral);
    rule->form = single && error < LJ_FIT_ERROR * smooth_force(rule, -centre) ? TES_LJ_FITTED
                                                                              : TES_LJ_MESHED;
}

double tes_inv_shell(double cutoff)
{
    return 1 / (2 * cutoff * fmin(fmax(IMPULSE_SHELL, THINNEST_SHELL * cutoff), cutoff / 20));
}

/* Only a prolate split ends short of the cutoff, and that ends at 0. */
void tes_set_split(tes_pair_rule *rule, const tes_split *split)
{
    const double edge = sqrt(split->cutoff_squared.wide) * (1 - 1e-12);
    rule->split = *split;
    rule->short_at_cutoff = tes_constant_make(tes_has_lj_shell(rule) || rule->no_impulse
                                                  ? 0
                                                  : tes_split_short(split, edge * edge, 1 / edge));
}

tes_pair_rule tes_make_rule(const tes_nb_set *nb_set, const tes_split *split, double beta,
                            bool single)
{
    const tes_nonbonded *settings = &nb_set->settings;
    const double cutoff = settings->cutoff;
    tes_pair_rule rule = {
        .cutoff_squared = tes_constant_make(cutoff * cutoff),
        .lj.inv_cutoff = tes_constant_make(1 / cutoff),
        .lj.shifts = settings->shifts,
        .has_mesh = split != NULL,
        .field_reaches_exclusions = settings->field_reaches_exclusions,
        .no_impulse = settings->no_impulse,
        .inv_shell = tes_constant_make(tes_inv_shell(cutoff)),
    };
    /* No pair is near a cutoff that only bounds the distances, so its shell gets no depth. */
    if (cutoff < nb_set->stated_cutoff) rule.inv_shell = tes_constant_make(1e9 / (cutoff * cutoff));
    const tes_split own = split ? *split : reaction_field(nb_set);
    tes_set_split(&rule, &own);
    if (settings->method == TES_LJPME) {
        mesh_dispersion(&rule.lj, cutoff, beta, single);
    } else if (settings->switches) {
        rule.lj.form = TES_LJ_SWITCHED;
        rule.lj.switch_from = tes_constant_make(settings->switch_from);
        rule.lj.inv_switch_width =
            tes_constant_make(1 / (nb_set->stated_cutoff - settings->switch_from));
    }
    rule.lj.has_step = rule.lj.form == TES_LJ_PLAIN && !settings->no_impulse;
    return rule;
}
