find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

add_library(test_support STATIC support/harness.c support/oracle.c support/systems.c)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC tessera_core ${CMOCKA_LIBRARY})

# Registers test_NAME on a back end, once for each of the rank counts that follow.
function(tessera_test name backend)
  if(NOT TARGET test_${name})
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE test_support)
  endif()
  foreach(ranks ${ARGN})
    add_test(NAME ${name}.${backend}.${ranks}
      COMMAND ${PROJECT_SOURCE_DIR}/jobs/mpirun-here ${ranks} $<TARGET_FILE:test_${name}> ${backend})
    set_tests_properties(${name}.${backend}.${ranks} PROPERTIES
      LABELS ${backend} SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endfunction()

tessera_test(physics cpu 1)
tessera_test(forces cpu 1 4)
tessera_test(mesh cpu 1 3)
tessera_test(pair_list cpu 1 3 8)
tessera_test(decomposition cpu 2 3 8)
tessera_test(dynamics cpu 1 4 8)
foreach(name forces mesh pair_list decomposition dynamics)
  tessera_test(${name} gpu 1 2)
  tessera_test(${name} gpu-double 1)
endforeach()
