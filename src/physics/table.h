/* Tabulated functions of one to three arguments. */
#ifndef TES_PHYSICS_TABLE_H
#define TES_PHYSICS_TABLE_H

#include "physics/bonded.h"

typedef enum { TES_DISCRETE, TES_SPLINE, TES_PERIODIC_SPLINE } tes_table_kind;

/** Its points go with the first axis fastest. A spline's hold 2^axes numbers each: number k is the
 *  derivative along the axes whose bits k has, with a cell as the unit. */
typedef struct {
    int32_t kind, axes, size[3];
    int32_t first; /**< Where its numbers start. */
    double low[3], high[3];
} tes_table;

TES_GENERIC tes_real tes_discrete_value(const tes_table *table, const tes_real *numbers,
                                        const tes_real *at)
{
    int point = 0;
    TES_UNROLL
    for (int axis = 2; axis >= 0; axis--)
        if (axis < table->axes)
            point = point * table->size[axis] + (int)fmin(fmax(round(at[axis]), (tes_real)0),
                                                          (tes_real)(table->size[axis] - 1));
    return numbers[table->first + point];
}

/** The value, or with `along` from 0 on, the derivative along that axis. */
TES_GENERIC tes_real tes_table_value(const tes_table *table, const tes_real *numbers, int along,
                                     tes_real x, tes_real y, tes_real z)
{
    const tes_real at[3] = {x, y, z};
    if (table->kind == TES_DISCRETE) return tes_discrete_value(table, numbers, at);
    int cell[3] = {0, 0, 0};
    tes_real weight[3][2][2], slope[3][2][2], sum = 0, scale = 1;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (axis >= table->axes) continue;
        const tes_real low = (tes_real)table->low[axis], cells = (tes_real)(table->size[axis] - 1);
        const tes_real per_unit = (tes_real)(1 / (table->high[axis] - table->low[axis]));
        tes_real share = (at[axis] - low) * per_unit;
        if (table->kind == TES_PERIODIC_SPLINE)
            share -= floor(share);
        else if (at[axis] < low || at[axis] > (tes_real)table->high[axis])
            scale = 0;
        const tes_real whole = fmin(fmax(floor(share * cells), (tes_real)0), cells - 1);
        cell[axis] = (int)whole;
        tes_hermite(share * cells - whole, weight[axis], slope[axis]);
        if (axis == along) scale *= per_unit * cells;
    }
    const int corners = 1 << table->axes;
    TES_UNROLL
    for (int k = 0; k < 64; k++) {
        const int corner = k >> 3, orders = k & 7;
        if (corner >= corners || orders >= corners) continue;
        int point = 0;
        tes_real share = 1;
        TES_UNROLL
        for (int axis = 2; axis >= 0; axis--) {
            if (axis >= table->axes) continue;
            const int end = corner >> axis & 1, order = orders >> axis & 1;
            point = point * table->size[axis] + cell[axis] + end;
            share *= axis == along ? slope[axis][end][order] : weight[axis][end][order];
        }
        sum += share * numbers[table->first + point * corners + orders];
    }
    return scale == 0 ? 0 : scale * sum;
}

#endif
