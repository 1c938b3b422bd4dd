/* GROMACS's TRR format, in single precision. Its units are OpenMM's. */
#include "io/trajectory/xdr.h"

enum {
    MAGIC = 1993,
    VECTOR_BYTES = 12,
    TITLE_WORDS = 3,
    HEADER_WORDS = 30,
    HEADER_BYTES = 4 * HEADER_WORDS
};

/* The blocks of a frame, in their order. */
enum { POSITIONS, VELOCITIES, FORCES, BLOCKS };
static const unsigned FIELDS[BLOCKS] = {1U << TES_POSITIONS | 1U << TES_WRAPPED_POSITIONS,
                                        1U << TES_VELOCITIES, 1U << TES_FORCES};

static int64_t block_bytes(const tes_trajectory *trr, int block)
{
    return trr->frame.fields & FIELDS[block] ? VECTOR_BYTES * trr->atoms : 0;
}

static int64_t block_offset(const tes_trajectory *trr, int block)
{
    int64_t offset = trr->file.size + HEADER_BYTES;
    for (int k = 0; k < block; k++) offset += block_bytes(trr, k);
    return offset;
}

static void begin(tes_trajectory *trr)
{
    static const char TITLE[] = "GMX_trn_file";
    if (trr->file.rank != 0) return;
    uint32_t header[HEADER_WORDS], *at = header;
    at = tes_xdr_integer(MAGIC, at);
    at = tes_xdr_integer(sizeof TITLE, at);
    at = tes_xdr_integer(sizeof TITLE - 1, at);
    memcpy(at, TITLE, sizeof TITLE - 1);
    at += TITLE_WORDS;

    /* Of the blocks before the positions, only the box is used. */
    static const int EARLIER_BYTES[] = {0, 0, 3 * VECTOR_BYTES, 0, 0, 0, 0};
    for (int k = 0; k < TES_COUNT_OF(EARLIER_BYTES); k++)
        at = tes_xdr_integer(EARLIER_BYTES[k], at);
    for (int k = 0; k < BLOCKS; k++) at = tes_xdr_integer(block_bytes(trr, k), at);
    at = tes_xdr_integer(trr->atoms, at);
    at = tes_xdr_step(trr->frame.step, at);
    at = tes_xdr_integer(0, at); /* Energies. */
    at = tes_xdr_real(trr->frame.time, at);
    at = tes_xdr_real(0, at); /* Lambda. */
    tes_xdr_vectors(trr->frame.box.edge, 3, at);
    tes_shared_copy(&trr->file, trr->file.size, header, sizeof header);
}

static void put(tes_trajectory *trr, tes_field field, int64_t first, int count,
                const tes_dvec *values)
{
    if (count == 0) return;
    const int block = field == TES_FORCES       ? FORCES
                      : field == TES_VELOCITIES ? VELOCITIES
                                                : POSITIONS;
    const int64_t offset = block_offset(trr, block) + VECTOR_BYTES * first,
                  bytes = VECTOR_BYTES * (int64_t)count;
    uint32_t *words = tes_reallocate(NULL, (size_t)count, VECTOR_BYTES);
    tes_xdr_vectors(values, count, words);
    tes_xdr_write(&trr->file, offset, words, (size_t)bytes,
                  offset + bytes == block_offset(trr, BLOCKS));
}

static tes_status end(tes_trajectory *trr, TES_UNUSED tes_error *err)
{
    trr->file.size = block_offset(trr, BLOCKS);
    return TES_OK;
}

const tes_trajectory_format TES_TRR = {
    ".trr", INT32_MAX / VECTOR_BYTES, TES_GROWING_FILE, .begin = begin, .put = put, .end = end};
