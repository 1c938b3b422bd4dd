#include <stdio.h>
#include <string.h>

#include "io/openmm_parts.h"
#include "model/model.h"

enum { METHOD_PME = 4, MOST_FORCES = 10000 };

static tes_system *system_of(void *context)
{
    return &((tes_reader *)context)->input->system;
}

static void add_term(tes_xml *xml, void *context, tes_term_kind kind, double p0, double p1,
                     double p2)
{
    tes_system *system = system_of(context);
    tes_input_term term = {.type = {(int32_t)kind, (int32_t)system->forces.count - 1, {p0, p1, p2}},
                           .line = tes_xml_line(xml)};
    tes_read_atoms(xml, tes_term_size((int)kind), term.atom);
    TES_APPEND(system->terms, term);
}

static void read_bond(tes_xml *xml, void *context)
{
    add_term(xml, context, TES_TERM_BOND, tes_xml_number(xml, "d"), tes_xml_number(xml, "k"), 0);
}

static void read_angle(tes_xml *xml, void *context)
{
    add_term(xml, context, TES_TERM_ANGLE, tes_xml_number(xml, "a"), tes_xml_number(xml, "k"), 0);
}

static void read_torsion(tes_xml *xml, void *context)
{
    add_term(xml, context, TES_TERM_TORSION,
             (double)tes_xml_integer(xml, "periodicity", -1000, 1000), tes_xml_number(xml, "phase"),
             tes_xml_number(xml, "k"));
}

static void read_exception(tes_xml *xml, void *context)
{
    add_term(xml, context, TES_TERM_EXCEPTION, tes_xml_number(xml, "q"),
             tes_xml_not_negative(xml, "sig"), tes_xml_not_negative(xml, "eps"));
}

static void read_charge(tes_xml *xml, void *context)
{
    const tes_input_nonbonded atom = {tes_xml_number(xml, "q"), tes_xml_not_negative(xml, "sig"),
                                      tes_xml_not_negative(xml, "eps")};
    TES_APPEND(system_of(context)->charges, atom);
}

static void refuse_offset(tes_xml *xml, TES_UNUSED void *context)
{
    tes_xml_fail(xml, "global parameters and offsets of a NonbondedForce are not supported");
}

/* Refuses a switch that is set the other way. */
static void require(tes_xml *xml, const char *name, bool wanted)
{
    if (tes_xml_flag_or(xml, name, wanted) != wanted)
        tes_xml_fail(xml, "%s=\"%d\" is not supported", name, !wanted);
}

static void read_bonded(tes_xml *xml, TES_UNUSED tes_system *system, TES_UNUSED tes_force *force)
{
    require(xml, "usesPeriodic", false);
}

static void read_pme_settings(tes_xml *xml, tes_nonbonded *settings)
{
    static const char *const SIZES[] = {"nx", "ny", "nz"};
    settings->tolerance = tes_xml_number(xml, "ewaldTolerance");
    settings->alpha = tes_xml_number_or(xml, "alpha", 0);
    if (settings->alpha < 0) tes_xml_fail(xml, "alpha must not be negative");
    if (settings->alpha == 0 && (settings->tolerance <= 0 || settings->tolerance >= 0.5))
        tes_xml_fail(xml, "ewaldTolerance is %g, but must lie between 0 and 0.5",
                     settings->tolerance);
    for (int axis = 0; axis < 3; axis++)
        settings->grid[axis] =
            (int)(settings->alpha > 0 ? tes_xml_integer(xml, SIZES[axis], 1, 1 << 20)
                                      : tes_xml_integer_or(xml, SIZES[axis], 0, 1 << 20, 0));
}

static void read_nonbonded(tes_xml *xml, tes_system *system, tes_force *force)
{
    static const char *const METHODS[] = {
        "NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald", "PME", "LJPME"};
    static const char *const FOR_OTHER_METHODS[] = {
        "rfDielectric", "switchingDistance", "ljAlpha", "ljnx", "ljny", "ljnz"};
    tes_nonbonded *settings = &system->nonbonded;
    if (settings->force >= 0) tes_xml_fail(xml, "a second NonbondedForce is not supported");
    settings->force = (int)system->forces.count;
    const int64_t method = tes_xml_integer(xml, "method", 0, TES_COUNT_OF(METHODS) - 1);
    if (method != METHOD_PME)
        tes_xml_fail(xml, "the NonbondedForce method %s is not supported; use PME",
                     METHODS[method]);
    require(xml, "useSwitchingFunction", false);
    require(xml, "exceptionsUsePeriodic", false);
    require(xml, "includeDirectSpace", true);
    for (int k = 0; k < TES_COUNT_OF(FOR_OTHER_METHODS); k++)
        tes_xml_number_or(xml, FOR_OTHER_METHODS[k], 0);

    settings->cutoff = tes_xml_positive(xml, "cutoff");
    if (settings->cutoff > TES_LONGEST_CUTOFF)
        tes_xml_fail(xml, "the cutoff of %g nm is past the limit of %g nm", settings->cutoff,
                     TES_LONGEST_CUTOFF);
    settings->dispersion_correction = tes_xml_flag_or(xml, "dispersionCorrection", true);
    read_pme_settings(xml, settings);
    const int64_t mesh_group = tes_xml_integer_or(xml, "recipForceGroup", -1, 31, -1);
    if (mesh_group >= 0) force->groups |= 1U << mesh_group;
}

static void read_remover(tes_xml *xml, tes_system *system, tes_force *force)
{
    const int every = (int)tes_xml_integer(xml, "frequency", 1, INT32_MAX);
    if (system->recentre_every && system->recentre_every != every)
        tes_xml_fail(xml, "a second CMMotionRemover with another frequency is not supported");
    system->recentre_every = every;
    force->groups = 0;
}

/* It has no energy, and dynamics refuses it, so its settings do not matter. */
static void read_barostat(tes_xml *xml, TES_UNUSED tes_system *system, tes_force *force)
{
    force->is_barostat = true;
    tes_xml_skip(xml);
}

#define LIST(outer, inner, handler)         \
    {                                       \
        outer, NULL, (const tes_xml_rule[]) \
        {                                   \
            {inner, handler, NULL}, {0}     \
        }                                   \
    }

static const tes_xml_rule BONDS[] = {LIST("Bonds", "Bond", read_bond), {0}};
static const tes_xml_rule ANGLES[] = {LIST("Angles", "Angle", read_angle), {0}};
static const tes_xml_rule TORSIONS[] = {LIST("Torsions", "Torsion", read_torsion), {0}};
static const tes_xml_rule NONBONDED[] = {LIST("GlobalParameters", "Parameter", refuse_offset),
                                         LIST("ParticleOffsets", "Offset", refuse_offset),
                                         LIST("ExceptionOffsets", "Offset", refuse_offset),
                                         LIST("Particles", "Particle", read_charge),
                                         LIST("Exceptions", "Exception", read_exception),
                                         {0}};

typedef struct {
    const char *type;
    int newest_version;
    void (*read)(tes_xml *xml, tes_system *system, tes_force *force);
    const tes_xml_rule *children;
} force_class;

static const force_class CLASSES[] = {
    {"HarmonicBondForce", 2, read_bonded, BONDS},
    {"HarmonicAngleForce", 2, read_bonded, ANGLES},
    {"PeriodicTorsionForce", 2, read_bonded, TORSIONS},
    {"NonbondedForce", 4, read_nonbonded, NONBONDED},
    {"CMMotionRemover", 1, read_remover, NULL},
    {"MonteCarloBarostat", 1, read_barostat, NULL},
    {"MonteCarloAnisotropicBarostat", 1, read_barostat, NULL},
    {"MonteCarloMembraneBarostat", 1, read_barostat, NULL},
    {"MonteCarloFlexibleBarostat", 1, read_barostat, NULL},
};

static const force_class *class_of(const char *type)
{
    for (int k = 0; k < TES_COUNT_OF(CLASSES); k++)
        if (strcmp(CLASSES[k].type, type) == 0) return &CLASSES[k];
    return NULL;
}

void tes_read_force(tes_xml *xml, void *context)
{
    tes_system *system = system_of(context);
    const char *type = tes_xml_text(xml, "type"), *name = tes_xml_text(xml, "name");
    const force_class *known = type ? class_of(type) : NULL;
    if (!known) {
        tes_xml_fail(xml, "the force %.64s is not supported", type ? type : "without a type");
        return;
    }
    tes_force force = {.groups = 1U << tes_xml_integer_or(xml, "forceGroup", 0, 31, 0),
                       .line = tes_xml_line(xml)};
    snprintf(force.type, sizeof force.type, "%s", type);
    if (snprintf(force.name, sizeof force.name, "%s", name ? name : type) >= TES_NAME_BYTES)
        tes_xml_fail(xml, "a force's name must be shorter than %d bytes", TES_NAME_BYTES);
    if (system->forces.count == MOST_FORCES)
        tes_xml_fail(xml, "a System holds at most %d forces", MOST_FORCES);
    tes_read_version(xml, type, known->newest_version);
    known->read(xml, system, &force);
    tes_xml_expect(xml, known->children);
    TES_APPEND(system->forces, force);
}
