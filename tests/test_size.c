/* Systems so large that products of their counts pass 32 bits. */
#include "tests/support/harness.h"
#include "tests/support/systems.h"

typedef struct {
    const tes_dvec *wanted;
    int64_t atoms;
    double worst;
} comparison;

static void compare(void *context, int64_t first, int count, const tes_dvec *found)
{
    comparison *c = context;
    for (int k = 0; k < count; k++) {
        const double error = tes_length(tes_subtract(found[k], c->wanted[(first + k) % c->atoms]));
        if (isnan(error) || error > c->worst) c->worst = error;
    }
}

/* The square of the atoms overflows from 46,341 on, and that of blocks of 32 from 1,482,881. */
TEST(every_copy_of_water_has_the_same_energy_and_forces)
{
    static const int COPIES[][3] = {{7, 6, 7}, {21, 21, 18}, {24, 24, 20}};
    tes_input input = empty_system(shaped_box(CUBE, 1.24), 0.4);
    generator random = seeded(1);
    for (int site = 0; site < 64; site++)
        add_water(&input, (tes_dvec){0.31 * (site & 3), 0.31 * (site >> 2 & 3), 0.31 * (site >> 4)},
                  &random);
    tes_nonbonded *force = input.system.nonbonded;
    force->dispersion_correction = true;
    force->mesh.alpha = 3;
    /* Odd, because OpenMM weighs an even grid's last mode by its neighbours, which tiling moves. */
    force->mesh.size[0] = force->mesh.size[1] = force->mesh.size[2] = 7;

    tes_options options = test_options();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const evaluation one = evaluation_of(sim);
    const double tail = sim->model.layer[0].tail / tes_box_volume(&sim->model.box);
    tes_simulation_destroy(sim);

    for (int k = 0; k < TES_COUNT_OF(COPIES); k++) {
        for (int axis = 0; axis < 3; axis++) options.copies[axis] = COPIES[k][axis];
        const double copies = COPIES[k][0] * COPIES[k][1] * COPIES[k][2];
        sim = start(MPI_COMM_WORLD, &input, &options);
        const double own_tail = sim->model.layer[0].tail / tes_box_volume(&sim->model.box) / copies;
        /* OpenMM's mean over pairs counts each atom with itself, which fades with their number. */
        assert_near(own_tail, tail, 3 / (double)one.atoms * fabs(tail));
        assert_near(measure(sim).potential / copies - own_tail, one.energy - tail,
                    by_precision(1e-6, 0.02));
        comparison c = {one.force, one.atoms, 0};
        tes_simulation_collect(sim, TES_FORCES, compare, &c);
        tes_broadcast(sim->comm, &c.worst, sizeof c.worst);
        assert_below(c.worst, by_precision(1e-6, 0.1));
        tes_simulation_destroy(sim);
    }
    free(one.force);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(every_copy_of_water_has_the_same_energy_and_forces))
