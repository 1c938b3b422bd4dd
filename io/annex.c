#include "io/annex.h"

#include <string.h>

/* Each is padded to a multiple of this label's size, which aligns the next for any type. */
typedef struct {
    int64_t kind, bytes;
} label;

enum { LABEL = sizeof(label) };

static int64_t size_with(int64_t bytes)
{
    return LABEL + (bytes + LABEL - 1) / LABEL * LABEL;
}

static const label *label_at(const tes_annexes *annexes, int64_t at)
{
    return (const label *)(annexes->at + at);
}

void tes_annex_add(tes_annexes *annexes, int64_t kind, const void *data, size_t bytes)
{
    if (bytes == 0) return;
    const int64_t size = size_with((int64_t)bytes);
    annexes->at = tes_make_room(annexes->at, &annexes->capacity, annexes->count + size, 1);
    label *own = memset(annexes->at + annexes->count, 0, (size_t)size);
    *own = (label){kind, (int64_t)bytes};
    memcpy(own + 1, data, bytes);
    annexes->count += size;
}

const void *tes_annex_find(const tes_annexes *annexes, int64_t kind, size_t *bytes)
{
    *bytes = 0;
    for (int64_t at = 0; at < annexes->count; at += size_with(label_at(annexes, at)->bytes)) {
        if (label_at(annexes, at)->kind != kind) continue;
        *bytes = (size_t)label_at(annexes, at)->bytes;
        return label_at(annexes, at) + 1;
    }
    return NULL;
}

bool tes_annexes_hold(const tes_annexes *annexes)
{
    int64_t at = 0;
    while (annexes->count - at >= LABEL) {
        const int64_t bytes = label_at(annexes, at)->bytes;
        if (bytes <= 0 || bytes > annexes->count) return false;
        at += size_with(bytes);
    }
    return at == annexes->count;
}
