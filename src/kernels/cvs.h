/* Collective variables (CVs), as kernels see them.
 *
 * A CustomCVForce is the root of a tree whose other nodes are the forces inside it. An RMSDForce,
 * an RGForce or an OrientationRestraintForce of the System is a tree of one node. Each copy of a
 * tiled System has values of its own. */
#ifndef TES_KERNELS_CVS_H
#define TES_KERNELS_CVS_H

#include "kernels/view.h"
#include "physics/shape.h"

typedef enum {
    TES_CV_OF_CVS,   /**< A CustomCVForce. */
    TES_CV_OF_TERMS, /**< Terms among centres, which every rank evaluates. */
    TES_CV_OF_PAIRS, /**< A nonbonded set or a plug-in, of which each rank evaluates its part. */
    TES_CV_RMSD,
    TES_CV_GYRATION,
    TES_CV_ORIENTATION
} tes_cv_kind;

/** A node. Those below it follow it. */
typedef struct {
    int32_t kind, force;
    int32_t parent; /**< -1 for a root. */
    int32_t end;    /**< The first node past those below it. */
    int32_t first_sum;
    int32_t derives;                /**< Whether its derivatives by parameters count. */
    int32_t descriptor;             /**< Of a CustomCVForce, whose coordinates are its CVs. */
    int32_t atoms, first_parameter; /**< Of a shape. */
} tes_cv;

TES_INLINE bool tes_cv_is_shape(const tes_cv *cv)
{
    return cv->kind >= TES_CV_RMSD;
}

/** A shape's parameters. The chosen atoms' reference positions count from their centre. */
enum {
    TES_SHAPE_CONSTANT,
    TES_REFERENCE_SQUARE,
    TES_REFERENCE_CENTRE,
    TES_REFERENCE_POSITIONS = TES_REFERENCE_CENTRE + 3
};

/** A shape's sums, in the order of tes_shape_moments. */
enum { TES_SUM_OF_SQUARES = 3, TES_SUMS_OF_PRODUCTS, TES_SHAPE_SUMS = TES_SUMS_OF_PRODUCTS + 9 };

/** Any other node's sums. They start with the accumulator's two tensors. */
enum { TES_CV_VALUE = TES_FIRST_ENERGY, TES_CV_DERIVATIVES };

/** A GPU's warp takes a batch of members, and each of its threads a few of those. A shape has whole
 *  batches, so that the warp adds to one row of sums. */
enum {
    TES_ITEMS_IN_BATCH = 32,
    TES_MEMBERS_IN_ITEM = 4,
    TES_MEMBER_BATCH = TES_ITEMS_IN_BATCH * TES_MEMBERS_IN_ITEM
};

/** An atom's part in a shape, or in a centre. */
typedef struct {
    int32_t place; /**< In the list of the CVs' atoms, or -1 for padding. */
    int32_t cv;    /**< -1 for padding outside a shape. */
    int32_t index; /**< Of its centre, or of its reference position in the parameter buffer. */
    int32_t unused;
    double weight;
} tes_cv_member;

typedef struct {
    int32_t cv;
    int32_t kind;       /**< A tes_term_kind. */
    int32_t periodic;   /**< For a standard term. */
    int32_t descriptor; /**< For a custom term. */
    int32_t first_parameter;
    int32_t first_place; /**< Where the term's centres start in the list of all terms' centres. */
} tes_cv_term;

typedef struct {
    tes_shape shape; /**< Other nodes have only its value. */
    double weight;   /**< The root's derivative by this value. */
} tes_cv_result;

/** Sums by copy, which are zero between evaluations. Each row ends with a vector for each centre.
 */
typedef struct {
    double *at;
    int width, first_centre;
    int limbs; /**< The numbers in a sum: TES_LIMBS if sums are exact, else 1. */
} tes_cv_sums;

typedef struct {
    const tes_cv *cv;
    int cvs;
    const int32_t *term_centre;
    tes_cv_sums shared; /**< Summed over the ranks: of shapes, pairs and the centres' positions. */
    tes_cv_sums own;    /**< Equal on all ranks: of other nodes, and the centres' forces. */
    tes_cv_result *result; /**< By copy, then node. */
} tes_cv_tables;

TES_INLINE double *tes_cv_sum_at(const tes_cv_sums *sums, int copy, int index)
{
    return sums->at + ((int64_t)copy * sums->width + index) * sums->limbs;
}

TES_INLINE void tes_add_to_cv_sum(const tes_cv_sums *sums, int copy, int index, double value)
{
    if (TES_RARELY(sums->limbs > 1))
        tes_add_to_limbs(tes_cv_sum_at(sums, copy, index), value);
    else
        tes_atomic_add_crowded(tes_cv_sum_at(sums, copy, index), value);
}

TES_INLINE void tes_add_to_cv_vector(const tes_cv_sums *sums, int copy, int index, tes_dvec value)
{
    tes_add_to_cv_sum(sums, copy, index, value.x);
    tes_add_to_cv_sum(sums, copy, index + 1, value.y);
    tes_add_to_cv_sum(sums, copy, index + 2, value.z);
}

TES_INLINE double tes_cv_sum(const tes_cv_sums *sums, int copy, int index)
{
    const double *limb = tes_cv_sum_at(sums, copy, index);
    double sum = limb[0];
    if (TES_RARELY(sums->limbs > 1))
        for (int k = 1; k < TES_LIMBS; k++) sum += limb[k];
    return sum;
}

TES_INLINE tes_dvec tes_cv_vector(const tes_cv_sums *sums, int copy, int index)
{
    return tes_vector(tes_cv_sum(sums, copy, index), tes_cv_sum(sums, copy, index + 1),
                      tes_cv_sum(sums, copy, index + 2));
}

TES_INLINE tes_cv_result *tes_cv_results(const tes_cv_tables *tables, int copy)
{
    return tables->result + (int64_t)copy * tables->cvs;
}

/** The position of one of a term's centres. */
TES_INLINE tes_dvec tes_cv_term_position(const tes_cv_tables *tables, int copy,
                                         const tes_cv_term *term, int place)
{
    const int centre = tables->term_centre[term->first_place + place];
    return tes_cv_vector(&tables->shared, copy, tables->shared.first_centre + 3 * centre);
}

TES_INLINE void tes_push_cv_term_centre(const tes_cv_tables *tables, int copy,
                                        const tes_cv_term *term, int place, tes_dvec force)
{
    const int centre = tables->term_centre[term->first_place + place];
    tes_add_to_cv_vector(&tables->own, copy, tables->own.first_centre + 3 * centre, force);
}

/** Adds a term's energy to its CV, and its virial if that is among the outputs. */
TES_INLINE void tes_add_cv_term(const tes_cv_tables *tables, int copy, const tes_cv_term *term,
                                unsigned outputs, double energy, const double *virial)
{
    const int first = tables->cv[term->cv].first_sum;
    tes_add_to_cv_sum(&tables->own, copy, first + TES_CV_VALUE, energy);
    if (!(outputs & TES_VIRIALS)) return;
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++)
        tes_add_to_cv_sum(&tables->own, copy, first + TES_VIRIAL + k, virial[k]);
}

#endif
