#include "model/maps.h"

/* A spline's slopes obey s[k-1] + 4 s[k] + s[k+1] = 3 (y[k+1] - y[k-1]). That system's inverse
 * falls by this ratio from node to node, and is below rounding after this many. */
static const double RATIO = -0.26794919243112270647;
enum { REACH = 30 };

/* Along one angle, of the energy or of its slope along the second. */
static void find_slopes(tes_map_node *node, int size, int angle, int of_slope)
{
    const int stride = angle ? size : 1;
    for (int k = 0; k < size * size; k++) {
        const int at = k / stride % size;
        const tes_map_node *line = &node[k - at * stride];
        double slope = 0, weight = -3 * RATIO;
        for (int apart = 1; apart <= REACH; apart++) {
            slope += weight * (line[tes_modulo(at + apart, size) * stride].value[of_slope][0] -
                               line[tes_modulo(at - apart, size) * stride].value[of_slope][0]);
            weight *= RATIO;
        }
        node[k].value[angle | of_slope][!angle] = slope;
    }
}

void tes_spline_map(tes_map_node *node, int size)
{
    find_slopes(node, size, 0, 0);
    find_slopes(node, size, 1, 0);
    find_slopes(node, size, 0, 1);
}
