cmake_minimum_required(VERSION 3.25)
project(Tessera VERSION 0.1.0 LANGUAGES C)

set(TESSERA_GPU AUTO CACHE STRING "Build the GPU back end: ON, OFF, or AUTO for any host with CUDA or a GPU")
option(TESSERA_OLDEST_GPU_PATHS "Use the kernels' paths for Turing on every GPU, to test them" OFF)
option(TESSERA_TESTS "Build the tests, which need cmocka" OFF)
option(TESSERA_WERROR "Treat warnings in the source as errors" OFF)
option(TESSERA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TESSERA_FUZZ "Build the tests' libFuzzer targets, which needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(MPI REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)
find_library(FFTW_THREADS_LIBRARY fftw3_threads REQUIRED)
include(cmake/Gpu.cmake)

if(TESSERA_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # Reports need only line numbers. Tracking variables too, or -O3, takes far longer to compile.
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitizers};-g1;-O2>")
  add_link_options(${sanitizers})
endif()

if(TESSERA_FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
endif()

function(tessera_strict target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wconversion;-fno-math-errno>")
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${TESSERA_WERROR})
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c io/*.c decomp/*.c gpu/releases.c)
list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/src/main.c)
add_library(tessera_core STATIC ${sources})
set_target_properties(tessera_core PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(tessera_core PUBLIC include src .)
target_include_directories(tessera_core SYSTEM PRIVATE ${FFTW_INCLUDE_DIR})
target_compile_definitions(tessera_core PUBLIC _DEFAULT_SOURCE TES_VERSION="${PROJECT_VERSION}")
target_link_libraries(tessera_core PUBLIC MPI::MPI_C m
  PRIVATE Threads::Threads EXPAT::EXPAT ZLIB::ZLIB ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY} ${CMAKE_DL_LIBS})
tessera_strict(tessera_core)

if(TESSERA_HAS_GPU)
  file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS gpu/*.c gpu/*.cu)
  list(FILTER gpu_sources EXCLUDE REGEX "(absent|releases)\\.c$")
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/base/*.h src/physics/*.h
    src/formula/operations.h src/system/*.h src/kernels/*.h src/kernels/pass/*.h
    src/kernels/pass/cvs/formulae.h src/kernels/pass/atm/*.h src/kernels/pass/many_body/sets.h
    src/system/baths/baths.h
    gpu/kernels/*.cuh gpu/kernels/pair_variant.h include/tessera/*.h)
  set(embedded ${PROJECT_BINARY_DIR}/headers.c)
  add_custom_command(OUTPUT ${embedded} DEPENDS ${headers} cmake/EmbedHeaders.cmake
    COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DOUTPUT=${embedded} -P cmake/EmbedHeaders.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
  target_sources(tessera_core PRIVATE ${gpu_sources} ${embedded})
  target_include_directories(tessera_core SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(tessera_core PRIVATE CUDA::cudart_static CUDA::cufft CUDA::nvrtc ${NCCL_LIBRARY})
  if(TESSERA_NCCL_HAS_GRAPH_MODE)
    target_compile_definitions(tessera_core PUBLIC TES_NCCL_HAS_GRAPH_MODE)
  endif()
  # Flushing denormals spares every reciprocal square root a rescaling.
  target_compile_options(tessera_core PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-ftz=true;-lineinfo;-t0>")
else()
  target_sources(tessera_core PRIVATE gpu/absent.c)
endif()

# The program holds the library's code, so that it can be copied alone.
add_executable(tessera src/main.c)
target_link_libraries(tessera PRIVATE tessera_core)
tessera_strict(tessera)

include(cmake/Library.cmake)
add_subdirectory(platform)

if(NOT SKBUILD)
  add_subdirectory(jobs/client)
  add_subdirectory(jobs/plugins)
  foreach(example client field observer)
    tessera_strict(${example})
  endforeach()
endif()

if(TESSERA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
