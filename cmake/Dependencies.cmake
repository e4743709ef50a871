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
find_package(glog CONFIG QUIET)
if(NOT glog_FOUND)  # Ubuntu 22.04's has no package file.
  find_path(glog_INCLUDE_DIR glog/logging.h REQUIRED)
  find_library(glog_LIBRARY glog REQUIRED)
  add_library(glog::glog INTERFACE IMPORTED)
  target_include_directories(glog::glog INTERFACE "${glog_INCLUDE_DIR}")
  target_link_libraries(glog::glog INTERFACE "${glog_LIBRARY}" gflags::gflags)
endif()
set(HDF5_PREFER_PARALLEL OFF)
find_package(HDF5 REQUIRED COMPONENTS C)
find_package(OpenBLAS MODULE REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

if(DEMITASSE_TESTS)
  find_package(GTest CONFIG REQUIRED)
endif()
