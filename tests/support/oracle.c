#include "tests/support/oracle.h"

#include <complex.h>

static const double COULOMB = 138.9354576444;

typedef struct {
    const tes_input *input;
    double alpha;
    evaluation result;
} sum;

static bool *exception_matrix(const tes_system *system)
{
    const int64_t n = system->particles.count;
    bool *excepted = tes_allocate((size_t)(n * n), sizeof *excepted);
    for (int64_t k = 0; k < system->terms.count; k++) {
        const int32_t *atom = system->terms.at[k].atom;
        if (system->terms.at[k].type.kind == TES_TERM_EXCEPTION)
            excepted[atom[0] * n + atom[1]] = excepted[atom[1] * n + atom[0]] = true;
    }
    return excepted;
}

void each_pair(const tes_input *input, pair_visitor *visit, void *context)
{
    const tes_dvec *edge = input->state.box.edge, *x = input->state.positions.at;
    const int64_t n = input->state.positions.count;
    const double cutoff = input->system.nonbonded[0].cutoff;
    bool *excepted = exception_matrix(&input->system);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) {
            tes_dvec d = tes_subtract(x[i], x[j]);
            for (int axis = 2; axis >= 0; axis--)
                d = tes_add_scaled(d,
                                   -round(tes_component(d, axis) / tes_component(edge[axis], axis)),
                                   edge[axis]);
            for (int image = 0; image < 27 && !excepted[i * n + j]; image++) {
                tes_dvec moved = d;
                for (int axis = 0, rest = image; axis < 3; axis++, rest /= 3)
                    moved = tes_add_scaled(moved, rest % 3 - 1, edge[axis]);
                if (tes_dot(moved, moved) < cutoff * cutoff) visit(context, i, j, moved);
            }
        }
    free(excepted);
}

/* Adds qq (bare - erf(alpha r)) / r and Lennard-Jones. */
static void add_pair(sum *s, int i, int j, tes_dvec d, double bare_qq, double sigma, double epsilon)
{
    const tes_input_nonbonded *atom = s->input->system.charges[0].at;
    const double r = tes_length(d), qq = atom[i].charge * atom[j].charge, x = s->alpha * r;
    const double coulomb = COULOMB * (bare_qq - qq * erf(x)) / r;
    const double slope = -coulomb / r - COULOMB * qq * M_2_SQRTPI * s->alpha * exp(-x * x) / r +
                         4 * epsilon * (6 * pow(sigma / r, 6) - 12 * pow(sigma / r, 12)) / r;
    s->result.energy += coulomb + 4 * epsilon * (pow(sigma / r, 12) - pow(sigma / r, 6));
    s->result.force[i] = tes_add_scaled(s->result.force[i], -slope / r, d);
    s->result.force[j] = tes_add_scaled(s->result.force[j], slope / r, d);
}

static void add_ordinary_pair(void *context, int i, int j, tes_dvec d)
{
    sum *s = context;
    const tes_input_nonbonded a = s->input->system.charges[0].at[i],
                              b = s->input->system.charges[0].at[j];
    add_pair(s, i, j, d, a.charge * b.charge, (a.sigma + b.sigma) / 2, sqrt(a.epsilon * b.epsilon));
}

static double volume_of(const tes_input *input)
{
    const tes_dvec *edge = input->state.box.edge;
    return tes_dot(edge[0], tes_cross(edge[1], edge[2]));
}

/* Adds the waves k and -k. */
static void add_wave(sum *s, tes_dvec k, double complex *phase)
{
    const tes_input_nonbonded *atom = s->input->system.charges[0].at;
    const double k2 = tes_dot(k, k);
    const double weight =
        4 * M_PI * COULOMB / volume_of(s->input) * exp(-k2 / (4 * s->alpha * s->alpha)) / k2;
    double complex structure = 0;
    for (int i = 0; i < s->result.atoms; i++) {
        phase[i] = atom[i].charge * cexp(I * tes_dot(k, s->input->state.positions.at[i]));
        structure += phase[i];
    }
    s->result.energy += weight * creal(structure * conj(structure));
    for (int i = 0; i < s->result.atoms; i++)
        s->result.force[i] =
            tes_add_scaled(s->result.force[i], 2 * weight * cimag(phase[i] * conj(structure)), k);
}

/* Comes first, since the ranks share the waves and then add up all that they hold. */
static void add_reciprocal(sum *s)
{
    const tes_dvec *edge = s->input->state.box.edge;
    const double longest = 2 * s->alpha * sqrt(-log(1e-10)), volume = volume_of(s->input);
    tes_dvec basis[3];
    int most[3];
    for (int axis = 0; axis < 3; axis++) {
        basis[axis] =
            tes_scale(2 * M_PI / volume, tes_cross(edge[(axis + 1) % 3], edge[(axis + 2) % 3]));
        most[axis] = (int)(longest * tes_length(edge[axis]) / (2 * M_PI));
    }
    double complex *phase = tes_allocate((size_t)s->result.atoms, sizeof *phase);
    const int rank = tes_rank(MPI_COMM_WORLD), ranks = tes_rank_count(MPI_COMM_WORLD);
    for (int a = 0, wave = 0; a <= most[0]; a++)
        for (int b = a ? -most[1] : 0; b <= most[1]; b++)
            for (int c = a || b ? -most[2] : 1; c <= most[2]; c++) {
                const tes_dvec k = tes_add_scaled(
                    tes_add_scaled(tes_scale(a, basis[0]), b, basis[1]), c, basis[2]);
                if (tes_length(k) < longest && wave++ % ranks == rank) add_wave(s, k, phase);
            }
    free(phase);
    MPI_Allreduce(MPI_IN_PLACE, &s->result.energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, s->result.force, 3 * (int)s->result.atoms, MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);

    double net = 0;
    for (int i = 0; i < s->result.atoms; i++) {
        const double charge = s->input->system.charges[0].at[i].charge;
        s->result.energy -= COULOMB * s->alpha / sqrt(M_PI) * charge * charge;
        net += charge;
    }
    s->result.energy -= COULOMB * M_PI * net * net / (2 * volume * s->alpha * s->alpha);
}

static double dispersion(const tes_input *input)
{
    const tes_input_nonbonded *atom = input->system.charges[0].at;
    const double n = (double)input->system.charges[0].count,
                 cutoff = input->system.nonbonded[0].cutoff;
    double mean = 0;
    for (int i = 0; i < input->system.charges[0].count; i++)
        for (int j = 0; j <= i; j++) {
            const double s6 = pow((atom[i].sigma + atom[j].sigma) / 2, 6);
            mean += sqrt(atom[i].epsilon * atom[j].epsilon) *
                    (s6 * s6 / (9 * pow(cutoff, 9)) - s6 / (3 * pow(cutoff, 3))) /
                    (n * (n + 1) / 2);
        }
    return 8 * M_PI * n * n * mean / volume_of(input);
}

static double angle_between(tes_dvec a, tes_dvec b)
{
    return acos(tes_dot(a, b) / (tes_length(a) * tes_length(b)));
}

static double bonded_energy(const tes_term_type *type, const tes_dvec *x)
{
    const double *p = type->parameter;
    const tes_dvec a = tes_subtract(x[1], x[0]);
    if (type->kind == TES_TERM_BOND) return p[1] * pow(tes_length(a) - p[0], 2) / 2;
    const tes_dvec b = tes_subtract(x[2], x[1]);
    if (type->kind == TES_TERM_ANGLE) return p[1] * pow(M_PI - angle_between(a, b) - p[0], 2) / 2;
    const tes_dvec far = tes_cross(b, tes_subtract(x[3], x[2]));
    const double phi = copysign(angle_between(tes_cross(a, b), far), tes_dot(a, far));
    return p[2] * (1 + cos(p[0] * phi - p[1]));
}

static void add_bonded(sum *s, const tes_input_term *term)
{
    static const tes_dvec AXES[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const double h = 1e-6;
    const int size = tes_term_size(term->type.kind);
    const tes_dvec *position = s->input->state.positions.at;
    tes_dvec x[TES_TERM_ATOMS] = {{0}};
    for (int a = 0; a < size; a++)
        x[a] = tes_subtract(position[term->atom[a]], position[term->atom[0]]);
    s->result.energy += bonded_energy(&term->type, x);
    for (int a = 0; a < size; a++)
        for (int axis = 0; axis < 3; axis++) {
            const tes_dvec here = x[a];
            x[a] = tes_add_scaled(here, h, AXES[axis]);
            const double ahead = bonded_energy(&term->type, x);
            x[a] = tes_add_scaled(here, -h, AXES[axis]);
            const double slope = (ahead - bonded_energy(&term->type, x)) / (2 * h);
            x[a] = here;
            s->result.force[term->atom[a]] =
                tes_add_scaled(s->result.force[term->atom[a]], -slope, AXES[axis]);
        }
}

evaluation oracle(const tes_input *input, double alpha)
{
    const tes_dvec *x = input->state.positions.at;
    sum s = {input, alpha, {.atoms = input->state.positions.count}};
    s.result.force = tes_allocate((size_t)s.result.atoms, sizeof *s.result.force);
    add_reciprocal(&s);
    each_pair(input, add_ordinary_pair, &s);
    if (input->system.nonbonded[0].dispersion_correction) s.result.energy += dispersion(input);
    for (int64_t k = 0; k < input->system.terms.count; k++) {
        const tes_input_term *term = &input->system.terms.at[k];
        const int i = term->atom[0], j = term->atom[1];
        const double *p = term->type.parameter;
        if (term->type.kind == TES_TERM_EXCEPTION)
            add_pair(&s, i, j, tes_subtract(x[i], x[j]), p[0], p[1], p[2]);
        else
            add_bonded(&s, term);
    }
    return s.result;
}
