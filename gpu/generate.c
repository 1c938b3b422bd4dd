#include "gpu/generate.h"

#include <stdlib.h>

#include "formula/emit.h"
#include "pass/formula_args.h"

/* The time to compile inlined code grows faster than its bulk. The pair kernel has 24 copies,
 * and a solvent's have 8. */
enum { MOST_INLINED_IN_TERMS = 4000, MOST_INLINED_IN_PAIRS = 400, MOST_INLINED_IN_SOLVENT = 1200 };

typedef struct {
    char *text;
    size_t length;
    FILE *file;
} source;

static void begin(source *s, const tes_model *model, bool wide)
{
    s->file = open_memstream(&s->text, &s->length);
    if (!s->file) tes_abort("out of host memory");
    fprintf(s->file,
            "#include \"model/forms.h\"\n#define TES_REAL %s\n#define TES_DERIVATIVES %d\n",
            wide ? "double" : "float", (int)model->formulae.derivatives.count);
}

/* The kernel's arguments pass from one compiler's code to another's. */
static char *end(source *s, const char *kernel, const char *argument, size_t bytes)
{
    fprintf(
        s->file,
        "\n#include \"gpu/%s.cuh\"\nstatic_assert(sizeof(tes_view) == %zu && sizeof(%s) == %zu);\n",
        kernel, sizeof(tes_view), argument, bytes);
    if (fclose(s->file) != 0) tes_abort("out of host memory");
    return s->text;
}

static bool serves(const tes_term_formula *formula, tes_formula_pass pass)
{
    return pass == TES_CUSTOM_TIES ? formula->has_ties : formula->has_terms;
}

char *tes_generate_terms(const tes_model *model, tes_formula_pass pass, bool wide)
{
    const tes_term_formula *formula = model->formulae.terms.at;
    const int count = (int)model->formulae.terms.count;
    int places = 0;
    int64_t bulk = 0;
    for (int k = 0; k < count; k++) {
        if (!serves(&formula[k], pass)) continue;
        places = tes_max(places, formula[k].form.places);
        bulk += tes_program_bulk(&model->formulae.code, &formula[k].program);
    }
    if (places == 0) return NULL;

    source s;
    begin(&s, model, wide);
    for (int k = 0; k < count; k++)
        if (serves(&formula[k], pass))
            tes_emit_program(&model->formulae.code, &formula[k].program, k,
                             bulk > MOST_INLINED_IN_TERMS, s.file);
    fprintf(
        s.file,
        "#define TES_PLACES %d\n#define TES_THREADS %d\n#define TES_ITEM %s\n#define TES_FORMS(X)",
        places, TES_FORMULA_THREADS,
        pass == TES_CUSTOM_TIES ? "tes_tie_item" : "tes_custom_term_item");
    /* True positions, and those of centres, can be too large for single precision. */
    for (int k = 0; k < count; k++)
        if (serves(&formula[k], pass))
            fprintf(s.file, " X(%d, %s, %d)", k,
                    pass == TES_CUSTOM_TIES || formula[k].form.is_absolute ? "double" : "TES_REAL",
                    formula[k].form.places);
    return end(&s, "custom_terms", "tes_formula_args", sizeof(tes_formula_args));
}

char *tes_generate_pairs(const tes_model *model, int layer, const tes_pair_rule *rule,
                         tes_pair_yield yield, bool wide)
{
    const tes_layer *own = &model->layer[layer];
    if (own->formulae == 0) return NULL;
    const tes_pair_formula *pair = model->formulae.pairs.at + own->first_formula;
    int64_t bulk = 0;
    for (int k = 0; k < own->formulae; k++)
        bulk += tes_program_bulk(&model->formulae.code, &pair[k].program);
    source s;
    begin(&s, model, wide);
    for (int k = 0; k < own->formulae; k++)
        tes_emit_program(&model->formulae.code, &pair[k].program, k, bulk > MOST_INLINED_IN_PAIRS,
                         s.file);

    const int rolled = yield == TES_YIELD_FORCES ? 0 : TES_ANY;
    const bool unrolls = !wide && tes_rule_unrolls(rule);
    fprintf(s.file,
            "#define TES_TERMS (%d)\n#define TES_FORM (%d)\n#define TES_YIELD %d\n"
            "#define TES_BESIDE_LJ %d\n#define TES_FORM_COUNT %d\n#define TES_FORMS(X)",
            unrolls ? rule->split.terms : rolled, unrolls ? (int)rule->lj.form : TES_ANY, yield,
            own->attraction.squares > 0 || own->lj_varies, own->formulae);
    for (int k = 0; k < own->formulae; k++) {
        const tes_pair_form *f = &pair[k].form;
        fprintf(s.file, " X(%d, %d, %d, %d, %d, %d, %d, %d, %.17e, %.17e, %.17e, %.17e)", k,
                f->force, f->casts, f->first_row, f->row_width, f->first_shared, f->shared_width,
                f->is_shorter, f->cutoff, f->switch_from, f->inv_switch_width, f->inv_shell);
    }
    return end(&s, "custom_pairs", "tes_pair_options", sizeof(tes_pair_options));
}

bool tes_solvent_books(int stage, bool yields, bool steps)
{
    return tes_stage_has_pairs(stage) && (yields || !steps);
}

char *tes_generate_solvent(const tes_model *model, int layer, bool steps, bool wide)
{
    const tes_solvent *solvent = &model->layer[layer].solvent;
    const tes_solvent_form *form = &solvent->form;
    if (!form->is_custom) return NULL;
    source s;
    begin(&s, model, wide);
    for (int stage = 0; stage < TES_SOLVENT_STAGES; stage++) {
        const tes_program *program = &solvent->program[stage];
        const int most =
            tes_stage_has_pairs(stage) ? MOST_INLINED_IN_SOLVENT : MOST_INLINED_IN_TERMS;
        tes_emit_program(&model->formulae.code, program, stage,
                         wide || tes_program_bulk(&model->formulae.code, program) > most, s.file);
    }
    fprintf(s.file,
            "#define TES_PARAMETERS %d\n#define TES_VALUES %d\n#define TES_WIDTH %d\n"
            "#define TES_SUMS %d\n#define TES_KERNELS(X)",
            form->parameters, form->values, form->width, form->sums);
    for (int stage = 0; stage < TES_SOLVENT_STAGES; stage++)
        for (int books = tes_solvent_books(stage, false, steps);
             books <= tes_solvent_books(stage, true, steps); books++)
            fprintf(s.file, " X(%d, %d)", stage, books);
    return end(&s, "custom_solvent", "tes_solvent_args", sizeof(tes_solvent_args));
}
