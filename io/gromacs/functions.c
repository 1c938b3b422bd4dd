#include "io/gromacs/functions.h"

#include <string.h>

enum { BOND = TES_IS_CHEMICAL_BOND | TES_MAY_BE_CONSTRAINED };

#define CUSTOM(expression) TES_TERM_CUSTOM, expression
#define STANDARD(kind) TES_TERM_##kind, NULL
#define NO_TERM TES_TERM_EXCEPTION, NULL

/* `d` is the dihedral's difference from t0, within half a turn. */
#define WRAPPED "d=theta-t0-turn*floor((theta-t0)/turn+0.5); turn=6.283185307179586"
#define RESTRICTED "0.5*k*(cos(theta)-c0)^2/sin(theta)^2"

/* (dx, dy, dz) is the nearest image from the reference, which is a fixed point plus a fraction of
 * each box edge. */
#define FROM_REFERENCE                                                          \
    "dx=wx-ax*floor(wx/ax+0.5); wx=vx-bx*nb; dy=vy-by*nb; nb=floor(vy/by+0.5);" \
    "vx=ux-cx*nc; vy=uy-cy*nc; dz=uz-cz*nc; nc=floor(uz/cz+0.5);"               \
    "ux=x-x0-fa*ax-fb*bx-fc*cx; uy=y-y0-fb*by-fc*cy; uz=z-z0-fc*cz"

/* clang-format off */
static const tes_function FUNCTIONS[TES_FUNCTIONS] = {
    [TES_F_BOND] = {TES_IN_BONDS, 1, "Bond", "r0 k", BOND, STANDARD(BOND)},
    [TES_F_G96_BOND] = {TES_IN_BONDS, 2, "G96Bond", "r0 k", BOND, CUSTOM("0.25*k*(r^2-r0^2)^2")},
    [TES_F_MORSE] = {TES_IN_BONDS, 3, "Morse", "r0 D beta", BOND,
                     CUSTOM("D*(1-exp(-beta*(r-r0)))^2")},
    [TES_F_CUBIC_BOND] = {TES_IN_BONDS, 4, "Cubic Bonds", "r0 k2 k3", BOND,
                          CUSTOM("k2*(r-r0)^2*(1+k3*(r-r0))")},
    [TES_F_CONNECTION] = {TES_IN_BONDS, 5, NULL, "", TES_IS_CHEMICAL_BOND, NO_TERM},
    [TES_F_HARMONIC] = {TES_IN_BONDS, 6, "Harmonic Pot.", "r0 k", 0, STANDARD(BOND)},
    [TES_F_FENE] = {TES_IN_BONDS, 7, "FENE Bonds", "r0 k", TES_IS_CHEMICAL_BOND,
                    CUSTOM("-0.5*k*r0^2*log(1-r^2/r0^2)")},
    [TES_F_RESTRAINING_BOND] = {TES_IN_BONDS, 10, "Restraint Pot.", "low up1 up2 k", 0,
        CUSTOM("0.5*k*(max(0,low-r)^2+max(0,r-up1)^2-max(0,r-up2)^2)")},

    [TES_F_ANGLE] = {TES_IN_ANGLES, 1, "Angle", "t0 k", TES_STARTS_WITH_ANGLE, STANDARD(ANGLE)},
    [TES_F_G96_ANGLE] = {TES_IN_ANGLES, 2, "G96Angle", "c0 k", TES_STARTS_WITH_COSINE,
                         CUSTOM("0.5*k*(cos(theta)-c0)^2")},
    [TES_F_CROSS_BOND_BOND] = {TES_IN_ANGLES, 3, "Bond-Cross", "r1 r2 k", TES_IS_COMPOUND,
                               CUSTOM("k*(distance(p1,p2)-r1)*(distance(p2,p3)-r2)")},
    [TES_F_CROSS_BOND_ANGLE] = {TES_IN_ANGLES, 4, "BA-Cross", "r1 r2 r3 k", TES_IS_COMPOUND,
        CUSTOM("k*(distance(p1,p3)-r3)*(distance(p1,p2)-r1+distance(p2,p3)-r2)")},
    [TES_F_UREY_BRADLEY] = {TES_IN_ANGLES, 5, "U-B", "t0 k r13 k13", TES_STARTS_WITH_ANGLE,
                            STANDARD(ANGLE)},
    [TES_F_UREY_BRADLEY_BOND] = {TES_IN_NO_SECTION, 0, "U-B", "r0 k", 0, STANDARD(BOND)},
    [TES_F_QUARTIC_ANGLE] = {TES_IN_ANGLES, 6, "Quartic Angles", "t0 c0 c1 c2 c3 c4",
        TES_STARTS_WITH_ANGLE, CUSTOM("c0+d*(c1+d*(c2+d*(c3+d*c4))); d=theta-t0")},
    [TES_F_RESTRICTED_ANGLE] = {TES_IN_ANGLES, 10, "Restr. Angles", "c0 k", TES_STARTS_WITH_COSINE,
                                CUSTOM(RESTRICTED)},

    [TES_F_PROPER] = {TES_IN_DIHEDRALS, 1, "Proper Dih.", "t0 k n", TES_STARTS_WITH_ANGLE,
                      STANDARD(TORSION)},
    [TES_F_MULTIPLE_PROPER] = {TES_IN_DIHEDRALS, 9, "Proper Dih.", "t0 k n", TES_STARTS_WITH_ANGLE,
                               STANDARD(TORSION)},
    [TES_F_IMPROPER] = {TES_IN_DIHEDRALS, 2, "Improper Dih.", "t0 k", TES_STARTS_WITH_ANGLE,
                        CUSTOM("0.5*k*d^2;" WRAPPED)},
    [TES_F_RYCKAERT] = {TES_IN_DIHEDRALS, 3, "Ryckaert-Bell.", "c0 c1 c2 c3 c4 c5", 0,
                        STANDARD(RYCKAERT)},
    [TES_F_PERIODIC_IMPROPER] = {TES_IN_DIHEDRALS, 4, "Per. Imp. Dih.", "t0 k n",
                                 TES_STARTS_WITH_ANGLE, STANDARD(TORSION)},
    [TES_F_FOURIER] = {TES_IN_DIHEDRALS, 5, "Fourier Dih.", "c1 c2 c3 c4", 0, STANDARD(RYCKAERT)},
    [TES_F_RESTRICTED_DIHEDRAL] = {TES_IN_DIHEDRALS, 10, "Restr. Dih.", "c0 k",
                                   TES_STARTS_WITH_COSINE, CUSTOM(RESTRICTED)},
    [TES_F_BENDING_TORSION] = {TES_IN_DIHEDRALS, 11, "CBT Dih.", "k a0 a1 a2 a3 a4", TES_IS_COMPOUND,
        CUSTOM("k*(sin(angle(p1,p2,p3))*sin(angle(p2,p3,p4)))^3*(a0+c*(a1+c*(a2+c*(a3+c*a4))));"
               "c=cos(dihedral(p1,p2,p3,p4))")},
    [TES_F_CMAP] = {TES_IN_CMAP, 1, "CMAP Dih.", "", 0, STANDARD(MAP)},

    [TES_F_PAIR] = {TES_IN_PAIRS, 1, NULL, "V W", 0, NO_TERM},
    [TES_F_CHARGED_PAIR] = {TES_IN_PAIRS, 2, NULL, "fudgeQQ qi qj V W", 0, NO_TERM},
    /* A listed pair that cannot be an exception. */
    [TES_F_EXTRA_PAIR] = {TES_IN_NO_SECTION, 0, "Other pairs", "qq c6 c12", 0,
                          CUSTOM("138.93545764438198*qq/r+c12/r^12-c6/r^6")},
    [TES_F_CONSTRAINT] = {TES_IN_CONSTRAINTS, 1, NULL, "r0", TES_IS_CHEMICAL_BOND, NO_TERM},
    [TES_F_UNBONDED_CONSTRAINT] = {TES_IN_CONSTRAINTS, 2, NULL, "r0", 0, NO_TERM},

    [TES_F_DIHEDRAL_RESTRAINT] = {TES_IN_DIHEDRAL_RESTRAINTS, 1, "Dih. Rest.", "t0 width k",
        TES_STARTS_WITH_ANGLE, CUSTOM("0.5*k*max(0,abs(d)-width)^2;" WRAPPED)},
    [TES_F_POSITION_RESTRAINT] = {TES_IN_POSITION_RESTRAINTS, 1, "Position Rest.", "kx ky kz", 0,
        CUSTOM("0.5*(kx*dx^2+ky*dy^2+kz*dz^2);" FROM_REFERENCE)},
    /* Bit 0, 1 or 2 of `axes` says whether x, y or z counts. A negative radius keeps the atom out. */
    [TES_F_FLAT_RESTRAINT] = {TES_IN_POSITION_RESTRAINTS, 2, "Flat-bottom posres", "axes radius k", 0,
        CUSTOM("0.5*k*select(step(radius),max(0,d-radius),max(0,-radius-d))^2;"
               "d=periodicdistance(sx*dx,sy*dy,sz*dz,0,0,0);"
               "sx=axes-2*sy-4*sz; sy=floor(axes/2)-2*sz; sz=floor(axes/4);" FROM_REFERENCE)},
    [TES_F_EXCEPTION] = {TES_IN_NO_SECTION, 0, "Nonbonded", "qq sigma epsilon", 0,
                         STANDARD(EXCEPTION)},
};
/* clang-format on */

const tes_function *tes_function_of(tes_function_id id)
{
    return &FUNCTIONS[id];
}

int tes_find_function(tes_bonded_section section, int64_t number)
{
    for (int id = 0; id < TES_FUNCTIONS; id++)
        if (FUNCTIONS[id].section == section && FUNCTIONS[id].number == number) return id;
    return -1;
}

int tes_function_atoms(tes_function_id id)
{
    switch (FUNCTIONS[id].section) {
    case TES_IN_POSITION_RESTRAINTS: return 1;
    case TES_IN_ANGLES: return 3;
    case TES_IN_DIHEDRALS:
    case TES_IN_DIHEDRAL_RESTRAINTS: return 4;
    case TES_IN_CMAP: return 5;
    default: return 2;
    }
}

int tes_count_words(const char *text)
{
    int count = *text != '\0';
    for (; *text; text++) count += *text == ' ';
    return count;
}

tes_function_id tes_convert_parameters(tes_function_id id, double value[TES_TERM_PARAMETERS])
{
    const double degree = TES_PI / 180;
    const tes_function *function = &FUNCTIONS[id];
    if (function->flags & TES_STARTS_WITH_ANGLE) value[0] *= degree;
    if (function->flags & TES_STARTS_WITH_COSINE) value[0] = cos(value[0] * degree);
    if (id == TES_F_DIHEDRAL_RESTRAINT) value[1] *= degree;
    if (function->kind == TES_TERM_TORSION)
        memcpy(value, (double[]){value[2], value[0], value[1]}, 3 * sizeof *value);
    if (id == TES_F_FOURIER) {
        const double *f = value;
        const double ryckaert[] = {f[1] + (f[0] + f[2]) / 2,
                                   (3 * f[2] - f[0]) / 2,
                                   4 * f[3] - f[1],
                                   -2 * f[2],
                                   -4 * f[3],
                                   0};
        memcpy(value, ryckaert, sizeof ryckaert);
    }
    return id == TES_F_MULTIPLE_PROPER ? TES_F_PROPER : id;
}
