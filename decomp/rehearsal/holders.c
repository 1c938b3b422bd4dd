#include "decomp/rehearsal/holders.h"

#include <stdlib.h>

#include "decomp/rehearsal/job.h"

/* A row, as the one of the first brick's copies that it is an image of, and the shift in bricks. */
typedef struct {
    int32_t key, first_image;
    int brick[3];
} placed_row;

static placed_row place_row(const tes_local *local, int32_t key, int rows_per_copy)
{
    placed_row placed = {.key = key, .first_image = key};
    for (int axis = 2, stride = rows_per_copy; axis >= 0; stride *= local->model->copies[axis--]) {
        const int copies = local->model->copies[axis],
                  per_brick = copies / local->domain.bricks[axis];
        placed.brick[axis] = key / stride % copies / per_brick;
        placed.first_image -= placed.brick[axis] * per_brick * stride;
    }
    return placed;
}

static int by_first_image(const void *a, const void *b)
{
    return ((const placed_row *)a)->first_image - ((const placed_row *)b)->first_image;
}

/* The rank to which `row` is what `image` is to this one. */
static int32_t rank_between(const int bricks[3], const placed_row *image, const placed_row *row)
{
    int32_t rank = 0;
    for (int axis = 0; axis < 3; axis++)
        rank =
            rank * bricks[axis] + tes_modulo(row->brick[axis] - image->brick[axis], bricks[axis]);
    return rank;
}

/* Two routings, with a count and the records at each hop. */
static void take_routing_time(tes_rehearsal *rehearsal)
{
    enum { MESSAGES_PER_HOP = 4 };
    int64_t word = 0;
    for (int hop = 1; hop < rehearsal->ranks; hop *= 2)
        for (int k = 0; k < MESSAGES_PER_HOP; k++)
            tes_rehearse_host_exchange(
                rehearsal,
                &(tes_messages){.at = &(tes_message){hop, &word, sizeof word}, .count = 1},
                &(tes_messages){0});
}

void tes_find_holders_among_images(const tes_local *local, const tes_split_row *split, int splits,
                                   int rows_per_copy, tes_routed_records *holders)
{
    placed_row *row = tes_allocate((size_t)splits, sizeof *row);
    for (int k = 0; k < splits; k++) row[k] = place_row(local, split[k].key, rows_per_copy);
    qsort(row, (size_t)splits, sizeof *row, by_first_image);
    for (int first = 0, end = 0; first < splits; first = end) {
        while (end < splits && row[end].first_image == row[first].first_image) end++;
        for (int own = first; own < end; own++)
            for (int image = first; image < end; image++) {
                const int32_t rank = rank_between(local->domain.bricks, &row[image], &row[own]);
                TES_APPEND(*holders, ((tes_routed_record){row[image].key, row[own].key, rank}));
            }
    }
    free(row);
    tes_sort_records(holders);
    take_routing_time(tes_rehearsal_of(local->comm));
}
