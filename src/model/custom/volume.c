/* A CustomVolumeForce, as a term without atoms. */
#include "formula/derive.h"
#include "formula/geometry.h"
#include "model/custom/compile.h"
#include "model/cvs/trees.h"

/* An edge whose tilt rounding has put just past one half stays as it is. */
static const double STEEPEST_TILT = 0.5 + 1e-6;

static void untilt(tes_graph *graph, tes_point_nodes *edge, tes_point_nodes base, int axis)
{
    const int32_t tilt = TES_NODE(graph, DIVIDE, edge->along[axis], base.along[axis]),
                  half = tes_constant_node(graph, STEEPEST_TILT),
                  zero = tes_constant_node(graph, 0);
    const int32_t above = TES_NODE(graph, CEIL, tes_difference_node(graph, tilt, half)),
                  below = TES_NODE(graph, FLOOR, TES_NODE(graph, ADD, tilt, half));
    const int32_t forwards = TES_NODE(graph, MAX, above, zero),
                  edges = TES_NODE(graph, ADD, forwards, TES_NODE(graph, MIN, below, zero));
    for (int k = 0; k <= axis; k++)
        edge->along[k] = tes_difference_node(graph, edge->along[k],
                                             TES_NODE(graph, MULTIPLY, edges, base.along[k]));
}

/* The expression sees OpenMM's reduced form, which a barostat may have left for a while. */
static void bind_box(tes_compiler *compiler)
{
    tes_graph *graph = &compiler->graph;
    tes_point_nodes edge[3];
    for (int k = 0; k < 9; k++) edge[k / 3].along[k % 3] = tes_input_node(graph, TES_VARIABLES, k);
    untilt(graph, &edge[1], edge[0], 0);
    untilt(graph, &edge[2], edge[1], 1);
    untilt(graph, &edge[2], edge[0], 0);
    for (int k = 0; k < 3; k++)
        for (int axis = 0; axis <= k; axis++)
            tes_compiler_bind(&compiler->scope, (char[]){(char)('a' + k), (char)('x' + axis), 0}, 0,
                              edge[k].along[axis]);
    const int32_t area = TES_NODE(graph, MULTIPLY, edge[0].along[0], edge[1].along[1]);
    tes_compiler_bind(&compiler->scope, "v", 0, TES_NODE(graph, MULTIPLY, area, edge[2].along[2]));
}

/* A shear is the one that keeps the box triangular. Any other differs from it by a rotation. */
static void find_virial(tes_graph *graph, int32_t energy, int32_t virial[TES_TENSOR])
{
    int32_t force[TES_FIRST_COORDINATE];
    tes_find_gradient(graph, tes_scaled_node(graph, -1, energy), TES_FIRST_COORDINATE, force);
    for (int row = 0; row < 3; row++)
        for (int column = row; column < 3; column++) {
            int32_t sum = tes_constant_node(graph, 0);
            for (int edge = column; edge < 3; edge++) {
                const int32_t along = tes_input_node(graph, TES_VARIABLES, 3 * edge + column);
                sum = TES_NODE(graph, ADD, sum,
                               TES_NODE(graph, MULTIPLY, force[3 * edge + row], along));
            }
            virial[tes_tensor_place(row, column)] = sum;
        }
}

tes_status tes_take_volume(tes_compiler *compiler, bool counts, bool tiled, tes_error *err)
{
    tes_formulae *formulae = compiler->formulae;
    int32_t root[TES_TERM_OUTPUTS];
    bind_box(compiler);
    TES_TRY(tes_compiler_parse(compiler, &compiler->scope, NULL, &root[TES_TERM_ENERGY], err));
    if (!counts) return TES_OK;
    if (tiled)
        return TES_COMPILER_FAIL(compiler, "%s", "--replicate cannot tile a CustomVolumeForce");
    find_virial(&compiler->graph, root[TES_TERM_ENERGY], root + TES_TERM_VIRIAL);

    const int cv = compiler->cv_of_force[compiler->custom->force];
    const int32_t descriptor = tes_add_term_formula(
        compiler, root, 0, true, 1U << (cv < 0 ? TES_VOLUME_TERMS : TES_CUSTOM_CV_TERMS));
    if (cv < 0)
        TES_APPEND(formulae->volume_terms, descriptor);
    else
        tes_add_cv_term_to(
            &formulae->cvs,
            (tes_cv_term){.cv = cv, .kind = TES_TERM_CUSTOM, .descriptor = descriptor}, NULL, 0);
    return TES_OK;
}
