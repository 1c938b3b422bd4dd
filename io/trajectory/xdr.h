/* What GROMACS's formats share: big-endian words. */
#ifndef TES_IO_TRAJECTORY_XDR_H
#define TES_IO_TRAJECTORY_XDR_H

#include <endian.h>
#include <string.h>

#include "io/trajectory/trajectory.h"

static inline uint32_t tes_xdr_word(double value)
{
    const float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return htobe32(bits);
}

/* These write at an address, and return the next. */

static inline uint32_t *tes_xdr_integer(int64_t value, uint32_t *at)
{
    *at = htobe32((uint32_t)value);
    return at + 1;
}

/** Steps have 31 bits, and start again past those. */
static inline uint32_t *tes_xdr_step(int64_t step, uint32_t *at)
{
    return tes_xdr_integer(step & INT32_MAX, at);
}

static inline uint32_t *tes_xdr_real(double value, uint32_t *at)
{
    *at = tes_xdr_word(value);
    return at + 1;
}

static inline uint32_t *tes_xdr_vectors(const tes_dvec *values, int count, uint32_t *at)
{
    for (int k = 0; k < count; k++)
        at = tes_xdr_real(values[k].z, tes_xdr_real(values[k].y, tes_xdr_real(values[k].x, at)));
    return at;
}

/** Queues a write, and takes over `data`. If it ends a frame, its last byte waits for the others.
 */
static inline void tes_xdr_write(tes_shared_file *file, int64_t offset, void *data, size_t bytes,
                                 bool ends_frame)
{
    const size_t first = ends_frame ? bytes - 1 : bytes;
    const char last = ends_frame ? ((char *)data)[first] : 0;
    tes_shared_write(file, offset, data, first);
    if (ends_frame) tes_shared_write_last(file, offset + (int64_t)first, &last, 1);
}

#endif
