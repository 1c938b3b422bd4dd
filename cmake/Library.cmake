# libtessera, the Python package around it, and their installation.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(tessera_shared SHARED $<TARGET_OBJECTS:tessera_core>)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(tessera_shared PROPERTIES
  OUTPUT_NAME tessera EXPORT_NAME tessera LIBRARY_OUTPUT_DIRECTORY lib LINK_DEPENDS ${exports})
target_link_libraries(tessera_shared PUBLIC MPI::MPI_C PRIVATE tessera_core)
target_link_options(tessera_shared PRIVATE LINKER:--version-script=${exports})
# A wheel can hold no links.
if(NOT SKBUILD)
  set_target_properties(tessera_shared PROPERTIES SOVERSION 1)
endif()

# All that a plug-in needs.
add_library(tessera_plugin INTERFACE)
set_target_properties(tessera_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(tessera_plugin INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tessera_shared PUBLIC tessera_plugin)
add_library(Tessera::tessera ALIAS tessera_shared)
add_library(Tessera::plugin ALIAS tessera_plugin)

# With python/ on PYTHONPATH, the package works from the build folder.
set(package ${PROJECT_BINARY_DIR}/python/tessera)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/tessera python/tessera/*.py)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../lib ${package}/lib SYMBOLIC)
foreach(module ${modules})
  configure_file(python/tessera/${module} ${package}/${module} COPYONLY)
endforeach()

set_target_properties(tessera tessera_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tessera RUNTIME DESTINATION $<IF:$<BOOL:${SKBUILD}>,${SKBUILD_SCRIPTS_DIR},${CMAKE_INSTALL_BINDIR}>)
install(TARGETS tessera_shared tessera_plugin EXPORT Tessera)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tessera)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/Tessera)
install(EXPORT Tessera NAMESPACE Tessera:: FILE TesseraTargets.cmake DESTINATION ${destination})
write_basic_package_version_file(TesseraConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/TesseraConfig.cmake ${PROJECT_BINARY_DIR}/TesseraConfigVersion.cmake DESTINATION ${destination})

# Its paths start from its own place, so the installation can be moved.
file(RELATIVE_PATH pc_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE pc_mpi_flags)
list(JOIN pc_mpi_flags " " pc_mpi_flags)
list(JOIN MPI_C_LIBRARIES " " pc_mpi_libraries)
configure_file(cmake/tessera.pc.in tessera.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tessera.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
