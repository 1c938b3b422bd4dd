/* Compiles a System's custom forces. Local. */
#ifndef TES_MODEL_CUSTOMS_H
#define TES_MODEL_CUSTOMS_H

#include "formula/parse.h"
#include "model/custom_input.h"
#include "model/model.h"

/** Fills the model's formulae, and gives the System the terms and layers that carry them. Forces
 *  outside `groups` are checked, and then left out. */
TES_NODISCARD tes_status tes_take_customs(tes_input *input, const int copies[3], uint32_t groups,
                                          tes_model *model, tes_error *err);

/* For the parts of that. */

/** The terms' distinct programs so far. */
typedef struct {
    tes_interner programs;
    TES_ARRAY(int32_t) first_form;
} tes_shapes;

/** One force on its way. */
typedef struct {
    tes_input *input;
    tes_formulae *formulae;
    tes_shapes *shapes;
    const tes_custom *custom;
    tes_graph graph;
    tes_scope scope;
} tes_draft;

/** Makes the force's global parameters and functions known. Close the draft also on failure. */
TES_NODISCARD tes_status tes_draft_open(tes_draft *draft, tes_error *err);
void tes_draft_close(tes_draft *draft);

/** A further scope with only those in it, for an open draft. */
tes_scope tes_draft_inner_scope(tes_draft *draft);
void tes_inner_scope_free(tes_scope *scope);

/** Binds a name with a suffix. */
void tes_draft_bind(tes_scope *scope, const char *name, int suffix, int32_t node);

/** The energy's expression, or with `computed` that one's. */
TES_NODISCARD tes_status tes_draft_parse(const tes_draft *draft, tes_scope *scope,
                                         const tes_definition *computed, int32_t *root,
                                         tes_error *err);

/** Stores a derivative for each of the model's, which is 0 unless this force asks for it. */
void tes_draft_derive(tes_draft *draft, int32_t energy, int32_t *derivatives);

/** Makes a program of these roots. */
tes_program tes_draft_compile(tes_draft *draft, int32_t *roots, int count, bool of_pair);

/** tes_reserve_numbers() and tes_enter_row(), which fail past the limit. */
TES_NODISCARD tes_status tes_draft_reserve(const tes_draft *draft, int64_t count, int32_t *first,
                                           tes_error *err);
TES_NODISCARD tes_status tes_draft_enter_row(const tes_draft *draft, tes_rows *rows,
                                             const double *values, int64_t count, int32_t *first,
                                             tes_error *err);

/** Fails with the force's place and name. */
#define TES_DRAFT_FAIL(draft, format, ...)                                     \
    TES_FAIL_AT(&(draft)->input->system,                                       \
                (draft)->input->system.forces.at[(draft)->custom->force].line, \
                "force %d (%s): " format, (draft)->custom->force,              \
                (draft)->input->system.forces.at[(draft)->custom->force].name, __VA_ARGS__)

/** Of a pair's energy in its two orders. Which atom comes first depends on the ranks, so the energy
 * must not. */
static inline bool tes_is_asymmetric(double one, double two)
{
    return fabs(one - two) > 1e-6 * fabs(one) + 1e-12;
}

TES_NODISCARD tes_status tes_take_custom_terms(tes_draft *draft, bool counts, bool tiled,
                                               tes_error *err);

/** The layer whose lists a CustomNonbondedForce or a solvent runs over, which is added if need be.
 */
TES_NODISCARD tes_status tes_find_layer(const tes_draft *draft, uint32_t groups, int *layer,
                                        tes_error *err);

/** Compiles all that run over one layer. With `layer` -1 it only checks their expressions. */
TES_NODISCARD tes_status tes_take_custom_pairs(tes_draft *drafts, int count, int layer,
                                               tes_error *err);

/** Makes a GBSAOBCForce or a CustomGBForce its layer's sweep, or with `layer` -1 only checks it. */
TES_NODISCARD tes_status tes_take_solvent(tes_draft *draft, int layer, bool tiled, tes_model *model,
                                          tes_error *err);

/** Gives a CustomGBForce its form, and its programs if it `counts`. */
TES_NODISCARD tes_status tes_compile_solvent(tes_draft *draft, bool counts, bool tiled,
                                             tes_solvent *solvent, tes_error *err);

#endif
