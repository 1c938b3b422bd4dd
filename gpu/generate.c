#include "gpu/generate.h"

#include <stdlib.h>

#include "formula/emit.h"
#include "kernels/pass/formula_args.h"

/* The most instructions to inline, since the time to compile them grows faster than their number.
 * The pair kernel has 24 copies, and the GB kernels have 8. */
enum { MOST_INLINED_IN_TERMS = 4000, MOST_INLINED_IN_PAIRS = 400, MOST_INLINED_IN_GB = 1200 };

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
            "#include \"kernels/descriptors.h\"\n#define TES_REAL %s\n#define TES_DERIVATIVES %d\n",
            wide ? "double" : "float", (int)model->formulae.derivatives.count);
}

/* Finishes the source. It asserts the sizes of the kernel's arguments, which pass from one
 * compiler's code to another's. */
static char *end(source *s, const char *kernel, const char *argument, size_t bytes)
{
    fprintf(s->file,
            "\n#include \"gpu/kernels/%s.cuh\"\nstatic_assert(sizeof(tes_view) == %zu && "
            "sizeof(%s) == %zu);\n",
            kernel, sizeof(tes_view), argument, bytes);
    if (fclose(s->file) != 0) tes_abort("out of host memory");
    return s->text;
}

static bool serves(const tes_term_formula *formula, tes_formula_pass pass)
{
    return formula->passes >> pass & 1;
}

static void finish_descriptor(const tes_pair_descriptor *f, FILE *file)
{
    fprintf(file, ", %d, %d, %d, %d, %d, %d, %d, %d, %.17e, %.17e, %.17e, %.17e)", f->force,
            f->custom_types, f->first_row, f->row_width, f->first_shared, f->shared_width,
            f->is_shorter, f->has_pole, f->cutoff, f->switch_from, f->inv_switch_width,
            f->inv_shell);
}

static char *generate_atm_pairs(const tes_model *model, bool wide)
{
    const tes_pair_formula *pair = model->formulae.pairs.at;
    int64_t instructions = -1;
    for (int k = 0; k < model->formulae.pairs.count; k++)
        if (model->forces[pair[k].descriptor.force].atm)
            instructions += 1 + tes_program_instructions(&model->formulae.code, &pair[k].program);
    if (instructions < 0 || model->formulae.atm.displaced == 0) return NULL;
    source s;
    begin(&s, model, wide);
    for (int k = 0; k < model->formulae.pairs.count; k++)
        if (model->forces[pair[k].descriptor.force].atm)
            tes_emit_program(&model->formulae.code, &pair[k].program, k,
                             instructions > MOST_INLINED_IN_TERMS, s.file);
    fprintf(s.file, "#define TES_THREADS %d\n#define TES_DESCRIPTORS(X)", TES_FORMULA_THREADS);
    for (int nb_set = 0; nb_set < model->nb_sets; nb_set++) {
        const tes_nb_set *own = &model->nb_set[nb_set];
        if (!model->forces[own->settings.force].atm) continue;
        for (int k = own->first_formula; k < own->first_formula + own->formulae; k++) {
            fprintf(s.file, " X(%d, %d", k, nb_set);
            finish_descriptor(&pair[k].descriptor, s.file);
        }
    }
    return end(&s, "atm_pairs", "tes_formula_args", sizeof(tes_formula_args));
}

/* Starts a source with the formulae that a pass evaluates. */
static void begin_with_terms(source *s, const tes_model *model, tes_formula_pass pass, bool wide)
{
    const tes_formulae *formulae = &model->formulae;
    const tes_term_formula *formula = formulae->terms.at;
    int64_t instructions = 0;
    for (int k = 0; k < formulae->terms.count; k++)
        if (serves(&formula[k], pass))
            instructions += tes_program_instructions(&formulae->code, &formula[k].program);
    begin(s, model, wide);
    for (int k = 0; k < formulae->terms.count; k++)
        if (serves(&formula[k], pass))
            tes_emit_program(&formulae->code, &formula[k].program, k,
                             instructions > MOST_INLINED_IN_TERMS, s->file);
    fprintf(s->file, "#define TES_THREADS %d\n", TES_FORMULA_THREADS);
}

static char *generate_many_body(const tes_model *model, tes_formula_pass pass, bool wide)
{
    const tes_many_body_tables *tables = &model->formulae.many_body;
    if (tables->forces.count == 0) return NULL;
    source s;
    begin_with_terms(&s, model, pass, wide);
    fprintf(s.file, "#define TES_PLACES %d\n#define TES_HAS_OUTPUTS %d\n#define TES_FORMS(X)",
            TES_MOST_IN_SET, pass == TES_MANY_BODY_SUMS);
    for (int k = 0; k < tables->forces.count; k++) {
        const tes_many_body_form *f = &tables->forces.at[k].form;
        if (tables->forces.at[k].form_id == k)
            fprintf(s.file, " X(%d, %s, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d)", k,
                    f->is_absolute ? "double" : "TES_REAL", f->program_id, f->places, f->used,
                    f->is_hbond, f->is_central, f->is_periodic, f->is_absolute, f->has_filters,
                    f->has_exclusions, f->uses_table, f->has_impulse);
    }
    return end(&s, "many_body", "tes_formula_args", sizeof(tes_formula_args));
}

char *tes_generate_terms(const tes_model *model, tes_formula_pass pass, bool wide)
{
    static const char *const ITEMS[TES_FORMULA_PASSES] = {
        [TES_CUSTOM_TERMS] = "custom_term", [TES_CUSTOM_CENTROID_TERMS] = "centroid_term",
        [TES_VOLUME_TERMS] = "volume_term", [TES_CUSTOM_CV_TERMS] = "custom_cv_term",
        [TES_CV_TREES] = "cv_tree",         [TES_CUSTOM_ATM_TERMS] = "custom_atm_term",
        [TES_ATM_WEIGHTS] = "atm_weights",
    };
    if (pass == TES_CUSTOM_ATM_PAIRS) return generate_atm_pairs(model, wide);
    if (pass == TES_MANY_BODY_FORCES || pass == TES_MANY_BODY_SUMS)
        return generate_many_body(model, pass, wide);
    const tes_term_formula *formula = model->formulae.terms.at;
    const int count = (int)model->formulae.terms.count;
    int places = pass == TES_CV_TREES && model->formulae.cvs.nodes.count > 0;
    for (int k = 0; k < count; k++)
        if (serves(&formula[k], pass))
            places = tes_max(places, tes_max(formula[k].descriptor.places, 1));
    if (places == 0) return NULL;

    source s;
    begin_with_terms(&s, model, pass, wide);
    fprintf(s.file,
            "#define TES_PLACES %d\n#define TES_ITEM tes_%s_item\n#define TES_DESCRIPTORS(X)",
            places, ITEMS[pass]);
    /* True positions, and those of centres, can be too large for single precision. */
    for (int k = 0; k < count; k++)
        if (serves(&formula[k], pass))
            fprintf(s.file, " X(%d, %s, %d)", k,
                    pass != TES_CUSTOM_TERMS || formula[k].descriptor.is_absolute ? "double"
                                                                                  : "TES_REAL",
                    formula[k].descriptor.places);
    return end(&s, "custom_terms", "tes_formula_args", sizeof(tes_formula_args));
}

char *tes_generate_pairs(const tes_model *model, int nb_set, const tes_pair_rule *rule,
                         tes_pair_output output, bool wide)
{
    const tes_nb_set *own = &model->nb_set[nb_set];
    if (own->formulae == 0) return NULL;
    const tes_pair_formula *pair = model->formulae.pairs.at + own->first_formula;
    int64_t instructions = 0;
    for (int k = 0; k < own->formulae; k++)
        instructions += tes_program_instructions(&model->formulae.code, &pair[k].program);
    source s;
    begin(&s, model, wide);
    for (int k = 0; k < own->formulae; k++)
        tes_emit_program(&model->formulae.code, &pair[k].program, k,
                         instructions > MOST_INLINED_IN_PAIRS, s.file);

    fprintf(s.file, "#define TES_IS_POLYNOMIAL %d\n",
            own->formulae == 1 && pair->is_polynomial && pair->descriptor.inv_switch_width == 0);
    const int any_terms = output == TES_OUTPUT_FORCES ? 0 : TES_ANY;
    const bool unrolls = !wide && tes_rule_unrolls(rule);
    fprintf(s.file,
            "#define TES_TERMS (%d)\n#define TES_FORM (%d)\n#define TES_OUTPUT %d\n"
            "#define TES_SHELL %d\n#define TES_BESIDE_LJ %d\n#define TES_BESIDE_COULOMB %d\n"
            "#define TES_DESCRIPTOR_COUNT %d\n#define TES_DESCRIPTORS(X)",
            unrolls ? rule->split.terms : any_terms, unrolls ? (int)rule->lj.form : TES_ANY, output,
            tes_has_lj_shell(rule), own->root_c6.squares > 0 || own->lj_varies,
            own->loaded[0].squares > 0 || own->varies, own->formulae);
    for (int k = 0; k < own->formulae; k++) {
        fprintf(s.file, " X(%d", k);
        finish_descriptor(&pair[k].descriptor, s.file);
    }
    return end(&s, "custom_pairs", "tes_pair_options", sizeof(tes_pair_options));
}

bool tes_gb_needs_sums(int stage, bool outputs, bool steps)
{
    return tes_stage_has_pairs(stage) && (outputs || !steps);
}

char *tes_generate_gb(const tes_model *model, int nb_set, bool steps, bool wide)
{
    const tes_gb *gb = &model->nb_set[nb_set].gb;
    const tes_gb_descriptor *descriptor = &gb->descriptor;
    if (!descriptor->is_custom) return NULL;
    source s;
    begin(&s, model, wide);
    for (int stage = 0; stage < TES_GB_STAGES; stage++) {
        const tes_program *program = &gb->program[stage];
        const int most = tes_stage_has_pairs(stage) ? MOST_INLINED_IN_GB : MOST_INLINED_IN_TERMS;
        tes_emit_program(&model->formulae.code, program, stage,
                         wide || tes_program_instructions(&model->formulae.code, program) > most,
                         s.file);
    }
    fprintf(s.file,
            "#define TES_PARAMETERS %d\n#define TES_VALUES %d\n#define TES_WIDTH %d\n"
            "#define TES_SUMS %d\n#define TES_KERNELS(X)",
            descriptor->parameters, descriptor->values, descriptor->width, descriptor->sums);
    for (int stage = 0; stage < TES_GB_STAGES; stage++)
        for (int with_sums = tes_gb_needs_sums(stage, false, steps);
             with_sums <= tes_gb_needs_sums(stage, true, steps); with_sums++)
            fprintf(s.file, " X(%d, %d)", stage, with_sums);
    return end(&s, "custom_gb", "tes_gb_args", sizeof(tes_gb_args));
}
