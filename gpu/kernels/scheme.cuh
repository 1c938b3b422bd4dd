// A CustomIntegrator's kernels (kernels/scheme.h). They are compiled at run time, and
// gpu/scheme_source.c writes for each a struct with its stages and its formulae.
//
// A block has consecutive update groups, whose atoms it keeps in shared memory. Its threads take
// atoms in a formula's stage and groups in a stage of constraints, so each formula is compiled once
// and not for every kind of group.
#include "gpu/kernels/warp.cuh"
#include "kernels/dependent_launch.h"
#include "kernels/scheme.h"

constexpr int THREADS = TES_SCHEME_THREADS, ATOMS = THREADS * TES_GROUP_ATOMS;

template <typename tes_real> struct block_atoms {
    tes_dvec position[ATOMS], velocity[ATOMS], offset[THREADS];
    tes_group group[THREADS];
    tes_vec force[ATOMS];
    tes_real charge[ATOMS];
    int32_t slot[ATOMS];
    int8_t group_of[ATOMS]; // -1 for an atom without mass.
};

template <typename value> TES_INLINE void start_loading(value *to, const value *from, int count)
{
    for (int k = (int)threadIdx.x; k < count; k += THREADS) {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                         (uint32_t)__cvta_generic_to_shared(to + k)),
                     "l"(from + k), "n"((int)sizeof(value))
                     : "memory");
#else
        to[k] = from[k];
#endif
    }
}

// The next step's pair lists need the cache more.
TES_INLINE void store_vectors(tes_dvec *to, const tes_dvec *from, int atoms)
{
    for (int k = (int)threadIdx.x; k < 3 * atoms; k += THREADS)
        asm volatile("st.global.cs.f64 [%0], %1;" ::"l"((double *)to + k),
                     "d"(((const double *)from)[k])
                     : "memory");
}

// What one thread knows of its block.
struct block_place {
    int first, atoms; // The block's.
    tes_group group;
    int own, size; // The group's place among the block's atoms. The size is 0 without a group.
    bool has_mass;
};

template <typename tes_real, typename kernel>
TES_INLINE void load_block(const tes_view &view, const tes_scheme_args &args, const block_place &at,
                           block_atoms<tes_real> &block)
{
    const int thread = (int)threadIdx.x;
    if (kernel::DOES & TES_READS_POSITIONS)
        start_loading((double *)block.position, (const double *)(view.position + at.first),
                      3 * at.atoms);
    if (kernel::DOES & TES_READS_VELOCITIES)
        start_loading((double *)block.velocity, (const double *)(view.velocity + at.first),
                      3 * at.atoms);
    if (kernel::DOES & TES_SETS_POSITIONS)
        start_loading(block.charge, (const tes_real *)view.charge + at.first, at.atoms);
    int slot[TES_GROUP_ATOMS];
    TES_UNROLL
    for (int trip = 0; trip < TES_GROUP_ATOMS; trip++)
        slot[trip] =
            trip * THREADS + thread < at.atoms ? view.slot[at.first + trip * THREADS + thread] : 0;
    block.group[thread] = at.group;
    if (kernel::DOES & TES_READS_POSITIONS)
        block.offset[thread] = tes_image_offset(&view, at.group.first_atom);
    for (int a = 0; a < at.size; a++) block.group_of[at.own + a] = at.has_mass ? thread : -1;
    TES_UNROLL
    for (int trip = 0; trip < TES_GROUP_ATOMS; trip++)
        block.slot[trip * THREADS + thread] = slot[trip];

    tes_await_inputs();
    if (kernel::FORCES > 0 && args.reads_forces_in_place) {
        TES_UNROLL
        for (int trip = 0; trip < TES_GROUP_ATOMS; trip++)
            block.force[trip * THREADS + thread] =
                tes_force_value(((const tes_force_sum *)view.force)[slot[trip]]);
    }
    const tes_dvec com_velocity = view.step_state->com_velocity;
    finish_copies();
    __syncthreads();
    if (!(kernel::DOES & TES_SETS_VELOCITIES) || !args.removes_com) return;
    for (int k = thread; k < at.atoms; k += THREADS)
        if (block.group_of[k] >= 0)
            block.velocity[k] = tes_subtract(block.velocity[k], com_velocity);
    __syncthreads();
}

// The loop over the stages is not unrolled, so that the constraints are compiled once.
template <typename tes_real, typename kernel>
TES_INLINE void run_stages(const tes_view &view, const tes_scheme_args &args, const block_place &at,
                           block_atoms<tes_real> &block, double *sums)
{
    const int size = at.has_mass ? at.size : 0;
    tes_dvec *position = block.position + at.own;
    tes_arms arms = {};
    if (kernel::DOES & TES_SETS_POSITIONS) {
        tes_start_arms(&args, at.group, size, position, &arms);
        __syncthreads();
    }
    TES_NO_UNROLL
    for (int stage = 0; stage < kernel::STAGES; stage++) {
        if (kernel::POSITION_STAGES >> stage & 1) {
            if (size > 1) tes_constrain_group_positions(&view, &args, at.group, &arms, position);
        } else if (kernel::VELOCITY_STAGES >> stage & 1) {
            if (size > 1)
                tes_constrain_group_velocities(&view, at.group, position, block.velocity + at.own);
        } else {
            TES_NO_UNROLL
            for (int k = (int)threadIdx.x; k < at.atoms; k += THREADS) {
                const int owner = block.group_of[k];
                if (owner < 0) continue;
                const tes_group group = block.group[owner];
                const tes_scheme_atom atom = {at.first + k,
                                              at.first + k - group.first_atom,
                                              group,
                                              block.offset[owner],
                                              block.position + k,
                                              block.velocity + k,
                                              tes_widen(block.force[k])};
                kernel::template run<tes_real>(stage, &view, &args, &atom, sums);
            }
        }
        __syncthreads();
    }
    if (kernel::DOES & TES_SETS_POSITIONS) tes_finish_arms(&args, at.group, size, &arms);
}

template <typename tes_real>
TES_INLINE void store_positions(const tes_view &view, const tes_scheme_args &args,
                                const block_place &at, const block_atoms<tes_real> &block)
{
    double watch[TES_KERNEL_WATCHES] = {};
    TES_UNROLL
    for (int trip = 0; trip < TES_GROUP_ATOMS; trip++) { // Without a branch, all loads go at once.
        const int k = min(trip * THREADS + (int)threadIdx.x, at.atoms - 1);
        if (trip < 3 || trip * THREADS < at.atoms)
            tes_watch_move(&view, &args, at.first + k, block.position[k], watch);
    }
    for (int k = (int)threadIdx.x; k < at.atoms; k += THREADS)
        tes_renew_slot(&view, block.slot[k], block.position[k], block.charge[k]);
    add_tallies<THREADS, 0, TES_KERNEL_WATCHES>(watch, args.watch, nullptr); // It has a barrier.
    store_vectors(view.position + at.first, block.position, at.atoms);
}

template <typename tes_real, typename kernel>
TES_INLINE void run_atoms(const tes_view &view, const tes_scheme_args &args,
                          tes_item_count group_count, tes_item_count atom_count, double *limbs)
{
    __shared__ block_atoms<tes_real> block;
    const int first_group = (int)blockIdx.x * THREADS, own_group = first_group + (int)threadIdx.x;
    const int all_groups = tes_items_in(group_count), all_atoms = tes_items_in(atom_count);
    if (first_group >= all_groups) {
        tes_await_inputs();
        return;
    }
    block_place at;
    at.group = view.group[min(own_group, all_groups - 1)];
    at.first = view.group[first_group].first_atom;
    at.atoms = (first_group + THREADS < all_groups ? view.group[first_group + THREADS].first_atom
                                                   : all_atoms) -
               at.first;
    const tes_group_type *group_type = &view.topology.group_type[at.group.group_type];
    at.own = at.group.first_atom - at.first;
    at.size = own_group < all_groups ? group_type->size : 0;
    at.has_mass = group_type->constraint_kind != TES_GROUP_MASSLESS;
    load_block<tes_real, kernel>(view, args, at, block);

    double sums[kernel::SUMS + 1] = {};
    run_stages<tes_real, kernel>(view, args, at, block, sums);

    if (kernel::DOES & TES_SETS_POSITIONS) store_positions(view, args, at, block);
    if (kernel::DOES & TES_SETS_VELOCITIES)
        store_vectors(view.velocity + at.first, block.velocity, at.atoms);
    add_tallies<THREADS, kernel::SUMS, 0>(sums, args.scalars + TES_FIRST_SUM_SCALAR, limbs);
    if (!(kernel::DOES & TES_TALLIES_MOMENTUM)) return;
    double momentum[3] = {};
    for (int a = 0; a < at.size; a++)
        tes_add_momentum(group_type->mass[a], block.velocity[at.own + a], momentum);
    if (kernel::SUMS == 3) __syncthreads(); // Both tallies then go through one shared array.
    add_tallies<THREADS, 3, 0>(momentum, view.step_state->momentum,
                               limbs ? limbs + TES_KERNEL_SUMS * TES_LIMBS : nullptr);
}

// 512 threads of 128 registers fill a multiprocessor.
#define TES_DEFINE_KERNEL(number)                                                            \
    extern "C" __global__ __launch_bounds__(THREADS, 512 / THREADS) void scheme_##number(    \
        const __grid_constant__ tes_view view, const __grid_constant__ tes_scheme_args args, \
        tes_item_count groups, tes_item_count atoms, double *limbs)                          \
    {                                                                                        \
        using kernel = kernel_##number::kernel;                                              \
        if constexpr (kernel::DOES & TES_IS_GLOBAL)                                          \
            kernel::run<TES_REAL>(0, &view, &args, nullptr, nullptr);                        \
        else                                                                                 \
            run_atoms<TES_REAL, kernel>(view, args, groups, atoms, limbs);                   \
    }
