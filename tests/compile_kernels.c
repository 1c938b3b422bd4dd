/* Usage: compile_kernels CAPABILITY FILE...
 * Compiles each kernel that the System's custom forces and a CustomIntegrator can need, which takes
 * no GPU, and prints its source. */
#include <stdlib.h>

#include "gpu/compiler.h"
#include "gpu/generate.h"
#include "gpu/scheme_source.h"
#include "plan/run_plan.h"
#include "setup/reading.h"
#include "setup/settings.h"

static void compile(char *source, int capability)
{
    if (!source) return;
    size_t bytes;
    free(tes_compile_kernel(source, capability, stderr, &bytes));
    printf("%s// %zu bytes\n", source, bytes);
    free(source);
}

static tes_status compile_all(const tes_model *model, int capability, bool wide, tes_error *err)
{
    const tes_options options = {.precision = wide ? TES_PRECISION_DOUBLE : TES_PRECISION_MIXED};
    tes_machine machine;
    tes_run_plan plan;
    TES_TRY(tes_describe_machine(&options, true, 1, 1, &machine, err));
    TES_TRY(tes_choose_run_plan(model, &options, &machine, 0.002, &plan, err));
    for (int pass = 0; pass < TES_FORMULA_PASSES; pass++)
        compile(tes_generate_terms(model, (tes_formula_pass)pass, wide), capability);
    for (int nb_set = 0; nb_set < model->nb_sets; nb_set++)
        for (tes_pair_output output = 0; output <= TES_OUTPUT_ALL_ASKED; output++)
            if (output != TES_OUTPUT_REPORT && (!wide || output == TES_OUTPUT_FORCES))
                compile(tes_generate_pairs(model, nb_set, &plan.rule[nb_set], output, wide),
                        capability);
    for (int nb_set = 0; nb_set < model->nb_sets; nb_set++)
        compile(tes_generate_gb(model, nb_set, true, wide), capability);
    int32_t *number = tes_allocate((size_t)model->schemes.kernel.count, sizeof *number);
    compile(tes_generate_schemes(&model->schemes, wide, number), capability);
    free(number);
    return TES_OK;
}

int main(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    tes_input input = tes_input_empty();
    tes_model model = {0};
    tes_integrator integrator;
    tes_atom_record *atom_records = NULL;
    tes_error err;
    tes_file files[TES_INPUT_FILES] = {{0}};
    const int count = tes_min(argc - 2, TES_INPUT_FILES);
    for (int k = 0; k < count; k++) files[k].name = argv[2 + k];
    tes_status status = tes_read_input(files, count, &(tes_options){0}, &input, &err);
    if (status == TES_OK)
        status =
            tes_take_input(&input, &(tes_options){0}, 1, &model, &integrator, &atom_records, &err);
    for (int wide = 0; wide < 2 && status == TES_OK; wide++)
        status = compile_all(&model, (int)strtol(argv[1], NULL, 10), wide, &err);
    if (status != TES_OK) fprintf(stderr, "%s\n", err.message);
    free(atom_records);
    tes_model_free(&model);
    MPI_Finalize();
    return (int)status;
}
