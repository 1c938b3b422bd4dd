/* Loading and launching the kernels of the custom forces and integrators. */
#include <stdlib.h>

#include "decomp/mpi/collective.h"
#include "gpu/compiler.h"
#include "gpu/context.h"
#include "gpu/libraries.h"
#include "gpu/scheme_source.h"
#include "kernels/pass/formula_args.h"

enum { WARP = 32 };

/* One rank compiles for all whose GPUs are alike, which spares the cache's file system too. */
typedef struct {
    tes_gpu *gpu;
    MPI_Comm alike;
    int capability;
} loader;

/* Compiles and loads the source, and frees it. Collective over the ranks that are alike. */
static cudaLibrary_t load_library(const loader *l, char *source)
{
    size_t bytes = 0;
    void *code = tes_rank(l->alike) == 0
                     ? tes_compile_kernel(source, l->capability, l->gpu->notices, &bytes)
                     : NULL;
    tes_broadcast(l->alike, &bytes, sizeof bytes);
    if (!code) code = tes_allocate(bytes, 1);
    tes_broadcast(l->alike, code, bytes);

    cudaLibrary_t library = tes_open_library(code, bytes);
    TES_APPEND(l->gpu->custom_forces.libraries, library);
    free(source);
    return library;
}

static cudaKernel_t kernel_in(cudaLibrary_t library, const char *name)
{
    cudaKernel_t kernel;
    struct cudaFuncAttributes unused;
    TES_CUDA(cudaLibraryGetKernel(&kernel, library, name));
    /* Loads the kernel now, not amid the messages. */
    TES_CUDA(cudaFuncGetAttributes(&unused, kernel));
    return kernel;
}

static cudaKernel_t load(const loader *l, char *source)
{
    return source ? kernel_in(load_library(l, source), "custom_kernel") : NULL;
}

static void load_gb(const loader *l, const tes_formula_uses *uses, int nb_set, bool wide)
{
    const bool steps = uses->steps && !uses->rounds;
    char *source = tes_generate_gb(uses->model, nb_set, steps, wide);
    if (!source) return;
    cudaLibrary_t library = load_library(l, source);
    for (int stage = 0; stage < TES_GB_STAGES; stage++)
        for (int outputs = 0; outputs < 2; outputs++) {
            char name[32];
            snprintf(name, sizeof name, "gb_%d_%d", stage,
                     tes_gb_needs_sums(stage, outputs, steps));
            l->gpu->custom_forces.gb[nb_set][stage][outputs] = kernel_in(library, name);
        }
}

static int capability_of_device(void)
{
    int device, major, minor;
    TES_CUDA(cudaGetDevice(&device));
    TES_CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    TES_CUDA(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
    return 10 * major + minor;
}

void tes_prepare_formulae_gpu(tes_backend *backend, const tes_formula_uses *uses)
{
    loader l = {.gpu = (tes_gpu *)backend, .capability = capability_of_device()};
    tes_custom_kernels *kernels = &l.gpu->custom_forces;
    const bool wide = tes_queue_of(backend).wide;
    MPI_Comm_split(l.gpu->comm, l.capability, 0, &l.alike);
    for (int pass = 0; pass < TES_FORMULA_PASSES; pass++)
        kernels->pass[pass] =
            load(&l, tes_generate_terms(uses->model, (tes_formula_pass)pass, wide));
    for (int nb_set = 0; nb_set < uses->model->nb_sets; nb_set++) {
        load_gb(&l, uses, nb_set, wide);
        const tes_pair_rule *rule = &uses->rule[nb_set];
        const tes_force *force = &uses->model->forces[uses->model->nb_set[nb_set].settings.force];
        const unsigned always =
            tes_is_evaluated_apart(&uses->model->formulae.atm, force) ? TES_ENERGIES : 0;
        const tes_pair_output wanted[] = {
            TES_OUTPUT_ALL_ASKED, tes_pair_output_for(rule, wide, always, uses->rounds),
            tes_pair_output_for(rule, wide, always | uses->box_outputs, uses->rounds)};
        for (int k = 0; k < (uses->steps ? TES_COUNT_OF(wanted) : 1); k++) {
            cudaKernel_t *kernel = &kernels->pairs[nb_set][wanted[k]];
            if (!*kernel)
                *kernel = load(&l, tes_generate_pairs(uses->model, nb_set, rule, wanted[k], wide));
        }
    }
    MPI_Comm_free(&l.alike);
}

static void launch(tes_backend *backend, cudaKernel_t kernel, int64_t items, int per_block,
                   int threads, const void **arguments)
{
    if (items == 0) return;
    const dim3 grid = {(unsigned)((items + per_block - 1) / per_block), 1, 1},
               block = {(unsigned)threads, 1, 1};
    TES_CUDA(
        cudaLaunchKernel(kernel, grid, block, (void **)arguments, 0, tes_queue_of(backend).stream));
}

void tes_formulae_gpu(tes_backend *backend, tes_formula_pass pass, const tes_view *view,
                      const tes_formula_args *args, tes_item_count count)
{
    launch(backend, ((tes_gpu *)backend)->custom_forces.pass[pass], count.capacity,
           TES_FORMULA_THREADS, TES_FORMULA_THREADS, (const void *[]){view, args, &count});
}

void tes_custom_pairs_gpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                          const tes_pair_options *options)
{
    const cudaKernel_t *kernels = ((tes_gpu *)backend)->custom_forces.pairs[options->nb_set];
    cudaKernel_t best = kernels[tes_pair_output_for(&options->rule, tes_queue_of(backend).wide,
                                                    options->outputs, view->quantum.size != 0)];
    launch(backend, best ? best : kernels[TES_OUTPUT_ALL_ASKED], list->segment_capacity,
           TES_PAIR_WARPS, TES_PAIR_WARPS * WARP, (const void *[]){view, list, options});
}

void tes_custom_gb_gpu(tes_backend *backend, dim3 grid, const tes_view *view,
                       const tes_pair_list *list, const tes_gb_args *args)
{
    cudaKernel_t kernel =
        ((tes_gpu *)backend)
            ->custom_forces.gb[args->nb_set][args->stage][args->multipass.outputs != 0];
    const dim3 block = {TES_MULTIPASS_THREADS, 1, 1};
    const void *arguments[] = {view, list, args};
    TES_CUDA(
        cudaLaunchKernel(kernel, grid, block, (void **)arguments, 0, tes_queue_of(backend).stream));
}

void tes_prepare_schemes_gpu(tes_backend *backend, const tes_schemes *schemes)
{
    if (schemes->kernel.count == 0) return;
    loader l = {.gpu = (tes_gpu *)backend, .capability = capability_of_device()};
    int32_t *number = tes_allocate((size_t)schemes->kernel.count, sizeof *number);
    MPI_Comm_split(l.gpu->comm, l.capability, 0, &l.alike);
    cudaLibrary_t library =
        load_library(&l, tes_generate_schemes(schemes, tes_queue_of(backend).wide, number));
    MPI_Comm_free(&l.alike);
    l.gpu->custom_forces.schemes = schemes;
    for (int64_t k = 0; k < schemes->kernel.count; k++) {
        char name[32];
        snprintf(name, sizeof name, "scheme_%d", number[k]);
        TES_APPEND(l.gpu->custom_forces.of_schemes, kernel_in(library, name));
    }
    free(number);
}

void tes_scheme_kernel_gpu(tes_backend *backend, const tes_view *view, const tes_scheme_args *args,
                           tes_item_count groups, tes_item_count atoms)
{
    const tes_custom_kernels *all = &((tes_gpu *)backend)->custom_forces;
    const tes_scheme_kernel *kernel = &all->schemes->kernel.at[args->kernel];
    tes_queue queue = tes_queue_of(backend);
    const void *arguments[] = {view, args, &groups, &atoms, (const void *)&queue.limbs};
    if (kernel->does & TES_IS_GLOBAL) {
        launch(backend, all->of_schemes.at[args->kernel], 1, 1, 1, arguments);
        return;
    }
    if (groups.capacity == 0) return;
    launch(backend, all->of_schemes.at[args->kernel], groups.capacity, TES_SCHEME_THREADS,
           TES_SCHEME_THREADS, arguments);
    tes_note_dependent_launch(queue, args->starts_early);
    tes_launch_fold(queue, kernel->sums, args->scalars + TES_FIRST_SUM_SCALAR);
    if (!queue.limbs || !(kernel->does & TES_TALLIES_MOMENTUM)) return;
    queue.limbs += (ptrdiff_t)TES_KERNEL_SUMS * TES_LIMBS;
    tes_launch_fold(queue, 3, view->step_state->momentum);
}

void tes_unload_formulae(tes_custom_kernels *kernels)
{
    for (int64_t k = 0; k < kernels->libraries.count; k++)
        tes_close_library(kernels->libraries.at[k]);
    free(kernels->libraries.at);
    free(kernels->of_schemes.at);
}
