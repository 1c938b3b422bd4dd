#include "tests/support/steps.h"

tes_options dynamics(tes_integrator_kind kind, double dt, double temperature)
{
    tes_options options = test_options();
    options.dynamics = options.has_temperature = options.has_seed = true;
    options.integrator = kind;
    options.dt = dt;
    options.temperature = temperature;
    options.seed = 42;
    return options;
}

tes_options routing_top(tes_options options, tes_top_route route)
{
    const tes_link far = {1e-2, 0, 1e-12}, chatty = {0, 1e-4, 1e-12};
    options.link[TES_BETWEEN_NODES] = route == TES_TOP_BY_RELAY ? far : chatty;
    return options;
}

tes_simulation *start_alone(const tes_input *input, tes_options options)
{
    options.device = TES_DEVICE_CPU;
    options.loopback = false;
    return start(MPI_COMM_SELF, input, &options);
}

double largest_distance(const tes_dvec *a, const tes_dvec *b, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, tes_length(tes_subtract(a[i], b[i])));
    return largest;
}

typedef struct {
    tes_energies energies;
    tes_box box;
} summary;

static tes_status step_and_summarise(tes_simulation *sim, int steps, summary *end, tes_error *err)
{
    TES_TRY(tes_simulation_take_steps(sim, steps, err));
    end->box = sim->model.box;
    return tes_simulation_measure(sim, &end->energies, err);
}

/* Only the first rank's copy moves: the others would repeat its work. Returns its positions. */
static tes_dvec *advance_alone(tes_simulation *alone, int steps, summary *end)
{
    tes_error err;
    const bool is_first = tes_rank(MPI_COMM_WORLD) == 0;
    const tes_status status = is_first ? step_and_summarise(alone, steps, end, &err) : TES_OK;
    if (tes_agree(MPI_COMM_WORLD, status, &err)) fail_msg("%s", err.message);
    tes_dvec *x = collect(alone, TES_POSITIONS);
    tes_broadcast(MPI_COMM_WORLD, x, (size_t)alone->model.atoms * sizeof *x);
    tes_broadcast(MPI_COMM_WORLD, end, sizeof *end);
    return x;
}

void assert_follows_one_rank(tes_input *input, tes_options options, int stops, int steps, double nm)
{
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options),
                   *alone = start_alone(input, options);
    for (int stop = 0; stop < stops; stop++) {
        sim->partition.next_balancing = 0;
        advance(sim, steps);
        summary reference = {0};
        tes_dvec *wanted = advance_alone(alone, steps, &reference);
        tes_dvec *found = collect(sim, TES_POSITIONS);
        assert_below(largest_distance(found, wanted, sim->model.atoms), nm);
        const tes_energies e = measure(sim);
        assert_below(tes_strain_between(&sim->model.box, &reference.box), nm);
        const double energy_tolerance = 100 * nm * (double)sim->model.atoms; /* At 100 kJ/mol/nm. */
        assert_near(e.potential, reference.energies.potential, energy_tolerance);
        assert_near(e.kinetic, reference.energies.kinetic, energy_tolerance);
        free(found);
        free(wanted);
    }
    tes_simulation_destroy(sim);
    tes_simulation_destroy(alone);
}

double worst_constraint(const tes_input *input, const tes_dvec *x)
{
    double worst = 0;
    for (int64_t k = 0; k < input->system.constraints.count; k++) {
        const tes_input_constraint c = input->system.constraints.at[k];
        worst =
            fmax(worst, fabs(tes_length(tes_subtract(x[c.atom[0]], x[c.atom[1]])) / c.length - 1));
    }
    return worst;
}
