/* The passes that evaluate formulae, interpreted. */
#include "kernels/pass/cvs/formulae.h"

#include "cpu/ops.h"
#include "kernels/pass/atm/custom_pairs.h"
#include "kernels/pass/atm/formulae.h"
#include "kernels/pass/many_body/sets.h"

void tes_prepare_formulae_cpu(tes_backend *backend, const tes_formula_uses *uses)
{
    tes_interpreter *interpreter = tes_interpreter_of(backend);
    interpreter->model = uses->model;
    TES_RESERVE(backend, interpreter->work, uses->model->formulae.longest);
}

TES_INLINE void tes_evaluate_descriptor(const tes_formula_args *args, int descriptor_index,
                                        int first_parameter, tes_evaluation *e)
{
    const tes_interpreter *interpreter = args->interpreter;
    double out[TES_TERM_OUTPUTS];
    tes_run_term(&interpreter->model->formulae, args->params.wide, descriptor_index,
                 first_parameter, e->variable, interpreter->work, out);
    tes_take_outputs(out, args->descriptor[descriptor_index].places, args->derivatives, e);
}

TES_INLINE void tes_evaluate_atm_pair(const tes_formula_args *args, const int custom_types[2],
                                      double r2, double inv_r, tes_atm_pair *pair)
{
    const tes_interpreter *interpreter = args->interpreter;
    const tes_formulae *formulae = &interpreter->model->formulae;
    const tes_nb_set *nb_set = &interpreter->model->nb_set[args->atm.nb_set];
    double out[TES_PAIR_OUTPUTS];
    for (int k = 0; k < nb_set->formulae; k++) {
        const tes_pair_formula *own = &formulae->pairs.at[nb_set->first_formula + k];
        if (tes_atm_pair_is_within(&own->descriptor, r2) &&
            tes_run_pair(formulae, args->params.wide, own, custom_types, r2, inv_r,
                         interpreter->work, out))
            tes_take_atm_pair(&own->descriptor, r2, inv_r, out, pair);
    }
}

TES_INLINE void tes_evaluate_set(const tes_lane *lane, const int32_t *row, tes_evaluation *e)
{
    const tes_formula_args *args = lane->args;
    const int program_id = lane->part->of.form.program_id;
    const tes_interpreter *interpreter = args->interpreter;
    const tes_formulae *formulae = &interpreter->model->formulae;
    const double *inputs[TES_OWN + TES_MOST_IN_SET] = {e->variable, args->params.wide};
    for (int a = 0; a < TES_MOST_IN_SET; a++) inputs[TES_OWN + a] = args->params.wide + row[a];
    double out[TES_TERM_OUTPUTS];
    tes_program_run(&formulae->code, &formulae->terms.at[program_id].program, inputs,
                    interpreter->work, out);
    tes_take_outputs(out, args->descriptor[program_id].places, 0, e);
}

static void run_lane(const tes_view *view, const tes_formula_args *args, int item)
{
    const int part = tes_part_of_lane(&args->many_bodies, item);
    tes_run_lane(&(tes_lane){0}, view, args, part, args->outputs, item);
}

void tes_formulae_cpu(tes_backend *backend, tes_formula_pass pass, const tes_view *view,
                      const tes_formula_args *args, tes_item_count count)
{
    tes_formula_args own = *args;
    own.interpreter = tes_interpreter_of(backend);
    for (int item = 0; item < tes_items_in(count); item++)
        if (pass == TES_CUSTOM_TERMS)
            tes_custom_term_item(view, &own, item, NULL);
        else if (pass == TES_CUSTOM_CENTROID_TERMS)
            tes_centroid_term_item(view, &own, item, NULL);
        else if (pass == TES_CUSTOM_ATM_TERMS)
            tes_custom_atm_term_item(view, &own, item, NULL);
        else if (pass == TES_CUSTOM_ATM_PAIRS)
            tes_custom_atm_pairs_item(view, &own, item, NULL);
        else if (pass == TES_ATM_WEIGHTS)
            tes_atm_weights_item(view, &own, item, NULL);
        else if (pass == TES_VOLUME_TERMS)
            tes_volume_term_item(view, &own, item, NULL);
        else if (pass == TES_MANY_BODY_FORCES || pass == TES_MANY_BODY_SUMS)
            run_lane(view, &own, item);
        else if (pass == TES_CUSTOM_CV_TERMS)
            tes_custom_cv_term_item(view, &own, item, NULL);
        else
            tes_cv_tree_item(view, &own, item, NULL);
}
