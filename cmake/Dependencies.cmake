# The libraries that every build needs. scripts/install-packages installs them on Debian and Ubuntu.

list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

# Current Protobuf names its own dependencies only in its package file, which Debian's version does not ship.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gflags REQUIRED)
if(NOT TARGET gflags::gflags)
  add_library(gflags::gflags INTERFACE IMPORTED)
  target_link_libraries(gflags::gflags INTERFACE gflags)
endif()
find_package(glog REQUIRED)
set(HDF5_PREFER_PARALLEL OFF)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(OpenBLAS MODULE REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

if(DEMITASSE_TESTS)
  find_package(GTest CONFIG REQUIRED)
endif()
