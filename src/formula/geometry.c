#include "formula/geometry.h"

typedef tes_point_nodes vector;

static vector variables_from(tes_graph *graph, int first)
{
    vector v;
    for (int axis = 0; axis < 3; axis++)
        v.along[axis] = tes_input_node(graph, TES_VARIABLES, first + axis);
    return v;
}

tes_point_nodes tes_place_nodes(tes_graph *graph, int place)
{
    return variables_from(graph, TES_FIRST_COORDINATE + 3 * place);
}

/* a - factor b */
static vector subtract_scaled(tes_graph *graph, vector a, int32_t factor, vector b)
{
    for (int axis = 0; axis < 3; axis++)
        a.along[axis] = tes_difference_node(graph, a.along[axis],
                                            TES_NODE(graph, MULTIPLY, factor, b.along[axis]));
    return a;
}

static vector step_between(tes_graph *graph, vector from, vector to, bool periodic)
{
    vector d = subtract_scaled(graph, to, tes_constant_node(graph, 1), from);
    for (int axis = 2; axis >= 0 && periodic; axis--) {
        const vector edge = variables_from(graph, 3 * axis);
        const int32_t edges = TES_NODE(graph, DIVIDE, d.along[axis], edge.along[axis]);
        d = subtract_scaled(
            graph, d,
            TES_NODE(graph, FLOOR, TES_NODE(graph, ADD, edges, tes_constant_node(graph, 0.5))),
            edge);
    }
    return d;
}

static int32_t dot(tes_graph *graph, vector a, vector b)
{
    int32_t sum = tes_constant_node(graph, 0);
    for (int axis = 0; axis < 3; axis++)
        sum = TES_NODE(graph, ADD, sum, TES_NODE(graph, MULTIPLY, a.along[axis], b.along[axis]));
    return sum;
}

static vector cross(tes_graph *graph, vector a, vector b)
{
    vector c;
    for (int axis = 0; axis < 3; axis++) {
        const int i = (axis + 1) % 3, j = (axis + 2) % 3;
        const int32_t first = TES_NODE(graph, MULTIPLY, a.along[i], b.along[j]);
        c.along[axis] =
            tes_difference_node(graph, first, TES_NODE(graph, MULTIPLY, a.along[j], b.along[i]));
    }
    return c;
}

static int32_t length(tes_graph *graph, vector a)
{
    return TES_NODE(graph, LENGTH, dot(graph, a, a));
}

/* `imaged` has a bit for each step from one point to the next. */
static int32_t measure(tes_graph *graph, const vector *point, int count, unsigned imaged)
{
    const vector a = step_between(graph, point[0], point[1], imaged & 1);
    if (count == 2) return length(graph, a);
    const vector b = step_between(graph, point[1], point[2], imaged & 2), near = cross(graph, a, b);
    if (count == 3) {
        const int32_t sine = length(graph, near);
        return TES_NODE(graph, ATAN2, sine, tes_scaled_node(graph, -1, dot(graph, a, b)));
    }
    const vector far = cross(graph, b, step_between(graph, point[2], point[3], imaged & 4));
    const int32_t axis = length(graph, b),
                  sine = TES_NODE(graph, MULTIPLY, axis, dot(graph, a, far));
    return TES_NODE(graph, ATAN2, sine, dot(graph, near, far));
}

int32_t tes_measure_node(tes_graph *graph, const tes_point_nodes *point, int count, bool periodic)
{
    return measure(graph, point, count, periodic ? 7 : 0);
}

int32_t tes_centred_measure_node(tes_graph *graph, const int *place, int count, bool periodic,
                                 int32_t *cosine)
{
    const int32_t zero = tes_constant_node(graph, 0), one = tes_constant_node(graph, 1);
    vector point[4] = {{{0}}};
    unsigned imaged = 0;
    for (int k = 0; k < count; k++) {
        point[k] = place[k] ? tes_place_nodes(graph, place[k]) : (vector){{zero, zero, zero}};
        if (k > 0 && periodic && place[k] && place[k - 1]) imaged |= 1U << (k - 1);
    }
    if (count == 3) {
        const vector a = step_between(graph, point[0], point[1], imaged & 1),
                     b = step_between(graph, point[1], point[2], imaged & 2);
        *cosine = tes_scaled_node(graph, -1, dot(graph, a, b));
        *cosine = TES_NODE(graph, MULTIPLY, *cosine, TES_NODE(graph, RATIO, one, length(graph, a)));
        *cosine = TES_NODE(graph, MULTIPLY, *cosine, TES_NODE(graph, RATIO, one, length(graph, b)));
    }
    return measure(graph, point, count, imaged);
}

void tes_virial_nodes(tes_graph *graph, const int32_t *force, int variables,
                      int32_t virial[TES_TENSOR])
{
    static const int AXES[TES_TENSOR][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};
    for (int k = 0; k < TES_TENSOR; k++) {
        int32_t sum = tes_constant_node(graph, 0);
        for (int first = 0; first < variables; first += 3)
            for (int side = 0; side < (k < 3 ? 1 : 2); side++)
                sum = TES_NODE(graph, ADD, sum,
                               TES_NODE(graph, MULTIPLY, force[first + AXES[k][side]],
                                        variables_from(graph, first).along[AXES[k][!side]]));
        virial[k] = tes_scaled_node(graph, k < 3 ? 1 : 0.5, sum);
    }
}
