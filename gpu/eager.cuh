// Eager kernels. From Hopper on, one may start while the eager kernels that it follows still run,
// which hides its launch and its first loads. Recordings arrange that (gpu/graph.c), for launches
// that call tes_note_eager().
#ifndef TES_GPU_EAGER_CUH
#define TES_GPU_EAGER_CUH

#include "base/portable.h"

// Every block calls this before it touches anything that an eager kernel just ahead of it writes,
// or writes what that reads. Only then may the next kernels start, so all that are further ahead
// have finished by the time that a kernel starts.
TES_INLINE void await_inputs()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#endif
