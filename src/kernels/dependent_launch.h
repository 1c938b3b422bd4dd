/* Programmatic dependent launch. From Hopper on, a kernel may start while those that it follows
 * still run, which hides its launch and its first loads. Step graphs arrange that (gpu/graph.c),
 * between launches that call tes_note_dependent_launch(). */
#ifndef TES_KERNELS_DEPENDENT_LAUNCH_H
#define TES_KERNELS_DEPENDENT_LAUNCH_H

#include "base/portable.h"

/** A noted kernel's threads call this before they touch anything that a noted kernel just ahead of
 *  it writes, or write what that reads. Only then may the next kernels start, so all that are
 *  further ahead have finished by the time that a kernel starts. */
TES_INLINE void tes_await_inputs(void)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#endif
