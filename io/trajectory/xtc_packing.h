/* XTC's packing of positions, as integers in a stream of bits. An atom is given in full, and up to
 * eight around it as short differences. The format lets their width change within a frame; here
 * each frame has one. All local. */
#ifndef TES_IO_TRAJECTORY_XTC_PACKING_H
#define TES_IO_TRAJECTORY_XTC_PACKING_H

#include "base/portable.h"

typedef struct {
    int32_t at[3];
} tes_xtc_point;

/** Outside these widths, the format's ranges of differences are no powers of two. */
enum { TES_XTC_NARROWEST = 3, TES_XTC_WIDEST = 18, TES_XTC_MOST_ATOM_BYTES = 13 };

typedef struct {
    int32_t low[3];
    uint32_t size[3];
    int joint_bits; /**< Of all three coordinates as one number, or 0 where each goes alone. */
    int width;      /**< The bits of each component of a difference. */
} tes_xtc_packing;

/** For atoms within these bounds. The width is left to the caller. */
tes_xtc_packing tes_xtc_packing_of(const int32_t low[3], const int32_t high[3]);

/** About how many bits the atoms take, from a sample of them. */
double tes_xtc_estimate_bits(const tes_xtc_packing *packing, const tes_xtc_point *atom, int atoms);

/** Packs a piece of a frame into new memory, and stores its size. A piece that `is_followed` has at
 *  least eight atoms, and ends with a whole byte, so that pieces join as they are. Four zeros lie
 *  past the end, for the frame's padding. */
unsigned char *tes_xtc_pack(const tes_xtc_packing *packing, const tes_xtc_point *atom, int atoms,
                            bool is_followed, size_t *bytes);

#endif
