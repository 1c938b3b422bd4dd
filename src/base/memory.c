#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"

static void *checked(void *data, size_t count, size_t size)
{
    if (!data) tes_abort("out of host memory for %zu items of %zu bytes", count, size);
    return data;
}

void *tes_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size), count, size);
}

void *tes_reallocate(void *data, size_t count, size_t size)
{
    return checked(reallocarray(data, count ? count : 1, size), count, size);
}

void *tes_make_room(void *data, int64_t *capacity, int64_t needed, size_t size)
{
    if (data && needed <= *capacity) return data;
    *capacity = needed + needed / 2 + 16;
    return tes_reallocate(data, (size_t)*capacity, size);
}

int64_t tes_peak_resident_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (int64_t)usage.ru_maxrss * 1024;
}

void *tes_duplicate(const void *items, int64_t count, size_t size)
{
    void *copy = tes_allocate((size_t)count, size);
    return count ? memcpy(copy, items, (size_t)count * size) : copy;
}
