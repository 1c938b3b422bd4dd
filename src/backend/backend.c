#include "backend/backend.h"

#include <stdlib.h>

#include "backend/direct.h"

static tes_block *block_of(const tes_backend *backend, const void *data)
{
    for (int64_t k = 0; k < backend->blocks.count; k++)
        if (backend->blocks.at[k].data == data) return &backend->blocks.at[k];
    return NULL;
}

void tes_invalidate_graphs(tes_backend *backend)
{
    backend->graph_epoch++;
}

static void *add_block(tes_backend *backend, size_t bytes)
{
    const tes_block block = {backend->ops->allocate(backend, bytes ? bytes : 1), bytes};
    TES_APPEND(backend->blocks, block);
    tes_invalidate_graphs(backend);
    backend->bytes += (int64_t)bytes;
    if (backend->bytes > backend->peak_bytes) backend->peak_bytes = backend->bytes;
    return block.data;
}

/* What has grown once tends to grow again, as counts fluctuate; large counts do so less. */
static size_t with_headroom(size_t bytes)
{
    return bytes + bytes / 128 + 64 * (size_t)sqrt((double)bytes);
}

static void *add_first_block(tes_backend *backend, size_t bytes)
{
    return add_block(backend, backend->expects_growth ? with_headroom(bytes) : bytes);
}

void *tes_reserve(tes_backend *backend, void *data, size_t bytes)
{
    if (!data) return add_first_block(backend, bytes);
    if (block_of(backend, data)->bytes >= bytes) return data;
    tes_release(backend, data);
    return add_block(backend, with_headroom(bytes));
}

void *tes_extend(tes_backend *backend, void *data, size_t bytes)
{
    if (!data) return add_first_block(backend, bytes);
    const size_t held = block_of(backend, data)->bytes;
    if (held >= bytes) return data;
    void *larger = add_block(backend, with_headroom(bytes));
    backend->ops->copy(backend, larger, data, held);
    tes_release(backend, data);
    return larger;
}

void *tes_reserve_reals(tes_backend *backend, void *data, int64_t count)
{
    return tes_reserve(backend, data, (size_t)count * backend->real_bytes);
}

void *tes_skip_reals(const tes_backend *backend, void *data, int64_t count)
{
    return (char *)data + (size_t)count * backend->real_bytes;
}

void *tes_upload(tes_backend *backend, const void *host, size_t bytes)
{
    void *data = add_block(backend, bytes);
    backend->ops->copy(backend, data, host, bytes);
    return data;
}

void tes_release(tes_backend *backend, void *data)
{
    if (!data) return;
    tes_block *block = block_of(backend, data);
    backend->bytes -= (int64_t)block->bytes;
    *block = backend->blocks.at[--backend->blocks.count];
    backend->ops->release(backend, data);
}

void tes_count_message(tes_backend *backend, double bytes)
{
    backend->sent.bytes += bytes;
    backend->sent.messages += bytes > 0;
}

void tes_exchange(tes_backend *backend, const tes_messages *sends, const tes_messages *receives)
{
    for (int64_t k = 0; k < sends->count; k++)
        tes_count_message(backend, (double)sends->at[k].bytes);
    backend->ops->exchange(backend, sends, receives);
}

void tes_sum(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes)
{
    tes_count_message(backend, (double)count * (double)real_bytes);
    backend->ops->sum(backend, from, to, count, real_bytes);
}

void tes_backend_destroy(tes_backend *backend)
{
    if (!backend) return;
    tes_close_direct(backend);
    while (backend->blocks.count) tes_release(backend, backend->blocks.at[0].data);
    free(backend->blocks.at);
    backend->ops->destroy(backend);
}
