/* The pairs in the lists of all ranks, against brute force. */
#include "tests/support/oracle.h"
#include "tests/support/systems.h"

/* How often each pair of ids is found. */
typedef struct {
    int64_t atoms;
    int *times;
} pair_counts;

static void count_pair(pair_counts *c, int64_t a, int64_t b, int change)
{
    c->times[a > b ? a * c->atoms + b : b * c->atoms + a] += change;
}

static void discount_pair(void *context, int i, int j, TES_UNUSED tes_dvec d)
{
    count_pair(context, i, j, -1);
}

static void *download(tes_simulation *sim, const void *data, int64_t count, size_t size)
{
    void *host = tes_allocate((size_t)count, size);
    sim->backend->ops->copy(sim->backend, host, data, (size_t)count * size);
    return host;
}

#define DOWNLOAD(array, count) download(sim, array, count, sizeof *(array))

typedef struct {
    int64_t id;
    tes_dvec position;
} occupant;

static occupant *occupants(tes_simulation *sim)
{
    const tes_local *local = &sim->partition.local;
    const int held = local->owned + local->ghosts;
    tes_atom *atom = DOWNLOAD(local->view.atom, held);
    tes_dvec *position = DOWNLOAD(local->view.position, held);
    int32_t *slot = DOWNLOAD(local->view.slot, held);
    occupant *by_slot = tes_allocate((size_t)tes_slot_count(local), sizeof *by_slot);
    for (int i = 0; i < held; i++) by_slot[slot[i]] = (occupant){atom[i].id, position[i]};
    free(atom);
    free(position);
    free(slot);
    return by_slot;
}

static tes_dvec image_offset(const tes_simulation *sim, int image)
{
    const int *reach = sim->partition.neighbours.images.reach;
    const int row = image / (2 * reach[2] + 1), plane = row / (2 * reach[1] + 1);
    return tes_box_point(&sim->model.box, plane - reach[0], row % (2 * reach[1] + 1) - reach[1],
                         image % (2 * reach[2] + 1) - reach[2]);
}

static void count_segment(const tes_simulation *sim, const tes_pair_list *list,
                          const tes_segment *segment, const occupant *by_slot, pair_counts *c)
{
    const uint32_t *entry = tes_segment_outer(list, segment) + segment->inner_at;
    for (int k = 0; k < segment->inner_count; k++) {
        const occupant other = by_slot[tes_entry_slot(list, entry[k])];
        const tes_dvec at =
            tes_add(other.position, image_offset(sim, (int)(entry[k] % (1U << list->image_bits))));
        const int mask =
            k < segment->masked * TES_CHUNK ? tes_segment_masks(list, segment)[k] : 0xff;
        for (int a = 0; a < segment->atoms; a++) {
            const occupant own = by_slot[segment->cluster * TES_CLUSTER + a];
            if (mask >> a & 1 &&
                tes_length(tes_subtract(own.position, at)) < sim->model.nb_set[0].settings.cutoff)
                count_pair(c, own.id, other.id, 1);
        }
    }
}

static void count_list(tes_simulation *sim, tes_partners partners, pair_counts *c)
{
    if (!sim->partition.neighbours.in_use[partners]) return;
    tes_pair_list list = sim->partition.neighbours.list[0][partners];
    sim->backend->ops->prune_list(sim->backend, &sim->partition.local.view, &list);
    list.header = DOWNLOAD(list.header, 1);
    list.segment = DOWNLOAD(list.segment, list.header->segments);
    list.pool = DOWNLOAD(list.pool, list.header->words);
    occupant *by_slot = occupants(sim);
    for (int64_t k = 0; k < list.header->segments; k++)
        count_segment(sim, &list, &list.segment[k], by_slot, c);
    free(by_slot);
    free(list.header);
    free(list.segment);
    free(list.pool);
}

static void assert_lists_hold_each_pair_once(const tes_input *input, const tes_options *options)
{
    tes_simulation *sim = start(MPI_COMM_WORLD, input, options);
    const int pairs = (int)(sim->model.atoms * sim->model.atoms);
    pair_counts c = {sim->model.atoms, tes_allocate((size_t)pairs, sizeof(int))};
    count_list(sim, TES_WITH_OWNED, &c);
    count_list(sim, TES_WITH_GHOSTS, &c);
    if (tes_rank(MPI_COMM_WORLD) == 0) each_pair(input, discount_pair, &c);
    MPI_Allreduce(MPI_IN_PLACE, c.times, pairs, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    int wrong = 0;
    for (int k = 0; k < pairs; k++) wrong += c.times[k] != 0;
    free(c.times);
    tes_simulation_destroy(sim);
    assert_int_equal(wrong, 0);
}

/* Dense and dilute, in boxes down to twice the cutoff, with and without buffers, and with molecules
 * moved by up to two box vectors. */
TEST(lists_equal_brute_force_in_every_box)
{
    const int seeds =
        test_options().device == TES_DEVICE_GPU && tes_rank_count(MPI_COMM_WORLD) > 1 ? 8 : 48;
    for (int seed = 0; seed < seeds; seed++) {
        generator random = seeded(seed);
        const double cutoff = uniform(&random, 0.5, 1);
        const double size = seed % 3 ? uniform(&random, 2 * cutoff, 2.4) : 2 * cutoff;
        tes_input input = mixture(shaped_box((box_shape)(seed % BOX_SHAPES), size), cutoff,
                                  seed / BOX_SHAPES % 2 ? 0.1 : 1, seed);
        scatter_molecules(&input, 2, &random);
        tes_options options = test_options();
        if (!rank_grid(seed % 7, options.bricks)) options.bricks[0] = 0;
        options.dynamics = seed % 5 < 2;
        input.integrator.kind = TES_LANGEVIN_MIDDLE;
        input.integrator.dt = 0.002;
        input.integrator.temperature = 300;
        assert_lists_hold_each_pair_once(&input, &options);
        tes_input_free(&input);
    }
}

/* Single-precision positions wrap every 64 nm, which must not bring far atoms together. */
TEST(clumps_in_a_huge_box_stay_apart)
{
    tes_input input = empty_system(shaped_box(CUBE, 1024), 1);
    generator random = seeded(3);
    for (int clump = 0; clump < 8; clump++) {
        const tes_dvec centre = {64.0 * (clump & 1), 32.0 * (clump & 2), 16.0 * (clump & 4)};
        for (int k = 0; k < 11; k++)
            add_atom(&input, tes_add(centre, random_vector(&random, 0.9)), 1,
                     (tes_input_nonbonded){0, 0.1, 1});
    }
    input.system.nonbonded[0] =
        (tes_nonbonded){.method = TES_PME, .cutoff = 1, .mesh = {1e-3, {6, 6, 6}}};
    const tes_options options = test_options();
    assert_lists_hold_each_pair_once(&input, &options);
    assert_same_evaluation(evaluate(&input, &options), oracle(&input, 1e-3),
                           by_precision(1e-8, 2e-5));
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(lists_equal_brute_force_in_every_box),
          cmocka_unit_test(clumps_in_a_huge_box_stay_apart))
