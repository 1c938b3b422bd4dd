#include "model/rule.h"

#include "base/fit.h"

/* Of the dispersion's smooth force, as a fraction of its value at r = 0. */
static const double LJ_FIT_ERROR = 3e-5;

/* In nm. A deeper shell would blur a liquid's structure, and a thinner one add noise. */
static const double IMPULSE_SHELL = 0.02;

static tes_split reaction_field(const tes_nonbonded *settings)
{
    const double cutoff = settings->cutoff, e = settings->dielectric;
    tes_split split = {
        .cutoff_squared = tes_constant_make(cutoff * cutoff), .terms = 1, .smooth_terms = 2};
    if (settings->method == TES_NO_CUTOFF) return split;
    const double k = (e - 1) / ((2 * e + 1) * pow(cutoff, 3));
    split.force[0] = tes_constant_make(2 * k);
    split.smooth[0] = split.integral[0] = tes_constant_make(3 * e / ((2 * e + 1) * cutoff));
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
    return 1 / (2 * cutoff * fmin(IMPULSE_SHELL, cutoff / 20));
}

tes_pair_rule tes_make_rule(const tes_nonbonded *settings, const tes_split *split, double beta,
                            bool single)
{
    const double cutoff = settings->cutoff, edge = cutoff * (1 - 1e-12);
    tes_pair_rule rule = {
        .split = split ? *split : reaction_field(settings),
        .lj.inv_cutoff = tes_constant_make(1 / cutoff),
        .has_mesh = split != NULL,
        .inv_shell = tes_constant_make(tes_inv_shell(cutoff)),
    };
    rule.short_at_cutoff = tes_constant_make(tes_split_short(&rule.split, edge * edge, 1 / edge));
    if (settings->method == TES_LJPME) {
        mesh_dispersion(&rule.lj, cutoff, beta, single);
    } else if (settings->switches) {
        rule.lj.form = TES_LJ_SWITCHED;
        rule.lj.switch_from = tes_constant_make(settings->switch_from);
        rule.lj.inv_switch_width = tes_constant_make(1 / (cutoff - settings->switch_from));
    }
    return rule;
}
