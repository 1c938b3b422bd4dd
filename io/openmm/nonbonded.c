/* NonbondedForce. */
#include <stdio.h>

#include "io/openmm/parts.h"
#include "model/model.h"

/* OpenMM's defaults. */
static const double DEFAULT_TOLERANCE = 5e-4, DEFAULT_DIELECTRIC = 78.3;

static int nb_set_of(void *context)
{
    return tes_system_of(context)->nb_sets - 1;
}

/* The sigma of an exception that only excludes may be NaN, since converters get it from 0 / 0. */
static void read_exception(tes_xml *xml, void *context)
{
    const double charge = tes_xml_number(xml, "q"), epsilon = tes_xml_not_negative(xml, "eps");
    double sigma = tes_read_any_number(xml, "sig");
    if (charge != 0 || epsilon != 0 || sigma < 0) sigma = tes_xml_not_negative(xml, "sig");
    tes_read_term(xml, context,
                  (tes_term_type){.kind = TES_TERM_EXCEPTION,
                                  .nb_set = nb_set_of(context),
                                  .parameter = {charge, sigma, epsilon}});
}

static void read_particle(tes_xml *xml, void *context)
{
    const tes_input_nonbonded atom = {tes_xml_number(xml, "q"), tes_xml_not_negative(xml, "sig"),
                                      tes_xml_not_negative(xml, "eps")};
    TES_APPEND(tes_system_of(context)->charges[nb_set_of(context)], atom);
}

static void read_parameter(tes_xml *xml, void *context)
{
    tes_read_global(xml, context);
}

static void read_offset(tes_xml *xml, void *context, bool of_exception)
{
    const tes_offset offset = {
        .parameter = tes_read_declared(xml, context, "parameter"),
        .nb_set = nb_set_of(context),
        .of_exception = of_exception,
        .target =
            (int32_t)tes_xml_integer(xml, of_exception ? "exception" : "particle", 0, INT32_MAX),
        .scale = {tes_xml_number(xml, "q"), tes_xml_number(xml, "sig"), tes_xml_number(xml, "eps")},
        .line = tes_xml_line(xml),
    };
    TES_APPEND(tes_system_of(context)->offsets, offset);
}

static void read_particle_offset(tes_xml *xml, void *context)
{
    read_offset(xml, context, false);
}

static void read_exception_offset(tes_xml *xml, void *context)
{
    read_offset(xml, context, true);
}

static const tes_xml_rule CHILDREN[] = {
    TES_LIST("GlobalParameters", "Parameter", read_parameter),
    TES_LIST("ParticleOffsets", "Offset", read_particle_offset),
    TES_LIST("ExceptionOffsets", "Offset", read_exception_offset),
    TES_LIST("Particles", "Particle", read_particle),
    TES_LIST("Exceptions", "Exception", read_exception),
    {0}};

/* OpenMM stores every setting whatever the method, and one that is not used may be anything. */
static double read_setting(tes_xml *xml, const char *name, bool is_used, double absent)
{
    if (is_used) return tes_xml_number_or(xml, name, absent);
    const double value = tes_xml_text(xml, name) ? tes_read_any_number(xml, name) : absent;
    return isfinite(value) ? value : absent;
}

static tes_pinned_mesh read_mesh(tes_xml *xml, const char *alpha, const char *prefix, bool is_used)
{
    tes_pinned_mesh mesh = {.alpha = read_setting(xml, alpha, is_used, 0)};
    if (!is_used) mesh.alpha = 0;
    if (mesh.alpha < 0) tes_xml_fail(xml, "%s must not be negative", alpha);
    for (int axis = 0; axis < 3; axis++) {
        char name[8];
        snprintf(name, sizeof name, "%sn%c", prefix, 'x' + axis);
        mesh.size[axis] = (int)(mesh.alpha > 0 ? tes_xml_integer(xml, name, 1, 1 << 20)
                                               : tes_xml_integer_or(xml, name, 0, 1 << 20, 0));
    }
    return mesh;
}

static void read_ewald_settings(tes_xml *xml, tes_nonbonded *settings)
{
    settings->mesh = read_mesh(xml, "alpha", "", settings->method >= TES_PME);
    settings->lj_mesh = read_mesh(xml, "ljAlpha", "lj", settings->method == TES_LJPME);
    const bool is_used = (settings->method >= TES_EWALD && settings->mesh.alpha == 0) ||
                         (settings->method == TES_LJPME && settings->lj_mesh.alpha == 0);
    tes_xml_required_text(xml, "ewaldTolerance");
    settings->tolerance = read_setting(xml, "ewaldTolerance", is_used, DEFAULT_TOLERANCE);
    if (is_used && (settings->tolerance <= 0 || settings->tolerance >= 0.5))
        tes_xml_fail(xml, "ewaldTolerance is %g, but must lie between 0 and 0.5",
                     settings->tolerance);
}

void tes_read_cutoff(tes_xml *xml, tes_nonbonded *settings)
{
    const bool has_cutoff = settings->method != TES_NO_CUTOFF;
    settings->cutoff =
        has_cutoff ? tes_xml_positive(xml, "cutoff") : read_setting(xml, "cutoff", false, 1);
    settings->switches = tes_xml_flag_or(xml, "useSwitchingFunction", false) && has_cutoff;
    settings->switch_from = read_setting(xml, "switchingDistance", settings->switches, -1);
    if (settings->switches &&
        (settings->switch_from < 0 || settings->switch_from >= settings->cutoff))
        tes_xml_fail(xml, "switchingDistance is %g, but must lie from 0 to under the cutoff",
                     settings->switch_from);
}

void tes_read_nonbonded(tes_xml *xml, void *context)
{
    tes_system *system = tes_system_of(context);
    if (system->nb_sets == TES_NB_SETS) {
        tes_xml_fail(xml, "a System holds at most %d NonbondedForces", TES_NB_SETS);
        return;
    }
    tes_nonbonded *settings = &system->nonbonded[system->nb_sets++];
    settings->force = (int)system->forces.count - 1;
    settings->method = (tes_method)tes_xml_integer(xml, "method", TES_NO_CUTOFF, TES_LJPME);
    tes_read_cutoff(xml, settings);
    const bool has_field = settings->method != TES_NO_CUTOFF && settings->method < TES_EWALD;
    settings->dielectric = read_setting(xml, "rfDielectric", has_field, DEFAULT_DIELECTRIC);
    if (has_field && settings->dielectric < 0)
        tes_xml_fail(xml, "rfDielectric must not be negative");
    read_ewald_settings(xml, settings);
    settings->dispersion_correction = tes_xml_flag_or(xml, "dispersionCorrection", true);
    settings->no_direct = !tes_xml_flag_or(xml, "includeDirectSpace", true);
    settings->reciprocal_group = (int)tes_xml_integer_or(xml, "recipForceGroup", -1, 31, -1);
    if (settings->reciprocal_group < 0 || system->forces.at[settings->force].owner ||
        system->forces.at[settings->force].atm)
        settings->reciprocal_group = system->forces.at[settings->force].group;
    ((tes_reader *)context)->periodic = tes_xml_flag_or(xml, "exceptionsUsePeriodic", false) &&
                                        settings->method >= TES_CUTOFF_PERIODIC;
    tes_xml_expect(xml, CHILDREN);
}
