// The pair kernel's variants that are compiled beforehand.
#ifndef TES_GPU_KERNELS_PAIR_CHOICE_CUH
#define TES_GPU_KERNELS_PAIR_CHOICE_CUH

#include "gpu/kernels/launchers.h"
#include "gpu/kernels/pairs.cuh"

template <typename tes_real, typename kind>
__global__ __launch_bounds__(WARPS *WARP, kind::RESIDENT_WARPS / WARPS) void pair_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,
    const __grid_constant__ tes_pair_options options)
{
    run_segment<tes_real, kind>(view, list, options);
}

using pair_function = void (*)(tes_view, tes_pair_list, tes_pair_options);

// An unrolled kernel for this form of Lennard-Jones, or none.
template <int TERMS, tes_pair_output OUTPUT, bool SHELL = true>
pair_function kernel_for_form(tes_lj_form form)
{
    if (form == TES_LJ_PLAIN)
        return pair_kernel<float, variant<TERMS, TES_LJ_PLAIN, OUTPUT, SHELL>>;
    if (form == TES_LJ_SWITCHED)
        return pair_kernel<float, variant<TERMS, TES_LJ_SWITCHED, OUTPUT, SHELL>>;
    if constexpr (TERMS >= TES_UNCENTRED_TERMS && OUTPUT != TES_OUTPUT_REPORT)
        if (form == TES_LJ_FITTED)
            return pair_kernel<float, variant<TERMS, TES_LJ_FITTED, OUTPUT, SHELL>>;
    return nullptr;
}

// Chooses among the kernels that have outputs besides forces, or that quantize the forces. They are
// compiled apart, which shortens the build.
pair_function choose_summing_kernel(bool wide, const tes_pair_options &options);

#endif
