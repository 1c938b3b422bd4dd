/* What new parameters change in a model that is running. All local. */
#ifndef TES_MODEL_REVISION_H
#define TES_MODEL_REVISION_H

#include "model/model.h"
#include "system/edits/edits.h"

typedef struct {
    int64_t id; /**< In one copy. */
    tes_nb_params nb_params;
} tes_revised_particle;

/** New numbers for a model whose types and patterns stay as they are. An empty array changes
 *  nothing, and the first three are otherwise whole tables. */
typedef struct {
    TES_ARRAY(tes_term_type) term_types;
    TES_ARRAY(tes_map_node) map_nodes;
    TES_ARRAY(double) params;
    TES_ARRAY(tes_revised_particle) particles; /**< In the first nonbonded set. */
    tes_nb_set first_set;                      /**< With those particles. */
} tes_new_values;

/** Fills zeroed values, in a time that hardly depends on the System's size. False if the revisions
 *  need a new model, as when a term comes to differ from those that share its type. */
bool tes_find_new_values(const tes_model *model, const tes_system *revised,
                         const tes_revision *revisions, int count, tes_new_values *values);

void tes_new_values_free(tes_new_values *values);

/** Whether a model of a revised System needs only the plan, the compiled kernels and the room for
 *  terms that the running one has. */
bool tes_model_can_adopt(const tes_model *model, const tes_model *fresh);

/** Trades all that depends on the forces' parameters with such a model, but for the values of the
 *  global parameters. */
void tes_model_adopt(tes_model *model, tes_model *fresh);

#endif
