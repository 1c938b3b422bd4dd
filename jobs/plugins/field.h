/* What a uniform electric field does to one particle, on the host and on the device. */
#ifndef FIELD_H
#define FIELD_H

#include <tessera/plugin.h>

#ifdef __CUDACC__
#define EVERYWHERE __host__ __device__
#define C_LINKAGE extern "C"
#else
#define EVERYWHERE
#define C_LINKAGE
#endif

typedef struct {
    double strength[3]; /* In kJ/mol/nm/e. */
    int on_gpu;
} field;

/* Puts the force in `f`, and the rest in the particles' arrays. */
EVERYWHERE static inline void push(const field *own, const tes_particles *p, int64_t i, double *f)
{
    for (int axis = 0; axis < 3; axis++) f[axis] = p->charges[i] * own->strength[axis];
    if (!p->positions) return;
    const double *x = p->positions + 3 * i;
    if (p->energies) p->energies[i] = -(x[0] * f[0] + x[1] * f[1] + x[2] * f[2]);
    if (!p->virials) return;
    double *virial = p->virials + 6 * i;
    for (int a = 0; a < 3; a++)
        for (int b = a; b < 3; b++)
            virial[a == b ? a : a + b + 2] = (x[a] * f[b] + x[b] * f[a]) / 2;
}

/* Returns what went wrong, or NULL. */
C_LINKAGE const char *launch_push(const field *own, const tes_particles *particles);

#endif
