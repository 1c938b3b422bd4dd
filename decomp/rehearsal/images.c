#include "decomp/rehearsal/images.h"

#include <stdlib.h>

static void exchange(tes_backend *backend, const tes_messages *sends, const tes_messages *receives)
{
    const tes_transfer_time time = tes_rehearsed_exchange_time(backend->rehearsal, sends, receives);
    const tes_copies copies = tes_mirror_messages(backend->rehearsal, sends, receives);
    backend->ops->begin_transfer(backend, &time);
    backend->ops->end_transfer(backend, &copies);
    free(copies.at);
}

/* The passes that stand in for a sum run between these two calls, and so within its time. */
static void begin_sum(tes_backend *backend, double bytes)
{
    const tes_transfer_time time = tes_rehearsed_sum_time(backend->rehearsal, bytes);
    backend->ops->begin_transfer(backend, &time);
}

static void end_sum(tes_backend *backend)
{
    backend->ops->end_transfer(backend, &(tes_copies){0});
}

static void sum(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes)
{
    const tes_multiply_args args = {from, to, backend->rehearsal->ranks,
                                    real_bytes == sizeof(double)};
    begin_sum(backend, (double)count * (double)real_bytes);
    backend->ops->each(backend, TES_PASS_multiply, &(tes_view){0}, &args, count, NULL);
    end_sum(backend);
}

void tes_connect_to_images(tes_backend *backend, tes_rehearsal *rehearsal)
{
    rehearsal->ops = *backend->ops;
    rehearsal->ops.exchange = exchange;
    rehearsal->ops.sum = sum;
    backend->ops = &rehearsal->ops;
    backend->rehearsal = rehearsal;
}

void tes_sum_grid(tes_local *local, const void *from, void *to, const int size[3],
                  size_t real_bytes)
{
    tes_backend *backend = local->backend;
    const int points = size[0] * size[1] * size[2];
    if (!backend->rehearsal) {
        tes_sum(backend, from, to, points, real_bytes);
        return;
    }
    const double bytes = (double)points * (double)real_bytes;
    tes_count_message(backend, bytes);
    begin_sum(backend, bytes);
    for (int axis = 0, block = points; axis < 3; block /= size[axis++]) {
        const int bricks = local->domain.bricks[axis],
                  images = size[axis] % bricks == 0 ? bricks : 1;
        TES_EACH(local, sum_images, points / images, axis == 0 ? from : to, to, images,
                 block / images, real_bytes == sizeof(double));
    }
    end_sum(backend);
}

void tes_all_gather(tes_backend *backend, const tes_messages *sends, const tes_messages *receives)
{
    if (sends->count == 0 && receives->count == 0) return;
    if (!backend->rehearsal) {
        tes_exchange(backend, sends, receives);
        return;
    }
    tes_copies copies = {0};
    for (int64_t k = 0; k < sends->count; k++)
        tes_count_message(backend, (double)sends->at[k].bytes);
    for (const tes_message *m = receives->at; m < receives->at + receives->count; m++) {
        const bool is_served = sends->count > 0 && m->bytes <= sends->at->bytes;
        TES_APPEND(copies, ((tes_copy){m->data, is_served ? sends->at->data : NULL, m->bytes}));
    }
    const tes_transfer_time time = tes_rehearsed_exchange_time(backend->rehearsal, sends, receives);
    backend->ops->begin_transfer(backend, &time);
    backend->ops->end_transfer(backend, &copies);
    free(copies.at);
}

void tes_sum_centres_over_images(tes_local *local, tes_centre *centre, int per_copy)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    const int count = per_copy * (int)tes_model_copy_count(local->model);
    const double bytes = (double)count * sizeof *centre;
    tes_count_message(local->backend, bytes);
    begin_sum(local->backend, bytes);
    for (int axis = 0, block = count; axis < 3; block /= local->model->copies[axis++]) {
        const int images = local->domain.bricks[axis];
        TES_EACH(local, sum_centre_images, count / images, centre, axis, images, block / images);
    }
    end_sum(local->backend);
}

double tes_root_weight(const tes_local *local)
{
    return local->domain.is_rehearsed ? 1.0 / local->domain.ranks : 1;
}

tes_symmetry tes_symmetry_of(const tes_local *local)
{
    const int *bricks = local->domain.bricks, *copies = local->model->copies;
    return (tes_symmetry){{bricks[0], bricks[1], bricks[2]},
                          {copies[0], copies[1], copies[2]},
                          tes_model_atoms_per_copy(local->model)};
}
