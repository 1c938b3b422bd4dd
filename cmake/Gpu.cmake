# Looks for the CUDA Toolkit and NCCL, and sets TESSERA_HAS_GPU if both are there.
set(TESSERA_HAS_GPU OFF)
if(NOT TESSERA_GPU)
  return()
endif()

find_package(CUDAToolkit 12.8 QUIET)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_ROOT PATH_SUFFIXES include)
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ENV NCCL_ROOT PATH_SUFFIXES lib)
if(NOT (CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cufft AND TARGET CUDA::nvrtc
        AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY))
  message(STATUS "CUDA 12.8 or later, NVRTC or NCCL is missing, so only the CPU back end is built")
  return()
endif()

# Machine code for A100 and H100; the driver compiles for any other GPU from Turing on.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90 CACHE STRING "GPU architectures")
endif()
if(TESSERA_OLDEST_GPU_PATHS)
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 17)
set(TESSERA_HAS_GPU ON)
