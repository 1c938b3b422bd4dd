/* GROMACS's XTC format. A frame's bounds decide how it is packed, so each rank holds its pieces
 * until the frame's end, and packs them then. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/trajectory/xdr.h"
#include "io/trajectory/xtc_packing.h"

enum { MAGIC = 1995, MOST_PLAIN_ATOMS = 9, PLAIN_HEADER_WORDS = 14, HEADER_WORDS = 23 };

/* The widths of differences that are tried, at the usual precision. */
enum { FIRST_WIDTH = 7, WIDTHS = 5 };

static const double USUAL_UNITS_PER_NM = 1000, FURTHEST_UNITS = 1e9;

/* What the ranks find the maxima of. */
enum { HIGH = 0, NEGATED_LOW = 3, IS_TOO_FAR = 6, EXTREMES };

typedef struct {
    int32_t extreme[EXTREMES];
    int64_t count;
    tes_xtc_point atom[]; /* This rank's pieces, end to end. */
} held_frame;

static double units_per_nm(const tes_trajectory *xtc)
{
    return xtc->precision > 0 ? xtc->precision : USUAL_UNITS_PER_NM;
}

static uint32_t *put_header(const tes_trajectory *xtc, uint32_t *at)
{
    at = tes_xdr_integer(MAGIC, at);
    at = tes_xdr_integer(xtc->atoms, at);
    at = tes_xdr_step(xtc->frame.step, at);
    at = tes_xdr_real(xtc->frame.time, at);
    at = tes_xdr_vectors(xtc->frame.box.edge, 3, at);
    return tes_xdr_integer(xtc->atoms, at);
}

static void begin(tes_trajectory *xtc)
{
    if (xtc->atoms <= MOST_PLAIN_ATOMS) return;
    const tes_shares *shares = &xtc->file.shares;
    const int64_t room = tes_holder_number(shares, xtc->file.rank) < 0
                             ? 0
                             : tes_share_rounds(shares) * shares->piece;
    held_frame *own = xtc->held =
        tes_reallocate(NULL, sizeof *own + (size_t)room * sizeof *own->atom, 1);
    own->count = 0;
    for (int k = 0; k < EXTREMES; k++) own->extreme[k] = k == IS_TOO_FAR ? 0 : -INT32_MAX;
}

static void put_plain(tes_trajectory *xtc, int count, const tes_dvec *values)
{
    uint32_t words[PLAIN_HEADER_WORDS + 3 * MOST_PLAIN_ATOMS];
    const size_t bytes = (size_t)(PLAIN_HEADER_WORDS + 3 * xtc->atoms) * sizeof *words;
    tes_xdr_vectors(values, count, put_header(xtc, words));
    if (count > 0) tes_shared_copy(&xtc->file, xtc->file.size, words, bytes);
    xtc->file.size += (int64_t)bytes;
}

/* Rounds as lrint() does, without a call, for sizes below 2^51. */
static int32_t nearest(double value)
{
    static const double SHIFT = 0x1.8p52;
    return (int32_t)(value + SHIFT - SHIFT);
}

static void put(tes_trajectory *xtc, TES_UNUSED tes_field field, TES_UNUSED int64_t first,
                int count, const tes_dvec *values)
{
    if (xtc->atoms <= MOST_PLAIN_ATOMS) {
        put_plain(xtc, count, values);
        return;
    }
    held_frame *own = xtc->held;
    const double scale = units_per_nm(xtc);
    int32_t extreme[EXTREMES];
    memcpy(extreme, own->extreme, sizeof extreme);
    for (int k = 0; k < count; k++)
        for (int axis = 0; axis < 3; axis++) {
            const double x = scale * tes_component(values[k], axis);
            const bool fits = fabs(x) <= FURTHEST_UNITS;
            const int32_t whole = own->atom[own->count + k].at[axis] = nearest(fits ? x : 0);
            extreme[IS_TOO_FAR] |= !fits;
            extreme[HIGH + axis] = tes_max(extreme[HIGH + axis], whole);
            extreme[NEGATED_LOW + axis] = tes_max(extreme[NEGATED_LOW + axis], -whole);
        }
    memcpy(own->extreme, extreme, sizeof extreme);
    own->count += count;
}

/* Chooses the width of differences that packs best. The sums are of integers, so that their order
 * does not count. */
static int choose_width(const tes_trajectory *xtc, tes_xtc_packing trial)
{
    const held_frame *own = xtc->held;
    const int piece = xtc->file.shares.piece;
    const int shift = (int)round(log2(units_per_nm(xtc) / USUAL_UNITS_PER_NM));
    const int first =
        tes_min(tes_max(FIRST_WIDTH + shift, TES_XTC_NARROWEST), TES_XTC_WIDEST - WIDTHS + 1);
    int64_t bits[WIDTHS] = {0};
    for (int64_t at = 0; at < own->count; at += piece)
        for (int k = 0; k < WIDTHS; k++) {
            trial.width = first + k;
            bits[k] += (int64_t)tes_xtc_estimate_bits(
                &trial, own->atom + at, own->count - at < piece ? (int)(own->count - at) : piece);
        }
    MPI_Allreduce(MPI_IN_PLACE, bits, WIDTHS, MPI_INT64_T, MPI_SUM, xtc->file.comm);
    int best = 0;
    for (int k = 1; k < WIDTHS; k++)
        if (bits[k] < bits[best]) best = k;
    return first + best;
}

static void write_packed_header(tes_trajectory *xtc, const tes_xtc_packing *p, int64_t offset,
                                int64_t packed_bytes)
{
    uint32_t header[HEADER_WORDS], *at = tes_xdr_real(units_per_nm(xtc), put_header(xtc, header));
    for (int axis = 0; axis < 3; axis++) at = tes_xdr_integer(p->low[axis], at);
    for (int axis = 0; axis < 3; axis++)
        at = tes_xdr_integer((int64_t)p->low[axis] + p->size[axis] - 1, at);
    tes_xdr_integer(packed_bytes, tes_xdr_integer(3 * (int64_t)p->width, at));
    tes_shared_copy(&xtc->file, offset, header, sizeof header);
}

/* The last piece is written after the header, which needs the size of all. */
static void write_packed(tes_trajectory *xtc, const tes_xtc_packing *p)
{
    tes_shared_file *file = &xtc->file;
    const tes_xtc_point *atom = ((const held_frame *)xtc->held)->atom;
    const int64_t frame_at = file->size, packed_at = file->size += 4 * (int64_t)HEADER_WORDS;
    tes_write last = {0};
    for (int64_t round = 0; round < tes_share_rounds(&file->shares); round++) {
        const tes_file_piece piece = tes_file_piece_of(&file->shares, round, file->rank);
        const bool is_followed = piece.first + piece.count < xtc->atoms;
        tes_write packed = {0};
        if (piece.count > 0)
            packed.data = tes_xtc_pack(p, atom, piece.count, is_followed, &packed.bytes);
        atom += piece.count;
        packed.offset = tes_shared_extend(file, packed.bytes);
        if (is_followed)
            tes_shared_write(file, packed.offset, packed.data, packed.bytes);
        else if (packed.data)
            last = packed;
    }
    const int64_t packed_bytes = file->size - packed_at, padding = -packed_bytes & 3;
    if (file->rank == 0) write_packed_header(xtc, p, frame_at, packed_bytes);
    if (last.data) tes_xdr_write(file, last.offset, last.data, last.bytes + (size_t)padding, true);
    file->size += padding;
}

static tes_status pack_frame(tes_trajectory *xtc, tes_error *err)
{
    int32_t *extreme = ((held_frame *)xtc->held)->extreme, low[3];
    MPI_Allreduce(MPI_IN_PLACE, extreme, EXTREMES, MPI_INT32_T, MPI_MAX, xtc->file.comm);
    if (extreme[IS_TOO_FAR])
        return TES_FAIL(err, TES_EIO,
                        "%.900s: at step %" PRId64 " a particle lies over %g nm from the origin, "
                        "which XTC cannot hold; use DCD",
                        xtc->file.path, xtc->frame.step, FURTHEST_UNITS / units_per_nm(xtc));
    for (int axis = 0; axis < 3; axis++) low[axis] = -extreme[NEGATED_LOW + axis];
    tes_xtc_packing packing = tes_xtc_packing_of(low, extreme + HIGH);
    packing.width = choose_width(xtc, packing);
    write_packed(xtc, &packing);
    return TES_OK;
}

static tes_status end(tes_trajectory *xtc, tes_error *err)
{
    if (xtc->atoms <= MOST_PLAIN_ATOMS) return TES_OK;
    const tes_status status = pack_frame(xtc, err);
    free(xtc->held);
    return status;
}

/* A frame's size in bytes is a 32-bit number. */
const tes_trajectory_format TES_XTC = {".xtc",           INT32_MAX / TES_XTC_MOST_ATOM_BYTES,
                                       TES_GROWING_FILE, .begin = begin,
                                       .put = put,       .end = end};
