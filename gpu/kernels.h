/* The launchers of the kernels. Each queues work on a stream and returns; callers check
 * cudaGetLastError(). See model/backend.h for what the work is. */
#ifndef TES_GPU_KERNELS_H
#define TES_GPU_KERNELS_H

#include <cuda_runtime_api.h>

#include "model/backend.h"

TES_BEGIN_C

typedef TES_ARRAY(cudaGraphNode_t) tes_nodes;

typedef struct {
    cudaStream_t stream;
    bool wide;        /**< Double precision, not mixed. */
    double *limbs;    /**< Where sums are exact: clear ones, for every tally. Else NULL. */
    tes_nodes *eager; /**< Of the recording that is being made, if kernels can be. Else NULL. */
} tes_queue;

/** Says that the kernel just launched is eager (gpu/eager.cuh). */
void tes_note_eager(tes_queue queue);

/** Stores the compute capability whose paths the kernels take on the current device, such as 90.
 *  Fails if the program has no code that this can run. */
cudaError_t tes_find_kernel_paths(int *capability);

void tes_launch_each(tes_queue queue, tes_pass pass, const tes_view *view, const void *args,
                     int count, double *totals);

/** Moves so many sums from the queue's limbs, if it has any, to the totals. */
void tes_launch_fold(tes_queue queue, int sums, double *totals);

/* With `work` NULL, these only store how many bytes of it they need. */
cudaError_t tes_launch_sort(tes_queue queue, void *work, size_t *bytes, const tes_sorting *sorting,
                            int count, int bits);
cudaError_t tes_launch_scan(tes_queue queue, void *work, size_t *bytes, int32_t *values, int count);

void tes_launch_build_list(tes_queue queue, const tes_view *view, const tes_search *search,
                           const tes_pair_list *list);
void tes_launch_prune_list(tes_queue queue, const tes_view *view, const tes_pair_list *list);
void tes_launch_pairs(tes_queue queue, const tes_view *view, const tes_pair_list *list,
                      const tes_pair_options *options);

void tes_launch_born(tes_queue queue, dim3 grid, const tes_view *view, const tes_pair_list *list,
                     const tes_solvent_args *args);
void tes_launch_ellipsoids(tes_queue queue, dim3 grid, const tes_view *view,
                           const tes_pair_list *list, const tes_ellipsoid_args *args);
void tes_launch_spread(tes_queue queue, const tes_view *view, const tes_grid *grid, int atoms);
void tes_launch_gather(tes_queue queue, const tes_view *view, const tes_grid *grid, int atoms);

/** For a whole grid in single precision, of at most this many points along each axis. */
enum { TES_SMALL_GRID = 32 };
void tes_launch_convolve(tes_queue queue, const tes_fft_shape *shape, const void *influence);

void tes_launch_advance(tes_queue queue, const tes_view *view, const tes_step_rule *rule,
                        int groups, int atoms);

TES_END_C
#endif
