# A client. This builds as part of Tessera, or on its own against an installed one.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET Tessera::tessera)
  project(Client LANGUAGES C)
  find_package(Tessera REQUIRED)
endif()

add_executable(client client.c)
target_link_libraries(client PRIVATE Tessera::tessera)
