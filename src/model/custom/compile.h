/* Compiles a System's custom forces. Local. */
#ifndef TES_MODEL_CUSTOM_COMPILE_H
#define TES_MODEL_CUSTOM_COMPILE_H

#include "formula/parse.h"
#include "model/model.h"
#include "system/custom_input.h"

/** Fills the model's formulae, and gives the System the terms and nonbonded sets that carry them.
 *  Forces outside `groups` are checked, and then left out. */
TES_NODISCARD tes_status tes_take_custom_forces(tes_input *input, const int copies[3],
                                                uint32_t groups, tes_model *model, tes_error *err);

/* The rest of this header is for the files of model/custom. */

/** The terms' distinct programs so far. */
typedef struct {
    tes_interner programs;
    TES_ARRAY(int32_t) first_descriptor;
} tes_term_programs;

/** The state of compiling one force. */
typedef struct {
    tes_input *input;
    tes_formulae *formulae;
    tes_term_programs *programs;
    const int32_t *cv_of_force; /**< Each force's node among the collective variables, or -1. */
    const tes_custom *custom;
    double copies; /**< How many times the System is tiled. */
    tes_graph graph;
    tes_scope scope;
} tes_compiler;

/** Makes the force's global parameters and functions known. Close the compiler also on failure. */
TES_NODISCARD tes_status tes_compiler_open(tes_compiler *compiler, tes_error *err);
void tes_compiler_close(tes_compiler *compiler);

/** A further scope with only the force's global parameters and functions, for an open compiler. */
tes_scope tes_compiler_inner_scope(tes_compiler *compiler);
void tes_inner_scope_free(tes_scope *scope);

/** Binds a name with a suffix. */
void tes_compiler_bind(tes_scope *scope, const char *name, int suffix, int32_t node);

/** Parses the energy's expression, or that of `computed` if it is given. */
TES_NODISCARD tes_status tes_compiler_parse(const tes_compiler *compiler, tes_scope *scope,
                                            const tes_definition *computed, int32_t *root,
                                            tes_error *err);

/** Stores the energy's derivative by each of the model's `derivatives`. It is 0 unless this force
 *  asks for it. */
void tes_compiler_derive(tes_compiler *compiler, int32_t energy, int32_t *derivatives);

/** Makes a program of these roots. */
tes_program tes_compiler_compile(tes_compiler *compiler, int32_t *roots, int count, bool of_pair);

/** tes_reserve_params(), which fails past the limit. */
TES_NODISCARD tes_status tes_compiler_reserve(const tes_compiler *compiler, int64_t count,
                                              int32_t *first, tes_error *err);
/** tes_enter_row(), which fails past the limit. */
TES_NODISCARD tes_status tes_compiler_enter_row(const tes_compiler *compiler, tes_rows *rows,
                                                const double *values, int64_t count, int32_t *first,
                                                tes_error *err);

/** Fails with the force's place and name. */
#define TES_COMPILER_FAIL(compiler, format, ...)                                     \
    TES_FAIL_AT(&(compiler)->input->system,                                          \
                (compiler)->input->system.forces.at[(compiler)->custom->force].line, \
                "force %d (%s): " format, (compiler)->custom->force,                 \
                (compiler)->input->system.forces.at[(compiler)->custom->force].name, __VA_ARGS__)

TES_NODISCARD tes_status tes_take_custom_terms(tes_compiler *compiler, bool counts, bool tiled,
                                               tes_error *err);

/** Compiles a term's formula, and returns its descriptor's index.
 *
 * @param root    Has room for all outputs, and holds those from the energy to the forces.
 * @param passes  A bit for each pass that evaluates it. */
int32_t tes_add_term_formula(tes_compiler *compiler, int32_t *root, int places, bool is_absolute,
                             unsigned passes);

TES_NODISCARD tes_status tes_take_volume(tes_compiler *compiler, bool counts, bool tiled,
                                         tes_error *err);

TES_NODISCARD tes_status tes_take_many_body(tes_compiler *compiler, bool counts, tes_error *err);

/** Finds the nonbonded set whose lists a CustomNonbondedForce or a GB force runs over, and adds one
 *  if need be. */
TES_NODISCARD tes_status tes_find_nb_set(const tes_compiler *compiler, uint32_t groups, int *nb_set,
                                         tes_error *err);

/** Binds the parameters and computed values of a pair's particle, 0 or 1. Its parameters are the
 *  inputs of `source` from `first` on. */
TES_NODISCARD tes_status tes_bind_particle(tes_compiler *compiler, int particle, int source,
                                           int first, tes_error *err);

/** Compiles all CustomNonbondedForces of one nonbonded set. With `nb_set` -1 it only checks their
 *  expressions. */
TES_NODISCARD tes_status tes_take_custom_pairs(tes_compiler *compilers, int count, int nb_set,
                                               tes_error *err);

/** Makes a GBSAOBCForce or a CustomGBForce its nonbonded set's multi-pass force, or with `nb_set`
 *  -1 only checks it. */
TES_NODISCARD tes_status tes_take_gb(tes_compiler *compiler, int nb_set, bool tiled,
                                     tes_model *model, tes_error *err);

/** Gives a CustomGBForce its descriptor, and its programs if it `counts`. */
TES_NODISCARD tes_status tes_compile_gb(tes_compiler *compiler, bool counts, bool tiled, tes_gb *gb,
                                        tes_error *err);

#endif
