# Gives Tessera::tessera for a client, and Tessera::plugin for a plug-in. The project must enable C.
include(CMakeFindDependencyMacro)
find_dependency(MPI COMPONENTS C)
include(${CMAKE_CURRENT_LIST_DIR}/TesseraTargets.cmake)
