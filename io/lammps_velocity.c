/* The velocity command. As in LAMMPS, it leaves the angular momenta of the atoms alone. */
#include <stdlib.h>

#include "io/lammps_parts.h"
#include "physics/random.h"

/* In passes over the atoms. */
enum { COST = 10 };

typedef struct {
    double mass;
    tes_dvec position, velocity;
} member;

typedef TES_ARRAY(member) members;

typedef struct {
    bool is_gaussian, sums, stops_drift, stops_turning;
} keywords;

static keywords take_keywords(tes_words *w)
{
    enum { DIST, SUM, MOM, ROT, LOOP, UNITS };
    keywords k = {.stops_drift = true};
    while (tes_words_left(w))
        switch (tes_take_choice(w, "the velocity keyword", "dist|sum|mom|rot|loop|units")) {
        case DIST: k.is_gaussian = tes_take_choice(w, "dist", "uniform|gaussian"); break;
        case SUM: k.sums = tes_take_yes_or_no(w, "sum"); break;
        case MOM: k.stops_drift = tes_take_yes_or_no(w, "mom"); break;
        case ROT: k.stops_turning = tes_take_yes_or_no(w, "rot"); break;
        case LOOP:
            tes_take_choice(w, "loop", "all|local|geom");
            tes_words_note(w,
                           "loop has no effect: the numbers depend on the seed and the atom's id");
            break;
        default: tes_take_choice(w, "units", "box|lattice"); /* Alike without a lattice. */
        }
    return k;
}

static member centre_of(const members *all)
{
    member sum = {0};
    for (const member *m = all->at; m < all->at + all->count; m++) {
        sum.mass += m->mass;
        sum.position = tes_add_scaled(sum.position, m->mass, m->position);
        sum.velocity = tes_add_scaled(sum.velocity, m->mass, m->velocity);
    }
    return (member){sum.mass, tes_scale(1 / sum.mass, sum.position),
                    tes_scale(1 / sum.mass, sum.velocity)};
}

static void stop_drift(members *all)
{
    const tes_dvec drift = centre_of(all).velocity;
    for (member *m = all->at; m < all->at + all->count; m++)
        m->velocity = tes_subtract(m->velocity, drift);
}

/* Atoms on a line have no inertia about it, and equal moments about the other two axes. */
static tes_dvec angular_velocity(const tes_dvec inertia[3], tes_dvec spin)
{
    const tes_dvec across[] = {tes_cross(inertia[1], inertia[2]), tes_cross(inertia[2], inertia[0]),
                               tes_cross(inertia[0], inertia[1])};
    const double determinant = tes_dot(inertia[0], across[0]);
    const double half_trace = (inertia[0].x + inertia[1].y + inertia[2].z) / 2;
    if (determinant <= 1e-12 * pow(half_trace, 3))
        return tes_scale(half_trace > 0 ? 1 / half_trace : 0, spin);
    return tes_scale(1 / determinant, (tes_dvec){tes_dot(across[0], spin), tes_dot(across[1], spin),
                                                 tes_dot(across[2], spin)});
}

static void stop_turning(members *all)
{
    static const tes_dvec AXES[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const tes_dvec centre = centre_of(all).position;
    tes_dvec spin = {0}, inertia[3] = {{0}};
    for (const member *m = all->at; m < all->at + all->count; m++) {
        const tes_dvec arm = tes_subtract(m->position, centre);
        spin = tes_add_scaled(spin, m->mass, tes_cross(arm, m->velocity));
        for (int axis = 0; axis < 3; axis++)
            inertia[axis] =
                tes_add_scaled(inertia[axis], m->mass, tes_cross(arm, tes_cross(AXES[axis], arm)));
    }
    const tes_dvec omega = angular_velocity(inertia, spin);
    for (member *m = all->at; m < all->at + all->count; m++)
        m->velocity =
            tes_subtract(m->velocity, tes_cross(omega, tes_subtract(m->position, centre)));
}

/* To the temperature of 3N - 3 degrees of freedom. */
static void rescale(tes_script *s, members *all, double temperature)
{
    const tes_units units = tes_units_of((tes_unit_choice){s->units, 0});
    double twice_kinetic = 0;
    for (const member *m = all->at; m < all->at + all->count; m++)
        twice_kinetic += units.mass * m->mass * tes_dot(m->velocity, m->velocity);
    const double wanted =
        3 * (double)(all->count - 1) * TES_BOLTZMANN * units.temperature * temperature;
    if (temperature > 0 && (all->count == 1 || twice_kinetic == 0))
        tes_words_fail(&s->words, "this group cannot be brought to a temperature: %s",
                       all->count == 1 ? "it has only one atom" : "it is at rest");
    const double factor = twice_kinetic > 0 ? sqrt(wanted / twice_kinetic) : 0;
    for (member *m = all->at; m < all->at + all->count; m++)
        m->velocity = tes_scale(factor, m->velocity);
}

static tes_dvec draw(uint64_t seed, int64_t round, int64_t id, bool is_gaussian)
{
    /* An id can need more bits than an anchor has, so it takes the place of the step. */
    if (is_gaussian) return tes_random_normal(seed, id, round, 0, TES_RANDOM_VELOCITY);
    double part[3];
    for (int axis = 0; axis < 3; axis++)
        part[axis] = tes_random_uniform(seed, id, round, axis, TES_RANDOM_VELOCITY) - 0.5;
    return (tes_dvec){part[0], part[1], part[2]};
}

/* This and the next return whether to add to the velocities as they were. */
static bool create(tes_script *s, uint32_t group, members *all)
{
    tes_words *w = &s->words;
    const double temperature = tes_take_not_negative(w, "the temperature");
    const uint64_t given = (uint64_t)tes_take_integer(w, "the seed", 1, INT64_MAX);
    const keywords k = take_keywords(w);
    s->velocity_seed = s->options->seed ? s->options->seed : given;
    member *m = all->at;
    for (const tes_lammps_atom *atom = s->atoms.at; atom < s->atoms.at + s->atoms.count; atom++)
        if (atom->groups & group)
            (m++)->velocity = tes_scale(1 / sqrt(atom->mass), draw(s->velocity_seed, s->draws,
                                                                   atom->label.id, k.is_gaussian));
    s->draws++;
    if (k.stops_drift) stop_drift(all);
    if (k.stops_turning) stop_turning(all);
    rescale(s, all, temperature);
    return k.sums;
}

static bool set(tes_words *w, members *all)
{
    double value[3];
    for (int axis = 0; axis < 3; axis++)
        value[axis] = tes_take_if(w, "NULL") ? (double)NAN : tes_take_number(w, "a velocity");
    const bool sums = take_keywords(w).sums;
    for (member *m = all->at; m < all->at + all->count; m++) {
        const tes_dvec kept = sums ? (tes_dvec){0, 0, 0} : m->velocity;
        m->velocity =
            (tes_dvec){isnan(value[0]) ? kept.x : value[0], isnan(value[1]) ? kept.y : value[1],
                       isnan(value[2]) ? kept.z : value[2]};
    }
    return sums;
}

static bool change(tes_script *s, uint32_t group, members *all)
{
    enum { CREATE, SET, SCALE, ZERO };
    tes_words *w = &s->words;
    switch (tes_take_choice(w, "the velocity style", "create|set|scale|zero")) {
    case CREATE: return create(s, group, all);
    case SET: return set(w, all);
    case SCALE: rescale(s, all, tes_take_not_negative(w, "the temperature")); break;
    default:
        if (tes_take_choice(w, "velocity zero", "linear|angular") == 0)
            stop_drift(all);
        else
            stop_turning(all);
    }
    take_keywords(w);
    return false;
}

void tes_read_velocity(tes_script *s)
{
    const uint32_t group = tes_take_group(s);
    if (!tes_may_visit(s, COST * s->atoms.count)) return;
    members all = {0};
    for (const tes_lammps_atom *atom = s->atoms.at; atom < s->atoms.at + s->atoms.count; atom++)
        if (atom->groups & group)
            TES_APPEND(all, ((member){atom->mass, atom->position, atom->velocity}));
    if (!all.at) {
        tes_words_note(&s->words, "this has no effect, since the group is empty");
        s->words.next = s->words.word.count;
        return;
    }
    const bool sums = change(s, group, &all);
    const member *m = all.at;
    for (tes_lammps_atom *atom = s->atoms.at; m < all.at + all.count; atom++)
        if (atom->groups & group)
            atom->velocity = tes_add_scaled((m++)->velocity, sums, atom->velocity);
    free(all.at);
}
