#include "gpu/scheme_source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "formula/emit.h"

enum { MOST_INLINED = 4000 };

static FILE *open_text(char **text, size_t *length)
{
    FILE *file = open_memstream(text, length);
    if (!file) tes_abort("out of host memory");
    return file;
}

static void close_text(FILE *file)
{
    if (fclose(file) != 0) tes_abort("out of host memory");
}

static void write_case(const tes_schemes *schemes, const tes_scheme_stage *stage, int number,
                       bool is_global, FILE *file)
{
    const tes_operand *load = schemes->operand.at + stage->first_load,
                      *store = schemes->operand.at + stage->first_store;
    fprintf(file, "if (stage == %d) {\n    double in[%d], out[%d];\n", number, 3 * stage->loads + 1,
            stage->program.outputs);
    for (int k = 0; k < stage->loads; k++)
        if (is_global)
            fprintf(file, "    in[%d] = tes_global_draw<real>(view, args, {%d, %d});\n", k,
                    load[k].kind, load[k].index);
        else
            fprintf(file, "    tes_load_operand<real>(view, args, atom, {%d, %d}, in + %d);\n",
                    load[k].kind, load[k].index, 3 * k);
    fprintf(file,
            "    const double *const inputs[] = {in, args->tables, args->scalars};\n"
            "    tes_formula_%d(inputs, out);\n",
            number);
    for (int k = 0; k < stage->stores; k++)
        if (is_global)
            fprintf(file, "    tes_store_global(args, {%d, %d}, out[%d]);\n", store[k].kind,
                    store[k].index, 1 + k);
        else
            fprintf(file, "    tes_store_operand(args, atom, {%d, %d}, out + %d, sums);\n",
                    store[k].kind, store[k].index, 1 + 3 * k);
    fputs("}\n", file);
}

static void write_kernel(const tes_schemes *schemes, const tes_scheme_kernel *kernel, FILE *file)
{
    const tes_scheme_stage *stage = schemes->stage.at + kernel->first_stage;
    uint64_t stages_of[TES_VELOCITY_STAGE + 1] = {0};
    for (int k = 0; k < kernel->stages; k++) {
        stages_of[stage[k].kind] |= UINT64_C(1) << k;
        if (stage[k].kind != TES_FORMULA_STAGE) continue;
        tes_emit_program(&schemes->code, &stage[k].program, k,
                         tes_program_instructions(&schemes->code, &stage[k].program) > MOST_INLINED,
                         file);
    }
    fprintf(file,
            "struct kernel {\nstatic constexpr int DOES = %" PRIu32 ", STAGES = %d, SUMS = %d, "
            "FORCES = %d;\nstatic constexpr uint64_t POSITION_STAGES = %" PRIu64
            ", VELOCITY_STAGES = %" PRIu64 ";\n"
            "template <typename real> TES_INLINE void run(int stage, const tes_view *view,\n"
            "    const tes_scheme_args *args, const tes_scheme_atom *atom, double *sums)\n{\n",
            kernel->does, kernel->stages, kernel->sums, kernel->forces,
            stages_of[TES_POSITION_STAGE], stages_of[TES_VELOCITY_STAGE]);
    for (int k = 0; k < kernel->stages; k++)
        if (stage[k].kind == TES_FORMULA_STAGE)
            write_case(schemes, &stage[k], k, kernel->does & TES_IS_GLOBAL, file);
    fputs("}\n};\n", file);
}

char *tes_generate_schemes(const tes_schemes *schemes, bool wide, int32_t *number)
{
    if (schemes->kernel.count == 0) return NULL;
    char *text;
    size_t length;
    FILE *file = open_text(&text, &length);
    fprintf(file,
            "#define TES_REAL %s\n#define TES_SCHEME_THREADS %d\n"
            "#include \"gpu/kernels/scheme.cuh\"\n"
            "static_assert(sizeof(tes_view) == %zu && sizeof(tes_scheme_args) == %zu);\n",
            wide ? "double" : "float", TES_SCHEME_THREADS, sizeof(tes_view),
            sizeof(tes_scheme_args));
    tes_interner bodies = {0};
    for (int64_t k = 0; k < schemes->kernel.count; k++) {
        char *body;
        size_t bytes;
        FILE *own = open_text(&body, &bytes);
        write_kernel(schemes, &schemes->kernel.at[k], own);
        close_text(own);
        const int64_t known = bodies.ends.count;
        number[k] = tes_intern(&bodies, body, bytes);
        if (number[k] == known)
            fprintf(file, "namespace kernel_%d {\n%s}\nTES_DEFINE_KERNEL(%d)\n", number[k], body,
                    number[k]);
        free(body);
    }
    free(tes_interner_finish(&bodies));
    close_text(file);
    return text;
}
