#include "io/trajectory/xtc_packing.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"

enum { LONGEST_RUN = 8, RUN_BITS = 5, MOST_BITS_AT_ONCE = 56 };

/* The sample of a piece: so many windows of so many atoms. */
enum { WINDOWS = 8, WINDOW_ATOMS = 96 };

__extension__ typedef unsigned __int128 uint128;

typedef struct {
    unsigned char *next; /* The byte that is not yet whole. */
    uint64_t pending;
    int waiting; /* How many of its bits there are. */
} bit_stream;

/* An atom in full and the differences that follow it. */
typedef struct {
    int run;
    uint64_t difference[LONGEST_RUN];
} atom_group;

static int bits_in(uint128 value)
{
    int bits = 0;
    for (; value; value >>= 1) bits++;
    return bits;
}

tes_xtc_packing tes_xtc_packing_of(const int32_t low[3], const int32_t high[3])
{
    tes_xtc_packing p = {0};
    for (int axis = 0; axis < 3; axis++) {
        p.low[axis] = low[axis];
        p.size[axis] = (uint32_t)(high[axis] - low[axis]) + 1;
    }
    if ((p.size[0] | p.size[1] | p.size[2]) < 1 << 24)
        p.joint_bits = bits_in((uint128)p.size[0] * p.size[1] * p.size[2]);
    return p;
}

/* Writes from 1 to MOST_BITS_AT_ONCE bits, the high ones first, and zeros after them. */
static inline void put_bits(bit_stream *s, int count, uint64_t value)
{
    s->pending = s->pending << count | value;
    s->waiting += count;
    const uint64_t word = htobe64(s->pending << (-s->waiting & 63));
    memcpy(s->next, &word, sizeof word);
    s->next += s->waiting / 8;
    s->waiting %= 8;
}

/* The same for a number whose low bytes go first. */
static inline void put_joint(bit_stream *s, int count, uint64_t value)
{
    const int rest = count % 8, whole = count - rest;
    const uint64_t swapped = whole ? __builtin_bswap64(value) >> (64 - whole) : 0;
    put_bits(s, count, swapped << rest | value >> whole);
}

static inline void put_in_full(bit_stream *s, const tes_xtc_packing *p, tes_xtc_point atom)
{
    uint128 joint = 0;
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t offset = (uint32_t)(atom.at[axis] - p->low[axis]);
        joint = joint * p->size[axis] + offset;
        if (!p->joint_bits) put_bits(s, bits_in(p->size[axis]), offset);
    }
    for (int left = p->joint_bits; left > 0; left -= MOST_BITS_AT_ONCE, joint >>= MOST_BITS_AT_ONCE)
        put_joint(s, tes_min(left, MOST_BITS_AT_ONCE),
                  (uint64_t)joint & ((UINT64_C(1) << MOST_BITS_AT_ONCE) - 1));
}

/* Packs the difference of two atoms into one number. False if it does not fit the width. */
static inline bool find_difference(int width, tes_xtc_point to, tes_xtc_point from, uint64_t *joint)
{
    uint64_t any = 0;
    *joint = 0;
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t biased =
            (uint64_t)((int64_t)to.at[axis] - from.at[axis] + (1 << (width - 1)));
        any |= biased;
        *joint = *joint << width | biased;
    }
    return any >> width == 0;
}

/* A run starts from its second atom, goes back to the first, and on from there to the third. */
static inline void find_group(int width, const tes_xtc_point *atom, int atoms, atom_group *group)
{
    static const int ORDER[LONGEST_RUN + 1] = {1, 0, 2, 3, 4, 5, 6, 7, 8};
    const int longest = tes_min(LONGEST_RUN, atoms - 1);
    int run = 0;
    while (run < longest &&
           find_difference(width, atom[ORDER[run + 1]], atom[ORDER[run]], &group->difference[run]))
        run++;
    group->run = run;
}

static int full_bits(const tes_xtc_packing *p)
{
    return p->joint_bits ? p->joint_bits
                         : bits_in(p->size[0]) + bits_in(p->size[1]) + bits_in(p->size[2]);
}

static int count_bits(const tes_xtc_packing *p, const tes_xtc_point *atom, int atoms)
{
    const int in_full = full_bits(p);
    int bits = 0;
    for (int k = 0, last_run = -1; k < atoms; k += last_run + 1) {
        atom_group group;
        find_group(p->width, atom + k, atoms - k, &group);
        bits += in_full + 1 + (group.run != last_run ? RUN_BITS : 0) + 3 * p->width * group.run;
        last_run = group.run;
    }
    return bits;
}

double tes_xtc_estimate_bits(const tes_xtc_packing *packing, const tes_xtc_point *atom, int atoms)
{
    if (atoms <= WINDOWS * WINDOW_ATOMS) return count_bits(packing, atom, atoms);
    double bits = 0;
    for (int k = 0; k < WINDOWS; k++)
        bits += count_bits(packing, atom + (int64_t)k * atoms / WINDOWS, WINDOW_ATOMS);
    return bits * atoms / (WINDOWS * WINDOW_ATOMS);
}

static inline void put_run(bit_stream *s, int run, bool is_stated)
{
    if (is_stated)
        put_bits(s, 1 + RUN_BITS, 1U << RUN_BITS | (unsigned)(3 * run + 1));
    else
        put_bits(s, 1, 0);
}

/* A run's length may be stated again although it has not changed, which takes five bits. Five and
 * eight have no common factor, so doing that for up to seven lone atoms fills any last byte. */
static void end_with_whole_byte(bit_stream *s, const tes_xtc_packing *p, const tes_xtc_point *atom)
{
    const int least = s->waiting + 8 * (full_bits(p) + 1);
    int stated = 1;
    while ((least + stated * RUN_BITS) % 8) stated++;
    for (int k = 0; k < 8; k++) {
        put_in_full(s, p, atom[k]);
        put_run(s, 0, k < stated);
    }
}

unsigned char *tes_xtc_pack(const tes_xtc_packing *packing, const tes_xtc_point *atom, int atoms,
                            bool is_followed, size_t *bytes)
{
    const tes_xtc_packing p = *packing;
    unsigned char *start = tes_reallocate(NULL, (size_t)atoms + 1, TES_XTC_MOST_ATOM_BYTES);
    bit_stream s = {.next = start};
    const int grouped = is_followed ? atoms - 8 : atoms;
    for (int k = 0, last_run = -1; k < grouped; k += last_run + 1) {
        atom_group group;
        find_group(p.width, atom + k, grouped - k, &group);
        put_in_full(&s, &p, atom[k + (group.run > 0)]);
        put_run(&s, group.run, group.run != last_run);
        for (int d = 0; d < group.run; d++) put_joint(&s, 3 * p.width, group.difference[d]);
        last_run = group.run;
    }
    if (is_followed) end_with_whole_byte(&s, &p, atom + grouped);
    *bytes = (size_t)(s.next - start) + (s.waiting > 0);
    memset(start + *bytes, 0, 4);
    return start;
}
