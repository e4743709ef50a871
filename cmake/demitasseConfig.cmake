# Read by find_package(demitasse). Defines the target demitasse::demitasse.

include(CMakeFindDependencyMacro)
find_package(Protobuf CONFIG QUIET)  # Debian's version ships no package file.
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf MODULE)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/demitasseTargets.cmake")
