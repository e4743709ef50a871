cmake_minimum_required(VERSION 3.22)
project(demitasse VERSION 0.1.0 DESCRIPTION "Caffe for today's machines" LANGUAGES C CXX)  # FindHDF5 needs C.

set(DEMITASSE_CUDA AUTO CACHE STRING "GPU support: AUTO (if CUDA is found), ON (fail without it) or OFF")
set_property(CACHE DEMITASSE_CUDA PROPERTY STRINGS AUTO ON OFF)
set(DEMITASSE_PYTHON AUTO CACHE STRING "The Python module: AUTO (if Python is found), ON (fail without it) or OFF")
set_property(CACHE DEMITASSE_PYTHON PROPERTY STRINGS AUTO ON OFF)
set(DEMITASSE_ONEDNN AUTO CACHE STRING "Fast CPU convolutions: AUTO (if oneDNN is found), ON (fail without it) or OFF")
set_property(CACHE DEMITASSE_ONEDNN PROPERTY STRINGS AUTO ON OFF)
set(DEMITASSE_MPI AUTO CACHE STRING "Training under mpirun: AUTO (if MPI is found), ON (fail without it) or OFF")
set_property(CACHE DEMITASSE_MPI PROPERTY STRINGS AUTO ON OFF)
option(DEMITASSE_CUDA_DEBUG "Compile kernels for cuda-gdb (nvcc -G), which makes them very slow" OFF)
set(DEMITASSE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize: address,undefined or thread or fuzzer-no-link,...")
option(DEMITASSE_TESTS "Build the tests and benchmarks" ON)
option(DEMITASSE_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Sanitize.cmake)
include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Onednn.cmake)
include(cmake/Python.cmake)
include(cmake/Library.cmake)
include(cmake/Parallel.cmake)

add_subdirectory(tools)  # CTest stays off: its `test` target would collide with the program tools/test.
set_property(DIRECTORY tools APPEND PROPERTY COMPILE_DEFINITIONS "FRAMEWORK_VERSION=\"${PROJECT_VERSION}\"")
get_property(tool_targets DIRECTORY tools PROPERTY BUILDSYSTEM_TARGETS)
add_custom_target(all_tools)
add_dependencies(all_tools demitasse ${tool_targets})

if(DEMITASSE_WITH_PYTHON)
  add_subdirectory(python)
endif()

if(DEMITASSE_TESTS)
  add_subdirectory(benchmarks)
  add_subdirectory(tests)
  include(cmake/RunTests.cmake)
endif()

include(cmake/Install.cmake)
include(cmake/Summary.cmake)
