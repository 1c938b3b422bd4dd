/* The launchers of the kernels. Each queues work on a stream and returns; callers check
 * cudaGetLastError(). See backend/backend.h for what the work is. */
#ifndef TES_GPU_KERNELS_LAUNCHERS_H
#define TES_GPU_KERNELS_LAUNCHERS_H

#include <cuda_runtime_api.h>

#include "backend/backend.h"
#include "gpu/kernels/mesh/convolve_plan.h"

TES_BEGIN_C

typedef TES_ARRAY(cudaGraphNode_t) tes_nodes;

/** The kernels of a step graph that let the next ones start early, and those that start early. */
typedef struct {
    tes_nodes releasing, waiting;
} tes_dependent_launches;

typedef struct {
    cudaStream_t stream;
    bool wide;     /**< Whether the precision is double, not mixed. */
    double *limbs; /**< Where sums are exact, zeroed limbs for every tally. Else NULL. */
    /** NULL outside a recording, or without programmatic dependent launch. */
    tes_dependent_launches *dependent_launches;
    /** Whether other simulations fill the GPU, so that a kernel's work counts and not its latency.
     */
    bool is_shared;
} tes_queue;

/** Notes that the kernel just launched supports programmatic dependent launch
 *  (kernels/dependent_launch.h), and whether it should itself start early. */
void tes_note_dependent_launch(tes_queue queue, bool starts_early);

/** Stores the compute capability whose paths the kernels take on the current device, such as 90.
 *  Fails if the program has no code that this can run. */
cudaError_t tes_find_kernel_paths(int *capability);

void tes_launch_each(tes_queue queue, tes_pass pass, const tes_view *view, const void *args,
                     tes_item_count count, double *totals);

void tes_launch_zero(tes_queue queue, void *data, size_t bytes);

/** Moves so many sums from the queue's limbs, if it has any, to the totals. */
void tes_launch_fold(tes_queue queue, int sums, double *totals);

/* With `work` NULL, the sort and the scan only store how many bytes of it they need. */
cudaError_t tes_launch_sort(tes_queue queue, void *work, size_t *bytes, const tes_sorting *sorting,
                            int count, int bits);
cudaError_t tes_launch_scan(tes_queue queue, void *work, size_t *bytes, int32_t *values, int count);

void tes_launch_build_list(tes_queue queue, const tes_view *view, const tes_search *search,
                           const tes_pair_list *list);
void tes_launch_prune_list(tes_queue queue, const tes_view *view, const tes_pair_list *list);
void tes_launch_pairs(tes_queue queue, const tes_view *view, const tes_pair_list *list,
                      const tes_pair_options *options);

void tes_launch_born(tes_queue queue, dim3 grid, const tes_view *view, const tes_pair_list *list,
                     const tes_gb_args *args);
void tes_launch_ellipsoids(tes_queue queue, dim3 grid, const tes_view *view,
                           const tes_pair_list *list, const tes_ellipsoid_args *args);
void tes_launch_spread(tes_queue queue, const tes_view *view, const tes_grid *grid,
                       tes_item_count atoms);
void tes_launch_gather(tes_queue queue, const tes_view *view, const tes_grid *grid,
                       tes_item_count atoms);

/* The same without tiles. These launch nothing and give false unless the atoms are few. */
bool tes_launch_spread_few(tes_queue queue, const tes_view *view, const tes_grid *grid,
                           tes_item_count atoms);
bool tes_launch_gather_few(tes_queue queue, const tes_view *view, const tes_grid *grid,
                           tes_item_count atoms);

void tes_launch_resample(tes_queue queue, const tes_resampling *resampling);
cudaError_t tes_launch_convolve(tes_queue queue, const tes_convolve_plan *plan);

/** The same as one kernel on a few multiprocessors, which takes longer but is less work. From
 *  Hopper on. Launches nothing and gives false unless the plan has one small grid. */
bool tes_launch_convolve_in_cluster(tes_queue queue, const tes_convolve_plan *plan);

/** For a whole grid with at most TES_TINY_GRID points along each edge, in single precision. */
enum { TES_TINY_GRID = 20 };
void tes_launch_convolve_tiny(tes_queue queue, const tes_fft_shape *shape, const void *influence);

void tes_launch_advance(tes_queue queue, const tes_view *view, const tes_step_rule *rule,
                        tes_item_count groups, tes_item_count atoms);

void tes_launch_solve_patches(tes_queue queue, const tes_view *view,
                              const struct tes_patch_round *round);

cudaError_t tes_launch_direct(cudaStream_t stream, const struct tes_direct_exchange *exchange,
                              int most_blocks);

/** Stores in `ends_at` when the transfer ends, which tes_launch_end_transfer() then waits for. */
void tes_launch_begin_transfer(tes_queue queue, tes_link_clock *clock,
                               const tes_transfer_time *time, int64_t *ends_at);
void tes_launch_end_transfer(tes_queue queue, const tes_copies *copies, const int64_t *ends_at);

TES_END_C
#endif
