#include "model/formulae.h"

#include <stdlib.h>
#include <string.h>

bool tes_has_formulae(const tes_formulae *formulae)
{
    return formulae->code.output.count > 0 || formulae->cvs.nodes.count > 0;
}

void tes_pad_cv_members(tes_cvs *cvs, int node)
{
    while (cvs->members.count % TES_MEMBER_BATCH != 0)
        TES_APPEND(cvs->members, ((tes_cv_member){.place = -1, .cv = node}));
}

int32_t tes_reserve_params(tes_formulae *formulae, int64_t count)
{
    const int64_t start = (formulae->params.count + 3) / 4 * 4;
    if (start + count > TES_MOST_PARAMS) return -1;
    while (formulae->params.count < start + count) TES_APPEND(formulae->params, 0);
    return (int32_t)start;
}

int32_t tes_enter_row(tes_rows *rows, tes_formulae *formulae, const double *values, int64_t count)
{
    if (count == 0) return 0;
    const size_t bytes = (size_t)count * sizeof *values;
    const int32_t number = tes_intern(&rows->seen, values, bytes);
    if (number < rows->first.count) return rows->first.at[number];
    const int32_t first = tes_reserve_params(formulae, (count + 3) / 4 * 4);
    if (first >= 0) memcpy(formulae->params.at + first, values, bytes);
    TES_APPEND(rows->first, first);
    return first;
}

void tes_rows_free(tes_rows *rows)
{
    free(tes_interner_finish(&rows->seen));
    free(rows->first.at);
}

void tes_run_term(const tes_formulae *formulae, const double *params, int descriptor_index,
                  int first_parameter, const double *variables, double *work, double *out)
{
    const double *const inputs[TES_INPUT_SOURCES] = {variables, params, params + first_parameter};
    tes_program_run(&formulae->code, &formulae->terms.at[descriptor_index].program, inputs, work,
                    out);
}

bool tes_run_pair(const tes_formulae *formulae, const double *params, const tes_pair_formula *pair,
                  const int custom_types[2], double r2, double inv_r, double *work, double *out)
{
    const double variables[] = {r2, inv_r}, *inputs[TES_INPUT_SOURCES];
    tes_find_pair_inputs(&pair->descriptor, params, custom_types[0], custom_types[1], variables,
                         inputs);
    return tes_program_run(&formulae->code, &pair->program, inputs, work, out);
}
